//! `grep_files`.

use std::cell::{Cell, LazyCell};
use std::fs::File;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use encoding_rs::Encoding;
use grep_searcher::Searcher;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::content::{self, Haystack, Reading};
use super::hits::{Collector, Excerpt, Hits};
use super::indexer::{self, Verdict};
use super::matcher::Matcher;
use super::notes;
use super::pattern::{Pattern, Syntax};
use super::ranking::{Ranking, Weight};
use super::selection::{Options, Request, Selection, State, Type};
use super::summary::{Fields, Met, Skipped, Summary, Totals};
use crate::answer::{Answer, InRows, Rows, Window};
use crate::cache::filter::Query;
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::{Error, Reason, Result};
use crate::globs::Syntax as GlobSyntax;
use crate::index::Snapshot;
use crate::json::{digits, json_len};
use crate::operation::{Operation, Run, path_or_cwd};
use crate::os::{Kind, has_reliable_times, read_range, shows_mapped_writes};
use crate::path::{self, AbsPath};
use crate::scope::Links;
use crate::text::encoding_for;
use crate::walk::{self, Choice, Entry, Folder, LinkPolicy, Visitor};

/// Past this offset, counting first costs less than holding every match before the page.
const LARGEST_HELD_OFFSET: u64 = 50_000;

#[derive(Deserialize, JsonSchema)]
pub struct GrepFiles {
    path: Option<String>,
    glob: Option<String>,
    #[serde(default)]
    context: usize,
    mode: Option<Listing>,
    encoding: Option<String>,
    #[serde(flatten)]
    syntax: Syntax,
    #[serde(flatten)]
    window: Window,
    #[serde(flatten)]
    options: Options,
}

#[derive(JsonSchema, Serialize)]
pub struct Lists {
    matches: InRows<Match>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<InRows<FileCount>>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Listing {
    Lines,
    Files,
}

#[derive(JsonSchema, Serialize)]
struct Match {
    file: String,
    line: u64,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    clipped: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Vec<String>>,
}

#[derive(JsonSchema, Serialize)]
struct FileCount {
    file: String,
    count: u64,
}

// The flags that come before each match in the rows.
const IS_NEW_FILE: u64 = 1;
const IS_CLIPPED: u64 = 2;
const HAS_CONTEXT: u64 = 4;

impl Operation for GrepFiles {
    type Output = Fields<Lists>;

    fn paths(&self) -> Vec<Vec<u8>> {
        path_or_cwd(self.path.as_deref())
    }

    fn lane(&self) -> Lane {
        Lane::Long
    }

