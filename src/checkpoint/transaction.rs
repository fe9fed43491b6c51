//! One call on a workspace's checkpoints: it makes, finds and drops them, and cleans up at the end.

use schemars::JsonSchema;
use serde::Serialize;

use super::Checkpoints;
use super::current::Current;
use super::large_files::LARGEST_SCANNED;
use super::memo::Memo;
use super::metadata::Metadata;
use super::scan::{Request, scan};
use super::store::{Id, Intake, Record, Store, Tally, Visit, too_large};
use super::tree::{Manifest, Omission, Reached};
use crate::call::Call;
use crate::clock;
use crate::error::{Code, Error, Reason, Result};
use crate::path::{AbsPath, Named};

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    id: String,
    label: Option<String>,
    /// Milliseconds since 1970.
    created_at: u64,
    not_captured: Vec<OmittedPath>,
}

#[derive(JsonSchema, Serialize)]
pub struct OmittedPath {
    #[serde(flatten)]
    path: Named,
    reason: Omission,
}

pub struct Transaction<'a> {
    pub(super) call: &'a Call,
    pub(super) owner: &'a Checkpoints,
    pub(super) store: Store,
    pub(super) visit: Visit,
    /// The workspace's, oldest first, with those that have expired.
    records: Vec<Record>,
    pub(super) memo: &'a mut Option<Memo>,
    /// As [`Memo::usage`], which holds only until a scan has changed the memo.
    usage: Option<(Id, u64)>,
    /// Whether the last scan that was stored has yet to become a checkpoint.
    has_unrecorded: bool,
    made: Option<Made>,
}

pub(super) struct Checkpoint {
    pub id: Id,
    /// No file that was made after it has this time or an earlier one.
    pub time: i128,
    pub manifest: Manifest,
}

/// The checkpoint that a call made last.
struct Made {
    id: Id,
    /// Those that no bound may cost: it, the one before it, and those that the call uses.
    kept: Vec<Id>,
    /// Those that must go to make room for it, if it stays.
    excess: Vec<Record>,
    /// The most that the workspace's checkpoints take then.
    usage: u64,
}

fn now() -> u64 {
    (clock::now() / clock::MILLISECOND) as u64
}

pub(super) fn omitted_paths(paths: Vec<(Vec<u8>, Omission)>) -> Vec<OmittedPath> {
    paths.into_iter().map(|(path, reason)| OmittedPath { path: Named::new(&path), reason }).collect()
}

fn summary(record: &Record, Manifest { label, not_captured, .. }: Manifest) -> Summary {
    Summary { id: record.id.to_string(), label, created_at: record.created, not_captured: omitted_paths(not_captured) }
}

impl<'a> Transaction<'a> {
    /// `base` holds the stores.
    pub(super) fn begin(
        call: &'a Call,
        owner: &'a Checkpoints,
        base: &AbsPath,
        memo: &'a mut Option<Memo>,
    ) -> Result<Self> {
        let (mut store, mut visit) = Store::open(base, &call.cancel)?;
        store.import_version_1::<Reached>(
            &mut visit,
            (owner.workspace, owner.limits.max_bytes),
            now(),
            &call.cancel,
        )?;
        let records = store.records_of(&owner.workspace)?;
        store.open_new_packs()?;
        Ok(Self { call, owner, store, visit, records, memo, usage: None, has_unrecorded: false, made: None })
    }

    pub fn create(&mut self, label: Option<String>) -> Result<Summary> {
        let made = self.scan(true).and_then(|mut current| self.record(&mut current, label, &[]));
        let (record, manifest) = made.map_err(|error| match error.reason() {
            Reason::CheckpointTooLarge => error.advise("Raise that, or ignore large files."),
            _ => error,
        })?;
        Ok(summary(&record, manifest))
    }

