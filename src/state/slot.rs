//! One handle on the lock file, with the journal that goes with it.
//!
//! Locks are byte ranges of that file, so no other program can block them or is blocked by them. They belong to the
//! handle, and the system frees them when its process dies. Every version of the package must agree on this layout:
//!
//! | offset | use |
//! | --- | --- |
//! | `n` | content: the [`Flag`] of journal `n` |
//! | `OWNED + n` | locked for as long as a process has slot `n` |
//! | `CHANGING + n` | locked while that slot holds any other lock |
//! | `KEYS + key / 4` | the lock on one file or folder |

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;

use super::LOCK_FILE;
use super::folder::StateFolder;
use crate::cancel::Cancel;
use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::os::{self, Kind, WriteAccess, read_at, stat_file, write_at};
use crate::path::AbsPath;

const MOST_SLOTS: usize = 4096;
const OWNED: u64 = 1 << 16;
const CHANGING: u64 = 2 << 16;
const KEYS: u64 = 3 << 16;
const ALL_KEYS: Range<u64> = KEYS..KEYS + (1 << 62);

#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    Idle = 0,
    /// The journal may hold an unfinished commit.
    Busy = 1,
    /// It holds one whose folder was away when it was to be repaired.
    Waiting = 2,
}

pub struct Slot {
    folder: StateFolder,
    locks: File,
    number: usize,
    held: Vec<Range<u64>>,
    journal: Option<File>,
    is_busy: bool,
}

fn byte(offset: u64) -> Range<u64> {
    offset..offset + 1
}

impl Slot {
    pub(super) fn claim(folder: StateFolder) -> Result<Self> {
        let path = folder.path.join(LOCK_FILE);
        let locks = open_own(&folder, LOCK_FILE).at(&path)?;
        for number in 0..MOST_SLOTS {
            let owned = byte(OWNED + number as u64);
            if !os::try_lock_range(&locks, &owned, true).at(&path)? {
                continue;
            }
            // A dead process's journal stays where it is until it is repaired.
            if flag_of(&locks, number).at(&path)? == Flag::Idle {
                return Ok(Self { folder, locks, number, held: Vec::new(), journal: None, is_busy: false });
            }
            os::unlock_range(&locks, &owned).at(&path)?;
        }
        Err(Error::new(
            Code::ResourceExhausted,
            Reason::TooManyOpenFiles,
            "Too many changes are under way at once. Retry.",
        ))
    }

    pub(super) fn is_current(&self) -> bool {
        os::is_linked(&self.locks)
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    pub fn folder(&self) -> &AbsPath {
        &self.folder.path
    }

    pub fn number(&self) -> usize {
        self.number
    }

    /// `keys` are sorted, each with whether it is exclusive. All processes lock in that order, so none can deadlock.
    /// `None` locks everything.
    pub fn lock(&mut self, keys: Option<&[(u64, bool)]>, cancel: &Cancel) -> Result<()> {
        match keys {
            Some(keys) => keys
                .iter()
                .try_for_each(|&(key, is_exclusive)| self.wait_for(byte(KEYS + key / 4), is_exclusive, cancel))?,
            None => self.wait_for(ALL_KEYS, true, cancel)?,
        }
        self.wait_for(byte(CHANGING + self.number as u64), true, cancel)
    }

    fn wait_for(&mut self, range: Range<u64>, is_exclusive: bool, cancel: &Cancel) -> Result<()> {
        let try_lock = || os::try_lock_range(&self.locks, &range, is_exclusive).at(&self.folder.path);
        cancel.wait_for(|| Ok(try_lock()?.then_some(())))?;
        self.held.push(range);
        Ok(())
    }

    /// Says whether that worked. Closing the slot frees the locks in any case.
    pub fn unlock(&mut self) -> bool {
        // Windows frees only the very ranges that were locked.
        if cfg!(unix) && !self.held.is_empty() {
            self.held.clear();
            self.held.push(CHANGING..ALL_KEYS.end);
        }
        self.held.drain(..).all(|range| os::unlock_range(&self.locks, &range).is_ok())
    }

    /// The slots whose process died in the middle of a commit.
    pub fn abandoned(&self) -> Result<Vec<(usize, Flag)>> {
        let find = || {
            let mut flags = [0; MOST_SLOTS];
            let len = read_at(&self.locks, &mut flags, 0)?;
            let flagged = memchr::memchr2_iter(Flag::Busy as u8, Flag::Waiting as u8, &flags[..len]);
            let mut abandoned = Vec::new();
            for number in flagged.filter(|&number| number != self.number) {
                let changing = byte(CHANGING + number as u64);
                if os::try_lock_range(&self.locks, &changing, false)? {
                    // Its commit may simply have ended since the flags were read.
                    let flag = flag_of(&self.locks, number)?;
                    abandoned.extend((flag != Flag::Idle).then_some((number, flag)));
                    os::unlock_range(&self.locks, &changing)?;
                }
            }
            Ok(abandoned)
        };
        find().at(&self.folder.path)
    }

    pub fn open_journal(&self, number: usize) -> io::Result<File> {
        open_own(&self.folder, format!("journal-{number}").as_bytes())
    }

    /// This slot's own, which stays open.
    pub fn journal(&mut self) -> io::Result<&File> {
        let journal = self.journal.take().map_or_else(|| self.open_journal(self.number), Ok)?;
        Ok(self.journal.insert(journal))
    }

    pub fn set_flag(&mut self, number: usize, flag: Flag) -> io::Result<()> {
        write_at(&self.locks, &[flag as u8], number as u64)?;
        if number == self.number {
            self.is_busy = flag != Flag::Idle;
        }
        Ok(())
    }
}

fn flag_of(locks: &File, number: usize) -> io::Result<Flag> {
    let mut flag = [0];
    read_at(locks, &mut flag, number as u64)?;
    Ok([Flag::Idle, Flag::Waiting].into_iter().find(|&known| known as u8 == flag[0]).unwrap_or(Flag::Busy))
}

/// Opens or creates a file. One that someone else put there while the folder was open to them is refused.
fn open_own(folder: &StateFolder, name: &[u8]) -> io::Result<File> {
    let open = || folder.dir.open_for_writing(name, WriteAccess::ReadWrite);
    let file = open().or_else(|_| match folder.dir.open_for_writing(name, WriteAccess::Create(0o600)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => open(),
    })?;
    if os::is_own(&file) && stat_file(&file)?.kind == Kind::File {
        Ok(file)
    } else {
        Err(ErrorKind::PermissionDenied.into())
    }
}
