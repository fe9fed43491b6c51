//! The lines that name a patch's file.

use std::io::Write;

use crate::Mode;
use crate::quote::quote;

/// One side of a file's change. The side where the file does not exist has no mode.
pub struct Version {
    pub mode: Option<Mode>,
    /// Its git object id, in hex.
    pub id: String,
}

pub fn write_git_header(out: &mut Vec<u8>, path: &[u8], old: &Version, new: &Version) {
    out.extend([b"diff --git ", &prefixed("a/", path)[..], b" ", &prefixed("b/", path), b"\n"].concat());
    let mut kept_mode = String::new();
    let _ = match (old.mode.map(Mode::octal), new.mode.map(Mode::octal)) {
        (None, Some(new)) => writeln!(out, "new file mode {new}"),
        (Some(old), None) => writeln!(out, "deleted file mode {old}"),
        (Some(old), Some(new)) if old != new => writeln!(out, "old mode {old}\nnew mode {new}"),
        (mode, _) => {
            kept_mode = format!(" {}", mode.unwrap_or_default());
            Ok(())
        }
    };
    if old.id != new.id {
        let _ = writeln!(out, "index {}..{}{kept_mode}", old.id, new.id);
    }
}

/// The `---` and `+++` lines.
pub fn write_names(out: &mut Vec<u8>, path: &[u8], has_old: bool, has_new: bool) {
    for (sign, prefix, exists) in [("--- ", "a/", has_old), ("+++ ", "b/", has_new)] {
        out.extend_from_slice(sign.as_bytes());
        out.extend(if exists { prefixed(prefix, path) } else { b"/dev/null".to_vec() });
        // A tab shows where a name with spaces ends.
        out.extend_from_slice(if exists && path.contains(&b' ') { b"\t\n" } else { b"\n" });
    }
}

fn prefixed(prefix: &str, path: &[u8]) -> Vec<u8> {
    quote(&[prefix.as_bytes(), path].concat())
}
