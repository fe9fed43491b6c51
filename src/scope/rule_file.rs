//! Loads a file of patterns. These may lie outside the scope, and their content is never returned.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::sync::Arc;

use gix_glob::pattern::Case;

use crate::cache::{self, Fact};
use crate::os::{self, Access, Dir, FileId, Kind};
use crate::path::AbsPath;
use crate::patterns::Patterns;

/// Git's own limit for a pattern file.
const LARGEST: u64 = 100 << 20;

pub struct RuleFile {
    pub patterns: Arc<Patterns>,
    pub id: FileId,
}

/// `FOLD` makes each way of compiling a file a fact of its own.
struct Compiled<const FOLD: bool>(Arc<Patterns>);

impl<const FOLD: bool> Fact for Compiled<FOLD> {
    fn memory(&self) -> usize {
        self.0.memory()
    }
}

/// `None` when no regular file is there. With the handle of its folder, a file is read through that handle
/// and a link is not followed; without one, it is read by path, through links.
pub fn read_rule_file(dir: Option<&Dir>, path: &AbsPath, case: Case) -> io::Result<Option<RuleFile>> {
    match if case == Case::Fold { load::<true>(dir, path, case) } else { load::<false>(dir, path, case) } {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        loaded => loaded,
    }
}

fn load<const FOLD: bool>(dir: Option<&Dir>, path: &AbsPath, case: Case) -> io::Result<Option<RuleFile>> {
    let stat = dir.map_or_else(|| os::stat_path(path), |dir| dir.stat(path.name()))?;
    if stat.kind != Kind::File {
        return Ok(None);
    }
    if let Some(known) = cache::recall::<Compiled<FOLD>>(&stat) {
        return Ok(Some(RuleFile { patterns: known.0.clone(), id: stat.id }));
    }
    let file = dir.map_or_else(|| os::open_path(path), |dir| dir.open(path.name(), Access::Read))?;
    let stat = os::stat_file(&file)?;
    if stat.kind != Kind::File {
        return Ok(None);
    }
    let compiled = cache::recall_or(&file, &stat, || compile(&file, stat.size, case).map(Compiled::<FOLD>))?;
    Ok(Some(RuleFile { patterns: compiled.0.clone(), id: stat.id }))
}

fn compile(file: &File, size: u64, case: Case) -> io::Result<Arc<Patterns>> {
    if size > LARGEST {
        return Err(io::Error::other("a file of patterns may hold at most 100 MiB"));
    }
    let mut source = Vec::with_capacity(size as usize + 1);
    // PowerShell saves UTF-16, and a rule that went unread would leave its file exposed.
    encoding_rs_io::DecodeReaderBytes::new(file.take(LARGEST)).read_to_end(&mut source)?;
    Ok(Arc::new(Patterns::parse(&source, case)))
}
