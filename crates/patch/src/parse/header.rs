//! The lines of a unified diff that say which file the hunks are for, and what becomes of it.

use bstr::ByteSlice;

use super::Reader;
use crate::Result;
use crate::patch::{Action, Body, FilePatch, Mode};
use crate::quote::unquote;

pub const GIT: &[u8] = b"diff --git ";

type Names = Vec<Vec<u8>>;

/// One of the `---` and `+++` lines.
struct Side {
    /// `None` for `/dev/null`.
    name: Option<Vec<u8>>,
    /// `diff -N` marks a missing file with the first moment of 1970.
    is_at_epoch: bool,
}

pub fn is_next(reader: &Reader) -> bool {
    let mut ahead = *reader;
    reader.rest.starts_with(GIT)
        || (reader.rest.starts_with(b"--- ") && ahead.take().is_some() && ahead.rest.starts_with(b"+++ "))
}

pub fn parse<'a>(reader: &mut Reader<'a>) -> Result<FilePatch<'a>> {
    reader.strips_cr = false;
    reader.strips_cr = reader.peek().is_some_and(|line| line.ends_with(b"\r"));
    let opening = *reader;
    let git_names = reader.take_if(|line| line.strip_prefix(GIT));
    let mut file = FilePatch::new(Action::Update(Vec::new()), Body::Unchanged);
    file.is_git = git_names.is_some();
    let (mut is_added, mut is_deleted, mut is_copy, mut from, mut to) = (false, false, false, None, None);
    while let Some(line) = reader.peek().filter(|_| file.is_git) {
        let after = |prefixes: &[&str]| prefixes.iter().find_map(|prefix| line.strip_prefix(prefix.as_bytes()));
        let mode = |text| parse_mode(text).ok_or_else(|| reader.malformed("this is not a file mode")).map(Some);
        let name = |text| parse_name(text).ok_or_else(|| reader.malformed("this is not a file name")).map(Some);
        if let Some(text) = after(&["old mode ", "deleted file mode "]) {
            file.old_mode = mode(text)?;
            is_deleted = line.starts_with(b"deleted");
        } else if let Some(text) = after(&["new mode ", "new file mode "]) {
            file.new_mode = mode(text)?;
            is_added = line.starts_with(b"new file");
        } else if let Some(text) = after(&["rename from ", "copy from "]) {
            from = name(text)?;
            is_copy = line.starts_with(b"copy");
        } else if let Some(text) = after(&["rename to ", "copy to "]) {
            to = name(text)?;
        } else if let Some(text) = after(&["index "]) {
            file.old_id = text.split_once_str("..").map(|ids| ids.0);
            file.old_mode = file.old_mode.or(text.split_once_str(" ").and_then(|fields| parse_mode(fields.1)));
        } else if after(&["similarity index ", "dissimilarity index "]).is_none() {
            break;
        }
        reader.take();
    }

    let mut names = git_names.and_then(same_name).map(|name| vec![name]);
    if !reader.rest.starts_with(GIT) && is_next(reader) {
        let (old, new) = (side(reader)?, side(reader)?);
        let ranges = reader.peek().unwrap_or_default();
        is_added |= old.name.is_none() || (old.is_at_epoch && ranges.starts_with(b"@@ -0,0 "));
        is_deleted |= new.name.is_none() || (new.is_at_epoch && ranges.contains_str(" +0,0 @@"));
        if from.is_none() && may_be_rename(&old, &new, file.old_id.is_some()) {
            return Err(opening.malformed(
                "the two names differ. To rename, add rename from and rename to lines below a diff --git line. Else give one name twice",
            ));
        }
        if let Some((named, folders)) = candidates(old.name, new.name).filter(|_| names.is_none() && from.is_none()) {
            names = Some(named);
            file.folders = folders;
        }
    }
    file.action = match (from, to, names, is_added, is_deleted) {
        (Some(from), Some(to), _, false, false) if is_copy => Action::Copy { from, to },
        (Some(from), Some(to), _, false, false) => Action::Move { from, to },
        (None, None, Some(names), false, false) => Action::Update(names),
        (None, None, Some(mut names), true, false) => Action::Add(names.swap_remove(0)),
        (None, None, Some(mut names), false, true) => Action::Delete(names.swap_remove(0)),
        _ => return Err(opening.malformed("this header does not say which file changes, or how")),
    };
    Ok(file)
}

