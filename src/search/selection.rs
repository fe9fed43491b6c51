//! Which entries a search sees: those that its glob matches, unless they are excluded, ignored or secret.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use schemars::JsonSchema;
use serde::Deserialize;

use super::exclusions::Exclusions;
use super::notes;
use crate::call::Call;
use crate::discovery::is_inner_worktree;
use crate::error::{Reason, Result};
use crate::globs::{Glob, Syntax};
use crate::index::Snapshot;
use crate::os::Kind;
use crate::patterns::fold_case;
use crate::scope::{Links, ResolvedPath, is_denied_by_default, is_version_control_name, len_above_secret_folder};
use crate::walk::{Choice, Entry, Folder, Ignores, LinkPolicy};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Options {
    /// Left out, hidden names are searched, except those that the default deny patterns match.
    pub include_hidden: Option<bool>,
    pub include_ignored: bool,
    pub follow_symlinks: bool,
    pub exclude: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    File,
    Directory,
    Any,
}

impl Type {
    pub fn includes(self, kind: Kind) -> bool {
        match self {
            Self::File => kind == Kind::File,
            Self::Directory => kind == Kind::Directory,
            Self::Any => kind != Kind::Other,
        }
    }
}

/// A selection as the caller spelled it.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub glob: &'a str,
    /// One more glob to exclude.
    pub negated: Option<&'a str>,
    pub syntax: Syntax,
    pub options: &'a Options,
    pub folder: &'a str,
    pub wanted: Type,
}

impl<'a> Request<'a> {
    pub fn exclusions(&self) -> impl Iterator<Item = &'a str> {
        let listed = self.options.exclude.iter().map(|glob| glob.strip_prefix('!').unwrap_or(glob));
        listed.chain(self.negated).filter(|glob| !glob.is_empty())
    }

    /// Every file in the working folder that the options let through.
    pub fn everything(options: &'a Options) -> Self {
        let syntax = Syntax { is_filter: false, ignores_case: false };
        Self { glob: "**", negated: None, syntax, options, folder: "", wanted: Type::File }
    }
}

pub struct Selection {
    glob: Glob,
    excluded: Option<Exclusions>,
    include_hidden: Option<bool>,
    include_ignored: bool,
    follow_symlinks: bool,
    has_skipped_secret: AtomicBool,
    has_skipped_worktree: AtomicBool,
}

#[derive(Clone)]
pub struct State {
    /// The nodes of each glob that the path so far has reached.
    reached: Vec<usize>,
    reached_in_excluded: Vec<usize>,
    ignores: Option<Ignores>,
    /// The path from the first hidden folder that the glob did not name, with a final slash. Empty outside one.
    below_hidden: Vec<u8>,
    /// For a folder of a live index, what the ignore lists say about each entry.
    ignored: Option<Arc<[bool]>>,
    /// Whether the call spells out the path of this folder.
    is_named: bool,
}

impl State {
    /// Below a hidden folder, any name may be a secret that an empty answer should mention.
    pub fn may_pass_over(&self) -> bool {
        self.below_hidden.is_empty()
    }
}

impl Selection {
    pub fn new(call: &Call, request: &Request) -> Result<Self> {
        notes::refuse_misspelled(call, request)?;
        Self::as_spelled(call, request)
    }

    /// Takes each glob at its word.
    pub fn as_spelled(call: &Call, request: &Request) -> Result<Self> {
        let &Options { include_hidden, include_ignored, follow_symlinks, .. } = request.options;
        let folder = call.scope.cwd().resolve(request.folder.as_bytes())?;
        Ok(Self {
            glob: Glob::parse(&[request.glob], request.syntax)?,
            excluded: Exclusions::new(call, &request.exclusions().collect::<Vec<_>>(), &folder, request.syntax)?,
            include_hidden,
            include_ignored,
            follow_symlinks,
            has_skipped_secret: AtomicBool::new(false),
            has_skipped_worktree: AtomicBool::new(false),
        })
    }

    /// Where the walk starts: below `folder`, at the glob's literal prefix. `None` if that is no folder.
    pub fn start(&self, call: &Call, folder: ResolvedPath) -> Result<Option<(ResolvedPath, State)>> {
        let (prefix, node) = self.glob.literal_prefix();
        let Some(mut reached_in_excluded) = self.excluded_at_start() else { return Ok(None) };
        for name in crate::path::segments(&prefix) {
            let Some(onward) = self.pass_excluded(&reached_in_excluded, name, true) else { return Ok(None) };
            reached_in_excluded = onward;
        }
        let root = match prefix.is_empty() {
            true => folder,
            false => {
                let root = call.scope.resolve(folder.given().join(&prefix).bytes(), Links::Follow)?;
                if root.kind() != Some(Kind::Directory) {
                    return root.stat().err().filter(|error| error.reason() == Reason::OsDenied).map_or(Ok(None), Err);
                }
                if call.scope.admits_below(&folder, &[(&prefix[..prefix.len() - 1], true)])? != [true] {
                    return Ok(None);
                }
                root
            }
        };
        let ignores = (!self.include_ignored).then(|| Ignores::above(&call.engine.cache, root.real()).0);
        let reached = self.glob.with_folder_stars(vec![node]);
        // To name `.config` is not to name the secrets in it, but to name `.ssh` is.
        let path = [&fold_case(root.real().bytes()), &b"/"[..]].concat();
        let below_hidden = len_above_secret_folder(&path).map(|above| path[above + 1..].to_vec());
        let below_hidden = below_hidden
            .filter(|folder| !is_denied_by_default(&[folder, &b"any"[..]].concat(), false))
            .unwrap_or_default();
        Ok(Some((root, State { reached, reached_in_excluded, ignores, below_hidden, ignored: None, is_named: true })))
    }

