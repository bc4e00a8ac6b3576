//! Moves a new thread onto another core immediately.
//!
//! In a virtual machine, Linux queues a new thread behind its parent while the other cores sleep,
//! and takes several milliseconds to move it. That is longer than many whole calls.

/// The core that a thread was on.
#[derive(Clone, Copy)]
pub(crate) struct Core(#[cfg(target_os = "linux")] usize);

#[cfg(target_os = "linux")]
impl Core {
    pub fn current() -> Self {
        Self(rustix::thread::sched_getcpu())
    }

    /// Moves this thread off the core if it is there, and then lets it run anywhere again.
    pub fn leave(self) {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
        if Self::current().0 == self.0
            && self.0 < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(self.0);
            if sched_setaffinity(None, &others).is_ok() {
                let _ = sched_setaffinity(None, &allowed);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Core {
    pub fn current() -> Self {
        Self()
    }

    pub fn leave(self) {}
}
