//! `delete_path`.

use serde::{Deserialize, Serialize};

use super::tree::{holds_protected, refuse_foundation};
use super::{Change, Lock, Tree, commit};
use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, IoContext, Result};
use crate::scope::{Access, Intent, Kind, Links, Place, is_git_name};

#[derive(Deserialize)]
pub struct Input {
    pub path: String,
    #[serde(default)]
    pub recursive: bool,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Output {
    path: String,
    files: usize,
    directories: usize,
}

pub fn run(call: &Call, input: Input) -> Result<Answer> {
    let place = call.scope.place(input.path.as_bytes(), Links::Keep, Intent::Change)?;
    let kind = call.scope.existing(&place)?.kind;
    refuse_foundation(call, &place)?;
    let is_folder = kind == Kind::Directory;
    let mut output =
        Output { path: place.given.shown(), files: usize::from(!is_folder), directories: usize::from(is_folder) };
    if is_folder && input.recursive {
        let mut tree = Tree::survey(call, &place)?;
        tree.refuse_mounts()?;
        if is_git_name(place.real.name()) || tree.entries().any(|(_, name, _)| is_git_name(name)) {
            return Err(holds_protected(&place.given));
        }
        for (_, _, kind) in tree.entries() {
            *if kind == Kind::Directory { &mut output.directories } else { &mut output.files } += 1;
        }
        let answer = call.room.fit(&output)?;
        return if input.dry_run { Ok(answer) } else { tree.remove().map(|()| answer) };
    }

    let mut places = [place];
    let _lock = Lock::exclusive(&mut places, &call.cancel)?;
    let [place] = &places;
    if place.stat()?.kind != kind {
        return Err(Error::content_changed(&place.given));
    }
    if is_folder {
        require_empty(place)?;
    }
    let answer = call.room.fit(&output)?;
    if !input.dry_run {
        commit(&[Change::Remove { place, was_read: false }], &call.cancel)?;
    }
    Ok(answer)
}

fn require_empty(place: &Place) -> Result<()> {
    let mut is_empty = true;
    place
        .open_dir(Access::List)?
        .list(|_, _| {
            is_empty = false;
            false
        })
        .at(&place.given)?;
    let message = || format!("{} is not empty. Set recursive to delete it with all that it holds.", place.given);
    if is_empty { Ok(()) } else { Err(Error::invalid("not_empty", message()).at(&place.given)) }
}
