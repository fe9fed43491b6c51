//! An edit changes nothing outside its regions, and every diff turns its old text into its new one.

#![no_main]

use makaio_patch::diff::{Diff, write_names};
use makaio_patch::{edit, parse};

const ALPHABET: [&str; 10] = ["a", "b", " ", "\t", "\n", "\r\n", "\r", "-", "é", "\u{FEFF}"];

fn assert_round_trip(diff: &Diff, old: &[u8], new: &[u8], context: usize) {
    assert!(!diff.is_empty() || old == new);
    if !diff.is_empty() {
        let mut text = Vec::new();
        write_names(&mut text, b"f", true, true);
        diff.write_hunks(&mut text, context);
        assert_eq!(parse(&text).unwrap().batches[0][0].body.apply(old, u64::MAX, &|| false).unwrap().text, new);
    }
}

libfuzzer_sys::fuzz_target!(|input: (Vec<u8>, Vec<u8>, Vec<u8>, bool)| {
    let spell =
        |bytes: &[u8]| bytes.iter().map(|&byte| ALPHABET[usize::from(byte) % ALPHABET.len()]).collect::<String>();
    let (text, old, new, replace_all) = (spell(&input.0), spell(&input.1), spell(&input.2), input.3);
    let before = text.as_bytes();
    assert_round_trip(&Diff::new(before, new.as_bytes(), &|| false).unwrap(), before, new.as_bytes(), 1);

    let lines = |sign: char, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    if let Ok(patch) = parse(
        format!("*** Begin Patch\n*** Update File: f\n{}{}*** End Patch", lines('-', &old), lines('+', &new))
            .as_bytes(),
    ) {
        let _ = patch.batches[0][0].body.apply(before, u64::MAX, &|| false);
    }

    let Some(Ok(edited)) = (!old.is_empty()).then(|| edit(&text, &old, &new, replace_all, 1 << 20, &|| false)) else {
        return;
    };
    let regions = edited.regions.unwrap();
    let (mut old_end, mut new_end) = (0, 0);
    for region in &regions {
        assert_eq!(before[old_end..region.old.start], edited.text[new_end..region.new.start]);
        (old_end, new_end) = (region.old.end, region.new.end);
    }
    assert_eq!(before[old_end..], edited.text[new_end..]);
    assert!(str::from_utf8(&edited.text).is_ok());
    assert_round_trip(
        &Diff::within(before, &edited.text, &regions, &|| false).unwrap(),
        before,
        &edited.text,
        3,
    );
});
