//! The files of a patch as its operations leave them, in memory.

use std::io::ErrorKind;
use std::sync::Arc;

use foldhash::HashMap;
use makaio_patch::{Action, Body, Mode};

use super::PatchedFile;
use super::content::{Options, patched};
use super::targets::{ResolvedFile, Target, Targets};
use crate::call::Call;
use crate::error::{Code, Error, Reason, Result};
use crate::os::{FileId, Kind};
use crate::scope::{WritablePath, require_file};
use crate::text::{LineCounter, TextEncoding, read_chunks};
use crate::write::plan::Bytes;
use crate::write::{FileAction, FileSummary, Room};

pub struct Overlay<'a> {
    call: &'a Call,
    pub targets: &'a Targets<'a>,
    options: Options,
    room: Room,
    /// What each place holds by now.
    pub entries: Vec<Option<Entry>>,
    pub files: Vec<OverlayFile>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    /// Hard links share one.
    pub file: usize,
    /// The place where it is on disk, unless the patch made it.
    pub origin: Option<usize>,
}

#[derive(Default)]
pub struct OverlayFile {
    /// The bytes on disk, once they are read. For a link, its target.
    pub old: Option<Bytes>,
    pub new: Option<Bytes>,
    pub mode: Option<Mode>,
    /// Of the file that a new one is a copy of.
    pub permissions: Option<u32>,
    pub is_link: bool,
}

/// What a step will put at its destination.
struct Outcome {
    /// The entry that lives on, or `None` for a new file.
    kept: Option<Entry>,
    written: OverlayFile,
    report: PatchedFile,
}

impl<'a> Overlay<'a> {
    pub fn new(call: &'a Call, targets: &'a Targets<'a>, options: Options) -> Self {
        let (mut files, mut by_id) = (Vec::new(), HashMap::<FileId, usize>::default());
        let entries = targets.paths.iter().enumerate().map(|(index, path)| {
            let stat =
                path.stat().ok().filter(|stat| stat.kind != Kind::Directory && !targets.respelled.contains(&index))?;
            let file = *by_id.entry(stat.id).or_insert_with(|| {
                files.push(OverlayFile { is_link: stat.kind == Kind::Symlink, ..OverlayFile::default() });
                files.len() - 1
            });
            Some(Entry { file, origin: Some(index) })
        });
        let room = if options.is_from_host { Room::UNBOUNDED } else { Room::default() };
        Self { call, targets, options, room, entries: entries.collect(), files }
    }

    /// Goes on past a file that does not fit, so that the error can name them all.
    pub fn play(&mut self, batches: &[Vec<ResolvedFile>]) -> Result<Vec<PatchedFile>> {
        let (mut reports, mut failures) = (Vec::new(), Vec::new());
        for batch in batches {
            let mut outcomes = Vec::new();
            for step in batch {
                match self.prepare(step) {
                    Ok(outcome) => outcomes.push((step, outcome)),
                    Err(error) if error.code == Code::Aborted => return Err(error),
                    Err(error) if error.reason() == Reason::ResultTooLarge => return Err(error),
                    Err(error) => failures.push((step, error)),
                }
            }
            for (step, _) in &outcomes {
                if let (Some(source), false) = (&step.source, matches!(step.file.action, Action::Copy { .. })) {
                    self.entries[source.index] = None;
                }
            }
            for (step, Outcome { kept, written, report }) in outcomes {
                let put = step.destination.as_ref().map_or(Ok(()), |destination| self.put(destination, kept, written));
                match put {
                    Ok(()) => reports.push(report),
                    Err(error) => failures.push((step, error)),
                }
            }
        }
        let paths = failures.iter().filter_map(|(step, _)| step.source.as_ref().or(step.destination.as_ref()));
        let paths: Vec<String> = paths.map(|target| target.given.shown()).collect();
        let Some((_, mut error)) = failures.into_iter().next() else { return Ok(reports) };
        if paths.len() > 1 {
            error.message += &format!("\nThe patch also fails for: {}.", paths[1..paths.len().min(21)].join(", "));
        }
        error.message += "\nNothing was changed.";
        Err(error.with("files", paths))
    }

