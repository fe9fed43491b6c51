//! A hunk is applied only where one placement is left.

mod support;

use makaio_patch::Error;
use support::*;

/// `|` separates the lines of the texts too.
#[track_caller]
fn assert_placed(before: &str, patch: &str, expected: Result<&str, (usize, &[usize])>) {
    let lines = |text: &str| text.replace('|', "\n") + "\n";
    let expected = expected.map(lines).map_err(|(hunk, lines)| ambiguous(Some(hunk), lines));
    assert_eq!(apply(&lines(before), patch), expected, "{before}\n{patch}");
}

#[test]
fn numbers_and_order_settle_a_hunk_in_both_formats() {
    for (before, hunks, expected) in [
        ("x|y|x", "@@|-x|+z", Err((1, &[1, 3][..]))),
        ("x|y|x", "@@ -3,1 +3,1 @@|-x|+z", Ok("x|y|z")),
        ("x|y|x", "@@ -2,1 +2,1 @@|-x|+z", Err((1, &[1, 3]))),
        ("x|y| x", "@@ -3 +3 @@ fn f()|-x|+z", Ok("x|y| z")),
        ("a|b", "@@ -1,0 +2 @@|+n", Ok("a|n|b")),
        ("x|y|x", "@@|-y|+Y|@@|-x|+z", Ok("x|Y|z")),
        ("x|y|x", "@@|-x|+z|@@|-y|+Y", Ok("z|Y|x")),
        ("x|y|x", "@@|-x|+1|@@|-x|+2", Ok("1|y|2")),
        ("x|x|x", "@@|-x|+1|@@|-x|+2", Err((2, &[2, 3]))),
        ("x|x|y|x", "@@|-x|+z|@@|-y|+Y", Err((1, &[1, 2]))),
        ("a|b|c", "@@|-c|+C|@@|-a|+A|@@|-b|+B", Ok("A|B|C")),
        ("a|b|c", "@@|-a|+A| b|@@| b|-c|+C", Ok("A|b|C")),
        ("a|x|b|x", "@@|-b|+B|@@|-x|+z|@@|-a|+A", Err((2, &[2, 4]))),
        ("x|y| x", "@@|-y|+Y|@@|-x|+z", Err((2, &[1, 3]))),
        ("x|y| x", "@@|-x|+1|@@|-x|+2", Ok("1|y| 2")),
    ] {
        assert_placed(before, &update(hunks), expected);
        assert_placed(before, &unified(hunks), expected);
    }
}

#[test]
fn an_anchor_settles_a_hunk_if_it_leaves_one_place() {
    let functions = "fn p() {|  x|}|fn q() {|  x|}";
    let classes = "A:| f:|  x| g:|  x|B:| f:|  x";
    for (before, hunks, expected) in [
        (functions, "@@ fn p() {|-  x|+  z", Ok("fn p() {|  z|}|fn q() {|  x|}")),
        (functions, "@@ fn q()|-  x|+  z", Ok("fn p() {|  x|}|fn q() {|  z|}")),
        (functions, "@@ q()|+  n|@@ p()|-  x", Ok("fn p() {|}|fn q() {|  n|  x|}")),
        (functions, "@@ fn|-  x|+  z", Err((1, &[2, 5][..]))),
        (functions, "@@ fn|+  n", Err((1, &[1, 4]))),
        ("f()|{|  x|}|g()|{|  x|}", "@@ f()|-  x", Ok("f()|{|}|g()|{|  x|}")),
        ("f:|  x|  y|  x|g:|  x", "@@ f:|-  x", Err((1, &[2, 4]))),
        ("f:|  x|  y|g:|  y", "@@ f:|-  x|@@ f:|-  y", Ok("f:|g:|  y")),
        ("f:|  y|g:|  x|h:|  x", "@@ f:|-  x", Err((1, &[4, 6]))),
        ("f:|  x|x", "@@ f:|-x", Err((1, &[2, 3]))),
        ("f:|  x|  y|g:|  x||h:", "@@ f:|-  x|+  z|", Err((1, &[2, 5]))),
        ("f:|x|f:|x", "@@ f:| f:|-x", Err((1, &[1, 3]))),
        (classes, "@@ A:|@@  f:|-  x", Ok("A:| f:| g:|  x|B:| f:|  x")),
        (classes, "@@ A:|@@ f:|+  n", Ok("A:| f:|  n|  x| g:|  x|B:| f:|  x")),
        (classes, "@@  f:|-  x", Err((1, &[3, 8]))),
        ("[a]|k|x|[b]|x", "@@ [a]|-x", Ok("[a]|k|[b]|x")),
        ("top|x|y|x", "@@ top|-x", Err((1, &[2, 4]))),
        ("x|y|x", "@@ y|-x", Ok("x|y")),
        ("x|y|x", "@@|-x|*** End of File", Ok("x|y")),
        ("x|x|x", "@@|-x|+1|@@|-x|+3|*** End of File", Err((1, &[1, 2]))),
    ] {
        assert_placed(before, &update(hunks), expected);
    }
}

