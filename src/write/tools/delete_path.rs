//! `delete_path`.

use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Access, Kind};
use crate::scope::{Intent, Links, ResolvedPath, is_git_name};
use crate::write::tree::{holds_protected, refuse_root};
use crate::write::{Change, Tree, commit};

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
    let resolved = call.scope.resolve(input.path.as_bytes(), Links::Keep, Intent::Change)?;
    let kind = call.scope.existing(&resolved)?.kind;
    refuse_root(call, &resolved)?;
    let is_folder = kind == Kind::Directory;
    let mut output =
        Output { path: resolved.given.shown(), files: usize::from(!is_folder), directories: usize::from(is_folder) };
    if is_folder && input.recursive {
        let mut tree = Tree::read(call, &resolved)?;
        tree.refuse_mounts()?;
        if is_git_name(resolved.real.name()) || tree.entries().any(|(_, name, _)| is_git_name(name)) {
            return Err(holds_protected(&resolved.given));
        }
        for (_, _, kind) in tree.entries() {
            *if kind == Kind::Directory { &mut output.directories } else { &mut output.files } += 1;
        }
        let answer = call.budget.fit(&output)?;
        return if input.dry_run { Ok(answer) } else { tree.remove().map(|()| answer) };
    }

    let mut places = [resolved];
    let _lock = crate::write::lock(call, &mut places)?;
    let [resolved] = &places;
    if resolved.stat()?.kind != kind {
        return Err(Error::content_changed(&resolved.given));
    }
    if is_folder {
        require_empty(resolved)?;
    }
    let answer = call.budget.fit(&output)?;
    if !input.dry_run {
        commit(&[Change::Remove { resolved, was_read: false }], call)?;
    }
    Ok(answer)
}

fn require_empty(resolved: &ResolvedPath) -> Result<()> {
    let mut is_empty = true;
    resolved
        .open_dir(Access::List)?
        .list(|_, _| {
            is_empty = false;
            false
        })
        .at(&resolved.given)?;
    let message = || format!("{} is not empty. Set recursive to delete it with all that it holds.", resolved.given);
    if is_empty { Ok(()) } else { Err(Error::invalid(Reason::NotEmpty, message()).at(&resolved.given)) }
}
