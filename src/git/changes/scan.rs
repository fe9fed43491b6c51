//! One parallel pass of stats, which finds the untracked files and the tracked ones that may have changed.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use gix::index::entry::Flags;
use gix_glob::pattern::Case;
use icu_normalizer::ComposingNormalizerBorrowed;
use makaio_patch::Mode;
use parking_lot::Mutex;

use crate::cache;
use crate::call::Call;
use crate::discovery::Layout;
use crate::error::{Code, Error, Result};
use crate::git::repository::Repository;
use crate::git::repository::index::{Index, Loaded};
use crate::index::Snapshot;
use crate::os::{Kind, Stat};
use crate::path::{self, AbsPath};
use crate::scope::{ResolvedPath, is_git_name};
use crate::walk::{self, Choice, Dialect, Entry, Folder, Ignores, LinkPolicy, Verdict, Visitor};

/// What is taken as proof that a tracked file is unchanged.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// Its stat, or a flag in the index that tells git not to look.
    StatOrFlags,
    Stat,
    Nothing,
}

#[derive(Default)]
pub struct Findings {
    /// Positions in the index, of files that may differ or be gone. The scope has not judged these.
    pub suspects: Vec<usize>,
    /// A nested repository ends in a slash.
    pub untracked: Vec<Vec<u8>>,
    /// The folders that the system would not let it look into, as the call spells them.
    pub unreadable: Vec<AbsPath>,
}

struct Scan<'a> {
    index: &'a Loaded,
    root: &'a AbsPath,
    trust: Trust,
    case: Case,
    is_sparse: bool,
    checks_executable_bit: bool,
    index_written: i128,
    /// Stands for the index and the settings that decide what is unchanged. `None` while the index is too young.
    fingerprint: Option<u64>,
    /// For each entry of the index from `first` on, whether the disk has anything by its name.
    seen: Vec<AtomicBool>,
    first: usize,
    findings: Mutex<Findings>,
}

struct State {
    /// The entries of the index in this folder and below.
    tracked: Range<usize>,
    /// `None` in an ignored folder.
    ignores: Option<Ignores>,
    is_nested_repository: bool,
}

pub fn scan(
    call: &Call,
    repository: &Repository,
    index: &Index,
    resolved: &ResolvedPath,
    trust: Trust,
) -> Result<Findings> {
    let (root, loaded) = (&repository.layout.root, &*index.state);
    let under = resolved.real().after(root.len());
    // The start may be a tracked file, a folder with tracked files in it, or on disk the other of the two.
    let (own, inside) = (loaded.lookup(under), loaded.inside(&loaded.all(), 0, under));
    let scan = Scan {
        index: loaded,
        root,
        trust,
        case: repository.case(),
        is_sparse: repository.flag("core.sparseCheckout", false),
        checks_executable_bit: repository.flag("core.fileMode", true),
        index_written: index.source.as_ref().map_or(0, |source| source.stat.modified),
        fingerprint: index.stamp.and(index.source.as_ref()).map(|source| {
            let Stat { id, size, modified, changed, .. } = source.stat;
            let settings =
                ["core.sparseCheckout", "core.fileMode"].map(|key| repository.gix.config_snapshot().boolean(key));
            FixedState::default().hash_one((id, size, modified, changed, settings, root.len()))
        }),
        seen: inside.clone().map(|_| AtomicBool::new(false)).collect(),
        first: inside.start,
        findings: Mutex::new(Findings::default()),
    };
    let is_folder = resolved.kind() == Some(Kind::Directory);
    let ignores = ignores_at(call, repository, resolved.real(), is_folder);
    // A walk sees only what lies below its start, so the start itself is settled here.
    match (own, resolved.stat()) {
        (Some(position), Ok(stat)) if !is_folder => {
            scan.findings.lock().suspects.extend(scan.is_suspect(position, &stat).then_some(position))
        }
        (Some(position), _) if is_folder && loaded.mode(position) == Mode::Submodule => {
            return Ok(Findings { suspects: vec![position], ..Findings::default() });
        }
        (Some(position), _) => {
            scan.findings.lock().suspects.extend((!scan.may_be_absent(position)).then_some(position))
        }
        (None, Ok(stat)) if matches!(stat.kind, Kind::File | Kind::Symlink) && ignores.is_some() => {
            scan.findings.lock().untracked.push(under.to_vec())
        }
        (None, Err(error)) if error.code != Code::ResourceNotFound => return Err(error),
        (None, _) => {}
    }
    if is_folder {
        walk::walk(
            call,
            resolved,
            LinkPolicy::Ignore,
            &scan,
            State { tracked: inside.clone(), ignores, is_nested_repository: false },
        )?;
    }

    // A tracked file that the walk never met is gone, or lies in a folder that the walk could not enter.
    let gone: Vec<usize> = inside
        .filter(|&position| !scan.seen[position - scan.first].load(Relaxed) && !scan.may_be_absent(position))
        .collect();
    let mut findings = scan.findings.into_inner();
    if repository.case() == Case::Fold {
        drop_respelled(&mut findings.untracked, loaded);
    }
    if cfg!(target_os = "macos") && repository.flag("core.precomposeUnicode", false) {
        compose(&mut findings.untracked, loaded);
    }
    findings.suspects.extend(gone);
    findings.suspects.retain(|&position| !loaded.is_conflicted(position));
    findings.suspects.sort_unstable();
    findings.untracked.sort_unstable();
    Ok(findings)
}

