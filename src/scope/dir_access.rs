//! Decides about the entries of a folder, carrying the rules down the tree instead of starting over for each.

use std::sync::Arc;

use super::rules::{RULE_FILE_NAME, RuleStack};
use super::{Intent, Links, ResolvedPath, Scope, is_git_name};
use crate::error::{Error, Reason, Result};
use crate::os::{Dir, Kind, Stat};
use crate::path::AbsPath;

/// A folder that may be entered, with the deny rules in force there.
#[derive(Clone)]
pub struct DirAccess {
    pub given: AbsPath,
    pub real: AbsPath,
    /// One for each distinct spelling, the given one first. Empty without native rules.
    stacks: Vec<RuleStack>,
}

pub struct Candidate<'a> {
    pub name: &'a [u8],
    pub is_folder: bool,
    pub link: Option<&'a LinkTarget>,
}

/// Where a link leads, inside the allowed folders.
#[derive(Clone)]
pub struct LinkTarget {
    pub real: AbsPath,
    /// `None` if the link dangles or loops.
    pub stat: Option<Stat>,
}

impl Scope {
    /// The gate of the folder at `resolved`, still without that folder's own rule file.
    pub fn dir_access(&self, resolved: &ResolvedPath) -> Result<DirAccess> {
        self.dir_access_at(resolved.given.clone(), resolved.real.clone())
    }

    /// The gate of the folder that an admitted link leads to.
    pub fn dir_access_through(&self, parent: &DirAccess, name: &[u8], target: &LinkTarget) -> Result<DirAccess> {
        self.dir_access_at(parent.given.join(name), target.real.clone())
    }

    pub(super) fn dir_access_at(&self, given: AbsPath, real: AbsPath) -> Result<DirAccess> {
        let mut stacks = Vec::new();
        if let Some(rules) = &self.rules {
            for path in std::iter::once(&given).chain((real != given).then_some(&real)) {
                stacks.push(rules.descend(path, true)?.map_err(|denial| denial.into_error(&given))?);
            }
        }
        Ok(DirAccess { given, real, stacks })
    }

    /// The gate that a folder would have at `relative` below `resolved`, where nothing is yet.
    pub fn dir_access_below(&self, resolved: &ResolvedPath, relative: &[u8]) -> Result<DirAccess> {
        self.dir_access_at(resolved.given.join(relative), resolved.real.join(relative))
    }

    /// Adds the folder's own rule file. `kind_of` looks a name up in the folder's listing.
    pub fn load_rules(
        &self,
        access: &mut DirAccess,
        dir: &Dir,
        kind_of: impl FnOnce(&[u8]) -> Option<Kind>,
    ) -> Result<()> {
        let Some(rules) = &self.rules else { return Ok(()) };
        // Where names ignore case, the listing may spell the file otherwise.
        let kind = match cfg!(target_os = "linux") {
            true => kind_of(RULE_FILE_NAME),
            false => dir.stat(RULE_FILE_NAME).ok().map(|stat| stat.kind),
        };
        if kind.is_some() {
            let patterns = rules.read(Some(dir), &access.real.join(RULE_FILE_NAME))?;
            access.stacks.iter_mut().for_each(|stack| stack.add(patterns.clone()));
        }
        Ok(())
    }

    /// Whether a walk may list the folder `name` but not enter it.
    pub fn is_sealed(&self, name: &[u8]) -> bool {
        self.has_rules() && is_git_name(name)
    }

    /// `None` if the link leads out of the scope.
    pub fn link_target(&self, access: &DirAccess, dir: &Arc<Dir>, name: &[u8]) -> Option<LinkTarget> {
        match self.locate_link(dir, &access.real, name, access.given.join(name)) {
            Ok(resolved) => Some(LinkTarget { stat: resolved.found.ok(), real: resolved.real }),
            Err(error) if error.reason() == Reason::OutsideScope => None,
            Err(_) => Some(LinkTarget { real: access.real.join(name), stat: None }),
        }
    }

    /// Finds an admitted entry again by its real path, for a walk that holds no handle near it.
    pub fn reopen(&self, given: &AbsPath, real: &AbsPath) -> Result<ResolvedPath> {
        let resolved = self.locate(real.clone(), Links::Keep)?;
        if resolved.real == *real {
            Ok(ResolvedPath { given: given.clone(), ..resolved })
        } else {
            Err(Error::content_changed(given))
        }
    }

    /// Finds an admitted path. `None` if a link lies on the way.
    pub fn locate_linkless(&self, real: &AbsPath) -> Result<Option<ResolvedPath>> {
        match self.locate(real.clone(), Links::Keep) {
            Err(error) if error.reason() == Reason::OutsideScope => Ok(None),
            resolved => Ok(Some(resolved?).filter(|resolved| resolved.via.is_empty())),
        }
    }

    /// Whether [`Self::deny_entries`] could deny anything.
    pub fn denies_entries(&self, intent: Intent) -> bool {
        self.has_rules() || self.workspace.is_some() || (intent == Intent::Change && self.is_restricted())
    }

    /// Says for each candidate whether it is denied. The caller's predicate is asked once for all of them.
    pub fn deny_entries(&self, access: &DirAccess, candidates: &[Candidate], intent: Intent) -> Result<Vec<bool>> {
        let mut denied = vec![false; candidates.len()];
        let mut stacks = access.stacks.clone();
        let has_private = self.workspace.as_ref().is_some_and(|workspace| workspace.is_above_private(&access.real));
        for (candidate, denied) in candidates.iter().zip(&mut denied) {
            if let Some(rules) = &self.rules {
                for stack in &mut stacks {
                    *denied |= rules.denies_entry(stack, candidate.name, candidate.is_folder)?;
                }
            }
            *denied |= has_private && !self.contains(&access.real.join(candidate.name));
            if intent == Intent::Change {
                let paths = [access.given.join(candidate.name), access.real.join(candidate.name)];
                *denied |= paths.iter().any(|path| self.check_changeable(path, path).is_err());
            }
            if let Some(LinkTarget { real, stat }) = candidate.link {
                let is_folder = stat.is_some_and(|stat| stat.kind == Kind::Directory);
                *denied |= self.judge_natively(real, is_folder, intent, real).is_err();
            }
        }
        if let Some(predicate) = &self.predicate {
            let (mut owners, mut paths) = (Vec::new(), Vec::new());
            for (index, candidate) in candidates.iter().enumerate().filter(|(index, _)| !denied[*index]) {
                paths.push(access.given.join(candidate.name));
                paths.extend((access.real != access.given).then(|| access.real.join(candidate.name)));
                paths.extend(candidate.link.map(|target| target.real.clone()));
                owners.resize(paths.len(), index);
            }
            if !paths.is_empty() {
                owners.into_iter().zip(predicate(&paths)?).for_each(|(owner, verdict)| denied[owner] |= verdict);
            }
        }
        Ok(denied)
    }
}

impl DirAccess {
    /// The gate of an admitted subfolder.
    pub fn child(&self, name: &[u8]) -> Self {
        let mut stacks = self.stacks.clone();
        stacks.iter_mut().for_each(|stack| stack.step(name));
        Self { given: self.given.join(name), real: self.real.join(name), stacks }
    }
}
