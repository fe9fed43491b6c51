//! The only code that turns a path into a handle.
//!
//! Authority is a value that nothing outside this module can make or alter: a [`ResolvedPath`] or a [`DirAccess`] for
//! reading, and a [`WritablePath`] for changing. `bounds` and `resolve` find where a path leads inside the allowed
//! folders, and `policy` then says whether it is denied. `host` is the one way around both.

mod bounds;
mod default_patterns;
mod dir_access;
pub mod host;
mod pattern_file;
mod policy;
mod resolve;
mod resolved_path;
mod rule_links;
mod rules;
mod suggest;
mod workspace;
mod writable;

use std::fs::File;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use self::bounds::Bounds;
pub use self::default_patterns::{DEFAULT_PATTERNS, len_above_secret_folder};
pub use self::dir_access::{Candidate, DirAccess, LinkTarget};
pub use self::pattern_file::{Descent, PatternFile, PatternLoader};
pub use self::policy::{Intent, is_git_name, is_version_control_name};
pub use self::resolve::Links;
pub use self::resolved_path::{ResolvedPath, require_file};
pub use self::rules::{RULE_FILE_NAME, Rules, is_denied_by_default};
pub use self::workspace::{Config as WorkspaceConfig, Workspace, directory_identity, has_identity};
pub use self::writable::{WritableFolders, WritablePath};
use crate::cache::Cache;
use crate::error::{Error, IoContext, Reason, Result};
use crate::os::{Kind, Stat, stat_file};
use crate::path::AbsPath;

/// A scope as the caller describes it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub cwd: String,
    pub allowed: Option<Vec<String>>,
    /// Trees that may be read but not changed, whether or not they lie in `allowed`.
    pub read_only: Option<Vec<String>>,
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
    bounds: Bounds,
    rules: Option<Rules>,
    predicate: Option<Predicate>,
    /// The predicate may be reading the rule files, so they are loaded to be protected, though not to be asked.
    rules_of_predicate: Option<Rules>,
    global_rule_files: Vec<AbsPath>,
    read_only: Vec<AbsPath>,
    max_file_size: u64,
}

/// A regular file that is open for reading.
pub struct Opened {
    pub file: File,
    pub stat: Stat,
    pub given: AbsPath,
    pub real: AbsPath,
}

impl Scope {
    pub fn new(
        config: &Config,
        predicate: Option<Predicate>,
        cache: &'static Cache,
        reserved: &'static [AbsPath],
    ) -> Result<Self> {
        let cwd = AbsPath::parse(config.cwd.as_bytes())?;
        let resolve_all = |paths: &[String]| -> Result<Vec<AbsPath>> {
            paths.iter().map(|path| cwd.resolve(path.as_bytes())).collect()
        };
        let read_only: Vec<AbsPath> = resolve_all(config.read_only.as_deref().unwrap_or_default())?;
        let allowed = config
            .allowed
            .as_deref()
            .map(|allowed| Ok::<_, Error>([resolve_all(allowed)?, read_only.clone()].concat()));
        let rules = config.rules.as_ref().map(|rules| Rules::new(rules, cache)).transpose()?;
        let for_predicate = || Rules::new(&rules::Config { cwd: config.cwd.clone(), global_path: None }, cache);
        let rules_of_predicate = predicate.is_some().then(for_predicate).transpose()?;
        let mut global_rule_files: Vec<AbsPath> = resolve_all(&config.rule_files)?;
        global_rule_files.extend(rules.as_ref().and_then(Rules::global_path).cloned());
        let workspace = config.workspace.as_ref().map(Workspace::hold).transpose()?.map(Arc::new);
        Ok(Self {
            bounds: Bounds::new(cwd, allowed.transpose()?, workspace, reserved),
            max_file_size: config.max_file_size.unwrap_or(u64::MAX),
            rules,
            predicate,
            rules_of_predicate,
            global_rule_files,
            read_only,
        })
    }

    pub fn cwd(&self) -> &AbsPath {
        &self.bounds.cwd
    }

    /// Finds where `path` leads, whether or not anything is there.
    pub fn resolve(&self, path: &[u8], links: Links) -> Result<ResolvedPath> {
        self.resolve_for(Intent::Read, path, links)
    }

    pub fn resolve_for_change(&self, path: &[u8], links: Links) -> Result<WritablePath> {
        self.resolve_for(Intent::Change, path, links).map(WritablePath)
    }

