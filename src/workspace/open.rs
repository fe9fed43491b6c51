//! `openWorkspace`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::marker;
use crate::answer::Answer;
use crate::call::Call;
use crate::checkpoint::{Checkpoints, Limits};
use crate::engine::Mode;
use crate::error::{Error, IoContext, Reason, Result};
use crate::operation::{Operation, Run};
use crate::os::{Access, Dir};
use crate::path::AbsPath;
use crate::scope::{Links, Workspace, WorkspaceConfig, directory_identity, has_identity, host};
use crate::worktree::{self, Binding};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Open {
    directory: String,
    state_root: Option<String>,
    private_paths: Vec<String>,
    binding: Option<Binding>,
    expected_identity: Option<String>,
    checkpoints: Limits,
}

/// What a workspace's handle stands for.
pub struct Held {
    /// While it is open, its inode cannot be given to another folder.
    _dir: Dir,
    pub checkpoints: Checkpoints,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    handle: u32,
    config: WorkspaceConfig,
}

impl Operation for Open {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }
}

impl Run for Open {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let resolved = call.scope.resolve(self.directory.as_bytes(), Links::Follow)?;
        let dir = resolved.open_dir(Access::List)?;
        let identity = match &self.expected_identity {
            Some(expected) if has_identity(&dir, expected) => expected.clone(),
            Some(_) => return Err(Workspace::changed(resolved.given())),
            None => directory_identity(&dir).at(resolved.given())?,
        };
        let state_root = self
            .state_root
            .as_ref()
            .map(|path| AbsPath::parse(path.as_bytes()))
            .transpose()?
            .as_ref()
            .map(host::real_path);
        if let Some(binding) = &self.binding {
            worktree::verify_checkout(state_root.as_ref(), binding, resolved.real())?;
        }

        let mut private = vec![resolved.real().join(marker::NAME)];
        for path in self.state_root.iter().chain(&self.private_paths) {
            let given = AbsPath::parse(path.as_bytes())?;
            let real = host::real_path(&given);
            if !real.holds(resolved.real()) {
                // If it is a link, the link is the host's too.
                private.extend([host::real_path(&given.parent()).join(given.name()), real]);
            } else if self.binding.is_none() || !state_root.as_ref().is_some_and(|root| real.holds(root)) {
                let message = format!(
                    "{} lies in the host's private folder {given}. A worktree opens with its binding.",
                    resolved.given()
                );
                return Err(Error::denied(Reason::PrivatePath, message).at(resolved.given()));
            }
        }
        private.sort();
        private.dedup();
        let config = WorkspaceConfig {
            directory: resolved.real().exact()?,
            identity,
            private_paths: private.iter().map(AbsPath::exact).collect::<Result<_>>()?,
        };
        let held = Held { _dir: dir, checkpoints: Checkpoints::new(resolved.real(), state_root, self.checkpoints) };
        Ok(Answer::new(&Output { handle: call.handles.add(Arc::new(held)), config }))
    }
}

/// Closes a workspace or a watch.
#[derive(Deserialize, JsonSchema)]
pub struct Release {
    handle: u32,
}

impl Operation for Release {
    type Output = ();

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }
}

impl Run for Release {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<()>> {
        call.handles.release(self.handle);
        Ok(Answer::new(&()))
    }
}