/// Under `core.ignoreCase`, git takes a name that differs from a tracked one only in ASCII case as that file.
fn drop_respelled(untracked: &mut Vec<Vec<u8>>, index: &Loaded) {
    let mut folded: HashSet<Vec<u8>> = untracked.iter().map(|path| path.to_ascii_lowercase()).collect();
    let mut scratch = Vec::new();
    for position in index.all().take_while(|_| !untracked.is_empty()) {
        scratch.clear();
        scratch.extend(index.path(position).iter().map(u8::to_ascii_lowercase));
        folded.remove(&scratch);
    }
    untracked.retain(|path| folded.contains(&path.to_ascii_lowercase()));
}

/// Under `core.precomposeUnicode`, git knows a decomposed name on disk by its composed form.
fn compose(untracked: &mut Vec<Vec<u8>>, index: &Loaded) {
    untracked.retain_mut(|path| {
        if let Ok(text) = str::from_utf8(path) {
            *path = ComposingNormalizerBorrowed::new_nfc().normalize(text).as_bytes().to_vec();
        }
        index.lookup(path).is_none()
    });
}

/// The ignore lists that apply where the scan starts, before it adds the files of that folder itself.
/// `None` if the start is ignored, so that only tracked files count there.
pub fn ignores_at(call: &Call, repository: &Repository, start: &AbsPath, is_folder: bool) -> Option<Ignores> {
    let Layout { root, common, .. } = &repository.layout;
    let mut ignores = Ignores::none(&call.engine.cache, Dialect::Git(repository.case()), root);
    for file in repository.user_file("core.excludesFile", "ignore").into_iter().chain([common.join(b"info/exclude")]) {
        ignores.add_excludes(&file);
    }
    let (ignores, verdict) = ignores.descend(root.clone(), start, is_folder);
    let is_metadata = path::segments(start.after(root.len())).any(is_git_name);
    (verdict == Verdict::Kept && !is_metadata).then_some(ignores)
}

impl Scan<'_> {
    /// How many bytes the index's paths in this folder share.
    fn shared(&self, folder: &Folder) -> usize {
        folder.access.real().len() - self.root.len()
    }

    /// Whether the folder's files are all tracked and unchanged, and every tracked path in it starts with one of its
    /// entries. No ignore rule can then matter.
    fn is_clean(&self, real: &AbsPath, snapshot: &Snapshot) -> bool {
        let tracked = self.index.inside(&self.index.all(), 0, real.after(self.root.len()));
        let (shared, mut covered) = (real.len() - self.root.len(), 0);
        for (index, (name, kind)) in snapshot.listing.iter().enumerate() {
            let is_unchanged = |position| snapshot.stat(index).is_some_and(|stat| !self.is_suspect(position, stat));
            covered += match kind {
                Kind::Directory if !is_git_name(name) => self.index.inside(&tracked, shared, name).len(),
                _ if self.index.find(&tracked, shared, name).is_some_and(is_unchanged) => 1,
                _ => return false,
            };
        }
        covered == tracked.len()
    }

    /// Whether the index tells git not to miss the file.
    fn may_be_absent(&self, position: usize) -> bool {
        let flags = self.index.entries()[position].flags;
        (self.is_sparse && flags.contains(Flags::SKIP_WORKTREE))
            || (self.trust == Trust::StatOrFlags && flags.intersects(Flags::SKIP_WORKTREE | Flags::ASSUME_VALID))
    }

    /// Whether the file must be read to know if it changed. As for git, an equal stat proves it unchanged, unless the
    /// file was written so shortly before the index that a later write could have left the same times.
    fn is_suspect(&self, position: usize, stat: &Stat) -> bool {
        let entry = &self.index.entries()[position];
        // In a sparse checkout, git looks at a skipped file that is there after all.
        let unchecked = if self.is_sparse { Flags::ASSUME_VALID } else { Flags::ASSUME_VALID | Flags::SKIP_WORKTREE };
        if self.trust == Trust::StatOrFlags && entry.flags.intersects(unchecked) {
            return false;
        }
        let has_same_mode = match (self.index.mode(position), stat.kind) {
            (Mode::Link, kind) => kind == Kind::Symlink,
            (Mode::Submodule, _) => false,
            (mode, kind) => {
                kind == Kind::File
                    && (!self.checks_executable_bit || (mode == Mode::Executable) == (stat.permissions & 0o100 != 0))
            }
        };
        let is_proven = self.trust != Trust::Nothing
            && has_same_mode
            && !entry.flags.contains(Flags::INTENT_TO_ADD)
            && self.index.has_stat(position, stat)
            && cache::was_at_rest(stat, self.index_written, entry.stat.ctime.nsecs == 0 || cfg!(windows));
        !is_proven
    }
}

