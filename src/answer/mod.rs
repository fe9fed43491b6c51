//! What an operation returns, and how large that may be.

mod rows;
mod text;
mod window;

use serde::Serialize;

pub use self::rows::Rows;
pub use self::text::{JsText, large_buffer};
pub use self::window::Window;
use crate::error::{Code, Error, Reason, Result};
use crate::json::{fitting, json_len, to_json};

/// V8's longest string.
const LONGEST_STRING: usize = (1 << 29) - 24;
/// The JSON around `data` in a successful result.
const ENVELOPE: usize = r#"{"success":true,"data":}"#.len();

/// Small fields cross into JS as JSON. Bulk crosses as rows or bytes, which the shim puts in its place.
pub struct Answer {
    pub fields: String,
    pub rows: Rows,
    pub bytes: Option<Vec<u8>>,
}

impl Answer {
    pub fn new(fields: &impl Serialize) -> Self {
        Self { fields: to_json(fields), rows: Rows::default(), bytes: None }
    }

    pub fn with_rows(self, rows: Rows) -> Self {
        Self { rows, ..self }
    }

    pub fn with_text(self, text: impl Into<JsText>) -> Self {
        self.with_rows(Rows::single(text.into()))
    }
}

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    /// The host's `maxResponseBytes`.
    pub response_bytes: Option<usize>,
    /// Half of the free JS heap.
    pub heap_bytes: usize,
}

impl Budget {
    /// The JSON bytes left for bulk beside `fields`, which hold the bulk as an empty string or list.
    pub fn left_beside(&self, fields: &impl Serialize) -> Option<usize> {
        self.response_bytes.map(|budget| budget.saturating_sub(ENVELOPE + to_json(fields).len()))
    }

    /// An answer that cannot be cut.
    pub fn fit(&self, fields: &impl Serialize) -> Result<Answer> {
        let answer = Answer::new(fields);
        match self.response_bytes {
            Some(budget) if ENVELOPE + answer.fields.len() > budget => Err(self.too_small("Raise maxResponseBytes.")),
            _ => Ok(answer),
        }
    }

    /// As [`Self::fit`], for fields that may be too much for the heap, which holds them as JSON and as values.
    pub fn fit_large(&self, fields: &impl Serialize, way_out: &str) -> Result<Answer> {
        let answer = self.fit(fields)?;
        self.check_string(answer.fields.len(), 2 * answer.fields.len(), way_out).map(|()| answer)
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
