//! Takes content into a store, unless the store or a repository's pack has it already.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::RwLock;

use super::pack::{self, LINKED, Pack, PackIndex};
use super::writer::{Encoder, Writer};
use super::{Content, Id, Store, too_large};
use crate::error::Result;
use crate::os::{Kind, is_on_overlay, stat_file};
use crate::path::AbsPath;
use crate::scope::{Links, host};

/// This much new content is simply copied. A link keeps a whole pack on the disk, which is not worth it for less.
const COPIED_FIRST: u64 = 1 << 20;
/// An overlay file system copies a file of its lower layer in order to link it.
const LARGEST_LINKED_ON_OVERLAY: u64 = 512 << 20;

pub struct Intake<'a> {
    store: &'a Store,
    writer: Writer,
    most_bytes: u64,
    new_bytes: AtomicU64,
    repositories: RwLock<Vec<Source>>,
}

/// The packs of one repository.
struct Source {
    folder: AbsPath,
    packs: OnceLock<Vec<Candidate>>,
}

struct Candidate {
    name: String,
    index: PackIndex,
    /// `None` inside if it could not be linked, as on another file system.
    linked: OnceLock<Option<Pack>>,
}

impl<'a> Intake<'a> {
    pub(super) fn new(store: &'a Store, most_bytes: u64) -> Self {
        let writer = Writer::new(&store.folder, false);
        Self { store, writer, most_bytes, new_bytes: AtomicU64::new(0), repositories: RwLock::default() }
    }

    /// Lets it link the packs in a repository's folder. On Windows a link would keep git from deleting them.
    pub fn offer(&self, folder: AbsPath) {
        let mut repositories = self.repositories.write();
        // A linked worktree shares its packs.
        if cfg!(unix) && repositories.iter().all(|source| source.folder != folder) {
            repositories.push(Source { folder, packs: OnceLock::new() });
        }
    }

    /// An id is the hash of the exact bytes, so a file that git converts or filters is never taken for its blob.
    /// False if a file no longer has this id.
    pub fn add(&self, id: Id, content: Content, encoder: &mut Option<Encoder>) -> Result<bool> {
        let is_worth_a_link = || self.new_bytes.fetch_add(content.size(), Relaxed) + content.size() > COPIED_FIRST;
        let is_kept = self.writer.has(id)
            || self.store.whole_packs().any(|pack| pack.has_intact(id))
            || (is_worth_a_link() && self.link(id));
        if is_kept { Ok(true) } else { self.write(id, content, encoder) }
    }

    /// For a folder, a page or a manifest. They are so small that reading one is the quickest check of it.
    pub fn add_part(&self, id: Id, bytes: &[u8], encoder: &mut Option<Encoder>) -> Result<()> {
        let is_kept = self.writer.has(id) || self.store.whole_packs().any(|pack| pack.read(id).is_some());
        if is_kept { Ok(()) } else { self.write(id, Content::Bytes(bytes), encoder).map(drop) }
    }

    fn write(&self, id: Id, content: Content, encoder: &mut Option<Encoder>) -> Result<bool> {
        let Some(entry) = encoder.get_or_insert_default().encode(id, content)? else { return Ok(false) };
        if self.writer.add(id, entry)? > self.most_bytes { Err(too_large(self.most_bytes)) } else { Ok(true) }
    }

    /// Whether a repository's pack has the object, and is linked into the store by now.
    fn link(&self, id: Id) -> bool {
        // The repository that was met last is the likeliest to be the file's.
        self.repositories.read().iter().rev().any(|source| {
            let candidates = source.packs.get_or_init(|| source.candidates());
            candidates.iter().filter(|candidate| candidate.index.lookup(id.for_git()).is_some()).any(|candidate| {
                let linked = candidate.linked.get_or_init(|| source.link(&candidate.name, &self.store.folder));
                linked.as_ref().is_some_and(|pack| pack.has_intact(id))
            })
        })
    }

    /// Returns the packs that the store has gained.
    pub(super) fn finish(self) -> Result<Vec<Pack>> {
        let candidates = self.repositories.into_inner().into_iter().filter_map(|source| source.packs.into_inner());
        let mut packs: Vec<Pack> =
            candidates.flatten().filter_map(|candidate| candidate.linked.into_inner()?).collect();
        packs.extend(self.store.open_written(self.writer)?);
        Ok(packs)
    }
}

impl Source {
    /// Whatever cannot be read here is simply copied from the working files.
    fn candidates(&self) -> Vec<Candidate> {
        let files = host::list(&self.folder).unwrap_or_default();
        let open = |(file, kind): (Vec<u8>, Kind)| {
            let name = str::from_utf8(&file).ok()?.strip_suffix(".idx").filter(|_| kind == Kind::File)?;
            let index = pack::open_index(&self.folder.join(&file)).ok()??;
            Some(Candidate { name: name.into(), index, linked: OnceLock::new() })
        };
        files.into_iter().filter_map(open).collect()
    }

    fn link(&self, name: &str, store: &AbsPath) -> Option<Pack> {
        let own_name = format!("{LINKED}{}", uuid::Uuid::new_v4().simple());
        let ([index, data], [own_index, own_data]) =
            (pack::paths_of(&self.folder, name), pack::paths_of(store, &own_name));
        let file = host::resolve(&data, Links::Keep).and_then(|data| data.open()).ok()?.0;
        if is_on_overlay(&file) && stat_file(&file).ok()?.size > LARGEST_LINKED_ON_OVERLAY {
            return None;
        }
        let linked = host::hard_link(&data, &own_data).and_then(|()| host::hard_link(&index, &own_index));
        let pack = linked.and_then(|()| Pack::open(store, &own_name)).ok().flatten().filter(Pack::is_whole);
        if pack.is_none() {
            let _ = pack::remove(store, &own_name);
        }
        pack
    }
}
