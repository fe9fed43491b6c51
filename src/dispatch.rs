//! Turns an operation's declaration into what the engine runs and what the build checks.

use std::sync::Arc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::answer::{Answer, Message};
use crate::call::Call;
use crate::engine::{Claim, Lane, Mode};
use crate::error::{Error, Reason, Result};
use crate::operation::{Operation, Run};
use crate::path::AbsPath;
use crate::write::{self, Changing, Outcome};

/// Takes the input, the payload, and whether a preview is wanted.
type Parser = fn(&str, Option<Vec<u8>>, bool) -> Result<Box<dyn Task>>;

pub struct Declaration {
    pub name: &'static str,
    pub may_run_at_once: bool,
    parse: Parser,
    pub describe: fn() -> Description,
}

#[derive(Serialize)]
pub struct Description {
    input: Schema,
    output: Schema,
    constants: Vec<(&'static str, Value)>,
}

pub const fn running<T: Run>(name: &'static str) -> Declaration {
    let parse = |input: &str, payload, is_preview| match is_preview {
        true => Err(Error::invalid(Reason::InvalidInput, "This tool changes nothing, so it has no preview.")),
        false => Ok(Box::new(Running::<T>(parse(input, payload)?)) as Box<dyn Task>),
    };
    Declaration { name, may_run_at_once: T::MAY_RUN_AT_ONCE, parse, describe: describe::<T> }
}

pub const fn changing<T: Operation + Changing<Report = Answer<T::Output>>>(name: &'static str) -> Declaration {
    let parse = |input: &str, payload, is_preview| {
        Ok(Box::new(Planned::<T> { operation: parse(input, payload)?, is_preview }) as _)
    };
    Declaration { name, may_run_at_once: false, parse, describe: describe::<T> }
}

fn parse<T: Operation>(input: &str, payload: Option<Vec<u8>>) -> Result<T> {
    let invalid = |error| Error::invalid(Reason::InvalidInput, format!("Invalid call: {error}."));
    let mut operation: T = serde_json::from_str(input).map_err(invalid)?;
    if let (Some(field), Some(bytes)) = (operation.payload(), payload) {
        field.0 = Arc::new(bytes);
    }
    Ok(operation)
}

fn describe<T: Operation>() -> Description {
    Description { input: schema_of::<T>(true), output: schema_of::<T::Output>(false), constants: T::constants() }
}

pub fn schema_of<T: JsonSchema>(is_input: bool) -> Schema {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    (if is_input { settings.for_deserialize() } else { settings.for_serialize() })
        .into_generator()
        .into_root_schema_for::<T>()
}

impl Declaration {
    pub fn task(&self, input: &str, payload: Option<Vec<u8>>, is_preview: bool) -> Result<Box<dyn Task>> {
        (self.parse)(input, payload, is_preview)
    }

    /// The paths that a call with these text fields would use. A host may ask before the input is complete, so a
    /// missing field counts as empty, and an empty path as none.
    pub fn paths(&self, mut fields: Map<String, Value>, payload: Option<Vec<u8>>) -> Vec<Vec<u8>> {
        let schema = (self.describe)().input;
        let declared = |name: &str| schema.get("properties").and_then(|properties| properties.get(name));
        let takes_any_text =
            |field: &Value| field.get("enum").is_none() && field["type"].to_string().contains("string");
        fields.retain(|name, _| declared(name).is_some_and(takes_any_text));
        for name in schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str) {
            fields.entry(name).or_insert("".into());
        }
        let task = self.task(&Value::from(fields).to_string(), payload, false);
        task.iter().flat_map(|task| task.paths()).filter(|path| !path.is_empty()).collect()
    }
}

/// An operation with its input, whatever its type.
pub trait Task: Send {
    fn lane(&self) -> Lane;
    fn has_paths_in_payload(&self) -> bool;
    fn paths(&self) -> Vec<Vec<u8>>;
    fn claim(&self, cwd: &AbsPath) -> Claim;
    fn run(&self, call: &Call) -> Result<Outcome<Message>>;
}

/// A path that is not valid claims nothing, since the call will fail on it.
fn claim(operation: &impl Operation, mode: Mode, cwd: &AbsPath) -> Claim {
    Claim::new(mode, operation.claimed_paths().iter().filter_map(|path| cwd.resolve(path).ok()))
}

struct Running<T>(T);

impl<T: Run> Task for Running<T> {
    fn lane(&self) -> Lane {
        self.0.lane()
    }

    fn has_paths_in_payload(&self) -> bool {
        T::HAS_PATHS_IN_PAYLOAD
    }

    fn paths(&self) -> Vec<Vec<u8>> {
        self.0.paths()
    }

    fn claim(&self, cwd: &AbsPath) -> Claim {
        claim(&self.0, T::MODE, cwd)
    }

    fn run(&self, call: &Call) -> Result<Outcome<Message>> {
        self.0.run(call).map(|answer| Outcome::Done(answer.message))
    }
}

struct Planned<T> {
    operation: T,
    is_preview: bool,
}

impl<T: Operation + Changing<Report = Answer<T::Output>>> Task for Planned<T> {
    fn lane(&self) -> Lane {
        self.operation.lane()
    }

    fn has_paths_in_payload(&self) -> bool {
        T::HAS_PATHS_IN_PAYLOAD
    }

    fn paths(&self) -> Vec<Vec<u8>> {
        self.operation.paths()
    }

    fn claim(&self, cwd: &AbsPath) -> Claim {
        let only_looks = self.is_preview || self.operation.is_dry_run();
        claim(&self.operation, if only_looks { Mode::Read } else { Mode::Change }, cwd)
    }

    fn run(&self, call: &Call) -> Result<Outcome<Message>> {
        match self.is_preview {
            true => Ok(write::preview(call, &self.operation)?.map(|answer| answer.message)),
            false => Ok(write::execute(call, &self.operation)?.map(|answer| answer.message)),
        }
    }
}
