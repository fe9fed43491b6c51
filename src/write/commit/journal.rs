//! Records a script before it is performed, and how far it has come.
//!
//! Version 2 is the 8 bytes of `MAGIC`, a little-endian `u32` and two `u64`s for the version, the progress and its
//! time, the script in postcard's encoding, and the XXH3 of that script. The progress is the index of the step that may
//! be half done, or the number of steps once only the cleanups are left. Version 1 has no time, and the file's own
//! stands in for it. Nothing is synced: the page cache outlives a killed process.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::disk::{before_change, catching, without_panic};
use super::script::Script;
use crate::clock;
use crate::error::Result;
use crate::os::write_at;
use crate::state::{Flag, Slot};

const MAGIC: &[u8; 8] = b"makaio-j";
const VERSION: u32 = 2;
const PROGRESS_AT: usize = 12;
/// A journal up to this size is written in one call, and cleared by writing zeros, which is far quicker than cutting it.
const SMALL: usize = 256 * 1024;

static ZEROS: [u8; SMALL] = [0; SMALL];

/// It is cleared when it is dropped, so that an idle journal holds no file's content.
pub struct Journal<'a> {
    /// `None` if the commit goes unrecorded.
    slot: Option<&'a mut Slot>,
    len: u64,
    progress: usize,
}

impl<'a> Journal<'a> {
    pub fn begin(slot: Option<&'a mut Slot>, script: &Script) -> Result<Self> {
        let mut journal = Self { slot, len: 0, progress: 0 };
        let Self { slot: Some(slot), len, .. } = &mut journal else { return Ok(journal) };
        let written = catching(|| {
            before_change()?;
            slot.set_flag(slot.number(), Flag::Busy)?;
            Ok(write(slot.journal()?, script, len)?)
        });
        written.map_err(|cause| {
            cause.into_error(slot.folder()).advise("That is where changes are journaled first. Nothing was changed.")
        })?;
        Ok(journal)
    }

    pub fn advance(&mut self, progress: usize) -> io::Result<()> {
        if let Some(slot) = self.slot.as_deref_mut().filter(|_| progress != self.progress) {
            set_progress(slot.journal()?, VERSION, progress)?;
            self.progress = progress;
        }
        Ok(())
    }

    pub fn slot(&self) -> Option<&Slot> {
        self.slot.as_deref()
    }
}

impl Drop for Journal<'_> {
    /// Either the empty journal or the lowered flag is enough to keep a repair from undoing a finished change.
    fn drop(&mut self) {
        let Some(slot) = self.slot.as_deref_mut() else { return };
        let _ = without_panic(|| {
            let file = slot.journal()?;
            let zeros = usize::try_from(self.len).ok().and_then(|len| ZEROS.get(..len));
            let zero = |zeros: &[u8]| {
                before_change().and_then(|()| write_at(file, zeros, 0)).is_ok_and(|count| count == zeros.len())
            };
            if zeros.is_some_and(zero) { Ok(()) } else { file.set_len(0) }
        });
        let _ = slot.set_flag(slot.number(), Flag::Idle);
    }
}

fn write(file: &File, script: &Script, len: &mut u64) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(SMALL, FromStart { file, len });
    out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes(), progress_fields(0).as_flattened()].concat())?;
    let mut hashed = Hashed { out: &mut out, hasher: Xxh3Default::new(), failure: None };
    // postcard does not pass on why a write failed.
    let encoded = postcard::to_io(script, &mut hashed).map(drop);
    let Hashed { hasher, failure, .. } = hashed;
    let written = failure.map_or(encoded.map_err(io::Error::other), Err);
    let written = written.and_then(|()| out.write_all(&hasher.digest().to_le_bytes())).and_then(|()| out.flush());
    // Dropping the writer would try a failed write again.
    drop(out.into_parts());
    written
}

struct FromStart<'a> {
    file: &'a File,
    len: &'a mut u64,
}

impl Write for FromStart<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        before_change()?;
        write_at(self.file, bytes, *self.len).inspect(|&count| *self.len += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Hashed<Out> {
    out: Out,
    hasher: Xxh3Default,
    failure: Option<io::Error>,
}

impl<Out: Write> Write for Hashed<Out> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.out.write_all(bytes).map(|()| bytes.len()).map_err(|error| self.failure.insert(error).kind().into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn progress_fields(progress: usize) -> [[u8; 8]; 2] {
    [progress as u64, clock::system_time() as u64].map(u64::to_le_bytes)
}

pub fn set_progress(file: &File, version: u32, progress: usize) -> io::Result<()> {
    before_change()?;
    let fields = progress_fields(progress);
    write_at(file, if version == 1 { &fields[0] } else { fields.as_flattened() }, PROGRESS_AT as u64).map(drop)
}

/// A commit that was cut short.
pub struct Interrupted<'a> {
    pub script: Script<'a>,
    pub version: u32,
    pub progress: usize,
    /// When the step at `progress` began. All earlier ones had ended by then.
    pub time: i128,
}

pub enum Recorded<'a> {
    Commit(Interrupted<'a>),
    /// Its process died before the first step or after the last, or it is no journal at all.
    Nothing,
    OtherVersion,
}

/// `modified` is the time of the journal's file.
pub fn decode(bytes: &[u8], modified: i128) -> Recorded<'_> {
    let Some((version, rest)) = bytes.strip_prefix(MAGIC).and_then(|rest| rest.split_first_chunk()) else {
        return Recorded::Nothing;
    };
    let version = u32::from_le_bytes(*version);
    if !(1..=VERSION).contains(&version) {
        return Recorded::OtherVersion;
    }
    let parse = || {
        let (progress, rest) = rest.split_first_chunk()?;
        let (time, body) = match version {
            1 => (modified, rest),
            _ => rest.split_first_chunk().map(|(time, body)| (u64::from_le_bytes(*time).into(), body))?,
        };
        let (script, rest) = postcard::take_from_bytes::<Script>(body).ok()?;
        let progress = usize::try_from(u64::from_le_bytes(*progress)).ok().filter(|&at| at <= script.steps.len())?;
        let is_whole = rest.starts_with(&xxh3_64(&body[..body.len() - rest.len()]).to_le_bytes());
        is_whole.then_some(Interrupted { script, version, progress, time })
    };
    parse().map_or(Recorded::Nothing, Recorded::Commit)
}
