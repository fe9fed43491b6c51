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
