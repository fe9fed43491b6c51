//! `list_directory`.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use icu_collator::CollatorBorrowed;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::{Answer, InRows, Rows};
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::{Code, Error, Reason, Result};
use crate::globs::NamePattern;
use crate::json::{digits, json_len};
use crate::operation::{Operation, Run, one_path};
use crate::os::Kind;
use crate::path::AbsPath;
use crate::scope::Links;
use crate::walk::{self, Choice, Entry, Folder, LinkPolicy, Visitor};

const WAY_OUT: &str = "List a subfolder, leave out recursive, or use glob_files with a limit.";

static ENGLISH: LazyLock<CollatorBorrowed> = LazyLock::new(|| {
    CollatorBorrowed::try_new(Default::default(), Default::default()).expect("the root collation is compiled in")
});

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListDirectory {
    path: String,
    #[serde(default)]
    recursive: bool,
    #[serde(default)]
    include_hidden: bool,
    pattern: Option<String>,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    path: String,
    entries: InRows<ListedEntry>,
    total_count: usize,
}

#[derive(JsonSchema, Serialize)]
struct ListedEntry {
    name: String,
    path: String,
    r#type: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
}

impl Operation for ListDirectory {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.path)
    }

    fn lane(&self) -> Lane {
        if self.recursive { Lane::Long } else { Lane::Quick }
    }

    fn constants() -> Vec<(&'static str, serde_json::Value)> {
        vec![("ENTRY_TYPES", serde_json::json!(Kind::ALL))]
    }
}

impl Run for ListDirectory {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let pattern = self.pattern.as_deref().filter(|pattern| !pattern.is_empty()).map(compile).transpose()?;
        let resolved = call.scope.resolve(self.path.as_bytes(), Links::Follow)?;
        call.scope.existing(&resolved)?;
        let lister = Lister { call, input: self, pattern, found: Mutex::default(), deepest: usize::MAX.into() };
        let links = if call.scope.is_restricted() { LinkPolicy::Resolve } else { LinkPolicy::Ignore };
        walk::walk(call, &resolved, links, &lister, 0)?;

        let mut found = lister.found.into_inner();
        let output = Output { path: resolved.given().shown(), entries: InRows::default(), total_count: found.total };
        if let Some(left) = call.budget.left_beside(&output) {
            // The last entry needs no comma.
            let fitting = found.fitting(left + 1);
            found.keep(fitting);
            if found.items.is_empty() && found.total > 0 {
                return Err(call.budget.too_small("Not even one entry fits. Raise maxResponseBytes."));
            }
        }
        call.cancel.check()?;
        found.items.sort_unstable_by(|one, other| one.order(other));

        let mut rows = Rows::default();
        rows.number(found.items.len() as u64);
        for item in &found.items {
            let name = item.name();
            rows.joined(&[&item.folder.shown, name]);
            rows.number(if name.is_ascii() { name.len() } else { name.encode_utf16().count() } as u64);
            rows.number(item.kind as u64);
            rows.number(item.size.map_or(0, |size| size + 1));
        }
        Ok(call.budget.fit(&output)?.with_rows(rows))
    }
}

fn compile(pattern: &str) -> Result<NamePattern> {
    NamePattern::wildcards(pattern)
        .ok_or_else(|| Error::invalid(Reason::InvalidPattern, "The pattern is too long for a file name."))
}

struct Lister<'a> {
    call: &'a Call,
    input: &'a ListDirectory,
    pattern: Option<NamePattern>,
    found: Mutex<Found>,
    /// No entry at a greater depth can be in the answer, and enough are counted.
    deepest: AtomicUsize,
}

#[derive(Default)]
struct Found {
    items: Vec<Item>,
    total: usize,
    text_bytes: usize,
    /// The JSON that the matches at each depth take, if counting may stop.
    bytes_by_depth: Vec<usize>,
}

/// Entries of one folder, with their names and sort keys in two shared buffers.
struct Batch {
    /// The folder with a zero after each segment, so that its bytes sort segment by segment.
    path_key: Vec<u8>,
    /// With a final separator.
    shown: String,
    depth: usize,
    names: String,
    keys: Vec<u8>,
}

struct Item {
    /// The start of the sort key, which settles most comparisons without a look at the batch.
    rank: u128,
    folder: Arc<Batch>,
    name: Range<u32>,
    key: Range<u32>,
    kind: Kind,
    size: Option<u64>,
    /// False for a folder that is listed although the pattern does not match it.
    is_match: bool,
}

