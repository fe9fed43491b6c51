//! The native deny rules: the defaults, the global file, then each `.makaioignore` from the root down.

use std::io;
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::HashMap;
use gix_glob::pattern::Case;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::default_patterns::{DEFAULT_PATTERNS, len_above_secret_folder};
use super::pattern_file::{Descent, PatternFile, PatternLoader};
use super::{Links, host};
use crate::cache::Cache;
use crate::error::{Code, Error, Reason, Result};
use crate::os::{Dir, FileId, Kind};
use crate::path::{self, AbsPath};
use crate::patterns::{Layers, Patterns, fold_case};

pub const RULE_FILE_NAME: &[u8] = b".makaioignore";
/// Stands for all that a folder holds, in a question and in the advice that a denial gives.
pub const ANY_NAME: &str = "**";

static DEFAULTS: LazyLock<Patterns> =
    LazyLock::new(|| Patterns::parse(DEFAULT_PATTERNS.join("\n").as_bytes(), Case::Fold));

/// Whether the default patterns alone deny the last name of a relative path.
pub fn is_denied_by_default(path: &[u8], is_folder: bool) -> bool {
    let folded = fold_case(path);
    let name_len = folded.len() - memchr::memrchr(b'/', &folded).map_or(0, |at| at + 1);
    DEFAULTS.last_match(&folded, name_len, is_folder).is_some_and(|rule| rule.excludes())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    pub cwd: String,
    pub global_path: Option<String>,
}

/// Loads each rule file at most once, so it lasts for one call, or for one rules object that JS asks directly.
pub struct Rules {
    loader: PatternLoader,
    cwd: AbsPath,
    folded_cwd: Vec<u8>,
    above_secret_folder: Option<usize>,
    folded_real_cwd: OnceLock<Vec<u8>>,
    global_path: Option<AbsPath>,
    global: OnceLock<Result<Option<RuleList>>>,
    loaded: Mutex<HashMap<AbsPath, Option<RuleList>>>,
    loaded_ids: Mutex<Vec<FileId>>,
    unchecked_links: Mutex<Vec<AbsPath>>,
}

/// The rules in force inside one folder, under one spelling of it.
#[derive(Clone)]
pub struct RuleStack {
    folded: Vec<u8>,
    layers: Layers<Arc<AbsPath>>,
}

#[derive(Clone)]
pub struct RuleList {
    patterns: Arc<Patterns>,
    file: Arc<AbsPath>,
}

/// A rule that denies a path.
#[derive(Default)]
pub struct Match {
    pattern: String,
    /// The rule file. `None` for a default pattern.
    file: Option<Arc<AbsPath>>,
    /// What the rule matched, and the way from there to the path that was asked about.
    at: AbsPath,
    rest: Vec<u8>,
}

impl Rules {
    pub fn new(config: &Config, cache: &'static Cache) -> Result<Self> {
        let cwd = AbsPath::parse(config.cwd.as_bytes())?;
        Ok(Self {
            loader: PatternLoader { cache, case: Case::Fold, links: Links::Follow },
            folded_cwd: fold_case(cwd.bytes()).into_owned(),
            above_secret_folder: len_above_secret_folder(&fold_case(cwd.bytes())),
            global_path: config.global_path.as_ref().map(|path| cwd.resolve(path.as_bytes())).transpose()?,
            cwd,
            folded_real_cwd: OnceLock::new(),
            global: OnceLock::new(),
            loaded: Mutex::default(),
            loaded_ids: Mutex::default(),
            unchecked_links: Mutex::default(),
        })
    }

    pub fn global_path(&self) -> Option<&AbsPath> {
        self.global_path.as_ref()
    }

    pub fn has_loaded(&self, id: FileId) -> bool {
        self.loaded_ids.lock().contains(&id)
    }

    /// A link that fails `check` is handed to it again the next time.
    pub fn each_new_link(&self, check: impl Fn(&AbsPath) -> Result<()>) -> Result<()> {
        let mut links = self.unchecked_links.lock();
        links.iter().try_for_each(check).map(|()| links.clear())
    }

