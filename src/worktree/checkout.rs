//! Writes a commit's files and their index.

use gix::ObjectId;
use gix::index::extension::Tree;
use gix::worktree::stack::state::attributes::Source;
use makaio_patch::Mode;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::git::Attributes;
use crate::git::changes::disk::conversions;
use crate::git::repository::Repository;
use crate::git::repository::index::Loaded;
use crate::path::{AbsPath, shown};
use crate::scope::host;

pub struct Checkout<'a> {
    repository: &'a Repository,
    index: Loaded,
    cached_tree: Tree,
}

impl<'a> Checkout<'a> {
    /// Refuses, before anything is made, a commit whose files only a program could produce.
    pub fn prepare(call: &Call, repository: &'a Repository, commit: ObjectId) -> Result<Self> {
        let (index, cached_tree) = Loaded::of_tree(repository, repository.tree_of(Some(commit))?, &call.cancel)?;
        if repository
            .gix
            .config_snapshot()
            .plumbing()
            .sections_by_name("filter")
            .is_some_and(|mut sections| sections.next().is_some())
        {
            let mut attributes = Attributes::new(repository, &index, false)?;
            for position in
                index.all().filter(|&position| matches!(index.mode(position), Mode::File | Mode::Executable))
            {
                if attributes.filter(index.path(position))?.needs_program() {
                    return Err(Error::git_unsupported(format_args!(
                        "{} needs an external filter to be checked out",
                        shown(index.path(position))
                    )));
                }
            }
        }
        Ok(Self { repository, index, cached_tree })
    }

    pub fn write(self, call: &Call, root: &AbsPath, index_path: &AbsPath) -> Result<()> {
        let (gix, mut state) = (&self.repository.gix, self.index.into_state());
        let failed = |error: gix::Error| match error.downcast_any_ref::<std::io::Error>() {
            Some(cause) => Error::io(cause, root),
            None => Error::git_unsupported(format_args!("The checkout failed: {error}")),
        };
        let mut options = gix.checkout_options(Source::IdMapping).map_err(failed)?;
        *options.filters.options_mut() = conversions(self.repository)?;
        options.destination_is_initially_empty = true;
        let (objects, discard) =
            (gix.objects.clone().into_arc().map_err(Error::git_unsupported)?, &gix::progress::Discard);
        let outcome = gix::worktree::state::checkout(
            &mut state,
            root.to_native(),
            objects,
            discard,
            discard,
            call.cancel.flag(),
            options,
        );
        call.cancel.check()?;
        if let Some(collision) = outcome.map_err(failed)?.collisions.first() {
            return Err(Error::git_unsupported(format_args!(
                "{} collides with another name on this file system",
                collision.path
            )));
        }

        // With the cached tree, git and a capture can skip every folder in which nothing is staged.
        let mut bytes = Vec::new();
        state
            .write_to(
                &mut bytes,
                gix::index::write::Options { extensions: gix::index::write::Extensions::None, skip_hash: true },
            )
            .map_err(failed)?;
        self.cached_tree.write_to(&mut bytes).map_err(Error::git_unsupported)?;
        let mut hasher = gix::hash::hasher(gix.object_hash());
        hasher.update(&bytes);
        bytes.extend_from_slice(hasher.try_finalize().map_err(failed)?.as_bytes());
        host::write_new(index_path, bytes)
    }
}
