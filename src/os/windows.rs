//! Windows. Every name is opened on the handle of its folder, as on Unix, so a folder that is held open may still be
//! renamed or deleted, and a share is no different from a drive. Junctions count as links.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_CREATE, FILE_DIRECTORY_FILE, FILE_NON_DIRECTORY_FILE, FILE_OPEN_REPARSE_POINT,
};
use windows_sys::Win32::Foundation::ERROR_STOPPED_ON_SYMLINK;
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_ATTRIBUTE_READONLY, FILE_ATTRIBUTE_REPARSE_POINT, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_LIST_DIRECTORY, FILE_READ_ATTRIBUTES,
    FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_ATTRIBUTES, FILE_WRITE_DATA, VOLUME_NAME_DOS, VOLUME_NAME_NT,
};

use super::windows_calls::{self as calls, Opening, Records};
use super::{Access, FileId, Kind, Owner, Stat, WritableDir, WriteAccess, windows_records as records};
use crate::path::AbsPath;

pub struct Dir(File);

impl Dir {
    pub fn open_root(root: &AbsPath) -> io::Result<Self> {
        open_by_path(root, FILE_READ_ATTRIBUTES, 0).map(Self)
    }

    pub fn as_file(&self) -> &File {
        &self.0
    }

    pub fn open(&self, name: &[u8], access: Access) -> io::Result<File> {
        let opening = match access {
            Access::Read => Opening::with(FILE_GENERIC_READ),
            Access::Traverse => Opening::with(FILE_READ_ATTRIBUTES).and(FILE_DIRECTORY_FILE),
            Access::List => Opening::with(FILE_LIST_DIRECTORY).and(FILE_DIRECTORY_FILE),
        };
        self.open_unless_link(name, opening)
    }

    fn open_unless_link(&self, name: &[u8], opening: Opening) -> io::Result<File> {
        let file = opening.open(&self.0, name)?;
        if calls::information(&file)?.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT == 0 {
            return Ok(file);
        }
        let stat = stat_file(&file)?;
        if stat.kind != Kind::Symlink {
            // A driver supplies the content of a OneDrive or a deduplicated file, and the first open went past it.
            let served =
                Opening { options: opening.options & !FILE_OPEN_REPARSE_POINT, ..opening }.open(&file, b".")?;
            if stat_file(&served)?.id == stat.id {
                return Ok(served);
            }
        }
        Err(io::Error::from_raw_os_error(ERROR_STOPPED_ON_SYMLINK as i32))
    }

    pub fn open_dir(&self, name: &[u8], access: Access) -> io::Result<Self> {
        self.open(name, access).map(Self)
    }

    /// A handle on the entry itself, with no right to its content.
    fn inspect(&self, name: &[u8]) -> io::Result<File> {
        Opening::with(FILE_READ_ATTRIBUTES).open(&self.0, name)
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        stat_file(&self.inspect(name)?)
    }

    pub fn birth_time(&self, name: &[u8]) -> Option<i128> {
        let file = Opening::with(FILE_READ_ATTRIBUTES).open(self.as_file(), name).ok()?;
        let born = calls::information(&file).ok()?.ftCreationTime;
        Some(records::nanoseconds_since_1970(born.dwHighDateTime, born.dwLowDateTime))
    }

    pub fn owner_to_keep(&self, _name: &[u8]) -> Option<Owner> {
        None
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        records::link_target(&calls::reparse_record(&self.inspect(name)?)?).ok_or(ErrorKind::Unsupported.into())
    }

    /// It sees the read-only attribute, which folders ignore, but not access control lists.
    pub fn check_writable(&self, name: &[u8]) -> io::Result<()> {
        if is_read_only_file(&self.stat(name)?) { Err(ErrorKind::PermissionDenied.into()) } else { Ok(()) }
    }

