use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::{Access, FileId, Kind, Owner, Stat, WritableDir, WriteAccess, allow_wait};
use crate::path::AbsPath;

pub struct Dir(pub(super) File);

#[cfg(target_os = "linux")]
const TRAVERSE: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const TRAVERSE: OFlags = OFlags::from_bits_retain(libc::O_SEARCH as u32);

/// A FIFO must not block the open, and a terminal must not become ours.
const ANY_FILE: OFlags = OFlags::NONBLOCK.union(OFlags::NOCTTY);
const ANY_ENTRY: OFlags = OFlags::CLOEXEC.union(OFlags::NOFOLLOW);

pub(super) fn open_flags(access: Access) -> OFlags {
    let flags = match access {
        Access::Read => ANY_FILE | OFlags::RDONLY,
        Access::Traverse => TRAVERSE | OFlags::DIRECTORY,
        Access::List => OFlags::RDONLY | OFlags::DIRECTORY,
    };
    flags | ANY_ENTRY
}

impl Dir {
    pub fn open_root(_root: &AbsPath) -> io::Result<Self> {
        allow_wait()?;
        Ok(Self(fs::open("/", open_flags(Access::Traverse), Mode::empty())?.into()))
    }

    pub fn as_file(&self) -> &File {
        &self.0
    }

    pub fn open(&self, name: &[u8], access: Access) -> io::Result<File> {
        allow_wait()?;
        Ok(fs::openat(&self.0, name, open_flags(access), Mode::empty())?.into())
    }

    pub fn open_dir(&self, name: &[u8], access: Access) -> io::Result<Self> {
        self.open(name, access).map(Self)
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        allow_wait()?;
        Ok(convert(&fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    /// When the entry was made, if the file system knows. A rename leaves that as it is.
    pub fn birth_time(&self, name: &[u8]) -> Option<i128> {
        #[cfg(target_os = "linux")]
        {
            let found = fs::statx(&self.0, name, AtFlags::SYMLINK_NOFOLLOW, fs::StatxFlags::BTIME).ok()?;
            let is_known = found.stx_mask & fs::StatxFlags::BTIME.bits() != 0 && found.stx_btime.tv_sec > 0;
            is_known.then(|| nanoseconds(found.stx_btime.tv_sec, found.stx_btime.tv_nsec.into()))
        }
        #[cfg(not(target_os = "linux"))]
        fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)
            .ok()
            .map(|stat| nanoseconds(stat.st_birthtime, stat.st_birthtime_nsec))
    }

    /// The owner of an entry, if this process is root and so could give that owner a file.
    pub fn owner_to_keep(&self, name: &[u8]) -> Option<Owner> {
        let stat =
            rustix::process::geteuid().is_root().then(|| fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW))?;
        stat.ok().map(|stat| Owner { user: stat.st_uid, group: stat.st_gid })
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        allow_wait()?;
        Ok(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    pub fn check_writable(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::accessat(&self.0, name, fs::Access::WRITE_OK, AtFlags::EACCESS)?)
    }

    /// How the folder spells a name that exists.
    #[cfg(target_os = "linux")]
    pub fn stored_name(&self, name: Vec<u8>) -> io::Result<Vec<u8>> {
        Ok(name)
    }

    /// How the folder spells a name that exists, since macOS finds it in any case and Unicode form.
    #[cfg(not(target_os = "linux"))]
    pub fn stored_name(&self, name: Vec<u8>) -> io::Result<Vec<u8>> {
        let inode = self.stat(&name)?.id.inode;
        let flags = OFlags::from_bits_retain((libc::O_SYMLINK | libc::O_EVTONLY) as u32);
        let opened = fs::openat(&self.0, &name[..], flags | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
        let folded = crate::patterns::fold_case(&name).into_owned();
        // The kernel's path for a hard-linked file may be any of its names.
        if let Ok(path) = opened.and_then(fs::getpath)
            && let Some(stored) = path.to_bytes().rsplit(|&byte| byte == b'/').next()
            && *crate::patterns::fold_case(stored) == *folded
        {
            return Ok(stored.to_vec());
        }
        let listed = fs::Dir::new(self.open(b".", Access::List)?)?.filter_map(Result::ok).find(|entry| {
            let stored = entry.file_name().to_bytes();
            entry.ino() == inode && *crate::patterns::fold_case(stored) == *folded
        });
        Ok(listed.map_or(name, |entry| entry.file_name().to_bytes().to_vec()))
    }

    /// Reads the names once, until `each` returns false. The handle was opened with [`Access::List`].
    pub fn list(&self, mut each: impl FnMut(&[u8], Kind) -> bool) -> io::Result<()> {
        allow_wait()?;
        #[cfg(target_os = "linux")]
        let mut buffer = [std::mem::MaybeUninit::uninit(); 32 * 1024];
        #[cfg(target_os = "linux")]
        let mut entries = fs::RawDir::new(&self.0, &mut buffer);
        #[cfg(not(target_os = "linux"))]
        let mut entries = fs::Dir::read_from(&self.0)?;
        loop {
            let Some(entry) = entries.next().transpose()? else { return Ok(()) };
            let name = entry.file_name().to_bytes();
            let kind = match entry.file_type() {
                _ if matches!(name, b"." | b"..") => continue,
                FileType::Unknown => self.stat(name).map_or(Kind::Other, |stat| stat.kind),
                known => kind_of(known),
            };
            if !each(name, kind) {
                return Ok(());
            }
        }
    }

    /// Whether this folder, which lies in one on `device`, is where something is mounted.
    pub fn is_mounted_on(&self, device: u64) -> bool {
        // A bind mount keeps its device.
        #[cfg(target_os = "linux")]
        if fs::statx(&self.0, "", AtFlags::EMPTY_PATH, fs::StatxFlags::empty())
            .is_ok_and(|stat| stat.stx_attributes.contains(fs::StatxAttributes::MOUNT_ROOT))
        {
            return true;
        }
        stat_file(&self.0).is_ok_and(|stat| stat.id.device != device)
    }
}

impl WritableDir {
    pub fn open_for_writing(&self, name: &[u8], access: WriteAccess) -> io::Result<File> {
        let (flags, permissions) = match access {
            WriteAccess::Write => (OFlags::WRONLY, 0),
            WriteAccess::ReadWrite => (OFlags::RDWR, 0),
            WriteAccess::Append => (OFlags::RDWR | OFlags::APPEND, 0),
            WriteAccess::Create(permissions) => {
                (OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::EXCL, permissions)
            }
        };
        let permissions = Mode::from_bits_truncate(permissions as _);
        Ok(fs::openat(self.as_file(), name, flags | ANY_FILE | ANY_ENTRY, permissions)?.into())
    }

    pub fn create_dir(&self, name: &[u8]) -> io::Result<()> {
        Ok(fs::mkdirat(self.as_file(), name, Mode::from_bits_truncate(0o777))?)
    }

    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, self.as_file(), name)?)
    }

