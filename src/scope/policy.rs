//! Decides what is denied inside the bounds. Named paths, walks and git all ask [`Scope::deny`].

use foldhash::HashMap;

use super::bounds::is_within;
use super::rules::{ANY_NAME, Match, RULE_FILE_NAME, RuleStack};
use super::{Links, ResolvedPath, Scope, WritablePath, host};
use crate::error::{Error, Reason, Result};
use crate::os::Kind;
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

/// Where git, Mercurial, Subversion, Jujutsu, Sapling, Bazaar, Pijul, Darcs, Monotone and Fossil keep their own data.
const VERSION_CONTROL_NAMES: [&str; 11] =
    [".git", ".hg", ".svn", ".jj", ".sl", ".bzr", ".pijul", "_darcs", "_MTN", ".fslckout", "_FOSSIL_"];

pub fn is_version_control_name(name: &[u8]) -> bool {
    matches!(name, [b'.' | b'_', ..])
        && VERSION_CONTROL_NAMES.iter().any(|own| name.eq_ignore_ascii_case(own.as_bytes()))
}

/// One spelling of one of the things that are asked about. A thing is denied if any of its spellings is.
pub(super) struct Question<'a> {
    /// The index of the thing.
    pub subject: usize,
    pub spelling: Spelling<'a>,
    pub is_folder: bool,
    /// Whether it is a real path that could be private. Only those are held against the bounds.
    pub may_be_private: bool,
}

pub(super) enum Spelling<'a> {
    Whole(&'a AbsPath),
    /// An entry of a folder that is already admitted, with the rules in force there. No path has to be built for it.
    Entry {
        folder: &'a AbsPath,
        stack: Option<&'a RuleStack>,
        name: &'a [u8],
    },
}

impl Spelling<'_> {
    fn path(&self) -> AbsPath {
        match self {
            Self::Whole(path) => (*path).clone(),
            Self::Entry { folder, name, .. } => folder.join(name),
        }
    }
}

pub(super) enum Denial {
    Private,
    Rule(Box<Match>),
    Predicate,
    ReadOnly,
    /// It holds copies of denied files.
    History,
    /// Changing it could lift the scope or make git run a program. The text says what it is.
    Protected(&'static str),
}

impl Scope {
    /// Says for each of `count` things why it is denied, if it is. The caller's predicate is asked last, once, and
    /// only about the things that nothing else denies.
    pub(super) fn deny<'a>(
        &self,
        count: usize,
        questions: impl Iterator<Item = Question<'a>>,
        intent: Intent,
    ) -> Result<Vec<Option<Denial>>> {
        let mut denials: Vec<Option<Denial>> = std::iter::repeat_with(|| None).take(count).collect();
        let (mut scratch, mut for_predicate) = (Vec::new(), Vec::new());
        for question in questions {
            if denials[question.subject].is_none() {
                denials[question.subject] = self.native_denial(&question, intent, &mut scratch)?;
            }
            if self.predicate.is_some() {
                for_predicate.push(question);
            }
        }
        self.rule_files().map_or(Ok(()), |rules| self.check_rule_links(rules))?;
        for_predicate.retain(|question| denials[question.subject].is_none());
        if let Some(predicate) = self.predicate.as_ref().filter(|_| !for_predicate.is_empty()) {
            let paths: Vec<AbsPath> = for_predicate.iter().map(|question| question.spelling.path()).collect();
            for (question, _) in for_predicate.iter().zip(predicate(&paths)?).filter(|(_, is_denied)| *is_denied) {
                denials[question.subject] = Some(Denial::Predicate);
            }
        }
        Ok(denials)
    }

