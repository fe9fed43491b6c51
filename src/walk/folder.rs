//! One step of a walk: open a folder, sift its entries, and queue what follows from them.

use std::ops::Range;
use std::sync::Arc;

use super::source::{self, LazyDir};
use super::work_queue::Permit;
use super::{Entry, Folder, LinkPolicy, Listing, Live, Visitor, Walk};
use crate::error::{IoContext, Result};
use crate::index::Node;
use crate::os::{Dir, FileId, Kind, stat_file};
use crate::scope::{Candidate, DirAccess, Intent, LinkTarget};

/// How many folders, across all walks, stay open for the sake of subfolders that are still to come.
const MOST_OPEN_PARENTS: usize = 48;

pub enum Task<State> {
    Root { dir: LazyDir, access: DirAccess, node: Option<Arc<Node>>, state: State },
    Enter { parent: Arc<Parent>, index: usize, link: Option<Box<LinkTarget>>, state: State },
    Visit { selected: Arc<Selected<State>>, run: Range<usize> },
}

pub struct Parent {
    /// Without it, subfolders are found again from the top.
    dir: Option<(Arc<Dir>, Permit)>,
    access: Arc<DirAccess>,
    listing: Arc<Listing>,
    node: Option<Arc<Node>>,
    /// The folders on the way here, when links could lead back to one.
    ancestry: Vec<FileId>,
}

pub struct Selected<State> {
    folder: Folder,
    state: State,
    visited: Vec<Pick>,
}

struct Chosen<State> {
    visited: Vec<Pick>,
    entered: Vec<(Pick, State)>,
}

#[derive(Clone)]
struct Pick {
    index: usize,
    link: Option<Box<LinkTarget>>,
}

impl Pick {
    fn entry<'a>(&'a self, listing: &'a Listing) -> Entry<'a> {
        let (name, kind) = listing.get(self.index);
        Entry { index: self.index, name, kind, link: self.link.as_deref() }
    }
}

