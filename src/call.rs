//! What every operation is given: its scope, the room for its answer, and a way to learn that it should stop.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::answer::Budget;
use crate::cancel::Cancel;
use crate::engine::{Engine, Ticket};
use crate::error::{Error, Result};
use crate::scope::Scope;

#[derive(Clone)]
pub struct Call {
    pub engine: &'static Engine,
    pub scope: Arc<Scope>,
    pub budget: Budget,
    pub cancel: Cancel,
    /// Its turn in the queue.
    pub ticket: Option<Ticket>,
    /// The token of the preview that a change must equal.
    pub expected_preview: Option<String>,
    pub write_rules: WriteRules,
    pub handles: Arc<HandleTable>,
}

impl Call {
    /// What a handle stands for. A call on one that was closed meanwhile counts as aborted.
    pub fn held<T: Any + Send + Sync>(&self, handle: u32) -> Result<Arc<T>> {
        self.handles.get(handle).ok_or_else(Error::aborted)
    }
}

/// What a host asks of `write_file`.
#[derive(Clone, Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WriteRules {
    /// What a file must hold to be replaced. If it is empty, no file may be.
    pub expected_digest: Option<String>,
    pub keeps_form: bool,
}

/// What stays open between calls, by a number that JS keeps. It all goes when that JS thread ends.
#[derive(Default)]
pub struct HandleTable {
    last: AtomicU32,
    resources: Mutex<HashMap<u32, Arc<dyn Any + Send + Sync>>>,
}

impl HandleTable {
    pub fn add(&self, resource: Arc<dyn Any + Send + Sync>) -> u32 {
        let handle = self.last.fetch_add(1, Ordering::Relaxed);
        self.resources.lock().insert(handle, resource);
        handle
    }

    fn get<T: Any + Send + Sync>(&self, handle: u32) -> Option<Arc<T>> {
        self.resources.lock().get(&handle)?.clone().downcast().ok()
    }

    pub fn release(&self, handle: u32) {
        let resource = self.resources.lock().remove(&handle);
        drop(resource);
    }

    pub fn release_all(&self) {
        drop(std::mem::take(&mut *self.resources.lock()));
    }
}
