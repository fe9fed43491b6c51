//! `worktrees.create`. The record comes first, so whatever a dying process leaves can be found and cleared.

use std::fs;

use super::checkout::Checkout;
use super::cleanup;
use super::record::{Binding, RECORD_IN_GIT, Record, SCHEMA_VERSION, State, name_of};
use super::refs::{add_ref, publish};
use super::store::{Store, identity_of, write_file};
use crate::call::Call;
use crate::discovery::Layout;
use crate::error::{Error, IoContext, Reason, Result};
use crate::git::repository::Repository;
use crate::json::to_json;
use crate::scope::{Intent, Links};

pub fn run(call: &Call, store: &Store, source: &str, base: Option<&str>) -> Result<Binding> {
    let source = call.scope.resolve(source.as_bytes(), Links::Follow, Intent::Read)?;
    source.require_folder()?;
    let repository = Repository::open(Layout::discover(&source.real, &call.scope)?)?;
    if base.is_none() && repository.head()?.commit.is_none() {
        return Err(Error::invalid(Reason::InvalidBase, format!("{} has no commit to start from.", source.given)));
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

fn build(call: &Call, store: &Store, checkout: Checkout, pending: &Record) -> Result<()> {
    let binding = &pending.binding;
    let (root, aside, admin) = (store.path(&binding.id, ""), binding.admin_aside()?, binding.admin()?);
    for folder in [&root, &aside] {
        fs::create_dir(folder.to_native()).at(folder)?;
    }
    let ready = Record { state: State::Ready, directory_identity: Some(identity_of(&root)?), ..pending.clone() };
    for name in [binding.pin_ref(), binding.branch_ref()] {
        add_ref(binding, &aside, &name, &binding.base_commit)?;
    }
    checkout.write(call, &root, &aside.join(b"index"))?;

    let dot_git = root.join(b".git");
    write_file(&dot_git, [b"gitdir: ", admin.bytes(), b"\n"].concat())?;
    write_file(&aside.join(b"gitdir"), [dot_git.bytes(), b"\n"].concat())?;
    write_file(&aside.join(b"commondir"), "../..\n")?;
    write_file(&aside.join(b"HEAD"), format!("ref: {}\n", binding.branch_ref()))?;
    write_file(&aside.join(RECORD_IN_GIT), to_json(&ready) + "\n")?;
    call.cancel.check()?;
    publish(&aside, &admin)?;
    store.save(&ready)
}
