//! A root that is held open and known by its identity, with the host's private paths cut out of it.

use std::io;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, IoContext, Reason, Result};
use crate::os::{self, Access, Dir, stat_file};
use crate::path::AbsPath;

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// A real path, like those in `private_paths`.
    pub directory: String,
    pub identity: String,
    pub private_paths: Vec<String>,
}

pub struct Workspace {
    pub directory: AbsPath,
    pub(super) dir: Arc<Dir>,
    pub private: Vec<AbsPath>,
    pub config: Config,
}

impl Workspace {
    pub fn hold(config: &Config) -> Result<Self> {
        let directory = AbsPath::parse(config.directory.as_bytes())?;
        let dir = match open_real(None, &directory, Access::List).at(&directory) {
            Err(error) if error.code == Code::ResourceExhausted => return Err(error),
            opened => opened.ok(),
        };
        let Some(dir) = dir.filter(|dir| has_identity(dir, &config.identity)) else {
            return Err(Self::changed(&directory));
        };
        let private = config.private_paths.iter().map(|path| AbsPath::parse(path.as_bytes())).collect::<Result<_>>()?;
        Ok(Self { directory, dir: Arc::new(dir), private, config: config.clone() })
    }

    pub fn missing() -> Error {
        Error::invalid(Reason::InvalidContext, "This call needs a workspace.")
    }

    pub fn changed(directory: &AbsPath) -> Error {
        let message = format!("The workspace folder {directory} was moved, replaced or removed. Open it again.");
        Error::new(Code::PermissionDenied, Reason::DirectoryChanged, message).at(directory)
    }
}

/// Opens the folder at a real path. One in the workspace is reached from its handle, so it cannot be in a replacement.
#[allow(clippy::disallowed_methods, reason = "its callers hold the authority for the path")]
pub(super) fn open_real(workspace: Option<&Workspace>, real: &AbsPath, access: Access) -> io::Result<Dir> {
    let above = workspace.filter(|workspace| workspace.directory.holds(real));
    os::open_real_dir(above.map(|workspace| (&*workspace.dir, workspace.directory.len())), real, access)
}

/// Tells a folder from a later one, also across restarts.
pub fn directory_identity(dir: &Dir) -> io::Result<String> {
    let id = stat_file(dir.as_file())?.id;
    // Only Linux reuses inode numbers, and only there can a birth time never change. Only Windows keeps device numbers.
    let origin = if cfg!(target_os = "linux") {
        let born = dir.as_file().metadata()?.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        born.map_or(id.device.into(), |born| born.as_nanos())
    } else if cfg!(windows) {
        id.device.into()
    } else {
        0
    };
    Ok(format!("{:x}-{:x}-{origin:x}", id.inode, os::generation(dir)))
}

/// Whether `dir` is the folder that had this identity.
pub fn has_identity(dir: &Dir, identity: &str) -> bool {
    let Ok(own) = directory_identity(dir) else { return false };
    // When a folder of an overlay's lower layer is first changed, a copy with a new birth time is merged into it. It
    // keeps the lower inode, which no other folder can take.
    let without_birth = |identity: &str| identity.rsplit_once('-').map(|(rest, _)| rest.to_owned());
    own == identity || (without_birth(&own) == without_birth(identity) && os::is_merged_overlay_folder(dir.as_file()))
}
