//! The folder that holds checkpoints: `records` of them, and their content in `pack`s, which all workspaces share.
//!
//! No call waits for another here. Packs never change, and a call pins those that it opens. New ones come from an
//! `intake`. `cleanup` replaces the ones that nobody has pinned with ones that lack what no checkpoint needs, and
//! `bounds` says which checkpoints must go. `docs/checkpoints.md` gives the format.

mod bounds;
mod chunks;
mod cleanup;
mod content;
mod entry;
mod intake;
mod pack;
mod records;
mod repository;
mod version_1;
mod writer;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub use self::bounds::{Reach, Reader, Tally};
use self::chunks::ChunkList;
pub use self::cleanup::Visit;
use self::content::Hasher;
pub use self::content::Incoming;
pub use self::entry::Encoder;
pub use self::intake::Intake;
use self::pack::Pack;
pub use self::records::{Record, WorkspaceKey};
use crate::cancel::Cancel;
use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::os::{read_range, stat_file, write_all_at};
use crate::path::AbsPath;
use crate::scope::{Links, host};
use crate::text::hex;

/// Each further listing takes another cleanup that ends just then.
const MOST_LISTINGS: usize = 64;
/// What a workspace keeps beside its checkpoints, by the ending of its file.
const WORKSPACE_FILES: [&str; 2] = [STATS, SPARED];
pub const STATS: &str = ".stats";
pub const SPARED: &str = ".spared";

/// Is handed content in pieces.
pub type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// The id that git gives a blob with the same bytes, so that its packs can be copied from.
#[derive(Clone, Copy, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Id([u8; 20]);

impl Id {
    pub fn of(bytes: &[u8]) -> Result<Self> {
        Incoming::Bytes(bytes).id()
    }

    pub fn parse(text: &str) -> Option<Self> {
        gix::ObjectId::from_hex(text.as_bytes()).ok()?.as_bytes().try_into().ok().map(Self)
    }

    fn from_git(id: &gix::oid) -> Self {
        Self(id.as_bytes().try_into().expect("every pack is opened as one of SHA-1"))
    }

    pub fn for_git(self) -> gix::ObjectId {
        self.0.into()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&hex(&self.0))
    }
}

/// The packs that one call has open. A clone shares them.
#[derive(Clone)]
pub struct Store {
    folder: AbsPath,
    packs: Vec<Arc<Pack>>,
}

impl Store {
    /// `base` holds a folder for each version of the format.
    pub fn open(base: &AbsPath, cancel: &Cancel) -> Result<(Self, Visit)> {
        let mut store = Self { folder: base.join(b"v2"), packs: Vec::new() };
        host::create_private_folders(&store.folder)?;
        let mut visit = Visit::begin(&store.folder, cancel)?;
        visit.has_seen_litter = store.open_new_packs()?.iter().any(|name| name.ends_with(cleanup::LITTER));
        Ok((store, visit))
    }

    /// Returns the names in the folder. A cleanup may replace a pack between a listing and its opening, so it lists
    /// until nothing is new.
    pub fn open_new_packs(&mut self) -> Result<Vec<String>> {
        let mut tried: foldhash::HashSet<String> = self.packs.iter().map(|pack| pack.name.clone()).collect();
        for _ in 1..MOST_LISTINGS {
            let (names, known) = (file_names(&self.folder)?, tried.len());
            for name in names.iter().filter_map(|name| name.strip_suffix(".idx")) {
                if tried.insert(name.into()) {
                    self.packs.extend(Pack::open(&self.folder, name)?.map(Arc::new));
                }
            }
            if tried.len() == known {
                return Ok(names);
            }
        }
        file_names(&self.folder)
    }

    /// The bytes of all its packs.
    pub fn cost(&self) -> u64 {
        self.packs.iter().map(|pack| pack.cost).sum()
    }

    /// For as long as all of these are still there, so is every object that the store has now.
    pub fn pack_names(&self) -> Vec<String> {
        self.reliable_packs().map(|pack| pack.name.clone()).collect()
    }

    fn reliable_packs(&self) -> impl Iterator<Item = &Arc<Pack>> {
        self.packs.iter().filter(|pack| pack.is_reliable())
    }

    /// Whether a new checkpoint can count on this content.
    pub fn contains(&self, id: Id) -> bool {
        self.has_all_of(id, |id| self.reliable_packs().any(|pack| pack.contains(id)))
    }

    /// As [`Self::contains`], and it is checked for damage.
    pub fn has_intact(&self, id: Id) -> bool {
        self.has_all_of(id, |id| self.has_intact_object(id))
    }

    fn has_intact_object(&self, id: Id) -> bool {
        self.reliable_packs().any(|pack| pack.raw(id).is_some())
    }

    fn has_all_of(&self, id: Id, has: impl Fn(Id) -> bool) -> bool {
        let list = || self.chunk_list(id).ok().flatten();
        has(id) || (has(id.of_list()) && list().is_some_and(|list| list.chunks.into_iter().all(has)))
    }

    /// The pack to read an object from. Where several have it, one whose copy is intact.
    fn holder(&self, id: Id) -> Option<&Arc<Pack>> {
        let mut holders = self.packs.iter().filter(|pack| pack.contains(id)).peekable();
        std::iter::from_fn(|| holders.next().map(|pack| (pack, holders.peek().is_none())))
            .find_map(|(pack, is_last)| (is_last || pack.raw(id).is_some()).then_some(pack))
    }

