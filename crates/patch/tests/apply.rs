//! Where hunks land, and the bytes that they leave.

mod support;

use makaio_patch::Error;
use support::*;

#[track_caller]
fn assert_applies(rows: &[(&str, String, &str)]) {
    for (before, patch, after) in rows {
        assert_eq!(apply(before, patch).as_deref(), Ok(*after), "{before:?}\n{patch}");
    }
}

#[test]
fn chunks_give_the_right_bytes() {
    assert_applies(&[
        ("a\r\nb\r\n", update("@@| a|+n| b"), "a\r\nn\r\nb\r\n"),
        ("a\r\nb\r\n", update("@@| a|+n| b").replace('\n', "\r\n"), "a\r\nn\r\nb\r\n"),
        ("a\rb\r", update(" a|+n"), "a\rn\rb\r"),
        ("a\nb\r\nc\n", update(" b|-c|+C"), "a\nb\r\nC\n"),
        ("a\nb", update("@@| b|+c"), "a\nb\nc"),
        ("a\r\nb", update("-b"), "a"),
        ("", update("+a"), "a\n"),
        ("\u{FEFF}a\n", update("-a|+b"), "\u{FEFF}b\n"),
        ("[a]\nx\n[b]\ny\n", update("@@ [a]|+n"), "[a]\nn\nx\n[b]\ny\n"),
        ("a\nb\n", update("@@|+end|@@|-a|+A"), "A\nb\nend\n"),
        ("A:\n f:\n  x\nB:\n f:\n  x\n", update("@@ B:|@@  f:|-  x|+  y"), "A:\n f:\n  x\nB:\n f:\n  y\n"),
        ("f:\nx\n", update("@@ f:| f:|-x|+y"), "f:\ny\n"),
        ("x\nx\nx\n", update("-x|+3|*** End of File"), "x\nx\n3\n"),
        ("x \nx\n", update("-x|+y"), "x \ny\n"),
        ("  keep  \n\u{201C}q\u{201D} \u{2014}\n", update(" keep|-\"q\" -|+n"), "  keep  \nn\n"),
        ("a\n\nb\n", update(" a||-b|+c|"), "a\n\nc\n"),
        ("*** Delete File: x\n", update(" *** Delete File: x|+n"), "*** Delete File: x\nn\n"),
        ("a\n", "\n<<'EOF'\n  *** Begin Patch \n *** Update File: f \n-a\n+b\n  *** End Patch\nEOF\n".into(), "b\n"),
    ]);
}

#[test]
fn unified_hunks_give_the_right_bytes() {
    assert_applies(&[
        ("a\nb", unified(&format!("@@ -1,2 +1,2 @@| a|-b|{NO_NEWLINE}|+B|{NO_NEWLINE}")), "a\nB"),
        ("a\nb", unified(&format!("@@ -1,2 +1,2 @@| a|-b|{NO_NEWLINE}|+B")), "a\nB\n"),
        ("a\r\nb", unified("@@ -2 +2,2 @@| b|+c"), "a\r\nb\r\nc"),
        ("a\r\nb\r\n", unified("@@ -1,2 +1,3 @@| a|+n| b"), "a\r\nn\r\nb\r\n"),
        ("a\nb\n", unified("@@ -1,2 +1,3 @@| a|+n| b").replace('\n', "\r\n"), "a\nn\nb\n"),
        ("a\n", unified("@@ -1 +1 @@|-a|+a\r"), "a\r\n"),
        ("a\nb\nc\nd\n", unified("@@ -70,9 +3,1 @@| c|-d|+D||@@ @@|-a|+A| b"), "A\nb\nc\nD\n"),
        ("x\nx\nx\n", unified("@@ -2 +2 @@|-x|+y"), "x\ny\nx\n"),
        ("a\nb\n", unified("@@ -1,0 +2 @@|+n"), "a\nn\nb\n"),
        ("a\r\nb\r\n", unified("@@ -1,0 +2 @@|+n"), "a\r\nn\r\nb\r\n"),
        ("t\nx\n3\nx\n", unified("@@ -3 +3 @@|-t|+T|@@ -4 +4 @@|-x|+X"), "T\nx\n3\nX\n"),
        ("-- a\n", unified("@@ -1 +1 @@|--- a|+++ b"), "++ b\n"),
        ("a\n", format!("Here:\n```diff\n{}```\n", unified("@@ -1 +1 @@|-a|+b")), "b\n"),
    ]);
}

