//! A folder that a walk may enter. It carries the rules down the tree, instead of starting over for each entry.

use std::sync::Arc;

use super::policy::{Question, Spelling};
use super::rules::{RULE_FILE_NAME, RuleStack};
use super::workspace::open_real;
use super::{Intent, ResolvedPath, Scope, is_version_control_name};
use crate::error::{IoContext, Reason, Result};
use crate::os::{Access, Dir, Kind, Stat};
use crate::path::AbsPath;

#[derive(Clone)]
pub struct DirAccess {
    given: AbsPath,
    real: AbsPath,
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
    real: AbsPath,
    /// `None` if the link dangles or loops.
    pub stat: Option<Stat>,
}

impl Scope {
    /// It still lacks the folder's own rule file.
    pub fn dir_access(&self, folder: &ResolvedPath) -> Result<DirAccess> {
        self.dir_access_at(folder.given.clone(), folder.real.clone())
    }

    /// For the folder that an admitted link leads to.
    pub fn dir_access_through(&self, parent: &DirAccess, name: &[u8], target: &LinkTarget) -> Result<DirAccess> {
        self.dir_access_at(parent.given.join(name), target.real.clone())
    }

    pub(super) fn dir_access_at(&self, given: AbsPath, real: AbsPath) -> Result<DirAccess> {
        let mut stacks = Vec::new();
        if let Some(rules) = &self.rules {
            for path in [&given, &real].into_iter().skip(usize::from(real == given)) {
                stacks.push(rules.descend(path, true)?.map_err(|matched| matched.into_error(&given, self.cwd()))?);
            }
        }
        Ok(DirAccess { given, real, stacks })
    }

    /// Opens the folder by its real path, for a walk that holds no handle near it.
    pub fn open_folder(&self, folder: &DirAccess, access: Access) -> Result<Dir> {
        open_real(self.workspace(), &folder.real, access).at(&folder.given)
    }

    /// Adds the folder's own rule file. `is_listed` looks a name up in the folder's listing.
    pub fn load_rules<'a>(
        &self,
        folder: &mut DirAccess,
        is_listed: impl FnOnce(&[u8]) -> bool,
        open: impl FnOnce(&DirAccess) -> Result<&'a Dir>,
    ) -> Result<()> {
        // Where names ignore case, the listing may spell the file otherwise.
        if let Some(rules) = self.rule_files().filter(|_| !cfg!(target_os = "linux") || is_listed(RULE_FILE_NAME)) {
            let patterns = rules.read(Some(open(folder)?), &folder.real.join(RULE_FILE_NAME))?;
            folder.stacks.iter_mut().for_each(|stack| stack.add(patterns.clone()));
        }
        Ok(())
    }

    /// Whether a walk may list the folder `name` but not enter it.
    pub fn is_sealed(&self, name: &[u8]) -> bool {
        self.has_rules() && is_version_control_name(name)
    }

    /// `None` if the link leads out of the scope.
    pub fn link_target(&self, folder: &DirAccess, dir: &Arc<Dir>, name: &[u8]) -> Result<Option<LinkTarget>> {
        Ok(match self.bounds.locate_link(dir, &folder.real, name, folder.given.join(name)) {
            Ok(resolved) => Some(LinkTarget { stat: resolved.found.ok(), real: resolved.real }),
            Err(error) if error.reason() == Reason::OutsideScope => None,
            Err(error) if error.reason() == Reason::TooManyOpenFiles => return Err(error),
            Err(_) => Some(LinkTarget { real: folder.real.join(name), stat: None }),
        })
    }

    /// Whether [`Self::deny_entries`] could deny anything in this folder.
    pub fn may_deny_entries(&self, folder: &DirAccess, intent: Intent) -> bool {
        self.has_rules()
            || self.bounds.is_above_private(&folder.real)
            || (intent == Intent::Change && self.is_restricted())
    }

    /// Says for each candidate whether it is denied, under the folder's spellings or by where it links to.
    pub fn deny_entries(&self, folder: &DirAccess, candidates: &[Candidate], intent: Intent) -> Result<Vec<bool>> {
        let given = (&folder.given, folder.stacks.first(), false);
        let real = (&folder.real, folder.stacks.last(), self.bounds.is_above_private(&folder.real));
        let spellings = &[given, real][usize::from(folder.given == folder.real)..];
        let questions = candidates.iter().enumerate().flat_map(|(subject, &Candidate { name, is_folder, link })| {
            let own = spellings.iter().map(move |&(folder, stack, may_be_private)| Question {
                subject,
                spelling: Spelling::Entry { folder, stack, name },
                is_folder,
                may_be_private,
            });
            own.chain(link.map(|LinkTarget { real, stat }| Question {
                subject,
                spelling: Spelling::Whole(real),
                is_folder: stat.is_some_and(|stat| stat.kind == Kind::Directory),
                may_be_private: false,
            }))
        });
        Ok(self.deny(candidates.len(), questions, intent)?.iter().map(Option::is_some).collect())
    }
}

impl DirAccess {
    pub fn given(&self) -> &AbsPath {
        &self.given
    }

    pub fn real(&self) -> &AbsPath {
        &self.real
    }

    /// Equal for as long as the same rule files apply here.
    pub fn rules_fingerprint(&self) -> u64 {
        self.stacks.last().map_or(0, RuleStack::fingerprint)
    }

    /// For a subfolder that [`Scope::deny_entries`] has admitted.
    pub fn child(&self, name: &[u8]) -> Self {
        let mut stacks = self.stacks.clone();
        stacks.iter_mut().for_each(|stack| stack.step(name));
        Self { given: self.given.join(name), real: self.real.join(name), stacks }
    }
}
