//! Φ transposed, so that the weights of one term are contiguous.

use std::ops::Range;

use crate::inputs::dense::DENSE_TASK;
use crate::running::buffer::Buffer;
use crate::running::simd::{Real, dispatch};
use crate::{Dense, Engine, Result};

/// Terms transposed at a time: few enough to stay in cache, and enough for a matrix product.
pub(crate) const TILE_TERMS: usize = 256;

/// A topics × terms matrix, with the changes to make while transposing it.
pub(crate) struct Source<'m, 'f> {
    pub matrix: Dense<'m>,
    /// What to multiply each topic by.
    pub factors: &'f [f64],
    /// Values below this become zero, because arithmetic on denormal numbers is slow.
    pub floor: f64,
}

impl Source<'_, '_> {
    #[inline(always)]
    pub fn scaled(&self, value: f64, factor: f64) -> f64 {
        (if value < self.floor { 0.0 } else { value }) * factor
    }

    /// Writes `terms` to `tile`, a row of `stride` values for each, padded with zeros.
    pub fn turn<T: Real>(
        &self,
        engine: &Engine,
        terms: Range<usize>,
        stride: usize,
        tile: &mut [T],
    ) {
        dispatch!(engine.isa, |_simd| {
            // Eight topics at a time, so that each write fills a run of one row.
            let mut strip = [[0.0; TILE_TERMS]; 8];
            for first in (0..stride).step_by(8) {
                for (values, topic) in strip.iter_mut().zip(first..) {
                    let Some(&factor) = self.factors.get(topic) else {
                        values.fill(0.0);
                        continue;
                    };
                    self.matrix.read(topic, terms.clone(), values);
                    for value in values {
                        *value = self.scaled(*value, factor);
                    }
                }
                for (row, term) in tile.chunks_exact_mut(stride).zip(0..TILE_TERMS) {
                    for (target, values) in row[first..first + 8].iter_mut().zip(&strip) {
                        *target = T::narrow(values[term]);
                    }
                }
            }
        })
    }
}

/// A terms × topics matrix whose rows are padded to whole cache lines.
pub(crate) struct TermMajor<T> {
    values: Buffer<T>,
    pub stride: usize,
}

impl<T: Real> TermMajor<T> {
    pub fn new(engine: &Engine, source: &Source) -> Result<Self> {
        let (n_topics, n_terms) = source.matrix.shape();
        let stride = n_topics.next_multiple_of(T::LINE);
        let mut values = Buffer::zeros(n_terms * stride);
        let per_task = DENSE_TASK.div_ceil(stride).next_multiple_of(TILE_TERMS);
        let tasks = values.chunks_mut(per_task * stride).zip((0..).step_by(per_task));
        engine.for_each(tasks, |(): &mut (), (rows, first)| {
            let tiles = rows.chunks_mut(TILE_TERMS * stride).zip((first..).step_by(TILE_TERMS));
            for (tile, first) in tiles {
                source.turn(engine, first..first + tile.len() / stride, stride, tile);
            }
            Ok(())
        })?;
        Ok(Self { values, stride })
    }

    #[inline(always)]
    pub fn term(&self, term: u32) -> &[T] {
        &self.values[term as usize * self.stride..][..self.stride]
    }
}
