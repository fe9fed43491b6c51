//! One call's hold on the store: it makes, finds and drops checkpoints, and cleans up at the end.

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::Checkpoints;
use super::memo::Memo;
use super::scan::{Request, scan};
use super::store::{Id, Intake, Record, Store};
use super::tree::{self, Entries, Manifest, Omission, Reached};
use crate::call::Call;
use crate::clock;
use crate::error::{Code, Error, Reason, Result};
use crate::path::Named;

const DAY: f64 = 24.0 * 60.0 * 60.0 * 1000.0;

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
    owner: &'a Checkpoints,
    pub(super) store: Store,
    pub(super) memo: &'a mut Option<Memo>,
    /// Whether a failure or a dropped record has left content that nothing leads to.
    has_litter: bool,
    /// How many scans were stored that have not become checkpoints.
    unrecorded: usize,
    /// The checkpoint that this call made last.
    newest: Option<Id>,
    /// The checkpoints that must go to make room for that one, if it stays.
    excess: HashSet<Id>,
}

/// The workspace as a scan found it.
pub(super) struct Current {
    pub root: Id,
    /// The folders that the store may lack.
    pub folders: HashMap<Id, Entries>,
    /// If its content is in the store, the id and manifest that would make it a checkpoint.
    pub stored: Option<(Id, Manifest)>,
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

impl Checkpoints {
    fn request<'a>(
        &'a self,
        call: &'a Call,
        store: &'a Store,
        intake: Option<&'a Intake>,
        memo: &'a Memo,
    ) -> Request<'a> {
        Request {
            call,
            store,
            intake,
            memo,
            only: None,
            max_file_size: self.limits.max_file_size,
            progress: &self.progress,
        }
    }
}

impl<'a> Transaction<'a> {
    pub(super) fn new(call: &'a Call, owner: &'a Checkpoints, store: Store, memo: &'a mut Option<Memo>) -> Self {
        let has_litter = store.catalog.may_have_litter;
        Self { call, owner, store, memo, has_litter, unrecorded: 0, newest: None, excess: HashSet::default() }
    }

    pub fn create(&mut self, label: Option<String>) -> Result<Summary> {
        let (id, manifest) = self.scan_and_store(label, None)?.stored.expect("it was stored");
        Ok(summary(&self.record(id, &[])?, manifest))
    }

    pub fn list(&self) -> Result<Vec<Summary>> {
        let describe = |record: &Record| {
            let named =
                |error: Error| error.advise(&format!("Forget the checkpoint {} to list the others.", record.id));
            Ok(summary(record, tree::decode(&self.store, record.id).map_err(named)?))
        };
        self.records().map(describe).collect()
    }

    pub fn forget(&mut self, id: &str) -> Result<()> {
        let id = self.find(id)?;
        self.drop_where(|record| record.id == id)
    }

    pub(super) fn drop_where(&mut self, is_dropped: impl Fn(&Record) -> bool) -> Result<()> {
        let dropped = self.store.catalog.drop_where(is_dropped);
        self.has_litter |= !matches!(dropped, Ok(false));
        dropped.map(drop)
    }

    /// The workspace's own limit on age, and that under which each checkpoint was made.
    fn expiry(&self) -> impl Fn(&Record) -> u64 + use<> {
        let (workspace, max_age) = (self.owner.workspace, (self.owner.limits.max_age_days * DAY) as u64);
        move |record| match record.workspace == workspace {
            true => record.expires.min(record.created.saturating_add(max_age)),
            false => record.expires,
        }
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        let (expiry, now) = (self.expiry(), now());
        self.store
            .catalog
            .records()
            .filter(move |record| record.workspace == self.owner.workspace && expiry(record) > now)
    }

    pub(super) fn find(&self, text: &str) -> Result<Id> {
        if let Some(id) = Id::parse(text).filter(|&id| self.records().any(|record| record.id == id)) {
            return Ok(id);
        }
        let damage = if self.store.catalog.has_damage {
            " The store's list is damaged, which may be the cause too."
        } else {
            ""
        };
        let message = format!(
            "This workspace has no checkpoint {text:.100}. If it had, that was forgotten, or has expired under \
             checkpoints.maxAgeDays or maxBytes.{damage}"
        );
        Err(Error::new(Code::ResourceNotFound, Reason::CheckpointNotFound, message))
    }

