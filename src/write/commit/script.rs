//! Turns a plan into steps, in an order in which going back needs no space.
//!
//! Names are freed first, then taken. Files are changed in place after that, and lose their tails last.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::cleanup::Cleanup;
use super::disk::{Attempt, Cause, Disk};
use super::splice::Splice;
use super::step::{Expected, OWNER, Source, Step};
use crate::error::{Error, Result};
use crate::os::{Kind, is_on_overlay, stat_file};
use crate::path::AbsPath;
use crate::scope::WritablePath;
use crate::write::plan::{Change, Content, Plan, Rewrite};
use crate::write::tree::{Tree, TreeCursor};

#[derive(Deserialize, Serialize)]
pub struct Script<'a> {
    #[serde(borrow)]
    pub steps: Vec<Step<'a>>,
    pub cleanups: Vec<Cleanup<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    OpenFolders,
    SetAside,
    RemoveFolders,
    Create,
    Write,
    Truncate,
}

fn temporary_name() -> Vec<u8> {
    temporary_name_for(uuid::Uuid::new_v4().into_bytes())
}

pub fn temporary_name_for(id: [u8; 16]) -> Vec<u8> {
    format!(".makaio-{}.tmp", uuid::Uuid::from_bytes(id).simple()).into_bytes()
}

pub fn is_temporary_name(name: &[u8]) -> bool {
    name.strip_prefix(b".makaio-").and_then(|rest| rest.strip_suffix(b".tmp")).is_some_and(|id| id.len() == 32)
}

/// The outermost of `folders` that lies above `path`.
fn outermost<'a>(folders: &HashSet<&'a AbsPath>, path: &AbsPath) -> Option<&'a AbsPath> {
    let mut ends = memchr::memchr_iter(b'/', path.bytes()).take_while(|_| !folders.is_empty());
    ends.find_map(|len| folders.get(&path.prefix(len)).copied())
}

impl<'a> Script<'a> {
    /// Whether it is one system call at most, which no kill can leave half done.
    pub fn is_atomic(&self) -> bool {
        let is_one_call =
            |step: &Step| matches!(step, Step::Delete { .. } | Step::Rename { .. } | Step::SetPermissions { .. });
        self.cleanups.is_empty() && self.steps.len() <= 1 && self.steps.iter().all(is_one_call)
    }

    /// The deepest folder that holds all that it changes.
    pub fn folder(&self) -> AbsPath {
        let mut parents = self.steps.iter().flat_map(Step::names).map(|(path, ..)| path.parent());
        let mut folder = parents.next().unwrap_or_default();
        parents.for_each(|parent| folder.widen_to(&parent));
        folder
    }

    /// `unrenamable` holds the indexes of the changes whose rename the system has refused. Beside the script, it
    /// returns for each step the index of its change.
    pub fn write(plan: &'a Plan, unrenamable: &HashSet<usize>, disk: &mut Disk) -> Result<(Self, Vec<usize>)> {
        let changes = &plan.changes;
        let removed_folders = changes.iter().filter_map(|change| match change {
            Change::Remove { path, .. } if path.kind() == Some(Kind::Directory) => Some(path.real()),
            _ => None,
        });
        let new_permissions = changes.iter().filter_map(|change| match change {
            Change::Update { path, permissions: Some(after), .. } => Some((path.real(), *after)),
            _ => None,
        });
        let closed_folders = new_permissions.clone().filter(|(_, after)| after & OWNER != OWNER).map(|(path, _)| path);
        let is_taken = |path: &WritablePath| !matches!(path.occupant(), Ok(None));
        let mut writer = Writer {
            disk,
            steps: Vec::new(),
            cleanups: Vec::new(),
            owner: 0,
            is_alone: changes.len() == 1,
            has_taken_destination: changes.iter().filter_map(Change::destination).any(is_taken),
            vacated_folders: removed_folders.clone().chain(closed_folders).collect(),
            removed_folders: removed_folders.collect(),
            made_folders: HashSet::default(),
            new_permissions: new_permissions.collect(),
        };
        for (index, change) in changes.iter().enumerate() {
            writer.owner = index;
            writer
                .add(change, !unrenamable.contains(&index))
                .map_err(|cause| cause.into_error(change.path().given()))?;
        }
        let Writer { mut steps, mut cleanups, .. } = writer;
        steps.sort_by_key(|(phase, ..)| *phase);
        cleanups.sort_by_key(Cleanup::order);
        let (owners, steps) = steps.into_iter().map(|(_, owner, step)| (owner, step)).unzip();
        Ok((Self { steps, cleanups }, owners))
    }
}

