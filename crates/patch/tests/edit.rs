//! Replacing a string.

mod support;

use makaio_patch::{Error, edit};
use support::*;

#[test]
fn an_exact_edit_gives_the_right_bytes() {
    for (before, old, new, after) in [
        ("one\r\ntwo\r\nend\r\n", "one\ntwo", "1\n2\n3", "1\r\n2\r\n3\r\nend\r\n"),
        ("a\nb\r\nc\n", "\nc", "\nC\nD", "a\nb\r\nC\r\nD\n"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\r\n", "a\r\nb", "a\nb", "a\nb\r\n"),
        ("\u{FEFF}old\n", "old", "new", "\u{FEFF}new\n"),
        ("\u{FEFF}old\n", "\u{FEFF}old", "new", "\u{FEFF}new\n"),
        ("same", "same", "same", "same"),
    ] {
        let edited = try_edit(before, old, new, false).unwrap();
        assert!(edited.is_exact, "{old:?}");
        assert_eq!(text(edited.text), after);
    }
}

#[test]
fn whole_lines_match_despite_their_whitespace() {
    for (before, old, new, after) in [
        ("keep  \nv=1 \nw=2\n", "v=1\nw=2", "v=3\nw=4", "keep  \nv=3\nw=4\n"),
        ("break  \nv=1 \nend  \n", "break\nv=1\nend", "break\nv=2\nend", "break  \nv=2\nend  \n"),
        ("all:\n\tcc a.c\n", "    cc a.c", "    cc b.c", "all:\n\tcc b.c\n"),
        ("if a:\n  b\n", "if a:\n\tb\n", "if a:\n\tif c:\n\t\tb\n", "if a:\n  if c:\n    b\n"),
        ("{\r\n    a\r\n\r\n      b\r\n}", "a\n\n  b", "c\n\n  d", "{\r\n    c\r\n\r\n      d\r\n}"),
        ("a\n  b\n", "    a\n      b\n", "    a\n      b\n      c\n", "a\n  b\n  c\n"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ("a \nb", "a\nb\n", "a\nb\nc\n", "a \nb\nc"),
        ("x\na \nb\ny\n", "a\nb\n", "", "x\ny\n"),
        ("a \nb\ny\n", "a\nb\n", "c", "cy\n"),
    ] {
        let edited = try_edit(before, old, new, false).unwrap();
        assert!(!edited.is_exact, "{old:?}");
        assert_eq!(text(edited.text), after);
    }
}

#[test]
fn several_matches_are_refused_with_their_lines() {
    assert_eq!(edited("x\n-\nx\r\nx\n", "x\n", "y"), Err(ambiguous(None, &[1, 3, 4])));
    assert_eq!(edited(" a \n b\n\n  a\n  b\n", "a\nb", "c"), Err(ambiguous(None, &[1, 4])));
    assert_eq!(
        edited("aaa", "aa", "b"),
        Err(Error::Ambiguous { hunk: None, count: 2, is_exact: true, lines: vec![1] })
    );
}

#[test]
fn a_miss_points_to_the_closest_line() {
    for (before, old, expected) in [
        ("// x\nfn a() {\n  save();\n}\n", "fn a() {\n  log();\n}", Some(2)),
        ("one\nconst total = price * 2;\n", "const totl = price", Some(2)),
        ("a\n  b\n", "  a\n  b", Some(1)),
        ("a\n\nb", " ", None),
    ] {
        let Err(Error::NoMatch { hunk: None, closest }) = edited(before, old, "x") else { panic!("{old:?}") };
        assert_eq!(closest.map(|closest| closest.line), expected, "{old:?}");
    }
}

#[test]
fn an_edit_respects_its_limit_and_an_interrupt() {
    assert_eq!(edit("aaa", "a", "bb", true, 5, &|| false).err(), Some(Error::TooLarge { size: 6 }));
    assert_eq!(edit(&"a".repeat(5000), "a", "b", true, u64::MAX, &|| true).err(), Some(Error::Interrupted));
}

#[test]
fn replacing_all_agrees_with_the_standard_library() {
    for seed in 0..3000 {
        let mut random = Random(seed);
        let pieces = ["a", "b", " ", "é", "\n"];
        let before = random.text(30, &pieces) + "\n";
        let (old, new) = (random.text(3, &pieces), random.text(4, &pieces));
        let Some(first) = before.find(&old).filter(|_| !old.is_empty()) else { continue };
        let ending = random.pick(&["\n", "\r\n"]);
        let edited = try_edit(&before.replace('\n', ending), &old, &new, true).unwrap();
        assert_eq!(edited.start_line, before[..first].matches('\n').count() + 1, "seed {seed}");
        assert_eq!(text(edited.text), before.replace(&old, &new).replace('\n', ending), "seed {seed}");
    }
}

#[test]
fn each_new_line_takes_the_ending_of_the_line_that_it_replaces() {
    for (before, old, new, after) in [
        ("a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", "A\r\nB\nC\r\n"),
        ("a\nb\r\nc\n", "a\nb\nc\n", "n\na\nb\nm\nc\n", "n\na\nb\r\nm\r\nc\n"),
        ("a\r\nb\nc\n", "a\nb", "a", "a\r\nc\n"),
        ("a\nb\r\n", "a", "x\r\ny", "x\r\ny\nb\r\n"),
    ] {
        assert_eq!(edited(before, old, new).as_deref(), Ok(after));
    }
}

#[test]
fn an_lf_stands_for_cr_where_cr_is_the_only_ending() {
    assert_eq!(edited("a\rb\rc\r", "a\nb", "x\ny\nz").as_deref(), Ok("x\ry\rz\rc\r"));
    assert_eq!(edited("a\rb\rc", "c", "c\nd").as_deref(), Ok("a\rb\rc\rd"));
    assert_eq!(try_edit("a\rb\rc\r", "c", "d", false).unwrap().start_line, 3);
    assert_eq!(edited("x\rb\rx\r", "x\n", ""), Err(ambiguous(None, &[1, 3])));
    assert_eq!(edited("a\rb\n", "a", "x\ny").as_deref(), Ok("x\ny\rb\n"));
}

#[test]
fn bytes_that_are_not_text_stay() {
    let before = b"\xFF\0\n  a \n  b\n\xE2\x80";
    for (old, new, after) in
        [("b", "é", &b"\xFF\0\n  a \n  \xC3\xA9\n\xE2\x80"[..]), ("a\nb", "c", b"\xFF\0\n  c\n\xE2\x80")]
    {
        assert_eq!(edit(before, old, new, false, 100, &|| false).unwrap().text, after);
    }
}

#[test]
fn too_many_replacements_are_counted_but_not_listed() {
    for (count, listed) in [(100_000, Some(100_000)), (100_001, None)] {
        let edited = try_edit(&"a\r\n".repeat(count), "a\n", "b\nc\n", true).unwrap();
        assert_eq!((edited.replacements, edited.regions.map(|regions| regions.len())), (count, listed));
        assert!(edited.text == b"b\r\nc\r\n".repeat(count));
    }
}