    fn resolve_for(&self, intent: Intent, path: &[u8], links: Links) -> Result<ResolvedPath> {
        let resolved = self.bounds.locate(self.absolute(path)?, links)?;
        self.check(&resolved.given, &resolved.real, resolved.kind() == Some(Kind::Directory), intent)?;
        Ok(resolved)
    }

    fn absolute(&self, path: &[u8]) -> Result<AbsPath> {
        crate::path::refuse_shorthand(path).and_then(|()| self.cwd().resolve(path))
    }

    /// For a real path that git or a watch names. `None` if it is denied, or if a link lies on the way.
    pub fn resolve_linkless(&self, real: &AbsPath) -> Result<Option<ResolvedPath>> {
        match self.resolve(real.bytes(), Links::Keep) {
            Err(error) if error.is_withheld() => Ok(None),
            resolved => Ok(Some(resolved?).filter(|resolved| resolved.via.is_empty())),
        }
    }

    /// The path that `relative` will have below `entry`, once that is replaced by a folder.
    pub fn resolve_below(&self, entry: &WritablePath, relative: &[u8]) -> Result<WritablePath> {
        let below = entry.below(relative);
        self.check(&below.given, &below.real, false, Intent::Change).map(|()| below)
    }

    /// For the host, whom no deny rule keeps from putting back what a checkpoint holds. `real` has no link in it.
    /// `above` is an entry on the way that is to be replaced by a folder.
    pub fn resolve_for_restore(&self, real: &AbsPath, above: Option<&WritablePath>) -> Result<WritablePath> {
        let path = match above {
            Some(entry) => entry.below(real.after(entry.given.len())),
            None => WritablePath(self.bounds.locate(real.clone(), Links::Keep)?),
        };
        if self.bounds.is_private(&path.real) {
            return Err(self.bounds.outside(real));
        }
        if path.via.is_empty() { Ok(path) } else { Err(Error::content_changed(real)) }
    }

    /// Opens a regular file for reading.
    pub fn open(&self, path: &[u8]) -> Result<Opened> {
        let given = self.absolute(path)?;
        if let Some(file) = self.bounds.open_linkless(&given) {
            let stat = stat_file(&file).at(&given)?;
            self.check(&given, &given, stat.kind == Kind::Directory, Intent::Read)?;
            require_file(&stat, &given)?;
            return Ok(Opened { file, stat, real: given.clone(), given });
        }
        let resolved = self.resolve(path, Links::Follow)?;
        self.existing(&resolved)?;
        let (file, stat) = resolved.open()?;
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
        self.bounds.is_restricted() || self.has_rules()
    }

    fn rule_files(&self) -> Option<&Rules> {
        self.rules.as_ref().or(self.rules_of_predicate.as_ref())
    }

    pub fn has_rules(&self) -> bool {
        self.rules.is_some() || self.predicate.is_some()
    }

    /// For an empty answer. It does not depend on whether anything was denied, since that would tell.
    pub fn note_on_denied_files(&self) -> Option<&'static str> {
        self.has_rules().then_some("Files that the access rules deny are never shown.")
    }

    /// Whether a path with no link in it lies in the allowed folders.
    pub fn contains(&self, real: &AbsPath) -> bool {
        self.bounds.contains(real)
    }

    /// Whether a path with no link in it is the host's own.
    pub fn is_private(&self, real: &AbsPath) -> bool {
        self.bounds.is_private(real)
    }

    /// Whether a path is the working folder or a root of the scope, or lies above one.
    pub fn holds_a_root(&self, given: &AbsPath, real: &AbsPath) -> bool {
        self.bounds.holds_a_root(given, real)
    }

    /// The workspace's own file of this name, which is private to tools.
    pub fn workspace_file(&self, name: &[u8]) -> Result<WritablePath> {
        let workspace = self.bounds.workspace.clone().ok_or_else(Workspace::missing)?;
        let (real, reached) = (workspace.directory.join(name), workspace.directory.len());
        let (dir, found) = (Some(workspace.dir.clone()), workspace.dir.stat(name).at(&real));
        Ok(WritablePath(ResolvedPath {
            given: real.clone(),
            real,
            dir,
            reached,
            found,
            via: Vec::new(),
            workspace: Some(workspace),
        }))
    }

    pub fn workspace(&self) -> Option<&Workspace> {
        self.bounds.workspace.as_deref()
    }
}
