//! What the disk shows of a commit that was killed, and of what has happened there since.

use std::io::{self, ErrorKind};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::Xxh3Default;

use crate::clock::SECOND;
use crate::error::is_out_of_handles;
use crate::os::{Access, FileId, Kind, Stat, has_reliable_times, read_range, stat_file};
use crate::path::AbsPath;
use crate::scope::host;
use crate::write::commit::disk::{Attempt, Cause, Disk};
use crate::write::commit::journal::Interrupted;
use crate::write::commit::script::is_temporary_name;
use crate::write::commit::splice::SpliceState;
use crate::write::commit::step::{Step, draft_of, open};

const COMPARED_AT_ONCE: u64 = 1 << 20;
/// How far a file's time may lie after the journal's and still be the commit's own: for the step that was under way,
/// and for any on a file system whose times are rounded or come from another machine.
const LEEWAY: i128 = 3 * SECOND;
/// A large file takes longer to write. This is 20 MB a second.
const LEEWAY_FOR_EACH_BYTE: i128 = 50;

pub enum Finding<'a> {
    /// The folder is not there, or another one has its name.
    Away,
    AsLeft,
    /// Someone has changed this file since, and perhaps others.
    Touched(&'a AbsPath),
}

pub struct Evidence<'a> {
    commit: &'a Interrupted<'a>,
    pub disk: Disk,
    /// The paths that some step writes in place.
    written: HashSet<&'a AbsPath>,
    /// The files of the step that was under way, which may have other names in the script.
    in_doubt: Vec<FileId>,
    has_exact_times: bool,
}

impl<'a> Evidence<'a> {
    pub fn new(commit: &'a Interrupted<'a>, folder: &AbsPath) -> Self {
        let steps = &commit.script.steps;
        let mut evidence = Self {
            commit,
            disk: Disk::new(host::writable_folders()),
            written: steps.iter().filter(|step| matches!(step, Step::Write { .. })).map(Step::target).collect(),
            in_doubt: Vec::new(),
            has_exact_times: host::open_real_folder(folder, Access::Traverse)
                .is_ok_and(|dir| has_reliable_times(dir.as_file())),
        };
        let names = steps.get(commit.progress).into_iter().flat_map(Step::names);
        evidence.in_doubt = names.filter_map(|(path, ..)| Some(evidence.stat(path).ok()??.id)).collect();
        evidence
    }

