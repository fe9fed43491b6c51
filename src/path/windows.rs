//! How Windows spells paths. It is plain text handling, so it is compiled and tested on every system.

use bstr::ByteSlice;

/// Also drops the verbatim prefix, so that a place has one spelling.
pub fn with_forward_slashes(input: &[u8]) -> Vec<u8> {
    let path = input.replace(b"\\", b"/");
    match path.strip_prefix(b"//?/").or_else(|| path.strip_prefix(b"//./")) {
        Some(rest) if rest.get(..4).is_some_and(|head| head.eq_ignore_ascii_case(b"UNC/")) => {
            [b"/", &rest[3..]].concat()
        }
        Some(rest) if rest.get(1) == Some(&b':') => rest.to_vec(),
        // Other devices keep a `?` segment, which no name may hold.
        Some(rest) => [b"/?/", rest].concat(),
        None => path,
    }
}

/// The length of a leading `C:` or `//server/share`.
pub fn root_len(path: &[u8]) -> usize {
    match path {
        [drive, b':', ..] if drive.is_ascii_alphabetic() => 2,
        [b'/', b'/', rest @ ..] => match rest.splitn_str(3, "/").collect::<Vec<_>>()[..] {
            [server, share, ..] if !server.is_empty() && !share.is_empty() => 3 + server.len() + share.len(),
            _ => 0,
        },
        _ => 0,
    }
}

/// Why Windows would take this name for a device, a stream or another file.
pub fn fault_in_name(name: &[u8]) -> Option<&'static str> {
    let stem = name.split_str(".").next().unwrap_or_default().trim_ascii_end().to_ascii_uppercase();
    let is_device = match stem.strip_prefix(b"COM").or_else(|| stem.strip_prefix(b"LPT")) {
        Some(port) => matches!(port, [b'1'..=b'9'] | [0xC2, 0xB9 | 0xB2 | 0xB3]),
        None => matches!(&stem[..], b"CON" | b"PRN" | b"AUX" | b"NUL" | b"CONIN$" | b"CONOUT$"),
    };
    if is_device {
        Some("is reserved for a device on Windows")
    } else if name.contains(&b':') {
        Some("names an alternate data stream")
    } else if name.ends_with(b".") || name.ends_with(b" ") {
        Some("ends in a dot or space, which Windows drops")
    } else if name.iter().any(|byte| *byte < b' ' || b"<>\"|?*".contains(byte)) {
        Some("holds a character that Windows does not allow")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_have_one_spelling() {
        for (input, root, rest) in [
            (r"C:\a\b", "C:", "/a/b"),
            (r"\\?\C:\a", "C:", "/a"),
            (r"\\server\share\a", "//server/share", "/a"),
            (r"\\?\unc\server\share", "//server/share", ""),
            (r"\\.\PhysicalDrive0", "", "/?/PhysicalDrive0"),
            (r"a\b", "", "a/b"),
        ] {
            let path = with_forward_slashes(input.as_bytes());
            assert_eq!(path.split_at(root_len(&path)), (root.as_bytes(), rest.as_bytes()), "{input}");
        }
    }

    #[test]
    fn names_that_mean_something_else_are_refused() {
        for name in ["nul", "Con.txt", "com1", "LPT²", "aux .c", ".env::$DATA", ".env.", ".git ", "?"] {
            assert!(fault_in_name(name.as_bytes()).is_some(), "{name}");
        }
        for name in ["null", "com10", "console.log", ".env", "a b"] {
            assert_eq!(fault_in_name(name.as_bytes()), None, "{name}");
        }
    }
}
