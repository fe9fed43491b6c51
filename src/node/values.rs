//! Converts the bulk of a call to and from JS values, copying it as few times as the runtime allows.

use std::ffi::c_void;
use std::ptr;

use napi::bindgen_prelude::{Buffer, FromNapiValue, ToNapiValue, Uint8ArraySlice, Uint32Array};
use napi::{Env, JsValue, ValueType, check_status, sys};

use crate::answer::{JsText, Message, large_buffer};

/// Below this, copying costs less than tracking an external string.
const LEAST_EXTERNAL_BYTES: usize = 128 * 1024;

/// A string as UTF-8, or the content of a `Uint8Array`.
pub struct Bytes(pub Vec<u8>);

impl FromNapiValue for Bytes {
    /// Asking for a string's size in UTF-8 would take the JS thread through it twice.
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        // SAFETY: the caller vouches for `env` and `value`. The runtime writes at most `capacity` bytes, and says how
        // many. No UTF-16 unit takes more than three, so nothing is cut.
        unsafe {
            if napi::type_of!(env, value)? != ValueType::String {
                return Ok(Self(Uint8ArraySlice::from_napi_value(env, value)?.to_vec()));
            }
            let (mut units, mut written) = (0, 0);
            check_status!(sys::napi_get_value_string_utf16(env, value, ptr::null_mut(), 0, &mut units))?;
            let capacity = 3 * units + 1;
            let mut bytes = large_buffer::<u8>(capacity);
            check_status!(sys::napi_get_value_string_utf8(
                env,
                value,
                bytes.as_mut_ptr().cast(),
                capacity,
                &mut written
            ))?;
            bytes.set_len(written);
            Ok(Self(bytes))
        }
    }
}

/// The JSON, the heap cost, and the bulk. `js/channel.ts` reads these.
pub type Reply = (String, f64, Vec<Text>, Option<Uint32Array>, Option<Buffer>);

pub fn reply(Message { fields, rows, bytes }: Message, has_external_strings: bool) -> Reply {
    let cost = (rows.heap_cost() + fields.len()) as f64;
    let text = |text: JsText| Text { is_external: has_external_strings && text.memory() >= LEAST_EXTERNAL_BYTES, text };
    let numbers = (!rows.numbers.is_empty()).then(|| Uint32Array::new(rows.numbers));
    (fields, cost, rows.blocks.into_iter().map(text).collect(), numbers, bytes.map(Buffer::from))
}

pub struct Text {
    text: JsText,
    is_external: bool,
}

impl ToNapiValue for Text {
    unsafe fn to_napi_value(raw_env: sys::napi_env, Self { text, is_external }: Self) -> napi::Result<sys::napi_value> {
        let env = Env::from_raw(raw_env);
        match &text {
            JsText::Ascii(bytes) if !is_external => return Ok(env.create_string_latin1(bytes)?.raw()),
            JsText::Utf16(units) if !is_external => return Ok(env.create_string_utf16(units)?.raw()),
            _ => {}
        }
        // The napi crate offers these calls only with a feature that crashes Node 20.4–20.17 and 22.0–22.6.
        let (mut string, mut was_copied, len) = (ptr::null_mut(), false, text.units() as isize);
        let owner = Box::into_raw(Box::new(text));
        // SAFETY: the characters lie in `owner`, which only `free_text` drops, once the runtime is done with them.
        let status = unsafe {
            match &*owner {
                JsText::Ascii(bytes) => napi_sys::node_api_create_external_string_latin1(
                    raw_env,
                    bytes.as_ptr().cast(),
                    len,
                    Some(free_text),
                    owner.cast(),
                    &mut string,
                    &mut was_copied,
                ),
                JsText::Utf16(units) => napi_sys::node_api_create_external_string_utf16(
                    raw_env,
                    units.as_ptr(),
                    len,
                    Some(free_text),
                    owner.cast(),
                    &mut string,
                    &mut was_copied,
                ),
            }
        };
        check_status!(status).map(|()| string)
    }
}

unsafe extern "C" fn free_text(_: napi_sys::node_api_basic_env, _: *mut c_void, owner: *mut c_void) {
    // SAFETY: `owner` came from `Box::into_raw`, and the runtime calls this once.
    drop(unsafe { Box::from_raw(owner.cast::<JsText>()) });
}

/// The means to resolve one promise.
pub struct Deferred(sys::napi_deferred);

// SAFETY: other threads only carry it. Using it takes the `Env` of the thread that made it.
unsafe impl Send for Deferred {}

impl Deferred {
    /// The napi crate's own deferred makes a threadsafe function for each promise, which costs more than a small read.
    pub fn new(env: &Env) -> napi::Result<(Self, sys::napi_value)> {
        let (mut deferred, mut promise) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: `env` is this thread's, and both pointers are to locals.
        check_status!(unsafe { sys::napi_create_promise(env.raw(), &mut deferred, &mut promise) })?;
        Ok((Self(deferred), promise))
    }

    pub fn resolve(self, env: &Env, value: impl ToNapiValue) -> napi::Result<()> {
        // SAFETY: it is taken by value, so it is resolved once, and each channel carries only its own thread's.
        check_status!(unsafe {
            sys::napi_resolve_deferred(env.raw(), self.0, ToNapiValue::to_napi_value(env.raw(), value)?)
        })
    }
}
