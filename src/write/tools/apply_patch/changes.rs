//! The changes that take the disk to a draft.

use std::collections::BTreeSet;
use std::io::ErrorKind;

use makaio_patch::{Action, Mode};

use super::overlay::{Overlay, OverlayFile};
use super::targets::Targets;
use crate::call::Call;
use crate::cancel::Cancel;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Access, Dir, Kind};
use crate::path::AbsPath;
use crate::scope::ResolvedPath;
use crate::walk::Listing;
use crate::write::{Change, Content};

pub fn changes<'a>(overlay: &'a Overlay) -> Result<Vec<Change<'a>>> {
    let places = &overlay.targets.places;
    let (mut changes, mut replaced_folders) = (Vec::new(), Vec::new());
    let (mut survives, mut is_settled) = (vec![false; places.len()], vec![false; overlay.files.len()]);
    for (index, entry) in overlay.entries.iter().enumerate() {
        let (resolved, Some(entry)) = (&places[index], entry) else { continue };
        let file = &overlay.files[entry.file];
        if entry.origin != Some(index) && check_way(overlay, resolved)? == Some(Kind::Directory) {
            replaced_folders.push(Change::Remove { resolved, was_read: false });
        }
        let Some(origin) = entry.origin else {
            let bytes = file.new.as_deref().unwrap_or_default();
            // A private file stays private when it is copied, or deleted and added again.
            let replaced = resolved.stat().ok().filter(|stat| stat.kind == Kind::File).map(|stat| stat.permissions);
            let permissions = with_mode(file.permissions.or(replaced).unwrap_or(0o666) & 0o777, file.mode);
            let content =
                if file.is_link { Content::Link { target: bytes } } else { Content::File { bytes, permissions } };
            changes.push(Change::Create { resolved, content });
            continue;
        };
        survives[origin] = true;
        changes.extend((origin != index).then_some(Change::Move { from: &places[origin], to: resolved }));
        if !std::mem::replace(&mut is_settled[entry.file], true) && !file.is_link {
            change_in_place(&mut changes, &places[origin], file)?;
        }
    }
    for (resolved, _) in places.iter().zip(survives).filter(|(_, survives)| !survives) {
        changes.extend(
            resolved
                .kind()
                .filter(|&kind| kind != Kind::Directory)
                .map(|_| Change::Remove { resolved, was_read: true }),
        );
    }
    changes.append(&mut replaced_folders);
    Ok(changes)
}

fn change_in_place<'a>(changes: &mut Vec<Change<'a>>, resolved: &'a ResolvedPath, file: &'a OverlayFile) -> Result<()> {
    if let Some(new) = file.new.as_deref() {
        changes.push(Change::Rewrite {
            resolved,
            file: resolved.open_same(Access::Write)?.0,
            old: file.old.as_deref(),
            new,
        });
    }
    let before = resolved.stat()?.permissions;
    let permissions = with_mode(before, file.mode);
    if permissions != before {
        changes.push(Change::SetPermissions { resolved, file: resolved.open_same(Access::Read)?.0, permissions });
    }
    Ok(())
}

fn with_mode(permissions: u32, mode: Option<Mode>) -> u32 {
    match mode {
        // Whoever may read it may run it.
        Some(Mode::Executable) => permissions | (permissions & 0o444) >> 2,
        Some(_) => permissions & !0o111,
        None => permissions,
    }
}

/// Checks that a file can be put at `resolved`, and returns what is there on disk.
fn check_way(overlay: &Overlay, resolved: &ResolvedPath) -> Result<Option<Kind>> {
    let index_of = |path: &AbsPath| overlay.targets.by_real_path.get(path).copied();
    let blocked = |by: &AbsPath| {
        let message =
            format!("{} cannot be created, because {by} is not a folder. Nothing was changed.", resolved.given);
        Error::invalid(Reason::NotADirectory, message).at(&resolved.given)
    };
    let mut above = resolved.real.clone();
    while !above.is_root() {
        above.pop();
        if let Some(index) = index_of(&above).filter(|&index| overlay.entries[index].is_some()) {
            return Err(blocked(&overlay.targets.places[index].given));
        }
    }
    let first_missing = resolved.missing_folders().next().map(|name| resolved.dir_path().join(name));
    match (resolved.occupant(), first_missing) {
        (Err(_), Some(blocker)) if index_of(&blocker).is_some() => Ok(None),
        (Err(error), Some(blocker)) if error.reason() == Reason::NotADirectory => Err(blocked(&blocker)),
        (Ok(Some(stat)), _) if stat.kind == Kind::Directory => {
            match is_emptied(overlay, &resolved.open_dir(Access::List)?, &resolved.real)? {
                true => Ok(Some(Kind::Directory)),
                false => Err(Error::io(&ErrorKind::AlreadyExists.into(), &resolved.given)),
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
pub fn prune_emptied_folders(call: &Call, targets: &Targets) {
    let steps = targets.batches.iter().flatten();
    let removals =
        steps.filter(|step| step.file.is_git && matches!(step.file.action, Action::Delete(_) | Action::Move { .. }));
    let sources = removals.filter_map(|step| step.source.as_ref()).map(|source| &targets.places[source.place]);
    let mut folders: BTreeSet<AbsPath> = sources
        .filter(|resolved| resolved.via.iter().all(|link| link.holds(call.scope.cwd())))
        .map(|resolved| resolved.real.parent())
        .collect();
    while let Some(folder) = folders.pop_last() {
        let is_removed = !call.scope.holds_a_root(&folder, &folder)
            && call
                .scope
                .reopen(&folder, &folder)
                .is_ok_and(|resolved| resolved.dir().remove(resolved.name(), Kind::Directory).is_ok());
        folders.extend(is_removed.then(|| folder.parent()));
    }
}
