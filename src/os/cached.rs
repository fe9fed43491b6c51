//! Linux's calls that answer from memory or not at all.

use std::cell::RefCell;
use std::io::{self, IoSliceMut};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags, Statx, StatxFlags, openat2, statx};
use rustix::io::{Errno, ReadWriteFlags, preadv2};

use super::{Access, Kind, Stat, allow_wait, has_reliable_times, open_flags};

/// A larger file is better decoded and hashed on another thread.
const LARGEST_FILE: u64 = 128 * 1024;
const MOST_MOUNTS: usize = 64;

type MountKey = (u64, u32, u32);

// Whether each mount is known to be local. On any other, even opening or closing a file asks a server.
thread_local!(static MOUNTS: RefCell<Vec<(MountKey, Arc<AtomicBool>)>> = const { RefCell::new(Vec::new()) });

fn refuse<T>() -> io::Result<T> {
    allow_wait().and(Err(io::ErrorKind::WouldBlock.into()))
}

/// Finds a path without opening what is there.
fn look_up(base: impl AsFd, path: &[u8], flags: OFlags, resolve: ResolveFlags) -> io::Result<Stat> {
    let found = match openat2(
        base,
        path,
        flags | OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        resolve | ResolveFlags::CACHED,
    ) {
        Ok(found) => found,
        Err(Errno::NOENT) => return Err(Errno::NOENT.into()),
        Err(_) => return refuse(),
    };
    match statx(
        &found,
        c"",
        AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC,
        StatxFlags::BASIC_STATS | StatxFlags::MNT_ID,
    ) {
        Ok(stat) if is_local(&stat, found) => Ok(super::inotify::convert(&stat)),
        _ => refuse(),
    }
}

fn is_local(stat: &Statx, found: OwnedFd) -> bool {
    let key = (stat.stx_mnt_id, stat.stx_dev_major, stat.stx_dev_minor);
    MOUNTS.with_borrow_mut(|mounts| {
        if let Some((_, is_local)) = mounts.iter().find(|(known, _)| *known == key) {
            return is_local.load(Relaxed);
        }
        mounts.truncate(MOST_MOUNTS);
        let is_local = Arc::new(AtomicBool::new(false));
        mounts.insert(0, (key, is_local.clone()));
        // Asking a mount for its type can itself wait.
        let _ = std::thread::Builder::new().spawn(move || is_local.store(has_reliable_times(&found.into()), Relaxed));
        false
    })
}

pub(super) fn stat(path: &[u8], follows: bool) -> io::Result<Stat> {
    look_up(rustix::fs::CWD, path, if follows { OFlags::empty() } else { OFlags::NOFOLLOW }, ResolveFlags::empty())
}

/// Opens a folder or a small file by a path that holds no link.
pub(super) fn open(base: impl AsFd, path: &[u8], access: Access) -> io::Result<OwnedFd> {
    let stat = look_up(&base, path, OFlags::NOFOLLOW, ResolveFlags::NO_SYMLINKS)?;
    if stat.kind != Kind::Directory && (stat.kind != Kind::File || stat.size > LARGEST_FILE) {
        return refuse();
    }
    openat2(base, path, open_flags(access), Mode::empty(), ResolveFlags::NO_SYMLINKS | ResolveFlags::CACHED)
        .or_else(|_| refuse())
}

pub(super) fn read_at(file: impl AsFd, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    match preadv2(file, &mut [IoSliceMut::new(buffer)], offset, ReadWriteFlags::NOWAIT) {
        // Linux 5.9 and 5.10 can report the end of a file in place of a refusal.
        Ok(count) if count > 0 && offset <= LARGEST_FILE => Ok(count),
        _ => refuse(),
    }
}
