//! Refuses a path whose spelling says something else than what it resolves to.

use bstr::ByteSlice;

use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::json::to_json;
use crate::os::Kind;
use crate::path::{names_folder, without_position};
use crate::scope::{Links, ResolvedPath};

/// For a path that is to be a file, or that is about to be deleted or moved.
pub fn refuse_file_as_folder(spelled: &[u8], path: &ResolvedPath, is_made: bool) -> Result<()> {
    let given = path.given();
    let (reason, message) = match path.kind() {
        _ if !names_folder(spelled) => return Ok(()),
        Some(Kind::File) => (Reason::NotADirectory, format!("{given} is a file. Drop the final slash to name it.")),
        None if is_made => (Reason::IsDirectory, format!("A final slash means a folder. Name a file in {given}.")),
        _ => return Ok(()),
    };
    Err(Error::invalid(reason, message).at(given))
}

/// To `cp` and `rsync`, `folder/.` is what the folder holds.
pub fn refuse_contents(spelled: &str, path: &ResolvedPath) -> Result<()> {
    if !spelled.trim_end_matches('/').ends_with("/.") {
        return Ok(());
    }
    let message =
        format!("A final /. may mean all of {} or only what it holds. Drop it, or name each entry.", path.given());
    Err(Error::invalid(Reason::InvalidPath, message).at(path.given()))
}

/// Where something named `name` goes. A final slash means into that folder, as for `mv`.
pub fn destination(spelled: &[u8], name: &[u8]) -> Vec<u8> {
    if names_folder(spelled) { [spelled, b"/", name].concat() } else { spelled.to_vec() }
}

/// For a path that is about to be made. Any of these would make a file with a strange name, and report success.
/// A `/./` in the path says that it is meant as it is. A leading `./` would not do, since that is a habit.
pub fn refuse_misspelled(call: &Call, spelled: &[u8], path: &ResolvedPath) -> Result<()> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte) || !byte.is_ascii();
    if path.kind().is_some() || spelled.iter().all(is_plain) || spelled.contains_str("/./") {
        return Ok(());
    }
    let text = spelled.to_str_lossy();
    let exists =
        |path: &str| call.scope.resolve(path.as_bytes(), Links::Follow).is_ok_and(|path| path.kind().is_some());
    let first = text.split(['/', '\\']).next().unwrap_or_default();
    let bare = text.trim().trim_matches(['"', '\'', '`']);
    let bare = without_position(bare);
    let forward = text.replace('\\', "/");
    let is_wrapped =
        text != text.trim() || ['"', '\''].iter().any(|&quote| text.starts_with(quote) && text.ends_with(quote));
    let advice = if first.len() < text.len() && is_expanded_elsewhere(first) && !exists(first) {
        "Write the path itself".into()
    } else if text.ends_with("/*") || text.contains("/*.") {
        "Name one file, or a folder to move into with a final slash".into()
    } else if bare != text && !bare.is_empty() && (is_wrapped || exists(bare)) {
        format!("Write {:.300}", to_json(&bare))
    } else if !cfg!(windows) && text.split_once('\\').is_some_and(|(folder, _)| !folder.is_empty() && exists(folder)) {
        format!("Write {:.300}", to_json(&forward))
    } else {
        return Ok(());
    };
    let message =
        format!("{:.300} would be made with that very name. {advice}, or put ././ before the name.", to_json(&text));
    Err(Error::invalid(Reason::InvalidPath, message).at(path.given()))
}

/// A variable, a command, or a drive where there are none.
fn is_expanded_elsewhere(name: &str) -> bool {
    let is_upper = |rest: &str| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    name.starts_with("${")
        || name.starts_with("$(")
        || name.strip_prefix('$').is_some_and(is_upper)
        || name.strip_prefix('%').and_then(|rest| rest.strip_suffix('%')).is_some_and(is_upper)
        || (!cfg!(windows) && matches!(name.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':']))
}
