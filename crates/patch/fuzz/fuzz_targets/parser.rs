//! Any bytes are a patch or a fault at one of their lines, a wrapper changes nothing, and any patch fits a file at
//! lines that exist or says why not.

#![no_main]

use makaio_patch::{Error, Patch, parse};

fn results(patch: &Patch, file: &[u8]) -> Vec<Option<Vec<u8>>> {
    let is_line = |line: &usize| (1..=file.split(|byte| b"\r\n".contains(byte)).count() + 1).contains(line);
    let mut results = Vec::new();
    for part in patch.batches.iter().flatten() {
        let result = part.body.apply(file, 1 << 20, &|| false);
        match &result {
            Ok(applied) => assert!(applied.hunk_lines.iter().all(is_line)),
            Err(Error::Ambiguous { lines, .. }) => assert!(lines.len() > 1 && lines.iter().all(is_line)),
            Err(Error::NoMatch { closest: Some(closest), .. }) => assert!(is_line(&closest.line)),
            Err(_) => {}
        }
        results.push(result.ok().map(|applied| applied.text));
    }
    results
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (text, file) = input.split_at(input.iter().position(|&byte| byte == 0).unwrap_or(input.len()));
    let file = file.get(1..).unwrap_or_default();
    match parse(text) {
        Ok(patch) => {
            assert!(patch.paths().next().is_some());
            let bare = results(&patch, file);
            if text.starts_with(b"*** Begin Patch") {
                let wrapped = [b"```sh\napply_patch <<'EOF'\n", text, b"\nEOF\n```\n"].concat();
                assert_eq!(results(&parse(&wrapped).unwrap(), file), bare);
            }
        }
        Err(Error::Malformed { line, .. }) => {
            assert!((1..=text.split(|&byte| byte == b'\n').count() + 1).contains(&line))
        }
        Err(other) => panic!("{other:?}"),
    }
});
