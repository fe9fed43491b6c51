//! Finds content that a repository has compressed already. Checking its entry is several times quicker than making one.

use std::fs::File;
use std::sync::OnceLock;

use super::content::Hasher;
use super::pack::{self, PackIndex};
use super::{Id, Incoming, entry};
use crate::os::Kind;
use crate::path::AbsPath;
use crate::scope::{Links, host};

/// Each takes a handle. Of more, the largest are used.
const MOST_PACKS: usize = 16;

pub struct RepositoryPacks {
    pub folder: AbsPath,
    packs: OnceLock<Vec<(PackIndex, File)>>,
}

impl RepositoryPacks {
    pub fn new(folder: AbsPath) -> Self {
        Self { folder, packs: OnceLock::new() }
    }

    /// An entry that holds exactly `content`. Anything may have written to a repository, so nothing in it is trusted.
    pub fn entry_of(&self, id: Id, content: Incoming) -> Option<Vec<u8>> {
        self.packs.get_or_init(|| self.open()).iter().find_map(|(index, file)| {
            let (offset, mut raw) = (index.offset_of(id)?, Vec::new());
            let mut check = match content {
                Incoming::Bytes(bytes) => Check::Against(Some(bytes)),
                Incoming::File { size, .. } if entry::size_at(file, offset) == Some(size) => {
                    Check::Hash(Box::new(Hasher::new(size)))
                }
                Incoming::File { .. } => return None,
            };
            let mut compare = |piece: &[u8]| {
                match &mut check {
                    Check::Against(rest) => *rest = rest.and_then(|rest| rest.strip_prefix(piece)),
                    Check::Hash(hasher) => hasher.update(piece),
                }
                // The error only ends the reading early.
                if matches!(check, Check::Against(None)) { Err(crate::error::Error::aborted()) } else { Ok(()) }
            };
            let is_whole = entry::inflate(file, offset, &mut compare, Some(&mut raw)).ok()?;
            let is_same = match check {
                Check::Against(rest) => rest.is_some_and(<[u8]>::is_empty),
                Check::Hash(hasher) => hasher.finish().ok() == Some(id),
            };
            (is_whole && is_same).then_some(raw)
        })
    }

    /// What cannot be opened is simply compressed from the working files.
    fn open(&self) -> Vec<(PackIndex, File)> {
        let index_of = |(file, kind): (Vec<u8>, Kind)| {
            let name = str::from_utf8(&file).ok()?.strip_suffix(".idx").filter(|_| kind == Kind::File)?;
            let [index, data] = pack::paths_of(&self.folder, name);
            Some((PackIndex::open(&index).ok()??, data))
        };
        let mut indexes: Vec<_> = host::list(&self.folder).into_iter().flatten().filter_map(index_of).collect();
        indexes.sort_by_key(|(index, _)| std::cmp::Reverse(index.0.num_objects()));
        let open = |data| host::resolve(&data, Links::Keep).and_then(|data| data.open()).ok();
        indexes.into_iter().take(MOST_PACKS).filter_map(|(index, data)| Some((index, open(data)?.0))).collect()
    }
}

enum Check<'a> {
    /// The bytes that are still to come. `None` once one differed.
    Against(Option<&'a [u8]>),
    Hash(Box<Hasher>),
}
