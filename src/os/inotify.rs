//! A watch on folders that can be drained. The kernel queues an event before the change's system call returns, so after
//! a drain every finished change is known. `notify` reads on a thread of its own, and so cannot promise that.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{self, AtFlags, FileType, Statx, StatxAttributes, StatxFlags, StatxTimestamp};
use rustix::io::Errno;

use super::{Dir, FileId, FolderEvent, Stat, Watchable};

pub struct FolderWatcher {
    inotify: OwnedFd,
    /// Polling it tells whether anything was mounted or unmounted since the last poll.
    mounts: File,
}

impl FolderWatcher {
    #[allow(clippy::disallowed_methods, reason = "the path is the kernel's own")]
    pub fn new() -> io::Result<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self { inotify, mounts: File::open("/proc/self/mountinfo")? })
    }

    /// A folder that is watched already keeps its number.
    pub fn add(&self, dir: &Dir) -> io::Result<i32> {
        // A mapped write has no event of its own, but the file's closing has.
        let written = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
        let named = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        Ok(inotify::add_watch(&self.inotify, format!("/proc/self/fd/{}", dir.0.as_raw_fd()), written | named)?)
    }

    pub fn remove(&self, watch: i32) {
        let _ = inotify::remove_watch(&self.inotify, watch);
    }

    /// Hands `each` the watch, the entry's name, whether that is a folder, and what happened.
    pub fn drain(&self, mut each: impl FnMut(i32, &[u8], bool, FolderEvent)) {
        let mut polled = [PollFd::new(&self.inotify, PollFlags::IN), PollFd::new(&self.mounts, PollFlags::PRI)];
        let has_failed = poll(&mut polled, Some(&Timespec::default())).is_err();
        if has_failed || polled[1].revents().contains(PollFlags::PRI) {
            each(0, b"", false, FolderEvent::Unknown);
        }
        if !has_failed && polled[0].revents().is_empty() {
            return;
        }
        // Events that come later are not waited for, so a busy writer cannot hold up the call.
        let mut queued = rustix::io::ioctl_fionread(&self.inotify).unwrap_or(u64::MAX);
        let mut buffer = [MaybeUninit::uninit(); 32 * 1024];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        while queued > 0 || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => return,
                Err(_) => return each(0, b"", false, FolderEvent::Unknown),
            };
            let (flags, name) = (event.events(), event.file_name().map_or(&[][..], |name| name.to_bytes()));
            queued = queued.saturating_sub((size_of::<libc::inotify_event>() + name.len()) as u64);
            each(event.wd(), name, flags.contains(ReadFlags::ISDIR), classify(flags, event.cookie()));
        }
    }
}

fn classify(flags: ReadFlags, cookie: u32) -> FolderEvent {
    let kinds = [
        (ReadFlags::QUEUE_OVERFLOW, FolderEvent::Unknown),
        (ReadFlags::IGNORED | ReadFlags::UNMOUNT, FolderEvent::WatchEnded),
        (ReadFlags::CREATE, FolderEvent::Created),
        (ReadFlags::DELETE, FolderEvent::Removed),
        (ReadFlags::MOVED_FROM, FolderEvent::MovedOut(cookie)),
        (ReadFlags::MOVED_TO, FolderEvent::MovedIn(cookie)),
    ];
    kinds.into_iter().find(|(kind, _)| flags.intersects(*kind)).map_or(FolderEvent::Written, |(_, event)| event)
}

/// An empty name means the folder itself.
pub fn stat_for_watch(dir: &Dir, name: &[u8]) -> io::Result<Watchable> {
    let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH | AtFlags::NO_AUTOMOUNT;
    let found = fs::statx(&dir.0, name, flags, StatxFlags::BASIC_STATS)?;
    // A kernel before 5.8 does not say which entries are mounts.
    let is_mount = (found.stx_attributes | !found.stx_attributes_mask).contains(StatxAttributes::MOUNT_ROOT);
    Ok(Watchable { stat: convert(&found), is_mount, has_other_names: found.stx_nlink > 1 })
}

pub(super) fn convert(found: &Statx) -> Stat {
    let nanoseconds = |time: StatxTimestamp| i128::from(time.tv_sec) * 1_000_000_000 + i128::from(time.tv_nsec);
    Stat {
        kind: super::unix::kind_of(FileType::from_raw_mode(found.stx_mode.into())),
        id: FileId { device: fs::makedev(found.stx_dev_major, found.stx_dev_minor), inode: found.stx_ino },
        size: found.stx_size,
        modified: nanoseconds(found.stx_mtime),
        changed: nanoseconds(found.stx_ctime),
        permissions: u32::from(found.stx_mode) & 0o7777,
    }
}

/// Writes back every dirty page of the file system that holds `file`.
pub fn sync_file_system(file: &File) -> io::Result<()> {
    Ok(fs::syncfs(file)?)
}
