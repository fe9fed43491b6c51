//! One JS thread's line to the workers: it starts and aborts calls, and carries their messages back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use foldhash::HashMap;
use napi::bindgen_prelude::{Either, Function, Uint8ArraySlice};
use napi::threadsafe_function::ThreadsafeFunction;
use napi::threadsafe_function::ThreadsafeFunctionCallMode::NonBlocking;
use napi::{Env, Status, sys};
use napi_derive::napi;
use parking_lot::{Condvar, Mutex};
use serde::Deserialize;

use super::message::{Arguments, Message};
use super::throw;
use crate::answer::{Answer, Budget};
use crate::call::{Call, HandleTable};
use crate::cancel::Cancel;
use crate::engine::{Claim, Engine, Job, Lane, Progress, Ticket};
use crate::error::{Error, Result};
use crate::operation::{Footprint, Operation};
use crate::path::AbsPath;
use crate::scope::{self, Predicate, Scope};

const CANCEL_POLL: Duration = Duration::from_millis(2);

/// A listener answers a question with one character for each path: `1` denies it.
type Listener = ThreadsafeFunction<(u32, Message), Option<String>, Arguments, Status, false, true>;

#[derive(Deserialize)]
struct Request(Operation, scope::Config, Budget);

#[napi]
pub struct Channel(Arc<Shared>);

struct Shared {
    listener: Listener,
    calls: Mutex<HashMap<u32, (Cancel, Ticket)>>,
    settled: Condvar,
    handles: Arc<HandleTable>,
}

#[napi]
impl Channel {
    #[napi(constructor)]
    pub fn new(env: &Env, listener: Function<(), Option<String>>, has_external_strings: bool) -> napi::Result<Self> {
        let listener = listener
            .build_threadsafe_function::<(u32, Message)>()
            .weak::<true>()
            .build_callback(move |context| Ok(context.value.1.into_arguments(context.value.0, has_external_strings)))?;
        let shared =
            Arc::new(Shared { listener, calls: Mutex::default(), settled: Condvar::new(), handles: Arc::default() });
        // Hooks run last first, so this one runs while the listener is still alive.
        env.add_env_cleanup_hook(shared.clone(), |shared| shared.close())?;
        Ok(Self(shared))
    }

    #[napi(catch_unwind)]
    pub fn start(
        &self,
        id: u32,
        request: String,
        payload: Option<Either<String, Uint8ArraySlice>>,
        has_predicate: bool,
    ) -> napi::Result<()> {
        let Request(operation, config, budget) = serde_json::from_str(&request).map_err(throw)?;
        let payload = match payload {
            Some(Either::A(text)) => text.into_bytes(),
            Some(Either::B(bytes)) => bytes.to_vec(),
            None => Vec::new(),
        };
        let cancel = Cancel::default();
        let (shared, footprint) = (self.0.clone(), operation.footprint(&payload));
        let mut calls = self.0.calls.lock();
        let job = CallJob {
            id,
            shared,
            footprint,
            operation: Some(operation),
            config,
            budget,
            payload,
            has_predicate,
            cancel: cancel.clone(),
            outcome: Err(Error::aborted()),
        };
        calls.insert(id, (cancel, Engine::shared().submit(Box::new(job))));
        Ok(())
    }

    #[napi]
    pub fn abort(&self, id: u32) {
        self.0.abort(id);
    }

    /// Whether the process must stay alive for this channel.
    #[napi]
    pub fn hold(&self, env: &Env, is_held: bool) {
        let set = if is_held { sys::napi_ref_threadsafe_function } else { sys::napi_unref_threadsafe_function };
        // SAFETY: this runs on the listener's own thread, which can call it only while the listener is alive.
        unsafe { set(env.raw(), self.0.listener.raw()) };
    }
}

impl Shared {
    fn settle(&self, id: u32, message: Message) {
        self.listener.call((id, message), NonBlocking);
        self.calls.lock().remove(&id);
        self.settled.notify_all();
    }

    fn abort(&self, id: u32) {
        let call = self.calls.lock().get(&id).cloned();
        if let Some((cancel, ticket)) = call {
            cancel.fire();
            Engine::shared().withdraw(ticket);
        }
    }

    /// Stops every call and waits for it, so that no worker outlives the JS thread.
    fn close(&self) {
        let ids: Vec<u32> = self.calls.lock().keys().copied().collect();
        ids.into_iter().for_each(|id| self.abort(id));
        self.settled.wait_while(&mut self.calls.lock(), |calls| !calls.is_empty());
        self.handles.release_all();
    }

    fn predicate(self: Arc<Self>, id: u32, cancel: Cancel) -> Predicate {
        Box::new(move |paths| self.ask(id, paths, &cancel))
    }

    fn ask(&self, id: u32, paths: &[AbsPath], cancel: &Cancel) -> Result<Vec<bool>> {
        let (sender, receiver) = mpsc::sync_channel(1);
        let question = Message::Question(paths.iter().map(AbsPath::shown).collect());
        self.listener.call_with_return_value((id, question), NonBlocking, move |verdicts, _| {
            let _ = sender.send(verdicts.ok().flatten());
            Ok(())
        });
        let verdicts = loop {
            match receiver.recv_timeout(CANCEL_POLL) {
                Err(mpsc::RecvTimeoutError::Timeout) => cancel.check()?,
                received => break received.ok().flatten().unwrap_or_default(),
            }
        };
        Ok((0..paths.len()).map(|index| verdicts.as_bytes().get(index) != Some(&b'0')).collect())
    }
}

struct CallJob {
    id: u32,
    shared: Arc<Shared>,
    footprint: Footprint,
    operation: Option<Operation>,
    config: scope::Config,
    budget: Budget,
    payload: Vec<u8>,
    has_predicate: bool,
    cancel: Cancel,
    outcome: Result<Answer>,
}

impl Job for CallJob {
    fn lane(&self) -> Lane {
        self.footprint.lane
    }

    fn has_slow_claim(&self) -> bool {
        false
    }

    fn claim(&mut self) -> Claim {
        let cwd = AbsPath::parse(self.config.cwd.as_bytes()).unwrap_or_default();
        Claim::new(self.footprint.mode, self.footprint.paths.iter().filter_map(|path| cwd.resolve(path).ok()))
    }

    fn run(&mut self, _: Ticket) -> Progress {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            self.cancel.check()?;
            let engine = Engine::shared();
            let predicate = self.has_predicate.then(|| self.shared.clone().predicate(self.id, self.cancel.clone()));
            let scope = Scope::new(&self.config, predicate, &engine.cache)?;
            let call = Call {
                engine,
                scope,
                budget: self.budget,
                cancel: self.cancel.clone(),
                handles: self.shared.handles.clone(),
            };
            self.operation.take().expect("a call runs once").run(&call, &self.payload)
        }));
        self.outcome = outcome.unwrap_or_else(|panic| Err(Error::panic(&*panic)));
        Progress::Done
    }

    fn settle(self: Box<Self>) {
        let failure = |error: Error| Message::Failure(error.within(self.budget.response_bytes));
        self.shared.settle(self.id, self.outcome.map_or_else(failure, Message::Answer));
    }
}
