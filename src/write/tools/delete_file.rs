//! `delete_file`.

use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::error::Result;
use crate::scope::{Intent, Links, require_file};
use crate::write::{Change, commit};

#[derive(Deserialize)]
pub struct Input {
    pub path: String,
}

#[derive(Serialize)]
struct Output {
    path: String,
}

pub fn run(call: &Call, input: Input) -> Result<Answer> {
    let mut places = [call.scope.resolve(input.path.as_bytes(), Links::Keep, Intent::Change)?];
    require_file(&call.scope.existing(&places[0])?, &places[0].given)?;
    let _lock = crate::write::lock(call, &mut places)?;
    let [resolved] = &places;
    require_file(&resolved.stat()?, &resolved.given)?;
    let answer = call.budget.fit(&Output { path: resolved.given.shown() })?;
    commit(&[Change::Remove { resolved, was_read: false }], call).map(|()| answer)
}
