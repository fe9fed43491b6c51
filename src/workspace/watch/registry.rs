//! The native watches behind one watch.
//!
//! On Linux each folder needs its own, so ignored folders are left out. Elsewhere one covers the tree,
//! and the set of folders only filters its events.

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};

use notify::{Config, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use super::events::{EventBuffer, MOST_PATHS};
use crate::call::Call;
use crate::error::{Code, Error, Reason, Result};
use crate::os::Kind;
use crate::path::AbsPath;
use crate::scope::{ResolvedPath, is_version_control_name};
use crate::walk::{self, Choice, Entry, Folder, Ignores, LinkPolicy, Verdict, Visitor};

const IS_PER_FOLDER: bool = cfg!(target_os = "linux");

pub struct Registry {
    watcher: Mutex<RecommendedWatcher>,
    folders: Mutex<BTreeSet<AbsPath>>,
    /// Dropped after the watcher.
    _stopped: Stopped,
}

/// The watcher's thread lets go of its handler last, so this waits until every native watch is released.
struct Stopped(Mutex<mpsc::Receiver<()>>);

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = self.0.get_mut().recv();
    }
}

impl Registry {
    /// Watches the folders from `top` down to `target`.
    pub fn new(
        call: &Call,
        events: &Arc<EventBuffer>,
        top: &AbsPath,
        target: &ResolvedPath,
        is_recursive: bool,
    ) -> Result<Self> {
        let ((alive, stopped), receiver) = (mpsc::channel(), events.clone());
        let handler = move |event| {
            let _ = &alive;
            receiver.receive(event);
        };
        let config = Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(handler, config).map_err(explain)?;
        let registry =
            Self { watcher: Mutex::new(watcher), folders: Mutex::default(), _stopped: Stopped(Mutex::new(stopped)) };

        let mode = if is_recursive && !IS_PER_FOLDER { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
        registry.watcher.lock().watch(&target.real().to_native(), mode).map_err(explain)?;
        let mut above = BTreeSet::new();
        for mut path in target.via().iter().chain([target.real()]).cloned() {
            // The workspace's own removal shows only in its parent, since the workspace is held open.
            while top.holds(&path) && !path.is_root() {
                path.pop();
                above.extend((path != *target.real()).then(|| path.clone()));
            }
        }
        for folder in above {
            let watched =
                registry.watcher.lock().watch(&folder.to_native(), RecursiveMode::NonRecursive).map_err(explain);
            watched.or_else(|error| {
                if top.holds(&folder) || error.code == Code::ResourceExhausted { Err(error) } else { Ok(()) }
            })?;
        }
        registry.folders.lock().insert(target.real().clone());
        if is_recursive {
            registry.add_below(call, target, Ignores::above(&call.engine.cache, target.real()).0, None)?;
        }
        Ok(registry)
    }

    pub fn covers(&self, path: &AbsPath) -> bool {
        self.folders.lock().contains(&path.parent())
    }

    pub fn has(&self, folder: &AbsPath) -> bool {
        self.folders.lock().contains(folder)
    }

    /// Drops the watches at and below a path that was removed or renamed.
    pub fn forget(&self, path: &AbsPath) {
        let mut folders = self.folders.lock();
        if folders.contains(path) {
            let gone = folders.extract_if(path.clone().., |folder| path.holds(folder));
            gone.filter(|_| IS_PER_FOLDER).for_each(|folder| drop(self.watcher.lock().unwatch(&folder.to_native())));
        }
    }

    /// Watches a new folder, and adds what it holds by now to `found`, up to one path too many.
    pub fn adopt(&self, call: &Call, folder: &ResolvedPath, found: &Mutex<BTreeSet<AbsPath>>) -> Result<()> {
        let (ignores, verdict) = Ignores::above(&call.engine.cache, folder.real());
        // A watch may be asked for inside an ignored folder, so only the folder's own verdict counts.
        if verdict == Verdict::Ignored {
            return Ok(());
        }
        self.add(vec![folder.real().clone()])?;
        self.add_below(call, folder, ignores, Some(found))
    }

    fn add_below(
        &self,
        call: &Call,
        folder: &ResolvedPath,
        ignores: Ignores,
        found: Option<&Mutex<BTreeSet<AbsPath>>>,
    ) -> Result<()> {
        walk::walk(call, folder, LinkPolicy::Ignore, &FolderWatcher { registry: self, call, found }, ignores)
    }

    fn add(&self, mut folders: Vec<AbsPath>) -> Result<()> {
        let mut wanted: Vec<PathOp> = folders
            .iter()
            .filter(|_| IS_PER_FOLDER)
            .map(|folder| PathOp::watch_non_recursive(folder.to_native()))
            .collect();
        while !wanted.is_empty()
            && let Err(failure) = self.watcher.lock().update_paths(wanted)
        {
            // A folder that is gone or closed to us has no changes to see.
            let error = explain(failure.source);
            if !matches!(error.code, Code::ResourceNotFound | Code::PermissionDenied) {
                return Err(error);
            }
            folders
                .retain(|folder| failure.origin.as_ref().is_none_or(|failed| failed.as_path() != folder.to_native()));
            wanted = failure.remaining;
        }
        self.folders.lock().extend(folders);
        Ok(())
    }
}

fn explain(error: notify::Error) -> Error {
    let path = error
        .paths
        .first()
        .and_then(|path| AbsPath::parse(path.as_os_str().as_encoded_bytes()).ok())
        .unwrap_or_default();
    let cause = match error.kind {
        notify::ErrorKind::Io(cause) => Some(Error::io(&cause, &path)),
        notify::ErrorKind::PathNotFound => Some(Error::io(&std::io::ErrorKind::NotFound.into(), &path)),
        notify::ErrorKind::MaxFilesWatch => None,
        _ => Some(Error::new(Code::ExecutionError, Reason::IoError, format!("Watching failed: {error}."))),
    };
    cause.filter(|cause| cause.code != Code::ResourceExhausted).unwrap_or_else(|| {
        let message = "The system has run out of file watches. Watch a smaller folder, close other watches, \
                       or on Linux raise fs.inotify.max_user_watches and max_user_instances.";
        Error::new(Code::ResourceExhausted, Reason::WatchLimit, message)
    })
}

struct FolderWatcher<'a> {
    registry: &'a Registry,
    call: &'a Call,
    found: Option<&'a Mutex<BTreeSet<AbsPath>>>,
}

