//! What each format says about its files, and where a malformed patch is blamed.

mod support;

use makaio_patch::diff::write_names;
use makaio_patch::{Action, Error, Mode, parse};
use support::*;

fn actions(patch: &[u8]) -> Vec<Action> {
    parse(patch).expect("the patch parses").batches.into_iter().flatten().map(|file| file.action).collect()
}

#[test]
fn an_envelope_lists_its_operations_in_order() {
    let patch =
        envelope("*** Add File: a b|+1|*** Delete File: c|*** Update File: d|-x|*** Update File: e|*** Move to: f");
    let expected = [
        Action::Add("a b".into()),
        Action::Delete("c".into()),
        Action::Update(vec!["d".into()]),
        Action::Move { from: "e".into(), to: "f".into() },
    ];
    assert_eq!(actions(patch.as_bytes()), expected);
}

#[test]
fn a_unified_header_names_its_file() {
    for (patch, action) in [
        ("--- a/f|+++ b/f|@@ -1 +1 @@|-a|+b", Action::Update(vec!["f".into()])),
        ("--- f.orig\t2020|+++ f\t2020|@@ -1 +1 @@|-a|+b", Action::Update(vec!["f".into(), "f.orig".into()])),
        ("--- /dev/null|+++ b/f|@@ -0,0 +1 @@|+a", Action::Add("f".into())),
        ("--- a/f|+++ /dev/null|@@ -1 +0,0 @@|-a", Action::Delete("f".into())),
        ("diff --git a/x b b/x b|new file mode 100644", Action::Add("x b".into())),
        (r#"diff --git "a/\303\251\t" "b/\303\251\t"|deleted file mode 100644"#, Action::Delete("é\t".into())),
        ("diff --git a/a b/b|rename from a|rename to b", Action::Move { from: "a".into(), to: "b".into() }),
        ("diff --git a/a b/b|copy from a|copy to b", Action::Copy { from: "a".into(), to: "b".into() }),
    ] {
        assert_eq!(actions(patch.replace('|', "\n").as_bytes()), [action], "{patch}");
    }
}

#[test]
fn a_git_header_gives_modes_and_the_old_id() {
    let text =
        format!("diff --git a/f b/f\nold mode 100644\nnew mode 100755\nindex 12..34\n{}", unified("@@|-a|+b|+c"));
    let patch = parse(text.as_bytes()).unwrap();
    let file = &patch.batches[0][0];
    assert_eq!((file.old_mode, file.new_mode), (Some(Mode::File), Some(Mode::Executable)));
    assert_eq!(file.old_id, Some(&b"12"[..]));
    assert_eq!(file.body.line_counts(), (2, 1));
}

#[test]
fn a_malformed_patch_names_its_line() {
    for (patch, expected) in [
        (String::new(), 1),
        ("hello".into(), 1),
        ("*** Begin Patch\n*** End Patch".into(), 2),
        ("*** Begin Patch\n*** Delete File: a\n".into(), 3),
        (envelope("*** Rename File: a"), 2),
        (envelope("*** Update File: a"), 2),
        (envelope("*** Add File: n|+a|b"), 4),
        (update("@@|-y|oops|+z"), 5),
        (update("+x") + &update("+y"), 5),
        (unified("@@ -1,3 +1,3 @@|- x|y|+z"), 5),
        (unified("@@ -2 +2 @@|-y|+z|*** Delete File: a"), 6),
        ("@@ -1 +1 @@\n-a\n+b\n".into(), 1),
        ("--- \"a/f\n+++ b/f\n@@\n-a\n".into(), 1),
        ("--- \"a/\\q\"\n+++ b/f\n@@\n-a\n".into(), 1),
        ("diff --git a/a b/a\nindex 1..2 100644\nBinary files a/a and b/a differ\n".into(), 3),
    ] {
        let error = parse(patch.as_bytes()).err();
        assert!(matches!(error, Some(Error::Malformed { line, .. }) if line == expected), "{patch}: {error:?}");
    }
}

#[test]
fn a_name_is_quoted_only_when_it_must_be() {
    for (name, written) in [
        (&b"f"[..], "a/f"),
        ("é".as_bytes(), "a/é"),
        (b"q\"\\", r#""a/q\"\\""#),
        (b"\x07\x08\t\n\x0B\x0C\r\x01\x7F", r#""a/\a\b\t\n\v\f\r\001\177""#),
        ("é\té".as_bytes(), r#""a/é\té""#),
        (b"\xC3\xA9\xFF", r#""a/\303\251\377""#),
    ] {
        let mut header = Vec::new();
        write_names(&mut header, name, true, false);
        assert_eq!(text(header), format!("--- {written}\n+++ /dev/null\n"));
    }
}

#[test]
fn any_name_is_read_back_as_it_was_written() {
    for seed in 0..2000 {
        let mut random = Random(seed);
        let name: Vec<u8> = (0..=random.below(6)).map(|_| random.below(256) as u8).collect();
        let mut patch = Vec::new();
        write_names(&mut patch, &name, true, true);
        patch.extend_from_slice(b"@@ -1 +1 @@\n-a\n+b\n");
        assert_eq!(actions(&patch), [Action::Update(vec![name])], "seed {seed}");
    }
}

#[test]
fn a_wrapper_around_a_patch_is_ignored() {
    let starred = "*** Begin Patch ***\n*** Update File: f\n-a\n+b\n ```\n*** End of File ***\n*** End Patch ***\n";
    for patch in [update("-a|+b| ```"), starred.into(), unified("@@ -1,2 +1,2 @@|-a|+b| ```")] {
        for (opening, closing) in [
            ("", ""),
            ("```\n", "```"),
            ("\n````diff\n", "\n````\n\n"),
            ("~~~patch\n", "~~~\n"),
            ("apply_patch <<'EOF'\n", "EOF\n"),
            ("apply_patch << \"MY PATCH\"\n", "MY PATCH\n"),
            ("apply_patch<<-\\END_1\n", "\tEND_1\n"),
            ("<<PATCH\n", ""),
            ("```bash\napply_patch <<EOF\n", "EOF\n```\n"),
        ] {
            let wrapped = format!("{opening}{patch}{closing}");
            for wrapped in [wrapped.replace('\n', "\r\n"), wrapped] {
                assert_eq!(apply("a\n```\n", &wrapped).as_deref(), Ok("b\n```\n"), "{wrapped}");
            }
        }
    }
}

#[test]
fn a_wrapper_may_hold_nothing_but_the_patch() {
    let patch = update("-a");
    for (wrapped, expected) in [
        (format!("cd sub && apply_patch <<EOF\n{patch}EOF\n"), 1),
        (format!("apply_patch <<EOF\n{patch}EOF\nrm f\n"), 6),
        (format!("```\n{patch}+lost\n```\n"), 6),
    ] {
        let error = parse(wrapped.as_bytes()).err();
        assert!(matches!(error, Some(Error::Malformed { line, .. }) if line == expected), "{wrapped}: {error:?}");
    }
}
