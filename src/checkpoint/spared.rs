//! The new files that a restore left alone because it could not see them.
//!
//! That restore may have put back rules under which they show. Without this list, the next would take them for the turn's.

use std::collections::BTreeMap;

use super::store::SPARED;
use super::transaction::Transaction;
use super::tree::Omission;
use crate::clock;
use crate::error::Result;
use crate::scope::host;

/// Each path with why and when it was spared.
type Spared = BTreeMap<Vec<u8>, (Omission, i128)>;

impl Transaction<'_> {
    fn load_spared(&self) -> Spared {
        self.store.load(&self.owner.workspace, SPARED).unwrap_or_default()
    }

    /// A checkpoint from after that knows of them by itself.
    pub(super) fn spared_since(&self, time: i128) -> impl Iterator<Item = (Vec<u8>, Omission)> + use<> {
        self.load_spared().into_iter().filter(move |(_, (_, at))| *at > time).map(|(path, (why, _))| (path, why))
    }

    pub(super) fn spare(&self, paths: &BTreeMap<Vec<u8>, Omission>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (mut spared, now) = (self.load_spared(), clock::system_time());
        let exists = |path: &[u8]| !matches!(host::kind_of(&self.call.scope.cwd().join(path)), Ok(None));
        spared.retain(|path, _| exists(path));
        spared.extend(paths.iter().map(|(path, why)| (path.clone(), (*why, now))));
        self.store.save(&self.owner.workspace, SPARED, &spared, u64::MAX)
    }
}
