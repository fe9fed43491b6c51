//! The refs that keep a worktree's commits reachable.

use bstr::ByteSlice;
use gix::refs::transaction::{Change, PreviousValue, RefEdit, RefLog};

use super::record::Binding;
use crate::discovery::{exists_plainly, read_control_file};
use crate::error::{Error, Result};
use crate::path::AbsPath;
use crate::scope::host;

/// The name is ours alone, so it needs none of git's lock files, which a dying process would leave behind.
pub fn add_ref(binding: &Binding, scratch: &AbsPath, name: &str, commit: &str) -> Result<()> {
    let draft = scratch.join(b"makaio-ref.tmp");
    let _ = host::remove_file(&draft);
    host::write_new(&draft, format!("{commit}\n"))?;
    publish(&draft, &binding.common()?.join(name.as_bytes()))
}

/// Git removes its folders when they are empty, so the parent may have to be made more than once.
pub fn publish(from: &AbsPath, to: &AbsPath) -> Result<()> {
    exists_plainly(&to.parent())?;
    let attempt = || host::create_folders(&to.parent()).and_then(|()| host::rename(from, to));
    attempt().or_else(|_| attempt())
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
pub fn delete_refs(binding: &Binding) -> Result<()> {
    let common = binding.common()?;
    let others = host::list(&common.join(b"worktrees")).unwrap_or_default().into_iter();
    let mut folders = others.map(|(name, _)| common.join(b"worktrees").join(&name)).chain([common.clone()]);
    let is_on_branch = |folder: AbsPath| matches!(read_control_file(&folder.join(b"HEAD")), Ok(Some(head)) if head.trim_ascii().ends_with(binding.branch_ref().as_bytes()));
    let names = [Some(binding.branch_ref()).filter(|_| !folders.any(is_on_branch)), Some(binding.pin_ref())];

    let packed = read_control_file(&common.join(b"packed-refs"))?.unwrap_or_default();
    for name in names.into_iter().flatten() {
        let path = common.join(name.as_bytes());
        let is_at_base = read_control_file(&path)?.is_some_and(|id| id.trim_ascii() == binding.base_commit.as_bytes());
        if memchr::memmem::find(&packed, format!(" {name}\n").as_bytes()).is_some() {
            delete_packed_ref(binding, &name)?;
        } else if is_at_base {
            host::remove_file(&common.join(b"logs").join(name.as_bytes()))?;
            host::remove_file(&path)?;
        }
    }
    Ok(())
}

fn delete_packed_ref(binding: &Binding, name: &str) -> Result<()> {
    let failed = |error: gix::Error| Error::git_unsupported(format_args!("The ref {name} cannot be deleted: {error}"));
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
