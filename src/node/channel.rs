//! One JS thread's line to the workers: it starts and aborts calls, and carries their outcomes and questions back.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use foldhash::HashMap;
use napi::bindgen_prelude::{Either, FnArgs, Function};
use napi::threadsafe_function::ThreadsafeFunction;
use napi::threadsafe_function::ThreadsafeFunctionCallMode::NonBlocking;
use napi::{Env, Status, sys};
use parking_lot::{Condvar, Mutex};

use super::values::{Deferred, Reply, reply};
use crate::answer::Message;
use crate::call::HandleTable;
use crate::cancel::Cancel;
use crate::dispatch::Task;
use crate::engine::{Engine, Ticket};
use crate::error::Result;
use crate::job::{CallJob, Caller, Settings, run_at_once};
use crate::json::to_json;
use crate::path::AbsPath;

const CANCEL_POLL: Duration = Duration::from_millis(2);

enum Event {
    Settled(Deferred, Result<Message>),
    /// Asks the caller's `isDenied` about some paths.
    Question(Vec<String>),
    Warning(String),
}

/// It is told a call's id when that settles, or with a warning. With paths, it answers with a character for each: `1` denies it.
type Listener = ThreadsafeFunction<
    (u32, Event),
    Option<String>,
    FnArgs<(u32, Option<Either<Vec<String>, String>>)>,
    Status,
    false,
    true,
>;

pub struct Channel {
    listener: Listener,
    calls: Mutex<HashMap<u32, (Cancel, Option<Ticket>)>>,
    settled: Condvar,
    handles: Arc<HandleTable>,
    has_external_strings: bool,
    /// Most calls have the same settings as the one before, which then need no parsing.
    last_settings: Mutex<Option<(String, Arc<Settings>)>>,
}

impl Channel {
    pub fn new(
        env: &Env,
        listener: Function<(), Option<String>>,
        has_external_strings: bool,
    ) -> napi::Result<Arc<Self>> {
        let listener =
            listener.build_threadsafe_function::<(u32, Event)>().weak::<true>().build_callback(move |context| {
                let (id, event) = context.value;
                match event {
                    Event::Question(paths) => return Ok(FnArgs::from((id, Some(Either::A(paths))))),
                    Event::Warning(message) => return Ok(FnArgs::from((id, Some(Either::B(message))))),
                    Event::Settled(deferred, Ok(message)) => {
                        deferred.resolve(&context.env, reply(message, has_external_strings))?
                    }
                    Event::Settled(deferred, Err(error)) => deferred.resolve(&context.env, to_json(&error))?,
                }
                Ok(FnArgs::from((id, None)))
            })?;
        let channel = Arc::new(Self {
            listener,
            calls: Mutex::default(),
            settled: Condvar::new(),
            handles: Arc::default(),
            has_external_strings,
            last_settings: Mutex::default(),
        });
        // Hooks run last first, so this one runs while the listener is still alive.
        env.add_env_cleanup_hook(channel.clone(), |channel| channel.close())?;
        Ok(channel)
    }

    pub fn settings(&self, json: String) -> serde_json::Result<Arc<Settings>> {
        match &mut *self.last_settings.lock() {
            Some((last, settings)) if *last == json => Ok(settings.clone()),
            last => {
                let settings = Arc::new(serde_json::from_str(&json)?);
                Ok(last.insert((json, settings)).1.clone())
            }
        }
    }

    pub fn run_at_once(&self, task: &dyn Task, settings: &Settings) -> Option<Reply> {
        run_at_once(Engine::shared(), task, settings, &self.handles)
            .map(|message| reply(message, self.has_external_strings))
    }

    pub fn start(self: &Arc<Self>, id: u32, deferred: Deferred, task: Box<dyn Task>, settings: Arc<Settings>) {
        let cancel = Cancel::default();
        self.calls.lock().insert(id, (cancel.clone(), None));
        let caller = Arc::new(JsCall { channel: self.clone(), id, deferred: Mutex::new(Some(deferred)) });
        let job = CallJob::new(Engine::shared(), task, settings, caller, cancel, self.handles.clone());
        let ticket = Engine::shared().submit(Box::new(job));
        self.calls.lock().entry(id).and_modify(|call| call.1 = Some(ticket));
    }

    pub fn settle(&self, id: u32, deferred: Deferred, outcome: Result<Message>) {
        self.listener.call((id, Event::Settled(deferred, outcome)), NonBlocking);
        self.calls.lock().remove(&id);
        self.settled.notify_all();
    }

    pub fn abort(&self, id: u32) {
        let call = self.calls.lock().get(&id).cloned();
        if let Some((cancel, ticket)) = call {
            cancel.fire();
            ticket.into_iter().for_each(|ticket| Engine::shared().withdraw(ticket));
        }
    }

    /// Whether the process must stay alive for this channel.
    pub fn hold(&self, env: &Env, is_held: bool) {
        let set = if is_held { sys::napi_ref_threadsafe_function } else { sys::napi_unref_threadsafe_function };
        // SAFETY: this runs on the listener's own thread, which can call it only while the listener is alive.
        unsafe { set(env.raw(), self.listener.raw()) };
    }

    /// Stops every call and waits for it, so that no worker outlives the JS thread.
    fn close(&self) {
        let ids: Vec<u32> = self.calls.lock().keys().copied().collect();
        ids.into_iter().for_each(|id| self.abort(id));
        self.settled.wait_while(&mut self.calls.lock(), |calls| !calls.is_empty());
        self.handles.release_all();
    }
}

struct JsCall {
    channel: Arc<Channel>,
    id: u32,
    deferred: Mutex<Option<Deferred>>,
}

impl Caller for JsCall {
    fn denies(&self, paths: &[AbsPath], cancel: &Cancel) -> Result<Vec<bool>> {
        let (sender, receiver) = mpsc::sync_channel(1);
        let question = Event::Question(paths.iter().map(AbsPath::shown).collect());
        self.channel.listener.call_with_return_value((self.id, question), NonBlocking, move |verdicts, _| {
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

    fn warn(&self, message: String) {
        self.channel.listener.call((self.id, Event::Warning(message)), NonBlocking);
    }

    fn settle(&self, outcome: Result<Message>) {
        if let Some(deferred) = self.deferred.lock().take() {
            self.channel.settle(self.id, deferred, outcome);
        }
    }
}
