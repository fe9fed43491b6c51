//! Every operation by name: which paths it queues on, and which function performs it.

use serde::Deserialize;

use crate::answer::Answer;
use crate::call::Call;
use crate::error::Result;
use crate::{read, write};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    ReadFile(read::file::Input),
    ListDirectory(read::list::Input),
    WriteFile(write::file::Input),
    DeleteFile(write::delete_file::Input),
}

/// How an operation shares the process with others.
pub struct Footprint {
    pub paths: Vec<Vec<u8>>,
    pub is_change: bool,
    /// Whether it may run long, and so must not hold up work on single files.
    pub is_long: bool,
}

impl Operation {
    pub fn footprint(&self) -> Footprint {
        let on = |path: &String, is_change| Footprint { paths: vec![path.clone().into()], is_change, is_long: false };
        match self {
            Self::ReadFile(input) => on(&input.path, false),
            Self::ListDirectory(input) => Footprint { is_long: input.recursive, ..on(&input.path, false) },
            Self::WriteFile(input) => on(&input.path, true),
            Self::DeleteFile(input) => on(&input.path, true),
        }
    }

    /// `payload` is the input's bulk, which crosses from JS beside the JSON.
    pub fn run(self, call: &Call, payload: &[u8]) -> Result<Answer> {
        match self {
            Self::ReadFile(input) => read::file::run(call, input),
            Self::ListDirectory(input) => read::list::run(call, input),
            Self::WriteFile(input) => write::file::run(call, input, payload),
            Self::DeleteFile(input) => write::delete_file::run(call, input),
        }
    }
}
