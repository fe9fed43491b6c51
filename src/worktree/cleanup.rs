//! Takes a worktree's parts away. Every step can be repeated, and the record goes last.

use super::record::{RECORD_IN_GIT, Record, State};
use super::refs::{delete_refs, keep_detached_commits};
use super::store::Worktrees;
use crate::call::Call;
use crate::cancel::Cancel;
use crate::error::{Code, Result};
use crate::index::saved;
use crate::path::AbsPath;
use crate::scope::{Links, WritablePath, host};
use crate::write::{self, Change, Changing, Inventory, PathWithTree, Plan};

/// The suffix of a checkout that is being checked for work one last time.
pub const SET_ASIDE: &str = ".checking";
/// The suffix of a checkout whose removal is decided.
pub const DISCARDED: &str = ".removed";

/// Finishes what dead processes have left. A worktree whose lock is held is someone's work in progress.
pub fn sweep(call: &Call, store: &Worktrees) -> Result<()> {
    saved::expire(&store.state_root);
    let is_left_over = |id: &str| match store.record(id) {
        Ok(Some(record)) if record.state == State::Ready => matches!(host::kind_of(&store.path(id, "")), Ok(None)),
        record => record.is_ok(),
    };
    for id in store.ids(".lock")?.into_iter().filter(|id| is_left_over(id)) {
        call.cancel.check()?;
        if let Some(_lock) = store.try_lock(&id)?.filter(|_| is_left_over(&id)) {
            // One that cannot be cleared now must not block the others.
            let _ = match store.record(&id)? {
                None => forget(store, &id),
                Some(_) if host::kind_of(&store.path(&id, SET_ASIDE))?.is_some() => put_back(call, store, &id),
                // A checkout that has vanished may only have been moved, and its index may hold work.
                Some(record)
                    if record.state == State::Ready
                        && host::kind_of(&store.path(&id, DISCARDED))?.is_none()
                        && host::kind_of(&record.binding.admin()?)?.is_some() =>
                {
                    continue;
                }
                Some(record) => clear(call, store, &record),
            };
        }
    }
    Ok(())
}

/// The caller holds the lock. A ready worktree's checkout is gone or discarded by now.
pub fn clear(call: &Call, store: &Worktrees, record: &Record) -> Result<()> {
    let call = &Call { cancel: Cancel::default(), ..call.clone() };
    let binding = &record.binding;
    let (admin, aside) = (binding.admin()?, binding.admin_aside()?);
    if Record::read(&admin.join(RECORD_IN_GIT))?.is_some_and(|copy| copy.binding == *binding) {
        keep_detached_commits(binding)?;
        delete_tree(call, &aside)?;
        host::rename(&admin, &aside)?;
    }
    delete_tree(call, &aside)?;
    if host::kind_of(&binding.common()?)?.is_some() {
        delete_refs(binding)?;
    }
    delete_tree(call, &store.path(&binding.id, if record.state == State::Pending { "" } else { DISCARDED }))?;
    forget(store, &binding.id)
}

pub fn forget(store: &Worktrees, id: &str) -> Result<()> {
    saved::remove(&store.state_root, &store.path(id, ""));
    [".tmp", ".json", ".lock"].iter().try_for_each(|suffix| host::remove_file(&store.path(id, suffix)))
}

/// Undoes a removal that was never decided. The caller holds the lock.
pub fn put_back(call: &Call, store: &Worktrees, id: &str) -> Result<()> {
    let aside = store.path(id, SET_ASIDE);
    if host::kind_of(&aside)?.is_none() {
        return Ok(());
    }
    move_folder(&Call { cancel: Cancel::default(), ..call.clone() }, &aside, &store.path(id, ""))
        .map_err(|error| error.advise(&format!("The worktree's files are kept in {aside}.")))
}

pub fn move_folder(call: &Call, from: &AbsPath, to: &AbsPath) -> Result<()> {
    write::apply(call, &MoveFolder([from, to]))
}

fn delete_tree(call: &Call, folder: &AbsPath) -> Result<()> {
    match write::apply(call, &DeleteTree(folder)) {
        // It may also vanish under the call, when that first finishes the deletion of a process that was killed.
        Err(error) if error.code == Code::ResourceNotFound && host::kind_of(folder)?.is_none() => Ok(()),
        deleted => deleted,
    }
}

struct MoveFolder<'a>([&'a AbsPath; 2]);

impl Changing for MoveFolder<'_> {
    type Targets<'a>
        = [WritablePath; 2]
    where
        Self: 'a;
    type Report = ();

    fn targets(&self, _: &Call) -> Result<[WritablePath; 2]> {
        let [from, to] = self.0.map(|path| host::resolve_for_change(path, Links::Keep));
        Ok([from?, to?])
    }

    fn plan(&self, _: &Call, [path, to]: [WritablePath; 2]) -> Result<(Plan, ())> {
        Ok((Change::Update { path, to: Some(Box::new(to)), rewrite: None, permissions: None }.into(), ()))
    }
}

/// The folder keeps its name to the end, so that a later sweep finds whatever is left of it.
struct DeleteTree<'a>(&'a AbsPath);

impl Changing for DeleteTree<'_> {
    type Targets<'a>
        = PathWithTree
    where
        Self: 'a;
    type Report = ();

    fn targets(&self, call: &Call) -> Result<PathWithTree> {
        let path = host::resolve_for_change(self.0, Links::Keep)?;
        let inventory = Inventory::take(call, &path, None)?;
        inventory.refuse_mounts()?;
        Ok(PathWithTree { path, tree: Some(inventory.tree) })
    }

    fn plan(&self, _: &Call, PathWithTree { path, tree }: PathWithTree) -> Result<(Plan, ())> {
        Ok((Change::RemoveTree { path, tree: tree.unwrap_or_default(), is_in_place: true }.into(), ()))
    }
}
