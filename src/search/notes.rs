//! What an empty search says about itself.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use regex::{Captures, Regex};

use super::selection::{Request, Selection, State, Type};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::globs::Syntax;
use crate::json::to_json;
use crate::path::{self, AbsPath};
use crate::scope::Links;
use crate::walk::{self, Choice, Entry, Folder, Visitor};

/// A miss in one folder must not turn into a walk of the whole disk.
const MOST_ENTRIES_PROBED: usize = 200_000;
const LONGEST_RANGE: u32 = 256;

/// The kinds of file that the search did not look at. With rules in force it says the same whatever is on the disk.
pub fn left_out(call: &Call, request: &Request, selection: &Selection, chose_none: bool) -> Vec<String> {
    let options = request.options;
    let notes = [
        (chose_none, "The glob chose no file."),
        (!options.exclude.is_empty() || request.negated.is_some(), "The exclusions may have left matches out."),
        (selection.has_skipped_worktree(), "Other worktrees of this repository were left out: name one to search it."),
        (options.include_hidden == Some(false), "Hidden files were left out: set include_hidden to search them."),
        (
            !call.scope.has_rules() && selection.has_skipped_secret(),
            "Hidden files that may hold secrets were left out: name them, or set include_hidden.",
        ),
    ];
    let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note);
    notes.map(Into::into).chain(left_out_by_rule(call, request)).collect()
}

pub fn left_out_by_rule(call: &Call, request: &Request) -> Vec<String> {
    let ignored = (!request.options.include_ignored).then_some("Ignored files, if any, need include_ignored.");
    ignored.into_iter().chain(call.scope.note_on_denied_files()).map(Into::into).collect()
}

/// Advice for a glob that chose nothing, if another reading of it does choose something. `field` is the input's name.
pub fn other_glob(call: &Call, request: &Request, field: &str) -> Result<Option<String>> {
    let mut readings = readings(call, request);
    readings.dedup();
    for glob in readings {
        if chooses_any(call, &Request { glob: &glob, ..*request }) {
            return Ok(Some(format!("The glob chose no file, but this one would: {field}: {}", to_json(&glob))));
        }
    }
    let in_any_case = Request { syntax: Syntax { ignores_case: true, ..request.syntax }, ..*request };
    if !request.syntax.is_filter
        && !request.syntax.ignores_case
        && !request.glob.contains("**")
        && chooses_any(call, &in_any_case)
    {
        return Ok(Some("The glob chose no file, but it would with case_insensitive.".into()));
    }
    call.cancel.check().map(|()| None)
}

/// What the author of a glob may have meant, the nearest first.
fn readings(call: &Call, request: &Request) -> Vec<String> {
    let glob = in_our_syntax(request.glob);
    let folder = call.scope.cwd().resolve(request.folder.as_bytes()).unwrap_or_default();
    let from_cwd = format!("{}/", String::from_utf8_lossy(&path::relative(call.scope.cwd(), &folder)));
    let plain = glob.trim_start_matches("./");
    let below_folder =
        plain.strip_prefix(&from_cwd).map(|rest| match request.syntax.is_filter && !rest.contains('/') {
            // A filter with no slash would match at any depth.
            true => format!("./{rest}"),
            false => rest.to_owned(),
        });
    let is_anchored = !plain.starts_with("**/") && (!request.syntax.is_filter || plain.contains('/'));
    let at_any_depth = is_anchored.then(|| format!("**/{plain}"));
    let is_plain = !plain.contains(['*', '?', '[', '{']);
    let inside = is_plain.then(|| format!("{}/**", plain.trim_end_matches('/')));
    let as_extension = (is_plain && request.syntax.is_filter).then(|| format!("*.{}", plain.trim_start_matches('.')));
    [Some(glob.clone()), Some(glob.replace('\\', "/")), below_folder, inside, at_any_depth, as_extension]
        .into_iter()
        .flatten()
        .filter(|glob| glob != request.glob)
        .collect()
}

/// Spells with braces what a shell or another tool spells as `(a|b)`, `{1..3}` or `a,b`.
fn in_our_syntax(glob: &str) -> String {
    static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[+@]\((?<one>[^()]*)\)|\((?<one_of>[^()]*\|[^()]*)\)|\{(?<from>[0-9]{1,9})\.\.(?<to>[0-9]{1,9})\}")
            .expect("the regex is valid")
    });
    if !glob.contains(['(', '{', ',', '|', ' ']) {
        return glob.to_owned();
    }
    let glob = FOREIGN.replace_all(glob, |found: &Captures| {
        if let Some(choices) = found.name("one").or(found.name("one_of")) {
            return format!("{{{}}}", choices.as_str().replace('|', ","));
        }
        let [from, to] = ["from", "to"].map(|end| found[end].parse::<u32>().unwrap_or_default());
        let width = if found["from"].starts_with('0') { found["from"].len() } else { 0 };
        let numbers: Vec<_> = (from..=to.min(from + LONGEST_RANGE)).map(|number| format!("{number:0width$}")).collect();
        format!("{{{}}}", numbers.join(","))
    });
    let mut depth = 0;
    let ends_item = |letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth == 0 && matches!(letter, ',' | '|' | ' ')
    };
    match &glob.split(ends_item).filter(|item| !item.is_empty()).collect::<Vec<_>>()[..] {
        items @ [_, _, ..] => format!("{{{}}}", items.join(",")),
        _ => glob.to_string(),
    }
}

fn chooses_any(call: &Call, request: &Request) -> bool {
    let Ok(selection) = Selection::new(request) else { return false };
    let probe = Probe { selection, wanted: request.wanted, entries: AtomicUsize::new(0), has_found: false.into() };
    let folder = call.scope.resolve(request.folder.as_bytes(), Links::Follow);
    if let Ok(Some((root, state))) = folder.and_then(|folder| probe.selection.start(call, folder)) {
        // The probe ends the walk with an error.
        let _ = walk::walk(call, &root, probe.selection.link_policy(!request.syntax.is_filter), &probe, state);
    }
    probe.has_found.into_inner()
}

struct Probe {
    selection: Selection,
    wanted: Type,
    entries: AtomicUsize,
    has_found: AtomicBool,
}

impl Visitor for Probe {
    type State = State;
    type Worker = Vec<u8>;

    fn enter(&self, folder: &Folder, state: &mut State) -> Result<()> {
        self.selection.enter(folder, state)?;
        let seen = self.entries.fetch_add(folder.listing.len(), Relaxed);
        if seen < MOST_ENTRIES_PROBED { Ok(()) } else { Err(Error::aborted()) }
    }

    fn choose(&self, scratch: &mut Vec<u8>, _: &Folder, state: &State, entry: &Entry) -> Choice<State> {
        self.selection.choose(scratch, state, entry, |_| self.wanted.includes(entry.target_kind()))
    }

    fn visit(&self, _: &mut Vec<u8>, _: &Folder, _: &State, _: &[Entry]) -> Result<()> {
        self.has_found.store(true, Relaxed);
        Err(Error::aborted())
    }

    fn unreadable(&self, _: &AbsPath, _: Error) -> Result<()> {
        Ok(())
    }
}
