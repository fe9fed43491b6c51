//! An edit and the equal one-hunk patch give the same bytes, whatever the indentation and the line endings.

mod support;

use support::*;

const ENDINGS: [&[&str]; 4] = [&["\n"], &["\r\n"], &["\r"], &["\n", "\r\n"]];
const UNITS: [&str; 3] = ["\t", "  ", "    "];

/// A line's depth and its words.
type Line = (usize, String);

fn spell(lines: &[Line], unit: &str, dropped: usize) -> Vec<String> {
    lines.iter().map(|(depth, words)| unit.repeat(depth - dropped) + words).collect()
}

fn signed(sign: char, lines: &[String]) -> String {
    lines.iter().map(|line| format!("|{sign}{line}")).collect()
}

#[test]
fn an_edit_and_its_hunk_give_the_same_bytes() {
    let (mut loose, mut predicted) = (0, 0);
    for seed in 0..20_000 {
        let mut random = Random(seed);
        let mut lines = |name: &str, least: usize, most: usize| -> Vec<Line> {
            (0..least + random.below(most - least + 1)).map(|n| (1 + random.below(3), format!("<{name}{n}>"))).collect()
        };
        let (above, head, removed) = (lines("above", 0, 2), lines("head", 0, 2), lines("old", 0, 3));
        let (added, tail, below) = (lines("new", 0, 3), lines("tail", 0, 2), lines("below", 0, 2));
        let (old, new) = ([&head[..], &removed, &tail].concat(), [&head[..], &added, &tail].concat());
        if old.is_empty() {
            continue;
        }

        let (unit, endings) = (random.pick(&UNITS), random.pick(&ENDINGS));
        let (bom, is_open) = (random.pick(&["", "\u{FEFF}"]), random.below(3) == 0);
        let trailing = random.pick(&["", "", " "]);
        let mut file = |middle: &[Line], trailing: &str| {
            let lines = spell(&[&above[..], middle, &below].concat(), unit, 0);
            let text: String = lines.iter().map(|line| format!("{line}{trailing}{}", random.pick(endings))).collect();
            format!("{bom}{}", if is_open { text.trim_end_matches(['\r', '\n']) } else { &text })
        };
        let (before, expected) = (file(&old, trailing), file(&new, ""));

        // The caller keeps the file's indentation, drops a level of it, or takes tabs for spaces or spaces for tabs.
        let (given_unit, dropped) = random.pick(&[(unit, 0), (unit, 1), (if unit == "\t" { "    " } else { "\t" }, 0)]);
        let [head, removed, added, tail, old, new] =
            [&head, &removed, &added, &tail, &old, &new].map(|lines| spell(lines, given_unit, dropped));
        let last = if new.is_empty() { "\n" } else { random.pick(&["", "\n"]) };
        let strings = [&old, &new].map(|lines| if lines.is_empty() { String::new() } else { lines.join("\n") + last });
        let by_edit = try_edit(&before, &strings[0], &strings[1], false).unwrap();
        // An exact match that is less than whole lines is taken literally, and no hunk is equal to that.
        if by_edit.is_exact && (dropped > 0 || !trailing.is_empty()) {
            continue;
        }
        loose += usize::from(!by_edit.is_exact);
        let by_edit = text(by_edit.text);

        let whole = format!("@@{}{}", signed('-', &old), signed('+', &new));
        let with_context =
            format!("@@{}{}{}{}", signed(' ', &head), signed('-', &removed), signed('+', &added), signed(' ', &tail));
        for patch in [update(&whole), update(&with_context), unified(&whole), unified(&with_context)] {
            assert_eq!(apply(&before, &patch).as_ref(), Ok(&by_edit), "seed {seed}: {before:?}\n{patch}");
        }
        // The two could agree and both be wrong, so they are also held to the generator where it knows the answer.
        if endings.len() == 1 && trailing.is_empty() && before.contains(endings[0]) {
            assert_eq!(by_edit, expected, "seed {seed}");
            predicted += 1;
        }
    }
    assert!(loose > 5000 && predicted > 5000, "{loose} loose and {predicted} predicted");
}
