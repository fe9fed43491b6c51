//! What all calls share.

pub mod exit;
pub mod lock;
pub mod pool;
pub mod queue;