    fn native_denial(&self, question: &Question, intent: Intent, scratch: &mut Vec<u8>) -> Result<Option<Denial>> {
        let Question { spelling, is_folder, may_be_private, .. } = question;
        if *may_be_private && self.bounds.is_private(&spelling.path()) {
            return Ok(Some(Denial::Private));
        }
        let matched = match (&self.rules, spelling) {
            (Some(rules), Spelling::Whole(path)) => rules.descend(path, *is_folder)?.err(),
            (Some(rules), Spelling::Entry { stack: Some(stack), name, .. }) => {
                rules.match_entry(stack, name, *is_folder, scratch)?
            }
            (None, Spelling::Whole(path)) => {
                self.rules_of_predicate.iter().for_each(|rules| rules.load_above(path));
                None
            }
            _ => None,
        };
        Ok(match (matched, intent, spelling) {
            (Some(matched), ..) => Some(Denial::Rule(Box::new(matched))),
            (None, Intent::Change, Spelling::Whole(path)) if self.touches_read_only(path) => Some(Denial::ReadOnly),
            (None, Intent::Change, _) => self.protection_of(spelling, *is_folder).map(Denial::Protected),
            (None, Intent::Read, Spelling::Whole(path)) => {
                let mut folders = path.segments().rev().skip(usize::from(!is_folder));
                (self.has_rules() && folders.any(is_version_control_name)).then_some(Denial::History)
            }
            // A walk lists `.git`, but does not enter it.
            (None, Intent::Read, Spelling::Entry { .. }) => None,
        })
    }

    /// A folder above one counts too, since moving or deleting it would take the tree along. So no walk has to ask.
    fn touches_read_only(&self, path: &AbsPath) -> bool {
        let mut spellings = self.read_only.iter().flat_map(|root| [root.clone(), host::real_path(root)]);
        spellings.any(|root| is_within(path, &root) || is_within(&root, path))
    }

