//! The handles that one commit works through, and the ways in which its system calls fail.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use crate::error::{Error, Reason};
use crate::os::{Kind, WritableDir, WriteAccess, stat_file};
use crate::path::AbsPath;
use crate::scope::WritableFolders;

pub struct Disk {
    pub folders: WritableFolders,
    /// Several steps in a row often concern one file. No other stays open, however large the plan is.
    last_file: Option<(AbsPath, Rc<File>)>,
    /// Whether the step under way may have changed anything yet.
    pub has_begun: bool,
}

/// Why a step failed. A step knows only real paths, so the error is worded later.
pub enum Cause {
    System(io::Error),
    /// The system refused something below the path, which the text names.
    Inside(io::Error, String),
    /// What is on the disk is not what the plan was prepared from.
    Changed,
    Other(Error),
}

pub type Attempt<T = ()> = Result<T, Cause>;

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}

impl Cause {
    pub fn into_error(self, path: &AbsPath) -> Error {
        match self {
            Self::System(error) if error.kind() == ErrorKind::CrossesDevices => {
                let message = format!("{path} is on another file system, and only regular files move across.");
                Error::invalid(Reason::CrossDevice, message).at(path)
            }
            Self::System(error) => Error::io(&error, path),
            Self::Inside(error, place) => Error::io(&error, path).advise(&place),
            Self::Changed => Error::content_changed(path),
            Self::Other(error) => error,
        }
    }
}

impl Disk {
    pub fn new(folders: WritableFolders) -> Self {
        Self { folders, last_file: None, has_begun: false }
    }

    pub fn parent(&mut self, path: &AbsPath) -> io::Result<WritableDir> {
        self.folders.open(&path.parent())
    }

    /// The regular file at `path`, for writing in place, and for reading too unless it is write-only.
    pub fn file(&mut self, path: &AbsPath) -> Attempt<Rc<File>> {
        if let Some((_, file)) = self.last_file.as_ref().filter(|(known, _)| known == path) {
            return Ok(file.clone());
        }
        let dir = self.parent(path)?;
        let file = dir.open_for_writing(path.name(), WriteAccess::ReadWrite).or_else(|error| match error.kind() {
            ErrorKind::PermissionDenied => dir.open_for_writing(path.name(), WriteAccess::Write),
            _ => Err(error),
        })?;
        if stat_file(&file)?.kind != Kind::File {
            return Err(Cause::Changed);
        }
        Ok(self.last_file.insert((path.clone(), Rc::new(file))).1.clone())
    }

    /// Lets go of whatever is at or below a name that is about to change. Windows would refuse the change.
    pub fn close(&mut self, path: &AbsPath) {
        self.last_file = None;
        self.folders.forget(path);
    }

    pub fn close_all(&mut self) {
        self.last_file = None;
        self.folders.close_all();
    }

    /// Makes a system call that has either its whole effect or none.
    pub fn change<T>(&mut self, call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        before_change()?;
        call().inspect(|_| self.has_begun = true)
    }

    /// Writes all of `bytes`. `write` is told how many are written already.
    pub fn write_all(&mut self, bytes: &[u8], write: impl Fn(&[u8], u64) -> io::Result<usize>) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match self.change(|| write(&bytes[done..bytes.len().min(done + LONGEST_WRITE)], done as u64)) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => done += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// A panic is a failure like any other, so that it too is rolled back.
pub fn catching(work: impl FnOnce() -> Attempt) -> Attempt {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Cause::Other(Error::panic(&*panic))))
}

/// For the work that follows a commit, which goes on past a failure and says what is left.
pub fn without_panic(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(io::Error::other(Error::panic(&*panic).message)))
}

/// Tests write a few bytes at a time, so that a fault can tear a file.
const LONGEST_WRITE: usize = if cfg!(test) { 4 } else { 1 << 30 };

/// Comes before each system call that changes the disk, so that tests can make that call fail.
#[cfg(not(test))]
pub fn before_change() -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
pub use super::tests::before_change;
