//! Gives every file that a search would read its filter, ahead of the first search.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::indexer;
use super::selection::{Options, Request, Selection, State};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::index::saved::Saved;
use crate::index::{Index, IndexedFilter};
use crate::os::{Kind, shows_mapped_writes, sync_file_system};
use crate::path::AbsPath;
use crate::scope::ResolvedPath;
use crate::walk::{self, Choice, Entry, Folder, LinkPolicy, Visitor};

/// Fills the index, or else the caches. `saved` is given if the index will be saved, and `files` counts the progress.
/// Returns whether it made a filter that is worth saving.
pub fn prefill(
    call: &Call,
    root: &ResolvedPath,
    index: Option<&Index>,
    saved: Option<&Saved>,
    files: &AtomicUsize,
) -> Result<bool> {
    let selection = Selection::new(call, &Request::everything(&Options::default()))?;
    let Some((root, state)) = selection.start(call, root.clone())? else { return Ok(false) };
    let shows_mapped_writes = shows_mapped_writes(root.open_dir(crate::os::Access::List)?.as_file());
    let saved = saved.filter(|_| shows_mapped_writes);
    let filler =
        Filler { call, selection, saved, files, has_synced: OnceLock::new(), has_news: AtomicBool::new(false) };
    call.engine.cache.was_walked_before(root.real());
    walk::walk_over(call, &root, index, LinkPolicy::Ignore, &filler, state)?;
    Ok(filler.has_news.into_inner())
}

struct Filler<'a> {
    call: &'a Call,
    selection: Selection,
    saved: Option<&'a Saved>,
    files: &'a AtomicUsize,
    has_synced: OnceLock<bool>,
    has_news: AtomicBool,
}

impl Filler<'_> {
    fn fill(&self, buffer: &mut Vec<u8>, folder: &Folder, entry: &Entry) -> Result<()> {
        let (cache, cancel) = (&self.call.engine.cache, &self.call.cancel);
        let live = folder.live.as_ref().and_then(|live| Some((&live.snapshot, live.snapshot.stat(entry.index)?)));
        let Some((snapshot, stat)) = live else {
            // A young file would need a sync, which is left to the background.
            if cache.has_room() && folder.uses_caches && crate::cache::is_written_back(&folder.stat(entry)?) {
                indexer::add_to_cache(cache, folder.dir()?, entry.name, buffer, cancel, &mut || {});
            }
            return Ok(());
        };
        if let Some(filter) = self.saved.and_then(|saved| saved.take(stat)).filter(|_| snapshot.has_room()) {
            snapshot.keep_filter(entry.index, IndexedFilter { filter, is_provable: true });
            return Ok(());
        }
        // One sync makes every young file provable, since all their stats were taken before it.
        let dir = folder.dir()?;
        let sync = || *self.has_synced.get_or_init(|| sync_file_system(dir.as_file()).is_ok());
        let is_provable = self.saved.is_some() && (crate::cache::is_written_back(stat) || sync());
        if let Some(filter) = indexer::filter_for_index(snapshot, entry.index, dir, buffer, cancel, &mut || {}) {
            snapshot.keep_filter(entry.index, IndexedFilter { filter, is_provable });
            self.has_news.fetch_or(is_provable, Relaxed);
        }
        Ok(())
    }
}

impl Visitor for Filler<'_> {
    type State = State;
    type Worker = (Vec<u8>, Vec<u8>);

    fn enter(&self, folder: &Folder, state: &mut State) -> Result<()> {
        self.selection.enter(folder, state)
    }

    fn choose(&self, (scratch, _): &mut Self::Worker, _: &Folder, state: &State, entry: &Entry) -> Choice<State> {
        self.selection.choose(scratch, state, entry, |_| entry.kind == Kind::File)
    }

    fn visit(&self, (_, buffer): &mut Self::Worker, folder: &Folder, _: &State, entries: &[Entry]) -> Result<()> {
        for entry in entries {
            self.call.cancel.check()?;
            // A file without a filter is simply read by each search.
            let _ = self.fill(buffer, folder, entry);
        }
        self.files.fetch_add(entries.len(), Relaxed);
        Ok(())
    }

    fn unreadable(&self, _: &AbsPath, _: Error) -> Result<()> {
        Ok(())
    }
}
