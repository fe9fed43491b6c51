//! The native deny rules: the defaults, the global file, then each `.makaioignore` from the root down.

use std::io;
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use gix_glob::pattern::Case;
use parking_lot::Mutex;
use serde::Deserialize;

use super::pattern_file::{Descent, PatternFile, PatternLoader};
use super::{Links, real_path};
use crate::cache::Cache;
use crate::error::{Error, Reason, Result};
use crate::os::{Dir, FileId, Kind};
use crate::path::{self, AbsPath};
use crate::patterns::{Layers, Patterns, Rule, fold_case};

pub const RULE_FILE_NAME: &[u8] = b".makaioignore";

pub const DEFAULT_PATTERNS: [&str; 27] = [
    ".env",
    ".env.*",
    "*.pem",
    "*.p12",
    "*.pfx",
    "*.jks",
    "**/.ssh/**",
    "**/.ssh/id_*",
    "**/id_rsa",
    "**/id_dsa",
    "**/.ssh/known_hosts",
    "**/.ssh/config",
    "**/.gnupg/**",
    "**/.aws/credentials",
    "**/.azure/credentials",
    "**/.gcloud/**/*.json",
    "**/.npmrc",
    ".npmrc",
    "**/.pypirc",
    ".pypirc",
    "**/.docker/config.json",
    "**/.netrc",
    "**/pip/pip.conf",
    "**/.venv/**",
    "**/venv/**",
    "**/credentials",
    "**/*-credentials.*",
];

static DEFAULTS: LazyLock<Patterns> =
    LazyLock::new(|| Patterns::parse(DEFAULT_PATTERNS.join("\n").as_bytes(), Case::Fold));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    cwd: String,
    global_path: Option<String>,
}

/// Loads each rule file at most once, so it lasts for one call, or for one rules object that JS asks directly.
pub struct Rules {
    loader: PatternLoader,
    cwd: AbsPath,
    folded_cwd: Vec<u8>,
    folded_real_cwd: OnceLock<Vec<u8>>,
    global_path: Option<AbsPath>,
    global: OnceLock<Result<Option<Arc<Patterns>>>>,
    loaded: Mutex<HashMap<AbsPath, Option<Arc<Patterns>>>>,
    loaded_ids: Mutex<Vec<FileId>>,
}

/// The rules in force inside one folder, under one spelling of it.
#[derive(Clone)]
pub struct RuleStack {
    folded: Vec<u8>,
    layers: Layers,
}

pub struct Denial {
    pattern: String,
    source: String,
}

enum Source {
    Defaults,
    Global,
    /// The rule file of the folder whose folded path has this length.
    Folder(usize),
}

impl Rules {
    pub fn new(config: &Config, cache: &'static Cache) -> Result<Self> {
        let cwd = AbsPath::parse(config.cwd.as_bytes())?;
        Ok(Self {
            loader: PatternLoader { cache, case: Case::Fold, links: Links::Follow },
            folded_cwd: fold_case(cwd.bytes()).into_owned(),
            global_path: config.global_path.as_ref().map(|path| cwd.resolve(path.as_bytes())).transpose()?,
            cwd,
            folded_real_cwd: OnceLock::new(),
            global: OnceLock::new(),
            loaded: Mutex::default(),
            loaded_ids: Mutex::default(),
        })
    }

    pub fn global_path(&self) -> Option<&AbsPath> {
        self.global_path.as_ref()
    }

    pub fn has_loaded(&self, id: FileId) -> bool {
        self.loaded_ids.lock().contains(&id)
    }

    /// For `isDenied` called from JS, where a final slash or the disk tells a folder.
    pub fn denies(&self, spelled: &[u8]) -> Result<bool> {
        let path = self.cwd.resolve(spelled)?;
        let (as_file, as_folder) = (self.judge(&path, false)?.is_some(), self.judge(&path, true)?.is_some());
        let is_folder =
            || super::host::stat(&path, super::Links::Follow).is_ok_and(|stat| stat.kind == Kind::Directory);
        Ok(if as_file != as_folder && (spelled.ends_with(b"/") || is_folder()) { as_folder } else { as_file })
    }

    pub fn judge(&self, path: &AbsPath, is_folder: bool) -> Result<Option<Denial>> {
        Ok(self.descend(path, is_folder)?.err())
    }

    /// Judges each name on the way to `path`. The standing that results lacks the rule file of `path` itself.
    pub fn descend(&self, path: &AbsPath, is_folder: bool) -> Result<std::result::Result<RuleStack, Denial>> {
        let mut descent = Descent::from(path.root());
        let mut stack =
            RuleStack { folded: fold_case(descent.folder().bytes()).into_owned(), layers: Layers::default() };
        for name in path.segments() {
            stack.add(self.rule_file_of(&descent)?);
            descent.step(name);
            if let Some((rule, source)) =
                self.enter(&mut stack, name, is_folder || descent.folder().len() < path.len())?
            {
                let pattern = rule.text.to_string();
                let source = match source {
                    Source::Defaults => "the default rules".into(),
                    Source::Global => self.global_path.iter().map(ToString::to_string).collect(),
                    Source::Folder(base_len) => {
                        let mut folder = descent.folder().clone();
                        path::segments(&stack.folded[base_len..]).for_each(|_| folder.pop());
                        folder.join(RULE_FILE_NAME).to_string()
                    }
                };
                return Ok(Err(Denial { pattern, source }));
            }
        }
        Ok(Ok(stack))
    }

