//! `openat2`: a whole path in one system call, with the kernel refusing every link on the way.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::LazyLock;

use rustix::fs::{CWD, Mode, ResolveFlags, openat2};

use super::{Access, Dir, open_flags};

const LONGEST_PATH: usize = libc::PATH_MAX as usize - 1;

/// Old kernels and some seccomp profiles lack the call.
static AVAILABLE: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("MAKAIO_FS_NO_OPENAT2").is_none() && open(CWD, b"/", Access::Traverse).is_some());

/// `None` for any failure: the caller then goes name by name, which finds the link or the cause.
pub fn open_linkless(base: Option<&Dir>, mut path: &[u8], access: Access) -> Option<File> {
    // The first call of a process may wait, and settles this.
    if (!super::may_wait() && LazyLock::get(&AVAILABLE).is_none()) || !*AVAILABLE {
        return None;
    }
    let base = base.map_or(CWD, |dir| dir.0.as_fd());
    let mut reached: Option<OwnedFd> = None;
    while path.len() > LONGEST_PATH {
        let cut = memchr::memrchr(b'/', &path[..LONGEST_PATH])?;
        reached = Some(open(reached.as_ref().map_or(base, AsFd::as_fd), &path[..cut], Access::Traverse)?);
        path = &path[cut + 1..];
    }
    open(reached.as_ref().map_or(base, AsFd::as_fd), path, access).map(File::from)
}

#[allow(clippy::disallowed_methods, reason = "it is itself one of the guarded calls")]
pub fn open_linkless_dir(base: Option<&Dir>, path: &[u8], access: Access) -> Option<Dir> {
    open_linkless(base, path, access).map(Dir)
}

fn open(base: impl AsFd, path: &[u8], access: Access) -> Option<OwnedFd> {
    if !super::may_wait() {
        return super::cached::open(base, path, access).ok();
    }
    openat2(base, path, open_flags(access), Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()
}

/// A number that changes when an inode is reused, or 0 where the file system keeps none.
pub fn generation(dir: &Dir) -> u32 {
    let mut generation: [u32; 2] = [0; 2];
    // SAFETY: the request writes at most one `long`, and the buffer holds one.
    unsafe { libc::ioctl(dir.0.as_raw_fd(), libc::FS_IOC_GETVERSION, generation.as_mut_ptr()) };
    generation[0]
}
