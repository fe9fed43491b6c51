//! Explains to a model why its edit or patch does not fit the file.

use makaio_patch::{Closest, Error as Mismatch, MOST_LINES};

use crate::call::Call;
use crate::error::{Code, Error, Reason};
use crate::path::AbsPath;
use crate::write::Room;

/// The largest text worth preparing. The exact check comes once it is encoded, which can make it three times smaller.
pub fn largest_result(call: &Call, room: &Room, old_len: usize) -> u64 {
    call.scope.max_file_size().saturating_mul(3).min(room.largest(old_len))
}

pub fn refuse_empty(content: &[u8], path: &AbsPath) -> Result<(), Error> {
    if !content.is_empty() {
        return Ok(());
    }
    Err(Error::invalid(Reason::NoMatch, format!("{path} is empty, so nothing in it can match. Use write_file."))
        .at(path))
}

pub fn malformed(line: usize, problem: &str) -> Error {
    Error::invalid(Reason::InvalidPatch, format!("Invalid patch at line {line}: {problem}. Nothing was changed."))
        .with("line", line)
}

pub fn explain(mismatch: Mismatch, call: &Call, path: &AbsPath) -> Error {
    let error = match mismatch {
        Mismatch::Interrupted => return Error::aborted(),
        Mismatch::Malformed { line, problem } => malformed(line, &problem),
        Mismatch::Conflict(problem) => {
            Error::invalid(Reason::NoMatch, format!("The patch does not fit {path}: {problem}."))
        }
        Mismatch::TooLarge { size } => call.scope.check_size(size, path).err().unwrap_or_else(|| Room::exceeded(path)),
        Mismatch::TooManyLines => {
            let message =
                format!("{path} has over {MOST_LINES} lines, so only edit_file with its exact text can change it.");
            Error::new(Code::ResourceExhausted, Reason::ResultTooLarge, message)
        }
        Mismatch::NoMatch { hunk, closest } => {
            let error = match hunk {
                Some(hunk) => {
                    Error::invalid(Reason::NoMatch, format!("Hunk {hunk} does not match {path}.")).with("hunk", hunk)
                }
                None => Error::invalid(Reason::NoMatch, format!("old_string not found in {path}.")),
            };
            match closest {
                Some(Closest { line, text, difference }) => {
                    let error = difference.iter().fold(error, |error, difference| error.advise(difference));
                    error.advise(&format!("The closest text is at line {line}:\n{text}")).with("line", line)
                }
                None => error.advise("Nothing in the file is close to it. Read the file again."),
            }
        }
        Mismatch::Ambiguous { hunk, count, is_exact, lines } => {
            let listed = lines.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
            let found = format!("{count} times{} in {path}, at lines {listed}", if is_exact { "" } else { " or more" });
            let error = match hunk {
                Some(hunk) => Error::invalid(
                    Reason::Ambiguous,
                    format!(
 "Hunk {hunk} was found {found}. Add context, or start the hunk with the line meant, such as \"@@ -{last} +{last} @@\".", last = lines.last().unwrap_or(&1)),
                )
                .with("hunk", hunk),
                None => Error::invalid(
                    Reason::Ambiguous,
                    format!("old_string found {found}. Include more of the text around it, or set replace_all."),
                ),
            };
            error.with("lines", lines)
        }
    };
    error.at(path)
}