    /// How the folder spells a name that exists, since Windows finds it in any case and by its short name.
    pub fn stored_name(&self, name: Vec<u8>) -> io::Result<Vec<u8>> {
        // Some volumes, such as RAM disks, cannot tell their drive letter.
        let path = calls::final_path(&self.inspect(&name)?, VOLUME_NAME_NT)?;
        let stored = path.rsplit(|&unit| unit == u16::from(b'\\')).find(|stored| !stored.is_empty());
        Ok(stored.map_or(name, |stored| records::narrow(stored.iter().copied())))
    }

    /// Reads the names until `each` returns false. The handle was opened with [`Access::List`].
    pub fn list(&self, mut each: impl FnMut(&[u8], Kind) -> bool) -> io::Result<()> {
        let (mut found, mut is_first) = (Records([0; _]), true);
        while calls::read_entries(&self.0, &mut found, is_first)?
            && records::entries(&found.0).all(|(name, kind)| each(&name, kind))
        {
            is_first = false;
        }
        Ok(())
    }

    /// A volume is mounted through a junction, which is a link here.
    pub fn is_mounted_on(&self, _device: u64) -> bool {
        false
    }
}

impl WritableDir {
    pub fn open_for_writing(&self, name: &[u8], access: WriteAccess) -> io::Result<File> {
        let opening = match access {
            WriteAccess::Write => Opening::with(FILE_GENERIC_WRITE),
            WriteAccess::ReadWrite => Opening::with(FILE_GENERIC_READ | FILE_GENERIC_WRITE),
            // Without that right, every write goes to the end. Cutting the file takes another handle.
            WriteAccess::Append => Opening::with((FILE_GENERIC_READ | FILE_GENERIC_WRITE) & !FILE_WRITE_DATA),
            WriteAccess::Create(_) => return self.create(name, FILE_GENERIC_WRITE, FILE_NON_DIRECTORY_FILE),
        };
        self.open_unless_link(name, opening.and(FILE_NON_DIRECTORY_FILE))
    }

    fn create(&self, name: &[u8], rights: u32, kind: u32) -> io::Result<File> {
        let created =
            Opening { disposition: FILE_CREATE, ..Opening::with(rights).and(kind) }.open(self.as_file(), name);
        created.map_err(|error| match error.kind() {
            ErrorKind::IsADirectory | ErrorKind::NotADirectory => ErrorKind::AlreadyExists.into(),
            _ => error,
        })
    }

    pub fn create_dir(&self, name: &[u8]) -> io::Result<()> {
        self.create(name, FILE_LIST_DIRECTORY, FILE_DIRECTORY_FILE).map(drop)
    }

    /// This call alone goes by path. While a folder is held without delete sharing, neither it nor one above it can be
    /// renamed, so the path stays true.
    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        let pinning = Opening { sharing: FILE_SHARE_READ | FILE_SHARE_WRITE, ..Opening::with(FILE_LIST_DIRECTORY) };
        let pinned = self.open_unless_link(b".", pinning)?;
        let folder = PathBuf::from(OsString::from_wide(&calls::final_path(&pinned, VOLUME_NAME_DOS)?));
        let path = folder.join(OsString::from_wide(&records::wide_name(name)?));
        std::os::windows::fs::symlink_file(&*crate::path::shown(target), path)
    }

    pub fn set_owner_of_link(&self, _name: &[u8], _owner: Owner) {}

    pub fn remove(&self, name: &[u8], kind: Kind) -> io::Result<()> {
        let entry = Opening::with(DELETE).open(self.as_file(), name)?;
        let stat = stat_file(&entry)?;
        // A link to a folder is itself a folder to Windows, so the open cannot tell these apart.
        match (kind == Kind::Directory, stat.kind == Kind::Directory) {
            (true, false) => return Err(ErrorKind::NotADirectory.into()),
            (false, true) => return Err(ErrorKind::IsADirectory.into()),
            _ if calls::unlink(&entry)? => return Ok(()),
            _ if stat.permissions & 0o200 != 0 => return calls::delete_on_last_close(&entry),
            _ => {}
        }
        // The attribute is put back for the file's other names, and in case it stays.
        let attributes = Opening::with(FILE_WRITE_ATTRIBUTES).open(self.as_file(), name)?;
        set_read_only(&attributes, false)?;
        let deleted = calls::delete_on_last_close(&entry);
        let _ = set_read_only(&attributes, true);
        deleted
    }

    /// Never replaces what is at the destination.
    pub fn rename(&self, name: &[u8], to: &Self, new_name: &[u8]) -> io::Result<()> {
        calls::rename(&Opening::with(DELETE).open(self.as_file(), name)?, to.as_file(), new_name)
    }
}

