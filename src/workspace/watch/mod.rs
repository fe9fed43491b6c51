//! `workspace.watch`. The system's events wait in an `events`, and are checked only when the consumer asks for them.

mod events;
mod registry;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::events::{Batch, EventBuffer, MOST_PATHS};
use self::registry::Registry;
use crate::answer::Answer;
use crate::call::Call;
use crate::engine::{Lane, Mode};
use crate::error::{Code, IoContext, Reason, Result};
use crate::operation::{Operation, Run};
use crate::os::{Access, Kind};
use crate::path::{AbsPath, Named, ShortPath};
use crate::scope::{self, ResolvedPath, Workspace, WorkspaceConfig, directory_identity, has_identity};

#[derive(Deserialize, JsonSchema)]
pub struct Open {
    path: Named,
    recursive: bool,
}

#[derive(JsonSchema, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    Changed { paths: Vec<ShortPath>, rescan: bool },
    Unavailable { reason: Reason },
}

struct Watch {
    workspace: WorkspaceConfig,
    /// The target as the caller spells it, and its identity.
    given: AbsPath,
    identity: String,
    is_recursive: bool,
    events: Arc<EventBuffer>,
    registry: Mutex<Registry>,
}

impl Operation for Open {
    type Output = u32;

    fn paths(&self) -> Vec<Vec<u8>> {
        self.path.bytes().into_iter().collect()
    }

    fn lane(&self) -> Lane {
        Lane::Long
    }
}

impl Run for Open {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<u32>> {
        let workspace = super::workspace_of(call)?;
        let target = super::resolve(call, &self.path)?;
        call.scope.existing(&target)?;
        let identity = directory_identity(&target.open_dir(Access::List)?).at(target.given())?;
        let events = Arc::new(EventBuffer::new(
            &target,
            [&workspace.private[..], call.engine.state.reserved_paths()].concat(),
            self.recursive,
        ));
        let registry = Mutex::new(Registry::new(call, &events, &workspace.directory, &target, self.recursive)?);
        let watch = Watch {
            workspace: workspace.config.clone(),
            given: target.given().clone(),
            identity,
            is_recursive: self.recursive,
            events,
            registry,
        };
        // The watches were set by path, so the folder must still be the one that was meant.
        watch.verify_target(call)?;
        Ok(Answer::new(&call.handles.add(Arc::new(watch))))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Next {
    handle: u32,
}

impl Operation for Next {
    type Output = Event;

    fn paths(&self) -> Vec<Vec<u8>> {
        Vec::new()
    }

    fn lane(&self) -> Lane {
        Lane::Waiting
    }
}

impl Run for Next {
    const MODE: Mode = Mode::Walk;

    fn run(&self, call: &Call) -> Result<Answer<Event>> {
        let watch = call.held::<Watch>(self.handle)?;
        let events = watch.events.clone();
        call.cancel.on_fire(move || events.wake());
        loop {
            let batch = watch.events.take(&call.cancel)?;
            let event = match watch.verify_target(call) {
                Ok((call, target)) => watch.digest(&call, &target, batch)?,
                Err(error) if matches!(error.code, Code::Aborted | Code::ResourceExhausted) => return Err(error),
                Err(_) => Some(Event::Unavailable { reason: Reason::DirectoryChanged }),
            };
            if let Some(event) = event {
                return Ok(Answer::new(&event));
            }
        }
    }
}

impl Watch {
    /// The call under the workspace's scope, and the target, if both are still what they were.
    fn verify_target(&self, call: &Call) -> Result<(Call, ResolvedPath)> {
        let config = scope::Config {
            cwd: self.workspace.directory.clone(),
            workspace: Some(self.workspace.clone()),
            ..Default::default()
        };
        let call = Call { scope: call.engine.scope(&config, None)?, ..call.clone() };
        let target = call.scope.resolve(self.given.bytes(), scope::Links::Follow)?;
        let is_same =
            *target.real() == self.events.target && has_identity(&target.open_dir(Access::List)?, &self.identity);
        if is_same { Ok((call, target)) } else { Err(Workspace::changed(&self.given)) }
    }

    /// Brings the native watches up to date with a batch. `None` if it holds nothing to tell.
    fn digest(&self, call: &Call, target: &ResolvedPath, batch: Batch) -> Result<Option<Event>> {
        let mut registry = self.registry.lock();
        let in_tree = || batch.paths.iter().filter(|_| self.is_recursive);
        let found =
            Mutex::new(batch.paths.keys().filter(|path| registry.covers(path)).cloned().collect::<BTreeSet<_>>());
        in_tree().filter(|(_, is_structural)| **is_structural).for_each(|(path, _)| registry.forget(path));
        // A change of permissions may also open a folder that could not be watched before.
        for (path, _) in in_tree() {
            if registry.covers(path)
                && !registry.has(path)
                && let Ok(Some(resolved)) = call.scope.resolve_linkless(path)
                && resolved.kind() == Some(Kind::Directory)
            {
                let adopted = registry.adopt(call, &resolved, &found);
                adopted.or_else(|error| {
                    if matches!(error.code, Code::Aborted | Code::ResourceExhausted) { Err(error) } else { Ok(()) }
                })?;
            }
        }
        // A folder that was moved away and back is the same one, but has lost its watches.
        let has_lost_events = batch.has_overflowed || batch.is_chain_touched;
        if has_lost_events || batch.has_new_rules {
            *registry = Registry::new(call, &self.events, call.scope.cwd(), target, self.is_recursive)?;
        }

        let found = found.into_inner();
        let rescan = has_lost_events || found.len() > MOST_PATHS;
        let mut checked: Option<(AbsPath, bool)> = None;
        let mut is_in_scope = |path: &AbsPath| {
            let folder = path.parent();
            checked.take_if(|(last, _)| *last != folder);
            let is_linkless = || call.scope.resolve_linkless(path).is_ok_and(|resolved| resolved.is_some());
            call.scope.contains(path) && checked.get_or_insert_with(|| (folder, is_linkless())).1
        };
        let name =
            |path: &AbsPath| Named::new(self.given.join(path.after(target.real().len())).after(call.scope.cwd().len()));
        let paths: Vec<ShortPath> =
            found.iter().filter(|path| !rescan && is_in_scope(path)).map(name).map(Named::into_shortest).collect();
        Ok((rescan || !paths.is_empty()).then_some(Event::Changed { paths, rescan }))
    }
}
