use makaio_patch::merge;

fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
    merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes()).map(|bytes| String::from_utf8_lossy(&bytes).into())
}

#[test]
fn changes_merge_if_a_line_lies_between_them() {
    assert_eq!(merged("a\nb\nc", "0\nA\nb\nc", "a\nb\nC\r\n").as_deref(), Some("0\nA\nb\nC\r\n"));
    assert_eq!(merged("a\nb\nc\n", "A\nb\nc\n", "a\nB\nc\n"), None);
}

#[test]
fn the_same_change_on_both_sides_is_made_once() {
    assert_eq!(merged("a\nb\nc\n", "a\nx\nb\nc\n", "a\nx\nb\n").as_deref(), Some("a\nx\nb\n"));
}

#[test]
fn binary_content_is_not_merged() {
    assert_eq!(merged("a\n\0\nc\n", "A\n\0\nc\n", "a\n\0\nC\n"), None);
}
