//! Turns a watch's events into marks on the nodes.
//!
//! A folder's watch reports a write only under the name that it came through. So when a file gets a second name, the
//! first is not told, now or when the second is written. Each new name is therefore checked for being a link, and where
//! that cannot be known, every file is checked by stat once.

use std::sync::{Arc, Weak};

use foldhash::HashMap;

use super::{Node, Shared};
use crate::os::{Access, FolderEvent, stat_for_watch};
use crate::scope::host;

/// Returns whether the tree needs a survey.
pub(super) fn apply(shared: &Shared) -> bool {
    let (mut new_names, mut needs_survey, mut is_unsure) = (NewNames::default(), false, false);
    shared.watcher.drain(|watch, name, is_folder, event| {
        if event == FolderEvent::Unknown {
            (needs_survey, is_unsure) = (true, true);
        }
        let Some(node) = node_of(shared, watch) else { return };
        // A write under a name that is gone comes from a descriptor, and its file may still have another name.
        let is_known =
            node.note(name, event) || name.is_empty() || new_names.present.contains_key(&(watch, name.to_vec()));
        is_unsure |= event == FolderEvent::Written && !is_known;
        let has_come = matches!(event, FolderEvent::Created | FolderEvent::MovedIn(_));
        // Links can be made and used in a new folder before it has a watch.
        is_unsure |= is_folder && has_come;
        needs_survey |= (is_folder && (has_come || name.is_empty())) || matches!(name, b".gitignore" | b".ignore");
        if !is_folder {
            new_names.note(watch, name, event);
        }
    });
    if is_unsure || new_names.may_hold_a_link(shared) {
        shared.doubt_everything();
    }
    needs_survey
}

fn node_of(shared: &Shared, watch: i32) -> Option<Arc<Node>> {
    shared.nodes.lock().get(&watch).and_then(Weak::upgrade)
}

/// The files that got their names during this drain, each with whether it was written since.
#[derive(Default)]
struct NewNames {
    present: HashMap<(i32, Vec<u8>), bool>,
    /// Between the two events of a rename, or gone from the tree.
    moving: HashMap<u32, bool>,
    has_lost_written: bool,
}

impl NewNames {
    fn note(&mut self, watch: i32, name: &[u8], event: FolderEvent) {
        let key = (watch, name.to_vec());
        let lost = match event {
            FolderEvent::Written => {
                self.present.entry(key).and_modify(|is_written| *is_written = true);
                None
            }
            FolderEvent::Created => self.present.insert(key, false),
            FolderEvent::MovedIn(cookie) => self.present.insert(key, self.moving.remove(&cookie).unwrap_or(false)),
            FolderEvent::MovedOut(cookie) => self.present.remove(&key).and_then(|was| self.moving.insert(cookie, was)),
            FolderEvent::Removed => self.present.remove(&key),
            FolderEvent::WatchEnded | FolderEvent::Unknown => None,
        };
        self.has_lost_written |= lost == Some(true);
    }

    fn may_hold_a_link(&self, shared: &Shared) -> bool {
        let is_sole_name = |(watch, name): &(i32, Vec<u8>)| {
            let dir =
                node_of(shared, *watch).and_then(|node| host::open_real_folder(&node.real, Access::Traverse).ok());
            dir.is_some_and(|dir| stat_for_watch(&dir, name).is_ok_and(|found| !found.has_other_names))
        };
        self.has_lost_written
            || self.moving.values().any(|is_written| *is_written)
            || !self.present.keys().all(is_sole_name)
    }
}
