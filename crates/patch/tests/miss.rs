//! A miss names a difference that is hard to see, and the call that it advises works.

mod support;

use makaio_patch::{Error, Result};
use support::*;

#[track_caller]
fn difference<T>(result: Result<T>) -> (usize, String) {
    match result.err() {
        Some(Error::NoMatch { closest: Some(closest), .. }) => (closest.line, closest.difference.unwrap_or_default()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_edit_and_a_hunk_name_the_same_difference() {
    for (stored, given, named) in [
        ("one\n\n\ttwo", "2\tone\n3\t\n4\t\ttwo", &["line numbers", "read_page"][..]),
        ("one\n\ntwo", "one\n3\n     4\ttwo", &["line numbers"]),
        ("5\u{A0}km", "5 km", &["line 2 has no-break space (U+00A0) where", "has space (U+0020)"]),
        ("5 km", "5\u{2009}km", &["has Unicode space (U+2009)"]),
        ("a\n\u{A0}\u{A0}b", "a\n  b", &["line 3 has an indentation of 2 × no-break space (U+00A0)"]),
        ("\u{201C}a\u{201D} b", "\"a\" b", &["curly quote “ (U+201C)", "U+201D", "straight quote \" (U+0022)"]),
        ("1\u{2013}2", "1-2", &["U+2013", "U+002D"]),
        ("cafe\u{301}", "caf\u{E9}", &["U+0301", "U+00E9", "normalization"]),
        ("\u{D55C}", "\u{1112}\u{1161}\u{11AB}", &["U+D55C", "U+11AB", "normalization"]),
        ("a\u{200B}b", "ab", &["invisible character (U+200B) where", "nothing"]),
        ("a\n\tb\nc", "a\nb\nc", &["line 3 has an indentation of tab (U+0009)"]),
        ("it\u{2019}s", "2\tit's", &["line numbers", "U+2019"]),
    ] {
        let before = format!("top\n{stored}\nend\n");
        let hunk = |old: &str| format!("@@|-{}|+{}!", old.replace('\n', "|-"), old.replace('\n', "|+"));
        let attempts = |old: &str| {
            let by_edit = edited(&before, old, &format!("{old}!"));
            [by_edit, apply(&before, &update(&hunk(old))), apply(&before, &unified(&hunk(old)))]
        };
        for (line, sentences) in attempts(given).map(difference) {
            assert!(line == 2 && named.iter().all(|name| sentences.contains(name)), "{given:?} at {line}: {sentences}");
        }
        for result in attempts(stored) {
            assert_eq!(result, Ok(format!("top\n{stored}!\nend\n")));
        }
    }
}

#[test]
fn a_difference_is_named_in_a_part_of_a_line() {
    let before = "x\r\n\u{201C}no\u{201D} é = it\u{2019}s 5\u{A0}km;\r\n";
    let expected = "The text is there, but line 2 has curly quote ’ (U+2019) where old_string has straight quote ' \
        (U+0027). Send it again with exactly the file's characters and whitespace on every line.";
    assert_eq!(difference(edited(before, "= it's", "")), (2, expected.into()));
    for old in ["5 k", " km", "5 "] {
        assert!(difference(edited(before, old, "")).1.contains("line 2 has no-break space"), "{old:?}");
    }
}

#[test]
fn replace_all_names_the_whitespace_that_it_does_not_overlook() {
    for (before, old, named) in [
        ("a \nb\n", "a\nb", "line 1 ends with space (U+0020) where old_string has nothing; replace_all"),
        ("a \nb\n", "a\n", "line 1 ends with space"),
        ("x \n\ta\n", "\n  a", "but line 2 has an indentation of tab"),
        ("a\n  \nb\n", "a\n\nb", "line 2 ends with 2 × space"),
        ("\ta\n\ta\n", "    a", "tab (U+0009) where old_string has 4 × space (U+0020); replace_all"),
        ("a\nb\n", "a\r\nb", "CR (U+000D)"),
    ] {
        let (_, sentences) = difference(try_edit(before, old, "x", true));
        assert!(sentences.contains(named), "{old:?}: {sentences}");
    }
}

#[test]
fn a_hunk_in_the_wrong_place_is_told_so() {
    for (hunk, named) in [
        ("@@|-one|*** End of File", "not at the end"),
        ("@@ two|-one", "above the line"),
        ("@@ twoo|-one", "No line holds"),
        ("@@ class Absent|-one", "No line holds"),
    ] {
        let (_, sentences) = difference(apply("one\ntwo\n", &update(hunk)));
        assert!(sentences.contains(named), "{hunk}: {sentences}");
    }
    assert_eq!(apply("one\ntwo\n", &update("@@|-one")).as_deref(), Ok("two\n"));
}

#[test]
fn a_real_difference_is_not_blamed_on_spelling() {
    for (before, old) in
        [("it\u{2019}s here\n", "it's there"), ("the caf\u{E9}\n", "the cafe"), ("1\tone\n", "1\tonce")]
    {
        assert_eq!(difference(edited(before, old, "x")).1, "", "{old:?}");
    }
}

#[test]
fn a_replacement_character_is_told_from_the_bytes_that_it_stood_for() {
    let edit = |old| makaio_patch::edit(b"a\xE2\x80 = 1\n", old, " = 2", false, 100, &|| false);
    let expected = "The text is there, but line 1 has bytes that are not UTF-8 where old_string has U+FFFD. \
        Send it again with only text from before or after those bytes.";
    assert_eq!(difference(edit("a\u{FFFD} = 1")), (1, expected.into()));
    assert_eq!(edit(" = 1").unwrap().text, b"a\xE2\x80 = 2\n");
}

#[test]
fn added_lines_with_no_place_ask_for_context() {
    for patch in [update("@@ -9,0 +10 @@|+n"), unified("@@ -9,0 +10 @@|+n"), unified("@@|+n")] {
        let result = apply("a\nb\n", &patch);
        assert!(matches!(&result, Err(Error::Conflict(problem)) if problem.contains("up to 2")), "{result:?}");
    }
}
