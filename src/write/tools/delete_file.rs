//! `delete_file`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::error::Result;
use crate::operation::{Operation, one_path};
use crate::scope::{Links, WritablePath, require_file};
use crate::write::{Change, Changing, Plan};

#[derive(Deserialize, JsonSchema)]
pub struct DeleteFile {
    path: String,
}

#[derive(JsonSchema, Serialize)]
pub struct Output {
    path: String,
}

impl Operation for DeleteFile {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        one_path(&self.path)
    }
}

impl Changing for DeleteFile {
    type Targets<'a> = [WritablePath; 1];
    type Report = Answer<Output>;

    fn targets(&self, call: &Call) -> Result<[WritablePath; 1]> {
        let path = call.scope.resolve_for_change(self.path.as_bytes(), Links::Keep)?;
        require_file(&call.scope.existing(&path)?, path.given())?;
        super::spelling::refuse_file_as_folder(self.path.as_bytes(), &path, false).map(|()| [path])
    }

    fn plan(&self, call: &Call, [path]: [WritablePath; 1]) -> Result<(Plan, Answer<Output>)> {
        let answer = call.budget.fit(&Output { path: path.given().shown() })?;
        Ok((Change::Remove { path, was_read: false }.into(), answer))
    }
}
