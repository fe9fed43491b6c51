//! The folders that a scope allows, and the private paths that are cut out of them.

use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;

use super::workspace::Workspace;
use super::{Links, host};
use crate::error::{Error, Reason};
use crate::path::AbsPath;
use crate::patterns::fold_case;

/// The default allows everything.
#[derive(Default)]
pub struct Bounds {
    pub cwd: AbsPath,
    allowed: Option<Roots>,
    pub workspace: Option<Arc<Workspace>>,
    /// The package's own folders, which are private whatever the scope.
    reserved: &'static [AbsPath],
}

struct Roots {
    given: Vec<AbsPath>,
    /// Resolved only when a path lies under none of the given spellings.
    real: OnceLock<Vec<AbsPath>>,
}

impl Roots {
    fn real(&self) -> &[AbsPath] {
        self.real.get_or_init(|| self.given.iter().map(real_path).collect())
    }
}

impl Bounds {
    pub fn new(
        cwd: AbsPath,
        allowed: Option<Vec<AbsPath>>,
        workspace: Option<Arc<Workspace>>,
        reserved: &'static [AbsPath],
    ) -> Self {
        Self { cwd, allowed: allowed.map(|given| Roots { given, real: OnceLock::new() }), workspace, reserved }
    }

    pub fn is_restricted(&self) -> bool {
        self.allowed.is_some() || self.workspace.is_some()
    }

    pub fn contains(&self, real: &AbsPath) -> bool {
        let under = |roots: &[AbsPath]| roots.iter().any(|root| root.holds(real));
        self.workspace.as_ref().is_none_or(|workspace| workspace.directory.holds(real))
            && !self.is_private(real)
            && self.allowed.as_ref().is_none_or(|roots| under(&roots.given) || under(roots.real()))
    }

    /// As [`Self::contains`], by the spellings that are known without a system call.
    pub fn plainly_contains(&self, path: &AbsPath) -> bool {
        let is_under_a_root = |roots: &Roots| {
            roots.given.iter().chain(roots.real.get().into_iter().flatten()).any(|root| root.holds(path))
        };
        self.allowed.as_ref().is_none_or(is_under_a_root) && self.contains(path)
    }

    fn private_paths(&self) -> impl Iterator<Item = &AbsPath> {
        self.workspace.iter().flat_map(|workspace| &workspace.private).chain(self.reserved)
    }

    pub fn is_private(&self, real: &AbsPath) -> bool {
        self.private_paths().any(|private| is_within(real, private))
    }

    pub fn is_above_private(&self, real: &AbsPath) -> bool {
        self.private_paths().any(|private| is_within(private, real))
    }

    /// The real paths of the allowed folders and the workspace.
    pub fn roots(&self) -> impl Iterator<Item = &AbsPath> {
        self.allowed.iter().flat_map(Roots::real).chain(self.workspace.iter().map(|workspace| &workspace.directory))
    }

    /// The working folder and the roots, as they were given and as they really are.
    pub fn named_folders(&self) -> impl Iterator<Item = &AbsPath> {
        self.allowed.iter().flat_map(|roots| &roots.given).chain([&self.cwd]).chain(self.roots())
    }

    pub fn holds_a_root(&self, given: &AbsPath, real: &AbsPath) -> bool {
        let real_cwd = real_path(&self.cwd);
        self.named_folders().chain([&real_cwd]).any(|folder| real.holds(folder) || given.holds(folder))
    }

    pub fn outside(&self, given: &AbsPath) -> Error {
        if !self.is_restricted() {
            let message = format!("{given} is or leads into this package's state folder, which no tool can use.");
            return Error::denied(Reason::OutsideScope, message).at(given);
        }
        let folders: Vec<String> = match (&self.workspace, &self.allowed) {
            (Some(workspace), _) if workspace.directory.holds(given) || self.allowed.is_none() => {
                vec![workspace.directory.to_string()]
            }
            (_, allowed) => allowed.iter().flat_map(|roots| &roots.given).take(10).map(ToString::to_string).collect(),
        };
        let advice = match folders.is_empty() {
            true => "No directory is allowed.".into(),
            false => format!("Use a path under {}.", folders.join(", ")),
        };
        let message = format!("{given} is outside allowed directories, or links out of them.");
        Error::denied(Reason::OutsideScope, message).advise(&advice).at(given)
    }
}

/// `path` with its links resolved, as far as it exists.
pub fn real_path(path: &AbsPath) -> AbsPath {
    Bounds::default().locate(path.clone(), Links::Follow).map_or_else(|_| path.clone(), |resolved| resolved.real)
}

/// Any mount may ignore case, as exFAT, WSL's drives and Docker Desktop's shares do on Linux. So names that differ only
/// in case are one, unless the disk shows that they are two.
pub(super) fn is_within(path: &AbsPath, folder: &AbsPath) -> bool {
    if folder.holds(path) {
        return true;
    }
    // FAT also drops the dots that end a name.
    let fold = |name| fold_case(<[u8]>::trim_end_with(name, |letter| letter == '.'));
    let (mut names, mut above, mut rivals) = (path.segments(), 0, Vec::new());
    for own in folder.segments() {
        match names.next() {
            Some(name) if name == own => {}
            Some(name) if fold(name) == fold(own) => rivals.push((above, name, own)),
            _ => return false,
        }
        above += 1;
    }
    !rivals.into_iter().any(|(above, name, own)| {
        let mut parent = folder.root();
        folder.segments().take(above).for_each(|name| parent.push(name));
        are_two_entries(&parent, name, own)
    }) && path.root().bytes().eq_ignore_ascii_case(folder.root().bytes())
}

/// False if neither exists, since making one could make the other.
fn are_two_entries(folder: &AbsPath, one: &[u8], other: &[u8]) -> bool {
    match [one, other].map(|name| host::kind_of(&folder.join(name)).map(|kind| kind.is_some())) {
        // Some file systems number an entry anew for each spelling, so only the listing can tell.
        [Ok(true), Ok(true)] => host::list(folder)
            .is_ok_and(|entries| [one, other].iter().all(|name| entries.iter().any(|(listed, _)| listed == name))),
        [Ok(one), Ok(other)] => one != other,
        _ => false,
    }
}
