//! Where the state folder may lie, and whether such a folder can be trusted.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{self, Access, Dir, Kind, WritableDir};
use crate::path::AbsPath;
use crate::scope::host;

const NAME: &str = "makaio-fs";

pub struct Candidate {
    /// With the links above it resolved.
    named: AbsPath,
    real: AbsPath,
}

/// A folder that is the user's own, and closed to everyone else.
pub struct StateFolder {
    pub path: AbsPath,
    pub dir: WritableDir,
}

/// Best first.
pub fn candidates() -> Vec<Candidate> {
    let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = |path: &str| env::home_dir().filter(|home| home.is_absolute()).map(|home| home.join(path));
    let usual = if cfg!(windows) {
        absolute("LOCALAPPDATA")
    } else if cfg!(target_os = "macos") {
        in_home("Library/Application Support")
    } else {
        absolute("XDG_STATE_HOME").or_else(|| in_home(".local/state"))
    };
    let chosen = env::var_os("MAKAIO_FS_STATE_DIR").and_then(|path| std::path::absolute(path).ok());
    let mut candidates: Vec<_> =
        chosen.into_iter().chain(usual.map(|path| path.join(NAME))).map(|path| Candidate::named(&path)).collect();
    // Anyone can put a link at this name, so it is not followed.
    let temporary = Candidate::named(&env::temp_dir().join(format!("{NAME}-{}", os::user_name()))).named;
    candidates.push(Candidate { real: temporary.clone(), named: temporary });
    candidates
}

impl Candidate {
    pub fn named(path: &Path) -> Self {
        let path = AbsPath::parse(path.as_os_str().as_encoded_bytes()).unwrap_or_default();
        Self { named: host::real_path(&path.parent()).join(path.name()), real: host::real_path(&path) }
    }

    /// A folder that holds other things is never used, so it stays open to the tools.
    pub fn spellings(&self) -> Vec<AbsPath> {
        let is_in_other_use = host::open_real_folder(&self.real, Access::List).is_ok_and(|dir| !holds_only_state(&dir));
        if is_in_other_use { Vec::new() } else { vec![self.named.clone(), self.real.clone()] }
    }

    pub fn prepare(&self) -> Result<StateFolder> {
        let path = &self.real;
        host::create_private_folders(path)?;
        let dir = host::open_real_folder(path, Access::List)?;
        if !os::is_own(dir.as_file()) || !holds_only_state(&dir) {
            return Err(Error::denied(
                Reason::PrivatePath,
                format!("{path} is another user's, or holds other things."),
            ));
        }
        if cfg!(unix) && os::stat_file(dir.as_file()).at(path)?.permissions & 0o077 != 0 {
            os::set_permissions(dir.as_file(), 0o700).at(path)?;
        }
        Ok(StateFolder { path: path.clone(), dir: host::writable(dir) })
    }
}

/// Whether the folder is empty or has our lock file. Closing any other to its users would do harm.
fn holds_only_state(dir: &Dir) -> bool {
    let has_locks = || dir.stat(super::LOCK_FILE).is_ok_and(|stat| stat.kind == Kind::File);
    let mut is_empty = true;
    // The lock file is the first thing that a process makes, also one that gets in between.
    has_locks() || (dir.list(|_, _| std::mem::replace(&mut is_empty, false)).is_ok() && is_empty) || has_locks()
}
