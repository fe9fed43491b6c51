//! `find_files`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use bstr::ByteSlice;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::fuzzy::{InFolder, Query, Scorer};
use super::glob::Lists;
use super::notes;
use super::ranking::WAY_OUT;
use super::selection::{Options, Request, Selection, State, Type};
use super::summary::{Fields, Summary, Totals};
use crate::answer::{Answer, Rows};
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::{Error, Result};
use crate::index::Snapshot;
use crate::json::json_len;
use crate::operation::{Operation, Run, path_or_cwd};
use crate::path::AbsPath;
use crate::scope::{Links, ResolvedPath};
use crate::walk::{self, Choice, Entry, Folder, Visitor};

const DEFAULT_LIMIT: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub struct FindFiles {
    query: String,
    path: Option<String>,
    limit: Option<usize>,
    r#type: Option<Type>,
    #[serde(default)]
    include_ignored: bool,
}

impl Operation for FindFiles {
    type Output = Fields<Lists>;

    fn paths(&self) -> Vec<Vec<u8>> {
        path_or_cwd(self.path.as_deref())
    }

    fn lane(&self) -> Lane {
        Lane::Long
    }
}

impl Run for FindFiles {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Fields<Lists>>> {
        let options = Options { include_ignored: self.include_ignored, ..Options::default() };
        let (folder, wanted) = (self.path.as_deref().unwrap_or_default(), self.r#type.unwrap_or(Type::File));
        let request = Request { folder, wanted, ..Request::everything(&options) };
        let folder = call.scope.resolve(request.folder.as_bytes(), Links::Follow)?;
        call.scope.existing(&folder)?;
        folder.require_folder()?;
        let finder = Finder {
            call,
            query: Query::parse(below(&self.query, &folder))?,
            selection: Selection::new(call, &request)?,
            wanted: request.wanted,
            root_len: folder.real().len(),
            limit: self.limit.unwrap_or(DEFAULT_LIMIT),
            best: Mutex::default(),
            least_class: AtomicU32::new(0),
            totals: Totals::default(),
        };
        if let Some((root, state)) = finder.selection.start(call, folder)? {
            walk::walk(call, &root, finder.selection.link_policy(true), &finder, (state, InFolder::default()))?;
        }

        if finder.totals.total() == 0 {
            notes::refuse_denied_folder(call, &request)?;
        }
        let notes = if finder.totals.total() == 0 { notes::left_out_by_rule(call, &request) } else { Vec::new() };
        let mut summary = Summary::new(&call.budget, Lists::default(), finder.totals, notes);
        for (_, path) in finder.best.into_inner().into_sorted_vec() {
            if !summary.admit(|| json_len(&path) + 2)? {
                break;
            }
            summary.rows.text(&path);
        }
        let total = summary.total();
        summary.finish(total)
    }
}

/// A query that is pasted from a stack trace starts with the searched folder's own path.
fn below<'a>(query: &'a str, folder: &ResolvedPath) -> &'a str {
    let query = query.trim_start().trim_start_matches("file://");
    let rest = |path: &AbsPath| query.strip_prefix(&path.shown())?.strip_prefix(['/', '\\']);
    rest(folder.given()).or_else(|| rest(folder.real())).unwrap_or(query)
}

/// The best sorts first: by class, by score, and then by the shortest name and folder.
type Rank = (Reverse<u32>, Reverse<u32>, usize, usize);

struct Finder<'a> {
    call: &'a Call,
    query: Query,
    selection: Selection,
    wanted: Type,
    root_len: usize,
    limit: usize,
    /// With the worst on top.
    best: Mutex<BinaryHeap<(Rank, String)>>,
    /// The class of the worst, once the page is full.
    least_class: AtomicU32,
    totals: Totals,
}

#[derive(Default)]
struct Worker {
    scratch: Vec<u8>,
    path: String,
    scorer: Option<Scorer>,
    /// The worst on the page when this thread last looked. The page only gets better, so whatever is worse is out.
    worst: Option<Rank>,
}

impl Finder<'_> {
    fn keep(&self, worker: &mut Worker, folder: &Folder, name: &[u8], class: u32) -> Result<()> {
        let (above, name) = (folder.access.real().after(self.root_len), name.to_str_lossy());
        worker.path.clear();
        worker.path.extend([&*above.to_str_lossy(), if above.is_empty() { "" } else { "/" }, &name]);
        let score = worker.scorer.get_or_insert_with(|| self.query.scorer()).score(&worker.path, &name, class);
        let rank = (Reverse(class), Reverse(score), name.len(), above.len());
        if worker.worst.is_some_and(|worst| rank > worst) {
            return Ok(());
        }
        let (path, mut best) = (folder.shown_prefix() + &name, self.best.lock());
        self.call.budget.check_heap(Rows::cost_of(best.len(), best.len() * path.len()), WAY_OUT)?;
        best.push((rank, path));
        if best.len() > self.limit {
            best.pop();
            worker.worst = best.peek().map(|(rank, _)| *rank);
            self.least_class.store(worker.worst.map_or(0, |(Reverse(class), ..)| class), Relaxed);
        }
        Ok(())
    }
}

impl Visitor for Finder<'_> {
    type State = (State, InFolder);
    type Worker = Worker;
    const LONGEST_RUN: usize = 512;

    fn may_want(&self, real: &AbsPath, snapshot: &Snapshot) -> bool {
        let folder = self.query.in_folder(real.after(self.root_len));
        let mut entries = snapshot.letters.iter().enumerate();
        entries.any(|(index, &letters)| {
            folder.may_match(letters) && self.query.class(&folder, snapshot.listing.get(index).0).is_some()
        })
    }

    fn may_pass_over(&self, _: &Self::State) -> bool {
        true
    }

    fn enter(&self, folder: &Folder, (state, in_folder): &mut Self::State) -> Result<()> {
        *in_folder = self.query.in_folder(folder.access.real().after(self.root_len));
        self.selection.enter(folder, state)
    }

    fn choose(
        &self,
        worker: &mut Worker,
        folder: &Folder,
        (state, in_folder): &Self::State,
        entry: &Entry,
    ) -> Choice<Self::State> {
        let may_match = folder.live.as_ref().is_none_or(|live| in_folder.may_match(live.snapshot.letters[entry.index]));
        if !may_match && entry.kind != crate::os::Kind::Directory {
            return Choice::SKIP;
        }
        let wants = |_| may_match && self.wanted.includes(entry.target_kind());
        let Choice { visit, enter } = self.selection.choose(&mut worker.scratch, state, entry, wants);
        Choice { visit, enter: enter.map(|state| (state, InFolder::default())) }
    }

    fn visit(
        &self,
        worker: &mut Worker,
        folder: &Folder,
        (_, in_folder): &Self::State,
        entries: &[Entry],
    ) -> Result<()> {
        let mut matches = 0;
        for Entry { name, .. } in entries {
            let Some(class) = self.query.class(in_folder, name) else { continue };
            matches += 1;
            if class >= self.least_class.load(Relaxed) {
                self.keep(worker, folder, name, class)?;
            }
        }
        self.totals.count(matches);
        Ok(())
    }

    fn unreadable(&self, path: &AbsPath, error: Error) -> Result<()> {
        self.totals.skip(path, error)
    }
}