#[test]
fn a_hunk_that_does_not_fit_says_why() {
    let before = " x\ny\n x\ny\n";
    assert_eq!(apply(before, &update("-x|+z")), Err(ambiguous(Some(1), &[1, 3])));
    assert_eq!(apply(before, &unified("@@ -9,2 +9,2 @@|  x|-y|+z")), Err(ambiguous(Some(1), &[1, 3])));
    let missing = apply(before, &update("@@| y|@@| y|-wrong"));
    assert!(matches!(missing, Err(Error::NoMatch { hunk: Some(2), closest: Some(_) })), "{missing:?}");
    let overlapping = apply(before, &unified("@@ -2 +2 @@|-y|+z|@@ -2 +2 @@|-y|+w"));
    assert!(matches!(overlapping, Err(Error::Conflict(_))), "{overlapping:?}");
}

/// Both formats must give the same result for a hunk with a bare `@@`.
#[track_caller]
fn assert_both_apply(rows: &[(&str, &str, &str)]) {
    for &(before, hunk, after) in rows {
        assert_applies(&[(before, update(hunk), after), (before, unified(hunk), after)]);
    }
}

fn from_git(lines: &str) -> String {
    format!("diff --git a/f b/f\nindex 1..2 100644\n{}", unified(lines))
}

#[test]
fn new_lines_get_the_indentation_of_the_file() {
    assert_both_apply(&[
        ("if a:\n    x = 1\n", "@@|-x = 1|+x = 2", "if a:\n    x = 2\n"),
        ("if a:\n\tx\n", "@@| if a:|-    x|+    if b:|+|+        x", "if a:\n\tif b:\n\n\t\tx\n"),
        ("  a\n  b\n", "@@|       a|+        n|       b", "  a\n    n\n  b\n"),
        // Only the context is wrong here, and it keeps its bytes.
        ("f:\n    a\n    b\n", "@@| f:|    a|-    b|+    c", "f:\n    a\n    c\n"),
        ("f:\n    a\n    b\n", "@@|   f:|     a|+    n", "f:\n    a\n    n\n    b\n"),
        ("it\u{2019}s\nb\n", "@@| it's|-b|+'c'", "it\u{2019}s\n'c'\n"),
    ]);
}

#[test]
fn a_loose_match_with_two_readings_is_refused() {
    for (before, patch) in [
        ("a\n  b\n", update("-  a|-  b|+  c")),
        ("a\n  b\n", update("   a|+  n|   b")),
        ("it\u{2019}s a\n", update("-it's a|+it's b")),
        ("\u{A0}\u{A0}a\n", update("-  a|+  b")),
        ("  a\n", from_git("@@ -1 +1 @@|-a|+b")),
        ("  a\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n".into()),
    ] {
        assert!(matches!(apply(before, &patch), Err(Error::NoMatch { .. })), "{patch}");
    }
}

#[test]
fn new_lines_end_as_the_lines_that_they_replace_or_stand_beside() {
    assert_both_apply(&[
        ("a\r\nb\nc\n", "@@|-b|+B", "a\r\nB\nc\n"),
        ("a\nb\r\nc\n", "@@|-a|-b|-c|+A|+B|+C", "A\nB\r\nC\n"),
        ("a\nb\r\nc\n", "@@| b|+n| c", "a\nb\r\nn\r\nc\n"),
        ("a\nb\r\nc\n", "@@|+n| b", "a\nn\r\nb\r\nc\n"),
        ("a\nb\r\nc", "@@| c|+n", "a\nb\r\nc\r\nn"),
        ("a\rb\rc\r", "@@| a|-b|+x|+y", "a\rx\ry\rc\r"),
        ("a\rb\nc\n", "@@|-a\rb|+x", "x\nc\n"),
    ]);
}

#[test]
fn a_diff_from_git_brings_its_own_endings() {
    assert_applies(&[
        ("a\nb\r\nc\n", from_git("@@ -2,0 +3 @@|+n"), "a\nb\r\nn\nc\n"),
        ("a\rb\r", from_git(&format!("@@ -1 +1 @@|-a\rb\r|{NO_NEWLINE}|+c")), "c\n"),
    ]);
    // With no context, lines go at the top only of the content that the diff was made from.
    let patch = from_git("@@ -0,0 +1 @@|+n");
    let patch = makaio_patch::parse(patch.as_bytes()).unwrap();
    let applied = patch.batches[0][0].body.apply_to(b"a\rb\r", &|| true, 1000, &|| false).unwrap();
    assert_eq!(applied.text, b"n\na\rb\r");
}

#[test]
fn a_deep_indentation_cannot_grow_past_the_limit() {
    let patch = update(&format!("-a{}", "|+b".repeat(100)));
    let patch = makaio_patch::parse(patch.as_bytes()).unwrap();
    let result = patch.batches[0][0].body.apply(format!("{:100}a\n", "").as_bytes(), 1000, &|| false);
    assert!(matches!(result, Err(Error::TooLarge { .. })));
}
