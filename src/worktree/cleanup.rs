//! Takes a worktree's parts away. Every step can be repeated, and the record goes last.

use std::fs;

use super::record::{RECORD_IN_GIT, Record, State};
use super::refs::{delete_refs, keep_detached_commits};
use super::store::{Store, delete_file};
use crate::call::Call;
use crate::cancel::Cancel;
use crate::discovery::type_of;
use crate::error::{IoContext, Result};
use crate::path::AbsPath;
use crate::scope::{Intent, Links};
use crate::write::Tree;

/// The suffix of a checkout whose removal is decided.
pub const DISCARDED: &str = ".removed";

/// Finishes what dead processes have left. A worktree whose lock is held is someone's work in progress.
pub fn sweep(call: &Call, store: &Store) -> Result<()> {
    let is_left_over = |id: &str| match store.record(id) {
        Ok(Some(record)) if record.state == State::Ready => matches!(type_of(&store.path(id, "")), Ok(None)),
        record => record.is_ok(),
    };
    for id in store.ids(".lock")?.into_iter().filter(|id| is_left_over(id)) {
        call.cancel.check()?;
        if let Some(_lock) = store.try_lock(&id)?.filter(|_| is_left_over(&id)) {
            // One that cannot be cleared now must not block the others.
            let _ = match store.record(&id)? {
                None => forget(store, &id),
                // A checkout that has vanished may only have been moved, and its index may hold work.
                Some(record)
                    if record.state == State::Ready
                        && type_of(&store.path(&id, DISCARDED))?.is_none()
                        && type_of(&record.binding.admin()?)?.is_some() =>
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
pub fn clear(call: &Call, store: &Store, record: &Record) -> Result<()> {
    let call = &Call { cancel: Cancel::default(), ..call.with_scope(crate::scope::Scope::unrestricted()) };
    let binding = &record.binding;
    let (admin, aside) = (binding.admin()?, binding.admin_aside()?);
    if Record::read(&admin.join(RECORD_IN_GIT))?.is_some_and(|copy| copy.binding == *binding) {
        keep_detached_commits(binding)?;
        delete_tree(call, &aside)?;
        fs::rename(admin.to_native(), aside.to_native()).at(&admin)?;
    }
    delete_tree(call, &aside)?;
    if type_of(&binding.common()?)?.is_some() {
        delete_refs(binding)?;
    }
    delete_tree(call, &store.path(&binding.id, if record.state == State::Pending { "" } else { DISCARDED }))?;
    forget(store, &binding.id)
}

pub fn forget(store: &Store, id: &str) -> Result<()> {
    [".tmp", ".json", ".lock"].iter().try_for_each(|suffix| delete_file(&store.path(id, suffix)))
}

fn delete_tree(call: &Call, folder: &AbsPath) -> Result<()> {
    let resolved = call.scope.resolve(folder.bytes(), Links::Keep, Intent::Change)?;
    if resolved.kind().is_some() { Tree::read(call, &resolved)?.remove() } else { Ok(()) }
}