struct Writer<'a, 'disk> {
    disk: &'disk mut Disk,
    steps: Vec<(Phase, usize, Step<'a>)>,
    cleanups: Vec<Cleanup<'a>>,
    owner: usize,
    is_alone: bool,
    /// If so, whatever moves steps aside first, so that files can trade places.
    has_taken_destination: bool,
    removed_folders: HashSet<&'a AbsPath>,
    /// Those, and the ones that become read-only. No cleanup could delete what was set aside in them.
    vacated_folders: HashSet<&'a AbsPath>,
    made_folders: HashSet<AbsPath>,
    new_permissions: HashMap<&'a AbsPath, u32>,
}

impl From<Error> for Cause {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl<'a> Writer<'a, '_> {
    fn push(&mut self, phase: Phase, step: Step<'a>) {
        self.steps.push((phase, self.owner, step));
    }

    fn add(&mut self, change: &'a Change, may_rename: bool) -> Attempt {
        let real = change.path().real().clone();
        match change {
            Change::Create { path, content } => self.create(path, content),
            Change::Update { path, to, rewrite, permissions } => {
                let (stat, was_read) = (path.stat()?, false);
                if let Some(to) = to {
                    self.relocate(path, to, may_rename)?;
                }
                let real = to.as_ref().map_or(real, |to| to.real().clone());
                if let Some(after) = *permissions {
                    let (before, expected) = (stat.permissions, Expected::new(&stat, was_read));
                    // A folder is open to its owner while the plan works in it.
                    let meanwhile = if stat.kind == Kind::Directory { before | OWNER } else { before };
                    for (phase, before, after) in
                        [(Phase::OpenFolders, before, meanwhile), (Phase::Write, meanwhile, after)]
                    {
                        if before != after {
                            self.push(phase, Step::SetPermissions { path: real.clone(), before, after, expected });
                        }
                    }
                }
                if let Some(rewrite) = rewrite {
                    self.rewrite(path, real, rewrite)?;
                }
            }
            Change::Append { path, bytes } => {
                self.push(Phase::Write, Step::Append { path: real, old_len: path.stat()?.size, bytes });
            }
            Change::Remove { path, was_read } => self.remove(path, *was_read)?,
            Change::RemoveTree { path, tree, is_in_place } => {
                let place = if may_rename && !is_in_place { self.set_aside(path, false)? } else { real.clone() };
                self.push(Phase::SetAside, Step::CheckTree { path: place.clone(), tree: Some(tree) });
                self.cleanups.push(Cleanup::DeleteTree {
                    path: place,
                    origin: real,
                    tree: std::borrow::Cow::Borrowed(tree),
                });
            }
            Change::Prune { levels, .. } => self.cleanups.push(Cleanup::Prune { below: real, levels: *levels }),
        }
        Ok(())
    }

    fn make_folders_above(&mut self, path: &WritablePath) {
        let mut folder = path.dir_path();
        for name in path.missing_folders() {
            folder.push(name);
            if self.made_folders.insert(folder.clone()) {
                self.push(Phase::Create, Step::MakeFolder { path: folder.clone(), like: None, owner: None });
            }
        }
    }

    fn create(&mut self, destination: &WritablePath, content: &'a Content) {
        self.make_folders_above(destination);
        let path = destination.real().clone();
        let step = match content {
            Content::Folder { permissions, owner } => {
                if cfg!(unix) {
                    self.push(
                        Phase::Write,
                        Step::SetFirstPermissions { path: path.clone(), permissions: *permissions },
                    );
                }
                self.made_folders.insert(path.clone());
                Step::MakeFolder { path, like: None, owner: *owner }
            }
            Content::File { bytes, permissions } => {
                Step::CreateFile { path, bytes, permissions: *permissions, is_synced: false }
            }
            Content::Stored(file) => {
                let draft = uuid::Uuid::new_v4().into_bytes();
                Step::CreateStored { path, draft, len: file.len, hash: file.hash, file: Some(file) }
            }
            Content::Link { target, owner } => Step::CreateLink { path, target, owner: *owner },
            Content::DurableFile { bytes } => {
                let draft = path.parent().join(&temporary_name());
                self.push(
                    Phase::Create,
                    Step::CreateFile { path: draft.clone(), bytes, permissions: 0o666, is_synced: true },
                );
                Step::Rename { from: draft, to: path, expected: None }
            }
        };
        self.push(Phase::Create, step);
    }

    /// `real` is where the file is by the time that it is written.
    fn rewrite(&mut self, path: &WritablePath, real: AbsPath, Rewrite { old, new }: &'a Rewrite) -> Attempt {
        let source = old.as_deref().map(Vec::as_slice);
        let splice = match source {
            Some(old) => Splice::between(old, new),
            None => Splice::over(&*self.disk.file(path.real())?, new)?,
        };
        if splice.new_len < splice.old_len {
            self.push(Phase::Truncate, Step::Truncate { path: real.clone(), len: splice.new_len });
        }
        self.push(
            Phase::Write,
            Step::Write { path: real, splice, source: Some(Source { stat: path.stat()?, content: source }) },
        );
        Ok(())
    }