impl Visitor for Scan<'_> {
    type State = State;
    type Worker = Vec<u8>;

    fn uses_index(&self) -> bool {
        self.trust == Trust::StatOrFlags
    }

    fn may_want(&self, real: &AbsPath, snapshot: &Snapshot) -> bool {
        if self.fingerprint == Some(snapshot.clean_under.load(Relaxed)) {
            return false;
        }
        let is_clean = self.is_clean(real, snapshot);
        if let Some(fingerprint) = self.fingerprint.filter(|_| is_clean) {
            snapshot.clean_under.store(fingerprint, Relaxed);
        }
        !is_clean
    }

    fn may_pass_over(&self, _: &State) -> bool {
        true
    }

    fn passed_over(&self, state: &State) {
        state.tracked.clone().for_each(|position| self.seen[position - self.first].store(true, Relaxed));
    }

    fn enter(&self, folder: &Folder, state: &mut State) -> Result<()> {
        // An untracked repository shows as one entry, and nothing in it does.
        if state.tracked.is_empty()
            && folder.access.real() != self.root
            && folder.listing.kind_of(b".git").is_some()
            && Layout::is_at(folder.access.real())
        {
            state.is_nested_repository = true;
            let path = folder.access.real().after(self.root.len());
            // In place of a tracked file, it shows as a change of that file.
            if self.index.lookup(path).is_none() {
                self.findings.lock().untracked.push([path, b"/"].concat());
            }
            return Ok(());
        }
        state.ignores.as_mut().map_or(Ok(()), |ignores| folder.add_ignores_to(ignores))
    }

    fn choose(&self, scratch: &mut Vec<u8>, folder: &Folder, state: &State, entry: &Entry) -> Choice<State> {
        if state.is_nested_repository || entry.name == b".git" || (self.case == Case::Fold && is_git_name(entry.name)) {
            return Choice::SKIP;
        }
        let is_submodule = || {
            self.index
                .find(&state.tracked, self.shared(folder), entry.name)
                .is_some_and(|position| self.index.mode(position) == Mode::Submodule)
        };
        if entry.kind != Kind::Directory || is_submodule() {
            return Choice { visit: true, enter: None };
        }
        // An ignored folder is entered only for the tracked files in it.
        let tracked = self.index.inside(&state.tracked, self.shared(folder), entry.name);
        let ignores = state
            .ignores
            .as_ref()
            .filter(|ignores| !ignores.covers(scratch, entry.name, true))
            .map(|ignores| ignores.child(entry.name));
        Choice {
            visit: false,
            enter: (ignores.is_some() || !tracked.is_empty()).then_some(State {
                tracked,
                ignores,
                is_nested_repository: false,
            }),
        }
    }

    fn visit(&self, scratch: &mut Vec<u8>, folder: &Folder, state: &State, entries: &[Entry]) -> Result<()> {
        let (shared, mut rest) = (self.shared(folder), state.tracked.clone());
        for entry @ Entry { name, kind, .. } in entries {
            // Both lists are in order, so the next entry is usually the one.
            let next = Some(rest.start).filter(|&next| next < rest.end && self.index.path(next)[shared..] == **name);
            let Some(position) = next.or_else(|| self.index.find(&rest, shared, name)) else {
                if *kind != Kind::Other
                    && state.ignores.as_ref().is_some_and(|ignores| !ignores.covers(scratch, name, false))
                {
                    self.findings
                        .lock()
                        .untracked
                        .push(folder.access.real().join(name).after(self.root.len()).to_vec());
                }
                continue;
            };
            rest.start = position + 1;
            self.seen[position - self.first].store(true, Relaxed);
            let is_suspect = match folder.stat(entry) {
                Err(error) if error.code == Code::ResourceNotFound => true,
                Err(error) => return self.unreadable(folder.access.given(), error),
                Ok(stat) => self.is_suspect(position, &stat),
            };
            if is_suspect {
                self.findings.lock().suspects.push(position);
            }
        }
        Ok(())
    }

    /// Git passes over such a folder with a warning. Work must not go unseen before a capture or a removal, though.
    fn unreadable(&self, path: &AbsPath, error: Error) -> Result<()> {
        match error.code {
            Code::ResourceNotFound => {}
            Code::PermissionDenied if self.trust == Trust::StatOrFlags => {
                self.findings.lock().unreadable.push(path.clone())
            }
            _ => return Err(error),
        }
        Ok(())
    }
}
