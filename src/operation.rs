//! How a tool, or a call of the host API, declares itself.
//!
//! The type that implements [`Operation`] is its input. It also implements [`Run`], or `write::Changing` if it changes
//! files. Its order among calls, its paths for approval, its preview and its TS types all follow from that.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::answer::Answer;
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::Result;

pub trait Operation: DeserializeOwned + JsonSchema + Send + 'static {
    type Output: JsonSchema;

    /// Whether its paths lie in its payload, which is too much work to parse on the JS thread.
    const HAS_PATHS_IN_PAYLOAD: bool = false;

    /// Every path that it uses, absolute or relative to the working folder.
    fn paths(&self) -> Vec<Vec<u8>>;

    /// The paths that it takes its turn on, if it may touch more than it names.
    fn claimed_paths(&self) -> Vec<Vec<u8>> {
        self.paths()
    }

    fn lane(&self) -> Lane {
        Lane::Quick
    }

    /// The field that may be large, and so crosses from JS beside the JSON.
    fn payload(&mut self) -> Option<&mut Payload> {
        None
    }

    /// The numbers that the shim needs to read its rows, by their names there.
    fn constants() -> Vec<(&'static str, serde_json::Value)> {
        Vec::new()
    }
}

/// An operation that has no plan.
pub trait Run: Operation {
    const MODE: Mode;
    /// Whether it is first tried on the JS thread. It must change nothing, and do little for a small file.
    const MAY_RUN_AT_ONCE: bool = false;

    fn run(&self, call: &Call) -> Result<Answer<Self::Output>>;
}

#[derive(Clone, Default)]
pub struct Payload(pub Arc<Vec<u8>>);

impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(Arc::new(text.into_bytes())))
    }
}

impl JsonSchema for Payload {
    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// The paths of an operation that names just one.
pub fn one_path(path: &str) -> Vec<Vec<u8>> {
    vec![path.into()]
}

/// The paths of an operation that looks in the working folder unless it is told otherwise.
pub fn path_or_cwd(path: Option<&str>) -> Vec<Vec<u8>> {
    one_path(path.filter(|path| !path.is_empty()).unwrap_or("."))
}
