//! The one thing that the runner waits on: a signal, word from a thread, or the clock.

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::model::{Context, Error, Result, Service};

pub enum Wakeup {
    Terminate,
    Reload,
    Tick,
    Ready(Service),
    Ended(Service, Result<()>),
    /// One of the loops that every daemon runs beside its parts has ended.
    ChoreEnded(&'static str, Result<()>),
}

#[derive(Clone)]
pub struct Waker(UnboundedSender<Wakeup>);

impl Waker {
    /// Once the runner has gone, the process is exiting and nobody needs to know.
    pub fn send(&self, wakeup: Wakeup) {
        self.0.send(wakeup).ok();
    }

    /// Runs `work` on a thread, and reports how it ended, a panic included.
    pub fn spawn(
        &self,
        name: &str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
        ended: impl FnOnce(Result<()>) -> Wakeup + Send + 'static,
    ) -> Result<()> {
        let waker = self.clone();
        let thread = std::thread::Builder::new().name(name.to_owned()).spawn(move || {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            waker.send(ended(outcome.unwrap_or_else(|panic| Err(panicked(panic.as_ref())))));
        });
        thread.map(drop).context(|| format!("start the {name} thread"))
    }
}

fn panicked(panic: &(dyn std::any::Any + Send)) -> Error {
    let said = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    Error::failed(format!("it panicked: {}", said.unwrap_or("no message")))
}

pub struct Wakeups {
    pub waker: Waker,
    sent: UnboundedReceiver<Wakeup>,
    terminate: Signal,
    interrupt: Signal,
    hang_up: Signal,
    runtime: Runtime,
}

impl Wakeups {
    pub fn new() -> Result<Self> {
        let listen = || -> std::io::Result<Self> {
            let runtime = Builder::new_current_thread().enable_all().build()?;
            let listen = |kind| runtime.block_on(async { signal(kind) });
            let (sender, sent) = unbounded_channel();
            Ok(Self {
                waker: Waker(sender),
                sent,
                terminate: listen(SignalKind::terminate())?,
                interrupt: listen(SignalKind::interrupt())?,
                hang_up: listen(SignalKind::hangup())?,
                runtime,
            })
        };
        listen().context(|| "listen for signals")
    }

    pub fn next(&mut self, patience: Duration) -> Wakeup {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = self.terminate.recv() => Wakeup::Terminate,
                _ = self.interrupt.recv() => Wakeup::Terminate,
                Some(wakeup) = self.sent.recv() => wakeup,
                _ = self.hang_up.recv() => Wakeup::Reload,
                () = tokio::time::sleep(patience) => Wakeup::Tick,
            }
        })
    }
}
