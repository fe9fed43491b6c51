//! Reads one file or link as it was at one moment.

use super::store::Id;
use super::tree::{Node, Omission};
use crate::cache::{is_at_rest, is_written_back};
use crate::call::Call;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Kind, Stat, read_range, shows_mapped_writes, stat_file};
use crate::walk::{Entry, Folder};

const MOST_ATTEMPTS: usize = 8;

pub enum Captured {
    /// `proof` is a stat that any later write is sure to change.
    Content {
        node: Node,
        bytes: Vec<u8>,
        proof: Option<Stat>,
    },
    Omitted(Omission),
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

pub fn read(call: &Call, folder: &Folder, entry: &Entry, max_file_size: u64) -> Result<Captured> {
    let (dir, path) = (folder.dir()?, folder.access.given().join(entry.name));
    let mut kind = entry.kind;
    for attempt in 0..MOST_ATTEMPTS {
        call.cancel.check()?;
        let outcome = match kind {
            Kind::File => folder.open_file(entry.name).and_then(|file| read_file(&file, max_file_size).at(&path)),
            Kind::Symlink => dir.read_link(entry.name).at(&path).map(|target| Some(Read::Link(target))),
            Kind::Other => return Ok(Captured::Omitted(Omission::SpecialFile)),
            Kind::Directory => break,
        };
        let listed = std::mem::replace(
            &mut kind,
            match outcome {
                Ok(Some(read)) => return read.hashed(),
                _ => dir.stat(entry.name).at(&path)?.kind,
            },
        );
        match outcome {
            // A failure counts only if the entry is still what it was taken for, and was not just being replaced.
            Err(error) if kind == listed && error.reason() != Reason::NotFound => return Err(error),
            _ => std::thread::sleep(std::time::Duration::from_millis(attempt as u64)),
        }
    }
    Ok(Captured::Omitted(Omission::ContentChanged))
}

enum Read {
    File { bytes: Vec<u8>, stat: Stat, is_provable: bool },
    Link(Vec<u8>),
    TooLarge,
}

impl Read {
    fn hashed(self) -> Result<Captured> {
        Ok(match self {
            Self::File { bytes, stat, is_provable } => {
                let node = Node::File { id: Id::of(&bytes)?, permissions: permissions(&stat) };
                Captured::Content { node, bytes, proof: is_provable.then_some(stat) }
            }
            Self::Link(bytes) => Captured::Content { node: Node::Link { id: Id::of(&bytes)? }, bytes, proof: None },
            Self::TooLarge => Captured::Omitted(Omission::FileTooLarge),
        })
    }
}

/// `None` if the file changed meanwhile.
fn read_file(file: &std::fs::File, max_file_size: u64) -> std::io::Result<Option<Read>> {
    let stat = stat_file(file)?;
    if stat.kind != Kind::File || stat.size > max_file_size {
        return Ok((stat.kind == Kind::File).then_some(Read::TooLarge));
    }
    let (was_at_rest, was_written_back) = (is_at_rest(&stat), is_written_back(&stat));
    let bytes = read_range(file, 0..stat.size)?;
    // A write to a file that was written a moment ago may leave its times as they are, so only a second read shows it.
    let is_steady = (was_at_rest || read_range(file, 0..stat.size)? == bytes) && stat_file(file)? == stat;
    let is_provable = was_at_rest && was_written_back && shows_mapped_writes(file);
    Ok(is_steady.then_some(Read::File { bytes, stat, is_provable }))
}
