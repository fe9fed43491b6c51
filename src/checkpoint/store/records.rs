//! Which checkpoints exist. Each is an empty file in its workspace's folder, and its name says all.
//!
//! So adding or dropping one is a single step that needs no lock, and dropping works on a full disk.

use super::{Id, Store, file_names};
use crate::error::{Reason, Result};
use crate::path::AbsPath;
use crate::scope::host;
use crate::text::hex;

/// The start of the SHA-256 of a workspace's real path.
pub type WorkspaceKey = [u8; 16];

/// Times are milliseconds since 1970.
#[derive(Clone, Copy)]
pub struct Record {
    /// Of its manifest.
    pub id: Id,
    pub workspace: WorkspaceKey,
    pub created: u64,
    pub expires: u64,
    /// The bound that its workspace had.
    pub most_bytes: u64,
}

impl Record {
    fn parse(workspace: WorkspaceKey, name: &str) -> Option<Self> {
        let mut fields = name.split('-');
        let mut number = || fields.next()?.parse().ok();
        let (created, expires, most_bytes) = (number()?, number()?, number()?);
        Some(Self { id: Id::parse(fields.next()?)?, workspace, created, expires, most_bytes })
    }

    /// An expired checkpoint is hidden at once. It is freed a hundredth of its life later, together with the next ones.
    pub fn is_overdue(&self, expiry: u64, now: u64) -> bool {
        expiry.saturating_add(expiry.saturating_sub(self.created) / 100) < now
    }
}

impl Store {
    pub(super) fn folder_of(&self, workspace: &WorkspaceKey) -> AbsPath {
        self.folder.join(format!("records/{}", hex(workspace)).as_bytes())
    }

    fn path_of(&self, Record { id, workspace, created, expires, most_bytes }: &Record) -> AbsPath {
        self.folder_of(workspace).join(format!("{created}-{expires}-{most_bytes}-{id}").as_bytes())
    }

    /// Oldest first. Their content is in the packs that are opened after this.
    pub fn records_of(&self, workspace: &WorkspaceKey) -> Result<Vec<Record>> {
        let names = file_names(&self.folder_of(workspace))?;
        let mut records: Vec<_> = names.iter().filter_map(|name| Record::parse(*workspace, name)).collect();
        records.sort_unstable_by_key(|record| (record.created, record.id));
        Ok(records)
    }

    pub fn workspaces(&self) -> Result<Vec<WorkspaceKey>> {
        let names = file_names(&self.folder.join(b"records"))?;
        Ok(names.iter().filter_map(|name| u128::from_str_radix(name, 16).ok()).map(u128::to_be_bytes).collect())
    }

    /// Of all workspaces, oldest first.
    pub fn all_records(&self) -> Result<Vec<Record>> {
        let lists =
            self.workspaces()?.iter().map(|workspace| self.records_of(workspace)).collect::<Result<Vec<_>>>()?;
        let mut records = lists.concat();
        records.sort_by_key(|record| record.created);
        Ok(records)
    }

    /// This is the moment at which a checkpoint comes to exist.
    pub fn add_record(&self, record: &Record) -> Result<()> {
        let path = self.path_of(record);
        let mut added = host::open_private(&path);
        // The folder may be new, and a cleanup removes one that it finds empty.
        for _ in 0..3 {
            if added.as_ref().is_err_and(|error| error.reason() == Reason::NotFound) {
                added = host::create_private_folders(&path.parent()).and_then(|()| host::open_private(&path));
            }
        }
        added.map(drop)
    }

    pub(super) fn remove_record(&self, record: &Record) -> Result<()> {
        host::remove_file(&self.path_of(record))
    }
}
