//! The one way that a change is made: wait for its turn, lock, prepare, and then show or commit.

use super::change_lock::ChangeLock;
use super::commit::commit;
use super::plan::Plan;
use super::preview::{self, Preview};
use crate::answer::Answer;
use crate::call::Call;
use crate::engine::{LockSet, Ticket};
use crate::error::{Code, Error, Reason, Result};
use crate::scope::WritablePath;

/// How often a call starts over because another program changed one of its files under it.
const MOST_ATTEMPTS: usize = 4;
/// How often it looks for its files anew because they were replaced while it waited for their locks.
const MOST_LOCK_ATTEMPTS: usize = 32;

/// An operation that changes files. It touches nothing itself, so either method may be called more than once.
pub trait Changing {
    /// The paths to lock, with whatever else was learned about them.
    type Targets<'a>: AsMut<[WritablePath]>
    where
        Self: 'a;
    type Report;

    fn is_dry_run(&self) -> bool {
        false
    }

    /// Runs before anything is locked, since the scope may ask the caller's `isDenied`.
    fn targets<'a>(&'a self, call: &Call) -> Result<Self::Targets<'a>>;

    /// Runs under the lock, and must not ask the scope about more paths.
    fn plan<'a>(&'a self, call: &Call, targets: Self::Targets<'a>) -> Result<(Plan, Self::Report)>;
}

pub enum Outcome<T> {
    Done(T),
    /// Nothing was changed yet. The call is to run again once these earlier calls are over.
    After(Vec<Ticket>),
}

impl<T> Outcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Done(value) => Outcome::Done(convert(value)),
            Self::After(earlier) => Outcome::After(earlier),
        }
    }
}

pub fn execute<C: Changing>(call: &Call, operation: &C) -> Result<Outcome<C::Report>> {
    let mut attempts = 0;
    loop {
        let (mut plan, report, mut lock) =
            match prepare(call, operation).map_err(|error| as_stale_preview(call, error))? {
                Outcome::Done(prepared) => prepared,
                Outcome::After(earlier) => return Ok(Outcome::After(earlier)),
            };
        if let Some(expected) = &call.expected_preview
            && preview::token(call, &mut plan)? != *expected
        {
            return Err(stale_preview());
        }
        if operation.is_dry_run() {
            return plan.check_permissions().map(|()| Outcome::Done(report));
        }
        attempts += 1;
        match commit(call, plan, lock.slot.as_mut()) {
            Err(error) if attempts < MOST_ATTEMPTS && was_overtaken(&error) => {}
            committed => return committed.map(|()| Outcome::Done(report)),
        }
    }
}

/// For a change that is one part of a larger call, which has its turn already.
pub fn apply<C: Changing>(call: &Call, operation: &C) -> Result<C::Report> {
    match execute(&Call { ticket: None, ..call.clone() }, operation)? {
        Outcome::Done(report) => Ok(report),
        Outcome::After(_) => unreachable!("only a call with a ticket is postponed"),
    }
}

pub fn preview<C: Changing>(call: &Call, operation: &C) -> Result<Outcome<Answer<Preview>>> {
    match prepare(call, operation)? {
        Outcome::Done((mut plan, _, _lock)) => {
            plan.check_permissions()?;
            preview::describe(call, &mut plan).map(Outcome::Done)
        }
        Outcome::After(earlier) => Ok(Outcome::After(earlier)),
    }
}

fn prepare<C: Changing>(call: &Call, operation: &C) -> Result<Outcome<(Plan, C::Report, ChangeLock)>> {
    let mut attempts = 1..MOST_LOCK_ATTEMPTS;
    loop {
        call.cancel.check()?;
        // An earlier call that ends in between has made its folders by then, which the lock's second look shows.
        let mut targets = operation.targets(call)?;
        let earlier = earlier_calls_in_missing_folders(call, targets.as_mut());
        if !earlier.is_empty() {
            return Ok(Outcome::After(earlier));
        }
        let mut set = LockSet::default();
        targets.as_mut().iter().for_each(|path| set.add_change(path.real(), path.id()));
        let lock = ChangeLock::acquire(call.engine, set, &call.cancel)?;
        // Whoever held the lock before may have moved or replaced what the paths led to.
        match WritablePath::refresh_all(targets.as_mut()) {
            Err(error) if was_overtaken(&error) && attempts.next().is_some() => continue,
            refreshed => refreshed?,
        }
        let (plan, report) = operation.plan(call, targets)?;
        return Ok(Outcome::Done((plan, report, lock)));
    }
}

/// Of two writes in a folder that is missing, one may create it and the other need it, so their order matters.
fn earlier_calls_in_missing_folders(call: &Call, paths: &[WritablePath]) -> Vec<Ticket> {
    let Some(ticket) = call.ticket else { return Vec::new() };
    let mut folders: Vec<_> = paths
        .iter()
        .filter_map(|path| {
            // The queue knows paths as they were spelled, and the names that are missing end both spellings.
            let missing = path.missing_folders().count();
            let mut folder = (missing > 0).then(|| path.given().clone())?;
            (0..missing).for_each(|_| folder.pop());
            Some(folder)
        })
        .collect();
    folders.sort_unstable();
    folders.dedup();
    folders.iter().flat_map(|folder| call.engine.scheduler.earlier_changes_in(ticket, folder)).collect()
}

/// Whether a commit was rolled back because the disk was no longer what its plan was prepared from.
pub fn was_overtaken(error: &Error) -> bool {
    matches!(error.reason(), Reason::ContentChanged | Reason::AlreadyExists | Reason::NotFound)
}

fn stale_preview() -> Error {
    let message = "The change is no longer the one that was previewed, so nothing was changed. Preview it again.";
    Error::invalid(Reason::ContentChanged, message)
}

/// The same input gave a plan when it was previewed, so if the files now refuse it, they have changed.
fn as_stale_preview(call: &Call, error: Error) -> Error {
    let is_about_input = matches!(error.reason(), Reason::InvalidInput | Reason::InvalidPatch | Reason::InvalidPath);
    let is_about_files = matches!(error.code, Code::ValidationFailed | Code::ResourceNotFound) && !is_about_input;
    if call.expected_preview.is_some() && is_about_files { stale_preview().advise(&error.message) } else { error }
}