    fn constants() -> Vec<(&'static str, serde_json::Value)> {
        vec![
            ("IS_NEW_FILE", IS_NEW_FILE.into()),
            ("IS_CLIPPED", IS_CLIPPED.into()),
            ("HAS_CONTEXT", HAS_CONTEXT.into()),
        ]
    }
}

impl Run for GrepFiles {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Fields<Lists>>> {
        let lists_files = self.mode == Some(Listing::Files);
        let context = if lists_files { 0 } else { self.context };
        let pattern = Pattern::compile(&self.syntax, context, &call.cancel)?;
        let encoding = encoding_for(self.encoding.as_deref())?;
        let request = self.request();
        let selection = Selection::new(call, &request)?;
        let summarize = |lists, totals: Totals| {
            let mut notes = Vec::new();
            if totals.total() == 0 {
                notes = self.explain_no_match(call, &request, &selection, &totals.met)?;
            }
            Ok::<_, Error>(Summary::new(&call.budget, lists, totals, notes))
        };
        let (offset, most) = (self.window.offset(), self.window.most(&call.budget, r#"{"file":"/","count":1}"#.len()));
        let search = |goal, ranking| {
            let search = Search {
                call,
                pattern: &pattern,
                selection: &selection,
                context,
                encoding,
                goal,
                ranking,
                totals: Totals::default(),
            };
            // With no glob, there is none to blame.
            search.totals.met.any_file.store(request.glob == "**", Relaxed);
            search.run(request.folder.as_bytes()).map(|()| (search.ranking, search.totals))
        };
        let lists = Lists { matches: InRows::default(), files: lists_files.then(InRows::default) };

        if lists_files {
            let (ranking, totals) = search(Goal::Files, Ranking::new(&call.budget, offset, most.saturating_add(1)))?;
            return list_files(summarize(lists, totals)?, ranking, offset, most);
        }
        let (mut first, mut skipped) = ((Vec::new(), 0), offset);
        if offset > LARGEST_HELD_OFFSET {
            for (path, hits) in search(Goal::Files, Ranking::new(&call.budget, u64::MAX, 0))?.0.into_groups() {
                first = (path, skipped.min(hits.count));
                skipped -= first.1;
                if skipped == 0 {
                    break;
                }
            }
        }
        let (ranking, totals) = search(Goal::Lines { first }, Ranking::new(&call.budget, skipped, most))?;
        let mut summary = summarize(lists, totals)?;
        list_lines(call, &mut summary, ranking, skipped..skipped.saturating_add(most), context)?;
        let available = summary.total().saturating_sub(offset);
        summary.finish(available)
    }
}

pub struct MatchingFiles {
    /// In order.
    pub paths: Vec<AbsPath>,
    pub skipped: Vec<Skipped>,
    /// Says so if the glob chose nothing.
    pub note: Option<String>,
}

impl GrepFiles {
    pub fn for_files(syntax: Syntax, path: Option<String>, glob: Option<String>, exclude: Vec<String>) -> Self {
        let options = Options { exclude, ..Options::default() };
        Self {
            path,
            glob,
            context: 0,
            mode: Some(Listing::Files),
            encoding: None,
            syntax,
            window: Window::default(),
            options,
        }
    }

    /// For a change.
    pub fn matching_files(&self, call: &Call) -> Result<MatchingFiles> {
        let (request, pattern) = (self.request(), &Pattern::compile(&self.syntax, 0, &call.cancel)?);
        let (selection, ranking) = (&Selection::new(call, &request)?, Ranking::new(&call.budget, u64::MAX, 0));
        let search = Search {
            call,
            pattern,
            selection,
            context: 0,
            encoding: None,
            goal: Goal::Files,
            ranking,
            totals: Totals::default(),
        };
        notes::refuse_near_misses(call, &request)?;
        search.totals.met.any_file.store(request.glob == "**", Relaxed);
        search.run(request.folder.as_bytes())?;
        let groups = search.ranking.into_groups();
        let mut paths: Vec<_> = groups.map(|(path, _)| AbsPath::parse(&path)).collect::<Result<_>>()?;
        let met = &search.totals.met;
        if paths.is_empty() && !met.named_file.load(Relaxed) {
            notes::refuse_denied_folder(call, &request)?;
        }
        paths.retain(|path| !met.named_file.load(Relaxed) || !selection.excludes_named_file(path.name()));
        let chose_none = !met.named_file.load(Relaxed) && !met.any_file.load(Relaxed);
        let note = match chose_none {
            true => notes::other_glob(call, &request, "glob")?.or_else(|| Some("The glob chose no file.".into())),
            false => None,
        };
        Ok(MatchingFiles { paths, skipped: search.totals.into_skipped(), note })
    }

    fn request(&self) -> Request<'_> {
        let glob = self.glob.as_deref().filter(|glob| !glob.is_empty());
        let negated = glob.and_then(|glob| glob.strip_prefix('!'));
        Request {
            glob: glob.filter(|_| negated.is_none()).unwrap_or("**"),
            negated,
            syntax: GlobSyntax { is_filter: true, ignores_case: false },
            options: &self.options,
            folder: self.path.as_deref().unwrap_or_default(),
            wanted: Type::File,
        }
    }

