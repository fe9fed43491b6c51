//! Deals with the journal of a process that was killed, without destroying what anyone has done since.
//!
//! `evidence` reads the disk, and `replay` acts on that. A journal whose folder is away waits for it.

mod evidence;
mod replay;

use std::fs::File;
use std::io::{self, ErrorKind};

use self::evidence::{Evidence, Finding};
use self::replay::Replay;
use super::disk::before_change;
use super::journal::{self, Interrupted, Recorded};
use super::kept::Kept;
use crate::cancel::Cancel;
use crate::clock::{self, DAY};
use crate::engine::{Engine, LockSet};
use crate::error::{Code, IoContext, Result};
use crate::os::{FileId, read_range, stat_file};
use crate::path::AbsPath;
use crate::scope::{Links, host};
use crate::state::{Flag, Slot};

/// After this long the folder is taken to be gone for good.
const LONGEST_WAIT: i128 = 90 * DAY;

#[derive(PartialEq)]
pub enum Repaired {
    /// It needs no more, or has to be looked at anew.
    Done,
    /// Its folder is away.
    Waiting,
    /// Another change is under way in its folder, which the call is not about.
    Locked,
}

/// Repairs the abandoned journal `number`. `slot` must hold no lock, and holds none afterwards. It waits for other
/// changes only if `top`, which holds all that the call is about, bears on the journal's folder.
pub fn repair(
    engine: &Engine,
    slot: &mut Slot,
    number: usize,
    top: Option<&AbsPath>,
    cancel: &Cancel,
) -> Result<Repaired> {
    let state_folder = slot.folder().clone();
    let file = match slot.open_journal(number) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            return slot.set_flag(number, Flag::Idle).map(|()| Repaired::Done).at(&state_folder);
        }
        file => file.at(&state_folder)?,
    };
    let (bytes, modified) = read(&file).at(&state_folder)?;
    let recorded = journal::decode(&bytes, modified);
    // A journal that names no folder takes a lock that only its other repairs ask for.
    let folder = if let Recorded::Commit(commit) = &recorded { commit.script.folder() } else { state_folder.clone() };

    let impatient = Cancel::default();
    impatient.fire();
    let is_related = folder == state_folder || top.is_some_and(|top| top.holds(&folder) || folder.holds(top));
    let locked = slot.lock(LockSet::keys_of_folder(&folder).as_deref(), if is_related { cancel } else { &impatient });
    let repaired = match locked {
        Err(error) if error.code == Code::Aborted && !is_related => Ok(Repaired::Locked),
        locked => locked.and_then(|()| {
            let _underway = engine.commits.begin()?;
            // Another process may have repaired it meanwhile, and a third have taken its slot.
            let Some((_, flag)) = slot.abandoned()?.into_iter().find(|(other, _)| *other == number) else {
                return Ok(Repaired::Done);
            };
            let mut journal = Abandoned { engine, slot, number, flag, file: &file };
            match read(&file).at(&state_folder)? {
                (now, _) if now != bytes => Ok(Repaired::Done),
                _ => journal.settle(&recorded, &bytes, &folder),
            }
        }),
    };
    slot.unlock();
    repaired
}

/// Whether a journal waits for a folder at whose path nothing has come or gone since this process looked.
pub fn is_still_waiting(engine: &Engine, number: usize, flag: Flag) -> bool {
    let is_same = |(folder, id): &(AbsPath, _)| id_at(folder) == *id;
    flag == Flag::Waiting && engine.state.awaited_folders.lock().get(&number).is_some_and(is_same)
}

fn id_at(folder: &AbsPath) -> Option<FileId> {
    host::stat(folder, Links::Keep).ok().map(|stat| stat.id)
}

fn read(file: &File) -> io::Result<(Vec<u8>, i128)> {
    let stat = stat_file(file)?;
    Ok((read_range(file, 0..stat.size)?, stat.modified))
}

/// A journal whose folder is locked.
struct Abandoned<'a> {
    engine: &'a Engine,
    slot: &'a mut Slot,
    number: usize,
    flag: Flag,
    file: &'a File,
}

impl Abandoned<'_> {
    fn settle(&mut self, recorded: &Recorded, bytes: &[u8], folder: &AbsPath) -> Result<Repaired> {
        let state_folder = self.slot.folder().clone();
        match recorded {
            Recorded::Nothing => {}
            Recorded::OtherVersion => {
                let mut kept = Kept::new(&state_folder, folder.clone(), clock::system_time());
                kept.add_bytes(b"journal", bytes)?;
                self.engine.state.warn(format!(
                    "A process was killed while it changed files. Its journal is from another version of this \
                     package, and was not replayed. {}",
                    kept.sentences().join(" ")
                ));
            }
            Recorded::Commit(commit) => {
                if self.replay(commit, folder).at(&state_folder)? == Repaired::Waiting {
                    return Ok(Repaired::Waiting);
                }
            }
        }
        before_change().and_then(|()| self.file.set_len(0)).at(&state_folder)?;
        before_change().and_then(|()| self.slot.set_flag(self.number, Flag::Idle)).at(&state_folder)?;
        Ok(Repaired::Done)
    }

    fn replay(&mut self, commit: &Interrupted, folder: &AbsPath) -> io::Result<Repaired> {
        let state = &self.engine.state;
        let warn = |news: &str| state.warn(format!("A process was killed while it changed files in {folder}. {news}"));
        let (id, mut evidence) = (id_at(folder), Evidence::new(commit, folder));
        let touched = match evidence.finding(folder)? {
            Finding::Away if clock::age(commit.time) < LONGEST_WAIT => {
                if self.flag != Flag::Waiting {
                    self.slot.set_flag(self.number, Flag::Waiting)?;
                    warn("Those files are not there now, and will be repaired once they are back.");
                }
                state.awaited_folders.lock().insert(self.number, (folder.clone(), id));
                return Ok(Repaired::Waiting);
            }
            Finding::Away => Some(folder),
            Finding::Touched(path) => Some(path),
            Finding::AsLeft => None,
        };
        let kept = Kept::new(self.slot.folder(), folder.clone(), commit.time);
        let sentences = Replay { commit, journal: self.file, evidence, kept }.run(touched)?;
        if !sentences.is_empty() {
            warn(&sentences.join(" "));
        }
        Ok(Repaired::Done)
    }
}
