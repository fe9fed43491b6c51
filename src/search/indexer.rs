//! Builds trigram filters in the background, for the files that a repeated search found none for.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::panic::catch_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::content::{self, Content};
use super::trigrams::{Builder, Filter, Query};
use crate::cache::{self, Stamp};
use crate::cancel::Cancel;
use crate::os::{Access, Dir, Kind, stat_file};
use crate::path::AbsPath;
use crate::scope::Scope;
use crate::walk;

/// A larger file holds most trigrams anyway.
const LARGEST_FILE: u64 = 64 << 20;
/// While calls are walking, the indexer takes a fifth of a core: enough to finish even if they never pause.
const STINT: Duration = Duration::from_millis(1);
const REST_PER_STINT: u32 = 4;

pub enum Verdict {
    CannotMatch,
    MayMatch,
    WorthIndexing,
}

pub fn consult(dir: &Dir, name: &[u8], query: &Query) -> Verdict {
    let Ok(stat) = dir.stat(name) else { return Verdict::MayMatch };
    match cache::peek(&stat, |filter: &Filter| query.may_match(filter)) {
        Some(false) => Verdict::CannotMatch,
        None if stat.size <= LARGEST_FILE && Stamp::take(&stat).is_some() => Verdict::WorthIndexing,
        _ => Verdict::MayMatch,
    }
}

struct Backlog {
    /// By real folder and first name, so that asking again adds nothing.
    runs: BTreeMap<(AbsPath, Vec<u8>), Vec<Vec<u8>>>,
    has_thread: bool,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { runs: BTreeMap::new(), has_thread: false });

pub fn request(folder: &AbsPath, names: Vec<Vec<u8>>) {
    let Some(first) = names.first().filter(|_| cache::has_room()) else { return };
    let mut backlog = BACKLOG.lock();
    backlog.runs.insert((folder.clone(), first.clone()), names);
    // A native thread does not keep the process alive.
    backlog.has_thread = backlog.has_thread
        || std::thread::Builder::new().name("makaio-fs-index".into()).spawn(|| catch_unwind(work)).is_ok();
}

fn work() {
    let mut indexer = Indexer { buffer: Vec::new(), chunk: vec![0; 64 * 1024], stint_start: Instant::now() };
    let scope = Scope::unrestricted();
    loop {
        let mut backlog = BACKLOG.lock();
        let Some(((folder, _), names)) = backlog.runs.pop_first() else {
            backlog.has_thread = false;
            return;
        };
        drop(backlog);
        // The search was allowed this real path, and `reopen` goes nowhere else.
        let Ok(dir) = scope.reopen(&folder, &folder).and_then(|resolved| resolved.open_dir(Access::Traverse)) else {
            continue;
        };
        names.iter().take_while(|_| cache::has_room()).for_each(|name| drop(indexer.index(&dir, name)));
    }
}

struct Indexer {
    buffer: Vec<u8>,
    chunk: Vec<u8>,
    stint_start: Instant,
}

impl Indexer {
    fn index(&mut self, dir: &Dir, name: &[u8]) -> io::Result<()> {
        let file = dir.open(name, Access::Read)?;
        let stat = stat_file(&file)?;
        let is_wanted =
            stat.kind == Kind::File && stat.size <= LARGEST_FILE && cache::peek(&stat, |_: &Filter| ()).is_none();
        let Some(stamp) = Stamp::take(&stat).filter(|_| is_wanted) else { return Ok(()) };
        let mut builder = Builder::new(stat.size);
        let mut add = |bytes: &[u8]| {
            builder.add(bytes);
            give_way(&mut self.stint_start);
        };
        let read =
            content::read(&file, false, &mut self.buffer, &Cancel::default()).and_then(|content| match content {
                Content::Whole(bytes) => content::refuse_nul(bytes).map(|()| add(bytes)),
                Content::Stream(mut reader) => loop {
                    match reader.read(&mut self.chunk)? {
                        0 => break Ok(()),
                        count => add(&self.chunk[..count]),
                    }
                },
            });
        match read {
            Err(error) if error.kind() == content::BINARY => builder = Builder::new(0),
            read => read?,
        }
        stamp.keep(&file, Arc::new(builder.finish()));
        Ok(())
    }
}

fn give_way(stint_start: &mut Instant) {
    if stint_start.elapsed() > STINT {
        if walk::is_any_underway() {
            std::thread::sleep(STINT * REST_PER_STINT);
        }
        *stint_start = Instant::now();
    }
}