    fn explain_no_match(
        &self,
        call: &Call,
        request: &Request,
        selection: &Selection,
        met: &Met,
    ) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        if !met.named_file.load(Relaxed) {
            notes::refuse_denied_folder(call, request)?;
            let chose_none = !met.any_file.load(Relaxed);
            if chose_none && let Some(advice) = notes::other_glob(call, request, "glob")? {
                return Ok(vec![advice]);
            }
            notes = notes::left_out(call, request, selection, chose_none);
        }
        if met.binary_file.load(Relaxed) && self.encoding.is_none() {
            notes.push(match met.named_file.load(Relaxed) {
                true => "The file holds NULs. If it is UTF-16, pass encoding \"utf-16le\".".into(),
                false => "Binary files were skipped. To search one, pass it as path, or pass an encoding.".into(),
            });
        }
        if self.encoding.is_none() && !self.syntax.pattern.is_ascii() {
            notes.push("Text that is not UTF-8 matches only with its encoding.".into());
        }
        Ok(notes)
    }
}

/// `ranking` holds one file past the page, if there is one.
fn list_files(
    mut summary: Summary<Lists>,
    ranking: Ranking<Hits>,
    offset: u64,
    most: u64,
) -> Result<Answer<Fields<Lists>>> {
    let mut available = 0;
    for (path, Hits { count, .. }) in ranking.into_groups().skip(offset as usize) {
        let path = path::shown(&path);
        available += 1;
        if available > most || !summary.admit(|| r#"{"file":"","count":}"#.len() + json_len(&path) + digits(count))? {
            break;
        }
        summary.rows.text(&path);
        summary.rows.number(count);
    }
    summary.finish(available)
}

/// `js/tools/grep-files.ts` reads these rows.
fn list_lines(
    call: &Call,
    summary: &mut Summary<Lists>,
    ranking: Ranking<Hits>,
    page: Range<u64>,
    context: usize,
) -> Result<()> {
    let mut index = 0;
    for (path, hits) in ranking.into_groups() {
        call.cancel.check()?;
        let (path, mut is_new_file) = (path::shown(&path), true);
        for Excerpt { lines, matched } in hits.excerpts(context) {
            index += 1;
            if index <= page.start {
                continue;
            }
            let is_clipped = lines.iter().any(|line| line.is_clipped);
            let (before, after) = (&lines[..matched], &lines[matched + 1..]);
            let size = || {
                let texts: usize = lines.iter().map(|line| json_len(hits.text_of(line)) + r#""","#.len()).sum();
                let lists = if context > 0 { r#","before":[],"after":[]"#.len() } else { 0 };
                let clipped = if is_clipped { r#","clipped":true"#.len() } else { 0 };
                r#"{"file":"","line":,"text":}"#.len()
                    + json_len(&path)
                    + digits(lines[matched].number)
                    + texts
                    + lists
                    + clipped
            };
            if index > page.end || !summary.admit(size)? {
                return Ok(());
            }
            let rows = &mut summary.rows;
            // Each match repeats the lines that it shares with its neighbours, which may be the whole file.
            if context > 0 {
                call.budget.check_heap(rows.heap_cost(), "Ask for less context, or pass a limit.")?;
            }
            rows.number(
                (IS_NEW_FILE * u64::from(is_new_file))
                    | (IS_CLIPPED * u64::from(is_clipped))
                    | (HAS_CONTEXT * u64::from(context > 0)),
            );
            if std::mem::take(&mut is_new_file) {
                rows.text(&path);
            }
            rows.number(lines[matched].number);
            rows.text(hits.text_of(&lines[matched]));
            for side in [before, after].into_iter().filter(|_| context > 0) {
                rows.number(side.len() as u64);
                side.iter().for_each(|line| rows.text(hits.text_of(line)));
            }
        }
    }
    Ok(())
}

enum Goal {
    Files,
    /// Matches before `first`, a file and the index of a match in it, are only counted.
    Lines {
        first: (Vec<u8>, u64),
    },
}

struct Search<'a> {
    call: &'a Call,
    pattern: &'a Pattern,
    selection: &'a Selection,
    context: usize,
    encoding: Option<&'static Encoding>,
    goal: Goal,
    ranking: Ranking<'a, Hits>,
    totals: Totals,
}

#[derive(Default)]
struct Worker {
    scratch: Vec<u8>,
    buffer: Vec<u8>,
    /// A matcher of its own spares a thread the contention for a shared one's scratch space.
    engine: Option<(Searcher, Matcher)>,
}

impl Search<'_> {
    fn run(&self, path: &[u8]) -> Result<()> {
        let resolved = self.call.scope.resolve(path, Links::Follow)?;
        if self.call.scope.existing(&resolved)?.kind != Kind::Directory {
            let reading =
                Reading { is_local: false, is_text: true, encoding: self.encoding, keeps_cr: self.pattern.asks_for_cr };
            self.totals.met.named_file.store(true, Relaxed);
            let (file, stat) = resolved.open()?;
            let head = read_range(&file, 0..stat.size.min(64)).unwrap_or_default();
            self.totals.met.binary_file.store(head.contains(&0) && Encoding::for_bom(&head).is_none(), Relaxed);
            return self.search(&mut Worker::default(), &file, reading, &|| resolved.given().clone());
        }
        let Some((root, state)) = self.selection.start(self.call, resolved)? else { return Ok(()) };
        walk::walk(self.call, &root, self.selection.link_policy(false), self, state)
    }

    fn search(&self, worker: &mut Worker, file: &File, reading: Reading, path: &dyn Fn() -> AbsPath) -> Result<()> {
        let Self { call, context, ranking, .. } = self;
        let (searcher, matcher) =
            worker.engine.get_or_insert_with(|| (self.pattern.searcher.build(), self.pattern.matcher.clone()));
        let (clips, cancel, decide) = (call.budget.response_bytes.is_some(), &call.cancel, &|| self.kept_in(&path()));
        let mut sink = Collector {
            hits: Hits::default(),
            matcher,
            context: *context,
            clips,
            cancel,
            ranking,
            decide,
            kept: None,
            last_kept: 0,
            outcome: Ok(()),
        };
        let nuls = Cell::new(0);
        let searched =
            content::read(file, reading, &mut worker.buffer, &nuls, cancel).and_then(|content| match content {
                Haystack::Whole(bytes) => {
                    searcher.search_slice(&*matcher, bytes, &mut sink)?;
                    if sink.hits.count > 0 && !reading.is_text {
                        nuls.set(memchr::memchr_iter(0, bytes).count());
                    }
                    content::check_nuls(nuls.get(), bytes.len())
                }
                Haystack::Stream(reader) => searcher.search_reader(&*matcher, reader, &mut sink),
            });
        cancel.check()?;
        match searched {
            Err(error) if error.kind() == content::BINARY => {
                self.totals.met.binary_file.store(true, Relaxed);
                return Ok(());
            }
            Err(error) => return Err(Error::io(&error, &path())),
            Ok(()) if sink.hits.count == 0 => return Ok(()),
            Ok(()) if nuls.get() > 0 => return self.totals.skip(&path(), Error::invalid(Reason::Binary, "")),
            Ok(()) => sink.outcome.clone()?,
        }
        self.totals.count_file(sink.hits.count);
        let path = path().into_bytes();
        let weight = match self.goal {
            Goal::Files => Weight { items: 1, heap_cost: Rows::cost_of(1, path.len()) },
            Goal::Lines { .. } => sink.weight(),
        };
        if weight.items > 0 { ranking.add(path, sink.hits, weight) } else { Ok(()) }
    }

    /// Filters are of a file's bytes as they are read without an encoding.
    fn query(&self) -> Option<&Query> {
        self.pattern.query.as_ref().filter(|_| self.encoding.is_none())
    }

    /// Whether the index shows that a file can add nothing, not even to the note of an empty answer.
    fn is_ruled_out(&self, snapshot: &Snapshot, index: usize) -> bool {
        let met = &self.totals.met;
        match snapshot.filter(index).zip(self.query()).map(|(filter, query)| indexer::judge(filter, query)) {
            Some(Verdict::CannotMatch) => met.any_file.load(Relaxed),
            Some(Verdict::Binary) => met.binary_file.load(Relaxed),
            _ => false,
        }
    }

    /// Whether enough matches are counted, and nothing from `path` on can be on the page.
    fn is_late(&self, path: impl FnOnce() -> Vec<u8>) -> bool {
        self.totals.stops(self.call, || self.ranking.wanted_at(&path()) == 0)
    }

    fn kept_in(&self, path: &AbsPath) -> Range<u64> {
        match &self.goal {
            Goal::Lines { first } if path.bytes() >= &first.0[..] => {
                let start = if path.bytes() == first.0 { first.1 } else { 0 };
                start..start.saturating_add(self.ranking.wanted_at(path.bytes()))
            }
            _ => 0..0,
        }
    }
}

impl Visitor for Search<'_> {
    type State = State;
    type Worker = Worker;
    const LONGEST_RUN: usize = 24;

    fn enter(&self, folder: &Folder, state: &mut State) -> Result<()> {
        self.selection.enter(folder, state)
    }

    fn may_want(&self, _: &AbsPath, snapshot: &Snapshot) -> bool {
        self.query().inspect(|query| query.prefetch(&snapshot.filters()));
        let mut entries = snapshot.listing.iter().enumerate();
        self.selection.may_explain(snapshot)
            || (snapshot.has_symlinks && self.selection.link_policy(false) != LinkPolicy::Ignore)
            || entries.any(|(index, (_, kind))| kind == Kind::File && !self.is_ruled_out(snapshot, index))
    }

    fn is_needless(&self, _: &State, given: impl FnOnce() -> AbsPath) -> bool {
        self.is_late(|| given().into_bytes())
    }

    fn may_pass_over(&self, state: &State) -> bool {
        state.may_pass_over()
    }

    fn choose(&self, worker: &mut Worker, folder: &Folder, state: &State, entry: &Entry) -> Choice<State> {
        if folder.live.as_ref().is_some_and(|live| self.is_ruled_out(&live.snapshot, entry.index)) {
            return Choice::SKIP;
        }
        self.selection.choose(&mut worker.scratch, state, entry, |may_be_link| {
            entry.kind == Kind::File || (may_be_link && entry.target_kind() == Kind::File)
        })
    }

    fn visit(&self, worker: &mut Worker, folder: &Folder, _: &State, entries: &[Entry]) -> Result<()> {
        let query = self.query().filter(|_| folder.uses_caches);
        self.totals.met.any_file.store(true, Relaxed);
        let mut unindexed = Vec::new();
        let is_local = LazyCell::new(|| {
            folder.live.is_some()
                || (entries.len() > 2 && folder.dir().is_ok_and(|dir| has_reliable_times(dir.as_file())))
        });
        for entry in entries {
            if self.is_late(|| folder.access.given().join(entry.name).into_bytes()) {
                break;
            }
            match query
                .filter(|_| entry.link.is_none())
                .map(|query| indexer::consult(&self.call.engine.cache, folder, entry, query))
            {
                Some(Verdict::Binary) => {
                    self.totals.met.binary_file.store(true, Relaxed);
                    continue;
                }
                Some(Verdict::CannotMatch) => continue,
                Some(Verdict::WorthIndexing) => unindexed.push(entry.index),
                Some(Verdict::MayMatch) | None => {}
            }
            let path = || folder.access.given().join(entry.name);
            let reading = Reading {
                is_local: entry.link.is_none() && *is_local,
                is_text: self.encoding.is_some(),
                encoding: self.encoding,
                keeps_cr: self.pattern.asks_for_cr,
            };
            let file = match entry.link {
                Some(_) => self.call.scope.open(path().bytes()).map(|opened| opened.file),
                None => folder.open_file(entry.name),
            };
            file.and_then(|file| self.search(worker, &file, reading, &path))
                .or_else(|error| self.totals.skip(&path(), error))?;
        }
        if !unindexed.is_empty() && (folder.live.is_some() || shows_mapped_writes(folder.dir()?.as_file())) {
            indexer::request(self.call.engine, folder, unindexed);
        }
        Ok(())
    }

    fn unreadable(&self, path: &AbsPath, error: Error) -> Result<()> {
        self.totals.skip(path, error)
    }
}
