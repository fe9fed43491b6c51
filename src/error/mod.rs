//! The one error type. A model reads the message, so it names the cause and the next thing to try.

mod reason;

use std::fmt::Display;
use std::io::{self, ErrorKind};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

pub use self::reason::Reason;
use crate::json::{json_len, json_prefix, to_json};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    ValidationFailed,
    PermissionDenied,
    ResourceNotFound,
    ResourceExhausted,
    Aborted,
    ExecutionError,
    InternalError,
}

#[derive(Clone, Debug, JsonSchema, Serialize)]
pub struct Error {
    pub code: Code,
    pub message: String,
    details: Box<Details>,
}

#[derive(Clone, Debug, JsonSchema, Serialize)]
struct Details {
    reason: Reason,
    #[serde(flatten)]
    facts: Map<String, Value>,
}

impl Error {
    pub fn new(code: Code, reason: Reason, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: Box::new(Details { reason, facts: Map::new() }) }
    }

    pub fn invalid(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(Code::ValidationFailed, reason, message)
    }

    pub fn denied(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(Code::PermissionDenied, reason, message)
    }

    pub fn aborted() -> Self {
        Self::new(Code::Aborted, Reason::Aborted, "The call was aborted, and changed nothing.")
    }

    pub fn panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let cause = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        Self::new(Code::InternalError, Reason::Panic, format!("Internal error: {}.", cause.unwrap_or("unknown cause")))
    }

    pub fn content_changed(path: &impl Display) -> Self {
        Self::invalid(
            Reason::ContentChanged,
            format!("{path} has changed since it was read. Read it again, then retry."),
        )
        .at(path)
    }

    pub fn git_unsupported(problem: impl Display) -> Self {
        Self::new(
            Code::ExecutionError,
            Reason::GitUnsupported,
            format!("{problem}. Use git itself for this repository."),
        )
    }

    pub fn git_curable(problem: impl Display, command: &str) -> Self {
        Self::new(Code::ExecutionError, Reason::GitUnsupported, format!("{problem}. This cures it: {command}"))
    }

    pub fn io(error: &io::Error, path: &impl Display) -> Self {
        let (code, reason) = classify(error);
        let message = match error.kind() {
            ErrorKind::NotFound => format!("Not found: {path}."),
            ErrorKind::NotADirectory => format!("Not found: {path}. A part of that path is a file, not a folder."),
            ErrorKind::AlreadyExists => format!("{path} already exists. Choose another name, or delete it first."),
            ErrorKind::PermissionDenied => format!("The operating system refused access to {path}: {error}."),
            _ => format!("Could not access {path}: {error}."),
        };
        Self::new(code, reason, message).at(path)
    }

    /// Cuts the message, and then the lists among the details, to fit `budget` bytes of JSON. The cause always stays.
    pub fn within(mut self, budget: Option<usize>) -> Self {
        const LEAST_KEPT: usize = 300;
        let excess = |error: &Self| {
            (r#"{"success":false,"error":}"#.len() + to_json(error).len()).saturating_sub(budget.unwrap_or(usize::MAX))
        };
        if excess(&self) > json_len(&self.message).saturating_sub(LEAST_KEPT) {
            self.details.facts.retain(|_, fact| !fact.is_array());
        }
        let kept = json_len(&self.message).saturating_sub(excess(&self) + "…".len()).max(LEAST_KEPT);
        if excess(&self) > 0 && kept < json_len(&self.message) {
            self.message = format!("{}…", json_prefix(&self.message, kept));
        }
        self
    }

    pub fn reason(&self) -> Reason {
        self.details.reason
    }

    /// The path that it is about, as shown.
    pub fn path(&self) -> Option<&str> {
        self.details.facts.get("path")?.as_str()
    }

    /// Whether the scope refused the path, as opposed to the system.
    pub fn is_withheld(&self) -> bool {
        matches!(self.reason(), Reason::OutsideScope | Reason::DeniedByRule | Reason::ProtectedPath)
    }

    pub fn with(mut self, key: &str, fact: impl Into<Value>) -> Self {
        self.details.facts.insert(key.into(), fact.into());
        self
    }

    pub fn at(self, path: &impl Display) -> Self {
        self.with("path", path.to_string())
    }

    pub fn advise(mut self, advice: &str) -> Self {
        self.message.push(' ');
        self.message.push_str(advice);
        self
    }
}

pub fn is_out_of_handles(error: &io::Error) -> bool {
    classify(error).1 == Reason::TooManyOpenFiles
}

fn classify(error: &io::Error) -> (Code, Reason) {
    #[cfg(unix)]
    if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) {
        return (Code::ResourceExhausted, Reason::TooManyOpenFiles);
    }
    match error.kind() {
        ErrorKind::NotFound => (Code::ResourceNotFound, Reason::NotFound),
        ErrorKind::NotADirectory => (Code::ResourceNotFound, Reason::NotADirectory),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => (Code::PermissionDenied, Reason::OsDenied),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => (Code::ResourceExhausted, Reason::DiskFull),
        ErrorKind::FileTooLarge => (Code::ResourceExhausted, Reason::FileSizeLimit),
        ErrorKind::OutOfMemory => (Code::ResourceExhausted, Reason::OutOfMemory),
        ErrorKind::AlreadyExists => (Code::ValidationFailed, Reason::AlreadyExists),
        ErrorKind::DirectoryNotEmpty => (Code::ValidationFailed, Reason::NotEmpty),
        ErrorKind::InvalidFilename => (Code::ValidationFailed, Reason::InvalidPath),
        _ => (Code::ExecutionError, Reason::IoError),
    }
}

pub trait IoContext<T> {
    /// Names the path that the failed system call was about.
    fn at(self, path: &impl Display) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, path: &impl Display) -> Result<T> {
        self.map_err(|error| Error::io(&error, path))
    }
}
