//! Windows, on cap-std. Junctions count as links. cap-std opens folders without delete sharing,
//! so a folder cannot be renamed or swapped while a handle on it is held.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use bstr::ByteSlice;
use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt};
use cap_std::fs::{FileType, Metadata, OpenOptions, OpenOptionsExt};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, MoveFileExW};

use super::{Access, FileId, Kind, Stat, WritableDir, WriteAccess};
use crate::path::AbsPath;

pub struct Dir {
    dir: cap_std::fs::Dir,
    file: File,
}

fn native(name: &[u8]) -> Cow<'_, Path> {
    name.to_path_lossy()
}

impl Dir {
    fn new(dir: cap_std::fs::Dir) -> io::Result<Self> {
        Ok(Self { file: dir.try_clone()?.into_std_file(), dir })
    }

    pub fn open_root(root: &AbsPath) -> io::Result<Self> {
        Self::new(cap_std::fs::Dir::open_ambient_dir(root.to_native(), cap_std::ambient_authority())?)
    }

    pub fn as_file(&self) -> &File {
        &self.file
    }

    pub fn open(&self, name: &[u8], _access: Access) -> io::Result<File> {
        self.open_with(name, OpenOptions::new().read(true))
    }

    fn open_with(&self, name: &[u8], options: &mut OpenOptions) -> io::Result<File> {
        Ok(self.dir.open_with(native(name), options.follow(FollowSymlinks::No))?.into_std())
    }

    pub fn open_dir(&self, name: &[u8], _access: Access) -> io::Result<Self> {
        Self::new(self.dir.open_dir_nofollow(native(name))?)
    }

    /// A handle on the entry itself, with no right to its content.
    fn inspect(&self, name: &[u8]) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
        self.open_with(name, &mut options)
    }

    pub fn stat(&self, name: &[u8]) -> io::Result<Stat> {
        Ok(convert(&self.dir.symlink_metadata(native(name))?))
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(self.dir.read_link_contents(native(name))?.into_os_string().into_encoded_bytes())
    }

    /// It sees the read-only attribute, which folders ignore, but not access control lists.
    pub fn check_writable(&self, name: &[u8]) -> io::Result<()> {
        let stat = self.stat(name)?;
        let is_read_only = stat.kind == Kind::File && stat.permissions & 0o200 == 0;
        if is_read_only { Err(io::ErrorKind::PermissionDenied.into()) } else { Ok(()) }
    }

    /// How the folder spells a name that exists, since Windows finds it in any case and by its short name.
    pub fn stored_name(&self, name: Vec<u8>) -> io::Result<Vec<u8>> {
        let path = winx::file::get_file_path(&self.inspect(&name)?)?;
        Ok(path.file_name().map_or(name, |stored| stored.as_encoded_bytes().to_vec()))
    }

    /// Reads the names until `each` returns false.
    pub fn list(&self, mut each: impl FnMut(&[u8], Kind) -> bool) -> io::Result<()> {
        for entry in self.dir.entries()? {
            let entry = entry?;
            if !each(entry.file_name().as_encoded_bytes(), kind_of(entry.file_type()?)) {
                break;
            }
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
        let mut options = OpenOptions::new();
        match access {
            WriteAccess::Write => options.write(true),
            WriteAccess::ReadWrite => options.read(true).write(true),
            WriteAccess::Append => options.read(true).append(true),
            WriteAccess::Create(_) => options.write(true).create_new(true),
        };
        self.open_with(name, &mut options)
    }

    pub fn create_dir(&self, name: &[u8]) -> io::Result<()> {
        self.dir.create_dir(native(name))
    }

    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        std::os::windows::fs::symlink_file(&*crate::path::shown(target), self.path_of(name)?)
    }

    pub fn remove(&self, name: &[u8], kind: Kind) -> io::Result<()> {
        match kind {
            Kind::Directory => self.dir.remove_dir(native(name)),
            _ => self.dir.remove_file_or_symlink(native(name)),
        }
    }

    /// Never replaces what is at the destination, which the standard library's rename would.
    pub fn rename(&self, name: &[u8], to: &Self, new_name: &[u8]) -> io::Result<()> {
        let wide = |path: PathBuf| path.as_os_str().encode_wide().chain([0]).collect::<Vec<u16>>();
        let (source, destination) = (wide(self.path_of(name)?), wide(to.path_of(new_name)?));
        // SAFETY: both strings end in NUL and outlive the call.
        match unsafe { MoveFileExW(source.as_ptr(), destination.as_ptr(), 0) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    fn path_of(&self, name: &[u8]) -> io::Result<PathBuf> {
        Ok(winx::file::get_file_path(&self.file)?.join(native(name)))
    }
}

pub fn stat_file(file: &File) -> io::Result<Stat> {
    Ok(convert(&Metadata::from_file(file)?))
}

pub fn has_other_names(file: &File) -> io::Result<bool> {
    Ok(cap_fs_ext::MetadataExt::nlink(&Metadata::from_file(file)?) > 1)
}

#[allow(clippy::disallowed_methods, reason = "it is itself one of the guarded calls")]
pub fn stat_path(path: &AbsPath, follows_link: bool) -> io::Result<Stat> {
    use std::os::windows::fs::OpenOptionsExt;
    let flags = FILE_FLAG_BACKUP_SEMANTICS | if follows_link { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT };
    stat_file(&File::options().access_mode(0).custom_flags(flags).open(path.to_native())?)
}

#[allow(clippy::disallowed_methods, reason = "it is itself one of the guarded calls")]
pub fn open_path(path: &AbsPath) -> io::Result<File> {
    File::open(path.to_native())
}

pub fn open_dir_path(path: &AbsPath) -> io::Result<Dir> {
    Dir::new(cap_std::fs::Dir::open_ambient_dir(path.to_native(), cap_std::ambient_authority())?)
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.seek_write(bytes, offset)
}

/// Windows has no executable bit, and the rest is inherited from the folder.
pub fn set_permissions(_file: &File, _permissions: u32) -> io::Result<()> {
    Ok(())
}

/// A new folder inherits its access from the one above.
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

fn convert(metadata: &Metadata) -> Stat {
    let since_1970 = metadata.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
    let modified = since_1970.unwrap_or_default().as_nanos() as i128;
    Stat {
        kind: kind_of(metadata.file_type()),
        id: FileId { device: metadata.dev(), inode: metadata.ino() },
        size: metadata.len(),
        modified,
        changed: modified,
        permissions: if metadata.permissions().readonly() { 0o444 } else { 0o666 },
    }
}

fn kind_of(file_type: FileType) -> Kind {
    if file_type.is_symlink() {
        Kind::Symlink
    } else if file_type.is_dir() {
        Kind::Directory
    } else if file_type.is_file() {
        Kind::File
    } else {
        Kind::Other
    }
}
