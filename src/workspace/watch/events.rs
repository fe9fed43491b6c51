//! Gathers the system's events until the consumer asks, in bounded memory.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use notify::event::{EventKind, ModifyKind};
use parking_lot::{Condvar, Mutex};

use crate::cancel::Cancel;
use crate::error::Result;
use crate::path::{self, AbsPath};
use crate::scope::{ResolvedPath, is_version_control_name};

pub const MOST_PATHS: usize = 4096;
/// A first change is delivered at once, and a burst at this pace.
const LEAST_GAP: Duration = Duration::from_millis(5);

pub struct EventBuffer {
    pub target: AbsPath,
    /// The links on the way to it.
    via: Vec<AbsPath>,
    private: Vec<AbsPath>,
    is_recursive: bool,
    batch: Mutex<Batch>,
    arrived: Condvar,
}

#[derive(Default)]
pub struct Batch {
    /// For each path, whether it was created, removed or renamed.
    pub paths: BTreeMap<AbsPath, bool>,
    pub has_overflowed: bool,
    /// Whether the target, or a folder or link on the way to it, was created, removed or renamed.
    pub is_chain_touched: bool,
    pub has_new_rules: bool,
    not_before: Option<Instant>,
}

impl EventBuffer {
    pub fn new(target: &ResolvedPath, private: Vec<AbsPath>, is_recursive: bool) -> Self {
        Self {
            target: target.real().clone(),
            via: target.via().to_vec(),
            private,
            is_recursive,
            batch: Mutex::default(),
            arrived: Condvar::new(),
        }
    }

    pub fn receive(&self, event: notify::Result<notify::Event>) {
        let mut batch = self.batch.lock();
        match event.ok().filter(|event| !event.need_rescan()) {
            None => batch.has_overflowed = true,
            Some(event) if event.kind.is_access() => return,
            Some(event) => {
                let is_structural = is_structural(&event, cfg!(target_os = "macos"));
                for path in
                    event.paths.iter().filter_map(|path| AbsPath::parse(path.as_os_str().as_encoded_bytes()).ok())
                {
                    let is_rule_file = matches!(path.name(), b".gitignore" | b".ignore");
                    let bears_on_target = || self.is_of_interest(&path) || path.parent().holds(&self.target);
                    batch.has_new_rules |= self.is_recursive && is_rule_file && bears_on_target();
                    if self.via.iter().chain([&self.target]).any(|way| path.holds(way)) {
                        batch.is_chain_touched |= is_structural;
                    } else if self.is_of_interest(&path) && !batch.has_overflowed {
                        *batch.paths.entry(path).or_default() |= is_structural;
                    }
                }
            }
        }
        if batch.paths.len() > MOST_PATHS || batch.has_overflowed {
            (batch.paths, batch.has_overflowed) = (BTreeMap::new(), true);
        }
        if batch.has_news() {
            self.arrived.notify_all();
        }
    }

    fn is_of_interest(&self, path: &AbsPath) -> bool {
        self.target.holds(path)
            && (self.is_recursive || path.parent_len() == self.target.len())
            && !path::segments(path.after(self.target.len()))
                .any(|name| is_version_control_name(name) || crate::write::is_temporary_name(name))
            && !self.private.iter().any(|private| private.holds(path))
    }

    pub fn wake(&self) {
        let _batch = self.batch.lock();
        self.arrived.notify_all();
    }

    pub fn take(&self, cancel: &Cancel) -> Result<Batch> {
        let mut batch = self.batch.lock();
        loop {
            cancel.check()?;
            let now = Instant::now();
            match batch.not_before.filter(|&moment| moment > now) {
                None if batch.has_news() => {
                    return Ok(std::mem::replace(
                        &mut batch,
                        Batch { not_before: Some(now + LEAST_GAP), ..Batch::default() },
                    ));
                }
                None => self.arrived.wait(&mut batch),
                Some(moment) => _ = self.arrived.wait_until(&mut batch, moment),
            }
        }
    }
}

/// Whether a name may no longer lead to the folder that it led to.
///
/// FSEvents repeats "created" with each change to a recent entry. Nothing is lost by taking that for a plain change: an
/// entry that it replaced is also reported as removed or renamed, and an unknown folder is adopted after any change.
fn is_structural(event: &notify::Event, repeats_creations: bool) -> bool {
    match event.kind {
        EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_) | ModifyKind::Any) => false,
        EventKind::Create(_) => !repeats_creations || event.info() == Some("mount"),
        _ => true,
    }
}

impl Batch {
    fn has_news(&self) -> bool {
        self.has_overflowed || self.is_chain_touched || self.has_new_rules || !self.paths.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use notify::Event;
    use notify::event::{CreateKind, MetadataKind, RemoveKind, RenameMode};

    use super::*;

    #[test]
    fn a_repeated_creation_is_a_plain_change() {
        for (event, on_macos, elsewhere) in [
            (Event::new(EventKind::Create(CreateKind::Folder)), false, true),
            (Event::new(EventKind::Create(CreateKind::Other)).set_info("is: symlink"), false, true),
            (Event::new(EventKind::Create(CreateKind::Other)).set_info("mount"), true, true),
            (Event::new(EventKind::Remove(RemoveKind::Folder)), true, true),
            (Event::new(EventKind::Modify(ModifyKind::Name(RenameMode::Any))), true, true),
            (Event::new(EventKind::Modify(ModifyKind::Metadata(MetadataKind::Any))), false, false),
        ] {
            assert_eq!([true, false].map(|repeats| is_structural(&event, repeats)), [on_macos, elsewhere], "{event:?}");
        }
    }
}
