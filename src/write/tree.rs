//! Everything in a folder, surveyed before the folder is moved or deleted.

use std::io::ErrorKind;
use std::sync::Arc;

use parking_lot::Mutex;

use super::plan::commit::step;
use crate::call::Call;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Access, Kind, stat_file};
use crate::path::AbsPath;
use crate::scope::{DirAccess, Intent, ResolvedPath};
use crate::walk::{self, Choice, Entry, Folder, LinkPolicy, Visitor};

pub struct Tree<'a> {
    call: &'a Call,
    root: &'a ResolvedPath,
    runs: Mutex<Vec<Run>>,
    mount: Mutex<Option<AbsPath>>,
}

/// Some entries of one folder.
pub struct Run {
    pub folder: Arc<DirAccess>,
    pub entries: Vec<(Vec<u8>, Kind)>,
}

impl<'a> Tree<'a> {
    /// Follows no link. It fails if the folder holds anything that the scope does not let a tool change.
    pub fn read(call: &'a Call, root: &'a ResolvedPath) -> Result<Self> {
        let tree = Self { call, root, runs: Mutex::default(), mount: Mutex::default() };
        walk::walk(call, root, LinkPolicy::Ignore, &tree, stat_file(root.dir().as_file()).at(&root.given)?.id.device)?;
        Ok(tree)
    }

    pub fn runs(&mut self) -> &[Run] {
        self.runs.get_mut()
    }

    pub fn entries(&mut self) -> impl Iterator<Item = (&DirAccess, &[u8], Kind)> {
        self.runs().iter().flat_map(|run| run.entries.iter().map(|(name, kind)| (&*run.folder, &name[..], *kind)))
    }

    pub fn refuse_mounts(&mut self) -> Result<()> {
        let Some(mount) = self.mount.get_mut() else { return Ok(()) };
        Err(Error::denied(Reason::MountPoint, format!("{mount} is a mount point. Nothing was deleted.")).at(mount))
    }

    /// Deletes only what was surveyed, so whatever has appeared since stays, with the folders above it.
    pub fn remove(mut self) -> Result<()> {
        self.refuse_mounts()?;
        let _underway = self.call.engine.commits.begin()?;
        self.call.cancel.check()?;
        let mut runs = self.runs.into_inner();
        runs.sort_by_key(|run| std::cmp::Reverse(run.folder.real.len()));
        let (mut first_failure, mut left) = (None, Vec::new());
        let mut note = |outcome: Result<()>, path: AbsPath| match outcome {
            Err(error) if error.reason() != Reason::NotFound => {
                first_failure.get_or_insert(error);
                left.push(path);
            }
            _ => {}
        };
        for Run { folder, entries } in runs {
            let dir = self
                .call
                .scope
                .reopen(&folder.given, &folder.real)
                .and_then(|resolved| resolved.open_dir(Access::Traverse));
            for (name, kind) in entries {
                match dir.as_ref().map(|dir| step().and_then(|()| dir.remove(&name, kind))) {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) if error.kind() == ErrorKind::NotFound => {}
                    Ok(failed) => note(failed.at(&folder.given.join(&name)), folder.given.join(&name)),
                    Err(error) => note(Err(error.clone()), folder.given.join(&name)),
                }
            }
        }
        let ResolvedPath { given, .. } = self.root;
        note(step().and_then(|()| self.root.dir().remove(self.root.name(), Kind::Directory)).at(given), given.clone());
        let Some(cause) = first_failure else { return Ok(()) };
        let named: Vec<String> = left.iter().take(10).map(ToString::to_string).collect();
        let message = format!(
            "{} The rest was deleted, and {} entries are left: {}.",
            cause.message,
            left.len(),
            named.join(", ")
        );
        Err(Error::new(cause.code, Reason::PartlyDeleted, message).at(given).with("left", named))
    }
}

impl Visitor for Tree<'_> {
    /// The device of the folder above.
    type State = u64;
    type Worker = ();
    const INTENT: Intent = Intent::Change;

    fn enter(&self, folder: &Folder, device: &mut u64) -> Result<()> {
        if folder.dir.is_mounted_on(*device) {
            self.mount.lock().get_or_insert_with(|| folder.access.given.clone());
            *device = stat_file(folder.dir.as_file()).at(&folder.access.given)?.id.device;
        }
        Ok(())
    }

    fn choose(&self, _: &mut (), _: &Folder, &device: &u64, entry: &Entry) -> Choice<u64> {
        Choice { visit: true, enter: (entry.kind == Kind::Directory).then_some(device) }
    }

    fn visit(&self, _: &mut (), folder: &Folder, _: &u64, entries: &[Entry]) -> Result<()> {
        let entries = entries.iter().map(|entry| (entry.name.to_vec(), entry.kind)).collect();
        self.runs.lock().push(Run { folder: folder.access.clone(), entries });
        Ok(())
    }

    fn unreadable(&self, _: &AbsPath, error: Error) -> Result<()> {
        Err(error.advise("Nothing was changed."))
    }

    fn denied(&self, _: &Folder) -> Result<()> {
        Err(holds_protected(&self.root.given))
    }
}

/// Names no entry, since that may be denied.
pub fn holds_protected(folder: &AbsPath) -> Error {
    let message = format!("{folder} holds something that is denied or protected, such as .git. Nothing was changed.");
    Error::denied(Reason::ProtectedPath, message).at(folder)
}

pub fn refuse_root(call: &Call, resolved: &ResolvedPath) -> Result<()> {
    if !call.scope.holds_a_root(&resolved.given, &resolved.real) {
        return Ok(());
    }
    let message =
        format!("{} is or holds the working directory or an allowed directory, so it must stay.", resolved.given);
    Err(Error::denied(Reason::ProtectedPath, message).at(&resolved.given))
}
