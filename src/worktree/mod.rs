//! Isolated git checkouts under the host's state folder.
//!
//! `store` keeps the ownership records and their locks. `create`, `capture` and `remove` are the operations,
//! and `cleanup` takes away whatever a removal or an interrupted creation has left.

mod capture;
mod checkout;
mod cleanup;
mod create;
mod record;
mod refs;
mod remove;
mod store;

use serde::Deserialize;

pub use self::record::Binding;
use self::record::not_owned;
use self::store::Store;
use crate::answer::Answer;
use crate::call::Call;
use crate::error::Result;
use crate::path::AbsPath;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Input {
    state_root: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Action {
    Open,
    Create { source: String, base: Option<String> },
    Reopen { binding: Binding },
    List,
    Capture { binding: Binding },
    Remove { binding: Binding, captured_digest: Option<String>, force: bool },
}

pub fn run(call: &Call, input: Input) -> Result<Answer> {
    let store = Store::open(&AbsPath::parse(input.state_root.as_bytes())?)?;
    if matches!(input.action, Action::Open | Action::Create { .. } | Action::List) {
        cleanup::sweep(call, &store)?;
    }
    match input.action {
        Action::Open => Ok(Answer::new(&())),
        Action::Create { source, base } => Ok(Answer::new(&create::run(call, &store, &source, base.as_deref())?)),
        Action::Reopen { binding } => store.verify(&binding).map(|_| Answer::new(&binding)),
        Action::List => Ok(Answer::new(&store.bindings()?)),
        Action::Capture { binding } => capture::run(call, &store, &binding),
        Action::Remove { binding, captured_digest, force } => {
            remove::run(call, &store, &binding, captured_digest.as_deref(), force).map(|()| Answer::new(&()))
        }
    }
}

/// Checks that `binding` is the record, under `state_root`, of the checkout at `directory`.
pub fn verify_checkout(state_root: Option<&AbsPath>, binding: &Binding, directory: &AbsPath) -> Result<()> {
    let store = Store::at(state_root.ok_or_else(|| not_owned("it was given without its stateRoot"))?);
    if store.verify(binding)?.root == *directory { Ok(()) } else { Err(not_owned("it is for another folder")) }
}
