//! The host's calls on a workspace. Each runs under a scope that holds the workspace's folder by its identity.

pub mod file;
pub mod list;
pub mod marker;
pub mod open;
pub mod watch;

use bstr::ByteSlice;

use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::path::Named;
use crate::scope::{Intent, Links, ResolvedPath, Workspace, is_git_name};

fn workspace_of(call: &Call) -> Result<&Workspace> {
    call.scope.workspace().ok_or_else(|| Error::invalid(Reason::InvalidContext, "This call needs a workspace."))
}

/// Checks that `path` is a workspace path, and finds where it leads.
fn resolve(call: &Call, path: &Named, intent: Intent) -> Result<ResolvedPath> {
    let path = path.bytes()?;
    let is_valid = crate::path::is_normal(&path)
        && !path.split_str("/").any(is_git_name)
        && !(cfg!(windows) && path.contains(&b':'));
    if !path.is_empty() && !is_valid {
        let message = format!(
            "{:.200?} is not a workspace path: relative, with / and no empty, ., .. or .git segment.",
            path.to_str_lossy()
        );
        return Err(Error::invalid(Reason::InvalidPath, message));
    }
    let resolved = call.scope.resolve(&path, Links::Follow, intent)?;
    match resolved.real.after(workspace_of(call)?.directory.len()).split_str("/").any(is_git_name) {
        true => Err(Error::denied(Reason::ProtectedPath, format!("{} leads into git metadata.", resolved.given))
            .at(&resolved.given)),
        false => Ok(resolved),
    }
}
