//! Finds and authorizes each path of a patch, in the tree as the operations before it leave it.

use foldhash::HashMap;
use makaio_patch::{Action, FilePatch, Mode, Patch};

use crate::call::Call;
use crate::error::{Error, Reason, Result};
use crate::os::Kind;
use crate::path::AbsPath;
use crate::scope::{Links, WritablePath};
use crate::write::tools::spelling;

pub struct Targets<'a> {
    /// One for each real path.
    pub paths: Vec<WritablePath>,
    pub by_real_path: HashMap<AbsPath, usize>,
    pub batches: Vec<Vec<ResolvedFile<'a>>>,
    /// The destinations that seem taken only because they are their own source in another case.
    pub respelled: Vec<usize>,
}

pub struct ResolvedFile<'a> {
    pub file: &'a FilePatch<'a>,
    pub source: Option<Target>,
    pub destination: Option<Target>,
}

#[derive(Clone)]
pub struct Target {
    pub index: usize,
    pub given: AbsPath,
    /// The error for when it must exist and does not. Its suggestions need JS, which is out of reach under a lock.
    pub if_missing: Option<Error>,
}

struct Resolver<'a> {
    call: &'a Call,
    paths: Vec<WritablePath>,
    by_real_path: HashMap<AbsPath, usize>,
    /// The links that the patch removes, under both spellings.
    gone_links: HashMap<AbsPath, usize>,
    has_missing: bool,
    respelled: Vec<usize>,
}

impl<'a> Targets<'a> {
    pub fn authorize(call: &Call, patch: &'a Patch<'a>, may_make_links: bool) -> Result<Self> {
        let mut resolver = Resolver {
            call,
            paths: Vec::new(),
            by_real_path: HashMap::default(),
            gone_links: HashMap::default(),
            has_missing: false,
            respelled: Vec::new(),
        };
        let mut batches = Vec::new();
        for batch in &patch.batches {
            let sources: Vec<_> = batch.iter().map(|file| resolver.source(file)).collect::<Result<_>>()?;
            for (file, source) in batch.iter().zip(&sources) {
                if let (Action::Delete(_) | Action::Move { .. }, Some(source)) = (&file.action, source) {
                    resolver.note_removal(source);
                }
            }
            let steps = batch.iter().zip(sources).map(|(file, source)| {
                let spell = |to: &[u8]| match &source {
                    Some(source) => spelling::destination(&resolver.spell(file, to), source.given.name()),
                    None => resolver.spell(file, to),
                };
                let destination = match &file.action {
                    Action::Move { to, .. } | Action::Add(to) | Action::Copy { to, .. } => {
                        let (to, moved) =
                            (spell(to), source.as_ref().filter(|_| matches!(file.action, Action::Move { .. })));
                        let target = resolver.destination(moved, &to)?;
                        spelling::refuse_file_as_folder(&to, &resolver.paths[target.index], true)?;
                        // Git means each name as it is.
                        if !file.is_git {
                            spelling::refuse_misspelled(call, &to, &resolver.paths[target.index])?;
                        }
                        Some(target)
                    }
                    Action::Update(_) => source.clone(),
                    Action::Delete(_) => None,
                };
                check_mode(file, destination.as_ref().or(source.as_ref()), may_make_links)?;
                Ok(ResolvedFile { file, source, destination })
            });
            batches.push(steps.collect::<Result<_>>()?);
        }
        Ok(Self { paths: resolver.paths, by_real_path: resolver.by_real_path, batches, respelled: resolver.respelled })
    }
}

impl AsMut<[WritablePath]> for Targets<'_> {
    fn as_mut(&mut self) -> &mut [WritablePath] {
        &mut self.paths
    }
}

fn check_mode(file: &FilePatch, target: Option<&Target>, may_make_links: bool) -> Result<()> {
    let what = match (file.old_mode, file.new_mode.or(file.old_mode)) {
        (Some(Mode::Submodule), _) | (_, Some(Mode::Submodule)) => "a submodule, which only git can change",
        (_, Some(Mode::Link)) if !may_make_links && !matches!(file.action, Action::Delete(_)) => {
            "a symbolic link, which this tool does not create"
        }
        _ => return Ok(()),
    };
    let path = target.map(|target| target.given.clone()).unwrap_or_default();
    Err(Error::invalid(Reason::UnsupportedMode, format!("The patch makes {path} {what}. Nothing was changed."))
        .at(&path))
}

