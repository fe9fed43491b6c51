//! The fields that both search tools return beside their matches, and the budget that those leave.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use super::ranking::WAY_OUT;
use crate::answer::{Answer, Budget, Rows};
use crate::call::Call;
use crate::error::{Code, Error, Reason, Result};
use crate::json::{digits, fitting, is_false};
use crate::path::AbsPath;

#[derive(Default)]
pub struct Totals {
    total: AtomicU64,
    /// Those with a match, which only a search of content counts.
    files: AtomicU64,
    skipped: Mutex<Vec<Skipped>>,
    is_lower_bound: AtomicBool,
    pub met: Met,
}

/// What a search came across, which explains an empty result.
#[derive(Default)]
pub struct Met {
    pub named_file: AtomicBool,
    pub any_file: AtomicBool,
    pub binary_file: AtomicBool,
}

#[derive(Eq, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Skipped {
    pub path: String,
    #[schemars(with = "String")]
    pub reason: Reason,
}

impl Totals {
    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    /// Whether to leave out a part of the tree, which takes enough matches and `is_past_page`.
    pub fn stops(&self, call: &Call, is_past_page: impl FnOnce() -> bool) -> bool {
        let stops = call.budget.counted_matches.is_some_and(|enough| self.total() >= enough.max(1)) && is_past_page();
        if stops {
            self.is_lower_bound.store(true, Relaxed);
        }
        stops
    }

    pub fn into_skipped(self) -> Vec<Skipped> {
        let mut skipped = self.skipped.into_inner();
        skipped.sort_unstable();
        skipped
    }

    pub fn count_file(&self, matches: u64) {
        self.files.fetch_add(1, Relaxed);
        self.count(matches);
    }

    pub fn count(&self, matches: u64) {
        self.total.fetch_add(matches, Relaxed);
    }

    /// What has vanished since it was listed is simply not there. Running out of handles would make results random.
    pub fn skip(&self, path: &AbsPath, error: Error) -> Result<()> {
        match error.code {
            Code::Aborted | Code::ResourceExhausted => return Err(error),
            Code::ResourceNotFound => {}
            _ if error.is_withheld() => {}
            _ => self.skipped.lock().push(Skipped { path: path.shown(), reason: error.reason() }),
        }
        Ok(())
    }
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fields<Lists> {
    #[serde(flatten)]
    lists: Lists,
    total_matches: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_files: Option<u64>,
    #[serde(skip_serializing_if = "is_false")]
    total_is_lower_bound: bool,
    truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Skipped>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

/// An answer whose items are being added, in order.
pub struct Summary<'a, Lists> {
    budget: &'a Budget,
    fields: Fields<Lists>,
    left: Option<usize>,
    shown: u64,
    pub rows: Rows,
}

impl<'a, Lists: Serialize> Summary<'a, Lists> {
    /// `lists` holds the answer's lists, empty.
    pub fn new(budget: &'a Budget, lists: Lists, totals: Totals, notes: Vec<String>) -> Self {
        let (total_matches, mut skipped) = (totals.total.into_inner(), totals.skipped.into_inner());
        skipped.sort_unstable();
        let all = skipped.len();
        // The matches matter more.
        skipped.truncate(fitting(&skipped, budget.response_bytes.map_or(budget.heap_bytes, |budget| budget / 4)));
        let fields = Fields {
            lists,
            total_matches,
            total_files: Some(totals.files.into_inner()).filter(|&files| files > 0),
            total_is_lower_bound: totals.is_lower_bound.into_inner(),
            truncated: skipped.len() < all,
            skipped,
            note: (!notes.is_empty()).then(|| notes.join(" ")),
        };
        // The last item needs no comma.
        // Room is kept for the widest total, so that the page is the same whenever counting stops.
        let unused = {
            let flag = if fields.total_is_lower_bound { 0 } else { r#","totalIsLowerBound":true"#.len() };
            let totals = [Some(total_matches), fields.total_files].into_iter().flatten();
            flag + totals.map(|total| digits(u32::MAX.into()).saturating_sub(digits(total))).sum::<usize>()
        };
        let left = budget.left_beside(&fields).map(|left| (left + 1).saturating_sub(unused));
        Self { budget, fields, left, shown: 0, rows: Rows::default() }
    }

    /// Takes the room for one more item, whose JSON is `json_len` bytes long. False if there is none.
    pub fn admit(&mut self, json_len: impl FnOnce() -> usize) -> Result<bool> {
        if let Some(left) = &mut self.left {
            match left.checked_sub(json_len() + 1) {
                Some(rest) => *left = rest,
                None if self.shown == 0 => {
                    return Err(self
                        .budget
                        .too_small("Not even one match fits. Ask for no context, or raise maxResponseBytes."));
                }
                None => return Ok(false),
            }
        }
        self.shown += 1;
        if self.shown.is_multiple_of(256) {
            self.budget.check_heap(self.rows.heap_cost(), WAY_OUT)?;
        }
        Ok(true)
    }

    /// `available` is the number of items from the page's first on.
    pub fn finish(mut self, available: u64) -> Result<Answer<Fields<Lists>>> {
        self.fields.truncated |= self.shown < available || self.fields.total_is_lower_bound;
        self.fields.total_files.take_if(|_| !self.fields.truncated);
        self.budget.check_heap(self.rows.heap_cost(), WAY_OUT)?;
        Ok(self.budget.fit(&self.fields)?.with_rows(self.rows.counted(self.shown)))
    }

    pub fn total(&self) -> u64 {
        self.fields.total_matches
    }
}
