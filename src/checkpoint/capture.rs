//! Reads one file or link as it was at one moment.

use std::fs::File;
use std::time::Duration;

use super::store::{Id, Incoming};
use super::tree::{Node, Omission};
use crate::cache::{is_at_rest, is_written_back};
use crate::call::Call;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Access, Dir, Kind, Stat, read_range, shows_mapped_writes, stat_file};
use crate::path::AbsPath;

const MOST_ATTEMPTS: u64 = 8;

/// A larger file is read in pieces, once for its id and once more if it must be stored.
const LARGEST_HELD: u64 = 1 << 20;

/// Stores content. False if a file no longer has this id.
type Keep<'a> = &'a mut dyn FnMut(Id, Incoming) -> Result<bool>;

#[derive(Clone, Copy)]
pub struct Captured {
    pub node: Node,
    /// A stat that any later write is sure to change, if it has one.
    pub proof: Option<Stat>,
    /// A stat that any later write is sure to change, unless it goes through a memory map.
    pub at_rest: Option<Stat>,
    /// Of a file or link.
    pub inode: u64,
}

impl From<Node> for Captured {
    fn from(node: Node) -> Self {
        Self { node, proof: None, at_rest: None, inode: 0 }
    }
}

/// Windows has none that a restore could put back.
pub fn permissions(stat: &Stat) -> u32 {
    if cfg!(unix) { stat.permissions } else { 0o777 }
}

/// What to record of an entry that could not be read. `None` if it is gone. Any other failure fails the checkpoint.
pub fn after_failure(error: Error) -> Result<Option<Node>> {
    match error.reason() {
        Reason::NotFound => Ok(None),
        Reason::OsDenied => Ok(Some(Node::Omitted(Omission::OsDenied))),
        Reason::NotADirectory => Ok(Some(Node::Omitted(Omission::ContentChanged))),
        _ => Err(error),
    }
}

/// `dir` holds the entry at `path`, which was seen to be of this kind.
pub fn read(call: &Call, dir: &Dir, path: &AbsPath, mut kind: Kind, largest: u64, keep: Keep) -> Result<Captured> {
    let name = path.name();
    for attempt in 0..MOST_ATTEMPTS {
        call.cancel.check()?;
        let outcome = match kind {
            Kind::File => {
                dir.open(name, Access::Read).at(path).and_then(|file| read_file(call, &file, path, largest, keep))
            }
            Kind::Symlink => dir.read_link(name).at(path).and_then(|target| {
                let (id, inode) = (Id::of(&target)?, dir.stat(name).at(path)?.id.inode);
                keep(id, Incoming::Bytes(&target))
                    .map(|_| Some(Captured { node: Node::Link { id }, proof: None, at_rest: None, inode }))
            }),
            Kind::Other => return Ok(Node::Omitted(Omission::SpecialFile).into()),
            Kind::Directory => break,
        };
        let failure = match outcome {
            Ok(Some(captured)) => return Ok(captured),
            Err(error) if !is_about(&error, path) => return Err(error),
            outcome => outcome.err(),
        };
        // A failure counts only if the entry is still what it was taken for, and was not just being replaced.
        let listed = std::mem::replace(&mut kind, dir.stat(name).at(path)?.kind);
        if let Some(error) = failure.filter(|error| kind == listed && error.reason() != Reason::NotFound) {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(attempt));
    }
    Ok(Node::Omitted(Omission::ContentChanged).into())
}

/// Whether a failure is the entry's own. Any other is the store's, and fails the checkpoint.
pub fn is_about(error: &Error, path: &AbsPath) -> bool {
    error.path() == Some(&path.to_string())
}

/// `None` if the file changed meanwhile.
fn read_file(call: &Call, file: &File, path: &AbsPath, largest: u64, keep: Keep) -> Result<Option<Captured>> {
    let stat @ Stat { size, .. } = stat_file(file).at(path)?;
    if stat.kind != Kind::File || size > largest {
        return Ok((stat.kind == Kind::File).then_some(Node::Omitted(Omission::FileTooLarge).into()));
    }
    let (was_at_rest, was_written_back) = (is_at_rest(&stat), is_written_back(&stat));
    let held = (size <= LARGEST_HELD).then(|| read_range(file, 0..size)).transpose().at(path)?;
    let on_disk = Incoming::File { file, size, path, cancel: &call.cancel };
    let content = held.as_deref().map_or(on_disk, Incoming::Bytes);
    let id = content.id()?;
    // A write to a file that was written a moment ago may leave its times as they are, so only a second read shows it.
    let is_steady = (was_at_rest || on_disk.id()? == id) && stat_file(file).at(path)? == stat;
    let at_rest = was_at_rest.then_some(stat);
    let proof = at_rest.filter(|_| was_written_back && shows_mapped_writes(file));
    let captured =
        Captured { node: Node::File { id, permissions: permissions(&stat) }, proof, at_rest, inode: stat.id.inode };
    Ok((is_steady && keep(id, content)?).then_some(captured))
}
