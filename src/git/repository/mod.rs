//! A repository that is open for one call.

pub mod attributes;
pub mod index;
pub mod preflight;

use gix::ObjectId;
use gix::objs::Kind;
use gix_glob::pattern::Case;

use crate::discovery::{Layout, exists_plainly};
use crate::error::{Code, Error, Reason, Result};
use crate::path::AbsPath;
use crate::scope::host;

pub struct Repository {
    pub gix: gix::Repository,
    pub layout: Layout,
}

#[derive(PartialEq)]
pub struct Head {
    /// `None` when detached.
    pub branch: Option<String>,
    /// `None` when unborn.
    pub commit: Option<ObjectId>,
}

impl Repository {
    pub fn open(layout: Layout) -> Result<Self> {
        preflight::check(&layout)?;
        let mut options = gix::open::Options::default().open_path_as_is(true).lossy_config(true);
        // To find this file on Windows, gix would start git.
        if cfg!(windows) {
            let installed = std::env::var_os("ProgramFiles")
                .map(|programs| std::path::Path::new(&programs).join("Git/etc/gitconfig"));
            options = options.system_config_path(
                std::env::var_os("GIT_CONFIG_SYSTEM").map(Into::into).or(installed).unwrap_or_default(),
            );
        }
        let gix = options.open(layout.root.join(b".git").to_native());
        let gix = gix.map_err(|error| {
            Error::git_unsupported(format_args!("The repository at {} cannot be opened: {error}", layout.root))
        })?;
        let repository = Self { gix, layout };
        let Layout { root, git, common } = &repository.layout;
        let is_local =
            |section: &gix::config::file::Metadata| section.source.kind() == gix::config::source::Kind::Repository;
        let elsewhere = repository.gix.config_snapshot().plumbing().string_filter("core.worktree", is_local);
        let is_elsewhere =
            elsewhere.is_some_and(|path| git.resolve(&path).is_ok_and(|path| host::real_path(&path) != *root));
        if git == common && (is_elsewhere || repository.flag("core.bare", false)) {
            return Err(Error::git_unsupported(format_args!(
                "The repository at {root} is bare, or has its working tree elsewhere"
            )));
        }
        Ok(repository)
    }

    pub fn flag(&self, key: &str, default: bool) -> bool {
        self.gix.config_snapshot().boolean(key).unwrap_or(default)
    }

    pub fn case(&self) -> Case {
        if self.flag("core.ignoreCase", false) { Case::Fold } else { Case::Sensitive }
    }

    /// The file that `key` names, or else the user's file of this `name`.
    pub fn user_file(&self, key: &str, name: &str) -> Option<AbsPath> {
        if self.gix.config_snapshot().string(key).is_some_and(|path| path.is_empty()) {
            return None;
        }
        let configured = self.gix.config_snapshot().trusted_path(key).ok().flatten();
        let path = configured.or_else(|| gix::path::env::xdg_config(name, &mut gix::path::env::var))?;
        self.layout.root.resolve(path.as_os_str().as_encoded_bytes()).ok()
    }

    pub fn head(&self) -> Result<Head> {
        let unreadable = |error| Error::git_unsupported(format_args!("HEAD cannot be read: {error}"));
        let mut target = self.gix.refs.find("HEAD").map_err(unreadable)?.target;
        let mut branch = None;
        for _ in 0..5 {
            let name = match target {
                gix::refs::Target::Object(id) => return Ok(Head { branch, commit: Some(id) }),
                gix::refs::Target::Symbolic(name) => name,
            };
            branch = Some(name.shorten().to_string());
            let Some(next) = self.gix.refs.try_find(name.as_ref()).map_err(unreadable)? else {
                return Ok(Head { branch, commit: None });
            };
            target = next.target;
        }
        Err(Error::git_unsupported("HEAD is a loop of symbolic refs"))
    }

    /// A tree or a `rev:path` would show files under other paths than their own, past the deny rules.
    pub fn commit_named(&self, revision: &str) -> Result<ObjectId> {
        self.check_all_files()?;
        let refuse =
            |code, reason, problem: &str| Error::new(code, reason, format!("base \"{revision:.100}\" {problem}."));
        let id = Some(revision)
            .filter(|revision| revision.len() < 4096)
            .and_then(|revision| self.gix.rev_parse_single(revision).ok());
        let id = id.ok_or_else(|| {
            refuse(Code::ValidationFailed, Reason::InvalidBase, "does not name one commit of this repository")
        })?;
        let object = id.object().and_then(|object| object.peel_tags_to_end()).map_err(|_| missing(id.detach()))?;
        if object.kind == Kind::Commit {
            Ok(object.id)
        } else {
            Err(refuse(Code::ValidationFailed, Reason::InvalidBase, "is not a commit"))
        }
    }

    pub fn check_all_files(&self) -> Result<()> {
        preflight::check_all(&self.layout)
    }

    pub fn tree_of(&self, commit: Option<ObjectId>) -> Result<ObjectId> {
        let Some(commit) = commit else { return Ok(ObjectId::empty_tree(self.gix.object_hash())) };
        let data = self.object(commit, Kind::Commit)?;
        gix::objs::CommitRefIter::from_bytes(&data, commit.kind()).tree_id().map_err(|_| missing(commit))
    }

    pub fn object(&self, id: ObjectId, kind: Kind) -> Result<Vec<u8>> {
        if id.is_empty_tree() || id.is_empty_blob() {
            return Ok(Vec::new());
        }
        self.check_loose_object(id)?;
        let mut object =
            self.gix.find_object(id).ok().filter(|object| object.kind == kind).ok_or_else(|| missing(id))?;
        Ok(std::mem::take(&mut object.data))
    }

    pub fn size_of(&self, id: ObjectId) -> Result<u64> {
        if id.is_empty_blob() {
            return Ok(0);
        }
        self.check_loose_object(id)?;
        self.gix.find_header(id).map(|header| header.size()).map_err(|_| missing(id))
    }

    fn check_loose_object(&self, id: ObjectId) -> Result<()> {
        let hex = id.to_string();
        let folder = self.layout.common.join(b"objects").join(&hex.as_bytes()[..2]);
        if exists_plainly(&folder)? {
            exists_plainly(&folder.join(&hex.as_bytes()[2..]))?;
        }
        Ok(())
    }
}

pub fn missing(id: ObjectId) -> Error {
    Error::git_unsupported(format_args!("The git object {id} is missing, corrupt or too large"))
}
