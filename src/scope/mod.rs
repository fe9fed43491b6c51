//! The only code that turns a path into a handle. A [`ResolvedPath`], an [`Opened`] file or a [`DirAccess`] is the proof
//! that access was granted.

mod dir_access;
pub mod host;
mod pattern_file;
mod policy;
mod resolve;
mod resolved_path;
mod rules;
mod suggest;
mod workspace;

use std::fs::File;
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

pub use self::dir_access::{Candidate, DirAccess, LinkTarget};
pub use self::pattern_file::{Descent, PatternLoader};
pub use self::policy::{Intent, is_git_name};
pub use self::resolve::Links;
pub use self::resolved_path::{ResolvedPath, require_file};
pub use self::rules::{DEFAULT_PATTERNS, Rules};
pub use self::workspace::{Config as WorkspaceConfig, Workspace, directory_identity};
use crate::cache::Cache;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os;
use crate::os::{Access, Kind, Stat, stat_file};
use crate::path::AbsPath;

/// A scope as the caller describes it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub cwd: String,
    pub allowed: Option<Vec<String>>,
    pub rules: Option<rules::Config>,
    pub workspace: Option<workspace::Config>,
    /// Global rule files that the caller's predicate may be reading.
    #[serde(default)]
    pub rule_files: Vec<String>,
    pub max_file_size: Option<u64>,
}

/// Says for each path whether the caller's own `isDenied` denies it.
pub type Predicate = Box<dyn Fn(&[AbsPath]) -> Result<Vec<bool>> + Send + Sync>;

pub struct Scope {
    cwd: AbsPath,
    allowed: Option<Roots>,
    workspace: Option<Workspace>,
    rules: Option<Rules>,
    predicate: Option<Predicate>,
    global_rule_files: Vec<AbsPath>,
    max_file_size: u64,
}

struct Roots {
    given: Vec<AbsPath>,
    /// Resolved only when a path lies under none of the given spellings.
    real: OnceLock<Vec<AbsPath>>,
}

/// A regular file that is open for reading.
pub struct Opened {
    pub file: File,
    pub stat: Stat,
    pub given: AbsPath,
    pub real: AbsPath,
}

impl Scope {
    pub fn new(config: &Config, predicate: Option<Predicate>, cache: &'static Cache) -> Result<Self> {
        let cwd = AbsPath::parse(config.cwd.as_bytes())?;
        let resolve_all = |paths: &[String]| paths.iter().map(|path| cwd.resolve(path.as_bytes())).collect();
        let allowed: Option<Result<_>> = config.allowed.as_deref().map(resolve_all);
        let rules = config.rules.as_ref().map(|rules| Rules::new(rules, cache)).transpose()?;
        let mut global_rule_files: Vec<AbsPath> = resolve_all(&config.rule_files)?;
        global_rule_files.extend(rules.as_ref().and_then(Rules::global_path).cloned());
        Ok(Self {
            allowed: allowed.transpose()?.map(|given| Roots { given, real: OnceLock::new() }),
            workspace: config.workspace.as_ref().map(Workspace::hold).transpose()?,
            max_file_size: config.max_file_size.unwrap_or(u64::MAX),
            cwd,
            rules,
            predicate,
            global_rule_files,
        })
    }

    pub fn cwd(&self) -> &AbsPath {
        &self.cwd
    }

    /// Finds where `path` leads, whether or not anything is there.
    pub fn resolve(&self, path: &[u8], links: Links, intent: Intent) -> Result<ResolvedPath> {
        let resolved = self.locate(self.cwd.resolve(path)?, links)?;
        self.judge(&resolved.given, &resolved.real, resolved.kind() == Some(Kind::Directory), intent)?;
        Ok(resolved)
    }

    /// The place that `relative` will have below `entry`, once that is replaced by a folder.
    pub fn resolve_below(&self, entry: &ResolvedPath, relative: &[u8]) -> Result<ResolvedPath> {
        let (given, real) = (entry.given.join(relative), entry.real.join(relative));
        if !self.contains(&real) {
            return Err(self.outside(&given));
        }
        self.judge(&given, &real, false, Intent::Change)?;
        let found = Err(Error::io(&std::io::ErrorKind::NotADirectory.into(), &given));
        Ok(ResolvedPath { given, real, found, ..entry.clone() })
    }

