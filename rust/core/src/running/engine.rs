//! Runs tasks on several threads, reproducibly and interruptibly.
//!
//! Threads live for one call. There is no pool, so a forked child cannot hang on one, and each call
//! can choose its own number of threads.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::running::placement::Core;
use crate::running::room;
use crate::{Error, Isa, Result};

/// The approximate limit on tasks in a call where each task ends by merging whole vectors or
/// matrices.
pub(crate) const MAX_TASKS: usize = 32;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The threads, instruction set and interrupt check of one call.
pub struct Engine<'a> {
    pub(crate) isa: Isa,
    threads: usize,
    should_stop: &'a (dyn Fn() -> bool + Sync),
    caller: ThreadId,
    last_poll: Mutex<Instant>,
    stopped: AtomicBool,
}

impl<'a> Engine<'a> {
    /// `should_stop` is polled periodically, and only on the thread that made the engine.
    pub fn new(threads: usize, isa: Isa, should_stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self {
            isa,
            threads: threads.max(1),
            should_stop,
            caller: thread::current().id(),
            last_poll: Mutex::new(Instant::now()),
            stopped: AtomicBool::new(false),
        }
    }

    /// Fails once the caller has asked to stop. Long loops call it between steps.
    pub(crate) fn checkpoint(&self) -> Result<()> {
        if thread::current().id() == self.caller && !self.stopped.load(Relaxed) {
            let mut last_poll = lock(&self.last_poll);
            if last_poll.elapsed() >= POLL_INTERVAL {
                self.stopped.store((self.should_stop)(), Relaxed);
                *last_poll = Instant::now();
            }
        }
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Does `work` on every task and hands the results to `merge` in task order.
    ///
    /// Each thread keeps one `Scratch` across its tasks. Of several errors, the earliest task's
    /// is returned. A single task runs on the calling thread.
    pub(crate) fn fold<Task: Send, Scratch: Default, Part: Send>(
        &self,
        tasks: impl IntoIterator<Item = Task>,
        work: impl Fn(&mut Scratch, Task) -> Result<Part> + Sync,
        merge: impl FnMut(Part) + Send,
    ) -> Result<()> {
        let tasks: Vec<Task> = tasks.into_iter().collect();
        let helpers = affordable(self.threads.min(tasks.len()).saturating_sub(1));
        let queue = Mutex::new(tasks.into_iter().enumerate());
        let results = Mutex::new(InOrder { next: 0, early: BTreeMap::new(), merge, error: None });
        let failed = AtomicBool::new(false);

        let drain = || {
            let mut scratch = Scratch::default();
            while !failed.load(Relaxed) {
                let Some((index, task)) = lock(&queue).next() else {
                    break;
                };
                let result =
                    self.checkpoint().and_then(|()| room::catching(|| work(&mut scratch, task)));
                let is_err = result.is_err();
                failed.fetch_or(lock(&results).accept(index, result) || is_err, Relaxed);
            }
        };

        thread::scope(|scope| {
            let (alive, all_done) = channel::<()>();
            let parent = Core::current();
            for _ in 0..helpers {
                let (alive, drain) = (alive.clone(), &drain);
                // If the system cannot start a thread, the other threads take over its share.
                let _ = thread::Builder::new().spawn_scoped(scope, move || {
                    parent.leave();
                    drain();
                    drop(alive);
                });
            }
            drop(alive);
            if helpers > 0 {
                thread::yield_now(); // lets a helper that is queued on this core leave it
            }
            drain();
            while all_done.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = self.checkpoint();
            }
        });
        self.checkpoint()?;
        lock(&results).error.take().map_or(Ok(()), Err)
    }

    /// [`Self::fold`] for tasks that write their own output.
    pub(crate) fn for_each<Task: Send, Scratch: Default>(
        &self,
        tasks: impl IntoIterator<Item = Task>,
        work: impl Fn(&mut Scratch, Task) -> Result<()> + Sync,
    ) -> Result<()> {
        self.fold(tasks, work, |()| {})
    }
}

/// Holds back results that arrive before their turn.
struct InOrder<Part, Merge> {
    next: usize,
    early: BTreeMap<usize, Result<Part>>,
    merge: Merge,
    error: Option<Error>,
}

impl<Part, Merge: FnMut(Part)> InOrder<Part, Merge> {
    /// Returns whether a task, or the merging of a task, has failed so far.
    fn accept(&mut self, index: usize, result: Result<Part>) -> bool {
        self.early.insert(index, result);
        while self.error.is_none()
            && let Some(result) = self.early.remove(&self.next)
        {
            self.error = room::catching(|| result.map(&mut self.merge)).err();
            self.next += 1;
        }
        self.error.is_some()
    }
}

/// Under a limit on memory, helpers may take half of what is left.
fn affordable(helpers: usize) -> usize {
    const STACK_AND_ARENA: usize = 136 << 20;
    let most = |left| left / 2 / (STACK_AND_ARENA + room::packing_bytes());
    room::left().map_or(helpers, |left| helpers.min(most(left)))
}

/// A poisoned lock means that another thread panicked, which the scope reports by itself.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merges_in_task_order() {
        let mut seen = Vec::new();
        let work = |(): &mut (), task: u64| {
            thread::sleep(Duration::from_micros(task % 3 * 200));
            Ok(task)
        };
        Engine::new(4, Isa::best(), &|| false).fold(0..50, work, |task| seen.push(task)).unwrap();
        assert_eq!(seen, (0..50).collect::<Vec<_>>());
    }

    #[test]
    fn reports_the_earliest_error() {
        let work = |(): &mut (), row| {
            if row < 7 { Ok(()) } else { Err(Error::NoTopics { row }) }
        };
        let result = Engine::new(4, Isa::best(), &|| false).for_each(0..50, work);
        assert_eq!(result, Err(Error::NoTopics { row: 7 }));
    }

    #[test]
    fn stops_endless_tasks_when_asked() {
        let engine = Engine::new(2, Isa::best(), &|| true);
        let result = engine.for_each(0..2, |(): &mut (), _| {
            loop {
                engine.checkpoint()?;
            }
        });
        assert_eq!(result, Err(Error::Interrupted));
    }
}