/// `diff -u` names two files of which one is to change, such as `f.orig` and `f`. Below git's `a/` and `b/`, two names
/// with no such likeness are a rename that lacks its lines. Git itself may also compare a file in two folders.
fn may_be_rename(old: &Side, new: &Side, is_by_git: bool) -> bool {
    const BACKUPS: [&[u8]; 7] = [b"", b".orig", b".bak", b".old", b".new", b".tmp", b"~"];
    let bare = |side: &Side, prefix: &[u8]| {
        let path = side.name.as_ref()?.strip_prefix(prefix)?;
        Some(path.rsplit_once_str("/").filter(|_| is_by_git).map_or(path, |(_, name)| name).to_vec())
    };
    let is_copy_of = |copy: &[u8], file: &[u8]| copy.strip_prefix(file).is_some_and(|rest| BACKUPS.contains(&rest));
    bare(old, b"a/").zip(bare(new, b"b/")).is_some_and(|(old, new)| !is_copy_of(&old, &new) && !is_copy_of(&new, &old))
}

fn parse_mode(text: &[u8]) -> Option<Mode> {
    let mode = u32::from_str_radix(text.trim_ascii().to_str().ok()?, 8).ok()?;
    match mode >> 12 {
        0o10 if mode & 0o100 == 0 => Some(Mode::File),
        0o10 => Some(Mode::Executable),
        0o12 => Some(Mode::Link),
        0o16 => Some(Mode::Submodule),
        _ => None,
    }
}

fn parse_name(text: &[u8]) -> Option<Vec<u8>> {
    if text.starts_with(b"\"") { unquote(text).map(|name| name.0) } else { Some(text.to_vec()) }
        .filter(|name| !name.is_empty())
}

fn side(reader: &mut Reader) -> Result<Side> {
    let text = &reader.peek().unwrap_or_default()[4..];
    let (name, time) = text.split_once_str("\t").unwrap_or((text.trim_ascii_end(), b""));
    let name = parse_name(name).ok_or_else(|| reader.malformed("this is not a file name"))?;
    reader.take();
    let is_at_epoch = time.starts_with(b"1970-01-01 ") || time.starts_with(b"1969-12-31 ");
    Ok(Side { name: Some(name).filter(|name| name != b"/dev/null"), is_at_epoch })
}

/// The name that two spellings share, below folders such as `a/` and `b/`.
fn shared_name(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let below = |name| <[u8]>::split_once_str(name, "/").map(|parts| parts.1);
    if old == new { Some(old) } else { below(old).filter(|name| Some(*name) == below(new)) }.map(<[u8]>::to_vec)
}

/// The file of a `diff --git` line that names the same one twice. Names may hold spaces.
fn same_name(names: &[u8]) -> Option<Vec<u8>> {
    if let Some((old, rest)) = unquote(names) {
        return shared_name(&old, &parse_name(rest.strip_prefix(b" ")?)?);
    }
    // Prefixes are short, so the space between the names is near the middle.
    let near_middle = (names.len() / 2).saturating_sub(32)..names.len().min(names.len() / 2 + 32);
    near_middle.filter(|&at| names[at] == b' ').find_map(|at| shared_name(&names[..at], &names[at + 1..]))
}

/// The names that the file may have, and the folders that may go before them.
fn candidates(old: Option<Vec<u8>>, new: Option<Vec<u8>>) -> Option<(Names, Names)> {
    let bare = |name: &Vec<u8>, prefix: &[u8]| name.strip_prefix(prefix).map(<[u8]>::to_vec);
    // Of `f.orig` and `f`, or of `src` and `src.new`, the shorter is the one to change.
    let shorter_first = |mut names: Names| {
        names.sort_by_key(Vec::len);
        names.dedup();
        names
    };
    Some(match (old, new) {
        (Some(old), Some(new)) => match (bare(&old, b"a/").zip(bare(&new, b"b/")), shared_name(&old, &new)) {
            (Some((old, new)), _) => (shorter_first(vec![old, new]), Vec::new()),
            (None, Some(name)) if old != new && !name.is_empty() => {
                let folders = [old, new].map(|whole| whole[..whole.len() - name.len()].to_vec());
                (vec![name], shorter_first(folders.into()))
            }
            (None, _) => (shorter_first(vec![old, new]), Vec::new()),
        },
        (Some(old), None) => (vec![bare(&old, b"a/").unwrap_or(old)], Vec::new()),
        (None, Some(new)) => (vec![bare(&new, b"b/").unwrap_or(new)], Vec::new()),
        (None, None) => return None,
    })
}
