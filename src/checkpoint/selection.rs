//! Decides which entries a checkpoint wants: those that git would not ignore, and those that it tracks anyway.

use std::hash::BuildHasher;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::quality::FixedState;
use gix::config::Source;
use gix::config::path::interpolate;
use gix_glob::pattern::Case;

use super::memo::stamp;
use super::store::Id;
use crate::call::Call;
use crate::discovery::{self, Layout};
use crate::error::{Code, Error, Result};
use crate::git::changes::scan::ignores_at;
use crate::git::repository::Repository;
use crate::git::repository::index::{Index, Loaded};
use crate::os::Stat;
use crate::path::AbsPath;
use crate::scope::host;
use crate::walk::{Dialect, Folder, Ignores};

/// What applies in one folder.
#[derive(Clone)]
pub struct Selection {
    /// `None` in an ignored folder.
    ignores: Option<Ignores>,
    tracked: Option<Tracked>,
}

#[derive(Clone)]
struct Tracked {
    index: Arc<Loaded>,
    /// The index's entries in this folder and below, and how many bytes their paths share.
    range: Range<usize>,
    shared: usize,
    fingerprint: u64,
    git_folder: Arc<AbsPath>,
}

/// A repository that cannot be read does not stop a checkpoint, but a failure that may pass does.
fn if_usable<T>(open: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    // A turn may have written anything there, and gix panics on some of that.
    match catch_unwind(AssertUnwindSafe(open)).ok().transpose() {
        Err(error @ Error { code: Code::ResourceExhausted | Code::Aborted, .. }) => Err(error),
        opened => Ok(opened.ok().flatten()),
    }
}

/// The user's own list of ignored files, as the config files name it that need no repository to be opened.
fn global_excludes(common: &AbsPath) -> Option<AbsPath> {
    let absolute = |path: PathBuf| AbsPath::parse(path.as_os_str().as_encoded_bytes()).ok();
    let users = [Source::User, Source::Git].map(|source| absolute(source.storage_location(&mut gix::path::env::var)?));
    let configured = [Some(common.join(b"config"))].into_iter().chain(users).flatten().find_map(|file| {
        let path = discovery::parse_config(&host::real_path(&file)).ok()??.path("core.excludesFile")?;
        let home_dir = gix::path::env::home_dir();
        path.interpolate(interpolate::Context { home_dir: home_dir.as_deref(), ..Default::default() }).ok()
    });
    absolute(configured.or_else(|| gix::path::env::xdg_config("ignore", &mut gix::path::env::var))?)
}

impl Selection {
    /// For a folder that no repository holds, or one that cannot be read. Its own `.gitignore` files still apply.
    pub fn plain(call: &Call, folder: &AbsPath) -> Self {
        let mut ignores = Ignores::none(&call.engine.cache, Dialect::Git(Case::Sensitive), folder);
        if discovery::has_dot_git(folder) {
            let common = discovery::common_folder_of(folder).unwrap_or_else(|| folder.join(b".git"));
            for file in global_excludes(&common).into_iter().chain([common.join(b"info/exclude")]) {
                ignores.add_excludes(&file);
            }
        }
        Self { ignores: Some(ignores), tracked: None }
    }

    /// For a folder at or below the top of a repository, with the folder of that repository's packs.
    /// `None` if it cannot be read, or ignores the folder itself: a checkpoint of nothing would pass for a good one.
    pub fn in_repository(call: &Call, layout: Result<Layout>, folder: &AbsPath) -> Result<Option<(Self, AbsPath)>> {
        let Some(repository) = if_usable(|| layout.and_then(Repository::open_without_refs))? else { return Ok(None) };
        let Some(ignores) = ignores_at(call, &repository, folder, true) else { return Ok(None) };
        let Some(index) = if_usable(|| Index::load(&call.engine.cache, &repository, &call.cancel))? else {
            return Ok(None);
        };
        let fingerprint = match (&index.source, index.stamp) {
            (None, _) => 0,
            (Some(source), Some(_)) => stamp(&source.stat),
            // Its stat proves nothing yet.
            (Some(_), None) => call.engine.indexes.next_walk(),
        };
        let Layout { root, common, .. } = &repository.layout;
        let range = index.state.inside(&index.state.all(), 0, folder.after(root.len()));
        let tracked = Tracked {
            index: index.state,
            range,
            shared: folder.len() - root.len(),
            fingerprint,
            git_folder: Arc::new(common.clone()),
        };
        Ok(Some((Self { ignores: Some(ignores), tracked: Some(tracked) }, common.join(b"objects/pack"))))
    }

    pub fn add_own_files(&mut self, folder: &Folder) -> Result<()> {
        self.ignores.as_mut().map_or(Ok(()), |ignores| folder.add_ignores_to(ignores))
    }

    /// Equal for as long as it and the deny rules say the same about the folder's entries.
    pub fn fingerprint(&self, folder: &Folder) -> u64 {
        let ignores = self.ignores.as_ref().map(Ignores::fingerprint);
        let tracked = self.tracked.as_ref().map(|tracked| tracked.fingerprint);
        FixedState::default().hash_one((ignores, tracked, folder.access.rules_fingerprint()))
    }

    /// Equal for folders in which the same ignore lists apply, in any process.
    pub fn lists(&self) -> u64 {
        self.ignores.as_ref().map_or(u64::MAX, Ignores::fingerprint_of_lists)
    }

    pub fn wants_file(&self, scratch: &mut Vec<u8>, name: &[u8]) -> bool {
        self.ignores.as_ref().is_some_and(|ignores| !ignores.covers(scratch, name, false)) || self.tracks(name)
    }

    /// For a folder that looks like a git folder. One that the repository tracks, other than its own, is test data.
    pub fn is_test_data(&self, folder: &AbsPath) -> bool {
        self.tracked.as_ref().is_some_and(|tracked| *tracked.git_folder != *folder)
    }

    /// Whether git's index has the file with this very stat and content.
    pub fn is_staged_as(&self, name: &[u8], stat: &Stat, id: Id) -> bool {
        self.tracked.as_ref().is_some_and(|Tracked { index, range, shared, .. }| {
            let position = index.find(range, *shared, name);
            position.is_some_and(|at| index.entries()[at].id == id.for_git() && index.has_stat(at, stat))
        })
    }

    fn tracks(&self, name: &[u8]) -> bool {
        self.tracked.as_ref().is_some_and(|tracked| tracked.index.find(&tracked.range, tracked.shared, name).is_some())
    }

    /// `None` if nothing in the subfolder is wanted. A submodule is tracked by its own name.
    pub fn for_subfolder(&self, scratch: &mut Vec<u8>, name: &[u8]) -> Option<Self> {
        let ignores = self.ignores.as_ref().filter(|ignores| !ignores.covers(scratch, name, true));
        let tracked = self.tracked.as_ref().map(|outer| Tracked {
            range: outer.index.inside(&outer.range, outer.shared, name),
            shared: outer.shared + name.len() + 1,
            ..outer.clone()
        });
        let tracked = tracked.filter(|tracked| !tracked.range.is_empty());
        (ignores.is_some() || tracked.is_some() || self.tracks(name))
            .then(|| Self { ignores: ignores.map(|ignores| ignores.child(name)), tracked })
    }
}