#[test]
fn a_hunk_must_follow_an_anchor_that_exists() {
    for hunks in ["@@ absent|-x", "@@ y|-x", "@@ y|@@ x|+n"] {
        assert!(matches!(apply("x\ny\n", &update(hunks)), Err(Error::NoMatch { hunk: Some(1), .. })), "{hunks}");
    }
}

/// Every way to put `hunks` in order at or after line `from`.
fn placements(file: &[&str], hunks: &[Vec<&str>], from: usize) -> Vec<Vec<usize>> {
    let Some((first, rest)) = hunks.split_first() else { return vec![Vec::new()] };
    let mut all = Vec::new();
    for start in (from..file.len()).filter(|&start| file[start..].starts_with(first)) {
        all.extend(placements(file, rest, start + first.len()).iter().map(|rest| [&[start], &rest[..]].concat()));
    }
    all
}

#[test]
fn hunks_apply_exactly_when_they_have_one_placement() {
    let (mut applied, mut refused) = (0, 0);
    for seed in 0..20_000 {
        let mut random = Random(seed);
        let count = 1 + random.below(3);
        let mut lines = |most| (0..=random.below(most)).map(|_| random.pick(&["a", "b", "c"])).collect::<Vec<_>>();
        let file = lines(10);
        let hunks: Vec<Vec<&str>> = (0..count).map(|_| lines(2)).collect();

        let mut ways = placements(&file, &hunks, 0);
        let alone: Vec<_> = hunks.chunks(1).map(|hunk| placements(&file, hunk, 0)).collect();
        if ways.is_empty() && alone.iter().all(|ways| ways.len() == 1) {
            ways.push(alone.iter().map(|ways| ways[0][0]).collect());
        }
        let expected = match &ways[..] {
            [starts] => replaced(&file, &hunks, starts),
            _ => None,
        };
        let body: Vec<String> =
            hunks.iter().enumerate().map(|(index, hunk)| format!("@@|-{}|+{index}", hunk.join("|-"))).collect();
        for patch in [update(&body.join("|")), unified(&body.join("|"))] {
            let result = apply(&(file.join("\n") + "\n"), &patch);
            assert!(ways.len() < 2 || matches!(result, Err(Error::Ambiguous { .. })), "seed {seed}: {result:?}");
            assert_eq!(result.ok(), expected, "seed {seed}");
        }
        applied += usize::from(expected.is_some());
        refused += usize::from(ways.len() > 1);
    }
    assert!(applied > 2000 && refused > 2000, "{applied} applied and {refused} refused");
}

/// The file with each hunk's index in place of its lines, or `None` if two hunks overlap.
fn replaced(file: &[&str], hunks: &[Vec<&str>], starts: &[usize]) -> Option<String> {
    let mut lines: Vec<Option<String>> = vec![None; file.len()];
    for (index, (hunk, &start)) in hunks.iter().zip(starts).enumerate() {
        for offset in 0..hunk.len() {
            let new = if offset == 0 { format!("{index}\n") } else { String::new() };
            if lines[start + offset].replace(new).is_some() {
                return None;
            }
        }
    }
    Some(lines.into_iter().zip(file).map(|(new, old)| new.unwrap_or(format!("{old}\n"))).collect())
}

#[test]
fn the_result_gives_the_old_line_of_each_hunk() {
    for (before, patch, expected) in [
        ("a\nb\nc\nd\n", update("@@|-a|+1|+2|@@| c|-d"), vec![1, 3]),
        ("a\rb\rc\r", update("@@|-c|@@ a|+n|@@|+end"), vec![3, 2, 4]),
        ("\u{FEFF}a\nb\nc\n", unified("@@ -9 +9 @@|-b|+B"), vec![2]),
    ] {
        let patch = makaio_patch::parse(patch.as_bytes()).unwrap();
        let applied = patch.batches[0][0].body.apply(before.as_bytes(), 100, &|| false).unwrap();
        assert_eq!(applied.hunk_lines, expected);
    }
}
