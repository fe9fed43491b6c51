//! The folder `worktrees` under the state root. For each id it holds the checkout, `<id>.json` and `<id>.lock`.

use std::fs::{File, TryLockError};

use super::record::{Binding, RECORD_IN_GIT, Record, State, is_id, not_owned};
use crate::cancel::Cancel;
use crate::discovery::{Layout, exists_plainly, read_pointer};
use crate::error::{IoContext, Result};
use crate::json::to_json;
use crate::os::{Access, stat_file};
use crate::path::AbsPath;
use crate::scope::{Links, directory_identity, has_identity, host};

pub struct Worktrees {
    pub state_root: AbsPath,
    folder: AbsPath,
}

impl Worktrees {
    pub fn open(state_root: &str) -> Result<Self> {
        let state_root = &AbsPath::parse(state_root.as_bytes())?;
        host::create_folders(&state_root.join(b"worktrees"))?;
        Ok(Self::at(state_root))
    }

    pub fn at(state_root: &AbsPath) -> Self {
        Self { state_root: host::real_path(state_root), folder: host::real_path(&state_root.join(b"worktrees")) }
    }

    /// With no suffix, the checkout.
    pub fn path(&self, id: &str, suffix: &str) -> AbsPath {
        self.folder.join(format!("{id}{suffix}").as_bytes())
    }

    /// The ids that have a file with this suffix.
    pub fn ids(&self, suffix: &str) -> Result<Vec<String>> {
        let names = host::list(&self.folder)?.into_iter().filter_map(|(name, _)| String::from_utf8(name).ok());
        let mut ids: Vec<String> =
            names.filter_map(|name| name.strip_suffix(suffix).filter(|id| is_id(id)).map(Into::into)).collect();
        ids.sort();
        Ok(ids)
    }

    pub fn record(&self, id: &str) -> Result<Option<Record>> {
        let record = Record::read(&self.path(id, ".json"))?;
        let is_own = |record: &Record| record.binding.id == id && record.binding.directory == self.path(id, "").shown();
        if record.as_ref().is_none_or(is_own) { Ok(record) } else { Err(not_owned("its record is another worktree's")) }
    }

    /// Replaces the record in one step.
    pub fn save(&self, record: &Record) -> Result<()> {
        let (draft, path) = (self.path(&record.binding.id, ".tmp"), self.path(&record.binding.id, ".json"));
        host::write_new(&draft, &(to_json(record) + "\n"))?;
        host::rename(&draft, &path)
    }

    pub fn bindings(&self) -> Result<Vec<Binding>> {
        let records = self.ids(".json")?.into_iter().filter_map(|id| self.record(&id).ok().flatten());
        Ok(records.filter(|record| record.state == State::Ready).map(|record| record.binding).collect())
    }

    /// `None` if another call has it. The system releases it when its process dies.
    pub fn try_lock(&self, id: &str) -> Result<Option<File>> {
        let path = self.path(id, ".lock");
        exists_plainly(&path)?;
        let file = host::open_or_create(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error).at(&path),
            Ok(()) => {}
        }
        // The last holder may have deleted the file that we opened.
        let named = host::resolve(&path, Links::Keep)?.id();
        Ok((named == Some(stat_file(&file).at(&path)?.id)).then_some(file))
    }

    pub fn lock(&self, id: &str, cancel: &Cancel) -> Result<File> {
        cancel.wait_for(|| self.try_lock(id))
    }

    /// The record beside the checkout, which must hold this very binding. `None` if the worktree is gone.
    pub fn record_of(&self, binding: &Binding) -> Result<Option<Record>> {
        if !is_id(&binding.id) || binding.directory != self.path(&binding.id, "").shown() {
            return Err(not_owned("its id and directory do not lie there"));
        }
        match self.record(&binding.id)? {
            Some(record) if record.binding == *binding && record.state == State::Ready => Ok(Some(record)),
            Some(_) => Err(not_owned("it differs from the record")),
            None if host::kind_of(&self.path(&binding.id, ""))?.is_some() => Err(not_owned("its folder has no record")),
            None => Ok(None),
        }
    }

    pub fn verify_folder(&self, record: &Record) -> Result<()> {
        let dir = host::open_real_folder(&self.path(&record.binding.id, ""), Access::List).ok();
        let is_same =
            dir.zip(record.directory_identity.as_ref()).is_some_and(|(dir, identity)| has_identity(&dir, identity));
        if is_same { Ok(()) } else { Err(not_owned("its folder was removed or replaced")) }
    }

    /// Checks both records, the folder, and the links between the checkout and its repository.
    pub fn verify(&self, binding: &Binding) -> Result<Layout> {
        let record = self.record_of(binding)?.ok_or_else(|| not_owned("it was removed"))?;
        self.verify_folder(&record)?;
        let layout = Layout { root: self.path(&binding.id, ""), git: binding.admin()?, common: binding.common()? };
        if Record::read(&layout.git.join(RECORD_IN_GIT))? != Some(record) {
            return Err(not_owned("git's copy of its record is missing or different"));
        }
        let dot_git = layout.root.join(b".git");
        let is_linked = read_pointer(&dot_git, "gitdir: ")?.as_ref() == Some(&layout.git)
            && read_pointer(&layout.git.join(b"gitdir"), "")? == Some(dot_git)
            && read_pointer(&layout.git.join(b"commondir"), "")?.as_ref() == Some(&layout.common);
        if is_linked { Ok(layout) } else { Err(not_owned("its checkout no longer belongs to its repository")) }
    }
}

pub fn identity_of(folder: &AbsPath) -> Result<String> {
    directory_identity(&host::open_real_folder(folder, Access::List)?).at(folder)
}
