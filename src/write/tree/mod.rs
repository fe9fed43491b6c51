//! All that a folder holds, for moving or deleting it.

mod cursor;
mod inventory;

use std::io;

use serde::{Deserialize, Serialize};

pub use self::cursor::TreeCursor;
pub use self::inventory::{Inventory, PathWithTree};
use crate::os::{Access, Kind};

/// Names only, so that its size grows with the number of entries and not with their depth.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Tree {
    /// Depth first, with the names of each folder in byte order.
    pub steps: Vec<TreeStep>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub enum TreeStep {
    /// Anything but a folder.
    Entry(Vec<u8>, Kind),
    Enter(Vec<u8>),
    Leave,
}

type Entries = Vec<(Vec<u8>, Kind)>;

impl Tree {
    /// Reads the folder that the cursor is at, without asking the scope. `inspect` sees each folder that is not empty.
    pub fn read(cursor: &mut TreeCursor, mut inspect: impl FnMut(&TreeCursor) -> io::Result<()>) -> io::Result<Self> {
        let mut list = |cursor: &TreeCursor| {
            let mut entries = Entries::new();
            cursor.dir().open_dir(b".", Access::List)?.list(|name, kind| {
                entries.push((name.to_vec(), kind));
                true
            })?;
            if !entries.is_empty() {
                inspect(cursor)?;
            }
            io::Result::Ok(last_first(entries))
        };
        let (mut steps, mut unfinished) = (Vec::new(), vec![list(cursor)?]);
        while let Some(entries) = unfinished.last_mut() {
            match entries.pop() {
                Some((name, Kind::Directory)) => {
                    cursor.enter(&name)?;
                    unfinished.push(list(cursor)?);
                    steps.push(TreeStep::Enter(name));
                }
                Some((name, kind)) => steps.push(TreeStep::Entry(name, kind)),
                None => {
                    unfinished.pop();
                    if !unfinished.is_empty() {
                        cursor.leave()?;
                        steps.push(TreeStep::Leave);
                    }
                }
            }
        }
        Ok(Self { steps })
    }

    /// How many folders it holds, and how many other entries.
    pub fn counts(&self) -> (usize, usize) {
        let folders = self.steps.iter().filter(|step| **step == TreeStep::Leave).count();
        (folders, self.steps.len() - 2 * folders)
    }

    /// Hands `each` every entry, with the relative path of its folder.
    pub fn for_each<E>(&self, mut each: impl FnMut(&[u8], &[u8], Kind) -> Result<(), E>) -> Result<(), E> {
        let (mut folder, mut lengths) = (Vec::new(), Vec::new());
        for step in &self.steps {
            match step {
                TreeStep::Entry(name, kind) => each(&folder, name, *kind)?,
                TreeStep::Enter(name) => {
                    each(&folder, name, Kind::Directory)?;
                    lengths.push(folder.len());
                    if !folder.is_empty() {
                        folder.push(b'/');
                    }
                    folder.extend_from_slice(name);
                }
                TreeStep::Leave => folder.truncate(lengths.pop().unwrap_or_default()),
            }
        }
        Ok(())
    }
}

fn last_first(mut entries: Entries) -> Entries {
    entries.sort_unstable_by(|one, other| other.0.cmp(&one.0));
    entries
}
