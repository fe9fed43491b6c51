//! Close sibling names for a path that does not exist.

use std::fmt::Write;

use bstr::ByteSlice;

use super::{Candidate, Intent, ResolvedPath, Scope};
use crate::os::{Access, Kind};
use crate::path;
use crate::patterns::fold_case;

const MOST_SUGGESTIONS: usize = 3;
/// A failed read stays quick in a huge folder.
const MOST_NAMES_COMPARED: usize = 20_000;
const LEAST_SIMILARITY: f64 = 0.7;

pub fn similar_names(scope: &Scope, resolved: &ResolvedPath) -> Option<String> {
    let real = resolved.dir_path();
    let missing = resolved.real.after(real.len());
    let wanted = comparable(path::segments(missing).next().filter(|name| name.len() <= 255)?);
    let given = match resolved.given.bytes().ends_with(missing) {
        true => resolved.given.prefix(resolved.given.len().checked_sub(missing.len() + 1)?),
        false => real.clone(),
    };
    if resolved.occupant().is_err() || !scope.contains(&real) || scope.check(&given, &real, true, Intent::Read).is_err()
    {
        return None;
    }

    let mut close = Vec::new();
    let mut compared = 0;
    let dir = resolved.dir().ok()?;
    let listed = dir.open_dir(b".", Access::List).ok()?.list(|name, kind| {
        let similarity = similarity(&wanted, &comparable(name));
        if similarity >= LEAST_SIMILARITY {
            close.push((similarity, name.to_vec(), kind));
        }
        compared += 1;
        compared < MOST_NAMES_COMPARED
    });
    listed.ok()?;
    close.sort_by(|one, other| other.0.total_cmp(&one.0).then_with(|| one.1.cmp(&other.1)));
    close.truncate(10 * MOST_SUGGESTIONS);

    let mut access = scope.dir_access_at(given, real).ok()?;
    scope.load_rules(&mut access, |_| true, |_| Ok(&dir)).ok()?;
    let reachable: Vec<_> = close
        .iter()
        .filter_map(|(_, name, kind)| match kind {
            Kind::Symlink => {
                Some((name, kind, Some(scope.link_target(&access, &dir, name).ok()?.filter(|to| to.stat.is_some())?)))
            }
            _ => Some((name, kind, None)),
        })
        .collect();
    let candidates: Vec<_> = reachable
        .iter()
        .map(|(name, kind, link)| Candidate { name, is_folder: **kind == Kind::Directory, link: link.as_ref() })
        .collect();
    let denied = scope.deny_entries(&access, &candidates, Intent::Read).ok()?;
    let allowed = candidates.iter().zip(denied).filter(|(_, denied)| !denied);
    let names: Vec<String> = allowed.take(MOST_SUGGESTIONS).map(|(candidate, _)| spell_out(candidate.name)).collect();
    (!names.is_empty()).then(|| format!("Did you mean {} in {}?", names.join(" or "), access.given()))
}

fn comparable(name: &[u8]) -> String {
    fold_case(name).chars().map(|letter| if letter.is_whitespace() { ' ' } else { letter }).collect()
}

fn similarity(wanted: &str, name: &str) -> f64 {
    let stem = |name: &str| name.rfind('.').filter(|&dot| dot > 0).unwrap_or(name.len());
    if wanted.len().abs_diff(name.len()) <= wanted.len() / 2 {
        let score = strsim::normalized_damerau_levenshtein(wanted, name);
        if score >= LEAST_SIMILARITY {
            return score;
        }
    }
    if wanted[..stem(wanted)] == name[..stem(name)] { LEAST_SIMILARITY } else { 0.0 }
}

/// Quotes a name, escaping the characters that look like others or like nothing.
fn spell_out(name: &[u8]) -> String {
    let mut quoted = String::from('"');
    for letter in name.chars() {
        if letter.is_ascii_graphic() || letter == ' ' || letter.is_alphanumeric() {
            quoted.push(letter);
        } else {
            for unit in letter.encode_utf16(&mut [0; 2]) {
                let _ = write!(quoted, "\\u{unit:04X}");
            }
        }
    }
    quoted + "\""
}
