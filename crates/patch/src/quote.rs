//! File names in git's C-style quotes.

use std::io::Write;

const ESCAPES: [(u8, u8); 9] =
    [(b'a', 7), (b'b', 8), (b't', 9), (b'n', 10), (b'v', 11), (b'f', 12), (b'r', 13), (b'"', b'"'), (b'\\', b'\\')];

/// Reads a name that starts with a quote, and returns what follows it too.
pub fn unquote(text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let (mut rest, mut name) = (text.strip_prefix(b"\"")?, Vec::new());
    loop {
        let (byte, len) = match *rest {
            [b'"', ..] => return Some((name, &rest[1..])),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 4)
            }
            [b'\\', letter, ..] => (ESCAPES.iter().find(|escape| escape.0 == letter)?.1, 2),
            [byte, ..] => (byte, 1),
            [] => return None,
        };
        name.push(byte);
        rest = &rest[len..];
    }
}

/// Leaves a name bare when git reads it back the same.
pub fn quote(name: &[u8]) -> Vec<u8> {
    let is_text = str::from_utf8(name).is_ok();
    let is_plain = |byte: u8| !byte.is_ascii_control() && !b"\"\\".contains(&byte) && (is_text || byte.is_ascii());
    if name.iter().all(|&byte| is_plain(byte)) {
        return name.to_vec();
    }
    let mut quoted = vec![b'"'];
    for &byte in name {
        match ESCAPES.iter().find(|escape| escape.1 == byte) {
            Some(&(letter, _)) => quoted.extend([b'\\', letter]),
            None if is_plain(byte) => quoted.push(byte),
            None => _ = write!(quoted, "\\{byte:03o}"),
        }
    }
    quoted.push(b'"');
    quoted
}