    pub fn list(&self) -> Result<Vec<Summary>> {
        let describe = |record: &Record| {
            let named =
                |error: Error| error.advise(&format!("Forget the checkpoint {} to list the others.", record.id));
            Ok(summary(record, Manifest::load(&self.store, record.id).map_err(named)?))
        };
        self.unexpired().map(describe).collect()
    }

    pub fn forget(&mut self, id: &str) -> Result<()> {
        let id = self.find(id)?.id;
        self.drop_where(|record| record.id == id)
    }

    pub(super) fn drop_where(&mut self, is_dropped: impl Fn(&Record) -> bool) -> Result<()> {
        let dropped: Vec<_> = self.records.extract_if(.., |record| is_dropped(record)).collect();
        self.visit.drop_records(&self.store, &dropped)
    }

    /// The workspace's own limit on age, and that under which each checkpoint was made.
    fn expiry(&self) -> impl Fn(&Record) -> u64 + use<> {
        let max_age = self.owner.limits.max_age();
        move |record| record.expires.min(record.created.saturating_add(max_age))
    }

    fn unexpired(&self) -> impl Iterator<Item = &Record> {
        let (expiry, now) = (self.expiry(), now());
        self.records.iter().filter(move |record| expiry(record) > now)
    }

    pub(super) fn latest(&self) -> Option<Id> {
        self.unexpired().last().map(|record| record.id)
    }

    fn find(&self, text: &str) -> Result<Record> {
        let id = Id::parse(text);
        self.unexpired().find(|record| Some(record.id) == id).copied().ok_or_else(|| {
            let message = format!(
                "This workspace has no checkpoint {text:.100}. If it had, that was forgotten, or has expired under \
                 checkpoints.maxAgeDays or maxBytes."
            );
            Error::new(Code::ResourceNotFound, Reason::CheckpointNotFound, message)
        })
    }

    pub(super) fn open(&self, id: &str) -> Result<Checkpoint> {
        let Record { id, created, .. } = self.find(id)?;
        let manifest = Manifest::load(&self.store, id)?;
        let time =
            manifest.metadata.as_ref().map_or(i128::from(created) * clock::MILLISECOND, |metadata| metadata.time);
        Ok(Checkpoint { id, time, manifest })
    }

    pub(super) fn memo(&mut self) -> &mut Memo {
        self.memo.get_or_insert_with(|| Memo::load(&self.store, &self.owner.workspace))
    }

    pub(super) fn new_intake(&mut self) -> Intake {
        self.visit.expect_litter(&self.store);
        self.visit.has_litter |= std::mem::replace(&mut self.has_unrecorded, true);
        self.usage = self.memo().usage.take();
        Intake::new(&self.store, self.owner.limits.max_bytes)
    }

