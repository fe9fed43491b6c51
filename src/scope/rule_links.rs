//! Refuses a `.makaioignore` that is a link to something that a tool could change.
//!
//! A rule file is protected by its name, or by its identity once it is loaded. A call loads only the files above its
//! path, so a target elsewhere in the scope, or one that does not exist yet, has neither protection.

use super::rules::{RULE_FILE_NAME, Rules};
use super::{Links, Scope, host, is_version_control_name};
use crate::error::{Error, Reason, Result};
use crate::path::AbsPath;

impl Scope {
    /// Checks the links among the rule files that were loaded so far.
    pub(super) fn check_rule_links(&self, rules: &Rules) -> Result<()> {
        rules.each_new_link(|link| {
            if self.is_safe_rule_link(link) {
                return Ok(());
            }
            let message = format!(
                "The rule file {link} is a link to a place that tools could change, so access is refused. The user can \
                 replace it with a plain file, or link it to one in its own folder or outside the allowed directories."
            );
            Err(Error::denied(Reason::RulesUnreadable, message).at(link))
        })
    }

    fn is_safe_rule_link(&self, link: &AbsPath) -> bool {
        let Ok(target) = host::resolve(link, Links::Follow) else { return false };
        let folder = host::real_path(&link.parent());
        let is_fixed = |path: &AbsPath| {
            !self.contains(path) || path.name() == RULE_FILE_NAME || path.segments().any(is_version_control_name)
        };
        // The links that led to the rule file's own folder play no part in what it says.
        let mut onward = target.via().iter().skip_while(|via| **via != folder.join(RULE_FILE_NAME));
        onward.all(is_fixed) && (is_fixed(target.real()) || (target.kind().is_some() && folder.holds(target.real())))
    }
}
