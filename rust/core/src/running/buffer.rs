//! Float storage that starts on a cache line.

use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, ConstAlign};

use crate::running::room;
use crate::running::simd::Real;

const CACHE_LINE: usize = 64;

pub(crate) struct Buffer<T> {
    /// Never shortened, so that values which will be overwritten are not zeroed again.
    storage: AVec<T, ConstAlign<CACHE_LINE>>,
    len: usize,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { storage: AVec::new(CACHE_LINE), len: 0 }
    }
}

impl<T: Real> Buffer<T> {
    pub fn zeros(len: usize) -> Self {
        let n_bytes = len * size_of::<T>();
        let mut storage = room::claim(n_bytes, || AVec::<T, _>::with_capacity(CACHE_LINE, len));
        prefer_huge_pages(storage.as_mut_ptr().cast(), n_bytes);
        storage.resize(len, T::default());
        Self { storage, len }
    }

    /// Changes the length, for a caller that overwrites every value.
    pub fn reuse(&mut self, len: usize) -> &mut [T] {
        if len > self.storage.len() {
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
        &self.storage[..self.len]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[..self.len]
    }
}

/// With 4 KiB pages, faults and TLB misses slow the product with a large Φ; `make bench` has by
/// how much. The advice must come before the memory is first written.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: *mut u8, n_bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skip = start.align_offset(HUGE_PAGE);
    let len = n_bytes.saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: this advice neither reads nor changes the content of any memory.
        unsafe { libc::madvise(start.wrapping_add(skip).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_start: *mut u8, _n_bytes: usize) {}
