//! Decides about one named path, under both its given and its real spelling.

use foldhash::HashMap;

use super::rules::RULE_FILE_NAME;
use super::{Scope, real_path};
use crate::error::{Error, Reason, Result};
use crate::os;
use crate::path::AbsPath;
use crate::patterns::fold_case;

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Read,
    Change,
}

pub fn is_git_name(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b".git")
}

impl Scope {
    pub(super) fn judge(&self, given: &AbsPath, real: &AbsPath, is_folder: bool, intent: Intent) -> Result<()> {
        let both = [given, real];
        let spellings = &both[..if given == real { 1 } else { 2 }];
        for path in spellings {
            self.judge_natively(path, is_folder, intent, given)?;
        }
        if let Some(predicate) = &self.predicate
            && predicate(&spellings.iter().copied().cloned().collect::<Vec<_>>())?.contains(&true)
        {
            return Err(denied_by_predicate(given));
        }
        Ok(())
    }

    /// For a free place where a folder is to go, since some rules deny only folders.
    pub fn judge_as_folder(&self, resolved: &super::ResolvedPath) -> Result<()> {
        self.judge(&resolved.given, &resolved.real, true, Intent::Change)
    }

    /// Says for each path below `resolved`, on disk or not, whether a walk would have reached it.
    /// Each comes with whether it is a folder.
    pub fn admits_below(&self, resolved: &super::ResolvedPath, paths: &[(&[u8], bool)]) -> Result<Vec<bool>> {
        fn with_folders((path, is_folder): (&[u8], bool)) -> impl Iterator<Item = (&[u8], bool)> {
            memchr::memchr_iter(b'/', path).map(|at| (&path[..at], true)).chain([(path, is_folder)])
        }
        if !self.denies_entries(Intent::Read) {
            return Ok(vec![true; paths.len()]);
        }
        let mut verdicts: HashMap<(&[u8], bool), bool> =
            paths.iter().flat_map(|path| with_folders(*path)).map(|key| (key, true)).collect();
        let (mut asked, mut spellings) = (Vec::new(), Vec::new());
        for (&(relative, is_folder), is_admitted) in &mut verdicts {
            let both = [resolved.real.join(relative), resolved.given.join(relative)];
            *is_admitted = self.contains(&both[0]);
            for path in both.into_iter().take(if resolved.real == resolved.given { 1 } else { 2 }) {
                match self.judge_natively(&path, is_folder, Intent::Read, &path) {
                    Err(error) if error.reason() == Reason::RulesUnreadable => return Err(error),
                    judged => *is_admitted &= judged.is_ok(),
                }
                if *is_admitted && self.predicate.is_some() {
                    asked.push((relative, is_folder));
                    spellings.push(path);
                }
            }
        }
        if let Some(predicate) = self.predicate.as_ref().filter(|_| !asked.is_empty()) {
            verdicts.extend(
                asked
                    .into_iter()
                    .zip(predicate(&spellings)?)
                    .filter(|(_, is_denied)| *is_denied)
                    .map(|(key, _)| (key, false)),
            );
        }
        Ok(paths.iter().map(|path| with_folders(*path).all(|key| verdicts[&key])).collect())
    }

    /// Everything but the caller's predicate, which a walk asks in batches.
    pub(super) fn judge_natively(
        &self,
        path: &AbsPath,
        is_folder: bool,
        intent: Intent,
        given: &AbsPath,
    ) -> Result<()> {
        if let Some(rules) = &self.rules {
            rules.judge(path, is_folder)?.map_or(Ok(()), |denial| Err(denial.into_error(given)))?;
        }
        if intent == Intent::Change {
            return self.check_changeable(path, given);
        }
        if self.has_rules() && path.segments().rev().skip(usize::from(!is_folder)).any(is_git_name) {
            let message = format!("{given} is git metadata, which holds denied files too. Use git_status or git_diff.");
            return Err(Error::denied(Reason::ProtectedPath, message).at(given));
        }
        Ok(())
    }

    /// Refuses to change what could lift the scope or make git run a program.
    pub(super) fn check_changeable(&self, path: &AbsPath, given: &AbsPath) -> Result<()> {
        if !self.is_restricted() {
            return Ok(());
        }
        let what = if path.segments().any(is_git_name) {
            "git metadata"
        } else if path.segments().any(|name| *fold_case(name) == *RULE_FILE_NAME) || self.is_other_rule_file(path) {
            "part of the access rules"
        } else if self.workspace.as_ref().is_some_and(|workspace| workspace.is_above_private(path)) {
            "in use by the host"
        } else {
            return Ok(());
        };
        Err(Error::denied(Reason::ProtectedPath, format!("{given} is {what}, which tools cannot change.")).at(given))
    }

    /// Whether `path` is a global rule file or leads to one, or is a rule file under another name.
    fn is_other_rule_file(&self, path: &AbsPath) -> bool {
        if self.global_rule_files.is_empty() && self.rules.is_none() {
            return false;
        }
        let folded = fold_case(path.bytes());
        let leads_to = |file: &AbsPath| crate::path::holds(&folded, &fold_case(file.bytes()));
        let id = super::host::stat(path, super::Links::Follow).ok().map(|stat| stat.id);
        let is_global = |file: &AbsPath| match super::host::stat(file, super::Links::Follow) {
            _ if leads_to(file) => true,
            Ok(stat) if Some(stat.id) == id => true,
            // A plain file that exists under another identity is not it; anything else takes the slow comparison.
            Ok(_) if super::host::stat(path, super::Links::Follow).is_ok_and(|stat| stat.kind == os::Kind::File) => {
                false
            }
            _ => leads_to(&real_path(file)),
        };
        self.global_rule_files.iter().any(is_global)
            || self.rules.as_ref().zip(id).is_some_and(|(rules, id)| rules.has_loaded(id))
    }

    /// Whether `real` is the working folder or a root of the scope, or lies above one.
    pub fn holds_a_root(&self, given: &AbsPath, real: &AbsPath) -> bool {
        let real_cwd = real_path(&self.cwd);
        let spelled = self.allowed.iter().flat_map(|roots| &roots.given);
        spelled.chain(self.roots()).chain([&self.cwd, &real_cwd]).any(|base| real.holds(base) || given.holds(base))
    }
}

pub(super) fn denied_by_predicate(given: &AbsPath) -> Error {
    Error::denied(
        Reason::DeniedByRule,
        format!("Access denied: {given} is restricted by the host's file access rules."),
    )
    .at(given)
}
