//! The tools that read one file or list one folder.

mod cursor;
pub mod file;
mod fit;
mod framing;
pub mod image;
pub mod list;
pub mod page;
mod pixels;

use crate::answer::{JsText, large_buffer};
use crate::call::Call;
use crate::engine::{Lock, LockSet};
use crate::error::{IoContext, Result};
use crate::os::stat_file;
use crate::scope::Opened;
use crate::text::read_chunks;

/// Opens a file, and keeps this process's writers off it for as long as the lock lives.
pub fn open(call: &Call, path: &[u8]) -> Result<(Opened, Lock<'static>)> {
    let mut source = call.scope.open(path)?;
    let lock = call.engine.locks.acquire(LockSet::reading(&source.real, source.stat.id), &call.cancel)?;
    source.stat = stat_file(&source.file).at(&source.given)?;
    Ok((source, lock))
}

/// The whole file in base64, and its size.
pub fn base64(call: &Call, source: &Opened, way_out: &str) -> Result<(JsText, u64)> {
    let encoded_len = |size: u64| {
        call.scope.check_size(size, &source.given)?;
        let len = usize::try_from(size.div_ceil(3) * 4).unwrap_or(usize::MAX);
        call.budget.check_string(len, len, way_out).map(|()| len)
    };
    let mut encoded = large_buffer(encoded_len(source.stat.size)?);
    let mut total = 0;
    let size = read_chunks(call, &source.file, source.stat.size, &source.given, |bytes, is_last| {
        let used = if is_last { bytes.len() } else { bytes.len() / 3 * 3 };
        total += used as u64;
        encoded_len(total)?;
        base64_simd::STANDARD.encode_append(&bytes[..used], &mut encoded);
        Ok(used)
    })?;
    Ok((JsText::Ascii(encoded), size))
}
