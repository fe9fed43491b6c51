//! Cuts large content where its own bytes say, so that an edit or an append leaves the other chunks as they were.

use fastcdc::v2020::FastCDC;
use serde::{Deserialize, Serialize};

use super::{Id, Incoming, Sink};
use crate::error::Result;

/// Anything larger is stored in chunks.
pub const LARGEST_WHOLE: u64 = 1 << 20;
const SHORTEST: usize = 32 << 10;
const AVERAGE: usize = 64 << 10;
const LONGEST: usize = 128 << 10;

#[derive(Deserialize, Serialize)]
pub struct ChunkList {
    pub size: u64,
    pub chunks: Vec<Id>,
}

impl Id {
    /// What the list of this content's chunks is stored under. So content has one id, however it is stored.
    pub(super) fn of_list(mut self) -> Self {
        self.0[19] = !self.0[19];
        self
    }
}

/// Hands `sink` each chunk, and returns the id of them all together.
pub fn split(content: Incoming, sink: Sink) -> Result<Id> {
    let mut pending = Vec::new();
    // A cut is final only once the longest chunk's worth of bytes follows its start.
    let mut cut = |pending: &mut Vec<u8>, least: usize| {
        let (cutter, mut start) = (FastCDC::new(pending, SHORTEST, AVERAGE, LONGEST), 0);
        while pending.len() - start >= least {
            let (_, end) = cutter.cut(start, pending.len() - start);
            sink(&pending[start..end])?;
            start = end;
        }
        drop(cutter);
        pending.drain(..start);
        Ok(())
    };
    let id = content.read(&mut |piece| {
        pending.extend_from_slice(piece);
        cut(&mut pending, LONGEST)
    })?;
    cut(&mut pending, 1).map(|()| id)
}
