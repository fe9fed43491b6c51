//! Remembers which trees were walked, so that a tree that is walked only once costs no caching.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::path::AbsPath;

const MOST_REMEMBERED: usize = 256;

static ROOTS: Mutex<VecDeque<AbsPath>> = Mutex::new(VecDeque::new());

/// Notes a walk of `root`, and says whether an earlier one covered it.
pub fn was_walked_before(root: &AbsPath) -> bool {
    let mut roots = ROOTS.lock();
    let is_known = roots.iter().any(|known| known.holds(root));
    if !is_known && super::store::is_enabled() {
        roots.push_front(root.clone());
        roots.truncate(MOST_REMEMBERED);
    }
    is_known
}
