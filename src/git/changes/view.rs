//! The state of a working tree, limited to one path and to what the scope admits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use gix::ObjectId;
use makaio_patch::Mode;
use schemars::JsonSchema;
use serde::Serialize;

use super::disk::{Found, WorkingFiles};
use super::scan::{Findings, Trust, scan};
use super::staged::{Delta, Staged};
use crate::call::Call;
use crate::discovery::{Layout, has_dot_git};
use crate::error::{Error, Reason, Result};
use crate::git::repository::Repository;
use crate::git::repository::index::Index;
use crate::git::{Blob, ChangeKind, Filter};
use crate::json::fitting;
use crate::os::Kind;
use crate::path::{self, AbsPath, Named, is_normal};
use crate::scope::{Links, ResolvedPath};

/// A submodule may hold submodules, but not without end.
const DEEPEST_SUBMODULE: usize = 32;

pub struct RepoView<'a> {
    pub call: &'a Call,
    pub repository: Repository,
    pub index: Index,
    pub resolved: ResolvedPath,
    depth: usize,
    /// What it could not read, as shown.
    unreadable: RefCell<BTreeMap<String, Reason>>,
}

/// What an answer says about the things that it leaves out.
#[derive(Default, JsonSchema, Serialize)]
pub struct Omissions {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'static str>,
}

#[derive(JsonSchema, Serialize)]
struct Skipped {
    path: String,
    #[schemars(with = "String")]
    reason: Reason,
}

/// How the disk differs from the index.
#[derive(Default)]
pub struct Unstaged {
    /// By path, the kind of change.
    pub changed: BTreeMap<Vec<u8>, ChangeKind>,
    pub untracked: Vec<Vec<u8>>,
}

impl<'a> RepoView<'a> {
    pub fn of_path(call: &'a Call, path: &[u8]) -> Result<Self> {
        // A tracked link is a file of its own, but the way to the working folder is followed.
        let links = if call.scope.cwd().resolve(path)?.holds(call.scope.cwd()) { Links::Follow } else { Links::Keep };
        let resolved = call.scope.resolve(path, links)?;
        let start =
            if resolved.kind() == Some(Kind::Directory) { resolved.real().clone() } else { resolved.real().parent() };
        let layout = Layout::discover(&start, &call.scope)?;
        Self::new(call, Repository::open(layout)?, resolved)
    }

    pub fn new(call: &'a Call, repository: Repository, resolved: ResolvedPath) -> Result<Self> {
        Ok(Self {
            index: Index::load(&call.engine.cache, &repository, &call.cancel)?,
            call,
            repository,
            resolved,
            depth: 0,
            unreadable: RefCell::default(),
        })
    }

    /// The surveyed path, relative to the repository.
    pub fn under(&self) -> &[u8] {
        self.resolved.real().after(self.repository.layout.root.len())
    }

