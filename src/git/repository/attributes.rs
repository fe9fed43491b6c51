//! Git attributes. The files are read here, so that each is checked first, and gix matches them.

use bstr::ByteSlice;
use foldhash::HashMap;
use gix::attrs::search::{MetadataCollection, Outcome};
use gix::attrs::{Search, StateRef};
use gix_glob::pattern::Case;

use crate::discovery::{read_control_file, read_if_regular};
use crate::error::{Error, Result};
use crate::git::repository::Repository;
use crate::git::repository::index::Loaded;
use crate::path::AbsPath;
use crate::scope::host;

pub struct Attributes<'a> {
    repository: &'a Repository,
    index: &'a Loaded,
    /// A checkout goes by the index alone.
    reads_disk: bool,
    case: Case,
    names: MetadataCollection,
    global: Search,
    /// By the folder's path, with its final slash.
    folders: HashMap<Vec<u8>, Search>,
    info: Search,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    None,
    /// `is_configured` if git would run a program for it.
    Lfs {
        is_configured: bool,
    },
    External,
}

impl<'a> Attributes<'a> {
    pub fn new(repository: &'a Repository, index: &'a Loaded, reads_disk: bool) -> Result<Self> {
        let mut names = MetadataCollection::default();
        let mut global =
            Search::new_globals(None::<&str>, &mut Vec::new(), &mut names).map_err(Error::git_unsupported)?;
        let system = (cfg!(unix) && std::env::var_os("GIT_ATTR_NOSYSTEM").is_none())
            .then(|| AbsPath::parse(b"/etc/gitattributes"))
            .transpose()?;
        for path in system.into_iter().chain(repository.user_file("core.attributesFile", "attributes")) {
            let source = host::kind_of(&path)
                .ok()
                .flatten()
                .and_then(|_| read_control_file(&host::real_path(&path)).ok().flatten());
            add(&mut global, &mut names, b"", source)?;
        }
        let (case, folders, info) = (repository.case(), HashMap::default(), Search::default());
        let mut attributes = Self { repository, index, reads_disk, case, names, global, folders, info };
        attributes.load_folder(b"")?;
        let source = read_control_file(&repository.layout.common.join(b"info/attributes"))?;
        add(&mut attributes.info, &mut attributes.names, b"", source).map(|()| attributes)
    }

    /// Must come before [`Self::fill`] for the same path.
    pub fn load(&mut self, path: &[u8]) -> Result<()> {
        folders_of(path).try_for_each(|folder| self.load_folder(folder))
    }

    fn load_folder(&mut self, folder: &[u8]) -> Result<()> {
        if self.folders.contains_key(folder) {
            return Ok(());
        }
        let path = [folder, b".gitattributes"].concat();
        let mut source =
            if self.reads_disk { read_if_regular(&self.repository.layout.root.join(&path))? } else { None };
        if source.is_none()
            && let Some(blob) = self.index.lookup(&path).and_then(|position| self.index.blob(position))
        {
            source = Some(self.repository.object(blob.id, gix::objs::Kind::Blob)?);
        }
        add(self.folders.entry(folder.to_vec()).or_default(), &mut self.names, folder, source)
    }

    pub fn fill(&self, path: &[u8], outcome: &mut Outcome) {
        outcome.initialize(&self.names);
        let nearest_first = folders_of(path).rev().filter_map(|folder| self.folders.get(folder));
        for search in [&self.info].into_iter().chain(nearest_first).chain([&self.global]) {
            search.pattern_matching_relative_path(path.as_bstr(), self.case, Some(false), outcome);
        }
    }

    fn with_state<T>(&mut self, path: &[u8], name: &str, read: impl FnOnce(StateRef) -> T) -> Result<T> {
        self.load(path)?;
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(&self.names, [name]);
        self.fill(path, &mut outcome);
        Ok(read(outcome.iter_selected().next().map_or(StateRef::Unspecified, |found| found.assignment.state)))
    }

    /// As for git, a filter that no configuration defines does nothing.
    pub fn filter(&mut self, path: &[u8]) -> Result<Filter> {
        let config = self.repository.gix.config_snapshot();
        self.with_state(path, "filter", |state| {
            let StateRef::Value(name) = state else { return Filter::None };
            let is_configured = ["clean", "smudge", "process"].iter().any(|key| {
                config
                    .plumbing()
                    .string_by("filter", Some(name.as_bstr()), key)
                    .is_some_and(|program| !program.is_empty())
            });
            match (name.as_bstr() == "lfs", is_configured) {
                (true, _) => Filter::Lfs { is_configured },
                (false, true) => Filter::External,
                (false, false) => Filter::None,
            }
        })
    }

    pub fn is_marked_binary(&mut self, path: &[u8]) -> Result<bool> {
        let config = self.repository.gix.config_snapshot();
        self.with_state(path, "diff", |state| match state {
            StateRef::Value(driver) => {
                config.boolean(format!("diff.{}.binary", driver.as_bstr()).as_str()) == Some(true)
            }
            _ => state.is_unset(),
        })
    }
}

impl Filter {
    pub fn needs_program(self) -> bool {
        matches!(self, Self::External | Self::Lfs { is_configured: true })
    }
}

fn folders_of(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    [&path[..0]].into_iter().chain(memchr::memchr_iter(b'/', path).map(|at| &path[..=at]))
}

fn add(search: &mut Search, names: &mut MetadataCollection, folder: &[u8], source: Option<Vec<u8>>) -> Result<()> {
    let Some(source) = source else { return Ok(()) };
    let file = folder.to_path_lossy().join(".gitattributes");
    search
        .add_patterns_buffer(&source, file, Some("".as_ref()), names, folder.is_empty())
        .map_err(Error::git_unsupported)
}