    /// Content cannot tell whether anyone has been at a file: the user may have made the very same change again. Change
    /// times can, since no program can set one back.
    pub fn finding(&mut self, folder: &AbsPath) -> io::Result<Finding<'a>> {
        let (mut touched, mut is_any_expected, mut is_any_found, mut is_any_as_left) = (None, false, false, false);
        let (mut is_aside_missing, mut is_aside_found) = (false, false);
        for (path, is_expected) in self.expected_names() {
            let found = match self.stat(path) {
                Err(error) if is_out_of_handles(&error) => return Err(error),
                found => found.ok().flatten(),
            };
            // A folder's times move with each of its entries.
            let file = found.filter(|stat| stat.kind != Kind::Directory);
            let is_missing = is_expected == Some(true) && found.is_none();
            if is_missing || file.is_some_and(|stat| self.is_later(&stat)) {
                touched.get_or_insert(path);
            } else {
                is_any_as_left |= file.is_some_and(|stat| !self.in_doubt.contains(&stat.id));
            }
            is_any_expected |= is_expected != Some(false);
            is_any_found |= found.is_some();
            if is_temporary_name(path.name()) {
                is_aside_missing |= is_missing;
                is_aside_found |= found.is_some();
            }
        }
        let steps = &self.commit.script.steps;
        let is_away = match host::list(folder) {
            Ok(entries) if host::kind_of(folder).is_ok_and(|kind| kind == Some(Kind::Directory)) => {
                // A disk that is not mounted leaves an empty folder.
                let is_emptied = entries.is_empty() && is_any_expected && !is_any_found;
                // A fresh copy of the project has none of the files that wait under temporary names.
                let is_replaced = is_aside_missing && !is_aside_found && !is_any_as_left;
                is_emptied || (is_replaced && self.commit.progress < steps.len())
            }
            _ => !is_any_found,
        };
        if is_away {
            return Ok(Finding::Away);
        }
        let in_doubt = steps.get(self.commit.progress).filter(|step| !matches!(step, Step::Rename { .. }));
        let overwritten = in_doubt.filter(|step| matches!(self.progress_of(step), Err(Cause::Changed)));
        Ok(touched.or(overwritten.map(Step::target)).map_or(Finding::AsLeft, Finding::Touched))
    }

    /// Each path of the script once, with whether the kill left something there. `None` where that is not known.
    fn expected_names(&self) -> Vec<(&'a AbsPath, Option<bool>)> {
        let (mut names, mut positions) = (Vec::new(), HashMap::default());
        for (index, step) in self.commit.script.steps.iter().enumerate() {
            for (path, before, after) in step.names() {
                let position = *positions.entry(path).or_insert_with(|| {
                    names.push((path, Some(before)));
                    names.len() - 1
                });
                if index <= self.commit.progress {
                    names[position].1 = (index < self.commit.progress || before == after).then_some(after);
                }
            }
        }
        names
    }

    fn is_later(&self, stat: &Stat) -> bool {
        let leeway = match self.in_doubt.contains(&stat.id) {
            true => LEEWAY + LEEWAY_FOR_EACH_BYTE * i128::from(stat.size),
            false if self.has_exact_times => 0,
            false => LEEWAY,
        };
        stat.changed > self.commit.time + leeway
    }

    pub fn was_touched(&mut self, path: &AbsPath) -> bool {
        !matches!(self.stat(path), Ok(Some(stat)) if !self.is_later(&stat))
    }

    /// How much of a step the disk shows. It is `Cause::Changed` if the disk shows anything else.
    pub fn progress_of(&mut self, step: &Step) -> Attempt<SpliceState> {
        let found = self.stat(step.target())?;
        let is = |kind| found.is_some_and(|stat| stat.kind == kind);
        Ok(match step {
            Step::CheckTree { .. } | Step::Delete { .. } => SpliceState::Untouched,
            Step::Truncate { len, .. } if found.is_some_and(|stat| stat.size == *len) => SpliceState::Whole,
            Step::Truncate { .. } => SpliceState::Untouched,
            Step::RemoveFolder { .. } if found.is_none() => SpliceState::Whole,
            // Its mode may still have to be put back.
            Step::RemoveFolder { .. } | Step::MakeFolder { .. } if is(Kind::Directory) => SpliceState::Partial,
            Step::CreateStored { path, draft, .. } if self.stat(&draft_of(path, *draft))?.is_some() => {
                SpliceState::Partial
            }
            Step::CreateStored { path, len, hash, .. }
                if found.is_some_and(|stat| stat.kind == Kind::File && stat.size == *len)
                    && self.hash_of(path, *len)? == *hash =>
            {
                SpliceState::Whole
            }
            Step::MakeFolder { .. }
            | Step::CreateStored { .. }
            | Step::CreateFile { .. }
            | Step::CreateLink { .. }
            | Step::CopyFile { .. }
            | Step::Rename { .. }
                if found.is_none() =>
            {
                SpliceState::Untouched
            }
            Step::CreateFile { path, bytes, .. } if is(Kind::File) => self.progress_of_bytes(path, 0, bytes)?,
            Step::CreateLink { path, target, .. }
                if is(Kind::Symlink) && self.disk.parent(path)?.read_link(path.name())? == *target =>
            {
                SpliceState::Whole
            }
            Step::CopyFile { from, to } if is(Kind::File) => self.progress_of_copy(from, to)?,
            Step::Rename { from, to, expected } if self.stat(from)?.is_none() => {
                // A file that the plan also writes is checked by that step, and a set-aside one is nobody else's.
                let is_checked = !self.written.contains(to) && !is_temporary_name(to.name());
                match expected.zip(found).filter(|(_, stat)| is_checked && stat.kind == Kind::File) {
                    Some((expected, stat)) if !expected.has_content_of(&stat) => return Err(Cause::Changed),
                    _ => SpliceState::Whole,
                }
            }
            Step::Write { path, splice, .. } if is(Kind::File) => splice.progress_in(&open(&mut self.disk, path)?)?,
            Step::Append { old_len, .. } if found.is_some_and(|stat| stat.size == *old_len) => SpliceState::Untouched,
            Step::Append { path, old_len, bytes } if found.is_some_and(|stat| stat.size > *old_len) => {
                self.progress_of_bytes(path, *old_len, bytes)?
            }
            Step::SetPermissions { after, .. } if found.is_some_and(|stat| stat.permissions == *after) => {
                SpliceState::Whole
            }
            Step::SetPermissions { before, .. } if found.is_some_and(|stat| stat.permissions == *before) => {
                SpliceState::Untouched
            }
            Step::SetFirstPermissions { permissions, .. }
                if found.is_some_and(|stat| stat.permissions == *permissions) =>
            {
                SpliceState::Whole
            }
            Step::SetFirstPermissions { .. } => SpliceState::Untouched,
            _ => return Err(Cause::Changed),
        })
    }

    pub fn stat(&mut self, path: &AbsPath) -> io::Result<Option<Stat>> {
        match self.disk.parent(path).and_then(|dir| dir.stat(path.name())) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            stat => stat.map(Some),
        }
    }

    /// For a file that should end with `bytes` from `start` on.
    fn progress_of_bytes(&mut self, path: &AbsPath, start: u64, bytes: &[u8]) -> Attempt<SpliceState> {
        let found = read_range(&open(&mut self.disk, path)?, start..start + bytes.len() as u64 + 1)?;
        match bytes.strip_prefix(&found[..]) {
            Some([]) => Ok(SpliceState::Whole),
            Some(_) => Ok(SpliceState::Partial),
            None => Err(Cause::Changed),
        }
    }

    fn hash_of(&mut self, path: &AbsPath, len: u64) -> io::Result<u64> {
        let (file, mut hasher) = (open(&mut self.disk, path)?, Xxh3Default::new());
        for start in (0..len).step_by(COMPARED_AT_ONCE as usize) {
            hasher.update(&read_range(&file, start..len.min(start + COMPARED_AT_ONCE))?);
        }
        Ok(hasher.digest())
    }

    fn progress_of_copy(&mut self, from: &AbsPath, to: &AbsPath) -> Attempt<SpliceState> {
        let (original, copy) = (open(&mut self.disk, from)?, open(&mut self.disk, to)?);
        let (whole, copied) = (stat_file(&original)?.size, stat_file(&copy)?.size);
        for start in (0..copied).step_by(COMPARED_AT_ONCE as usize) {
            let range = start..copied.min(start + COMPARED_AT_ONCE);
            if read_range(&original, range.clone())? != read_range(&copy, range)? {
                return Err(Cause::Changed);
            }
        }
        // Its mode and time are set last.
        let is_finished = stat_file(&copy)?.permissions == stat_file(&original)?.permissions & 0o777;
        Ok(if copied == whole && is_finished { SpliceState::Whole } else { SpliceState::Partial })
    }
}
