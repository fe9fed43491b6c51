//! Tells a file that a turn made from one that it only moved into view, such as out of an ignored folder.
//!
//! To a comparison of paths both are new. But the second existed before the checkpoint, which has no copy of it. Its
//! birth time shows its age, and the checkpoint's inodes show that it is not a captured file under another name.

use foldhash::HashSet;

use super::current::{Current, resolve};
use super::store::{Id, Reach};
use super::transaction::Checkpoint;
use super::tree::{Entry, Node, Omission, Reached, join, split};
use crate::error::Result;
use crate::os::{Access, Kind, has_other_names, has_reliable_times};
use crate::scope::{Links, host, is_version_control_name};

/// Each field but the first is found out only when a file needs it.
pub struct OlderFiles<'a> {
    checkpoint: &'a Checkpoint,
    inodes: Option<HashSet<u64>>,
    contents: Option<HashSet<Id>>,
    has_lost_entry: Option<bool>,
    has_changed_folder: Option<bool>,
}

fn once<T>(known: &mut Option<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    let value = known.take().map_or_else(find, Ok)?;
    Ok(known.insert(value))
}

impl<'a> OlderFiles<'a> {
    pub fn new(checkpoint: &'a Checkpoint) -> Self {
        Self { checkpoint, inodes: None, contents: None, has_lost_entry: None, has_changed_folder: None }
    }

    /// Whether the file or link at `path`, with the content `id`, was there uncaptured before the checkpoint.
    /// `is_replaced` if the checkpoint has something else at that path.
    pub fn includes(&mut self, current: &mut Current, path: &[u8], id: Id, is_replaced: bool) -> Result<bool> {
        let (Checkpoint { time, manifest, .. }, call, folder) = (self.checkpoint, current.call, split(path).0);
        let Some(resolved) = resolve(call, path)? else { return Ok(false) };
        let (stat, birth_time) = (resolved.stat()?, resolved.birth_time()?);
        if birth_time.is_none_or(|born| born > *time) && stat.modified > *time {
            return Ok(false);
        }
        match &manifest.metadata {
            Some(metadata) if current.trees.had_inode_in(metadata, folder, stat.id.inode)? => return Ok(false),
            Some(metadata)
                if once(&mut self.inodes, || current.trees.all_inodes(metadata))?.contains(&stat.id.inode) =>
            {
                return Ok(false);
            }
            _ => {}
        }
        let dir = call.scope.resolve(call.scope.cwd().join(folder).bytes(), Links::Keep)?.open_dir(Access::Traverse)?;
        let is_local = has_reliable_times(dir.as_file());
        // Elsewhere an edited file may seem to be another: inode numbers change, or a new file inherits a birth time.
        let knows_inodes = is_local && manifest.metadata.is_some();
        let is_linked = || resolved.open().is_ok_and(|(file, _)| has_other_names(&file).unwrap_or(false));
        if is_replaced && (!knows_inodes || is_linked()) {
            return Ok(false);
        }
        let birth_time = birth_time.filter(|_| is_local || cfg!(windows));
        if birth_time.is_some_and(|born| born <= *time) {
            return Ok(knows_inodes || !self.has_content(current, id)?);
        }
        // `gzip` and a move across devices make a new file with the old time, but so does unpacking an archive. That
        // counts only if something that was left out may have gone. An overlay copies a file even to rename it.
        let has_lost = stat.modified <= *time && (self.has_lost_entry(current)? || self.has_changed_folder(current)?);
        Ok(has_lost && !self.has_content(current, id)?)
    }

    fn has_content(&mut self, current: &Current, id: Id) -> Result<bool> {
        let find = || {
            let (mut ids, read) = (HashSet::default(), |id| current.trees.store.read(id).map(Some));
            Reached::default().add(&read, self.checkpoint.id, &mut |id| _ = ids.insert(id)).map(|()| ids)
        };
        Ok(once(&mut self.contents, find)?.contains(&id))
    }

    /// Whether something that the checkpoint left out is gone.
    fn has_lost_entry(&mut self, current: &mut Current) -> Result<bool> {
        let find = || {
            let differences =
                current.trees.compare(self.checkpoint.manifest.root, current.root, None, &current.call.cancel)?;
            let mut gone =
                differences.iter().filter(|one| one.new.is_none() && !is_version_control_name(split(&one.path).1));
            Ok(gone.any(|one| one.old.and_then(Node::omission).is_some()))
        };
        once(&mut self.has_lost_entry, find).copied()
    }

    /// Whether an entry has come or gone anywhere in a folder that the checkpoint left out.
    fn has_changed_folder(&mut self, current: &mut Current) -> Result<bool> {
        let find = || {
            let (mut folders, mut left_out) = (vec![(Vec::new(), self.checkpoint.manifest.root)], Vec::new());
            while let Some((folder, id)) = folders.pop() {
                for Entry { name, node } in
                    current.trees.entries(id)?.iter().filter(|entry| !is_version_control_name(&entry.name))
                {
                    folders.extend(node.folder().map(|id| (join(&folder, name), id)));
                    if node.omission() == Some(Omission::Excluded) {
                        left_out.push(current.call.scope.cwd().join(&join(&folder, name)));
                    }
                }
            }
            left_out.retain(|path| !current.call.scope.is_private(path));
            while let Some(path) = left_out.pop() {
                current.call.cancel.check()?;
                let Some(stat) = host::stat(&path, Links::Keep).ok().filter(|stat| stat.kind == Kind::Directory) else {
                    continue;
                };
                if stat.modified > self.checkpoint.time {
                    return Ok(true);
                }
                let inner =
                    host::list(&path).unwrap_or_default().into_iter().filter(|(_, kind)| *kind == Kind::Directory);
                left_out.extend(inner.map(|(name, _)| path.join(&name)));
            }
            Ok(false)
        };
        once(&mut self.has_changed_folder, find).copied()
    }
}