    fn prepare(&mut self, step: &ResolvedFile) -> Result<Outcome> {
        self.call.cancel.check()?;
        let ResolvedFile { file, source, destination } = step;
        let path = &destination.as_ref().or(source.as_ref()).expect("a step has a path").given;
        let (additions, deletions) = file.body.line_counts();
        let summary = FileSummary { path: path.shown(), action: FileAction::Added, from: None, additions, deletions };
        let mut report = PatchedFile { summary, hunk_lines: Vec::new() };
        let mut written =
            OverlayFile { mode: file.new_mode, is_link: file.new_mode == Some(Mode::Link), ..OverlayFile::default() };
        let Some(source) = source else {
            written.new = Some(Arc::new(patched(self.call, file, b"", path, self.options, &mut self.room)?.text));
            return Ok(Outcome { kept: None, written, report });
        };

        let entry = self.entry_at(source)?;
        let is_copy = matches!(file.action, Action::Copy { .. });
        written.is_link = self.files[entry.file].is_link;
        if is_copy || !matches!(file.body, Body::Unchanged) {
            let may_be_link = file.old_mode == Some(Mode::Link) || (is_copy && self.options.is_from_host);
            if written.is_link != may_be_link && (written.is_link || !is_copy) {
                let message = format!(
                    "{} is {}a symbolic link, unlike what the patch changes.",
                    source.given,
                    if written.is_link { "" } else { "not " }
                );
                return Err(Error::invalid(Reason::IsSymlink, message).at(&source.given));
            }
            let old = self.content(entry)?;
            let applied = patched(self.call, file, &old, &source.given, self.options, &mut self.room)?;
            written.new = Some(Arc::new(applied.text));
            if !matches!(file.action, Action::Delete(_)) {
                report.hunk_lines = applied.hunk_lines;
            }
        }
        match file.action {
            Action::Delete(_)
                if written.new.as_ref().is_some_and(|rest| rest.len() > TextEncoding::of(rest, None).bom_len) =>
            {
                let message =
                    format!("{} holds more than the patch deletes. Read it again, or use delete_file.", source.given);
                return Err(Error::invalid(Reason::NoMatch, message).at(&source.given));
            }
            Action::Delete(_) if written.new.is_none() => {
                (report.summary.action, report.summary.deletions) = (FileAction::Deleted, self.count_lines(entry)?)
            }
            Action::Delete(_) => report.summary.action = FileAction::Deleted,
            Action::Move { .. } => {
                (report.summary.action, report.summary.from) = (FileAction::Moved, Some(source.given.shown()))
            }
            Action::Update(_) => report.summary.action = FileAction::Updated,
            Action::Add(_) | Action::Copy { .. } => {
                let text = written.new.as_deref().filter(|new| !new.contains(&0));
                (report.summary.additions, report.summary.deletions) =
                    (text.map_or(0, |text| LineCounter::of(text)), 0);
                written.permissions =
                    self.path_of(entry).and_then(|path| path.stat().ok()).map(|stat| stat.permissions);
                written.mode = written.mode.or(self.files[entry.file].mode);
            }
        }
        // A link's target cannot be changed in place.
        let is_replaced = is_copy || (written.is_link && written.new.is_some());
        Ok(Outcome { kept: Some(entry).filter(|_| !is_replaced), written, report })
    }

    fn entry_at(&self, source: &Target) -> Result<Entry> {
        let path = &self.targets.paths[source.index];
        match (self.entries[source.index], path.stat()) {
            (Some(entry), Ok(stat)) if entry.origin == Some(source.index) && stat.kind == Kind::Other => {
                require_file(&stat, &source.given).map(|()| entry)
            }
            (Some(entry), _) => Ok(entry),
            (None, stat) => {
                stat.into_iter()
                    .filter(|stat| stat.kind == Kind::Directory)
                    .try_for_each(|stat| require_file(&stat, &source.given))?;
                Err(source.if_missing.clone().unwrap_or_else(|| Error::io(&ErrorKind::NotFound.into(), &source.given)))
            }
        }
    }

    fn put(&mut self, destination: &Target, kept: Option<Entry>, written: OverlayFile) -> Result<()> {
        if self.entries[destination.index].is_some() {
            return Err(Error::io(&ErrorKind::AlreadyExists.into(), &destination.given));
        }
        self.entries[destination.index] = Some(kept.unwrap_or(Entry { file: self.files.len(), origin: None }));
        match kept {
            Some(entry) => {
                let file = &mut self.files[entry.file];
                (file.new, file.mode) = (written.new.or(file.new.take()), written.mode.or(file.mode));
            }
            None => self.files.push(written),
        }
        Ok(())
    }

    fn path_of(&self, entry: Entry) -> Option<&'a WritablePath> {
        entry.origin.map(|origin| &self.targets.paths[origin])
    }

    fn content(&mut self, entry: Entry) -> Result<Bytes> {
        let (path, file) = (self.path_of(entry), &mut self.files[entry.file]);
        if let Some(path) = path.filter(|_| file.old.is_none()) {
            let bytes = match file.is_link {
                true => path.read_link()?,
                false => self.room.read(self.call, path)?,
            };
            file.old = Some(Arc::new(bytes));
        }
        Ok(file.new.as_ref().or(file.old.as_ref()).cloned().unwrap_or_default())
    }

    /// For a file that is deleted unseen, which may be of any size, binary or unreadable.
    fn count_lines(&self, entry: Entry) -> Result<usize> {
        let path = match (&self.files[entry.file].new, self.path_of(entry)) {
            (None, Some(path)) => path,
            (new, _) => return Ok(new.as_ref().map_or(0, |new| LineCounter::of(new))),
        };
        let Ok((file, stat)) = path.open() else { return Ok(0) };
        let mut counter = LineCounter::default();
        // The rest of a binary file is not read.
        let _ = read_chunks(self.call, &file, stat.size, path.given(), |bytes, _| {
            counter.add(bytes);
            if counter.is_binary { Err(Error::invalid(Reason::Binary, "")) } else { Ok(bytes.len()) }
        });
        self.call.cancel.check().map(|()| counter.lines())
    }
}