    pub(super) fn root_of(&self, id: Id) -> Result<Id> {
        tree::decode(&self.store, id).map(|manifest: Manifest| manifest.root)
    }

    pub(super) fn scan_only(&mut self) -> Result<Current> {
        let memo = self.memo.get_or_insert_with(|| Memo::load(&self.store, &self.owner.workspace));
        let scanned = scan(self.owner.request(self.call, &self.store, None, memo))?;
        Ok(Current { root: scanned.root.id, folders: scanned.folders(), stored: None })
    }

    pub(super) fn scan_and_store(&mut self, label: Option<String>, only: Option<&HashSet<&[u8]>>) -> Result<Current> {
        let memo = self.memo.get_or_insert_with(|| Memo::load(&self.store, &self.owner.workspace));
        let stored = self.store.take_in(self.owner.limits.max_bytes, |store, intake| {
            let scanned = scan(Request { only, ..self.owner.request(self.call, store, Some(intake), memo) })?;
            let (root, mut not_captured) = (scanned.root.id, scanned.root.not_captured.clone());
            not_captured.sort_unstable_by(|one, other| one.0.cmp(&other.0));
            let manifest = Manifest { root, label, not_captured, nonce: uuid::Uuid::new_v4().into_bytes() };
            Ok((tree::encode(&manifest, &mut |id, bytes| intake.add_part(id, bytes, &mut None))?, manifest, scanned))
        });
        let (id, manifest, scanned) = stored.inspect_err(|_| self.has_litter = true)?;
        let current = Current { root: manifest.root, folders: scanned.folders(), stored: Some((id, manifest)) };
        memo.unsaved_work += scanned.work;
        memo.packs = self.store.pack_names();
        memo.update(scanned.visited);
        self.unrecorded += 1;
        Ok(current)
    }

    /// Makes a checkpoint of what was stored last, at the cost of the oldest ones but for those `in_use`.
    pub(super) fn record(&mut self, id: Id, in_use: &[Id]) -> Result<Record> {
        let Checkpoints { workspace, limits, .. } = *self.owner;
        self.excess = self.store.excess::<Reached>(&[&[id], in_use].concat(), limits.max_bytes)?;
        self.call.cancel.check()?;
        let created = now();
        let record =
            Record { id, workspace, created, expires: created.saturating_add((limits.max_age_days * DAY) as u64) };
        self.store.catalog.add(record)?;
        self.unrecorded -= 1;
        self.newest = Some(id);
        Ok(record)
    }

    pub(super) fn tidy(&mut self) -> Result<()> {
        let (expiry, now) = (self.expiry(), now());
        // An expired checkpoint is hidden at once. It is freed a hundredth of its life later, together with the next ones.
        let is_overdue = |record: &Record| expiry(record).saturating_add((expiry(record) - record.created) / 100) < now;
        if self.store.catalog.records().any(is_overdue) {
            self.drop_where(|record| expiry(record) <= now)?;
        }
        let has_newest = self.store.catalog.records().any(|record| Some(record.id) == self.newest);
        let excess = if has_newest { std::mem::take(&mut self.excess) } else { HashSet::default() };
        self.drop_where(|record| excess.contains(&record.id))?;
        if self.has_litter || self.unrecorded > 0 {
            self.store.collect::<Reached>(&[], !excess.is_empty())?;
        }
        // The memo's content is safe only if the last scan became a checkpoint.
        if let Some(memo) = self.memo.as_mut().filter(|_| has_newest && self.unrecorded == 0) {
            self.store.merge_small_packs()?;
            memo.packs = self.store.pack_names();
            if let Some(bytes) = memo.take_unsaved() {
                self.store.save_stats(&self.owner.workspace, &bytes, self.owner.limits.max_bytes)?;
            }
        }
        self.store.catalog.set_litter(false)
    }
}
