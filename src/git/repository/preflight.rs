//! Checks a repository's files before gix opens them by path: a link could lead anywhere, and a FIFO would hang it.

use crate::discovery::{Layout, exists_plainly, not_plain, parse_config, read_control_file};
use crate::error::{Error, Result};
use crate::os::Kind;
use crate::path::AbsPath;
use crate::scope::host;

/// Git's own limits.
const DEEPEST_INCLUDE: usize = 10;
const DEEPEST_SYMBOLIC_REF: usize = 5;

/// Covers all that opening the repository and reading `HEAD` touches, but not loose objects.
pub fn check(layout: &Layout, needs_refs: bool) -> Result<()> {
    let Layout { git, common, .. } = layout;
    for name in [
        "packed-refs",
        "shallow",
        "info",
        "info/exclude",
        "info/attributes",
        "objects/info",
        "objects/info/commit-graph",
    ] {
        exists_plainly(&common.join(name.as_bytes()))?;
    }
    if read_control_file(&common.join(b"objects/info/alternates"))?.is_some_and(|list| !list.trim_ascii().is_empty()) {
        return Err(Error::git_curable(
            "The repository borrows objects from an alternate object store, which lies outside it",
            &format!("git repack -a -d && rm \"{common}/objects/info/alternates\""),
        ));
    }
    check_tree(&common.join(b"objects/pack"))?;
    check_tree(&common.join(b"refs/replace"))?;
    for (name, _) in host::list(git)? {
        if name == b"index" || name.starts_with(b"sharedindex.") {
            exists_plainly(&git.join(&name))?;
        }
    }
    check_config(&common.join(b"config"), needs_refs, 0)?;
    check_config(&git.join(b"config.worktree"), needs_refs, 0)?;
    if needs_refs { check_head(layout) } else { Ok(()) }
}

/// For when gix may read any ref or object.
pub fn check_all(layout: &Layout) -> Result<()> {
    let Layout { git, common, .. } = layout;
    for (name, _) in host::list(git)? {
        // A name such as `ORIG_HEAD` is a ref.
        if name.iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_') {
            exists_plainly(&git.join(&name))?;
        }
    }
    [common.join(b"objects"), common.join(b"refs"), common.join(b"logs"), git.join(b"logs")]
        .iter()
        .try_for_each(check_tree)
}

fn check_tree(top: &AbsPath) -> Result<()> {
    let mut folders = Vec::from_iter(exists_plainly(top)?.then(|| top.clone()));
    while let Some(folder) = folders.pop() {
        for (name, kind) in host::list(&folder)? {
            match kind {
                Kind::Directory => folders.push(folder.join(&name)),
                Kind::File => {}
                Kind::Symlink | Kind::Other => return Err(not_plain(&folder.join(&name))),
            }
        }
    }
    Ok(())
}

fn check_head(layout: &Layout) -> Result<()> {
    let mut file = layout.git.join(b"HEAD");
    for _ in 0..DEEPEST_SYMBOLIC_REF {
        let content = read_control_file(&file)?.unwrap_or_default();
        let Some(name) = content.strip_prefix(b"ref:") else { break };
        file = layout.common.clone();
        for segment in crate::path::segments(name.trim_ascii()) {
            file.push(segment);
            exists_plainly(&file)?;
        }
    }
    Ok(())
}

fn check_config(path: &AbsPath, needs_refs: bool, depth: usize) -> Result<()> {
    let Some(config) = parse_config(path)?.filter(|_| depth <= DEEPEST_INCLUDE) else { return Ok(()) };
    if needs_refs && config.string("extensions.refStorage").is_some_and(|storage| storage[..] != *b"files") {
        return Err(Error::git_curable(
            "The repository stores its refs in the reftable format",
            "git refs migrate --ref-format=files",
        ));
    }
    let sections = ["include", "includeIf"].into_iter().filter_map(|name| config.sections_by_name(name)).flatten();
    for included in sections.flat_map(|section| section.values("path")).filter(|path| path[..] != *b"/dev/null") {
        let home = std::env::home_dir().unwrap_or_default().into_os_string().into_encoded_bytes();
        let included = included.strip_prefix(b"~").map_or(included.to_vec(), |rest| [&home, rest].concat());
        check_config(&host::real_path(&path.parent().resolve(&included)?), needs_refs, depth + 1)?;
    }
    Ok(())
}
