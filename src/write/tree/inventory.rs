//! Lists a tree through the scope, which must let a tool change every entry.

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Entries, Tree, TreeStep, last_first};
use crate::call::Call;
use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::os::{Kind, stat_file};
use crate::path::AbsPath;
use crate::scope::{Candidate, DirAccess, Intent, WritablePath};
use crate::walk::{self, Choice, Entry, Folder, LinkPolicy, Visitor};

pub struct Inventory {
    pub tree: Tree,
    mount: Option<AbsPath>,
}

impl Inventory {
    /// Follows no link. With `destination`, each entry must also be allowed where it would be below that path.
    pub fn take(call: &Call, root: &WritablePath, destination: Option<&WritablePath>) -> Result<Self> {
        let lister = Lister { call, root, found: Mutex::default() };
        let destination = destination.map(|path| call.scope.dir_access(path)).transpose()?;
        let state = State { parent: None, number: 0, device: root.device_above()?, destination };
        walk::walk(call, root, LinkPolicy::Ignore, &lister, state)?;
        let mut found = lister.found.into_inner();
        Ok(Self { tree: found.flatten(), mount: found.mount })
    }

    pub fn refuse_mounts(&self) -> Result<()> {
        let Some(mount) = &self.mount else { return Ok(()) };
        Err(Error::denied(Reason::MountPoint, format!("{mount} is a mount point. Nothing was deleted.")).at(mount))
    }

    /// Names no entry, since that may be denied.
    pub fn holds_protected(folder: &AbsPath) -> Error {
        let message =
            format!("{folder} holds something that is denied or protected, such as .git. Nothing was changed.");
        Error::denied(Reason::ProtectedPath, message).at(folder)
    }
}

struct Lister<'a> {
    call: &'a Call,
    root: &'a WritablePath,
    found: Mutex<Found>,
}

/// Folders are numbered as the walk's threads reach them, and the root is 0.
#[derive(Default)]
struct Found {
    entries: Vec<Entries>,
    numbers: HashMap<(usize, Vec<u8>), usize>,
    mount: Option<AbsPath>,
}

impl Found {
    fn flatten(&mut self) -> Tree {
        let mut entries_of =
            |number: usize| (number, last_first(self.entries.get_mut(number).map(std::mem::take).unwrap_or_default()));
        let (mut steps, mut unfinished) = (Vec::new(), vec![entries_of(0)]);
        while let Some((number, entries)) = unfinished.last_mut() {
            match entries.pop() {
                Some((name, Kind::Directory)) => {
                    let key = (*number, name);
                    unfinished.push(entries_of(self.numbers.get(&key).copied().unwrap_or(usize::MAX)));
                    steps.push(TreeStep::Enter(key.1));
                }
                Some((name, kind)) => steps.push(TreeStep::Entry(name, kind)),
                None => {
                    unfinished.pop();
                    steps.push(TreeStep::Leave);
                }
            }
        }
        // The root is never entered.
        steps.pop();
        Tree { steps }
    }
}

struct State {
    parent: Option<usize>,
    number: usize,
    /// Of the folder above, until this one is entered.
    device: u64,
    destination: Option<DirAccess>,
}

impl Visitor for Lister<'_> {
    type State = State;
    type Worker = ();
    const INTENT: Intent = Intent::Change;
    const LONGEST_RUN: usize = 1024;

    fn enter(&self, folder: &Folder, state: &mut State) -> Result<()> {
        let is_mount = folder.dir()?.is_mounted_on(state.device);
        if is_mount {
            state.device = stat_file(folder.dir()?.as_file()).at(folder.access.given())?.id.device;
        }
        let mut found = self.found.lock();
        if is_mount {
            found.mount.get_or_insert_with(|| folder.access.given().clone());
        }
        state.number = found.entries.len();
        found.entries.push(Vec::new());
        if let Some(parent) = state.parent {
            found.numbers.insert((parent, folder.access.real().name().to_vec()), state.number);
        }
        Ok(())
    }

    fn choose(&self, _: &mut (), _: &Folder, state: &State, entry: &Entry) -> Choice<State> {
        let below = || {
            let destination = state.destination.as_ref().map(|folder| folder.child(entry.name));
            State { parent: Some(state.number), destination, ..*state }
        };
        Choice { visit: true, enter: (entry.kind == Kind::Directory).then(below) }
    }

    fn visit(&self, _: &mut (), _: &Folder, state: &State, entries: &[Entry]) -> Result<()> {
        if let Some(destination) = &state.destination {
            let candidates: Vec<_> = entries
                .iter()
                .map(|entry| Candidate { name: entry.name, is_folder: entry.kind == Kind::Directory, link: None })
                .collect();
            if self.call.scope.deny_entries(destination, &candidates, Intent::Change)?.contains(&true) {
                return Err(Inventory::holds_protected(self.root.given()));
            }
        }
        self.found.lock().entries[state.number].extend(entries.iter().map(|entry| (entry.name.to_vec(), entry.kind)));
        Ok(())
    }

    /// A folder that has vanished is listed as empty. A deletion compares the tree again under its lock.
    fn unreadable(&self, _: &AbsPath, error: Error) -> Result<()> {
        if error.code == Code::ResourceNotFound { Ok(()) } else { Err(error.advise("Nothing was changed.")) }
    }

    fn denied(&self, _: &Folder) -> Result<()> {
        Err(Inventory::holds_protected(self.root.given()))
    }
}

/// The targets of a deletion. `tree` is what a folder held just before it was locked.
pub struct PathWithTree {
    pub path: WritablePath,
    pub tree: Option<Tree>,
}

impl AsMut<[WritablePath]> for PathWithTree {
    fn as_mut(&mut self) -> &mut [WritablePath] {
        std::slice::from_mut(&mut self.path)
    }
}
