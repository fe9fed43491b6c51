//! Builds trigram filters in the background, for the files that a repeated search found none for.

use std::io::{self, Read};
use std::sync::Arc;

use super::content::{self, Content, Reading};
use crate::cache::Cache;
use crate::cache::trigrams::{Builder, Filter, Query};
use crate::cancel::Cancel;
use crate::engine::{Engine, Pace};
use crate::os::{Access, Dir, Kind, Stat, stat_file};
use crate::path::AbsPath;
use crate::scope::host;

/// A larger file holds most trigrams anyway.
const LARGEST_FILE: u64 = 64 << 20;
const CHUNK: usize = 64 * 1024;

pub enum Verdict {
    Binary,
    CannotMatch,
    MayMatch,
    WorthIndexing,
}

pub fn consult(cache: &'static Cache, stat: crate::error::Result<Stat>, query: &Query) -> Verdict {
    let Ok(stat) = stat else { return Verdict::MayMatch };
    match cache.peek(&stat, |filter: &Filter| (!filter.is_of_binary()).then(|| query.may_match(filter))) {
        Some(None) => Verdict::Binary,
        Some(Some(false)) => Verdict::CannotMatch,
        None if stat.size <= LARGEST_FILE && cache.stamp(&stat).is_some() => Verdict::WorthIndexing,
        _ => Verdict::MayMatch,
    }
}

pub fn request(engine: &'static Engine, folder: &AbsPath, names: Vec<Vec<u8>>) {
    let cache = &engine.cache;
    let Some(first) = names.first().filter(|_| cache.has_room()) else { return };
    let (key, folder) = (folder.join(first).into_bytes(), folder.clone());
    engine.in_background(key, move |pace| {
        // The search was allowed this real path, and no link can lead elsewhere.
        let Ok(dir) = host::open_real_folder(&folder, Access::Traverse) else { return };
        let mut buffer = Vec::new();
        for name in names.iter().take_while(|_| cache.has_room()) {
            // A file that cannot be indexed is simply read by each search.
            let _ = index(cache, &dir, name, &mut buffer, pace);
        }
    });
}

fn index(cache: &'static Cache, dir: &Dir, name: &[u8], buffer: &mut Vec<u8>, pace: &mut Pace) -> io::Result<()> {
    let file = dir.open(name, Access::Read)?;
    let stat = stat_file(&file)?;
    let is_wanted =
        stat.kind == Kind::File && stat.size <= LARGEST_FILE && cache.peek(&stat, |_: &Filter| ()).is_none();
    let Some(stamp) = cache.stamp(&stat).filter(|_| is_wanted) else { return Ok(()) };
    let stamp = stamp.after_sync(&file);
    let mut builder = Builder::new(stat.size);
    let mut add = |bytes: &[u8]| {
        builder.add(bytes);
        pace.give_way();
    };
    let read = content::read(&file, Reading::default(), buffer, &Cancel::default()).and_then(|content| match content {
        Content::Whole(bytes) => {
            add(bytes);
            Ok(())
        }
        Content::Stream(mut reader) => {
            let mut chunk = vec![0; CHUNK];
            loop {
                match reader.read(&mut chunk)? {
                    0 => break Ok(()),
                    count => add(&chunk[..count]),
                }
            }
        }
    });
    let filter = match read {
        Err(error) if error.kind() == content::BINARY => Filter::of_binary(),
        read => read.map(|()| builder.finish())?,
    };
    stamp.keep(&file, Arc::new(filter));
    Ok(())
}