    fn chunk_list(&self, id: Id) -> Result<Option<ChunkList>> {
        let (Some(pack), mut bytes) = (self.holder(id.of_list()), Vec::new()) else { return Ok(None) };
        let is_whole = pack.inflate(id.of_list(), &mut appending_to(&mut bytes))?;
        Ok(postcard::from_bytes(&bytes).ok().filter(|_| is_whole))
    }

    /// The size of some content, and the objects that make it up.
    fn parts(&self, id: Id) -> Result<ChunkList> {
        let whole = || Some(ChunkList { size: self.holder(id)?.size_of(id)?, chunks: vec![id] });
        let chunked = self.chunk_list(id)?.filter(|_| !self.has_intact_object(id));
        chunked.or_else(whole).ok_or_else(|| self.damaged())
    }

    pub fn size_of(&self, id: Id) -> Result<u64> {
        self.parts(id).map(|parts| parts.size)
    }

    /// Its hash is checked at the end, so the caller must be able to discard what it was handed.
    pub fn stream(&self, id: Id, sink: Sink) -> Result<()> {
        let ChunkList { size, chunks } = self.parts(id)?;
        let mut hasher = Hasher::new(size);
        for chunk in chunks {
            let pack = self.holder(chunk).ok_or_else(|| self.damaged())?;
            let mut hashed = |piece: &[u8]| {
                hasher.update(piece);
                sink(piece)
            };
            if !pack.inflate(chunk, &mut hashed)? {
                return Err(self.damaged());
            }
        }
        if hasher.finish()? == id { Ok(()) } else { Err(self.damaged()) }
    }

    pub fn read(&self, id: Id) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream(id, &mut appending_to(&mut bytes))?;
        Ok(bytes)
    }

    pub fn damaged(&self) -> Error {
        let message = format!("Content in the checkpoint store {} is missing or fails its hash.", self.folder);
        Error::new(Code::ExecutionError, Reason::CheckpointDamaged, message)
    }

    fn workspace_file(&self, workspace: &WorkspaceKey, ending: &str) -> AbsPath {
        self.folder.join(format!("{}{ending}", hex(workspace)).as_bytes())
    }

    /// The file is a value in postcard's encoding, and the XXH3 of that. Anything else counts as none.
    pub fn load<T: serde::de::DeserializeOwned>(&self, workspace: &WorkspaceKey, ending: &str) -> Option<T> {
        let file = host::open(&self.workspace_file(workspace, ending)).ok()?;
        let bytes = read_range(&file, 0..stat_file(&file).ok()?.size).ok()?;
        let (body, _) = bytes.split_last_chunk().filter(|(body, hash)| xxh3_64(body).to_le_bytes() == **hash)?;
        postcard::from_bytes(body).ok()
    }

    /// It is left out if it would take more than `most_bytes`.
    pub fn save(&self, workspace: &WorkspaceKey, ending: &str, value: &impl Serialize, most_bytes: u64) -> Result<()> {
        let mut bytes = postcard::to_stdvec(value).expect("a vector takes any bytes");
        bytes.extend(xxh3_64(&bytes).to_le_bytes());
        if bytes.len() as u64 > most_bytes {
            return Ok(());
        }
        replace_file(&self.workspace_file(workspace, ending), &bytes, false)
    }

    /// What a workspace's files take.
    pub fn cost_of_files(&self, workspace: &WorkspaceKey) -> u64 {
        let stat = |ending| host::stat(&self.workspace_file(workspace, ending), Links::Keep).ok();
        WORKSPACE_FILES.into_iter().filter_map(stat).map(|stat| stat.size).sum()
    }
}

/// Whether a folder with these entries is a store's. No checkpoint may hold one, or a restore would rewind it.
pub fn looks_like_store(real: &AbsPath, has: impl Fn(&[u8]) -> bool) -> bool {
    matches!(real.name(), b"v1" | b"v2") && real.parent().name() == b"checkpoints" && has(b"lock")
}

fn appending_to(bytes: &mut Vec<u8>) -> impl FnMut(&[u8]) -> Result<()> {
    |piece| {
        bytes.try_reserve(piece.len()).map_err(std::io::Error::from).at(&"a checkpoint's content")?;
        bytes.extend_from_slice(piece);
        Ok(())
    }
}

fn file_names(folder: &AbsPath) -> Result<Vec<String>> {
    Ok(host::list(folder)?.into_iter().filter_map(|(name, _)| String::from_utf8(name).ok()).collect())
}

pub fn too_large(most_bytes: u64) -> Error {
    let message = format!("The checkpoint needs more than the {most_bytes} bytes of checkpoints.maxBytes.");
    Error::new(Code::ResourceExhausted, Reason::CheckpointTooLarge, message)
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

fn new_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// The file appears whole or not at all.
fn replace_file(path: &AbsPath, bytes: &[u8], is_durable: bool) -> Result<()> {
    let draft = path.parent().join(format!("{}.tmp", new_name()).as_bytes());
    let file = host::open_private(&draft)?;
    let written = write_all_at(&file, bytes, 0).and_then(|()| if is_durable { file.sync_data() } else { Ok(()) });
    drop(file);
    written.at(path).and_then(|()| host::rename(&draft, path)).inspect_err(|_| drop(host::remove_file(&draft)))
}
