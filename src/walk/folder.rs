//! One step of a walk: open a folder, sift its entries, and queue what follows from them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Entry, Folder, LinkPolicy, Listing, Visitor, Walk};
use crate::error::{IoContext, Result};
use crate::scope::{Access, Candidate, Dir, FileId, Gate, Intent, Kind, LinkTarget, stat_file};

/// How many folders, across all walks, stay open for the sake of subfolders that are still to come.
const MOST_ANCHORS: usize = 48;

static ANCHORS: AtomicUsize = AtomicUsize::new(0);

pub enum Task<State> {
    Root { dir: Dir, gate: Gate, state: State },
    Enter { parent: Arc<Parent>, index: usize, link: Option<LinkTarget>, state: State },
    Visit { sifted: Arc<Sifted<State>>, run: Range<usize> },
}

pub struct Parent {
    /// Without it, subfolders are found again from the top.
    anchor: Option<Anchor>,
    gate: Arc<Gate>,
    listing: Arc<Listing>,
    /// The folders on the way here, when links could lead back to one.
    ancestry: Vec<FileId>,
}

struct Anchor(Arc<Dir>);

impl Anchor {
    fn try_hold(dir: &Arc<Dir>) -> Option<Self> {
        let taken = ANCHORS.fetch_update(Relaxed, Relaxed, |held| (held < MOST_ANCHORS).then_some(held + 1));
        taken.ok().map(|_| Self(dir.clone()))
    }
}

impl Drop for Anchor {
    fn drop(&mut self) {
        ANCHORS.fetch_sub(1, Relaxed);
    }
}

pub struct Sifted<State> {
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
            Task::Root { dir, gate, state } => {
                let listing = self.list(&dir, &gate)?;
                self.sift(worker, dir, gate, listing, Vec::new(), state)
            }
            Task::Enter { parent, index, link, state } => {
                let name = parent.listing.get(index).0;
                let gate = match &link {
                    Some(target) => self.call.scope.gate_through(&parent.gate, name, target)?,
                    None => parent.gate.child(name),
                };
                let dir = match parent.anchor.as_ref().filter(|_| link.is_none()) {
                    Some(anchor) => anchor.0.open_dir(name, Access::List).at(&gate.given),
                    None => {
                        self.call.scope.revisit(&gate.given, &gate.real).and_then(|place| place.open_dir(Access::List))
                    }
                };
                let ancestry = parent.ancestry.clone();
                drop(parent);
                match dir.and_then(|dir| Ok((self.list(&dir, &gate)?, dir))) {
                    Ok((listing, dir)) => self.sift(worker, dir, gate, listing, ancestry, state),
                    Err(error) => self.call.cancel.check().and_then(|()| self.visitor.unreadable(&gate.given, error)),
                }
            }
            Task::Visit { sifted, run } => self.visit(worker, &sifted, run),
        }
    }

    fn list(&self, dir: &Dir, gate: &Gate) -> Result<Arc<Listing>> {
        match self.uses_caches {
            true => Listing::recall_or_read(dir, &gate.given, &self.call.cancel),
            false => Listing::read(dir, &gate.given, &self.call.cancel).map(Arc::new),
        }
    }

    fn visit(&self, worker: &mut V::Worker, sifted: &Sifted<V::State>, run: Range<usize>) -> Result<()> {
        let entries: Vec<Entry> = sifted.visited[run].iter().map(|pick| pick.entry(&sifted.folder.listing)).collect();
        self.visitor.visit(worker, &sifted.folder, &sifted.state, &entries)
    }

    fn sift(
        &self,
        worker: &mut V::Worker,
        dir: Dir,
        mut gate: Gate,
        listing: Arc<Listing>,
        mut ancestry: Vec<FileId>,
        mut state: V::State,
    ) -> Result<()> {
        if self.links == LinkPolicy::Follow {
            let id = stat_file(dir.as_file()).at(&gate.given)?.id;
            if ancestry.contains(&id) {
                return Ok(());
            }
            ancestry.push(id);
        }
        self.call.scope.load_rules(&mut gate, &dir, |name| listing.kind_of(name))?;
        let folder = Folder { dir: Arc::new(dir), gate: Arc::new(gate), listing, uses_caches: self.uses_caches };
        self.visitor.enter(&folder, &mut state)?;

        let (mut visited, mut entered) = (Vec::new(), Vec::new());
        for (pick, choice) in self.admitted(worker, &folder, &state)? {
            let is_sealed = V::INTENT == Intent::Read && self.call.scope.is_sealed(folder.listing.get(pick.index).0);
            if let Some(state) = choice.enter.filter(|_| !is_sealed) {
                entered.push((pick.index, pick.link.as_deref().cloned(), state));
            }
            visited.extend(choice.visit.then_some(pick));
        }
        let runs = runs(&folder.listing, &visited, entered.iter().map(|(index, ..)| *index), V::LONGEST_RUN);

        if !entered.is_empty() {
            let anchor = Anchor::try_hold(&folder.dir);
            let parent =
                Arc::new(Parent { anchor, gate: folder.gate.clone(), listing: folder.listing.clone(), ancestry });
            let enter = |(index, link, state)| Task::Enter { parent: parent.clone(), index, link, state };
            self.crew.push_later(entered.into_iter().rev().map(enter));
        }
        let sifted = Sifted { folder, state, visited };
        if sifted.visited.len() <= V::LONGEST_RUN {
            return runs.into_iter().try_for_each(|run| self.visit(worker, &sifted, run));
        }
        let sifted = Arc::new(sifted);
        self.crew.push_next(runs.into_iter().rev().map(|run| Task::Visit { sifted: sifted.clone(), run }));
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
                let Some(target) = scope.link_target(&folder.gate, &folder.dir, name) else { continue };
                pick.link = Some(Box::new(target));
            }
            let choice = self.visitor.choose(worker, folder, state, &Entry { name, kind, link: pick.link.as_deref() });
            if choice.visit || choice.enter.is_some() {
                chosen.push((pick, choice));
            }
        }
        if !scope.denies_entries(V::INTENT) {
            return Ok(chosen);
        }
        let candidates: Vec<Candidate> = chosen
            .iter()
            .map(|(pick, choice)| {
                let Entry { name, kind, link } = pick.entry(&folder.listing);
                Candidate { name, is_folder: kind == Kind::Directory || choice.enter.is_some(), link }
            })
            .collect();
        let denied = scope.deny_entries(&folder.gate, &candidates, V::INTENT)?;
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
