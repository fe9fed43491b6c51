//! `move_file`.

use std::io::ErrorKind;

use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::os::Kind;
use crate::scope::{Candidate, Intent, Links, ResolvedPath};
use crate::write::tree::{holds_protected, refuse_root};
use crate::write::{Change, Tree, commit};

#[derive(Deserialize, Serialize)]
pub struct Paths {
    pub source: String,
    pub destination: String,
}

pub fn run(call: &Call, input: Paths) -> Result<Answer> {
    let from = call.scope.resolve(input.source.as_bytes(), Links::Keep, Intent::Change)?;
    let to = call.scope.resolve(input.destination.as_bytes(), Links::Keep, Intent::Change)?;
    let kind = call.scope.existing(&from)?.kind;
    refuse_root(call, &from)?;
    if from.real != to.real && from.real.holds(&to.real) {
        return Err(
            Error::invalid(Reason::InvalidPath, format!("{} cannot be moved into itself.", from.given)).at(&from.given)
        );
    }
    if kind == Kind::Directory && call.scope.is_restricted() {
        check_contents(call, &from, &to)?;
    }

    let mut places = [from, to];
    let _lock = crate::write::lock(call, &mut places)?;
    let [from, to] = &places;
    if from.stat()?.kind != kind {
        return Err(Error::content_changed(&from.given));
    }
    if to.occupant()?.is_some() {
        return Err(Error::io(&ErrorKind::AlreadyExists.into(), &to.given));
    }
    let answer = call.budget.fit(&Paths { source: from.given.shown(), destination: to.given.shown() })?;
    commit(&[Change::Move { from, to }], call).map(|()| answer)
}

/// Judges what the folder holds, where it is and where it would be.
fn check_contents(call: &Call, from: &ResolvedPath, to: &ResolvedPath) -> Result<()> {
    call.scope.judge_as_folder(to)?;
    for run in Tree::read(call, from)?.runs() {
        let access = call
            .scope
            .dir_access_below(to, run.folder.real.after(from.real.len()))
            .map_err(|_| holds_protected(&from.given))?;
        let candidates: Vec<_> = run
            .entries
            .iter()
            .map(|(name, kind)| Candidate { name, is_folder: *kind == Kind::Directory, link: None })
            .collect();
        if call.scope.deny_entries(&access, &candidates, Intent::Change)?.contains(&true) {
            return Err(holds_protected(&from.given));
        }
    }
    Ok(())
}
