//! Keeps allocations within `ulimit -v` and `ulimit -d`, because a failed one aborts the process.
//!
//! Each allocation that grows with the data goes through [`claim`], which leaves a margin for all
//! the small allocations. Without a limit nothing is checked, because allocations then do not fail.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

const MARGIN: usize = 32 << 20;
const SMALL: usize = 128 << 10;

/// The bytes that threads are about to allocate. A lock would also work, but could hang a forked
/// child.
static PENDING: AtomicUsize = AtomicUsize::new(0);

struct NoRoom(usize);

/// The bytes that may still be allocated, if the process has a limit.
pub fn left() -> Option<usize> {
    Some(below_limits()?.saturating_sub(MARGIN))
}

/// Calls `allocate` if there is room for it. Otherwise it unwinds to the nearest [`catching`], so
/// that inner loops need not pass errors on.
pub(crate) fn claim<T>(n_bytes: usize, allocate: impl FnOnce() -> T) -> T {
    if n_bytes <= SMALL {
        return allocate();
    }
    let wanted = PENDING.fetch_add(n_bytes, Relaxed).saturating_add(n_bytes);
    let allocated = left().is_none_or(|left| wanted <= left).then(allocate);
    PENDING.fetch_sub(n_bytes, Relaxed);
    allocated.unwrap_or_else(|| resume_unwind(Box::new(NoRoom(n_bytes))))
}

/// Runs `work` if the margin is available, and turns a failed [`claim`] into an error.
pub fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    if left() == Some(0) {
        return Err(Error::OutOfMemory { n_bytes: MARGIN });
    }
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| match cause.downcast::<NoRoom>() {
        Ok(no_room) => Err(Error::OutOfMemory { n_bytes: no_room.0 }),
        Err(panic) => resume_unwind(panic),
    })
}

pub(crate) fn filled<T: Clone>(value: T, len: usize) -> Vec<T> {
    claim(len.saturating_mul(size_of::<T>()), || vec![value; len])
}

/// Allocates space for values that will be read out of order. Huge pages cause far fewer TLB
/// misses.
pub(crate) fn for_scattered_reads<T>(len: usize) -> Vec<T> {
    let mut values = Vec::<T>::new();
    reserve(&mut values, len);
    #[cfg(target_os = "linux")]
    {
        use rustix::mm::{Advice, madvise};
        let start: *mut u8 = values.as_mut_ptr().cast();
        let skipped = start.align_offset(rustix::param::page_size());
        if let Some(n_bytes) = (len * size_of::<T>()).checked_sub(skipped) {
            // SAFETY: the range lies within the vector, and this advice changes none of its bytes.
            let _ = unsafe { madvise(start.add(skipped).cast(), n_bytes, Advice::LinuxHugepage) };
        }
    }
    values
}

pub(crate) fn copied<T: Clone>(values: &[T]) -> Vec<T> {
    claim(size_of_val(values), || values.to_vec())
}

/// Makes `values` able to hold `len` in all.
#[inline]
pub(crate) fn reserve<T>(values: &mut Vec<T>, len: usize) {
    if len > values.capacity() {
        let capacity = len.max(2 * values.capacity());
        claim(capacity * size_of::<T>(), || values.reserve_exact(capacity - values.len()));
    }
}

#[inline]
pub(crate) fn push<T>(values: &mut Vec<T>, value: T) {
    reserve(values, values.len() + 1);
    values.push(value);
}

#[inline]
pub(crate) fn extend<T: Clone>(values: &mut Vec<T>, later: &[T]) {
    reserve(values, values.len() + later.len());
    values.extend_from_slice(later);
}

pub(crate) fn append<T>(values: &mut Vec<T>, mut later: Vec<T>) {
    reserve(values, values.len() + later.len());
    values.append(&mut later);
}

#[cfg(target_os = "linux")]
fn below_limits() -> Option<usize> {
    use rustix::process::{Resource, getrlimit};
    // Each limit, with the field of statm that counts the pages under it.
    let left = |(resource, field)| {
        let limit = usize::try_from(getrlimit(resource).current?).ok()?;
        let statm = std::fs::read_to_string("/proc/self/statm").ok()?;
        let pages: usize = statm.split(' ').nth(field)?.parse().ok()?;
        Some(limit.saturating_sub(pages * rustix::param::page_size()))
    };
    [(Resource::As, 0), (Resource::Data, 5)].into_iter().filter_map(left).min()
}

#[cfg(not(target_os = "linux"))]
fn below_limits() -> Option<usize> {
    None
}

/// The memory that faer reserves for each thread that multiplies: at most twice all level 3 caches.
pub(crate) fn packing_bytes() -> usize {
    let cache = |cpu: usize| {
        let folder = format!("/sys/devices/system/cpu/cpu{cpu}/cache/index3");
        let read = |name| std::fs::read_to_string(format!("{folder}/{name}")).ok();
        let kib: usize = read("size")?.trim_end().strip_suffix('K')?.parse().ok()?;
        Some((read("shared_cpu_list")?, kib << 10))
    };
    let caches: std::collections::BTreeMap<_, _> = (0..).map_while(cache).collect();
    2 * caches.values().sum::<usize>().max(16 << 20)
}
