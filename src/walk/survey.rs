//! Gives a live index a node for each folder that is not ignored, and takes away the others.

use std::sync::Arc;

use super::{Choice, Dialect, Entry, Folder, Ignores, LinkPolicy, Verdict, Visitor, Walk};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::index::{Index, Snapshot, Survey};
use crate::os::{Access, Kind};
use crate::path::AbsPath;
use crate::scope::{Links, is_version_control_name};

/// Brings the index up to date with every change that has finished.
pub fn catch_up(call: &Call, index: &Index) -> Result<()> {
    let is_ignored = |path: &AbsPath| {
        let none = Ignores::none(&call.engine.cache, Dialect::Search, &path.root());
        none.descend(path.root(), path, false).1 != Verdict::Kept
    };
    let survey = |extent| {
        let call = &Call { scope: Arc::clone(&index.scope), ..call.clone() };
        let root = call.scope.resolve(index.root.real.bytes(), Links::Keep)?;
        let dir = root.open_dir(Access::List)?;
        let ignores = Ignores::above(&call.engine.cache, root.real()).0;
        let surveyor = Surveyor(extent);
        let walk = Walk { adopts: true, ..Walk::new(call, &surveyor, LinkPolicy::Ignore, false) };
        walk.run(&root, index.node_of(root.real(), &dir), dir, ignores)
    };
    // This key sorts after every path, so that filters are built first. A folder may have two indexes.
    let key = [&[u8::MAX][..], &std::ptr::from_ref(index).addr().to_ne_bytes()].concat();
    index.catch_up(is_ignored, survey, |sweep| call.engine.in_background(key, |pace| sweep.run(|| pace.give_way())))
}

struct Surveyor(Survey);

impl Visitor for Surveyor {
    type State = Ignores;
    type Worker = Vec<u8>;

    /// A folder that has changed, or that has a subfolder with no node, is walked whatever this says.
    fn may_want(&self, _: &AbsPath, _: &Snapshot) -> bool {
        false
    }

    fn may_pass_over(&self, _: &Ignores) -> bool {
        self.0 == Survey::Changed
    }

    fn enter(&self, folder: &Folder, ignores: &mut Ignores) -> Result<()> {
        folder.add_ignores_to(ignores)
    }

    fn choose(&self, scratch: &mut Vec<u8>, folder: &Folder, ignores: &Ignores, entry: &Entry) -> Choice<Ignores> {
        let Some(live) = folder.live.as_ref().filter(|_| entry.kind == Kind::Directory) else { return Choice::SKIP };
        if is_version_control_name(entry.name) || ignores.covers(scratch, entry.name, true) {
            live.node.forget(entry.name);
            return Choice::SKIP;
        }
        Choice { visit: false, enter: Some(ignores.child(entry.name)) }
    }

    fn visit(&self, _: &mut Vec<u8>, _: &Folder, _: &Ignores, _: &[Entry]) -> Result<()> {
        Ok(())
    }

    fn unreadable(&self, _: &AbsPath, _: Error) -> Result<()> {
        Ok(())
    }
}