pub fn stat_file(file: &File) -> io::Result<Stat> {
    let found = calls::information(file)?;
    let has = |attribute: u32| found.dwFileAttributes & attribute != 0;
    let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let tag = if has(FILE_ATTRIBUTE_REPARSE_POINT) { calls::reparse_tag(file)? } else { 0 };
    let written = found.ftLastWriteTime;
    let modified = records::nanoseconds_since_1970(written.dwHighDateTime, written.dwLowDateTime);
    Ok(Stat {
        kind: records::kind_of(found.dwFileAttributes, tag),
        id: FileId {
            device: found.dwVolumeSerialNumber.into(),
            inode: join(found.nFileIndexHigh, found.nFileIndexLow),
        },
        size: join(found.nFileSizeHigh, found.nFileSizeLow),
        modified,
        changed: modified,
        permissions: if has(FILE_ATTRIBUTE_READONLY) { 0o444 } else { 0o666 },
    })
}

fn is_read_only_file(stat: &Stat) -> bool {
    stat.kind == Kind::File && stat.permissions & 0o200 == 0
}

#[allow(clippy::disallowed_methods, reason = "its callers are themselves the guarded calls")]
fn open_by_path(path: &AbsPath, rights: u32, flags: u32) -> io::Result<File> {
    File::options().access_mode(rights).custom_flags(flags | FILE_FLAG_BACKUP_SEMANTICS).open(path.to_native())
}

pub fn has_other_names(file: &File) -> io::Result<bool> {
    Ok(calls::information(file)?.nNumberOfLinks > 1)
}

pub fn stat_path(path: &AbsPath, follows_link: bool) -> io::Result<Stat> {
    stat_file(&open_by_path(path, FILE_READ_ATTRIBUTES, if follows_link { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT })?)
}

pub fn open_path(path: &AbsPath) -> io::Result<File> {
    open_by_path(path, FILE_GENERIC_READ, 0)
}

pub fn open_dir_path(path: &AbsPath) -> io::Result<Dir> {
    let dir = open_by_path(path, FILE_GENERIC_READ, 0)?;
    if stat_file(&dir)?.kind == Kind::Directory { Ok(Dir(dir)) } else { Err(ErrorKind::NotADirectory.into()) }
}

/// Unlike on Unix, it moves the file's cursor, as [`write_at`] does.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.seek_write(bytes, offset)
}

/// Only a file's right to be written has a counterpart here. The rest is inherited from the folder.
pub fn set_permissions(file: &File, permissions: u32) -> io::Result<()> {
    let stat = stat_file(file)?;
    if stat.kind != Kind::File || (stat.permissions ^ permissions) & 0o200 == 0 {
        return Ok(());
    }
    set_read_only(&Opening::with(FILE_WRITE_ATTRIBUTES).open(file, b".")?, permissions & 0o200 == 0)
}

fn set_read_only(file: &File, is_read_only: bool) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(is_read_only);
    file.set_permissions(permissions)
}

/// A new folder inherits its access from the one above.
pub fn set_owner(_file: &File, _owner: Owner) {}

pub fn copy_owner(_from: &File, _to: &File) {}

pub fn is_on_overlay(_file: &File) -> bool {
    false
}

pub fn is_merged_overlay_folder(_folder: &File) -> bool {
    false
}

/// Windows may put off updating a file's times until its writer closes it.
pub fn has_reliable_times(_file: &File) -> bool {
    false
}

pub fn shows_mapped_writes(_file: &File) -> bool {
    false
}
