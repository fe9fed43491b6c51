//! `delete_file`.

use serde::{Deserialize, Serialize};

use super::{Change, Lock, commit};
use crate::answer::Answer;
use crate::call::Call;
use crate::error::Result;
use crate::scope::{Intent, Links, require_file};

#[derive(Deserialize)]
pub struct Input {
    pub path: String,
}

#[derive(Serialize)]
struct Output {
    path: String,
}

pub fn run(call: &Call, input: Input) -> Result<Answer> {
    let mut places = [call.scope.place(input.path.as_bytes(), Links::Keep, Intent::Change)?];
    require_file(&call.scope.existing(&places[0])?, &places[0].given)?;
    let _lock = Lock::exclusive(&mut places, &call.cancel)?;
    let [place] = &places;
    require_file(&place.stat()?, &place.given)?;
    let answer = call.room.fit(&Output { path: place.given.shown() })?;
    commit(&[Change::Remove { place, was_read: false }], &call.cancel).map(|()| answer)
}