    /// Moves `stack` to its entry `name`, and finds the rule that denies it.
    fn enter<'a>(
        &'a self,
        stack: &'a mut RuleStack,
        name: &[u8],
        is_folder: bool,
    ) -> Result<Option<(&'a Rule, Source)>> {
        let folder_len = stack.folded.len();
        stack.step(name);
        let RuleStack { folded, layers } = stack;
        let name_len = folded.len() - folder_len - 1;
        let base_len = self.base_len(folded);
        let relative = folded.get(base_len + 1..).unwrap_or_default();
        let (rule, source) = if let Some((rule, layer)) = layers.last_match(folded, name_len, is_folder) {
            (rule, Source::Folder(layer.base_len))
        } else if let Some(rule) = self.global()?.and_then(|global| global.last_match(relative, name_len, is_folder)) {
            (rule, Source::Global)
        } else if let Some(rule) = DEFAULTS.last_match(relative, name_len, is_folder) {
            (rule, Source::Defaults)
        } else {
            return Ok(None);
        };
        Ok(rule.excludes().then_some((rule, source)))
    }

    pub fn denies_entry(&self, stack: &mut RuleStack, name: &[u8], is_folder: bool) -> Result<bool> {
        let folder_len = stack.folded.len();
        let is_denied = self.enter(stack, name, is_folder)?.is_some();
        stack.folded.truncate(folder_len);
        Ok(is_denied)
    }

    /// The folder that the defaults and the global file are relative to.
    fn base_len(&self, folded: &[u8]) -> usize {
        let shared = path::shared_len(&self.folded_cwd, folded);
        if shared == self.folded_cwd.len().min(folded.len()) {
            return shared;
        }
        let real_cwd = self.folded_real_cwd.get_or_init(|| fold_case(real_path(&self.cwd).bytes()).into_owned());
        shared.max(path::shared_len(real_cwd, folded))
    }

    fn global(&self) -> Result<Option<&Patterns>> {
        let Some(path) = &self.global_path else { return Ok(None) };
        self.global.get_or_init(|| self.read(None, path)).as_ref().map(Option::as_deref).map_err(Error::clone)
    }

    fn rule_file_of(&self, descent: &Descent) -> Result<Option<Arc<Patterns>>> {
        if let Some(known) = descent.is_shallow().then(|| self.loaded.lock().get(descent.folder()).cloned()).flatten() {
            return Ok(known);
        }
        let loaded = descent.load(self.loader, RULE_FILE_NAME);
        let patterns = self.accept(loaded, || descent.folder().join(RULE_FILE_NAME))?;
        if descent.is_shallow() {
            self.loaded.lock().insert(descent.folder().clone(), patterns.clone());
        }
        Ok(patterns)
    }

    pub fn read(&self, dir: Option<&Dir>, path: &AbsPath) -> Result<Option<Arc<Patterns>>> {
        self.accept(self.loader.load(dir, path), || path.clone())
    }

    /// A rule that went unread would leave its file exposed, so a file that cannot be read fails the call.
    fn accept(
        &self,
        loaded: io::Result<Option<PatternFile>>,
        path: impl FnOnce() -> AbsPath,
    ) -> Result<Option<Arc<Patterns>>> {
        let file = loaded.map_err(|error| {
            let path = path();
            let message = format!("The rule file {path} cannot be read, so access is refused: {error}.");
            Error::denied(Reason::RulesUnreadable, message).at(&path)
        })?;
        let Some(PatternFile { patterns, id }) = file else { return Ok(None) };
        self.loaded_ids.lock().push(id);
        Ok(Some(patterns))
    }
}

impl RuleStack {
    pub fn step(&mut self, name: &[u8]) {
        self.folded.push(b'/');
        if name.is_ascii() {
            self.folded.extend(name.iter().map(u8::to_ascii_lowercase));
        } else {
            self.folded.extend_from_slice(&fold_case(name));
        }
    }

    pub fn add(&mut self, patterns: Option<Arc<Patterns>>) {
        if let Some(patterns) = patterns {
            self.layers.push(patterns, self.folded.len());
        }
    }
}

impl Denial {
    pub fn into_error(self, given: &AbsPath) -> Error {
        let Self { pattern, source } = self;
        let message = format!(
            "Access denied: {given} matches the pattern \"{pattern}\" from {source}. \
             The user can allow it by adding \"!{pattern}\" to a .makaioignore."
        );
        Error::denied(Reason::DeniedByRule, message).at(given).with("pattern", pattern).with("source", source)
    }
}