impl Resolver<'_> {
    fn source(&mut self, file: &FilePatch) -> Result<Option<Target>> {
        let known_paths = self.paths.len();
        let mut target = match &file.action {
            Action::Add(_) => return Ok(None),
            Action::Delete(from) | Action::Move { from, .. } | Action::Copy { from, .. } => {
                let target = self.target(&self.spell(file, from), Links::Keep)?;
                spelling::refuse_file_as_folder(from, &self.paths[target.index], false).map(|()| target)?
            }
            Action::Update(names) => {
                let links = if file.old_mode == Some(Mode::Link) { Links::Keep } else { Links::Follow };
                let exists = |name: &&Vec<u8>| {
                    self.locate(name, links)
                        .is_ok_and(|path| path.kind().is_some() || self.by_real_path.contains_key(path.real()))
                };
                let name = if names.len() > 1 { names.iter().find(exists) } else { None };
                self.target(&self.spell(file, name.unwrap_or(&names[0])), links)?
            }
        };
        // A place that an earlier operation named may exist by then. Only the first failure is explained.
        if target.index == known_paths && !self.has_missing {
            target.if_missing = self.call.scope.existing(&self.paths[target.index]).err();
            self.has_missing = target.if_missing.is_some();
        }
        Ok(Some(target))
    }

    fn spell(&self, file: &FilePatch, name: &[u8]) -> Vec<u8> {
        let exists = |folder: &&Vec<u8>| {
            self.locate(folder, Links::Follow).is_ok_and(|path| path.kind() == Some(Kind::Directory))
        };
        let path = [file.folders.iter().find(exists).map_or(&[][..], Vec::as_slice), name].concat();
        // Git means a name such as `~` as it is.
        if file.is_git && crate::path::refuse_shorthand(&path).is_err() { [b"./", &path[..]].concat() } else { path }
    }

    fn note_removal(&mut self, source: &Target) {
        let path = &self.paths[source.index];
        if path.kind() == Some(Kind::Symlink) {
            self.gone_links.extend([(source.given.clone(), source.index), (path.real().clone(), source.index)]);
        }
    }

    fn destination(&mut self, source: Option<&Target>, path: &[u8]) -> Result<Target> {
        let found = self.locate(path, Links::Keep)?;
        let Some(respelled) = source.and_then(|source| self.paths[source.index].respelled_as(&found)) else {
            return self.add(path, found);
        };
        self.add(path, respelled).inspect(|target| self.respelled.push(target.index))
    }

    fn target(&mut self, path: &[u8], links: Links) -> Result<Target> {
        self.add(path, self.locate(path, links)?)
    }

    fn add(&mut self, path: &[u8], found: WritablePath) -> Result<Target> {
        self.call.cancel.check()?;
        let given = self.call.scope.cwd().resolve(path)?;
        let index = *self.by_real_path.entry(found.real().clone()).or_insert(self.paths.len());
        if index == self.paths.len() {
            self.paths.push(found.closed());
        }
        Ok(Target { index, given, if_missing: None })
    }

    fn locate(&self, path: &[u8], links: Links) -> Result<WritablePath> {
        let scope = &self.call.scope;
        let given = scope.cwd().resolve(path)?;
        let mut above = given.clone();
        while !self.gone_links.is_empty() && !above.is_root() {
            if let Some(&link) = self.gone_links.get(&above) {
                let link = &self.paths[link];
                return if above == given {
                    Ok(link.clone())
                } else {
                    scope.resolve_below(link, given.after(above.len()))
                };
            }
            above.pop();
        }
        let path = scope.resolve_for_change(path, links)?;
        if path.via().iter().any(|link| self.gone_links.contains_key(link)) {
            let message = format!("{given} leads through a link that the patch removes. Nothing was changed.");
            return Err(Error::invalid(Reason::InvalidPath, message).at(&given));
        }
        Ok(path)
    }
}
