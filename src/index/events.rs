//! Turns a watch's events into marks on the nodes.
//!
//! A folder's watch reports a write only under the name that it came through. So when a file gets a second name, the
//! first is not told, now or when the second is written. Each new name is therefore checked for being a link. Where that
//! cannot be known, every file is checked by stat once: before the call goes on, or in the background if the doubt comes
//! from a new folder or an ignored name, since a build makes those all the time.

use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};

use super::{Node, Shared, Survey};
use crate::os::{Access, FolderEvent, stat_for_watch};
use crate::path::AbsPath;
use crate::scope::host;

/// Asking the ignore rules about more names than this would take as long as a stat of every file.
const MOST_NAMES_JUDGED: usize = 2000;

#[derive(Default)]
pub(super) struct Owed {
    pub survey: Option<Survey>,
    pub sweep: bool,
}

pub(super) fn apply(shared: &Shared, is_ignored: impl Fn(&AbsPath) -> bool) -> Owed {
    let (mut new_names, mut owed, mut is_unsure) = (NewNames::default(), Owed::default(), false);
    shared.watcher.drain(|watch, name, is_folder, event| {
        if event == FolderEvent::Unknown {
            (owed.survey, is_unsure) = (Some(Survey::Whole), true);
        }
        let Some(node) = node_of(shared, watch) else { return };
        let is_known = node.note(name, event) || name.is_empty();
        let has_come = matches!(event, FolderEvent::Created | FolderEvent::MovedIn(_));
        // Links can be made and used in a new folder before it has a watch.
        owed.sweep |= is_folder && has_come;
        owed.survey = owed.survey.max(match name {
            b".gitignore" | b".ignore" | b".git" => Some(Survey::Whole),
            _ => (is_folder && (has_come || name.is_empty())).then_some(Survey::Changed),
        });
        if !is_folder {
            new_names.note(node.real.join(name), event, is_known);
        }
    });
    match new_names.into_vanished() {
        Some(names) if !is_unsure && names.len() <= MOST_NAMES_JUDGED && names.iter().all(is_ignored) => {
            owed.sweep |= !names.is_empty()
        }
        _ => shared.doubt_everything(),
    }
    owed
}

fn node_of(shared: &Shared, watch: i32) -> Option<Arc<Node>> {
    shared.nodes.lock().get(&watch).and_then(Weak::upgrade)
}

/// The files that got their names during this drain.
#[derive(Default)]
struct NewNames {
    /// Each with whether it was written since.
    present: HashMap<AbsPath, bool>,
    /// The written ones between the two events of a rename, or gone from the tree.
    moving: HashMap<u32, AbsPath>,
    /// Those that were written, and can no longer be asked whether they were links.
    vanished: HashSet<AbsPath>,
}

impl NewNames {
    /// `is_known` if the folder's snapshot has the name.
    fn note(&mut self, path: AbsPath, event: FolderEvent, is_known: bool) {
        let is_lost = match event {
            FolderEvent::Written => match self.present.get_mut(&path) {
                Some(is_written) => return *is_written = true,
                // A write under a name that is gone comes from a descriptor, and its file may have another name.
                None => Some(!is_known),
            },
            FolderEvent::Created => self.present.insert(path.clone(), false),
            FolderEvent::MovedIn(cookie) => self.present.insert(path.clone(), self.moving.remove(&cookie).is_some()),
            FolderEvent::MovedOut(cookie) => {
                if self.present.remove(&path) == Some(true) {
                    self.moving.insert(cookie, path);
                }
                return;
            }
            FolderEvent::Removed => self.present.remove(&path),
            FolderEvent::WatchEnded | FolderEvent::Unknown => None,
        };
        self.vanished.extend((is_lost == Some(true)).then_some(path));
    }

    /// `None` if one that is still there is a link.
    fn into_vanished(mut self) -> Option<HashSet<AbsPath>> {
        for path in self.present.into_keys() {
            let dir = host::open_real_folder(&path.parent(), Access::Traverse).ok();
            match dir.and_then(|dir| stat_for_watch(&dir, path.name()).ok()) {
                Some(found) if found.has_other_names => return None,
                Some(_) => {}
                None => _ = self.vanished.insert(path),
            }
        }
        self.vanished.extend(self.moving.into_values());
        Some(self.vanished)
    }
}
