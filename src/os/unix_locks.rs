//! Byte-range locks that belong to one open file, and what it takes to trust a file that processes share.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;

/// False if another handle holds a lock in the way.
pub fn try_lock_range(file: &File, range: &Range<u64>, is_exclusive: bool) -> io::Result<bool> {
    match set_lock(file, range, if is_exclusive { libc::F_WRLCK } else { libc::F_RDLCK } as _) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        locked => locked.map(|()| true),
    }
}

pub fn unlock_range(file: &File, range: &Range<u64>) -> io::Result<()> {
    set_lock(file, range, libc::F_UNLCK as _)
}

/// Classic locks would belong to the whole process, and go when any handle on the file is closed.
fn set_lock(file: &File, range: &Range<u64>, kind: libc::c_short) -> io::Result<()> {
    let (l_start, l_len) = (range.start as _, (range.end - range.start) as _);
    let lock = libc::flock { l_type: kind, l_whence: libc::SEEK_SET as _, l_start, l_len, l_pid: 0 };
    // SAFETY: the handle is open, and this command only reads `lock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub fn is_own(file: &File) -> bool {
    rustix::fs::fstat(file).is_ok_and(|stat| stat.st_uid == rustix::process::geteuid().as_raw())
}

/// Whether it still has a name.
pub fn is_linked(file: &File) -> bool {
    rustix::fs::fstat(file).is_ok_and(|stat| stat.st_nlink > 0)
}

/// Tells this user's things from others' in a folder that they share.
pub fn user_name() -> String {
    rustix::process::geteuid().as_raw().to_string()
}
