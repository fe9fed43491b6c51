//! Names what keeps wanted lines from matching, when it is something that a reader of the file would overlook.

use bstr::ByteSlice;

use super::Source;
use super::fold::{Cursor, fold_line, fold_text, is_invisible, is_margin};
use crate::Result;
use crate::lines::{Lines, plain_letter, without_ending};

const MOST_PLACES_TRIED: usize = 8;
/// For each kind, so that indentation cannot crowd out the rest.
const MOST_CAUSES: usize = 3;
const MOST_RUNS_SPELLED: usize = 4;

pub struct Difference {
    pub start: usize,
    pub sentences: String,
}

struct Cause<'a> {
    line: usize,
    kind: Kind,
    stored: &'a [u8],
    given: &'a [u8],
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Indentation,
    TrailingSpace,
    Letters,
}

pub fn find(lines: &Lines, wanted: &[&[u8]], source: Source) -> Result<Option<Difference>> {
    let folded = fold_text(lines)?;
    let wanted: Vec<&[u8]> = wanted.iter().map(|line| without_ending(line)).collect();
    if let Some((start, causes)) = locate(lines, &folded, &wanted, source, false) {
        return Ok(Some(Difference { start, sentences: describe(&causes, source, false) }));
    }
    let unnumbered = without_line_numbers(&wanted).and_then(|wanted| locate(lines, &folded, &wanted, source, true));
    Ok(unnumbered.map(|(start, causes)| Difference { start, sentences: describe(&causes, source, true) }))
}

/// `None` unless the lines are numbered. A copy may start after the first number, and an empty line may lose its tab.
fn without_line_numbers<'a>(wanted: &[&'a [u8]]) -> Option<Vec<&'a [u8]>> {
    let strip = |line: &'a [u8]| {
        let (number, rest) = line.split_once_str("\t").unwrap_or((line, b""));
        let number = number.trim_ascii_start();
        if !number.is_empty() && number.iter().all(u8::is_ascii_digit) { Some(rest) } else { None }
    };
    let has_number = wanted.iter().any(|line| line.contains(&b'\t') && strip(line).is_some());
    let stripped = wanted.iter().enumerate().map(|(index, &line)| match strip(line) {
        None if index == 0 || line.is_empty() => Some(line),
        stripped => stripped,
    });
    if has_number { stripped.collect() } else { None }
}

/// Finds the lines in the folded text, and what differs there. Unless they `were_numbered`, something must.
fn locate<'a>(
    lines: &Lines<'a>,
    folded: &[u8],
    wanted: &[&'a [u8]],
    source: Source,
    were_numbered: bool,
) -> Option<(usize, Vec<Cause<'a>>)> {
    let mut needle = vec![b'\n'];
    wanted.iter().for_each(|line| fold_line(&mut needle, line));
    if needle.trim_ascii().is_empty() {
        return None;
    }
    // Whole lines are the likelier reading even for an edit, which may also start and end inside a line.
    let whole = folded.find_iter(&needle).map(|at| at + 1).take(MOST_PLACES_TRIED);
    let parts = folded[1..].find_iter(&needle[1..needle.len() - 1]).map(|at| at + 1);
    let mut places = whole.chain(parts.take(if source == Source::Hunk { 0 } else { MOST_PLACES_TRIED }));
    places.find_map(|at| {
        let start = bytecount::count(&folded[..at], b'\n') - 1;
        let column = at - folded[..at].rfind_byte(b'\n')? - 1;
        let causes = compare(lines, wanted, start, column, source)?;
        if causes.is_empty() && !were_numbered { None } else { Some((start, causes)) }
    })
}

/// `column` counts folded bytes. `None` if the folded match starts or ends inside a letter.
fn compare<'a>(
    lines: &Lines<'a>,
    wanted: &[&'a [u8]],
    start: usize,
    column: usize,
    source: Source,
) -> Option<Vec<Cause<'a>>> {
    if start + wanted.len() > lines.len() {
        return None;
    }
    let mut causes: Vec<Cause> = Vec::new();
    for (offset, &given_line) in wanted.iter().enumerate() {
        let mut note = |kind, stored: &'a [u8], given: &'a [u8]| {
            let mut of_kind = causes.iter().filter(|cause| cause.kind == kind);
            if stored != given
                && of_kind.clone().count() < MOST_CAUSES
                && !of_kind.any(|cause| cause.stored == stored && cause.given == given)
            {
                causes.push(Cause { line: start + offset + 1, kind, stored, given });
            }
        };
        let stored_line = without_ending(lines.line(start + offset));
        let mut stored = Cursor::new(stored_line);
        let mut given = Cursor::new(given_line.trim_end_with(is_margin));
        if offset == 0 {
            while stored.folded_len < column || stored.is_at_invisible() {
                stored.advance()?;
            }
            if stored.folded_len != column {
                return None;
            }
            stored.folded_len = 0;
        }
        // An edit's string may start or end in the middle of some whitespace.
        let is_open_start = source != Source::Hunk && offset == 0;
        let is_open_end = matches!(source, Source::Edit { ends_line: false, .. }) && offset + 1 == wanted.len();

        let (stored_margin, given_margin) = (margin_before(stored_line, stored.offset), &given_line[..given.offset]);
        let is_blank = given.line.is_empty();
        let start_fits = is_blank || (is_open_start && stored_margin.ends_with(given_margin));
        if !start_fits {
            let is_indentation = stored_margin.len() == stored.offset;
            note(if is_indentation { Kind::Indentation } else { Kind::Letters }, stored_margin, given_margin);
        }
        while given.offset < given.line.len() {
            let (stored_letters, given_letters) = next_letters(&mut stored, &mut given)?;
            note(Kind::Letters, stored_letters, given_letters);
        }
        let margin_start = if is_blank && column == 0 { 0 } else { stored.offset };
        let (stored_margin, given_margin) = (margin_after(stored_line, margin_start), &given_line[given.offset..]);
        let end_fits = (is_open_end && stored_margin.starts_with(given_margin))
            || (is_open_start && is_blank && stored_margin.ends_with(given_margin));
        if !end_fits {
            let is_trailing = margin_start + stored_margin.len() == stored_line.len();
            note(if is_trailing { Kind::TrailingSpace } else { Kind::Letters }, stored_margin, given_margin);
        }
    }
    Some(causes)
}

