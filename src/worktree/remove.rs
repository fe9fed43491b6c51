//! `worktrees.remove`. Renaming the checkout is the one step that decides it, and the rest is cleanup.

use std::fs;

use makaio_patch::Mode;

use super::capture::{capture, nested_repository, open_view};
use super::cleanup::{self, DISCARDED};
use super::record::Binding;
use super::store::Store;
use crate::call::Call;
use crate::discovery::type_of;
use crate::error::{Error, IoContext, Reason, Result};
use crate::git::changes::comparison::{FileComparison, Pair, Source, pairs};
use crate::git::changes::scan::Trust;
use crate::git::changes::view::RepoView;
use crate::path::{AbsPath, shown};
use crate::scope::{Intent, Links, is_git_name};
use crate::write::Tree;

pub fn run(call: &Call, store: &Store, binding: &Binding, captured_digest: Option<&str>, force: bool) -> Result<()> {
    store.record_of(binding)?;
    let _lock = store.lock(&binding.id, &call.cancel)?;
    let Some(record) = store.record_of(binding)? else { return cleanup::forget(store, &binding.id) };
    let root = store.path(&binding.id, "");
    if type_of(&root)?.is_some() {
        store.verify_folder(&record)?;
        let resolved = call.scope.resolve(root.bytes(), Links::Keep, Intent::Change)?;
        let mut tree = Tree::read(call, &resolved);
        tree.as_mut().map_or(Ok(()), Tree::refuse_mounts)?;
        // With its repository gone, only the record beside it is left to check.
        if !force || type_of(&binding.common()?)?.is_some() {
            let layout = store.verify(binding)?;
            if !force {
                let view = open_view(call, layout)?;
                refuse_unfinished(&view.repository.layout.git)?;
                refuse_nested(&view, &mut tree?)?;
                refuse_uncaptured(&view, binding, captured_digest)?;
            }
            super::refs::keep_detached_commits(binding)?;
        }
        call.cancel.check()?;
        fs::rename(root.to_native(), store.path(&binding.id, DISCARDED).to_native()).at(&root)?;
    }
    cleanup::clear(call, store, &record)
}

/// Work that lives only in git's administrative folder, which goes with the worktree.
fn refuse_unfinished(admin: &AbsPath) -> Result<()> {
    const STASHED: &str = "has changes stashed by an unfinished rebase or merge";
    for (name, reason, problem) in [
        ("modules", Reason::NestedRepository, "holds a submodule's repository"),
        ("rebase-merge/autostash", Reason::UncommittedWork, STASHED),
        ("rebase-apply/autostash", Reason::UncommittedWork, STASHED),
        ("MERGE_AUTOSTASH", Reason::UncommittedWork, STASHED),
        ("locked", Reason::WorktreeLocked, "was locked with git worktree lock"),
    ] {
        if type_of(&admin.join(name.as_bytes()))?.is_some() {
            return Err(Error::invalid(reason, format!("The worktree {problem}. Set force to delete it anyway.")));
        }
    }
    Ok(())
}

/// Git does not look into a submodule's folder or an ignored one, so their work shows in no comparison.
fn refuse_nested(view: &RepoView, tree: &mut Tree) -> Result<()> {
    let index = &view.index.state;
    for run in tree.runs() {
        let folder = run.folder.real.after(view.resolved.real.len());
        let is_submodule = index.lookup(folder).is_some_and(|position| index.mode(position) == Mode::Submodule);
        if is_submodule
            || run.entries.iter().any(|(name, _)| is_git_name(name) && !(folder.is_empty() && name == b".git"))
        {
            return Err(nested_repository(folder).advise("Set force to delete it."));
        }
    }
    Ok(())
}

fn refuse_uncaptured(view: &RepoView, binding: &Binding, captured_digest: Option<&str>) -> Result<()> {
    let refuse = |path: &[u8], what: &str| {
        let message = format!("{} {what}. Capture the worktree and pass that digest, or set force.", shown(path));
        Err(Error::invalid(Reason::UncommittedWork, message).with("path", &*shown(path)))
    };
    let mut disk = view.disk()?;
    let (staged, unstaged) = (view.staged(view.repository.head()?.commit)?, view.unstaged(&mut disk, Trust::Nothing)?);
    for delta in staged.iter().filter(|delta| delta.new.is_some()) {
        let on_disk = FileComparison::new(
            view,
            &mut disk,
            &delta.path,
            Pair { old: None, new: Source::Disk, is_conflicted: false },
        )?
        .new_blob(&mut disk)?;
        let staged_id = delta.new.map(|blob| blob.id);
        if ![on_disk, delta.old].iter().any(|blob| blob.map(|blob| blob.id) == staged_id) {
            return refuse(&delta.path, "has staged content that is in neither HEAD nor the file");
        }
    }
    for (path, pair) in pairs(view, &staged, &unstaged) {
        if FileComparison::new(view, &mut disk, &path, pair)?.is_real(&mut disk)? {
            return match captured_digest {
                Some(digest) if capture(view, &mut disk, &unstaged, binding.base()?)?.digest == digest => Ok(()),
                Some(_) => refuse(&path, "is not committed, and the files are no longer what was captured"),
                None => refuse(&path, "has changes that are not committed"),
            };
        }
    }
    Ok(())
}
