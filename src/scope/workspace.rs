//! A root that is held open and known by its identity, with the host's private paths cut out of it.

use std::io;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::{Links, Scope};
use crate::error::{Code, Error, Reason, Result};
use crate::os::{Access, Dir, stat_file};
use crate::path::AbsPath;

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// A real path, like those in `private_paths`.
    pub directory: String,
    pub identity: String,
    pub private_paths: Vec<String>,
}

pub struct Workspace {
    pub directory: AbsPath,
    pub dir: Arc<Dir>,
    pub private: Vec<AbsPath>,
    pub config: Config,
}

impl Workspace {
    pub fn hold(config: &Config) -> Result<Self> {
        let directory = AbsPath::parse(config.directory.as_bytes())?;
        let resolved = Scope::unrestricted().locate(directory.clone(), Links::Keep).ok();
        let dir = resolved
            .filter(|resolved| resolved.real == directory)
            .and_then(|resolved| resolved.open_dir(Access::List).ok());
        let Some(dir) = dir.filter(|dir| directory_identity(dir).is_ok_and(|identity| identity == config.identity))
        else {
            return Err(Self::changed(&directory));
        };
        let private = config.private_paths.iter().map(|path| AbsPath::parse(path.as_bytes())).collect::<Result<_>>()?;
        Ok(Self { directory, dir: Arc::new(dir), private, config: config.clone() })
    }

    pub fn changed(directory: &AbsPath) -> Error {
        let message = format!("The workspace folder {directory} was moved, replaced or removed. Open it again.");
        Error::new(Code::PermissionDenied, Reason::DirectoryChanged, message).at(directory)
    }

    pub(super) fn contains(&self, real: &AbsPath) -> bool {
        self.directory.holds(real) && !self.is_private(real)
    }

    pub(super) fn is_private(&self, real: &AbsPath) -> bool {
        self.private.iter().any(|private| is_within(real, private))
    }

    pub(super) fn is_above_private(&self, real: &AbsPath) -> bool {
        self.private.iter().any(|private| is_within(private, real))
    }
}

/// Off Linux case is ignored, so that a private folder that does not exist yet cannot be made under another spelling.
fn is_within(path: &AbsPath, folder: &AbsPath) -> bool {
    use crate::patterns::fold_case;
    match cfg!(target_os = "linux") {
        true => folder.holds(path),
        false => crate::path::holds(&fold_case(folder.bytes()), &fold_case(path.bytes())),
    }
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
    Ok(format!("{:x}-{:x}-{origin:x}", id.inode, crate::os::generation(dir)))
}
