//! What worker threads send to JS, and how it becomes JS values.

use napi::bindgen_prelude::{Buffer, FnArgs, ToNapiValue, Uint32Array};
use napi::{Env, JsStringLatin1, JsStringUtf16, JsValue, sys};

use crate::answer::{Answer, JsText};
use crate::error::Error;
use crate::json::to_json;

/// Below this, copying costs less than tracking an external string.
const LEAST_EXTERNAL_BYTES: usize = 128 * 1024;

pub enum Message {
    Answer(Answer),
    Failure(Error),
    /// Asks the caller's `isDenied` about some paths.
    Question(Vec<String>),
}

/// The call's id, the kind of message, its JSON, its heap cost, and its bulk. `js/channel.ts` reads these.
pub type Arguments = FnArgs<(u32, u32, String, f64, Vec<Handover>, Option<Uint32Array>, Option<Buffer>)>;

impl Message {
    pub fn into_arguments(self, id: u32, has_external_strings: bool) -> Arguments {
        let plain = |kind, json| (id, kind, json, 0.0, Vec::new(), None, None);
        FnArgs::from(match self {
            Self::Answer(Answer { fields, rows, bytes }) => {
                let cost = (rows.heap_cost() + fields.len()) as f64;
                let blocks = rows.blocks.into_iter().map(|text| Handover { text, has_external_strings }).collect();
                let numbers = (!rows.numbers.is_empty()).then(|| Uint32Array::new(rows.numbers));
                (id, 0, fields, cost, blocks, numbers, bytes.map(Buffer::from))
            }
            Self::Failure(error) => plain(1, to_json(&error)),
            Self::Question(paths) => plain(2, to_json(&paths)),
        })
    }
}

pub struct Handover {
    text: JsText,
    has_external_strings: bool,
}

impl ToNapiValue for Handover {
    unsafe fn to_napi_value(env: sys::napi_env, value: Self) -> napi::Result<sys::napi_value> {
        let env = Env::from_raw(env);
        let is_external = value.has_external_strings && value.text.memory() >= LEAST_EXTERNAL_BYTES;
        Ok(match value.text {
            JsText::Ascii(bytes) if is_external => JsStringLatin1::from_data(&env, bytes)?.into_value().raw(),
            JsText::Utf16(units) if is_external => JsStringUtf16::from_data(&env, units)?.into_value().raw(),
            JsText::Ascii(bytes) => env.create_string_latin1(&bytes)?.raw(),
            JsText::Utf16(units) => env.create_string_utf16(&units)?.raw(),
        })
    }
}
