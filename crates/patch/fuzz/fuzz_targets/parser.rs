//! Any bytes are a patch or a fault at one of their lines, and any patch fits a file or says why not.

#![no_main]

use makaio_patch::{Error, parse};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (text, file) = input.split_at(input.iter().position(|&byte| byte == 0).unwrap_or(input.len()));
    match parse(text) {
        Ok(patch) => {
            assert!(patch.paths().next().is_some());
            for part in patch.batches.iter().flatten() {
                let _ = part.body.apply(file.get(1..).unwrap_or_default(), 1 << 20, &|| false);
            }
        }
        Err(Error::Malformed { line, .. }) => {
            assert!((1..=text.split(|&byte| byte == b'\n').count() + 1).contains(&line))
        }
        Err(other) => panic!("{other:?}"),
    }
});
