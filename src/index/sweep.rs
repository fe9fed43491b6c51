//! Checks every indexed file by stat, for the writes that a watch cannot have reported.

use std::sync::Weak;
use std::time::{Duration, Instant};

use super::Shared;

/// However busy a build is, sweeping then takes only a small part of a core.
const LEAST_PAUSE: Duration = Duration::from_secs(1);

/// It does not keep its index alive.
pub struct Sweep(pub(super) Weak<Shared>);

impl Sweep {
    /// `rest` is called often.
    pub fn run(self, mut rest: impl FnMut()) {
        let last = self.0.upgrade().and_then(|shared| *shared.last_sweep.lock());
        std::thread::sleep(last.map_or(Duration::ZERO, |last| LEAST_PAUSE.saturating_sub(last.elapsed())));
        for node in self.0.upgrade().map(|shared| shared.all_nodes()).unwrap_or_default() {
            node.upgrade().inspect(|node| node.check_stats(&mut rest));
        }
        self.0.upgrade().inspect(|shared| *shared.last_sweep.lock() = Some(Instant::now()));
    }
}
