//! The changes that take the disk to a draft.

use std::collections::HashSet;
use std::io::ErrorKind;

use makaio_patch::{Action, Mode};

use super::overlay::{Overlay, OverlayFile};
use super::targets::Targets;
use crate::call::Call;
use crate::cancel::Cancel;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Access, Dir, Kind};
use crate::path::AbsPath;
use crate::scope::WritablePath;
use crate::walk::Listing;
use crate::write::{Change, Content, Plan, Rewrite};

pub fn plan(call: &Call, overlay: &Overlay) -> Result<Plan> {
    let paths = &overlay.targets.paths;
    let (mut changes, mut removals) = (Vec::new(), Vec::new());
    let (mut survives, mut is_written) = (vec![false; paths.len()], vec![false; overlay.files.len()]);
    for (index, entry) in overlay.entries.iter().enumerate() {
        let (path, Some(entry)) = (&paths[index], entry) else { continue };
        let file = &overlay.files[entry.file];
        if entry.origin != Some(index) && check_way(overlay, path)? == Some(Kind::Directory) {
            removals.push(Change::Remove { path: path.clone(), was_read: false });
        }
        let Some(origin) = entry.origin else {
            changes.push(creation(path, file));
            continue;
        };
        survives[origin] = true;
        // Hard links share their content, so only the first of them is written.
        let is_first_name = !std::mem::replace(&mut is_written[entry.file], true) && !file.is_link;
        let before = paths[origin].stat()?.permissions;
        let to = (origin != index).then(|| Box::new(path.clone()));
        let rewrite = file.new.clone().filter(|_| is_first_name).map(|new| Rewrite { old: file.old.clone(), new });
        let permissions = Some(with_mode(before, file.mode)).filter(|&after| is_first_name && after != before);
        if to.is_some() || rewrite.is_some() || permissions.is_some() {
            changes.push(Change::Update { path: paths[origin].clone(), to, rewrite, permissions });
        }
    }
    overlay.targets.respelled.iter().for_each(|&index| survives[index] = true);
    for (path, survives) in paths.iter().zip(survives) {
        if !survives && path.kind().is_some_and(|kind| kind != Kind::Directory) {
            removals.push(Change::Remove { path: path.clone(), was_read: true });
        }
    }
    removals.append(&mut changes);
    removals.extend(prunings(call, overlay.targets));
    Ok(Plan { changes: removals, encoding: None })
}

fn creation(path: &WritablePath, file: &OverlayFile) -> Change {
    let bytes = file.new.clone().unwrap_or_default();
    // A private file stays private when it is copied, or deleted and added again.
    let replaced = path.stat().ok().filter(|stat| stat.kind == Kind::File).map(|stat| stat.permissions);
    let permissions = with_mode(file.permissions.or(replaced).unwrap_or(0o666) & 0o777, file.mode);
    let content =
        if file.is_link { Content::Link { target: bytes, owner: None } } else { Content::File { bytes, permissions } };
    Change::Create { path: path.clone(), content }
}

fn with_mode(permissions: u32, mode: Option<Mode>) -> u32 {
    match mode {
        // Whoever may read it may run it.
        Some(Mode::Executable) => permissions | (permissions & 0o444) >> 2,
        Some(_) => permissions & !0o111,
        None => permissions,
    }
}

/// Checks that a file can be put at `path`, and returns what is there on disk.
fn check_way(overlay: &Overlay, path: &WritablePath) -> Result<Option<Kind>> {
    let index_of = |path: &AbsPath| overlay.targets.by_real_path.get(path).copied();
    let blocked = |by: &AbsPath| {
        let message = format!("{} cannot be created, because {by} is not a folder. Nothing was changed.", path.given());
        Error::invalid(Reason::NotADirectory, message).at(path.given())
    };
    let mut above = path.real().clone();
    while !above.is_root() {
        above.pop();
        if let Some(index) = index_of(&above).filter(|&index| overlay.entries[index].is_some()) {
            return Err(blocked(overlay.targets.paths[index].given()));
        }
    }
    let first_missing = path.missing_folders().next().map(|name| path.dir_path().join(name));
    match (path.occupant(), first_missing) {
        (Err(_), Some(blocker)) if index_of(&blocker).is_some() => Ok(None),
        (Err(error), Some(blocker)) if error.reason() == Reason::NotADirectory => Err(blocked(&blocker)),
        (Ok(Some(stat)), _) if stat.kind == Kind::Directory => {
            match is_emptied(overlay, &path.open_dir(Access::List)?, path.real())? {
                true => Ok(Some(Kind::Directory)),
                false => Err(Error::io(&ErrorKind::AlreadyExists.into(), path.given())),
            }
        }
        (occupant, _) => Ok(occupant?.map(|stat| stat.kind)),
    }
}

/// Whether the patch takes away every file in a folder, and there is one in each subfolder.
fn is_emptied(overlay: &Overlay, dir: &Dir, path: &AbsPath) -> Result<bool> {
    const DEEPEST: usize = 200;
    let listing = Listing::read(dir, path, &Cancel::default())?;
    for (name, kind) in (0..listing.len()).map(|index| listing.get(index)) {
        let path = path.join(name);
        let is_gone = match kind {
            Kind::Directory => {
                path.segments().count() < DEEPEST
                    && is_emptied(overlay, &dir.open_dir(name, Access::List).at(&path)?, &path)?
            }
            _ => overlay.targets.by_real_path.get(&path).is_some_and(|&index| overlay.entries[index].is_none()),
        };
        if !is_gone {
            return Ok(false);
        }
    }
    Ok(listing.len() > 0)
}

/// Git has no empty folders, so its diffs imply their removal.
fn prunings<'a>(call: &'a Call, targets: &'a Targets) -> impl Iterator<Item = Change> {
    let steps = targets.batches.iter().flatten();
    let removals =
        steps.filter(|step| step.file.is_git && matches!(step.file.action, Action::Delete(_) | Action::Move { .. }));
    let sources = removals.filter_map(|step| step.source.as_ref()).map(|source| &targets.paths[source.index]);
    let mut seen = HashSet::new();
    sources
        .filter(move |path| {
            path.via().iter().all(|link| link.holds(call.scope.cwd())) && seen.insert(path.real().parent())
        })
        .map(|path| {
            let folders = std::iter::successors(Some(path.real().parent()), |folder| Some(folder.parent()));
            let is_removable =
                |folder: &AbsPath| call.scope.contains(folder) && !call.scope.holds_a_root(folder, folder);
            Change::Prune {
                path: path.clone(),
                levels: folders.take_while(|folder| !folder.is_root() && is_removable(folder)).count(),
            }
        })
}
