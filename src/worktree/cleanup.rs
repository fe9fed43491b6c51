//! Takes a worktree's parts away. Every step can be repeated, and the record goes last.

use std::fs;
use std::io::ErrorKind;

use bstr::ByteSlice;
use gix::refs::transaction::{Change, PreviousValue, RefEdit, RefLog};

use super::create::add_ref;
use super::record::{Binding, RECORD_IN_GIT, Record, State};
use super::store::Store;
use crate::call::{Call, Cancel};
use crate::discovery::{read_control_file, type_of};
use crate::error::{IoContext, Result};
use crate::git::unsupported;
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

/// Commits on a branch stay with it. Those on a detached `HEAD`, now or before a checkout left them, get a branch.
pub fn keep_detached_commits(binding: &Binding) -> Result<()> {
    let admin = binding.admin()?;
    let read = |name: &[u8]| read_control_file(&admin.join(name)).map(Option::unwrap_or_default);
    let (head, log) = (read(b"HEAD")?, read(b"logs/HEAD")?);
    let (mut tips, mut last_made) = (vec![head.trim_ascii()], None);
    for (ids, message) in log.lines().filter_map(|line| line.split_once_str("\t")) {
        // The message names a branch that is left, and gives only a detached commit by its id.
        let left = message.strip_prefix(b"checkout: moving from ");
        tips.extend(left.and_then(|rest| rest.fields().next()).filter(|&left| Some(left) == last_made));
        last_made = ids.fields().nth(1).filter(|_| left.is_none());
    }
    let commits = tips.into_iter().filter_map(|tip| gix::ObjectId::from_hex(tip).ok()).map(|id| id.to_string());
    commits.filter(|commit| *commit != binding.base_commit).try_for_each(|commit| {
        add_ref(binding, &admin, &format!("{}-{}", binding.branch_ref(), &commit[..12]), &commit)
    })
}

/// The branch stays if it has moved, or is checked out elsewhere.
fn delete_refs(binding: &Binding) -> Result<()> {
    let common = binding.common()?;
    let others = fs::read_dir(common.join(b"worktrees").to_native()).into_iter().flatten().flatten();
    let mut folders = others
        .map(|entry| common.join(b"worktrees").join(entry.file_name().as_encoded_bytes()))
        .chain([common.clone()]);
    let is_on_branch = |folder: AbsPath| matches!(read_control_file(&folder.join(b"HEAD")), Ok(Some(head)) if head.trim_ascii().ends_with(binding.branch_ref().as_bytes()));
    let names = [Some(binding.branch_ref()).filter(|_| !folders.any(is_on_branch)), Some(binding.pin_ref())];

    let packed = read_control_file(&common.join(b"packed-refs"))?.unwrap_or_default();
    for name in names.into_iter().flatten() {
        let path = common.join(name.as_bytes());
        let is_at_base = read_control_file(&path)?.is_some_and(|id| id.trim_ascii() == binding.base_commit.as_bytes());
        if memchr::memmem::find(&packed, format!(" {name}\n").as_bytes()).is_some() {
            delete_packed_ref(binding, &name)?;
        } else if is_at_base {
            delete_file(&common.join(b"logs").join(name.as_bytes()))?;
            delete_file(&path)?;
        }
    }
    Ok(())
}

fn delete_packed_ref(binding: &Binding, name: &str) -> Result<()> {
    let failed = |error: gix::Error| unsupported(format_args!("The ref {name} cannot be deleted: {error}"));
    let repository =
        gix::open_opts(binding.common()?.to_native(), gix::open::Options::isolated().open_path_as_is(true))
            .map_err(failed)?;
    let base = gix::refs::Target::Object(binding.base()?);
    let Some(found) = repository.refs.try_find(name).map_err(failed)?.filter(|found| found.target == base) else {
        return Ok(());
    };
    let change = Change::Delete { expected: PreviousValue::MustExistAndMatch(base), log: RefLog::AndReference };
    repository.edit_reference(RefEdit { change, name: found.name, deref: false }).map(drop).map_err(failed)
}

fn delete_file(path: &AbsPath) -> Result<()> {
    fs::remove_file(path.to_native())
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
        .at(path)
}

fn delete_tree(call: &Call, folder: &AbsPath) -> Result<()> {
    let resolved = call.scope.resolve(folder.bytes(), Links::Keep, Intent::Change)?;
    if resolved.kind().is_some() { Tree::read(call, &resolved)?.remove() } else { Ok(()) }
}
