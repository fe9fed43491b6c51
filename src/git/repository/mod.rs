//! A repository that is open for one call.

pub mod attributes;
pub mod index;
mod installation;
pub mod preflight;

use gix::ObjectId;
use gix::objs::Kind;
use gix_glob::pattern::Case;

use crate::discovery::{Layout, exists_plainly};
use crate::error::{Error, Reason, Result};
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
        preflight::check(&layout, true).and_then(|()| Self::open_checked(layout))
    }

    /// For its index and its ignore rules, which do not depend on how it stores refs.
    pub fn open_without_refs(layout: Layout) -> Result<Self> {
        preflight::check(&layout, false).and_then(|()| Self::open_checked(layout))
    }

    fn open_checked(layout: Layout) -> Result<Self> {
        // Git distrusts another user's repository for the programs that its config can name, and none is started here.
        let mut options = gix::open::Options::default()
            .open_path_as_is(true)
            .lossy_config(true)
            .with_enforced_trust(gix::sec::Trust::Full);
        // Git heeds this setting only on macOS.
        if !cfg!(target_os = "macos") {
            options = options.config_overrides(["core.precomposeUnicode=false"]);
        }
        // To find the system's config or attributes on Windows, gix would start git.
        if cfg!(windows) {
            options = options.system_config_path(installation::system_config());
            options.permissions.attributes.system = false;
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
        // One message for every failure, since another would tell whether `HEAD:.env` is tracked.
        let refuse = || {
            Error::invalid(
                Reason::InvalidBase,
                format!("base \"{revision:.100}\" does not name one commit of this repository."),
            )
        };
        let outside_braces =
            revision.split_once('{').and_then(|(head, rest)| Some([head, rest.split_once('}')?.1].concat()));
        let names_path = !revision.starts_with(":/") && outside_braces.as_deref().unwrap_or(revision).contains(':');
        if revision.len() >= 4096 || names_path {
            return Err(refuse());
        }
        let revision = self.with_local_upstream(revision).unwrap_or_else(|| revision.into());
        let id = self.gix.rev_parse_single(&*revision).map_err(|_| refuse())?;
        let object = id.object().and_then(|object| object.peel_tags_to_end()).map_err(|_| self.missing(id.detach()))?;
        if object.kind == Kind::Commit { Ok(object.id) } else { Err(refuse()) }
    }

    /// Spells out `@{u}` for a branch that tracks a local one, which gix does not resolve.
    fn with_local_upstream(&self, revision: &str) -> Option<String> {
        let (branch, rest) = revision.split_once("@{")?;
        let (_, rest) = rest.split_once('}').filter(|(word, _)| ["u", "upstream"].contains(&&*word.to_lowercase()))?;
        let branch = if matches!(branch, "" | "@" | "HEAD") { self.head().ok()?.branch? } else { branch.into() };
        let config = self.gix.config_snapshot();
        let setting = |key| config.plumbing().string_by("branch", Some(branch.as_str().into()), key);
        if setting("remote")?[..] == *b"." { Some(format!("{}{rest}", setting("merge")?)) } else { None }
    }

    pub fn check_all_files(&self) -> Result<()> {
        preflight::check_all(&self.layout)
    }

    pub fn tree_of(&self, commit: Option<ObjectId>) -> Result<ObjectId> {
        let Some(commit) = commit else { return Ok(ObjectId::empty_tree(self.gix.object_hash())) };
        let data = self.object(commit, Kind::Commit)?;
        gix::objs::CommitRefIter::from_bytes(&data, commit.kind()).tree_id().map_err(|_| self.missing(commit))
    }

    pub fn object(&self, id: ObjectId, kind: Kind) -> Result<Vec<u8>> {
        if id.is_empty_tree() || id.is_empty_blob() {
            return Ok(Vec::new());
        }
        self.check_loose_object(id)?;
        let mut object =
            self.gix.find_object(id).ok().filter(|object| object.kind == kind).ok_or_else(|| self.missing(id))?;
        Ok(std::mem::take(&mut object.data))
    }

    pub fn size_of(&self, id: ObjectId) -> Result<u64> {
        if id.is_empty_blob() {
            return Ok(0);
        }
        self.check_loose_object(id)?;
        self.gix.find_header(id).map(|header| header.size()).map_err(|_| self.missing(id))
    }

    fn check_loose_object(&self, id: ObjectId) -> Result<()> {
        let hex = id.to_string();
        let folder = self.layout.common.join(b"objects").join(&hex.as_bytes()[..2]);
        if exists_plainly(&folder)? {
            exists_plainly(&folder.join(&hex.as_bytes()[2..]))?;
        }
        Ok(())
    }

    pub fn missing(&self, id: ObjectId) -> Error {
        let config = self.gix.config_snapshot();
        let mut remotes = config.plumbing().sections_by_name("remote").into_iter().flatten();
        let Some(name) = remotes
            .find_map(|remote| remote.value("promisor").and(remote.header().subsection_name().map(ToOwned::to_owned)))
        else {
            return Error::git_unsupported(format_args!("The git object {id} is missing or corrupt"));
        };
        let problem = format!("This is a partial clone, and the object {id} was never fetched");
        Error::git_curable(problem, &format!("git fetch --refetch --no-filter {name}"))
    }
}
