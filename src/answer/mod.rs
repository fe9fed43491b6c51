//! What an operation returns, and how large that may be.

mod rows;
mod text;
mod window;

use std::marker::PhantomData;

use serde::Serialize;

pub use self::rows::{InRows, Rows, WIDE};
pub use self::text::{JsText, large_buffer};
pub use self::window::Window;
use crate::error::{Code, Error, Reason, Result};
use crate::json::{fitting, json_len, to_json};

/// V8's longest string.
const LONGEST_STRING: usize = (1 << 29) - 24;
/// The JSON around `data` in a successful result.
const ENVELOPE: usize = r#"{"success":true,"data":}"#.len();

/// Small fields cross into JS as JSON. Bulk crosses as rows or bytes, which the shim puts in its place.
/// The type is that of the whole result, which ties an operation's declared output to what it really sends.
pub struct Answer<Output> {
    pub message: Message,
    output: PhantomData<fn() -> Output>,
}

/// An answer without its type.
pub struct Message {
    pub fields: String,
    pub rows: Rows,
    pub bytes: Option<Vec<u8>>,
}

impl<Output: Serialize> Answer<Output> {
    pub fn new(fields: &Output) -> Self {
        Self { message: Message { fields: to_json(fields), rows: Rows::default(), bytes: None }, output: PhantomData }
    }

    pub fn with_rows(mut self, rows: Rows) -> Self {
        self.message.rows = rows;
        self
    }

    pub fn with_text(self, text: impl Into<JsText>) -> Self {
        self.with_rows(Rows::single(text.into()))
    }

    pub fn with_bytes(mut self, bytes: Vec<u8>) -> Self {
        self.message.bytes = Some(bytes);
        self
    }
}

#[derive(Clone, Copy, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    /// The host's `maxResponseBytes`.
    pub response_bytes: Option<usize>,
    /// The host's `maxCountedMatches`.
    pub counted_matches: Option<u64>,
    pub image_side: Option<u64>,
    pub image_bytes: Option<u64>,
    /// Half of the free JS heap.
    pub heap_bytes: usize,
}

impl Budget {
    /// The JSON bytes left for bulk beside `fields`, which hold the bulk as an empty string or list.
    pub fn left_beside(&self, fields: &impl Serialize) -> Option<usize> {
        self.response_bytes.map(|budget| budget.saturating_sub(ENVELOPE + to_json(fields).len()))
    }

    /// An answer that cannot be cut.
    pub fn fit<Output: Serialize>(&self, fields: &Output) -> Result<Answer<Output>> {
        let answer = Answer::new(fields);
        match self.response_bytes {
            Some(budget) if ENVELOPE + answer.message.fields.len() > budget => {
                Err(self.too_small("Raise maxResponseBytes."))
            }
            _ => Ok(answer),
        }
    }

    /// As [`Self::fit`], for fields that may be too much for the heap, which holds them as JSON and as values.
    pub fn fit_large<Output: Serialize>(&self, fields: &Output, way_out: &str) -> Result<Answer<Output>> {
        let answer = self.fit(fields)?;
        self.check_string(answer.message.fields.len(), 2 * answer.message.fields.len(), way_out).map(|()| answer)
    }

    /// Keeps the first items that fit beside `fields`, which hold them as an empty list. It fails if none does.
    pub fn cut(&self, items: &mut Vec<impl Serialize>, fields: &impl Serialize) -> Result<()> {
        match self.left_beside(fields).map(|left| fitting(items, left)) {
            Some(0) if !items.is_empty() => {
                return Err(self.too_small("Not even one entry fits. Raise maxResponseBytes."));
            }
            Some(count) => items.truncate(count),
            None => {}
        }
        Ok(())
    }

    /// As [`Self::cut`]. The list comes first, and then each patch that still fits. Says whether anything was left out.
    pub fn cut_with_patches<File: Serialize>(
        &self,
        files: &mut Vec<File>,
        fields: &impl Serialize,
        patch_of: impl Fn(&mut File) -> &mut Option<String>,
    ) -> Result<bool> {
        let Some(left) = self.left_beside(fields) else { return Ok(false) };
        let patches: Vec<Option<String>> = files.iter_mut().map(|file| patch_of(file).take()).collect();
        self.cut(files, fields)?;
        let mut is_cut = files.len() < patches.len();
        let mut left = left.saturating_sub(to_json(files).len() - "[]".len());
        for (file, patch) in files.iter_mut().zip(patches) {
            let Some(patch) = patch else { continue };
            match left.checked_sub(r#","patch":"""#.len() + json_len(&patch)) {
                Some(rest) => {
                    left = rest;
                    *patch_of(file) = Some(patch);
                }
                None => is_cut = true,
            }
        }
        Ok(is_cut)
    }

    /// Whether `text` fits beside `fields`, which hold it as an empty string.
    pub fn has_space_for(&self, text: &str, fields: &impl Serialize) -> bool {
        self.left_beside(fields).is_none_or(|left| text.len() <= left && json_len(text) <= left)
    }

    pub fn too_small(&self, way_out: &str) -> Error {
        let budget = self.response_bytes.unwrap_or_default();
        let message = format!("The answer does not fit the response limit of {budget} bytes. {way_out}");
        Error::new(Code::ResourceExhausted, Reason::ResponseTooLarge, message)
    }

    pub fn check_heap(&self, bytes: usize, way_out: &str) -> Result<()> {
        if bytes <= self.heap_bytes { Ok(()) } else { Err(too_large(way_out)) }
    }

    /// For one string of `units` UTF-16 units that takes `bytes` in memory.
    pub fn check_string(&self, units: usize, bytes: usize, way_out: &str) -> Result<()> {
        if units <= LONGEST_STRING { self.check_heap(bytes, way_out) } else { Err(too_large(way_out)) }
    }
}

fn too_large(way_out: &str) -> Error {
    let message = format!("The answer is too large for this process's memory. {way_out}");
    Error::new(Code::ResourceExhausted, Reason::ResultTooLarge, message)
}