    /// For `isDenied` called from JS, where a final slash or the disk tells a folder.
    pub fn denies(&self, spelled: &[u8]) -> Result<bool> {
        let path = self.cwd.resolve(spelled)?;
        let (as_file, as_folder) = (self.descend(&path, false)?.is_err(), self.descend(&path, true)?.is_err());
        let is_folder = || host::stat(&path, Links::Follow).is_ok_and(|stat| stat.kind == Kind::Directory);
        Ok(if as_file != as_folder && (spelled.ends_with(b"/") || is_folder()) { as_folder } else { as_file })
    }

    /// Matches each name on the way to `path`, and stops at the first that is denied. Otherwise it returns the rules
    /// for the entries of `path`, still without its own rule file.
    pub fn descend(&self, path: &AbsPath, is_folder: bool) -> Result<std::result::Result<RuleStack, Match>> {
        let mut descent = Descent::from(path.root());
        let mut stack =
            RuleStack { folded: fold_case(descent.folder().bytes()).into_owned(), layers: Layers::default() };
        for name in path.segments() {
            stack.add(self.rule_file_of(&descent)?);
            descent.step(name);
            stack.step(name);
            let is_folder = is_folder || descent.folder().len() < path.len();
            if let Some(matched) = self.last_denial(&stack.layers, &stack.folded, is_folder)? {
                return Ok(Err(Match {
                    at: descent.folder().clone(),
                    rest: path.after(descent.folder().len()).to_vec(),
                    ..matched
                }));
            }
        }
        Ok(Ok(stack))
    }

    /// Loads the rule files that bear on `path`, as far as they can be read.
    pub fn load_above(&self, path: &AbsPath) {
        let mut descent = Descent::from(path.root());
        for name in path.segments() {
            let _ = self.rule_file_of(&descent);
            descent.step(name);
        }
    }

    /// The rule that denies the entry `name` of the stack's folder.
    pub fn match_entry(
        &self,
        stack: &RuleStack,
        name: &[u8],
        is_folder: bool,
        scratch: &mut Vec<u8>,
    ) -> Result<Option<Match>> {
        scratch.clone_from(&stack.folded);
        push_folded(scratch, name);
        self.last_denial(&stack.layers, scratch, is_folder)
    }

    /// The last rule that matches the last name of `folded` decides: a rule file's, the global file's, or a default.
    fn last_denial(&self, layers: &Layers<Arc<AbsPath>>, folded: &[u8], is_folder: bool) -> Result<Option<Match>> {
        let name_len = folded.len() - memchr::memrchr(b'/', folded).map_or(0, |at| at + 1);
        let relative = folded.get(self.base_len(folded) + 1..).unwrap_or_default();
        // Only the rules about such a folder reach above the working folder, so a project may still lie in a `venv`.
        let from_secret_folder = || {
            let above = self.above_secret_folder.filter(|_| !is_folder)?;
            DEFAULTS
                .last_match(folded.get(above + 1..)?, name_len, false)
                .filter(|rule| rule.text.starts_with("**/.") && !rule.text.contains("venv"))
        };
        let (rule, file) = if let Some((rule, layer)) = layers.last_match(folded, name_len, is_folder) {
            (rule, Some(&layer.label))
        } else if let Some(global) = self.global()?
            && let Some(rule) = global.patterns.last_match(relative, name_len, is_folder)
        {
            (rule, Some(&global.file))
        } else if let Some(rule) = DEFAULTS.last_match(relative, name_len, is_folder).or_else(from_secret_folder) {
            (rule, None)
        } else {
            return Ok(None);
        };
        Ok(rule.excludes().then(|| Match { pattern: rule.text.to_string(), file: file.cloned(), ..Match::default() }))
    }

    /// The folder that the defaults and the global file are relative to.
    fn base_len(&self, folded: &[u8]) -> usize {
        let shared = path::shared_len(&self.folded_cwd, folded);
        if shared == self.folded_cwd.len().min(folded.len()) {
            return shared;
        }
        let real_cwd = self.folded_real_cwd.get_or_init(|| fold_case(host::real_path(&self.cwd).bytes()).into_owned());
        shared.max(path::shared_len(real_cwd, folded))
    }

