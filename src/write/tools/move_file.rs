//! `move_file`.

use std::io::ErrorKind;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spelling;
use crate::answer::Answer;
use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::operation::Operation;
use crate::os::Kind;
use crate::path::names_folder;
use crate::scope::{Links, WritablePath};
use crate::write::{Change, Changing, Inventory, Plan};

#[derive(Deserialize, JsonSchema, Serialize)]
pub struct MoveFile {
    source: String,
    destination: String,
}

impl Operation for MoveFile {
    type Output = Self;

    fn paths(&self) -> Vec<Vec<u8>> {
        vec![self.source.clone().into(), self.destination.clone().into()]
    }
}

impl Changing for MoveFile {
    type Targets<'a> = [WritablePath; 2];
    type Report = Answer<Self>;

    fn targets(&self, call: &Call) -> Result<[WritablePath; 2]> {
        let from = call.scope.resolve_for_change(self.source.as_bytes(), Links::Keep)?;
        let spelled = self.destination.as_bytes();
        // As for `mv`, a folder takes a free name that ends in a slash.
        let is_free = || call.scope.resolve(spelled, Links::Keep).is_ok_and(|path| path.kind().is_none());
        let is_renamed = !names_folder(spelled) || (from.kind() == Some(Kind::Directory) && is_free());
        let destination =
            if is_renamed { spelled.to_vec() } else { spelling::destination(spelled, from.given().name()) };
        let to = call.scope.resolve_for_change(&destination, Links::Keep)?;
        let kind = call.scope.existing(&from)?.kind;
        super::refuse_root(call, &from)?;
        spelling::refuse_file_as_folder(self.source.as_bytes(), &from, false)?;
        spelling::refuse_contents(&self.source, &from)?;
        spelling::refuse_misspelled(call, spelled, &to)?;
        if from.real() != to.real() && from.real().holds(to.real()) {
            let message = format!("{} cannot be moved into itself.", from.given());
            return Err(Error::invalid(Reason::InvalidPath, message).at(from.given()));
        }
        // Everything in a folder must be allowed both where it is and where it would be.
        if kind == Kind::Directory && call.scope.is_restricted() {
            call.scope.check_as_folder(&to)?;
            Inventory::take(call, &from, Some(&to))?;
        }
        Ok([from, to])
    }

    fn plan(&self, call: &Call, [from, to]: [WritablePath; 2]) -> Result<(Plan, Answer<Self>)> {
        let to = match to.occupant()? {
            None => to,
            Some(_) => from.respelled_as(&to).ok_or_else(|| already_exists(&from, &to))?,
        };
        let answer = call.budget.fit(&Self { source: from.given().shown(), destination: to.given().shown() })?;
        Ok((Change::Update { path: from, to: Some(Box::new(to)), rewrite: None, permissions: None }.into(), answer))
    }
}

fn already_exists(from: &WritablePath, to: &WritablePath) -> Error {
    let message = match to.kind() {
        _ if from.is_same_entry(to) => format!("{} is the source itself, so there is nothing to move.", to.given()),
        Some(Kind::Directory) => {
            format!("{} already exists. To move into that folder, end its path with a slash.", to.given())
        }
        _ => return Error::io(&ErrorKind::AlreadyExists.into(), to.given()),
    };
    Error::invalid(Reason::AlreadyExists, message).at(to.given())
}