impl<V: Visitor> Walk<'_, V> {
    pub(super) fn perform(&self, worker: &mut V::Worker, task: Task<V::State>) -> Result<()> {
        self.call.cancel.check()?;
        match task {
            Task::Root { dir, access, node, state } => {
                let listed = self.list(&access, &dir, node)?;
                self.select(worker, dir, access, listed, Vec::new(), state)
            }
            Task::Enter { parent, index, link, state } => {
                let name = parent.listing.get(index).0;
                if self.visitor.is_needless(&state, || parent.access.given().join(name)) {
                    return Ok(());
                }
                let above_in_index = parent.node.clone().filter(|_| link.is_none());
                let node = above_in_index.as_ref().and_then(|above| above.child(name));
                let wants = |real: &_, snapshot: &_| self.visitor.may_want(real, snapshot);
                if self.visitor.may_pass_over(&state)
                    && node.as_ref().is_some_and(|node| !node.is_wanted(self.number, &wants))
                {
                    self.visitor.passed_over(&state);
                    return Ok(());
                }
                let access = match &link {
                    Some(target) => self.call.scope.dir_access_through(&parent.access, name, target)?,
                    None => parent.access.child(name),
                };
                let above = parent.dir.as_ref().filter(|_| link.is_none()).map(|(dir, _)| dir.clone());
                let dir = LazyDir::below(self.call, above);
                let ancestry = parent.ancestry.clone();
                drop(parent);
                let node = match above_in_index.filter(|_| self.adopts) {
                    Some(above) => node
                        .filter(|node| self.live(node.clone(), &access, &dir).is_some())
                        .or_else(|| above.adopt(access.real(), dir.open(&access).ok()?)),
                    None => node,
                };
                match self.list(&access, &dir, node) {
                    Ok(listed) => self.select(worker, dir, access, listed, ancestry, state),
                    Err(error) => {
                        self.call.cancel.check().and_then(|()| self.visitor.unreadable(access.given(), error))
                    }
                }
            }
            Task::Visit { selected, run } => self.visit(worker, &selected, run),
        }
    }

    fn live(&self, node: Arc<Node>, access: &DirAccess, dir: &LazyDir) -> Option<Live> {
        let snapshot = node.snapshot(|| dir.open(access).ok().map(Arc::as_ref), &self.call.cancel)?;
        Some(Live { node, snapshot })
    }

    fn list(&self, access: &DirAccess, dir: &LazyDir, node: Option<Arc<Node>>) -> Result<(Arc<Listing>, Option<Live>)> {
        if V::OPENS_FOLDERS {
            dir.open(access)?;
        }
        match node.and_then(|node| self.live(node, access, dir)) {
            Some(live) => Ok((live.snapshot.listing.clone(), Some(live))),
            None => Ok((source::list(self.call, access, dir, self.uses_caches)?, None)),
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
        (listing, live): (Arc<Listing>, Option<Live>),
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
        let folder = Folder { dir, access: Arc::new(access), listing, uses_caches: self.uses_caches, live };
        self.visitor.enter(&folder, &mut state)?;

        let Chosen { visited, entered } = self.admitted(worker, &folder, &state)?;
        let runs = runs(&folder.listing, &visited, entered.iter().map(|(pick, _)| pick.index), V::LONGEST_RUN);

        if !entered.is_empty() {
            let node = folder.live.as_ref().map(|live| live.node.clone());
            // Most subfolders of an indexed folder are never opened.
            let is_worth_holding = node.is_none() || folder.dir.is_open();
            let permit =
                is_worth_holding.then(|| Permit::take(&self.call.engine.open_parents, MOST_OPEN_PARENTS)).flatten();
            let dir = permit.and_then(|permit| Some((folder.dir().ok()?.clone(), permit)));
            let parent = Arc::new(Parent {
                dir,
                access: folder.access.clone(),
                listing: folder.listing.clone(),
                node,
                ancestry,
            });
            let enter = |(Pick { index, link }, state)| Task::Enter { parent: parent.clone(), index, link, state };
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
    fn admitted(&self, worker: &mut V::Worker, folder: &Folder, state: &V::State) -> Result<Chosen<V::State>> {
        let scope = &self.call.scope;
        let (mut visited, mut entered) = (Vec::with_capacity(folder.listing.len()), Vec::new());
        let (may_deny, mut chosen) = (scope.may_deny_entries(&folder.access, V::INTENT), Vec::new());
        for (index, (name, kind)) in folder.listing.iter().enumerate() {
            self.call.cancel.check()?;
            let mut pick = Pick { index, link: None };
            if kind == Kind::Symlink && self.links != LinkPolicy::Ignore {
                let Some(target) = scope.link_target(&folder.access, folder.dir()?, name)? else { continue };
                pick.link = Some(Box::new(target));
            }
            let choice = self.visitor.choose(worker, folder, state, &pick.entry(&folder.listing));
            if may_deny && (choice.visit || choice.enter.is_some()) {
                chosen.push((pick.clone(), kind == Kind::Directory || choice.enter.is_some()));
            }
            if let Some(state) = choice.enter.filter(|_| V::INTENT != Intent::Read || !scope.is_sealed(name)) {
                entered.push((pick.clone(), state));
            }
            if choice.visit {
                visited.push(pick);
            }
        }
        if !chosen.is_empty() {
            let candidates = chosen.iter().map(|(pick, is_folder)| Candidate {
                name: folder.listing.get(pick.index).0,
                is_folder: *is_folder,
                link: pick.link.as_deref(),
            });
            let verdicts = scope.deny_entries(&folder.access, &candidates.collect::<Vec<_>>(), V::INTENT)?;
            let denied: Vec<usize> = chosen
                .iter()
                .zip(verdicts)
                .filter(|(_, is_denied)| *is_denied)
                .map(|((pick, _), _)| pick.index)
                .collect();
            if !denied.is_empty() {
                self.visitor.denied(folder)?;
                visited.retain(|pick| denied.binary_search(&pick.index).is_err());
                entered.retain(|(pick, _)| denied.binary_search(&pick.index).is_err());
            }
        }
        Ok(Chosen { visited, entered })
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
