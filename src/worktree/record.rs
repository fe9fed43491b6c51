//! The two stored formats: the binding that the host keeps, and the ownership record that proves it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::discovery::read_control_file;
use crate::error::{Error, Reason, Result};
use crate::path::AbsPath;

pub const SCHEMA_VERSION: u32 = 1;
/// The record's name in git's administrative folder.
pub const RECORD_IN_GIT: &[u8] = b"makaio-owner.json";

#[derive(Clone, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Binding {
    pub schema_version: u32,
    pub id: String,
    pub directory: String,
    pub source: String,
    pub git_directory: String,
    pub base_commit: String,
    pub branch: String,
}

#[derive(Clone, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Record {
    pub schema_version: u32,
    pub state: State,
    pub binding: Binding,
    /// Of the checkout, once it exists.
    pub directory_identity: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Pending,
    Ready,
}

pub fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

/// The name of its branch, and of its administrative folder.
pub fn name_of(id: &str) -> String {
    format!("makaio-{id}")
}

pub fn not_owned(why: &str) -> Error {
    Error::denied(
        Reason::InvalidBinding,
        format!("The binding is not that of a worktree under this state root: {why}."),
    )
}

impl Binding {
    pub fn common(&self) -> Result<AbsPath> {
        AbsPath::parse(self.git_directory.as_bytes())
    }

    pub fn admin(&self) -> Result<AbsPath> {
        Ok(self.common()?.join(b"worktrees").join(name_of(&self.id).as_bytes()))
    }

    /// Where the administrative folder is while it is incomplete, so that git never sees it so.
    pub fn admin_aside(&self) -> Result<AbsPath> {
        Ok(self.common()?.join(format!("{}.tmp", name_of(&self.id)).as_bytes()))
    }

    pub fn branch_ref(&self) -> String {
        format!("refs/heads/{}", name_of(&self.id))
    }

    /// Keeps the base from `git gc`.
    pub fn pin_ref(&self) -> String {
        format!("refs/makaio/{}", self.id)
    }

    pub fn base(&self) -> Result<gix::ObjectId> {
        gix::ObjectId::from_hex(self.base_commit.as_bytes()).map_err(|_| not_owned("its base is no commit id"))
    }
}

impl Record {
    pub fn read(path: &AbsPath) -> Result<Option<Self>> {
        let parse = |bytes: Vec<u8>| {
            serde_json::from_slice::<Self>(&bytes).ok().filter(|record| record.schema_version == SCHEMA_VERSION)
        };
        let unreadable = || not_owned(&format!("its record {path} is damaged, or from a later version"));
        read_control_file(path)?.map(|bytes| parse(bytes).ok_or_else(unreadable)).transpose()
    }
}
