//! Float storage that starts on a cache line.

use std::ops::{Deref, DerefMut};

use crate::running::room;
use crate::running::simd::Real;

const CACHE_LINE: usize = 64;

#[derive(Default)]
pub(crate) struct Buffer<T> {
    /// Never shortened, so that values which will be overwritten are not zeroed again.
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Real> Buffer<T> {
    /// Large ones come untouched from the system, so the threads that fill them share the faults.
    pub fn zeros(len: usize) -> Self {
        let mut storage = room::filled(T::default(), len + T::LINE);
        prefer_huge_pages(&mut storage);
        Self { start: storage.as_ptr().align_offset(CACHE_LINE), storage, len }
    }

    /// Changes the length, for a caller that overwrites every value.
    pub fn reuse(&mut self, len: usize) -> &mut [T] {
        if self.start + len > self.storage.len() {
            *self = Self::zeros(len + len / 4);
        }
        self.len = len;
        self
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..][..self.len]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..][..self.len]
    }
}

/// With 4 KiB pages, faults and TLB misses slow the product with a large Φ; `make bench` has by
/// how much. The advice must come before the memory is first written.
#[cfg(target_os = "linux")]
pub(crate) fn prefer_huge_pages<T>(values: &mut Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, n_bytes) = (values.as_mut_ptr().cast::<u8>(), values.capacity() * size_of::<T>());
    let skip = start.align_offset(HUGE_PAGE);
    let len = n_bytes.saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: this advice neither reads nor changes the content of any memory.
        unsafe { libc::madvise(start.wrapping_add(skip).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn prefer_huge_pages<T>(_values: &mut Vec<T>) {}