    /// Targets are looked up only if `shows_links`, or if a link may be followed or named.
    pub fn link_policy(&self, shows_links: bool) -> LinkPolicy {
        let may_name = self.glob.nodes[1..].iter().any(|node| node.is_named);
        match self.follow_symlinks {
            true => LinkPolicy::Follow,
            false if shows_links || may_name => LinkPolicy::Resolve,
            false => LinkPolicy::Ignore,
        }
    }

    pub fn has_skipped_secret(&self) -> bool {
        self.has_skipped_secret.load(Relaxed)
    }

    pub fn has_skipped_worktree(&self) -> bool {
        self.has_skipped_worktree.load(Relaxed)
    }

    pub fn enter(&self, folder: &Folder, state: &mut State) -> Result<()> {
        if !state.is_named && folder.listing.may_be_worktree() && is_inner_worktree(folder.access.real()) {
            self.has_skipped_worktree.store(true, Relaxed);
            state.reached.clear();
        }
        let Some(ignores) = &mut state.ignores else { return Ok(()) };
        folder.add_ignores_to(ignores)?;
        if let Some(live) = &folder.live
            && let Some(fingerprint) = ignores.fingerprint()
        {
            let mut scratch = Vec::new();
            let decide = || {
                folder
                    .listing
                    .iter()
                    .map(|(name, kind)| ignores.covers(&mut scratch, name, kind == Kind::Directory))
                    .collect()
            };
            state.ignored = Some(live.snapshot.ignored_or(fingerprint, decide));
        }
        Ok(())
    }

    pub fn may_match_name(&self, name: &[u8]) -> bool {
        self.glob.may_end_with(name)
    }

    /// Whether a walk of the folder could add to the note of an empty answer.
    pub fn may_explain(&self, snapshot: &Snapshot) -> bool {
        (snapshot.may_hide_secrets && !self.has_skipped_secret()) || snapshot.may_be_worktree
    }

    /// `wants` says whether the entry is of a kind to be a result, and is told whether a link is named or followed.
    ///
    /// The globs come first, since they turn most entries away at the least cost. Whatever is hidden, secret, ignored
    /// or behind a link is then still taken if the glob names it.
    pub fn choose(
        &self,
        scratch: &mut Vec<u8>,
        state: &State,
        entry: &Entry,
        wants: impl Fn(bool) -> bool,
    ) -> Choice<State> {
        let (is_hidden, is_folder) = (entry.name.starts_with(b"."), entry.target_kind() == Kind::Directory);
        let needs_dot = is_hidden && self.include_hidden == Some(false);
        let mut step = self.glob.step(&state.reached, entry.name, is_folder, needs_dot);
        if !step.is_match && step.onward.is_empty() {
            return Choice::SKIP;
        }
        let Some(reached_in_excluded) = self.pass_excluded(&state.reached_in_excluded, entry.name, is_folder) else {
            return Choice::SKIP;
        };
        let mut below_hidden = Vec::new();
        if self.include_hidden.is_none() && ((is_hidden && !step.has_dot_match) || !state.below_hidden.is_empty()) {
            below_hidden = [&state.below_hidden, entry.name].concat();
            if !step.has_literal_match && is_denied_by_default(&below_hidden, is_folder) {
                self.has_skipped_secret.store(true, Relaxed);
                return Choice::SKIP;
            }
            below_hidden.push(b'/');
        }

        let mut visit = step.is_match && wants(step.is_named_match || self.follow_symlinks);
        if !visit && step.onward.is_empty() {
            return Choice::SKIP;
        }
        let counts_as_folder = entry.kind == Kind::Directory || (is_folder && self.follow_symlinks);
        let is_ignored = is_version_control_name(entry.name)
            || match &state.ignored {
                Some(ignored) if entry.kind != Kind::Symlink => ignored[entry.index],
                _ => {
                    state.ignores.as_ref().is_some_and(|ignores| ignores.covers(scratch, entry.name, counts_as_folder))
                }
            };
        if is_ignored || (entry.kind == Kind::Symlink && !self.follow_symlinks) {
            step.onward.retain(|&index| self.glob.nodes[index].is_named);
            visit &= step.is_named_match || !is_ignored;
        }
        let enter = (!step.onward.is_empty()).then(|| {
            let ignores = state.ignores.as_ref().map(|ignores| ignores.child(entry.name));
            State {
                is_named: step.onward.iter().any(|&index| self.glob.nodes[index].is_named),
                reached: self.glob.with_folder_stars(step.onward),
                reached_in_excluded,
                ignores: if is_ignored { ignores.map(Ignores::without_lists) } else { ignores },
                below_hidden,
                ignored: None,
            }
        });
        Choice { visit, enter }
    }

    /// The nodes of the excluded globs past `name`. `None` if one of them matches it.
    fn pass_excluded(&self, reached: &[usize], name: &[u8], is_folder: bool) -> Option<Vec<usize>> {
        self.excluded.as_ref().map_or(Some(Vec::new()), |excluded| excluded.step(reached, name, is_folder))
    }

    fn excluded_at_start(&self) -> Option<Vec<usize>> {
        self.excluded.as_ref().map_or(Some(Vec::new()), |excluded| excluded.at_start.clone())
    }

    /// For a call whose path is a file of this name.
    pub fn excludes_named_file(&self, name: &[u8]) -> bool {
        self.excluded_at_start().is_none_or(|reached| self.pass_excluded(&reached, name, false).is_none())
    }
}
