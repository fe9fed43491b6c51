//! The folder that holds checkpoints: a `catalog` of them, and their content in `pack`s.
//!
//! One call at a time holds a store, by the lock on its file `lock`. Packs never change. New ones come from an `intake`,
//! and `cleanup` replaces them with ones that lack what no checkpoint needs. `docs/checkpoints.md` gives the format.

mod catalog;
mod cleanup;
mod content;
mod intake;
mod pack;
mod writer;

use std::fmt;
use std::fs::{File, TryLockError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::catalog::{Catalog, Record, WorkspaceKey};
pub use self::cleanup::Reach;
pub use self::content::Content;
pub use self::intake::Intake;
use self::pack::Pack;
pub use self::writer::Encoder;
use self::writer::Writer;
use crate::cancel::Cancel;
use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::os::write_all_at;
use crate::path::AbsPath;
use crate::scope::{Links, host};
use crate::text::hex;

const LOCK_POLL: Duration = Duration::from_millis(2);

/// The id that git gives a blob with the same bytes, so that its packs can serve as ours.
#[derive(Clone, Copy, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Id([u8; 20]);

impl Id {
    pub fn of(bytes: &[u8]) -> Result<Self> {
        Content::Bytes(bytes).id()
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

pub struct Store {
    folder: AbsPath,
    pub catalog: Catalog,
    packs: Vec<Pack>,
    /// What the stat files of all workspaces take.
    cost_of_stats: u64,
    _lock: File,
}

impl Store {
    /// Waits until no other call holds the store.
    pub fn open(folder: AbsPath, cancel: &Cancel) -> Result<Self> {
        host::create_private_folders(&folder)?;
        let lock = host::open_private(&folder.join(b"lock"))?;
        while let Err(refusal) = lock.try_lock() {
            match refusal {
                TryLockError::WouldBlock => cancel.check().map(|()| std::thread::sleep(LOCK_POLL))?,
                TryLockError::Error(error) => return Err(error).at(&folder),
            }
        }
        let catalog = Catalog::open(folder.join(b"catalog"))?;
        let mut store = Self { folder, catalog, packs: Vec::new(), cost_of_stats: 0, _lock: lock };
        let names = store.file_names()?;
        for name in names.iter().filter_map(|name| name.strip_suffix(".idx")) {
            store.packs.extend(Pack::open(&store.folder, name)?);
        }
        store.cost_of_stats = store.measure_stats(&names)?;
        Ok(store)
    }

    fn file_names(&self) -> Result<Vec<String>> {
        Ok(host::list(&self.folder)?.into_iter().filter_map(|(name, _)| String::from_utf8(name).ok()).collect())
    }

    fn measure_stats(&self, names: &[String]) -> Result<u64> {
        let paths = names.iter().filter(|name| name.ends_with(".stats")).map(|name| self.folder.join(name.as_bytes()));
        paths.map(|path| host::stat(&path, Links::Keep).map(|stat| stat.size).at(&path)).sum()
    }

    /// Where a workspace keeps what it knows of its files, for the next process.
    pub fn stats_path(&self, workspace: &WorkspaceKey) -> AbsPath {
        self.folder.join(format!("{}.stats", hex(workspace)).as_bytes())
    }

    /// It is only a cache, so it is left out if the store has no room for it.
    pub fn save_stats(&mut self, workspace: &WorkspaceKey, bytes: &[u8], most_bytes: u64) -> Result<()> {
        if self.cost() + bytes.len() as u64 <= most_bytes {
            replace_file(&self.stats_path(workspace), bytes, false)?;
            self.cost_of_stats = self.measure_stats(&self.file_names()?)?;
        }
        Ok(())
    }

    /// The bytes that count against its bound.
    fn cost(&self) -> u64 {
        self.catalog.cost() + self.cost_of_stats + self.packs.iter().map(|pack| pack.cost).sum::<u64>()
    }

    /// For as long as all of these are still there, so is every object that the store has now.
    pub fn pack_names(&self) -> Vec<String> {
        self.whole_packs().map(|pack| pack.name.clone()).collect()
    }

    pub fn contains(&self, id: Id) -> bool {
        self.whole_packs().any(|pack| pack.contains(id))
    }

    fn whole_packs(&self) -> impl Iterator<Item = &Pack> {
        self.packs.iter().filter(|pack| pack.is_whole())
    }

    pub fn read(&self, id: Id) -> Result<Vec<u8>> {
        self.packs.iter().find_map(|pack| pack.read(id)).ok_or_else(|| self.damaged())
    }

    pub fn damaged(&self) -> Error {
        let message = format!(
            "Content in the checkpoint store {} is missing or fails its hash. Nothing was changed.",
            self.folder
        );
        Error::new(Code::ExecutionError, Reason::CheckpointDamaged, message)
    }

    /// Adds what `fill` hands to the intake. Until a record leads to it, that is litter.
    pub fn take_in<T>(&mut self, most_bytes: u64, fill: impl FnOnce(&Self, &Intake) -> Result<T>) -> Result<T> {
        self.catalog.set_litter(true)?;
        let intake = Intake::new(self, most_bytes);
        let filled = fill(self, &intake)?;
        let packs = intake.finish()?;
        self.packs.extend(packs);
        Ok(filled)
    }

    fn open_written(&self, writer: Writer) -> Result<Vec<Pack>> {
        writer.finish()?.iter().map(|name| Pack::open(&self.folder, name)?.ok_or_else(|| self.damaged())).collect()
    }
}

fn too_large(most_bytes: u64) -> Error {
    let message = format!(
        "This checkpoint alone needs more than the store's {most_bytes} bytes. Raise checkpoints.maxBytes, or ignore large files."
    );
    Error::new(Code::ResourceExhausted, Reason::CheckpointTooLarge, message)
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// The file appears whole or not at all.
fn replace_file(path: &AbsPath, bytes: &[u8], is_durable: bool) -> Result<()> {
    let draft = path.parent().join(format!("{}.tmp", uuid::Uuid::new_v4().simple()).as_bytes());
    let file = host::open_private(&draft)?;
    write_all_at(&file, bytes, 0).and_then(|()| if is_durable { file.sync_data() } else { Ok(()) }).at(path)?;
    drop(file);
    host::rename(&draft, path)
}
