//! Windows' calls on handles, which the standard library does not offer.
//!
//! Every handle here is synchronous, so no call uses its arguments after it has returned.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem::offset_of;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::ptr::{null, null_mut};

use windows_sys::Wdk::Foundation::OBJECT_ATTRIBUTES;
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_DISPOSITION_DELETE, FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE, FILE_DISPOSITION_POSIX_SEMANTICS,
    FILE_INFORMATION_CLASS, FILE_OPEN, FILE_OPEN_REPARSE_POINT, FILE_RENAME_INFORMATION, FILE_SYNCHRONOUS_IO_NONALERT,
    FileDispositionInformation, FileDispositionInformationEx, FileFullDirectoryInformation, FileRenameInformation,
    NtCreateFile, NtQueryDirectoryFile, NtSetInformationFile,
};
use windows_sys::Win32::Foundation::{
    NTSTATUS, OBJ_CASE_INSENSITIVE, RtlNtStatusToDosError, STATUS_DELETE_PENDING, STATUS_FILE_IS_A_DIRECTORY,
    STATUS_INVALID_DEVICE_REQUEST, STATUS_INVALID_INFO_CLASS, STATUS_INVALID_PARAMETER, STATUS_NO_MORE_FILES,
    STATUS_NO_SUCH_FILE, STATUS_NOT_IMPLEMENTED, STATUS_NOT_SUPPORTED, UNICODE_STRING,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_NORMAL, FILE_ATTRIBUTE_TAG_INFO, FILE_READ_ATTRIBUTES,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FileAttributeTagInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx, GetFinalPathNameByHandleW, MAXIMUM_REPARSE_DATA_BUFFER_SIZE, SYNCHRONIZE,
};
use windows_sys::Win32::System::IO::{DeviceIoControl, IO_STATUS_BLOCK};
use windows_sys::Win32::System::Ioctl::FSCTL_GET_REPARSE_POINT;

use super::windows_records::wide_name;

/// The arguments of `NtCreateFile` that vary.
#[derive(Clone, Copy)]
pub struct Opening {
    pub rights: u32,
    pub sharing: u32,
    pub disposition: u32,
    pub options: u32,
}

impl Opening {
    /// Opens an entry itself, also if it is a link, and leaves others free to change, rename and delete it.
    pub fn with(rights: u32) -> Self {
        Self {
            rights,
            sharing: FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
            disposition: FILE_OPEN,
            options: FILE_OPEN_REPARSE_POINT,
        }
    }

    pub fn and(self, options: u32) -> Self {
        Self { options: self.options | options, ..self }
    }

    /// The name `.` opens `base` anew, be it a folder or a file.
    pub fn open(self, base: &File, name: &[u8]) -> io::Result<File> {
        let mut name = wide_name(name)?;
        let len = u16::try_from(size_of_val(&name[..])).map_err(|_| ErrorKind::InvalidFilename)?;
        let name = UNICODE_STRING { Length: len, MaximumLength: len, Buffer: name.as_mut_ptr() };
        let object = OBJECT_ATTRIBUTES {
            Length: size_of::<OBJECT_ATTRIBUTES>() as u32,
            RootDirectory: base.as_raw_handle(),
            ObjectName: &name,
            Attributes: OBJ_CASE_INSENSITIVE,
            ..Default::default()
        };
        let mut handle = null_mut();
        // SAFETY: every pointer outlives the call, and on success the new handle has no other owner.
        unsafe {
            check(NtCreateFile(
                &mut handle,
                self.rights | FILE_READ_ATTRIBUTES | SYNCHRONIZE,
                &object,
                &mut IO_STATUS_BLOCK::default(),
                null(),
                FILE_ATTRIBUTE_NORMAL,
                self.sharing,
                self.disposition,
                self.options | FILE_SYNCHRONOUS_IO_NONALERT,
                null(),
                0,
            ))?;
            Ok(File::from_raw_handle(handle))
        }
    }
}

fn check(status: NTSTATUS) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        // Both would otherwise read as "access is denied".
        STATUS_DELETE_PENDING => Err(ErrorKind::NotFound.into()),
        STATUS_FILE_IS_A_DIRECTORY => Err(ErrorKind::IsADirectory.into()),
        // SAFETY: the call takes no pointers.
        _ => Err(io::Error::from_raw_os_error(unsafe { RtlNtStatusToDosError(status) } as i32)),
    }
}

fn unless_zero<T>(outcome: i32, value: T) -> io::Result<T> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(value) }
}

pub fn information(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut information = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the call writes only into `information`.
    unless_zero(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) }, information)
}

pub fn reparse_tag(file: &File) -> io::Result<u32> {
    let (mut found, len) = (FILE_ATTRIBUTE_TAG_INFO::default(), size_of::<FILE_ATTRIBUTE_TAG_INFO>() as u32);
    // SAFETY: the call writes only into `found`, which is the record of this class.
    let outcome = unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), FileAttributeTagInfo, (&raw mut found).cast(), len)
    };
    unless_zero(outcome, found.ReparseTag)
}

