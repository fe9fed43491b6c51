//! `workspace.index`.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::Answer;
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::Result;
use crate::index::saved::{self, Saved};
use crate::index::{Degraded, Index};
use crate::operation::{Operation, Run};
use crate::os::Access;
use crate::path::AbsPath;
use crate::scope::{Links, host};
use crate::search::prefill::prefill;
use crate::walk;

/// What a handle stands for. It exists before the index does, so that progress can be asked of it.
#[derive(Default)]
struct Held {
    index: OnceLock<std::result::Result<Arc<Index>, Degraded>>,
    files: AtomicUsize,
}

#[derive(Deserialize, JsonSchema)]
pub struct Open {}

impl Operation for Open {
    type Output = u32;

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }
}

impl Run for Open {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<u32>> {
        Ok(Answer::new(&call.handles.add(Arc::new(Held::default()))))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    handle: u32,
    state_root: Option<String>,
    max_memory_bytes: usize,
}

impl Operation for Build {
    type Output = ();

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }

    fn lane(&self) -> Lane {
        Lane::Waiting
    }
}

impl Run for Build {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<()>> {
        let (held, root) = (call.held::<Held>(self.handle)?, call.scope.resolve(b"", Links::Follow)?);
        let new = Index::new(root.real(), &root.open_dir(Access::List)?, call.scope.clone(), self.max_memory_bytes);
        let Ok(index) = held.index.get_or_init(|| new.map(Arc::new)) else {
            // Without a watch, the caches that go by stat are the next best thing.
            return prefill(call, &root, None, None, &held.files).map(|_| Answer::new(&()));
        };
        let state_root = self.state_root.as_ref().map(|path| AbsPath::parse(path.as_bytes())).transpose()?;
        let state_root = state_root.as_ref().map(host::real_path);
        let path = state_root.as_ref().map(|state_root| saved::path_for(state_root, root.real()));
        let known = path.as_ref().map(|path| Saved::load(path, self.max_memory_bytes, &call.cancel));
        state_root.iter().for_each(saved::expire);
        walk::catch_up(call, index)?;
        let has_news = prefill(call, &root, Some(index), known.as_ref(), &held.files)?;
        drop(known);
        if let Some(Err(error)) = path.filter(|_| has_news).map(|path| saved::save(index, &path)) {
            call.engine.state.warn(format!("The index could not be saved. {}", error.message));
        }
        call.engine.indexes.publish(index);
        crate::memory::trim();
        Ok(Answer::new(&()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Status {
    handle: u32,
}

#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    files: usize,
    memory_bytes: usize,
    degraded: Option<Degraded>,
}

impl Operation for Status {
    type Output = Output;

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }
}

impl Run for Status {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Output>> {
        let held = call.held::<Held>(self.handle)?;
        let (memory_bytes, degraded) = match held.index.get() {
            Some(Ok(index)) => (index.memory(), index.degraded()),
            Some(Err(cause)) => (0, Some(*cause)),
            None => (0, None),
        };
        Ok(Answer::new(&Output { files: held.files.load(Relaxed), memory_bytes, degraded }))
    }
}
