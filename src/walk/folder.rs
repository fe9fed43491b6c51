//! One step of a walk: open a folder, sift its entries, and queue what follows from them.

use std::ops::Range;
use std::sync::Arc;

use super::source::LazyDir;
use super::work_queue::Permit;
use super::{Entry, Folder, LinkPolicy, Listing, Visitor, Walk};
use crate::error::{IoContext, Result};
use crate::os::{Dir, FileId, Kind, stat_file};
use crate::scope::{Candidate, DirAccess, Intent, LinkTarget};

/// How many folders, across all walks, stay open for the sake of subfolders that are still to come.
const MOST_OPEN_PARENTS: usize = 48;

pub enum Task<State> {
    Root { dir: LazyDir, access: DirAccess, state: State },
    Enter { parent: Arc<Parent>, index: usize, link: Option<LinkTarget>, state: State },
    Visit { selected: Arc<Selected<State>>, run: Range<usize> },
}

pub struct Parent {
    /// Without it, subfolders are found again from the top.
    dir: Option<(Arc<Dir>, Permit)>,
    access: Arc<DirAccess>,
    listing: Arc<Listing>,
    /// The folders on the way here, when links could lead back to one.
    ancestry: Vec<FileId>,
}

pub struct Selected<State> {
    folder: Folder,
    state: State,
    visited: Vec<Pick>,
}

struct Pick {
    index: usize,
    link: Option<Box<LinkTarget>>,
}

impl Pick {
    fn entry<'a>(&'a self, listing: &'a Listing) -> Entry<'a> {
        let (name, kind) = listing.get(self.index);
        Entry { name, kind, link: self.link.as_deref() }
    }
}

