//! Patches that the crate writes, as text and as binary data, and reads back.

mod support;

use makaio_patch::diff::{Diff, write_binary, write_names};
use makaio_patch::{Error, parse};
use support::*;

const BINARY_HEADER: &str = "diff --git a/f b/f\nindex 1..2 100644\n";

#[test]
fn a_diff_is_written_as_git_writes_it() {
    let diff = Diff::new(b"a\nb\nc\nd\ne\nf", b"A\nb\nc\nd\ne\nf\ng\n", &|| false).unwrap();
    let mut hunks = Vec::new();
    diff.write_hunks(&mut hunks, 1);
    assert_eq!(text(hunks), format!("@@ -1,2 +1,2 @@\n-a\n+A\n b\n@@ -5,2 +5,3 @@\n e\n-f\n{NO_NEWLINE}\n+f\n+g\n"));
    assert_eq!((diff.additions, diff.deletions), (3, 2));
    assert_eq!(diff.changed_len(), "a\nA\nff\ng\n".len());
}

#[test]
fn any_diff_turns_its_old_text_into_its_new_one() {
    for seed in 0..20_000 {
        let mut random = Random(seed);
        let pieces = ["a", "b", " ", "-- ", "++ ", "\n", "\n", "\r\n", "\r", "\u{FEFF}"];
        let [head, old, middle, new] = [(); 4].map(|()| random.text(8, &pieces));
        let (before, after) = (format!("{head}{old}{middle}{old}"), format!("{head}{new}{middle}"));
        if before == after {
            continue;
        }
        let mut patch = Vec::new();
        write_names(&mut patch, b"f", true, true);
        let diff = Diff::new(before.as_bytes(), after.as_bytes(), &|| false).unwrap();
        diff.write_hunks(&mut patch, 1 + random.below(3));
        assert_eq!(apply(&before, &text(patch)), Ok(after), "seed {seed}");
    }
}

#[test]
fn any_bytes_survive_a_binary_patch() {
    for seed in 0..200 {
        let mut random = Random(seed);
        let new: Vec<u8> = (0..random.below(300)).map(|_| random.below(256) as u8).collect();
        let mut patch = BINARY_HEADER.as_bytes().to_vec();
        write_binary(&mut patch, b"\0old", &new, &|| false).unwrap();
        assert_eq!(apply_bytes(b"\0old", &patch), Ok(new), "seed {seed}");
    }
}

#[test]
fn a_delta_applies_only_to_content_of_its_size() {
    // The two sizes, a copy of three bytes from offset 1, and two new bytes.
    let delta = [6, 5, 0x91, 1, 3, 2, b'x', b'y'];
    let mut patch = BINARY_HEADER.as_bytes().to_vec();
    write_binary(&mut patch, b"", &delta, &|| false).unwrap();
    let patch = text(patch).replacen("literal", "delta", 1);
    assert_eq!(apply("abcdef", &patch).as_deref(), Ok("bcdxy"));
    assert!(matches!(apply("abcde", &patch), Err(Error::Conflict(_))));
}

#[test]
fn binary_data_must_have_its_stated_size_and_fit_the_limit() {
    let mut patch = BINARY_HEADER.as_bytes().to_vec();
    write_binary(&mut patch, b"", &[0; 100], &|| false).unwrap();
    let too_large = parse(&patch).unwrap().batches[0][0].body.apply(b"", 99, &|| false).err();
    assert_eq!(too_large, Some(Error::TooLarge { size: 100 }));
    let misstated = apply("", &text(patch).replace("literal 100", "literal 99"));
    assert!(matches!(misstated, Err(Error::Malformed { line: 4, .. })), "{misstated:?}");
}
