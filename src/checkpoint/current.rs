//! The workspace as one call finds it: what a scan saw, and what is added to that by path.

use std::collections::{BTreeMap, BTreeSet};

use super::capture::{self, Captured};
use super::metadata::{FolderMetadata, Metadata};
use super::store::{Encoder, Id, Incoming, Intake};
use super::tree::{self, Edits, Entry, Manifest, Node, Omission, Trees, folders_above, join, split};
use crate::cache::Listing;
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::os::Access;
use crate::scope::ResolvedPath;

pub struct Current<'a> {
    pub call: &'a Call,
    pub root: Id,
    pub metadata: Metadata,
    pub trees: Trees,
    /// What is only excluded is not among them.
    pub not_captured: BTreeMap<Vec<u8>, Omission>,
    /// Without it, nothing is stored.
    pub intake: Option<Intake>,
    pub encoder: Option<Encoder>,
}

/// `None` if the path is denied, or nothing is there.
pub fn resolve(call: &Call, path: &[u8]) -> Result<Option<ResolvedPath>> {
    Ok(call.scope.resolve_linkless(&call.scope.cwd().join(path))?.filter(|resolved| resolved.kind().is_some()))
}

impl Current<'_> {
    /// Captures the file or link at a path, whether or not it is ignored. `None` if it is denied or gone.
    pub fn read(&mut self, path: &[u8], largest: u64) -> Result<Option<Captured>> {
        let Self { call, intake, encoder, metadata, .. } = self;
        let (Some(resolved), Some(folder)) = (resolve(call, path)?, resolve(call, split(path).0)?) else {
            return Ok(None);
        };
        let mut keep =
            |id, content: Incoming| intake.as_ref().map_or(Ok(true), |intake| intake.add(id, content, encoder));
        let (dir, kind) = (folder.open_dir(Access::Traverse)?, resolved.stat()?.kind);
        match capture::read(call, &dir, resolved.given(), kind, largest, &mut keep) {
            Err(error) if capture::is_about(&error, resolved.given()) => {
                Ok(capture::after_failure(error)?.map(Into::into))
            }
            captured => captured.inspect(|captured| metadata.more_inodes.push(captured.inode)).map(Some),
        }
    }

    pub fn amend(&mut self, edits: &Edits) -> Result<()> {
        for (path, node) in edits {
            match node.and_then(Node::omission).filter(|&why| why != Omission::Excluded) {
                Some(why) => self.not_captured.insert(path.clone(), why),
                None => self.not_captured.remove(path),
            };
        }
        let Self { trees, intake, encoder, .. } = self;
        self.root = trees.amend(self.root, edits, &mut keeping_parts(intake, encoder))?;
        Ok(())
    }

    /// Stores what is at `paths` in `intake`, and counts all else as excluded. Each comes with what a scan found there,
    /// which must still be so.
    pub fn store_only<'p>(
        &mut self,
        paths: impl Iterator<Item = (&'p [u8], Option<Node>)>,
        intake: Intake,
    ) -> Result<()> {
        self.intake = Some(intake);
        let (mut kept, mut folders) = (Edits::new(), BTreeSet::from([&b""[..]]));
        for (path, node) in paths {
            if node.and_then(Node::content).is_some() && self.read(path, u64::MAX)?.map(|read| read.node) != node {
                return Err(Error::content_changed(&self.call.scope.cwd().join(path)));
            }
            kept.insert(path.to_vec(), node);
            folders.extend(folders_above(path).chain(node.and_then(Node::folder).map(|_| path)));
        }
        let mut edits = Edits::new();
        for folder in &folders {
            let Some(id) = self.trees.find(self.root, folder)?.and_then(Node::folder) else { continue };
            let entries = self.trees.entries(id)?;
            if entries.is_empty() {
                self.add_empty_folder()?;
            }
            for Entry { name, node } in entries.iter() {
                let path = join(folder, name);
                let is_kept = kept.contains_key(&path) || folders.contains(&path[..]);
                edits.insert(path, Some(if is_kept { *node } else { Node::Omitted(Omission::Excluded) }));
            }
        }
        self.not_captured.clear();
        self.amend(&edits)?;
        // The scan stored none of its own.
        let no_folder = FolderMetadata::new(0, Vec::new(), []);
        self.metadata.folder = tree::encode(&no_folder, &mut keeping_parts(&self.intake, &mut self.encoder))?;
        self.metadata.scanned = self.root;
        Ok(())
    }

    /// The entries of a folder, with its permissions. `None` if it cannot be listed.
    pub fn list(&self, folder: &ResolvedPath) -> Result<Option<(Listing, u32)>> {
        let listed = folder.open_dir(Access::List).and_then(|dir| {
            Ok((Listing::read(&dir, folder.given(), &self.call.cancel)?, dir.stat(b".").at(folder.given())?))
        });
        match listed {
            Ok((listing, stat)) => Ok(Some((listing, capture::permissions(&stat)))),
            Err(error) => capture::after_failure(error).map(|_| None),
        }
    }

    pub fn add_empty_folder(&mut self) -> Result<Id> {
        self.trees.add([].into(), &mut keeping_parts(&self.intake, &mut self.encoder))
    }

    /// Stores a manifest that would make it a checkpoint.
    pub fn manifest(&mut self, label: Option<String>) -> Result<(Id, Manifest)> {
        let not_captured = self.not_captured.iter().map(|(path, why)| (path.clone(), *why)).collect();
        let (nonce, metadata) = (uuid::Uuid::new_v4().into_bytes(), Some(self.metadata.clone()));
        let manifest = Manifest { root: self.root, label, not_captured, nonce, metadata };
        let id = tree::encode(&(&manifest, &self.metadata), &mut keeping_parts(&self.intake, &mut self.encoder))?;
        Ok((id, manifest))
    }
}

fn keeping_parts(intake: &Option<Intake>, encoder: &mut Option<Encoder>) -> impl FnMut(Id, &[u8]) -> Result<()> {
    |id, bytes| intake.as_ref().map_or(Ok(()), |intake| intake.add_part(id, bytes, encoder))
}