/// The shortest next stretches of the two lines that fold to the same bytes.
fn next_letters<'a>(stored: &mut Cursor<'a>, given: &mut Cursor<'a>) -> Option<(&'a [u8], &'a [u8])> {
    let (stored_start, given_start) = (stored.offset, given.offset);
    let (stored_is_invisible, given_is_invisible) = (stored.is_at_invisible(), given.is_at_invisible());
    if stored_is_invisible || !given_is_invisible {
        stored.advance()?;
    }
    if given_is_invisible || !stored_is_invisible {
        given.advance()?;
    }
    while stored.folded_len != given.folded_len {
        if stored.folded_len < given.folded_len { stored.advance()? } else { given.advance()? }
    }
    Some((&stored.line[stored_start..stored.offset], &given.line[given_start..given.offset]))
}

fn margin_before(line: &[u8], offset: usize) -> &[u8] {
    &line[line[..offset].trim_end_with(is_margin).len()..offset]
}

fn margin_after(line: &[u8], offset: usize) -> &[u8] {
    &line[offset..line.len() - line[offset..].trim_start_with(is_margin).len()]
}

fn describe(causes: &[Cause], source: Source, were_numbered: bool) -> String {
    let subject = if source == Source::Hunk { "the hunk" } else { "old_string" };
    let mut clauses = Vec::new();
    let mut steps = Vec::new();
    if were_numbered {
        clauses.push(format!(
            "{subject} has the line numbers and tabs (U+0009) that read_page adds, which the file lacks"
        ));
        steps.push("without the line numbers, in the old lines or the new");
    }
    let is_invalid = |cause: &Cause| !cause.stored.is_utf8();
    for cause in causes {
        if is_invalid(cause) {
            clauses.push(format!("line {} has bytes that are not UTF-8 where {subject} has U+FFFD", cause.line));
            continue;
        }
        let verb = match cause.kind {
            Kind::Indentation => "has an indentation of",
            Kind::TrailingSpace => "ends with",
            Kind::Letters => "has",
        };
        let [stored, given] = [cause.stored, cause.given].map(spell);
        let note = if is_other_normalization(cause) { " (another Unicode normalization)" } else { "" };
        clauses.push(format!("line {} {verb} {stored} where {subject} has {given}{note}", cause.line));
    }
    let is_whitespace = |cause: &Cause| cause.stored.trim_ascii().is_empty() && cause.given.trim_ascii().is_empty();
    if matches!(source, Source::Edit { replace_all: true, .. }) && causes.iter().any(is_whitespace) {
        clauses.push("replace_all does not overlook whitespace".into());
    }
    if causes.iter().any(is_invalid) {
        steps.push("with only text from before or after those bytes");
    }
    if !causes.iter().all(is_invalid) {
        steps.push("with exactly the file's characters and whitespace on every line");
    }
    format!("The text is there, but {}. Send it again {}.", clauses.join("; "), steps.join(", and "))
}

fn is_other_normalization(cause: &Cause) -> bool {
    let is_letters = |text: &[u8]| text.chars().all(|letter| !is_margin(letter) && plain_letter(letter) == letter);
    is_letters(cause.stored) && is_letters(cause.given) && !cause.stored.is_empty() && !cause.given.is_empty()
}

/// Such as `4 × space (U+0020)`.
fn spell(text: &[u8]) -> String {
    let mut runs: Vec<(char, usize)> = Vec::new();
    for letter in text.chars() {
        match runs.last_mut() {
            Some((last, count)) if *last == letter => *count += 1,
            _ => runs.push((letter, 1)),
        }
    }
    let mut spelled = Vec::new();
    for &(letter, count) in runs.iter().take(MOST_RUNS_SPELLED) {
        let one = format!("{} (U+{:04X})", name(letter), u32::from(letter));
        spelled.push(if count == 1 { one } else { format!("{count} × {one}") });
    }
    if runs.len() > MOST_RUNS_SPELLED {
        spelled.push("more".into());
    }
    if spelled.is_empty() { "nothing".into() } else { spelled.join(" + ") }
}

fn name(letter: char) -> String {
    match (letter, plain_letter(letter)) {
        (' ', _) => "space".into(),
        ('\t', _) => "tab".into(),
        ('\u{A0}' | '\u{202F}', _) => "no-break space".into(),
        _ if is_invisible(letter) => "invisible character".into(),
        _ if letter.is_control() => "control character".into(),
        _ if letter.is_whitespace() => "Unicode space".into(),
        ('\'' | '"', _) => format!("straight quote {letter}"),
        (_, '\'' | '"') => format!("curly quote {letter}"),
        ('-', _) => "hyphen -".into(),
        (_, '-') => format!("dash {letter}"),
        _ => letter.into(),
    }
}
