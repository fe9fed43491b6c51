//! What an empty search says about itself, and what the author of a glob that chooses nothing may have meant.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use regex::{Captures, Regex};

use super::selection::{Options, Request, Selection, State, Type};
use crate::call::Call;
use crate::error::{Error, Reason, Result};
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

/// A search of a folder whose every entry is denied did not find nothing: it was not allowed to look.
pub fn refuse_denied_folder(call: &Call, request: &Request) -> Result<()> {
    let Err(denial) = call.scope.check_contents(request.folder.as_bytes()) else { return Ok(()) };
    // A later rule may allow some of them.
    let options = Options { include_ignored: true, ..Options::default() };
    if chooses_any(call, &Request { folder: request.folder, ..Request::everything(&options) }) {
        Ok(())
    } else {
        Err(denial)
    }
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

/// Refuses an exclusion that is spelled for another tool, and that matches nothing as it stands.
pub fn refuse_misspelled(call: &Call, request: &Request) -> Result<()> {
    let refuse = |message: String| Err(Error::invalid(Reason::InvalidGlob, message));
    let listed = &request.options.exclude;
    if listed.iter().any(|glob| glob.starts_with('!'))
        && !listed.iter().all(|glob| glob.starts_with('!') || glob.is_empty())
    {
        return refuse("An exclusion cannot be taken back with !. List only what to leave out, without it.".into());
    }
    if ["{!", ",!"].iter().any(|start| request.glob.contains('{') && request.glob.contains(start)) {
        return refuse(
            "A ! in braces excludes nothing. Put that glob in exclude, or write \\! for the character.".into(),
        );
    }
    if request.negated.is_some_and(|glob| glob.starts_with('(') && !matches_any(call, request, glob)) {
        return refuse("!(...) is not supported. Put what to leave out in exclude.".into());
    }
    for glob in request.exclusions() {
        let meant = in_our_syntax(&without_foreign_marks(glob));
        // A space or a quote is also a plain part of many names, and so counts only if the other reading finds something.
        let is_foreign = glob.contains([',', ';', '\n', '|', '\\', '$', '"'])
            || ["..", " *", "@(", "+(", ":!", ":^", ":("].iter().any(|mark| glob.contains(mark));
        // Its first choice may well match, which would hide that the others start with a space.
        if glob.contains('{') && glob.contains(", ") {
            let meant = to_json(&glob.replace(", ", ","));
            return refuse(format!(
                "A space in braces is part of the name. Write {meant:.300}, or \\ before the space."
            ));
        }
        if meant != glob && !matches_any(call, request, glob) && (is_foreign || matches_any(call, request, &meant)) {
            return refuse(format!(
                "The exclusion {:.200} matches nothing. Write {:.300}.",
                to_json(&glob),
                to_json(&meant)
            ));
        }
    }
    Ok(())
}

/// For a change, also one that lacks only a wildcard to match. That takes walks which a search is spared.
pub fn refuse_near_misses(call: &Call, request: &Request) -> Result<()> {
    let (cwd, folder) = (call.scope.cwd(), call.scope.cwd().resolve(request.folder.as_bytes())?);
    let way_down = path::relative(cwd, &folder);
    let is_from_above = |path: &str| path::segments(path.as_bytes()).next() == path::segments(&way_down).next();
    for glob in request.exclusions() {
        let meant = match glob.trim_end_matches('/') {
            name if name.starts_with('.') && !name.contains(['/', '*']) => format!("?*{name}"),
            path if !is_from_above(path) && path.contains('/') && !path.starts_with(['/', '.', '*', '{']) => {
                format!("**/{glob}")
            }
            _ => continue,
        };
        if !matches_any(call, request, glob) && matches_any(call, request, &meant) {
            let (glob, meant) = (to_json(&glob), to_json(&meant.trim_start_matches('?')));
            let message =
                format!("The exclusion {glob:.200} matches nothing, but {meant:.200} does. Write that, or drop it.");
            return Err(Error::invalid(Reason::InvalidGlob, message));
        }
    }
    Ok(())
}

fn matches_any(call: &Call, request: &Request, exclusion: &str) -> bool {
    let (options, syntax) =
        (&Options { exclude: Vec::new(), ..*request.options }, Syntax { is_filter: true, ..request.syntax });
    chooses_any(call, &Request { glob: exclusion, negated: None, syntax, options, wanted: Type::Any, ..*request })
}

/// Drops what a shell, a regex, a JSON list or Windows has left in a glob.
fn without_foreign_marks(glob: &str) -> String {
    let is_list = glob.starts_with('[') && glob.ends_with(']') && glob.contains(['"', '\'', ' ']);
    let bare = if is_list { glob[1..glob.len() - 1].replace(['"', '\''], "") } else { glob.into() };
    let bare = bare.trim().trim_matches(['"', '\'']);
    // Git spells an exclusion with a colon, and Go a whole tree with dots.
    let bare = [":!", ":^", ":(exclude)"].iter().find_map(|mark| bare.strip_prefix(mark)).unwrap_or(bare);
    let bare = bare.trim_end_matches("/...");
    if bare.contains(r"\.")
        || (bare.starts_with(".*") && bare.len() > 2)
        || bare.starts_with('^')
        || bare.ends_with('$')
    {
        let start = if bare.starts_with(r"\.") { "*" } else { "" };
        return start.to_owned()
            + &bare.trim_start_matches('^').trim_end_matches('$').replace(".*", "*").replace(r"\.", ".");
    }
    // Before a letter or a digit, a backslash escapes nothing.
    let is_windows_path = bare.as_bytes().windows(2).any(|pair| pair[0] == b'\\' && pair[1].is_ascii_alphanumeric());
    let bare = if is_windows_path && !Path::new(bare).is_absolute() { bare.replace('\\', "/") } else { bare.into() };
    bare.replace([';', '\n'], ",").replace(",!", ",").replace(" !", " ")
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
    if !glob.contains(['(', '{', ',', '|', ' '])
        || [r"\,", r"\|", r"\ ", r"\("].iter().any(|escape| glob.contains(escape))
    {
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
    let Ok(selection) = Selection::as_spelled(call, request) else { return false };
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
