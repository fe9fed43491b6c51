//! Adds the files that a scan has left out for their size, as far as they fit.
//!
//! They come last and smallest first, and get only the room that the rest and the previous checkpoint leave. So no
//! large file makes a checkpoint fail, or pushes out the one from before the turn.

use foldhash::HashMap;

use super::current::{Current, resolve};
use super::memo::{LargeFile, stamp};
use super::store::Tally;
use super::transaction::Transaction;
use super::tree::{Edits, Node, Omission, Reached};
use crate::error::{Reason, Result};
use crate::os::Stat;

/// Any file up to this size is captured, or the checkpoint fails.
pub const LARGEST_SCANNED: u64 = 50 << 20;

impl Transaction<'_> {
    pub(super) fn add_large_files(&mut self, current: &mut Current) -> Result<()> {
        let (limits, mut files) = (self.owner.limits, Vec::new());
        for (path, _) in current.not_captured.iter().filter(|(_, why)| **why == Omission::FileTooLarge) {
            let stat = resolve(self.call, path)?.and_then(|resolved| resolved.stat().ok());
            files.extend(stat.filter(|stat| stat.size <= limits.max_file_size).map(|stat| (path.clone(), stat)));
        }
        files.sort_by_key(|(_, stat)| stat.size);
        let mut tally = self.tally_if_tight(current, &files)?;
        let (mut edits, mut learned) = (Edits::new(), HashMap::default());
        for (path, stat) in files {
            let room =
                tally.as_mut().map_or(u64::MAX, |tally| limits.max_bytes.saturating_sub(tally.cost(&self.store)));
            let Some(mut file) = self.large_file(current, &path, &stat, room)? else { continue };
            if let Some((tally, id)) = tally.as_mut().zip(file.node.and_then(Node::content)) {
                self.flush(current)?;
                match tally.cost_of_adding(&self.store, id)? <= room {
                    true => tally.add_content(&self.store, id)?,
                    false => (file.node, file.room, self.visit.has_litter) = (None, room, true),
                }
            }
            edits.extend(file.node.map(|node| (path.clone(), Some(node))));
            learned.insert(path, file);
        }
        if let Some(intake) = &mut current.intake {
            intake.most_bytes = intake.written().saturating_add(limits.max_bytes);
            self.memo().large_files = learned;
        }
        current.amend(&edits)
    }

    /// What the scan and the previous checkpoint need, unless there is surely room for these files too.
    fn tally_if_tight(&mut self, current: &mut Current, files: &[(Vec<u8>, Stat)]) -> Result<Option<Tally<Reached>>> {
        let Some(intake) = current.intake.as_ref().filter(|_| !files.is_empty()) else { return Ok(None) };
        let sizes: u64 = files.iter().map(|(_, stat)| stat.size + stat.size / 50).sum();
        if self.most_usage(intake) + sizes <= self.owner.limits.max_bytes {
            return Ok(None);
        }
        let (scanned, _) = current.manifest(None)?;
        self.flush(current)?;
        let mut tally = Tally::default();
        self.latest().into_iter().chain([scanned]).try_for_each(|id| tally.add(&self.store, id))?;
        Ok(Some(tally))
    }

    /// `None` if it is gone.
    fn large_file(&mut self, current: &mut Current, path: &[u8], stat: &Stat, room: u64) -> Result<Option<LargeFile>> {
        let known = self.memo().large_files.get(path).copied().filter(|known| known.stamp == stamp(stat));
        let is_usable = |known: &LargeFile| match known.node.and_then(Node::content) {
            Some(id) => current.intake.is_none() || self.store.contains(id),
            // Only far more room is worth reading it again.
            None => room / 2 <= known.room,
        };
        if let Some(known) = known.filter(is_usable) {
            current.metadata.more_inodes.extend(known.node.map(|_| stat.id.inode));
            return Ok(Some(known));
        }
        if let Some(intake) = &mut current.intake {
            intake.most_bytes = intake.written().saturating_add(room);
        }
        match current.read(path, self.owner.limits.max_file_size) {
            Err(error) if error.reason() == Reason::CheckpointTooLarge => {
                self.visit.has_litter = true;
                Ok(Some(LargeFile { stamp: stamp(stat), node: None, room }))
            }
            read => Ok(read?.map(|read| {
                self.memo().unsaved_work += read.proof.map_or(0, |stat| stat.size);
                LargeFile { stamp: read.proof.as_ref().map_or(0, stamp), node: Some(read.node), room }
            })),
        }
    }
}