    fn remove(&mut self, path: &WritablePath, was_read: bool) -> Attempt {
        let stat = path.stat()?;
        if self.is_alone {
            self.push(
                Phase::SetAside,
                Step::Delete { path: path.real().clone(), expected: Expected::new(&stat, was_read) },
            );
        } else if stat.kind == Kind::Directory {
            // The outermost one takes those inside it along.
            if outermost(&self.removed_folders, path.real()).is_none() {
                let tree = self.read_tree(path.real())?;
                self.remove_folders(Phase::RemoveFolders, path.real(), &tree)?;
            }
        } else {
            let aside = self.set_aside(path, was_read)?;
            self.cleanups.push(Cleanup::Delete { path: aside });
        }
        Ok(())
    }

    /// Frees a name. What it held waits beside it, or beside the outermost folder that the plan vacates around it.
    fn set_aside(&mut self, path: &WritablePath, was_read: bool) -> Result<AbsPath> {
        let from = path.real();
        let aside = outermost(&self.vacated_folders, from).unwrap_or(from).parent().join(&temporary_name());
        let expected = Some(Expected::new(&path.stat()?, was_read));
        self.push(Phase::SetAside, Step::Rename { from: from.clone(), to: aside.clone(), expected });
        Ok(aside)
    }

    fn relocate(&mut self, source: &WritablePath, destination: &WritablePath, may_rename: bool) -> Attempt {
        let (stat, to) = (source.stat()?, destination.real().clone());
        self.make_folders_above(destination);
        if !may_rename && stat.kind != Kind::File {
            return self.rebuild_folder(source, destination);
        }
        let steps_aside = self.has_taken_destination || !may_rename;
        let from = if steps_aside { self.set_aside(source, false)? } else { source.real().clone() };
        if may_rename {
            self.push(Phase::Create, Step::Rename { from, to, expected: Some(Expected::new(&stat, false)) });
        } else {
            self.cleanups.push(Cleanup::Delete { path: from.clone() });
            self.push(Phase::Create, Step::CopyFile { from, to });
        }
        Ok(())
    }

    /// An overlay file system cannot rename a folder of its lower layer, but it can rename each file in it.
    fn rebuild_folder(&mut self, source: &WritablePath, destination: &WritablePath) -> Attempt {
        let [above_source, above_destination] =
            [source, destination].map(|path| self.disk.folders.open(&path.dir_path()));
        let (above_source, above_destination) = (above_source?, above_destination?);
        let is_on_one_overlay = is_on_overlay(above_source.as_file())
            && stat_file(above_source.as_file())?.id.device == stat_file(above_destination.as_file())?.id.device;
        if source.kind() != Some(Kind::Directory) || !is_on_one_overlay {
            return Err(Cause::System(std::io::ErrorKind::CrossesDevices.into())
                .into_error(destination.given())
                .into());
        }
        let (top, new_top) = (source.real(), destination.real());
        let tree = self.read_tree(top)?;
        self.push(Phase::Create, Step::MakeFolder { path: new_top.clone(), like: Some(top.clone()), owner: None });
        tree.for_each(|folder, name, kind| {
            let [from, to] = [top, new_top].map(|top| top.join(folder).join(name));
            let step = match kind {
                Kind::Directory => Step::MakeFolder { path: to, like: Some(from), owner: None },
                _ => Step::Rename { from, to, expected: None },
            };
            self.push(Phase::Create, step);
            Attempt::Ok(())
        })?;
        self.remove_folders(Phase::Create, top, &tree)
    }

    fn read_tree(&mut self, top: &AbsPath) -> Attempt<Tree> {
        Ok(Tree::read(&mut TreeCursor::at(&mut self.disk.folders, top)?, |_| Ok(()))?)
    }

    /// Removes `top` and the folders in it, which other steps have emptied by then.
    fn remove_folders(&mut self, phase: Phase, top: &AbsPath, tree: &Tree) -> Attempt {
        let mut folders = vec![top.clone()];
        tree.for_each(|folder, name, kind| {
            if kind == Kind::Directory {
                folders.push(top.join(folder).join(name));
            }
            Attempt::Ok(())
        })?;
        for path in folders.into_iter().rev() {
            let permissions = match self.new_permissions.get(&path) {
                Some(&permissions) => permissions,
                None => self.disk.parent(&path)?.stat(path.name())?.permissions,
            };
            self.push(phase, Step::RemoveFolder { path, permissions });
        }
        Ok(())
    }
}