    fn below_start<'path>(&self, path: &'path [u8]) -> &'path [u8] {
        let rest = &path[self.under().len()..];
        rest.strip_prefix(b"/").unwrap_or(rest)
    }

    /// A path of the repository, relative to the working folder.
    pub fn name(&self, path: &[u8]) -> Named {
        Named::new(&path::relative(self.call.scope.cwd(), &self.resolved.given().join(self.below_start(path))))
    }

    /// Fails for a path that is neither on disk nor known to git, which is most likely a typo.
    pub fn require_known(&self, has_results: bool) -> Result<()> {
        let index = &self.index.state;
        let is_tracked =
            index.lookup(self.under()).is_some() || !index.inside(&index.all(), 0, self.under()).is_empty();
        if has_results || is_tracked { Ok(()) } else { self.call.scope.existing(&self.resolved).map(drop) }
    }

    /// A submodule is judged as a folder.
    fn admitted<Item>(
        &self,
        mut items: Vec<Item>,
        path_of: impl Fn(&Item) -> &[u8],
        is_submodule: impl Fn(&Item) -> bool,
    ) -> Result<Vec<Item>> {
        if !items.iter().all(|item| is_normal(path_of(item))) {
            return Err(Error::git_unsupported("The git index is corrupt: it holds a path that is not valid"));
        }
        // If the working folder replaced a tracked file, that file is not in it.
        items.retain(|item| path_of(item) != self.under() || self.resolved.given() != self.call.scope.cwd());
        let mut verdicts = loop {
            let paths: Vec<_> =
                items.iter().map(|item| (self.below_start(path_of(item)), is_submodule(item))).collect();
            match self.call.scope.admits_below(&self.resolved, &paths) {
                Ok(verdicts) => break verdicts.into_iter(),
                // The rules in a closed folder are not known, so nothing in it is shown.
                Err(error) => {
                    let (folder, count) = (error.path().unwrap_or_default().to_owned(), items.len());
                    if error.reason() == Reason::OsDenied {
                        items.retain(|item| !Path::new(&self.shown(path_of(item))).starts_with(&folder));
                    }
                    if items.len() == count {
                        return Err(error);
                    }
                    self.unreadable.borrow_mut().insert(folder, Reason::OsDenied);
                }
            }
        };
        items.retain(|_| verdicts.next() == Some(true));
        Ok(items)
    }

    fn shown(&self, path: &[u8]) -> String {
        self.resolved.given().join(self.below_start(path)).shown()
    }

    /// Notes a file that the system would not let the call read, and passes on any other failure.
    pub fn skip(&self, path: &[u8], error: Error) -> Result<()> {
        if error.reason() != Reason::OsDenied {
            return Err(error);
        }
        let (shown, mut unreadable) = (self.shown(path), self.unreadable.borrow_mut());
        if !Path::new(&shown).ancestors().any(|above| unreadable.contains_key(&*above.to_string_lossy())) {
            unreadable.insert(shown, Reason::OsDenied);
        }
        Ok(())
    }

    pub fn skip_too_large(&self, path: &[u8]) {
        self.unreadable.borrow_mut().insert(self.shown(path), Reason::FileTooLarge);
    }

    pub fn omissions(&self, is_empty: bool) -> Omissions {
        let Call { scope, budget, .. } = self.call;
        let relative =
            |path: &String| path::relative(scope.cwd(), &AbsPath::parse(path.as_bytes()).unwrap_or_default());
        let skipped = |(path, &reason)| Skipped { path: String::from_utf8_lossy(&relative(path)).into(), reason };
        let unreadable = self.unreadable.borrow();
        let mut skipped: Vec<_> = unreadable.iter().map(skipped).collect();
        skipped
            .truncate(fitting(&skipped, budget.response_bytes.map_or(budget.heap_bytes, |budget| budget / 4)).max(1));
        Omissions { skipped, note: scope.note_on_denied_files().filter(|_| is_empty) }
    }

    /// Conflicts are among these.
    pub fn staged(&self, base: Option<ObjectId>) -> Result<Vec<Delta>> {
        let tree = self.repository.tree_of(base)?;
        let staged =
            Staged::of(&self.call.engine.cache, &self.repository, &self.index, tree, self.under(), &self.call.cancel)?;
        let is_submodule = |delta: &Delta| delta.old.iter().chain(&delta.new).any(|blob| blob.mode == Mode::Submodule);
        self.admitted(staged.deltas(self.under()).cloned().collect(), |delta| &delta.path, is_submodule)
    }

    pub fn disk(&self) -> Result<WorkingFiles<'_>> {
        WorkingFiles::new(self.call, &self.repository, &self.index.state)
    }

    pub fn unstaged(&self, disk: &mut WorkingFiles, trust: Trust) -> Result<Unstaged> {
        let Findings { suspects, untracked, unreadable } =
            scan(self.call, &self.repository, &self.index, &self.resolved, trust)?;
        self.unreadable.borrow_mut().extend(unreadable.iter().map(|path| (path.shown(), Reason::OsDenied)));
        let suspects = suspects.into_iter().map(|position| (position, self.index.state.path(position))).collect();
        let mut changed = BTreeMap::new();
        for (position, path) in
            self.admitted(suspects, |suspect| suspect.1, |suspect| self.index.state.mode(suspect.0) == Mode::Submodule)?
        {
            match self.judge(disk, position) {
                Err(error) if trust == Trust::StatOrFlags => self.skip(path, error)?,
                judged => changed.extend(judged?.map(|kind| (path.to_vec(), kind))),
            }
        }
        Ok(Unstaged { changed, untracked })
    }

    fn judge(&self, disk: &mut WorkingFiles, position: usize) -> Result<Option<ChangeKind>> {
        let index = &self.index.state;
        let path = index.path(position);
        let (blob, found) = match (index.blob(position), disk.find(path)?) {
            (Some(blob), Some(found)) if blob.mode == found.mode => (blob, found),
            (_, None) => return Ok(Some(ChangeKind::Deleted)),
            (blob, Some(found)) => return Ok(Some(ChangeKind::between(blob.map(|blob| blob.mode), Some(found.mode)))),
        };
        if blob.mode == Mode::Submodule {
            return Ok(self.has_submodule_changed(path, &found, blob)?.then_some(ChangeKind::Modified));
        }
        // Git takes a new size as a change unseen, also when only line endings differ.
        let stored_size = index.entries()[position].stat.size;
        let is_resized = stored_size != 0 && stored_size != found.stat.size as u32;
        Ok(match disk.filter(path, &found)? {
            Filter::External => Some(ChangeKind::Unverified),
            Filter::Lfs { .. } if disk.is_pointed_at(path, &found, blob)? => None,
            Filter::None if is_resized => Some(ChangeKind::Modified),
            _ => (disk.id(path, &found)? != blob.id).then_some(ChangeKind::Modified),
        })
    }

    /// `None` if it is not checked out.
    pub fn submodule(&self, path: &[u8], found: &Found) -> Result<Option<Self>> {
        if !has_dot_git(found.resolved.real()) {
            return Ok(None);
        }
        if self.depth >= DEEPEST_SUBMODULE {
            return Err(Error::git_unsupported("Submodules are nested too deeply"));
        }
        let repository = Repository::open(Layout::at(found.resolved.real(), &self.call.scope)?)?;
        let resolved = found.resolved.clone().shown_as(self.resolved.given().join(self.below_start(path)));
        Ok(Some(Self { depth: self.depth + 1, ..Self::new(self.call, repository, resolved)? }))
    }

    fn has_submodule_changed(&self, path: &[u8], found: &Found, blob: Blob) -> Result<bool> {
        let ignored = self.ignored_in_submodule(path)?;
        let Some(submodule) = (ignored != b"all").then(|| self.submodule(path, found)).transpose()?.flatten() else {
            return Ok(false);
        };
        let head = submodule.repository.head()?.commit;
        if head.is_some_and(|head| head != blob.id) || ignored == b"dirty" {
            return Ok(head.is_some_and(|head| head != blob.id));
        }
        let unstaged = submodule.unstaged(&mut submodule.disk()?, Trust::StatOrFlags)?;
        Ok(!unstaged.changed.is_empty()
            || (ignored != b"untracked" && !unstaged.untracked.is_empty())
            || !submodule.staged(head)?.is_empty())
    }

    /// The submodule's `ignore` setting.
    fn ignored_in_submodule(&self, path: &[u8]) -> Result<Vec<u8>> {
        let config = self.repository.gix.config_snapshot();
        let modules = crate::discovery::parse_config(&self.repository.layout.root.join(b".gitmodules"))?;
        let sections = modules.iter().filter_map(|modules| modules.sections_by_name("submodule")).flatten();
        let own = sections.filter(|section| section.value("path").is_some_and(|named| **named == *path)).find_map(
            |section| {
                config
                    .plumbing()
                    .string_by("submodule", section.header().subsection_name(), "ignore")
                    .or_else(|| section.value("ignore"))
            },
        );
        Ok(own.or_else(|| config.string("diff.ignoreSubmodules")).map_or(Vec::new(), |value| value.to_vec()))
    }
}
