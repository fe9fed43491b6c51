//! The globs that a search leaves out, from whichever folder they are spelled.
//!
//! A model names a path as it saw it, which is from the working folder or from the root, whatever folder it searches.
//! An exclusion that silently matched nothing would have a replacement change the very files that it was to spare.

use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::globs::{Glob, Syntax, without_braces};
use crate::json::to_json;
use crate::path::{self, AbsPath};
use crate::scope::{Links, host};

/// No file has this name, so only a glob that takes every name matches it.
const ANY_NAME: &[u8] = b"\0";

pub struct Exclusions {
    glob: Glob,
    /// The nodes that the searched folder has reached. `None` if it is itself excluded.
    pub at_start: Option<Vec<usize>>,
}

impl Exclusions {
    /// `folder` is the searched one. `None` if there are no patterns.
    pub fn new(call: &Call, patterns: &[&str], folder: &AbsPath, syntax: Syntax) -> Result<Option<Self>> {
        if patterns.is_empty() {
            return Ok(None);
        }
        let (cwd, syntax) = (call.scope.cwd(), Syntax { is_filter: true, ..syntax });
        let mut all = Self { glob: Glob::parse(&[], syntax)?, at_start: Some(Vec::new()) };
        let way_down = cwd.holds(folder).then(|| folder.after(cwd.len())).filter(|way| !way.is_empty());
        let (mut reached, mut is_all_excluded) = (Vec::new(), false);
        for pattern in without_braces(patterns)? {
            let from_elsewhere = match below_root(&pattern) {
                Some(rest) => all.add_absolute(&pattern, &rest, [folder, cwd], syntax)?,
                None => {
                    let root = all.glob.add(&[&pattern], syntax)?;
                    reached.push(root);
                    let Some(way) = way_down.filter(|_| pattern.trim_end_matches('/').contains('/')) else { continue };
                    refuse_two_places(call, &pattern, folder)?;
                    let onward = all.pass(root, way);
                    // To search in a folder is to want it, whatever is said of such folders anywhere.
                    let is_total = onward.as_ref().is_none_or(|nodes| all.step(nodes, ANY_NAME, false).is_none());
                    if is_total && pattern.starts_with("**/") { continue } else { onward }
                }
            };
            is_all_excluded |= from_elsewhere.is_none();
            reached.extend(from_elsewhere.into_iter().flatten());
        }
        all.at_start = (!is_all_excluded).then(|| all.glob.with_folder_stars(reached));
        Ok(Some(all))
    }

    fn add_absolute(
        &mut self,
        pattern: &str,
        rest: &str,
        [folder, cwd]: [&AbsPath; 2],
        syntax: Syntax,
    ) -> Result<Option<Vec<usize>>> {
        let root = self.glob.add(&[&format!("./{rest}")], syntax)?;
        let at = |path: &AbsPath| {
            let [given, real] =
                [path, &host::real_path(path)].map(|path| self.pass(root, path.after(path.root().len())));
            Some([given?, real?].concat())
        };
        let reached = at(folder);
        // In an ignore file, a leading slash means the project's own top.
        if [&reached, &at(cwd)].iter().all(|nodes| nodes.as_ref().is_some_and(Vec::is_empty)) {
            let message = format!(
                "The exclusion {:.200} is an absolute path outside {folder}. For one inside it, write {:.200}.",
                to_json(&pattern),
                to_json(&format!("./{rest}"))
            );
            return Err(Error::denied(Reason::AbsoluteGlob, message));
        }
        Ok(reached)
    }

    /// The nodes past the folders of `way`. `None` if one of those is excluded.
    fn pass(&self, root: usize, way: &[u8]) -> Option<Vec<usize>> {
        path::segments(way)
            .try_fold(self.glob.with_folder_stars(vec![root]), |nodes, name| self.step(&nodes, name, true))
    }

    /// The nodes past `name`. `None` if it is excluded.
    pub fn step(&self, reached: &[usize], name: &[u8], is_folder: bool) -> Option<Vec<usize>> {
        let step = self.glob.step(reached, name, is_folder, false);
        (!step.is_match).then(|| self.glob.with_folder_stars(step.onward))
    }
}

/// What follows the root in an absolute pattern. On Windows that may be spelled with backslashes.
fn below_root(pattern: &str) -> Option<String> {
    let spelled = path::with_forward_slashes(pattern.as_bytes());
    let (root, rest) = AbsPath::default().split_root(&spelled);
    root.map(|_| String::from_utf8_lossy(rest).trim_start_matches('/').to_owned())
}

/// `src/gen` in a search of `src` may mean `src/src/gen` too.
fn refuse_two_places(call: &Call, pattern: &str, folder: &AbsPath) -> Result<()> {
    let cwd = call.scope.cwd();
    let literal =
        pattern.split('/').take_while(|name| !name.contains(['*', '?', '[', '\\'])).collect::<Vec<_>>().join("/");
    let [Ok(outer), Ok(inner)] = [cwd, folder].map(|base| base.resolve(literal.as_bytes())) else { return Ok(()) };
    let exists = |path: &AbsPath| call.scope.resolve(path.bytes(), Links::Keep).is_ok_and(|path| path.kind().is_some());
    if outer == *folder || !folder.holds(&outer) || !exists(&outer) || !exists(&inner) {
        return Ok(());
    }
    let [outer, inner] = [cwd, folder].map(|base| to_json(&format!("{base}/{}", pattern.trim_start_matches("./"))));
    let message =
        format!("The exclusion {:.200} could mean {outer} or {inner}. Write one of those.", to_json(&pattern));
    Err(Error::invalid(Reason::Ambiguous, message))
}