impl Visitor for Lister<'_> {
    /// The depth.
    type State = usize;
    type Worker = ();

    /// One folder is read sooner than an index may catch up.
    fn uses_index(&self) -> bool {
        self.input.recursive
    }

    fn is_needless(&self, depth: &usize, _: impl FnOnce() -> AbsPath) -> bool {
        *depth > self.deepest.load(Relaxed)
    }

    fn choose(&self, _: &mut (), _: &Folder, depth: &usize, entry: &Entry) -> Choice<usize> {
        if entry.name.starts_with(b".") && !self.input.include_hidden {
            return Choice::SKIP;
        }
        let enters = self.input.recursive && entry.kind == Kind::Directory;
        let is_match = |pattern: &NamePattern| pattern.matches(entry.name);
        Choice { visit: enters || self.pattern.as_ref().is_none_or(is_match), enter: enters.then_some(depth + 1) }
    }

    fn visit(&self, _: &mut (), folder: &Folder, &depth: &usize, entries: &[Entry]) -> Result<()> {
        let path_key =
            folder.access.given().bytes().iter().map(|&byte| if byte == b'/' { 0 } else { byte }).chain([0]).collect();
        let mut batch = Batch { shown: folder.shown_prefix(), path_key, depth, names: String::new(), keys: Vec::new() };
        let mut spans = Vec::with_capacity(entries.len());
        for entry in entries {
            let (name_start, key_start) = (batch.names.len() as u32, batch.keys.len() as u32);
            let name = entry.name.to_str_lossy();
            batch.names.push_str(&name);
            batch.keys.push(u8::from(entry.kind != Kind::Directory));
            let Ok(()) = ENGLISH.write_sort_key_to(&name, &mut batch.keys);
            let size = (entry.kind == Kind::File).then(|| folder.stat(entry).ok()).flatten().map(|stat| stat.size);
            spans.push((name_start..batch.names.len() as u32, key_start..batch.keys.len() as u32, entry.kind, size));
        }
        let text_bytes = batch.names.len() + entries.len() * batch.shown.len();
        let batch = Arc::new(batch);

        let mut found = self.found.lock();
        found.items.extend(spans.into_iter().map(|(name, key, kind, size)| {
            let item = Item::new(&batch, name, key, kind, size);
            let is_match = kind != Kind::Directory
                || self.pattern.as_ref().is_none_or(|pattern| pattern.matches(item.name().as_bytes()));
            Item { is_match, ..item }
        }));
        found.total += entries.len();
        found.text_bytes += text_bytes;
        if let Some((budget, enough)) = self.call.budget.response_bytes.zip(self.call.budget.counted_matches)
            && let Some(full) = found.depth_that_fills(budget, depth, entries.len())
            && found.total as u64 >= enough
        {
            self.deepest.store(full, Relaxed);
        }
        if let Some(budget) = self.call.budget.response_bytes.filter(|budget| found.text_bytes / 4 > *budget) {
            // The first entry past the budget stays, so that no later one can take its place.
            let fitting = found.fitting(budget);
            found.keep(fitting + 1);
        }
        self.call.budget.check_heap(Rows::cost_of(2 * found.items.len(), found.text_bytes), WAY_OUT)
    }

    /// An unreadable subfolder is listed but not entered.
    fn unreadable(&self, _: &AbsPath, error: Error) -> Result<()> {
        if matches!(error.code, Code::PermissionDenied | Code::ResourceNotFound) { Ok(()) } else { Err(error) }
    }
}

impl Found {
    /// Takes in the last `count` items, which lie at `depth`. Returns the least depth down to which the matches pass the budget.
    fn depth_that_fills(&mut self, mut budget: usize, depth: usize, count: usize) -> Option<usize> {
        self.bytes_by_depth.resize(self.bytes_by_depth.len().max(depth + 1), 0);
        let matches = self.items.iter().rev().take(count).filter(|item| item.is_match);
        self.bytes_by_depth[depth] += matches.map(Item::json_len).sum::<usize>();
        self.bytes_by_depth.iter().position(|&bytes| budget.checked_sub(bytes).map(|left| budget = left).is_none())
    }

    /// Puts the matches first, and among them the shallowest, and says how many of them fit.
    fn fitting(&mut self, mut budget: usize) -> usize {
        let worth = |item: &Item| (!item.is_match, item.folder.depth);
        self.items.sort_unstable_by(|one, other| worth(one).cmp(&worth(other)).then_with(|| one.order(other)));
        let fits = |item: &&Item| budget.checked_sub(item.json_len()).map(|left| budget = left).is_some();
        self.items.iter().take_while(fits).count()
    }

    fn keep(&mut self, count: usize) {
        self.items.truncate(count);
        self.text_bytes = self.items.iter().map(|item| item.folder.shown.len() + item.name.len()).sum();
    }
}

impl Item {
    fn new(folder: &Arc<Batch>, name: Range<u32>, key: Range<u32>, kind: Kind, size: Option<u64>) -> Self {
        let mut rank = [0; 16];
        rank.iter_mut().zip(&folder.keys[key.start as usize..key.end as usize]).for_each(|(to, from)| *to = *from);
        Self { rank: u128::from_be_bytes(rank), folder: folder.clone(), name, key, kind, size, is_match: true }
    }

    fn name(&self) -> &str {
        &self.folder.names[self.name.start as usize..self.name.end as usize]
    }

    fn key(&self) -> &[u8] {
        &self.folder.keys[self.key.start as usize..self.key.end as usize]
    }

    /// Folders first, then by name, then by path.
    fn order<'a>(&'a self, other: &'a Self) -> Ordering {
        self.rank.cmp(&other.rank).then_with(|| self.key().cmp(other.key())).then_with(|| {
            let (one, two) = (&self.folder.path_key, &other.folder.path_key);
            let shared = one.len().min(two.len());
            let rest = |item: &'a Self| item.folder.path_key[shared..].iter().chain(item.name().as_bytes());
            one[..shared].cmp(&two[..shared]).then_with(|| rest(self).cmp(rest(other)))
        })
    }

    /// With the comma that follows it.
    fn json_len(&self) -> usize {
        let kind = ["file", "directory", "symlink", "other"][self.kind as usize];
        let size = self.size.map_or(0, |size| r#","size":"#.len() + digits(size));
        r#"{"name":"","path":"","type":""},"#.len()
            + 2 * json_len(self.name())
            + json_len(&self.folder.shown)
            + kind.len()
            + size
    }
}
