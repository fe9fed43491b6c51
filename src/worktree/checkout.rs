//! Writes a commit's files and their index.

use gix::ObjectId;
use gix::index::extension::Tree;
use gix::worktree::stack::state::attributes::Source;
use makaio_patch::Mode;

use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::git::changes::disk::conversions;
use crate::git::repository::Repository;
use crate::git::repository::index::Loaded;
use crate::git::{Attributes, Filter, lfs};
use crate::path::{AbsPath, shown};
use crate::scope::host;

pub struct Checkout<'a> {
    repository: &'a Repository,
    index: Loaded,
    cached_tree: Tree,
    /// Positions in the index.
    lfs_files: Vec<usize>,
}

impl<'a> Checkout<'a> {
    /// Refuses, before anything is made, a commit whose files only a program could produce.
    pub fn prepare(call: &Call, repository: &'a Repository, commit: ObjectId) -> Result<Self> {
        let (index, cached_tree) = Loaded::of_tree(repository, repository.tree_of(Some(commit))?, &call.cancel)?;
        let mut lfs_files = Vec::new();
        let config = repository.gix.config_snapshot();
        if config.plumbing().sections_by_name("filter").is_some_and(|mut sections| sections.next().is_some()) {
            let mut attributes = Attributes::new(repository, &index, false)?;
            for position in
                index.all().filter(|&position| matches!(index.mode(position), Mode::File | Mode::Executable))
            {
                match attributes.filter(index.path(position))? {
                    Filter::Lfs { is_configured: true } => lfs_files.push(position),
                    Filter::External => {
                        let path = shown(index.path(position));
                        return Err(Error::git_unsupported(format_args!(
                            "{path} needs an external filter to be checked out"
                        )));
                    }
                    Filter::Lfs { .. } | Filter::None => {}
                }
            }
        }
        Ok(Self { repository, index, cached_tree, lfs_files })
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

        for position in self.lfs_files {
            call.cancel.check()?;
            let entry = &state.entries()[position];
            let path = root.join(entry.path(&state));
            if let Some(mut content) =
                lfs::Pointer::read(self.repository, entry.id)?.and_then(|pointer| pointer.open(self.repository))
            {
                let mut file = host::open_or_create(&path)?;
                let size = std::io::copy(&mut content, &mut file).at(&path)?;
                let metadata =
                    file.set_len(size).and_then(|()| gix::index::fs::Metadata::from_file(&file)).at(&path)?;
                state.entries_mut()[position].stat = gix::index::entry::Stat::from_fs(&metadata).unwrap_or_default();
            }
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