impl<V: Visitor> Walk<'_, V> {
    pub(super) fn perform(&self, worker: &mut V::Worker, task: Task<V::State>) -> Result<()> {
        self.call.cancel.check()?;
        match task {
            Task::Root { dir, access, state } => {
                let listing = self.source.list(self.call, &access, &dir)?;
                self.select(worker, dir, access, listing, Vec::new(), state)
            }
            Task::Enter { parent, index, link, state } => {
                let name = parent.listing.get(index).0;
                let access = match &link {
                    Some(target) => self.call.scope.dir_access_through(&parent.access, name, target)?,
                    None => parent.access.child(name),
                };
                let above = parent.dir.as_ref().filter(|_| link.is_none()).map(|(dir, _)| dir.clone());
                let dir = LazyDir::below(self.call, above);
                let ancestry = parent.ancestry.clone();
                drop(parent);
                match self.source.list(self.call, &access, &dir) {
                    Ok(listing) => self.select(worker, dir, access, listing, ancestry, state),
                    Err(error) => {
                        self.call.cancel.check().and_then(|()| self.visitor.unreadable(access.given(), error))
                    }
                }
            }
            Task::Visit { selected, run } => self.visit(worker, &selected, run),
        }
    }

    fn visit(&self, worker: &mut V::Worker, selected: &Selected<V::State>, run: Range<usize>) -> Result<()> {
        let entries: Vec<Entry> =
            selected.visited[run].iter().map(|pick| pick.entry(&selected.folder.listing)).collect();
        self.visitor.visit(worker, &selected.folder, &selected.state, &entries)
    }

    fn select(
        &self,
        worker: &mut V::Worker,
        dir: LazyDir,
        mut access: DirAccess,
        listing: Arc<Listing>,
        mut ancestry: Vec<FileId>,
        mut state: V::State,
    ) -> Result<()> {
        if self.links == LinkPolicy::Follow {
            let id = stat_file(dir.open(&access)?.as_file()).at(access.given())?.id;
            if ancestry.contains(&id) {
                return Ok(());
            }
            ancestry.push(id);
        }
        self.call.scope.load_rules(
            &mut access,
            |name| listing.kind_of(name).is_some(),
            |access| dir.open(access).map(Arc::as_ref),
        )?;
        let folder = Folder { dir, access: Arc::new(access), listing, uses_caches: self.source.uses_caches() };
        self.visitor.enter(&folder, &mut state)?;

        let (mut visited, mut entered) = (Vec::new(), Vec::new());
        for (pick, choice) in self.admitted(worker, &folder, &state)? {
            let is_sealed = V::INTENT == Intent::Read && self.call.scope.is_sealed(folder.listing.get(pick.index).0);
            if let Some(state) = choice.enter.filter(|_| !is_sealed) {
                entered.push((pick.index, pick.link.as_deref().cloned(), state));
            }
            if choice.visit {
                visited.push(pick);
            }
        }
        let runs = runs(&folder.listing, &visited, entered.iter().map(|(index, ..)| *index), V::LONGEST_RUN);

        if !entered.is_empty() {
            let permit = Permit::take(&self.call.engine.open_parents, MOST_OPEN_PARENTS);
            let dir = permit.and_then(|permit| Some((folder.dir().ok()?.clone(), permit)));
            let parent =
                Arc::new(Parent { dir, access: folder.access.clone(), listing: folder.listing.clone(), ancestry });
            let enter = |(index, link, state)| Task::Enter { parent: parent.clone(), index, link, state };
            self.work_queue.push_later(entered.into_iter().rev().map(enter));
        }
        let selected = Selected { folder, state, visited };
        if selected.visited.len() <= V::LONGEST_RUN {
            return runs.into_iter().try_for_each(|run| self.visit(worker, &selected, run));
        }
        let selected = Arc::new(selected);
        self.work_queue.push_next(runs.into_iter().rev().map(|run| Task::Visit { selected: selected.clone(), run }));
        Ok(())
    }

    /// The entries that the visitor wants and the scope allows.
    fn admitted(
        &self,
        worker: &mut V::Worker,
        folder: &Folder,
        state: &V::State,
    ) -> Result<Vec<(Pick, super::Choice<V::State>)>> {
        let scope = &self.call.scope;
        let mut chosen = Vec::with_capacity(folder.listing.len());
        for index in 0..folder.listing.len() {
            self.call.cancel.check()?;
            let (name, kind) = folder.listing.get(index);
            let mut pick = Pick { index, link: None };
            if kind == Kind::Symlink && self.links != LinkPolicy::Ignore {
                let Some(target) = scope.link_target(&folder.access, folder.dir()?, name)? else { continue };
                pick.link = Some(Box::new(target));
            }
            let choice = self.visitor.choose(worker, folder, state, &Entry { name, kind, link: pick.link.as_deref() });
            if choice.visit || choice.enter.is_some() {
                chosen.push((pick, choice));
            }
        }
        if !scope.may_deny_entries(&folder.access, V::INTENT) {
            return Ok(chosen);
        }
        let candidates: Vec<Candidate> = chosen
            .iter()
            .map(|(pick, choice)| {
                let Entry { name, kind, link } = pick.entry(&folder.listing);
                Candidate { name, is_folder: kind == Kind::Directory || choice.enter.is_some(), link }
            })
            .collect();
        let denied = scope.deny_entries(&folder.access, &candidates, V::INTENT)?;
        if denied.contains(&true) {
            self.visitor.denied(folder)?;
            let mut denied = denied.into_iter();
            chosen.retain(|_| denied.next() == Some(false));
        }
        Ok(chosen)
    }
}

/// Cuts `visited` wherever the paths inside an entered subfolder would sort, and into pieces that threads can share.
fn runs(
    listing: &Listing,
    visited: &[Pick],
    entered: impl Iterator<Item = usize>,
    longest: usize,
) -> Vec<Range<usize>> {
    let mut cuts: Vec<usize> = entered
        .map(|index| {
            let subfolder = listing.get(index).0;
            visited.partition_point(|pick| {
                let name = listing.get(pick.index).0;
                pick.index <= index || name.strip_prefix(subfolder).is_some_and(|rest| rest < &b"/"[..])
            })
        })
        .chain((0..visited.len()).step_by(longest))
        .chain([visited.len()])
        .collect();
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
