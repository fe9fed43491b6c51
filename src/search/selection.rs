//! Which entries a search sees: those that its glob matches, unless they are hidden or ignored.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::error::{Reason, Result};
use crate::globs::Glob;
use crate::os::Kind;
use crate::scope::{Links, ResolvedPath};
use crate::walk::{Choice, Entry, Folder, Ignores, LinkPolicy};

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Options {
    pub include_hidden: bool,
    pub include_ignored: bool,
    pub follow_symlinks: bool,
}

pub struct Selection {
    glob: Glob,
    /// What the glob matches is left out, and all else is kept.
    excludes: bool,
    options: Options,
}

#[derive(Clone)]
pub struct State {
    /// The nodes of the glob that the path so far has reached.
    reached: Vec<usize>,
    ignores: Option<Ignores>,
}

impl Selection {
    pub fn new(glob: Glob, excludes: bool, options: Options) -> Self {
        Self { glob, excludes, options }
    }

    /// Where the walk starts: below `folder`, at the glob's literal prefix. `None` if that is no folder.
    pub fn start(&self, call: &Call, folder: ResolvedPath) -> Result<Option<(ResolvedPath, State)>> {
        let (prefix, node) = if self.excludes { (Vec::new(), 0) } else { self.glob.literal_prefix() };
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
        let ignores = (!self.options.include_ignored).then(|| Ignores::above(&call.engine.cache, root.real()).0);
        Ok(Some((root, State { reached: self.with_folder_stars(vec![node]), ignores })))
    }

    /// Targets are looked up only if `shows_links`, or if a link may be followed or named.
    pub fn link_policy(&self, shows_links: bool) -> LinkPolicy {
        let may_name = !self.excludes && self.glob.nodes[1..].iter().any(|node| node.is_named);
        match self.options.follow_symlinks {
            true => LinkPolicy::Follow,
            false if shows_links || may_name => LinkPolicy::Resolve,
            false => LinkPolicy::Ignore,
        }
    }

    pub fn enter(&self, folder: &Folder, state: &mut State) {
        if let Some(ignores) = &mut state.ignores {
            folder.add_ignores_to(ignores);
        }
    }

    /// `wants` says whether the entry is of a kind to be a result, and is told whether a link is named or followed.
    pub fn choose(
        &self,
        scratch: &mut Vec<u8>,
        state: &State,
        entry: &Entry,
        wants: impl Fn(bool) -> bool,
    ) -> Choice<State> {
        let nodes = &self.glob.nodes;
        let is_hidden = entry.name.starts_with(b".") && !self.options.include_hidden;
        let is_folder = entry.target_kind() == Kind::Directory;
        let mut onward = Vec::new();
        let (mut is_match, mut is_named_match) = (false, false);
        for &from in &state.reached {
            if is_folder && !is_hidden && nodes[from].pattern.is_none() {
                onward.push(from);
            }
            for &index in &nodes[from].children {
                let node = &nodes[index];
                if (!is_hidden || node.starts_with_dot)
                    && node.pattern.as_ref().is_some_and(|pattern| pattern.matches(entry.name))
                {
                    is_match |= node.is_end;
                    is_named_match |= node.is_end && node.is_named;
                    onward.extend((is_folder && !node.children.is_empty()).then_some(index));
                }
            }
        }
        let mut enters = !onward.is_empty();
        if self.excludes {
            let is_kept = !is_match && !is_hidden;
            (is_match, is_named_match, enters) = (is_kept, false, is_kept && is_folder);
        }
        let mut visit = is_match && wants(is_named_match || self.options.follow_symlinks);
        if !visit && !enters {
            return Choice::SKIP;
        }

        let covers = |ignores: &Ignores| {
            ignores.covers(
                scratch,
                entry.name,
                entry.kind == Kind::Directory || (is_folder && self.options.follow_symlinks),
            )
        };
        let is_ignored = entry.name == b".git" || state.ignores.as_ref().is_some_and(covers);
        if is_ignored || (entry.kind == Kind::Symlink && !self.options.follow_symlinks) {
            onward.retain(|&index| !self.excludes && nodes[index].is_named);
            (visit, enters) = (visit && (is_named_match || !is_ignored), !onward.is_empty());
        }
        let enter = enters.then(|| {
            let ignores = state.ignores.as_ref().map(|ignores| ignores.child(entry.name));
            State {
                reached: self.with_folder_stars(onward),
                ignores: if is_ignored { ignores.map(Ignores::without_lists) } else { ignores },
            }
        });
        Choice { visit, enter }
    }

    /// Adds each `**` that follows a reached node, since it may match no folder at all.
    fn with_folder_stars(&self, mut reached: Vec<usize>) -> Vec<usize> {
        let is_stars = |&&index: &&usize| self.glob.nodes[index].pattern.is_none();
        for position in 0..reached.len() {
            reached.extend(self.glob.nodes[reached[position]].children.iter().filter(is_stars));
        }
        reached.sort_unstable();
        reached.dedup();
        reached
    }
}
