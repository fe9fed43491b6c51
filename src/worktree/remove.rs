//! `worktrees.remove`. Renaming the checkout as discarded is the one step that decides it.

use makaio_patch::Mode;
use schemars::JsonSchema;
use serde::Deserialize;

use super::capture::{capture, nested_repository, open_view};
use super::cleanup::{self, DISCARDED, SET_ASIDE};
use super::record::Binding;
use super::refs::keep_detached_commits;
use super::store::Worktrees;
use crate::answer::Answer;
use crate::call::Call;
use crate::discovery::Layout;
use crate::engine::{self, Lane};
use crate::error::{Error, Reason, Result};
use crate::git::changes::comparison::{FileComparison, Pair, Source, pairs};
use crate::git::changes::scan::Trust;
use crate::git::changes::view::RepoView;
use crate::operation::{Operation, Run, one_path};
use crate::path::{AbsPath, shown};
use crate::scope::{Links, host, is_version_control_name};
use crate::write::Inventory;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Remove {
    state_root: String,
    binding: Binding,
    captured_digest: Option<String>,
    #[serde(default)]
    force: bool,
}

impl Operation for Remove {
    type Output = ();

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.binding.directory)
    }

    fn lane(&self) -> Lane {
        Lane::Waiting
    }
}

impl Run for Remove {
    const MODE: engine::Mode = engine::Mode::Change;

    fn run(&self, call: &Call) -> Result<Answer<()>> {
        let store = Worktrees::open(&self.state_root)?;
        self.remove(call, &store).map(|()| Answer::new(&()))
    }
}

impl Remove {
    fn remove(&self, call: &Call, store: &Worktrees) -> Result<()> {
        let binding = &self.binding;
        store.record_of(binding)?;
        let _lock = store.lock(&binding.id, &call.cancel)?;
        let Some(record) = store.record_of(binding)? else { return cleanup::forget(store, &binding.id) };
        cleanup::put_back(call, store, &binding.id)?;
        let [root, aside, discarded] = ["", SET_ASIDE, DISCARDED].map(|suffix| store.path(&binding.id, suffix));
        if host::kind_of(&root)?.is_none() {
            return cleanup::clear(call, store, &record);
        }
        store.verify_folder(&record)?;
        // With its repository gone, only the record beside it is left to check.
        let has_repository = !self.force || host::kind_of(&binding.common()?)?.is_some();
        let layout = has_repository.then(|| store.verify(binding)).transpose()?;
        // It is judged in place first, so that a refusal disturbs nobody who works or watches there.
        self.refuse_losing_work(call, &root, layout.as_ref())?;
        if has_repository {
            keep_detached_commits(binding)?;
        }
        if self.force {
            cleanup::move_folder(call, &root, &discarded)?;
        } else {
            // Any program may have written there meanwhile. Once it is set aside none can, so this verdict lasts.
            cleanup::move_folder(call, &root, &aside)?;
            let decided =
                self.refuse_losing_work(call, &aside, layout.as_ref()).and_then(|()| host::rename(&aside, &discarded));
            decided.or_else(|error| cleanup::put_back(call, store, &binding.id).and(Err(error)))?;
        }
        cleanup::clear(call, store, &record)
    }

    /// `root` is where the checkout lies now.
    fn refuse_losing_work(&self, call: &Call, root: &AbsPath, layout: Option<&Layout>) -> Result<()> {
        let inventory = Inventory::take(call, &host::resolve_for_change(root, Links::Keep)?, None);
        inventory.iter().try_for_each(Inventory::refuse_mounts)?;
        let Some(layout) = layout.filter(|_| !self.force) else { return Ok(()) };
        let view = open_view(call, Layout { root: root.clone(), ..layout.clone() })?;
        refuse_unfinished(&layout.git)?;
        refuse_nested(&view, &inventory?)?;
        refuse_uncaptured(&view, &self.binding, self.captured_digest.as_deref())
    }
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
        if host::kind_of(&admin.join(name.as_bytes()))?.is_some() {
            return Err(Error::invalid(reason, format!("The worktree {problem}. Set force to delete it anyway.")));
        }
    }
    Ok(())
}

/// Git does not look into a submodule's folder or an ignored one, so their work shows in no comparison.
fn refuse_nested(view: &RepoView, inventory: &Inventory) -> Result<()> {
    let index = &view.index.state;
    inventory.tree.for_each(|folder, name, _| {
        let is_submodule = index.lookup(folder).is_some_and(|position| index.mode(position) == Mode::Submodule);
        if is_submodule || (is_version_control_name(name) && !(folder.is_empty() && name == b".git")) {
            return Err(nested_repository(folder).advise("Set force to delete it."));
        }
        Ok(())
    })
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