    fn protection_of(&self, spelling: &Spelling, is_folder: bool) -> Option<&'static str> {
        if matches!(spelling, Spelling::Whole(path) if self.bounds.is_above_private(path)) {
            return Some("in use by the host");
        }
        if !self.is_restricted() {
            return None;
        }
        // The folders above an entry were asked about already, which keeps a deep tree from taking quadratic time.
        let has_name = |is_wanted: fn(&[u8]) -> bool| match spelling {
            Spelling::Whole(path) => path.segments().any(is_wanted),
            Spelling::Entry { name, .. } => is_wanted(name),
        };
        let may_be_rule_file = !self.global_rule_files.is_empty() || (self.has_rules() && !is_folder);
        if has_name(is_git_name) {
            Some("git metadata")
        } else if has_name(is_version_control_name) {
            Some("version control metadata")
        } else if has_name(|name| *fold_case(name) == *RULE_FILE_NAME)
            || (may_be_rule_file && self.is_other_rule_file(&spelling.path()))
        {
            Some("part of the access rules")
        } else {
            None
        }
    }

    /// Whether `path` is a global rule file or leads to one, or is a rule file under another name.
    fn is_other_rule_file(&self, path: &AbsPath) -> bool {
        let folded = fold_case(path.bytes());
        let leads_to = |file: &AbsPath| crate::path::holds(&folded, &fold_case(file.bytes()));
        // A path too long for one system call is judged by its spelling alone.
        let stat = (path.len() < 4096).then(|| host::stat(path, Links::Follow).ok()).flatten();
        let id = stat.map(|stat| stat.id);
        let is_global = |file: &AbsPath| match host::stat(file, Links::Follow) {
            _ if leads_to(file) => true,
            Ok(stat) if Some(stat.id) == id => true,
            // A plain file that exists under another identity is not it; anything else takes the slow comparison.
            Ok(_) if stat.is_some_and(|stat| stat.kind == Kind::File) => false,
            _ => leads_to(&host::real_path(file)),
        };
        self.global_rule_files.iter().any(is_global)
            || self.rule_files().zip(id).is_some_and(|(rules, id)| rules.has_loaded(id))
    }

    /// Fails if a named path is denied under its given or its real spelling.
    pub(super) fn check(&self, given: &AbsPath, real: &AbsPath, is_folder: bool, intent: Intent) -> Result<()> {
        let denial = self.deny(1, both_spellings(0, given, real, is_folder), intent)?.remove(0);
        let (reason, message) = match denial {
            None => return Ok(()),
            Some(Denial::Private) => return Err(self.bounds.outside(given)),
            Some(Denial::Rule(matched)) => return Err(matched.into_error(given, self.cwd())),
            Some(Denial::Predicate) => (
                Reason::DeniedByRule,
                format!("Access denied: {given} is restricted by the host's file access rules, such as .makaioignore."),
            ),
            Some(Denial::ReadOnly) => (Reason::ReadOnly, format!("{given} is in or above a read-only directory.")),
            Some(Denial::History) if !given.segments().chain(real.segments()).any(is_git_name) => {
                (Reason::ProtectedPath, format!("{given} is version control metadata, which holds denied files too."))
            }
            Some(Denial::History) => (
                Reason::ProtectedPath,
                format!("{given} is git metadata, which holds denied files too. Use git_status or git_diff."),
            ),
            Some(Denial::Protected(what)) => {
                (Reason::ProtectedPath, format!("{given} is {what}, which tools cannot change."))
            }
        };
        Err(Error::denied(reason, message).at(given))
    }

    /// Fails if the rules deny a file in the folder whatever its name.
    pub fn check_contents(&self, folder: &[u8]) -> Result<()> {
        let (Some(rules), folder) = (&self.rules, self.cwd().resolve(folder)?) else { return Ok(()) };
        let any_file = folder.join(ANY_NAME.as_bytes());
        rules
            .descend(&any_file, false)?
            .map(drop)
            .map_err(|matched| matched.into_error(&any_file, self.cwd()).at(&folder))
    }

    /// For a free path where a folder is to go, since some rules deny only folders.
    pub fn check_as_folder(&self, path: &WritablePath) -> Result<()> {
        self.check(&path.given, &path.real, true, Intent::Change)
    }

    /// Says for each path below `top`, on disk or not, whether a walk would have reached it.
    /// Each comes with whether it is a folder.
    pub fn admits_below(&self, top: &ResolvedPath, paths: &[(&[u8], bool)]) -> Result<Vec<bool>> {
        fn with_folders((path, is_folder): (&[u8], bool)) -> impl Iterator<Item = (&[u8], bool)> {
            memchr::memchr_iter(b'/', path).map(|at| (&path[..at], true)).chain([(path, is_folder)])
        }
        if !self.has_rules() && !self.bounds.is_above_private(&top.real) {
            return Ok(vec![true; paths.len()]);
        }
        let (mut indexes, mut subjects) = (HashMap::default(), Vec::new());
        for (relative, is_folder) in paths.iter().flat_map(|path| with_folders(*path)) {
            indexes.entry((relative, is_folder)).or_insert_with(|| {
                subjects.push((top.given.join(relative), top.real.join(relative), is_folder));
                subjects.len() - 1
            });
        }
        let questions = subjects.iter().enumerate();
        let questions =
            questions.flat_map(|(index, (given, real, is_folder))| both_spellings(index, given, real, *is_folder));
        let denials = self.deny(subjects.len(), questions, Intent::Read)?;
        Ok(paths.iter().map(|path| with_folders(*path).all(|key| denials[indexes[&key]].is_none())).collect())
    }
}

fn both_spellings<'a>(
    subject: usize,
    given: &'a AbsPath,
    real: &'a AbsPath,
    is_folder: bool,
) -> impl Iterator<Item = Question<'a>> {
    let spellings = [(given, false), (real, true)].into_iter().skip(usize::from(given == real));
    spellings.map(move |(path, may_be_private)| Question {
        subject,
        spelling: Spelling::Whole(path),
        is_folder,
        may_be_private,
    })
}
