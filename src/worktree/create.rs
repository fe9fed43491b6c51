//! `worktrees.create`. The record comes first, so whatever a dying process leaves can be found and cleared.

use schemars::JsonSchema;
use serde::Deserialize;

use super::checkout::Checkout;
use super::cleanup;
use super::record::{Binding, RECORD_IN_GIT, Record, SCHEMA_VERSION, State, name_of};
use super::refs::{add_ref, publish};
use super::store::{Worktrees, identity_of};
use crate::answer::Answer;
use crate::call::Call;
use crate::discovery::Layout;
use crate::engine::{self, Lane};
use crate::error::{Error, Reason, Result};
use crate::git::repository::Repository;
use crate::json::to_json;
use crate::operation::{Operation, Run};
use crate::scope::{Links, host};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Create {
    state_root: String,
    source: String,
    base: Option<String>,
}

impl Operation for Create {
    type Output = Binding;

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }

    fn lane(&self) -> Lane {
        Lane::Waiting
    }
}

impl Run for Create {
    const MODE: engine::Mode = engine::Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Binding>> {
        let store = Worktrees::open(&self.state_root)?;
        cleanup::sweep(call, &store)?;
        Ok(Answer::new(&create(call, &store, &self.source, self.base.as_deref())?))
    }
}

fn create(call: &Call, store: &Worktrees, source: &str, base: Option<&str>) -> Result<Binding> {
    let source = call.scope.resolve(source.as_bytes(), Links::Follow)?;
    source.require_folder()?;
    let repository = Repository::open(Layout::discover(source.real(), &call.scope)?)?;
    if base.is_none() && repository.head()?.commit.is_none() {
        return Err(Error::invalid(Reason::InvalidBase, format!("{} has no commit to start from.", source.given())));
    }
    let commit = repository.commit_named(base.unwrap_or("HEAD"))?;
    let checkout = Checkout::prepare(call, &repository, commit)?;

    let id = uuid::Uuid::new_v4().simple().to_string();
    let binding = Binding {
        schema_version: SCHEMA_VERSION,
        directory: store.path(&id, "").exact()?,
        source: repository.layout.root.exact()?,
        git_directory: repository.layout.common.exact()?,
        base_commit: commit.to_string(),
        branch: name_of(&id),
        id,
    };
    let _lock = store.lock(&binding.id, &call.cancel)?;
    let pending = Record { schema_version: SCHEMA_VERSION, state: State::Pending, binding, directory_identity: None };
    match store.save(&pending).and_then(|()| build(call, store, checkout, &pending)) {
        Ok(()) => Ok(pending.binding),
        Err(error) => cleanup::clear(call, store, &pending).and(Err(error)),
    }
}

fn build(call: &Call, store: &Worktrees, checkout: Checkout, pending: &Record) -> Result<()> {
    let binding = &pending.binding;
    let (root, aside, admin) = (store.path(&binding.id, ""), binding.admin_aside()?, binding.admin()?);
    for folder in [&root, &aside] {
        host::create_folder(folder)?;
    }
    let ready = Record { state: State::Ready, directory_identity: Some(identity_of(&root)?), ..pending.clone() };
    for name in [binding.pin_ref(), binding.branch_ref()] {
        add_ref(binding, &aside, &name, &binding.base_commit)?;
    }
    checkout.write(call, &root, &aside.join(b"index"))?;

    let dot_git = root.join(b".git");
    host::write_new(&dot_git, [b"gitdir: ", admin.bytes(), b"\n"].concat())?;
    host::write_new(&aside.join(b"gitdir"), [dot_git.bytes(), b"\n"].concat())?;
    host::write_new(&aside.join(b"commondir"), "../..\n")?;
    host::write_new(&aside.join(b"HEAD"), format!("ref: {}\n", binding.branch_ref()))?;
    host::write_new(&aside.join(RECORD_IN_GIT), to_json(&ready) + "\n")?;
    call.cancel.check()?;
    publish(&aside, &admin)?;
    store.save(&ready)
}
