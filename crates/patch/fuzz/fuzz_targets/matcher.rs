//! An edit changes nothing outside its regions and agrees with the equal hunk, a hunk with two places is refused, and
//! every diff turns its old text into its new one.

#![no_main]

use makaio_patch::diff::{Diff, write_names};
use makaio_patch::{Applied, Edited, Error, Result, edit, parse};

const ALPHABET: [&str; 18] = [
    "a", "b", " ", "\t", "\n", "\r\n", "\r", "-", "é", "\u{FEFF}", "e\u{301}", "\u{A0}", "\u{2013}", "1\t", "\0", "\n",
    "e", "\u{200B}",
];
/// The letter that stands for a byte that is not UTF-8.
const INVALID: u8 = b'b';

fn apply(patch: &[u8], old: &[u8]) -> Result<Applied> {
    parse(patch)?.batches[0][0].body.apply(old, u64::MAX, &|| false)
}

fn assert_round_trip(diff: &Diff, old: &[u8], new: &[u8], context: usize) {
    assert!(!diff.is_empty() || old == new);
    if !diff.is_empty() {
        let mut text = Vec::new();
        write_names(&mut text, b"f", true, true);
        diff.write_hunks(&mut text, context);
        assert!(diff.changed_len() < text.len());
        assert_eq!(apply(&text, old).unwrap().text, new);
    }
}

fn assert_regions(before: &[u8], edited: &Edited) {
    let regions = edited.regions.as_ref().unwrap();
    assert_eq!(regions.len(), edited.replacements);
    let (mut old_end, mut new_end) = (0, 0);
    for region in regions {
        assert_eq!(before[old_end..region.old.start], edited.text[new_end..region.new.start]);
        (old_end, new_end) = (region.old.end, region.new.end);
    }
    assert_eq!(before[old_end..], edited.text[new_end..]);
    assert_round_trip(&Diff::within(before, &edited.text, regions, &|| false).unwrap(), before, &edited.text, 3);
}

fn check_hunk(text: &str, old: &str, new: &str) {
    let signed = |sign: char, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    let patch =
        format!("*** Begin Patch\n*** Update File: f\n@@\n{}{}*** End Patch", signed('-', old), signed('+', new));
    let by_hunk = apply(patch.as_bytes(), text.as_bytes());

    // Only whole lines have an equal hunk. A CR or a BOM in a string is read in a way of its own, as is a gap at the
    // end of a hunk, and a CR that ends no line can be taken for half of a CRLF.
    let are_lines = old.ends_with('\n') && (new.is_empty() || new.ends_with('\n'));
    let is_plain = ![old, new].iter().any(|string| string.contains(['\r', '\u{FEFF}']));
    let has_gap = new.is_empty() && old.lines().last() == Some("");
    let has_stray_cr = text.contains('\n') && text.replace("\r\n", "").contains('\r');
    if !are_lines || !is_plain || has_gap || has_stray_cr {
        return;
    }
    let with_lf = text.strip_prefix('\u{FEFF}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
    let (lines, wanted): (Vec<&str>, Vec<&str>) = (with_lf.lines().collect(), old.lines().collect());
    let places: Vec<usize> = (0..lines.len()).filter(|&start| lines[start..].starts_with(&wanted)).collect();
    match places[..] {
        [] => {}
        [only] => assert_eq!(by_hunk.as_ref().unwrap().hunk_lines, [only + 1]),
        _ => assert!(matches!(by_hunk, Err(Error::Ambiguous { .. }))),
    }
    if let Ok(by_edit) = edit(text, old, new, false, u64::MAX, &|| false) {
        let is_whole_lines = !by_edit.is_exact || places == [by_edit.start_line - 1];
        if is_whole_lines {
            assert_eq!(by_hunk.unwrap().text, by_edit.text);
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: (Vec<u8>, Vec<u8>, Vec<u8>, bool)| {
    let spell =
        |bytes: &[u8]| bytes.iter().map(|&byte| ALPHABET[usize::from(byte) % ALPHABET.len()]).collect::<String>();
    let (text, old, new, replace_all) = (spell(&input.0), spell(&input.1), spell(&input.2), input.3);
    let before = text.as_bytes();
    assert_round_trip(&Diff::new(before, new.as_bytes(), &|| false).unwrap(), before, new.as_bytes(), 1);
    check_hunk(&text, &old, &new);
    if old.is_empty() {
        return;
    }
    match edit(before, &old, &new, replace_all, 1 << 20, &|| false) {
        Ok(edited) => {
            assert!(str::from_utf8(&edited.text).is_ok());
            assert_regions(before, &edited);
        }
        Err(Error::NoMatch { closest: Some(closest), .. }) => {
            assert!((1..=text.split(['\r', '\n']).count()).contains(&closest.line));
            assert!(closest.difference.is_none_or(|sentences| sentences.ends_with('.') && sentences.len() < 4000));
        }
        Err(_) => {}
    }

    let broken: Vec<u8> = before.iter().map(|&byte| if byte == INVALID { 0xFF } else { byte }).collect();
    if let Ok(edited) = edit(&broken, &old, &new, replace_all, 1 << 20, &|| false) {
        let invalid = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == 0xFF).count();
        assert_eq!(invalid(&edited.text), invalid(&broken));
        assert_regions(&broken, &edited);
    }
});
