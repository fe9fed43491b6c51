//! Byte-range locks that belong to one open file, and what it takes to trust a file that processes share.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};

/// The low word, then the high one.
fn words(number: u64) -> (u32, u32) {
    (number as u32, (number >> 32) as u32)
}

/// False if another handle holds a lock in the way. A range may lie past the file's end.
pub fn try_lock_range(file: &File, range: &Range<u64>, is_exclusive: bool) -> io::Result<bool> {
    let (start, len) = (words(range.start), words(range.end - range.start));
    let offset = OVERLAPPED_0 { Anonymous: OVERLAPPED_0_0 { Offset: start.0, OffsetHigh: start.1 } };
    let mut overlapped = OVERLAPPED { Anonymous: offset, ..Default::default() };
    let flags = LOCKFILE_FAIL_IMMEDIATELY | if is_exclusive { LOCKFILE_EXCLUSIVE_LOCK } else { 0 };
    // SAFETY: the handle is open and synchronous, so `overlapped` is not used after the call.
    if unsafe { LockFileEx(file.as_raw_handle(), flags, 0, len.0, len.1, &mut overlapped) } != 0 {
        return Ok(true);
    }
    let error = io::Error::last_os_error();
    if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) { Ok(false) } else { Err(error) }
}

pub fn unlock_range(file: &File, range: &Range<u64>) -> io::Result<()> {
    let (start, len) = (words(range.start), words(range.end - range.start));
    // SAFETY: the handle is open, and the call takes no pointers.
    match unsafe { UnlockFile(file.as_raw_handle(), start.0, start.1, len.0, len.1) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// The usual folders lie in the user's profile, and inherit its access.
pub fn is_own(_file: &File) -> bool {
    true
}

/// Whether it still has a name. One that is about to be deleted does not count among its links.
pub fn is_linked(file: &File) -> bool {
    super::windows_calls::information(file).is_ok_and(|information| information.nNumberOfLinks > 0)
}

/// The temporary folder is the user's own.
pub fn user_name() -> String {
    "state".into()
}