    /// Opens a regular file for reading.
    pub fn open(&self, path: &[u8]) -> Result<Opened> {
        let given = self.cwd.resolve(path)?;
        if let Some((base, path)) = self.shortcut(&given, given.len())
            && let Some(file) = os::open_linkless(base.map(Arc::as_ref), path, Access::Read)
        {
            let stat = stat_file(&file).at(&given)?;
            self.judge(&given, &given, stat.kind == Kind::Directory, Intent::Read)?;
            require_file(&stat, &given)?;
            return Ok(Opened { file, stat, real: given.clone(), given });
        }
        let resolved = self.resolve(path, Links::Follow, Intent::Read)?;
        require_file(&self.existing(&resolved)?, &resolved.given)?;
        let (file, stat) = resolved.open(Access::Read)?;
        Ok(Opened { file, stat, given: resolved.given, real: resolved.real })
    }

    /// What is at `resolved`, or an error that suggests similar names.
    pub fn existing(&self, resolved: &ResolvedPath) -> Result<Stat> {
        resolved.stat().map_err(|error| match suggest::similar_names(self, resolved) {
            Some(advice) => error.advise(&advice),
            None => error,
        })
    }

    pub fn max_file_size(&self) -> u64 {
        self.max_file_size
    }

    pub fn check_size(&self, size: u64, path: &AbsPath) -> Result<()> {
        if size <= self.max_file_size {
            return Ok(());
        }
        let limit = self.max_file_size;
        let message = format!("File size {size} bytes exceeds the maximum of {limit} bytes (maxFileSize): {path}.");
        Err(Error::invalid(Reason::FileTooLarge, message).at(path).with("size", size).with("maxFileSize", limit))
    }

    /// Whether anything at all is out of bounds.
    pub fn is_restricted(&self) -> bool {
        self.allowed.is_some() || self.workspace.is_some() || self.has_rules()
    }

    fn has_rules(&self) -> bool {
        self.rules.is_some() || self.predicate.is_some()
    }

    /// Whether a path with no link in it lies in the allowed folders.
    pub fn contains(&self, real: &AbsPath) -> bool {
        let under = |roots: &[AbsPath]| roots.iter().any(|root| root.holds(real));
        self.workspace.as_ref().is_none_or(|workspace| workspace.contains(real))
            && self.allowed.as_ref().is_none_or(|roots| under(&roots.given) || under(roots.real()))
    }

    /// Whether a path with no link in it is the host's own.
    pub fn is_private(&self, real: &AbsPath) -> bool {
        self.workspace.as_ref().is_some_and(|workspace| workspace.is_private(real))
    }

    pub fn workspace(&self) -> Option<&Workspace> {
        self.workspace.as_ref()
    }

    /// The real paths of the allowed folders and the workspace.
    fn roots(&self) -> impl Iterator<Item = &AbsPath> {
        self.allowed.iter().flat_map(Roots::real).chain(self.workspace.iter().map(|workspace| &workspace.directory))
    }

    fn outside(&self, given: &AbsPath) -> Error {
        let folders: Vec<String> = match (&self.workspace, &self.allowed) {
            (Some(workspace), _) if workspace.directory.holds(given) || self.allowed.is_none() => {
                vec![workspace.directory.to_string()]
            }
            (_, allowed) => allowed.iter().flat_map(|roots| &roots.given).take(10).map(ToString::to_string).collect(),
        };
        let advice = match folders.is_empty() {
            true => "No directory is allowed.".into(),
            false => format!("Use a path under {}.", folders.join(", ")),
        };
        Error::denied(
            Reason::OutsideScope,
            format!("{given} is outside the allowed directories, or links out of them."),
        )
        .advise(&advice)
        .at(given)
    }
}

impl Roots {
    fn real(&self) -> &[AbsPath] {
        self.real.get_or_init(|| self.given.iter().map(real_path).collect())
    }
}

/// `path` with its links resolved, as far as it exists.
pub fn real_path(path: &AbsPath) -> AbsPath {
    Scope::unrestricted().locate(path.clone(), Links::Follow).map_or_else(|_| path.clone(), |resolved| resolved.real)
}

impl Scope {
    /// For the host's own calls, and for files whose content is never returned.
    pub fn unrestricted() -> Self {
        Self {
            cwd: AbsPath::default(),
            allowed: None,
            workspace: None,
            rules: None,
            predicate: None,
            global_rule_files: Vec::new(),
            max_file_size: u64::MAX,
        }
    }
}
