//! The only code that knows N-API. It converts values and moves them between threads, and decides nothing.

mod channel;
mod message;

use napi_derive::napi;

use crate::engine::Engine;
use crate::error::Error;
use crate::scope::{self, Rules};

fn throw(error: impl ToString) -> napi::Error {
    napi::Error::from_reason(error.to_string())
}

/// One rules object of the provider, for when JS calls its `isDenied` directly.
#[napi]
pub struct DenyRules(Rules);

#[napi]
impl DenyRules {
    #[napi(constructor, catch_unwind)]
    pub fn new(config: String) -> napi::Result<Self> {
        let config = serde_json::from_str(&config).map_err(throw)?;
        Rules::new(&config, &Engine::shared().cache).map(Self).map_err(|error: Error| throw(error.message))
    }

    #[napi(catch_unwind)]
    pub fn denies(&self, path: String) -> napi::Result<bool> {
        self.0.denies(path.as_bytes()).map_err(|error| throw(error.message))
    }
}

/// Every path that a patch names, or none if it is malformed.
#[napi(catch_unwind)]
pub fn patch_paths(patch: String) -> Vec<String> {
    let paths = crate::write::tools::apply_patch::paths(patch.as_bytes());
    paths.iter().map(|path| String::from_utf8_lossy(path).into_owned()).collect()
}

#[napi]
pub fn default_denied_patterns() -> Vec<&'static str> {
    scope::DEFAULT_PATTERNS.to_vec()
}

/// Waits for the changes that have begun, and lets no more begin.
#[napi]
pub fn finish_changes() {
    Engine::shared().commits.finish();
}