    pub(super) fn scan(&mut self, is_stored: bool) -> Result<Current<'a>> {
        let (call, owner, intake) = (self.call, self.owner, is_stored.then(|| self.new_intake()));
        let (store, time, memo) = (self.store.clone(), clock::system_time(), self.memo());
        let largest = owner.limits.max_file_size.min(LARGEST_SCANNED);
        let scanned =
            scan(Request { call, store: &store, intake: intake.as_ref(), memo, largest, progress: &owner.progress })?;
        let (root, not_captured) = (scanned.root.id, scanned.root.not_captured.iter().cloned().collect());
        let metadata = Metadata { time, folder: scanned.root.metadata.0, more_inodes: Vec::new(), scanned: root };
        let trees = scanned.trees(&store);
        if is_stored {
            // It is known to be stored only once it has become a checkpoint.
            memo.packs.clear();
            memo.unsaved_work += scanned.work;
            memo.update(scanned.visited);
        }
        let mut current = Current { call, root, metadata, trees, not_captured, intake, encoder: None };
        self.add_large_files(&mut current).map(|()| current)
    }

    /// Makes all that was stored so far readable.
    pub(super) fn flush(&mut self, current: &Current) -> Result<()> {
        current.intake.iter().try_for_each(|intake| intake.flush_into(&mut self.store))
    }

    /// The most that the workspace's checkpoints can take with what `intake` was handed. The exact figure would take
    /// a look at each of their files.
    pub(super) fn most_usage(&self, intake: &Intake) -> u64 {
        const SLACK: u64 = 8192;
        let known = self.usage.filter(|(id, _)| Some(*id) == self.records.last().map(|record| record.id));
        let of_store = self.store.cost() + intake.unflushed_cost();
        known.map_or(of_store, |(_, usage)| of_store.min(usage + intake.most_cost())) + SLACK
    }

    /// Makes a checkpoint of what was stored, at the cost of the workspace's oldest ones but for those `in_use`.
    pub(super) fn record(
        &mut self,
        current: &mut Current,
        label: Option<String>,
        in_use: &[Id],
    ) -> Result<(Record, Manifest)> {
        let Checkpoints { workspace, limits, .. } = *self.owner;
        let (id, manifest) = current.manifest(label)?;
        let mut usage = current.intake.as_ref().map_or(0, |intake| self.most_usage(intake));
        self.flush(current)?;
        let room = limits.max_bytes.saturating_sub(self.store.cost_of_files(&workspace));
        let (mut kept, mut excess) = ([&[id], in_use].concat(), Vec::new());
        let mut tally = (usage > room).then(Tally::<Reached>::default);
        if let Some(tally) = &mut tally {
            kept.iter().try_for_each(|&id| tally.add(&self.store, id))?;
            if tally.cost(&self.store) > limits.max_bytes {
                return Err(too_large(limits.max_bytes));
            }
        }
        // However much a turn has written, the checkpoint after it must not push out the one before it.
        kept.extend(self.latest());
        if let Some(tally) = tally {
            (excess, usage) = tally.excess(&self.store, &self.records, &kept, room)?;
        }
        self.call.cancel.check()?;
        // The times give the order.
        let created = self.records.last().map_or(0, |last| last.created + 1).max(now());
        let expires = created.saturating_add(limits.max_age());
        let record = Record { id, workspace, created, expires, most_bytes: limits.max_bytes };
        self.store.add_record(&record)?;
        self.records.push(record);
        clock::file_time_after(current.metadata.time);
        (self.has_unrecorded, self.made) = (false, Some(Made { id, kept, excess, usage }));
        Ok((record, manifest))
    }

    /// Leaves the store in order, whatever came of the call.
    pub(super) fn end(mut self) -> Result<()> {
        let Checkpoints { workspace, limits, .. } = *self.owner;
        let (expiry, now) = (self.expiry(), now());
        if self.records.iter().any(|record| record.is_overdue(expiry(record), now)) {
            self.drop_where(|record| expiry(record) <= now)?;
        }
        self.visit.has_litter |= self.has_unrecorded;
        let made = self.made.take().filter(|made| !self.has_unrecorded && self.latest() == Some(made.id));
        let Some(Made { id, kept, excess, usage }) = made else {
            return self.visit.end::<Reached>(&mut self.store, now, false, false);
        };
        self.visit.drop_records(&self.store, &excess)?;
        let excess_of_total = self.store.excess_of_total::<Reached>(&kept)?;
        self.visit.drop_records(&self.store, excess_of_total.iter().flatten())?;
        // In a store of its own, the workspace's bound holds for the folder, with what is not freed yet.
        let cost = self.store.cost() + self.store.cost_of_files(&workspace);
        let is_thorough = excess_of_total.is_some() || (cost > limits.max_bytes && self.store.workspaces()?.len() == 1);
        let Some(memo) = self.memo.as_mut() else {
            return self.visit.end::<Reached>(&mut self.store, now, true, is_thorough);
        };
        memo.usage = Some((id, usage));
        memo.save(&self.store, &workspace, limits.max_bytes.saturating_sub(usage))?;
        self.visit.end::<Reached>(&mut self.store, now, true, is_thorough)?;
        memo.packs = self.store.pack_names();
        Ok(())
    }
}