    /// A file system may refuse, as a share does, and the link is then simply root's.
    pub fn set_owner_of_link(&self, name: &[u8], Owner { user, group }: Owner) {
        let (user, group) = (Some(fs::Uid::from_raw(user)), Some(fs::Gid::from_raw(group)));
        let _ = fs::chownat(self.as_file(), name, user, group, AtFlags::SYMLINK_NOFOLLOW);
    }

    pub fn remove(&self, name: &[u8], kind: Kind) -> io::Result<()> {
        Ok(fs::unlinkat(
            self.as_file(),
            name,
            if kind == Kind::Directory { AtFlags::REMOVEDIR } else { AtFlags::empty() },
        )?)
    }

    /// Never replaces what is at the destination.
    pub fn rename(&self, name: &[u8], to: &Self, new_name: &[u8]) -> io::Result<()> {
        match fs::renameat_with(self.as_file(), name, to.as_file(), new_name, RenameFlags::NOREPLACE) {
            // NFS and some FUSE mounts lack the flag. A hard link refuses a taken name just as atomically.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                match fs::linkat(self.as_file(), name, to.as_file(), new_name, AtFlags::empty()) {
                    Ok(()) => self.remove(name, Kind::File).inspect_err(|_| drop(to.remove(new_name, Kind::File))),
                    Err(_) if to.stat(new_name).is_ok() => Err(Errno::EXIST.into()),
                    Err(_) => Ok(fs::renameat(self.as_file(), name, to.as_file(), new_name)?),
                }
            }
            renamed => Ok(renamed?),
        }
    }
}

pub fn stat_file(file: &File) -> io::Result<Stat> {
    Ok(convert(&fs::fstat(file)?))
}

pub fn has_other_names(file: &File) -> io::Result<bool> {
    Ok(fs::fstat(file)?.st_nlink > 1)
}

