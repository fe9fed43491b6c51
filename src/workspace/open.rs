//! `openWorkspace`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::marker;
use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::Access;
use crate::path::AbsPath;
use crate::scope::{Intent, Links, Workspace, WorkspaceConfig, directory_identity, real_path};
use crate::worktree::{self, Binding};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    directory: String,
    state_root: Option<String>,
    private_paths: Vec<String>,
    binding: Option<Binding>,
    expected_identity: Option<String>,
}

#[derive(Serialize)]
struct Output {
    handle: u32,
    config: WorkspaceConfig,
}

pub fn run(call: &Call, input: Input) -> Result<Answer> {
    let resolved = call.scope.resolve(input.directory.as_bytes(), Links::Follow, Intent::Read)?;
    let dir = resolved.open_dir(Access::List)?;
    let identity = directory_identity(&dir).at(&resolved.given)?;
    if input.expected_identity.is_some_and(|expected| expected != identity) {
        return Err(Workspace::changed(&resolved.given));
    }
    let state_root =
        input.state_root.as_ref().map(|path| AbsPath::parse(path.as_bytes())).transpose()?.as_ref().map(real_path);
    if let Some(binding) = &input.binding {
        worktree::verify_checkout(state_root.as_ref(), binding, &resolved.real)?;
    }

    let mut private = vec![resolved.real.join(marker::NAME)];
    for path in input.state_root.iter().chain(&input.private_paths) {
        let given = AbsPath::parse(path.as_bytes())?;
        let real = real_path(&given);
        if !real.holds(&resolved.real) {
            // If it is a link, the link is the host's too.
            private.extend([real_path(&given.parent()).join(given.name()), real]);
        } else if input.binding.is_none() || !state_root.as_ref().is_some_and(|root| real.holds(root)) {
            let message = format!(
                "{} lies in the host's private folder {given}. A worktree opens with its binding.",
                resolved.given
            );
            return Err(Error::denied(Reason::PrivatePath, message).at(&resolved.given));
        }
    }
    private.sort();
    private.dedup();
    let config = WorkspaceConfig {
        directory: resolved.real.exact()?,
        identity,
        private_paths: private.iter().map(AbsPath::exact).collect::<Result<_>>()?,
    };
    // While it is open, its inode cannot be given to another folder.
    Ok(Answer::new(&Output { handle: call.handles.add(Arc::new(dir)), config }))
}