pub fn reparse_record(file: &File) -> io::Result<Vec<u8>> {
    let (mut record, mut len) = (vec![0u8; MAXIMUM_REPARSE_DATA_BUFFER_SIZE as usize], 0);
    let (start, room) = (record.as_mut_ptr().cast(), record.len() as u32);
    // SAFETY: the call writes only into `len` and `room` bytes of `record`.
    let outcome = unsafe {
        DeviceIoControl(file.as_raw_handle(), FSCTL_GET_REPARSE_POINT, null(), 0, start, room, &mut len, null_mut())
    };
    record.truncate(len as usize);
    unless_zero(outcome, record)
}

/// The path with its names as they are stored. `volume` says how it begins.
pub fn final_path(file: &File, volume: u32) -> io::Result<Vec<u16>> {
    let mut path = vec![0; 512];
    loop {
        // SAFETY: the call writes no more than the length that it is given.
        let len =
            unsafe { GetFinalPathNameByHandleW(file.as_raw_handle(), path.as_mut_ptr(), path.len() as u32, volume) };
        let has_fit = (unless_zero(len as i32, len)? as usize) < path.len();
        path.resize(len as usize + usize::from(!has_fit), 0);
        if has_fit {
            return Ok(path);
        }
    }
}

/// Room for the records of a listing, aligned as Windows demands.
#[repr(align(8))]
pub struct Records(pub [u8; 32 * 1024]);

/// Reads a folder's first or next entries. False if none is left.
pub fn read_entries(folder: &File, records: &mut Records, is_first: bool) -> io::Result<bool> {
    // SAFETY: the call writes only into the status block and `records`.
    let status = unsafe {
        NtQueryDirectoryFile(
            folder.as_raw_handle(),
            null_mut(),
            None,
            null(),
            &mut IO_STATUS_BLOCK::default(),
            records.0.as_mut_ptr().cast(),
            records.0.len() as u32,
            FileFullDirectoryInformation,
            false,
            null(),
            is_first,
        )
    };
    // The root of a drive has no `.` entry, so even its first read may find nothing.
    if matches!(status, STATUS_NO_MORE_FILES | STATUS_NO_SUCH_FILE) { Ok(false) } else { check(status).map(|()| true) }
}

fn set_information<T>(file: &File, class: FILE_INFORMATION_CLASS, record: &[T]) -> NTSTATUS {
    let (start, len) = (record.as_ptr().cast(), size_of_val(record) as u32);
    // SAFETY: the call reads only `record`, which holds no pointer, and writes only into the status block.
    unsafe { NtSetInformationFile(file.as_raw_handle(), &mut IO_STATUS_BLOCK::default(), start, len, class) }
}

/// Frees the name when this handle closes, even if the file is read-only or open elsewhere. False if the file system
/// cannot, as FAT and most shares.
pub fn unlink(file: &File) -> io::Result<bool> {
    let flags = FILE_DISPOSITION_DELETE | FILE_DISPOSITION_POSIX_SEMANTICS | FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE;
    match set_information(file, FileDispositionInformationEx, &[flags]) {
        STATUS_INVALID_DEVICE_REQUEST
        | STATUS_INVALID_INFO_CLASS
        | STATUS_INVALID_PARAMETER
        | STATUS_NOT_IMPLEMENTED
        | STATUS_NOT_SUPPORTED => Ok(false),
        status => check(status).map(|()| true),
    }
}

/// The name stays taken until every handle on the file is closed.
pub fn delete_on_last_close(file: &File) -> io::Result<()> {
    check(set_information(file, FileDispositionInformation, &[true]))
}

/// Fails if the name is taken.
pub fn rename(file: &File, folder: &File, name: &[u8]) -> io::Result<()> {
    const NAME_AT: usize = offset_of!(FILE_RENAME_INFORMATION, FileName);
    let name: Vec<u8> = wide_name(name)?.into_iter().flat_map(u16::to_le_bytes).collect();
    let mut record = vec![0; size_of::<FILE_RENAME_INFORMATION>() + name.len().next_multiple_of(size_of::<usize>())];
    for (offset, field) in [
        (offset_of!(FILE_RENAME_INFORMATION, RootDirectory), &(folder.as_raw_handle() as usize).to_le_bytes()[..]),
        (offset_of!(FILE_RENAME_INFORMATION, FileNameLength), &(name.len() as u32).to_le_bytes()),
        (NAME_AT, &name),
    ] {
        record[offset..][..field.len()].copy_from_slice(field);
    }
    let aligned: Vec<usize> = record.as_chunks().0.iter().copied().map(usize::from_le_bytes).collect();
    check(set_information(file, FileRenameInformation, &aligned))
}
