//! The cores and the memory that this process may use.

use std::num::NonZero;
use std::sync::LazyLock;
use std::thread::available_parallelism;

use pyo3::prelude::*;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tmr2_core::room;

/// Returns the number of cores within the affinity mask and a container's quota.
#[pyfunction]
pub fn available_cores() -> usize {
    available_parallelism().map_or(1, NonZero::get)
}

/// Returns the bytes of the machine or container, or what `ulimit -v` leaves if that is less.
#[pyfunction]
pub fn available_memory() -> u64 {
    static INSTALLED: LazyLock<Option<NonZero<u64>>> = LazyLock::new(|| {
        let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
        let system = System::new_with_specifics(ram);
        let total = NonZero::new(system.total_memory())?.get();
        NonZero::new(system.cgroup_limits().map_or(total, |limits| limits.total_memory))
    });
    // If the system reports no size, still reject impossible sizes.
    INSTALLED.map_or(1 << 40, NonZero::get).min(room::left().map_or(u64::MAX, |left| left as u64))
}