impl Visitor for FolderWatcher<'_> {
    type State = Ignores;
    type Worker = Vec<u8>;

    /// Subfolders are watched here, before they are listed, so nothing made in between is missed.
    fn enter(&self, folder: &Folder, ignores: &mut Ignores) -> Result<()> {
        folder.add_ignores_to(ignores)?;
        let mut scratch = Vec::new();
        let entries = (0..folder.listing.len()).map(|index| folder.listing.get(index));
        let subfolders = entries
            .filter(|&(name, kind)| is_entered(ignores, &mut scratch, name, kind))
            .map(|(name, _)| folder.access.real().join(name));
        self.registry.add(subfolders.filter(|path| !self.call.scope.is_private(path)).collect())
    }

    fn choose(&self, scratch: &mut Vec<u8>, _: &Folder, ignores: &Ignores, entry: &Entry) -> Choice<Ignores> {
        let enter = is_entered(ignores, scratch, entry.name, entry.kind).then(|| ignores.child(entry.name));
        Choice { visit: self.found.is_some() && !is_version_control_name(entry.name), enter }
    }

    fn visit(&self, _: &mut Vec<u8>, folder: &Folder, _: &Ignores, entries: &[Entry]) -> Result<()> {
        if let Some(mut found) = self.found.map(Mutex::lock).filter(|found| found.len() <= MOST_PATHS) {
            found.extend(entries.iter().map(|entry| folder.access.real().join(entry.name)));
        }
        Ok(())
    }

    fn unreadable(&self, _: &AbsPath, error: Error) -> Result<()> {
        if error.code == Code::ResourceExhausted { Err(error) } else { Ok(()) }
    }
}

fn is_entered(ignores: &Ignores, scratch: &mut Vec<u8>, name: &[u8], kind: Kind) -> bool {
    kind == Kind::Directory && !is_version_control_name(name) && !ignores.covers(scratch, name, true)
}
