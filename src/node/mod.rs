//! The only code that knows N-API. It converts values and moves them between threads, and decides nothing.

mod channel;
mod values;

use napi::bindgen_prelude::{Function, JsObjectValue, Object};
use napi::{Env, sys};
use napi_derive::napi;
use serde_json::json;

use self::channel::Channel;
use self::values::{Bytes, Deferred, Reply};
use crate::catalog::OPERATIONS;
use crate::dispatch::schema_of;
use crate::engine::Engine;
use crate::error::{Code, Error, Reason};
use crate::job::Settings;
use crate::scope::{self, Rules};
use crate::{answer, clock, write};

/// Returns this JS thread's own function for each operation, and `abort` and `hold`.
///
/// An operation takes a call's id, its input and its settings as JSON, and its payload. It returns a promise that
/// never rejects: a failure is the error's JSON. `atOnce` holds the reads that can be tried without a thread hop.
#[napi(catch_unwind)]
pub fn connect<'env>(
    env: &'env Env,
    listener: Function<(), Option<String>>,
    has_external_strings: bool,
) -> napi::Result<Object<'env>> {
    let channel = Channel::new(env, listener, has_external_strings)?;
    let mut functions = Object::new(env)?;
    for declaration in OPERATIONS {
        let channel = channel.clone();
        let function =
            env.create_function_from_closure::<(), sys::napi_value, _>(declaration.name, move |context| {
                let (id, input, settings, payload) = context.args::<(u32, String, String, Option<Bytes>)>()?;
                let settings = channel.settings(settings).map_err(throw)?;
                let (deferred, promise) = Deferred::new(context.env)?;
                match declaration.task(&input, payload.map(|bytes| bytes.0), settings.is_preview) {
                    Ok(task) => channel.start(id, deferred, task, settings),
                    Err(error) => channel.settle(id, deferred, Err(error)),
                }
                Ok(promise)
            })?;
        functions.set_named_property(declaration.name, function)?;
    }
    let mut at_once = Object::new(env)?;
    for declaration in OPERATIONS.iter().filter(|declaration| declaration.may_run_at_once) {
        let channel = channel.clone();
        let function = env.create_function_from_closure::<(), Option<Reply>, _>(declaration.name, move |context| {
            let (input, settings) = context.args::<(String, String)>()?;
            let settings = channel.settings(settings).map_err(throw)?;
            let task = declaration.task(&input, None, settings.is_preview).ok();
            Ok(task.and_then(|task| channel.run_at_once(&*task, &settings)))
        })?;
        at_once.set_named_property(declaration.name, function)?;
    }
    functions.set_named_property("atOnce", at_once)?;
    let aborting = channel.clone();
    let abort = env.create_function_from_closure::<(), (), _>("abort", move |context| {
        context.first_arg().map(|id| aborting.abort(id))
    })?;
    let hold = env.create_function_from_closure::<(), (), _>("hold", move |context| {
        context.first_arg().map(|is_held| channel.hold(context.env, is_held))
    })?;
    functions.set_named_property("abort", abort)?;
    functions.set_named_property("hold", hold)?;
    Ok(functions)
}

/// What the build makes `js/generated.ts` from.
#[napi(catch_unwind)]
pub fn declarations() -> String {
    let operations: Vec<_> =
        OPERATIONS.iter().map(|declaration| (declaration.name, (declaration.describe)())).collect();
    let types = json!({
        "ErrorCode": schema_of::<Code>(false),
        "Reason": schema_of::<Reason>(false),
        "Settings": schema_of::<Settings>(true),
        "Preview": schema_of::<write::Preview>(false),
    });
    json!({ "operations": operations, "types": types, "constants": [("WIDE", answer::WIDE)] }).to_string()
}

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

/// The paths that the operation `name` would use, given its text fields as JSON.
#[napi(catch_unwind)]
pub fn paths_of(name: String, fields: String, payload: Option<Bytes>) -> napi::Result<Vec<String>> {
    let declaration =
        OPERATIONS.iter().find(|declaration| declaration.name == name).ok_or_else(|| throw("no such tool"))?;
    let paths = declaration.paths(serde_json::from_str(&fields).map_err(throw)?, payload.map(|bytes| bytes.0));
    Ok(paths.iter().map(|path| String::from_utf8_lossy(path).into_owned()).collect())
}

#[napi]
pub fn default_denied_patterns() -> Vec<String> {
    scope::DEFAULT_PATTERNS.clone()
}

/// For the package's own tests, which reach it through the binary. The package does not export it.
#[napi]
pub fn skip_time(milliseconds: f64) {
    clock::skip(milliseconds as i128 * clock::MILLISECOND);
}

/// Waits for the changes that have begun, and lets no more begin.
#[napi]
pub fn finish_changes() {
    Engine::shared().commits.finish();
}
