//! The host's calls on a workspace. Each runs under a scope that holds the workspace's folder by its identity.

pub mod capture;
pub mod checkpoints;
pub mod index;
pub mod list;
pub mod marker;
pub mod open;
pub mod watch;
pub mod write;

use bstr::ByteSlice;

use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::path::Named;
use crate::scope::{Links, ResolvedPath, Workspace, WritablePath, is_version_control_name};

fn workspace_of(call: &Call) -> Result<&Workspace> {
    call.scope.workspace().ok_or_else(Workspace::missing)
}

fn resolve(call: &Call, path: &Named) -> Result<ResolvedPath> {
    let resolved = call.scope.resolve(&checked(path)?, Links::Follow)?;
    refuse_metadata(call, &resolved).map(|()| resolved)
}

fn resolve_for_change(call: &Call, path: &Named) -> Result<WritablePath> {
    let resolved = call.scope.resolve_for_change(&checked(path)?, Links::Follow)?;
    refuse_metadata(call, &resolved).map(|()| resolved)
}

/// The bytes of a workspace path, in which `~` is a name like any other.
fn checked(path: &Named) -> Result<Vec<u8>> {
    Ok([b"./", &relative(path)?[..]].concat())
}

fn relative(path: &Named) -> Result<Vec<u8>> {
    let path = path.bytes()?;
    let is_valid = crate::path::is_normal(&path)
        && !path.split_str("/").any(is_version_control_name)
        && !(cfg!(windows) && path.contains(&b':'));
    if !path.is_empty() && !is_valid {
        let message = format!(
            "{:.200?} is not a workspace path: relative, with / and no segment that is empty, ., .., or like .git or .hg.",
            path.to_str_lossy()
        );
        return Err(Error::invalid(Reason::InvalidPath, message));
    }
    Ok(path)
}

fn refuse_metadata(call: &Call, resolved: &ResolvedPath) -> Result<()> {
    if !resolved.real().after(workspace_of(call)?.directory.len()).split_str("/").any(is_version_control_name) {
        return Ok(());
    }
    let given = resolved.given();
    Err(Error::denied(
        Reason::ProtectedPath,
        format!("{given} leads into git metadata, or that of another version control system."),
    )
    .at(given))
}
