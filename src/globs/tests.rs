use super::*;
use crate::json::to_json;

fn parse(pattern: &str, is_filter: bool) -> Result<Glob> {
    Glob::parse(&[pattern], Syntax { is_filter, ignores_case: false })
}

/// Each way through the tree, as its segments.
fn ways(glob: &Glob, node: usize) -> Vec<String> {
    let Node { text, children, is_end, .. } = &glob.nodes[node];
    let below = children.iter().flat_map(|&child| ways(glob, child)).map(|rest| format!("{text}/{rest}"));
    is_end.then(|| text.clone()).into_iter().chain(below).collect()
}

#[test]
fn a_glob_is_split_into_the_segments_that_a_walk_follows() {
    for (pattern, is_filter, expected) in [
        ("src/{a,b/c}/*.ts", false, "/src/a/*.ts /src/b/c/*.ts"),
        ("{a,{b,}c}", false, "/a /bc /c"),
        ("./a//**/**", false, "/a/**/*"),
        (r"[/{]\{,", false, r"/[/{]\{,"),
        ("*.ts", true, "/**/*.ts"),
        ("src/", true, "/**/src/**/*"),
        ("a/b", true, "/a/b"),
    ] {
        assert_eq!(ways(&parse(pattern, is_filter).unwrap(), 0).join(" "), expected, "{pattern}");
    }
    assert_eq!(parse("a/b/{c,d}/e", false).unwrap().literal_prefix().0, b"a/b/");
}

#[test]
fn wildcards_and_classes_take_whole_characters() {
    for (pattern, hit, miss) in [
        ("?.md", "日.md", "ab.md"),
        ("?", "😀", ""),
        ("[à-ü]x", "éx", "ax"),
        ("[!é]", "è", "é"),
        ("a*b", "a\nb", "ab/"),
        (r"[\]\-x]", "]", "\\"),
        (r"[a\-z]", "-", "m"),
        (r"\\x41?", r"\x41é", "Aé"),
        (r"\*?", "*a", "aa"),
        ("[[:digit:]]", "7", ":"),
    ] {
        let glob = parse(pattern, false).unwrap();
        let name = glob.nodes[1].pattern.as_ref().unwrap();
        assert!(name.matches(hit.as_bytes()) && !name.matches(miss.as_bytes()), "{pattern}");
    }
    let listing = NamePattern::wildcards("[É]?{*").unwrap();
    assert!(listing.matches("[é]日{x".as_bytes()) && !listing.matches("é日{x".as_bytes()));
}

#[test]
fn a_fault_has_its_position_in_characters() {
    for pattern in ["é/[a", "é/{a", "é/}", "é/\\", "é*[z-a]"] {
        let error = parse(pattern, false).err().unwrap();
        assert!(to_json(&error).contains(r#""position":2"#), "{pattern}: {error:?}");
    }
    assert!(parse(&"{a,b}".repeat(11), false).is_err() && parse(&"{a,b}".repeat(10), false).is_ok());
}
