//! `glob_files`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::notes;
use super::ranking::{Ranking, Weight};
use super::selection::{Options, Request, Selection, State, Type};
use super::summary::{Fields, Summary, Totals};
use crate::answer::{Answer, InRows, Rows, Window};
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::{Error, Result};
use crate::globs::Syntax;
use crate::index::Snapshot;
use crate::json::json_len;
use crate::operation::{Operation, Run, path_or_cwd};
use crate::path::{self, AbsPath};
use crate::scope::Links;
use crate::walk::{self, Choice, Entry, Folder, Visitor};

#[derive(Deserialize, JsonSchema)]
pub struct GlobFiles {
    pattern: String,
    cwd: Option<String>,
    r#type: Option<Type>,
    sort: Option<Sort>,
    #[serde(default)]
    case_insensitive: bool,
    #[serde(flatten)]
    window: Window,
    #[serde(flatten)]
    options: Options,
}

#[derive(Default, JsonSchema, Serialize)]
pub struct Lists {
    paths: InRows<String>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Sort {
    Path,
    Modified,
}

impl Operation for GlobFiles {
    type Output = Fields<Lists>;

    fn paths(&self) -> Vec<Vec<u8>> {
        path_or_cwd(self.cwd.as_deref())
    }

    fn lane(&self) -> Lane {
        Lane::Long
    }
}

impl Run for GlobFiles {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Fields<Lists>>> {
        let wanted = self.r#type.unwrap_or(if self.pattern.ends_with('/') { Type::Directory } else { Type::File });
        let request = Request {
            glob: &self.pattern,
            negated: None,
            syntax: Syntax { is_filter: false, ignores_case: self.case_insensitive },
            options: &self.options,
            folder: self.cwd.as_deref().unwrap_or_default(),
            wanted,
        };
        let selection = Selection::new(call, &request)?;
        let folder = call.scope.resolve(request.folder.as_bytes(), Links::Follow)?;
        call.scope.existing(&folder)?;
        folder.require_folder()?;
        let (offset, most) = (self.window.offset(), self.window.most(&call.budget, folder.given().len() + 4));
        let finder = Finder {
            call,
            selection,
            wanted,
            is_by_time: self.sort == Some(Sort::Modified),
            ranking: Ranking::new(&call.budget, offset, most),
            totals: Totals::default(),
        };
        if let Some((root, state)) = finder.selection.start(call, folder)? {
            walk::walk(call, &root, finder.selection.link_policy(true), &finder, state)?;
        }

        let mut notes = Vec::new();
        if finder.totals.total() == 0 {
            notes::refuse_denied_folder(call, &request)?;
            notes = match notes::other_glob(call, &request, "pattern")? {
                Some(advice) => vec![advice],
                None => notes::left_out(call, &request, &finder.selection, true),
            };
        }
        let mut summary = Summary::new(&call.budget, Lists::default(), finder.totals, notes);
        let groups: Vec<Group> = finder.ranking.into_groups().map(|(_, group)| group).collect();
        let paths = groups
            .iter()
            .flat_map(|group| group.bounds.windows(2).map(|name| [&group.folder, &group.names[name[0]..name[1]]]));
        for [folder, name] in paths.skip(offset as usize).take(most as usize) {
            if !summary.admit(|| json_len(folder) + json_len(name) + 2)? {
                break;
            }
            summary.rows.joined(&[folder, name]);
        }
        let available = summary.total().saturating_sub(offset);
        summary.finish(available)
    }
}

struct Finder<'a> {
    call: &'a Call,
    selection: Selection,
    wanted: Type,
    is_by_time: bool,
    ranking: Ranking<'a, Group>,
    totals: Totals,
}

struct Group {
    folder: String,
    names: String,
    /// Where each name starts, and then where the last ends.
    bounds: Vec<usize>,
}

impl Finder<'_> {
    fn keep(&self, key: Vec<u8>, folder: &Folder, entries: &[Entry]) -> Result<()> {
        if self.ranking.wanted_at(&key) == 0 {
            return Ok(());
        }
        let mut names = String::with_capacity(entries.iter().map(|entry| entry.name.len()).sum());
        let ends = entries.iter().map(|entry| {
            names.push_str(&path::shown(entry.name));
            names.len()
        });
        let bounds = [0].into_iter().chain(ends).collect();
        let folder = folder.shown_prefix();
        let heap_cost = Rows::cost_of(entries.len(), names.len() + entries.len() * folder.len());
        self.ranking.add(key, Group { folder, names, bounds }, Weight { items: entries.len() as u64, heap_cost })
    }
}

impl Visitor for Finder<'_> {
    type State = State;
    type Worker = Vec<u8>;

    fn may_want(&self, _: &AbsPath, snapshot: &Snapshot) -> bool {
        self.selection.may_explain(snapshot)
            || snapshot.has_symlinks
            || snapshot.listing.iter().any(|(name, _)| self.selection.may_match_name(name))
    }

    fn is_needless(&self, _: &State, given: impl FnOnce() -> AbsPath) -> bool {
        !self.is_by_time && self.totals.stops(self.call, || self.ranking.wanted_at(given().bytes()) == 0)
    }

    fn may_pass_over(&self, state: &State) -> bool {
        state.may_pass_over()
    }

    fn enter(&self, folder: &Folder, state: &mut State) -> Result<()> {
        self.selection.enter(folder, state)
    }

    fn choose(&self, scratch: &mut Vec<u8>, _: &Folder, state: &State, entry: &Entry) -> Choice<State> {
        self.selection.choose(scratch, state, entry, |_| self.wanted.includes(entry.target_kind()))
    }

    fn visit(&self, _: &mut Vec<u8>, folder: &Folder, _: &State, entries: &[Entry]) -> Result<()> {
        self.totals.count(entries.len() as u64);
        let path_of = |entry: &Entry| folder.access.given().join(entry.name).into_bytes();
        if !self.is_by_time {
            return self.keep(path_of(&entries[0]), folder, entries);
        }
        entries.chunks(1).try_for_each(|one| {
            let stat = one[0].link.and_then(|target| target.stat).or_else(|| folder.stat(&one[0]).ok());
            let newest_first = i128::MAX.abs_diff(stat.map_or(0, |stat| stat.modified)).to_be_bytes();
            self.keep([&newest_first[..], &path_of(&one[0])].concat(), folder, one)
        })
    }

    fn unreadable(&self, path: &AbsPath, error: Error) -> Result<()> {
        self.totals.skip(path, error)
    }
}
