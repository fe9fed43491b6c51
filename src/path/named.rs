//! A relative path as it crosses to and from JS, exact even when it is not UTF-8.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Reason, Result};

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Named {
    #[serde(default)]
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes_base64: Option<String>,
}

/// A bare string, if that is exact.
#[derive(JsonSchema, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum ShortPath {
    Text(String),
    Bytes { path: String, bytes_base64: String },
}

impl Named {
    pub fn new(bytes: &[u8]) -> Self {
        let bytes_base64 = str::from_utf8(bytes).is_err().then(|| base64_simd::STANDARD.encode_to_string(bytes));
        Self { path: String::from_utf8_lossy(bytes).into_owned(), bytes_base64 }
    }

    pub fn into_shortest(self) -> ShortPath {
        match self.bytes_base64 {
            None => ShortPath::Text(self.path),
            Some(bytes_base64) => ShortPath::Bytes { path: self.path, bytes_base64 },
        }
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        let Some(encoded) = &self.bytes_base64 else { return Ok(self.path.clone().into()) };
        base64_simd::STANDARD
            .decode_to_vec(encoded)
            .map_err(|_| Error::invalid(Reason::InvalidPath, "bytesBase64 is not valid base64."))
    }
}