pub fn stat_path(path: &AbsPath, follows_link: bool) -> io::Result<Stat> {
    #[cfg(target_os = "linux")]
    if !super::may_wait() {
        return super::cached::stat(path.to_native().as_os_str().as_encoded_bytes(), follows_link);
    }
    let flags = if follows_link { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
    Ok(convert(&fs::statat(fs::CWD, if path.is_root() { b"/" } else { path.bytes() }, flags)?))
}

pub fn open_path(path: &AbsPath) -> io::Result<File> {
    allow_wait()?;
    Ok(fs::open(path.bytes(), open_flags(Access::Read) - OFlags::NOFOLLOW, Mode::empty())?.into())
}

pub fn open_dir_path(path: &AbsPath) -> io::Result<Dir> {
    allow_wait()?;
    Ok(Dir(fs::open(path.to_native(), open_flags(Access::List) - OFlags::NOFOLLOW, Mode::empty())?.into()))
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(target_os = "linux")]
    if !super::may_wait() {
        return super::cached::read_at(file, buffer, offset);
    }
    Ok(rustix::io::pread(file, buffer, offset)?)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

pub fn set_permissions(file: &File, permissions: u32) -> io::Result<()> {
    file.set_permissions(PermissionsExt::from_mode(permissions))
}

/// Does what this process may, which is usually nothing unless it is root.
pub fn set_owner(file: &File, Owner { user, group }: Owner) {
    let _ = std::os::unix::fs::fchown(file, Some(user), Some(group));
}

pub fn copy_owner(from: &File, to: &File) {
    if let Ok(stat) = fs::fstat(from) {
        set_owner(to, Owner { user: stat.st_uid, group: stat.st_gid });
    }
}

const OVERLAY: u32 = 0x794C_7630;
#[cfg(target_os = "linux")]
const TMPFS: u32 = 0x0102_1994;

/// Whether the file lies on the layered file system that containers use.
#[allow(clippy::unnecessary_cast, reason = "the field's type differs between systems")]
pub fn is_on_overlay(file: &File) -> bool {
    cfg!(target_os = "linux") && fs::fstatfs(file).is_ok_and(|system| system.f_type as u32 == OVERLAY)
}

/// An overlay reports one link for a folder that it merges from several layers.
pub fn is_merged_overlay_folder(folder: &File) -> bool {
    is_on_overlay(folder) && fs::fstat(folder).is_ok_and(|stat| stat.st_nlink == 1)
}

/// Whether the file lies on a local file system whose change times can be relied on.
pub fn has_reliable_times(file: &File) -> bool {
    let Ok(system) = fs::fstatfs(file) else { return false };
    #[cfg(target_os = "linux")]
    {
        const EXT: u32 = 0xEF53;
        const XFS: u32 = 0x5846_5342;
        const BTRFS: u32 = 0x9123_683E;
        const F2FS: u32 = 0xF2F5_2010;
        const ZFS: u32 = 0x2FC1_2FC1;
        matches!(system.f_type as u32, EXT | XFS | BTRFS | TMPFS | OVERLAY | F2FS | ZFS)
    }
    #[cfg(not(target_os = "linux"))]
    system.f_fstypename.map(|letter| letter as u8).starts_with(b"apfs\0")
}

/// As [`has_reliable_times`], and a write through a memory map moves them once the file's pages are clean.
/// On tmpfs, pages never become clean.
pub fn shows_mapped_writes(file: &File) -> bool {
    #[cfg(target_os = "linux")]
    if fs::fstatfs(file).is_ok_and(|system| system.f_type as u32 == TMPFS) {
        return false;
    }
    has_reliable_times(file)
}

fn nanoseconds(seconds: i64, fraction: i64) -> i128 {
    i128::from(seconds) * 1_000_000_000 + i128::from(fraction)
}

#[allow(clippy::unnecessary_cast, reason = "the field types differ between systems")]
fn convert(stat: &fs::Stat) -> Stat {
    Stat {
        kind: kind_of(FileType::from_raw_mode(stat.st_mode)),
        id: FileId { device: stat.st_dev as u64, inode: stat.st_ino as u64 },
        size: stat.st_size as u64,
        modified: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        changed: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        permissions: stat.st_mode as u32 & 0o7777,
    }
}

pub(super) fn kind_of(file_type: FileType) -> Kind {
    match file_type {
        FileType::RegularFile => Kind::File,
        FileType::Directory => Kind::Directory,
        FileType::Symlink => Kind::Symlink,
        _ => Kind::Other,
    }
}
