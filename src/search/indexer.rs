//! Builds content filters in the background, for the files that a search found none for.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use super::content::{self, Haystack, Reading};
use crate::cache::filter::{Builder, Filter, Query};
use crate::cache::{Cache, is_at_rest};
use crate::cancel::Cancel;
use crate::engine::Engine;
use crate::index::{IndexedFilter, Snapshot};
use crate::os::{Access, Dir, Kind, stat_file};
use crate::scope::host;
use crate::walk::{Entry, Folder};

/// A larger file holds most filter anyway.
const LARGEST_FILE: u64 = 64 << 20;
const CHUNK: usize = 64 * 1024;

#[derive(PartialEq)]
pub enum Verdict {
    Binary,
    CannotMatch,
    MayMatch,
    WorthIndexing,
}

pub fn judge(filter: &Filter, query: &Query) -> Verdict {
    match filter.is_of_binary() {
        true => Verdict::Binary,
        false if query.may_match(filter) => Verdict::MayMatch,
        false => Verdict::CannotMatch,
    }
}

pub fn consult(cache: &'static Cache, folder: &Folder, entry: &Entry, query: &Query) -> Verdict {
    let live = folder.live.as_ref().map(|live| &live.snapshot).filter(|snapshot| snapshot.stat(entry.index).is_some());
    let Ok(stat) = folder.stat(entry) else { return Verdict::MayMatch };
    let (known, can_keep) = match live {
        Some(snapshot) => (snapshot.filter(entry.index).map(|filter| judge(filter, query)), true),
        None => (cache.peek(&stat, |filter| judge(filter, query)), false),
    };
    known.unwrap_or_else(|| match stat.size <= LARGEST_FILE && (can_keep || cache.stamp(&stat).is_some()) {
        true if is_at_rest(&stat) => Verdict::WorthIndexing,
        _ => Verdict::MayMatch,
    })
}

/// `entries` are positions in the folder's listing.
pub fn request(engine: &'static Engine, folder: &Folder, entries: Vec<usize>) {
    let (cache, listing, real) = (&engine.cache, folder.listing.clone(), folder.access.real().clone());
    let Some(&first) = entries.first() else { return };
    let snapshot = folder.live.as_ref().map(|live| Arc::downgrade(&live.snapshot));
    engine.in_background(real.join(listing.get(first).0).into_bytes(), move |pace| {
        // The search was allowed this real path, and no link can lead elsewhere.
        let Ok(dir) = host::open_real_folder(&real, Access::Traverse) else { return };
        let (snapshot, cancel) = (snapshot.and_then(|snapshot| snapshot.upgrade()), &Cancel::default());
        let (mut buffer, rest) = (Vec::new(), &mut || pace.give_way());
        for index in entries {
            match snapshot.as_ref().filter(|snapshot| snapshot.stat(index).is_some()) {
                Some(snapshot) => {
                    if let Some(filter) = filter_for_index(snapshot, index, &dir, &mut buffer, cancel, rest) {
                        snapshot.keep_filter(index, IndexedFilter { filter, is_provable: false });
                    }
                }
                None if cache.has_room() => add_to_cache(cache, &dir, listing.get(index).0, &mut buffer, cancel, rest),
                None => {}
            }
        }
    });
}

/// A file that cannot be indexed is simply read by each search. `rest` is called often.
pub fn add_to_cache(
    cache: &'static Cache,
    dir: &Dir,
    name: &[u8],
    buffer: &mut Vec<u8>,
    cancel: &Cancel,
    rest: &mut dyn FnMut(),
) {
    let Ok((stat, file)) = dir.open(name, Access::Read).and_then(|file| Ok((stat_file(&file)?, file))) else { return };
    let is_wanted =
        stat.kind == Kind::File && stat.size <= LARGEST_FILE && cache.peek(&stat, |_: &Filter| ()).is_none();
    let Some(stamp) = cache.stamp(&stat).filter(|_| is_wanted).map(|stamp| stamp.after_sync(&file)) else { return };
    if stamp.can_prove_content(&file)
        && let Ok(filter) = build(&file, stat.size, buffer, cancel, rest)
    {
        stamp.keep(&file, Arc::new(filter));
    }
}

/// `None` unless the file is still as the snapshot shows it.
pub fn filter_for_index(
    snapshot: &Snapshot,
    index: usize,
    dir: &Dir,
    buffer: &mut Vec<u8>,
    cancel: &Cancel,
    rest: &mut dyn FnMut(),
) -> Option<Filter> {
    let stat =
        snapshot.stat(index).filter(|stat| stat.size <= LARGEST_FILE && is_at_rest(stat) && snapshot.has_room())?;
    let file = dir.open(snapshot.listing.get(index).0, Access::Read).ok()?;
    build(&file, stat.size, buffer, cancel, rest).ok().filter(|_| stat_file(&file).is_ok_and(|after| after == *stat))
}

fn build(file: &File, size: u64, buffer: &mut Vec<u8>, cancel: &Cancel, rest: &mut dyn FnMut()) -> io::Result<Filter> {
    let mut builder = Builder::new(size);
    let nuls = Cell::new(0);
    let read = content::read(file, Reading { is_local: true, ..Reading::default() }, buffer, &nuls, cancel).and_then(
        |content| match content {
            Haystack::Whole(bytes) => {
                builder.add(bytes);
                Ok(())
            }
            Haystack::Stream(mut reader) => {
                let mut chunk = vec![0; CHUNK];
                loop {
                    rest();
                    match reader.read(&mut chunk)? {
                        0 => break Ok(()),
                        count => builder.add(&chunk[..count]),
                    }
                }
            }
        },
    );
    rest();
    match read {
        Err(error) if error.kind() == content::BINARY => Ok(Filter::of_binary()),
        read => read.map(|()| builder.finish()),
    }
}
