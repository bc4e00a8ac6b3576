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
    /// Large buffers come untouched from the system, so the threads that fill them share the page
    /// faults.
    pub fn zeros(len: usize) -> Self {
        let storage = room::filled(T::default(), len + T::LINE);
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
