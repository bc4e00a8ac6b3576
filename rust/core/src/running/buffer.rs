//! Float storage that starts on a cache line.

use std::ops::{Deref, DerefMut};

use crate::running::simd::Real;

#[derive(Default)]
pub(crate) struct Buffer<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Real> Buffer<T> {
    pub fn zeros(len: usize) -> Self {
        let storage = vec![T::default(); len + T::LINE];
        prefer_huge_pages(bytemuck::cast_slice(&storage));
        let start = storage.as_ptr().addr().wrapping_neg() % 64 / size_of::<T>();
        Self { storage, start, len }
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

/// With 4 KiB pages, faults and TLB misses cost more than the arithmetic on a large Φ.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(bytes: &[u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skip = bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    if let Some(pages) = bytes.get(skip..).filter(|pages| pages.len() >= HUGE_PAGE) {
        let len = pages.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies inside `bytes`, and this advice changes no content.
        unsafe { libc::madvise(pages.as_ptr().cast_mut().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_bytes: &[u8]) {}
