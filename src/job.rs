//! One call from its start to its outcome, whoever made it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::answer::{Budget, Message};
use crate::call::{Call, HandleTable, WriteRules};
use crate::cancel::Cancel;
use crate::dispatch::Task;
use crate::engine::{Claim, Engine, Job, JobState, Lane, Ticket};
use crate::error::{Error, Result};
use crate::os::without_waiting;
use crate::path::AbsPath;
use crate::scope::{self, Predicate};
use crate::write::{self, Outcome};

/// All that a call is given beside its input.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    scope: scope::Config,
    budget: Budget,
    /// Whether the caller has an `isDenied` of its own.
    has_predicate: bool,
    expected_preview: Option<String>,
    #[serde(default)]
    write_rules: WriteRules,
    #[serde(default)]
    pub is_preview: bool,
}

impl Settings {
    /// One that is not valid fails the call when its scope is built.
    fn cwd(&self) -> AbsPath {
        AbsPath::parse(self.scope.cwd.as_bytes()).unwrap_or_default()
    }

    fn call(
        &self,
        engine: &'static Engine,
        predicate: Option<Predicate>,
        cancel: Cancel,
        handles: &Arc<HandleTable>,
    ) -> Result<Call> {
        Ok(Call {
            engine,
            scope: engine.scope(&self.scope, predicate)?,
            budget: self.budget,
            cancel,
            ticket: None,
            expected_preview: self.expected_preview.clone(),
            write_rules: self.write_rules.clone(),
            handles: handles.clone(),
        })
    }
}

pub trait Caller: Send + Sync {
    /// Says for each path whether the caller's own `isDenied` denies it.
    fn denies(&self, paths: &[AbsPath], cancel: &Cancel) -> Result<Vec<bool>>;

    fn warn(&self, message: String);

    fn settle(&self, outcome: Result<Message>);
}

/// Runs a read on the calling thread, if no earlier change bears on it and all that it needs is in memory.
/// `None` otherwise, and for any failure, which the usual way then explains.
pub fn run_at_once(
    engine: &'static Engine,
    task: &dyn Task,
    settings: &Settings,
    handles: &Arc<HandleTable>,
) -> Option<Message> {
    let claim = || task.claim(&settings.cwd());
    if settings.has_predicate || !engine.state.has_repaired.load(Relaxed) || !engine.scheduler.is_clear_for(claim) {
        return None;
    }
    let run = || task.run(&settings.call(engine, None, Cancel::default(), handles)?);
    match without_waiting(|| catch_unwind(AssertUnwindSafe(run)))? {
        Ok(Ok(Outcome::Done(message))) => Some(message),
        _ => None,
    }
}

pub struct CallJob {
    engine: &'static Engine,
    task: Box<dyn Task>,
    settings: Arc<Settings>,
    caller: Arc<dyn Caller>,
    cancel: Cancel,
    handles: Arc<HandleTable>,
    outcome: Option<Result<Message>>,
}

impl CallJob {
    pub fn new(
        engine: &'static Engine,
        task: Box<dyn Task>,
        settings: Arc<Settings>,
        caller: Arc<dyn Caller>,
        cancel: Cancel,
        handles: Arc<HandleTable>,
    ) -> Self {
        Self { engine, task, settings, caller, cancel, handles, outcome: None }
    }

    /// The deepest real path that holds all of the call's own.
    fn top(&self) -> Option<AbsPath> {
        let (cwd, paths) = (self.settings.cwd(), self.task.paths());
        let mut paths = paths.iter().filter_map(|path| cwd.resolve(path).ok());
        let mut top = paths.next()?;
        paths.for_each(|path| top.widen_to(&path));
        Some(scope::host::real_path(&top))
    }

    fn attempt(&self, ticket: Ticket) -> Result<Outcome<Message>> {
        let Self { engine, settings, .. } = self;
        self.cancel.check()?;
        let predicate = settings.has_predicate.then(|| -> Predicate {
            let (caller, cancel) = (self.caller.clone(), self.cancel.clone());
            Box::new(move |paths| caller.denies(paths, &cancel))
        });
        write::repair_once(engine, || self.top(), &self.cancel)?;
        let call = settings.call(engine, predicate, self.cancel.clone(), &self.handles)?;
        self.task.run(&Call { ticket: Some(ticket), ..call })
    }
}

impl Job for CallJob {
    fn lane(&self) -> Lane {
        self.task.lane()
    }

    fn cancel(&self) -> Cancel {
        self.cancel.clone()
    }

    fn has_slow_claim(&self) -> bool {
        self.task.has_paths_in_payload()
    }

    /// Whatever makes this panic does so again when the call runs, and is reported then.
    fn claim(&mut self) -> Claim {
        let cwd = self.settings.cwd();
        catch_unwind(AssertUnwindSafe(|| self.task.claim(&cwd))).unwrap_or_else(|_| Claim::nothing())
    }

    fn run(&mut self, ticket: Ticket) -> JobState {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.attempt(ticket)));
        self.outcome = Some(match outcome.unwrap_or_else(|panic| Err(Error::panic(&*panic))) {
            Ok(Outcome::After(earlier)) => return JobState::After(earlier),
            Ok(Outcome::Done(message)) => Ok(message),
            Err(error) => Err(error.within(self.settings.budget.response_bytes)),
        });
        JobState::Done
    }

    fn settle(self: Box<Self>) {
        self.engine.state.take_warnings().into_iter().for_each(|message| self.caller.warn(message));
        self.caller.settle(self.outcome.unwrap_or_else(|| Err(Error::aborted())));
    }

    fn refuse(self: Box<Self>, error: Error) {
        self.caller.settle(Err(error));
    }
}