    fn global(&self) -> Result<Option<&RuleList>> {
        let Some(path) = &self.global_path else { return Ok(None) };
        self.global.get_or_init(|| self.read(None, path)).as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    fn rule_file_of(&self, descent: &Descent) -> Result<Option<RuleList>> {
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

    pub fn read(&self, dir: Option<&Dir>, path: &AbsPath) -> Result<Option<RuleList>> {
        self.accept(self.loader.load(dir, path), || path.clone())
    }

    /// A rule that went unread would leave its file exposed, so a file that cannot be read fails the call.
    fn accept(&self, loaded: io::Result<Option<PatternFile>>, path: impl Fn() -> AbsPath) -> Result<Option<RuleList>> {
        let file = loaded.map_err(|error| {
            let path = path();
            let plain = Error::io(&error, &path);
            if plain.code == Code::ResourceExhausted {
                return plain;
            }
            if host::stat(&path, Links::Keep).is_err()
                && plain.reason() == Reason::OsDenied
                && Some(&path) != self.global_path()
            {
                // The folder is closed, whether or not it has a rule file.
                return Error::io(&error, &path.parent());
            }
            let message = format!("The rule file {path} cannot be read, so access is refused: {error}.");
            Error::denied(Reason::RulesUnreadable, message).at(&path)
        })?;
        let Some(PatternFile { patterns, id, is_link }) = file else { return Ok(None) };
        if is_link && Some(&path()) != self.global_path() {
            self.unchecked_links.lock().push(path());
        }
        self.loaded_ids.lock().push(id);
        Ok(Some(RuleList { patterns, file: Arc::new(path()) }))
    }
}

impl RuleStack {
    pub fn fingerprint(&self) -> u64 {
        self.layers.fingerprint()
    }

    pub fn step(&mut self, name: &[u8]) {
        push_folded(&mut self.folded, name);
    }

    pub fn add(&mut self, list: Option<RuleList>) {
        if let Some(RuleList { patterns, file }) = list {
            self.layers.push(patterns, self.folded.len(), file);
        }
    }
}

fn push_folded(path: &mut Vec<u8>, name: &[u8]) {
    path.push(b'/');
    if name.is_ascii() {
        path.extend(name.iter().map(u8::to_ascii_lowercase));
    } else {
        path.extend_from_slice(&fold_case(name));
    }
}

impl Match {
    pub fn into_error(self, given: &AbsPath, cwd: &AbsPath) -> Error {
        let advice = self.way_to_allow(cwd);
        let Self { pattern, file, .. } = self;
        let source = file.map_or("the default rules".into(), |file| file.to_string());
        let message = format!("Access denied: {given} matches the pattern \"{pattern}\" from {source}. {advice}");
        Error::denied(Reason::DeniedByRule, message).at(given).with("pattern", pattern).with("source", source)
    }

    /// The lines that allow this one path and nothing else, in a file that outranks the rule.
    fn way_to_allow(&self, cwd: &AbsPath) -> String {
        const MOST_LEVELS: usize = 16;
        let parent = self.at.parent();
        let home = if cwd.holds(&parent) { cwd } else { &parent };
        let own = self.file.as_ref().filter(|file| file.name() == RULE_FILE_NAME).map(|file| file.parent());
        let folder = own.filter(|own| home.holds(own) && own.holds(&parent)).unwrap_or_else(|| home.clone());
        let escape = |name: &[u8]| -> String {
            let special = |letter: &char| matches!(letter, '*' | '?' | '[' | '\\' | ' ');
            String::from_utf8_lossy(name)
                .chars()
                .flat_map(|letter| special(&letter).then_some('\\').into_iter().chain([letter]))
                .collect()
        };
        // Nothing in a denied folder can be allowed, so each folder is opened and its other entries are denied again.
        let (mut path, mut lines) = (escape(self.at.after(folder.len())), Vec::new());
        for name in path::segments(&self.rest).take(MOST_LEVELS) {
            lines.extend([format!("\"!/{path}/\""), format!("\"/{path}/*\"")]);
            path = format!("{path}/{}", escape(name));
        }
        let all = path.strip_suffix(&escape(ANY_NAME.as_bytes())).map(|folder| format!("{folder}{ANY_NAME}"));
        lines.push(format!("\"!/{}\"", all.unwrap_or(path)));
        format!("The user can allow it by adding {} to {}.", lines.join(", "), folder.join(RULE_FILE_NAME))
    }
}
