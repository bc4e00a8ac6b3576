//! Θ and Φ as the caller has them.

use std::ops::Range;

use ndarray::{ArrayView2, s};

use crate::running::simd::Real;

/// The values of Φ that a task should hold.
pub(crate) const DENSE_TASK: usize = 1 << 19;

/// A borrowed matrix in either float width and any memory order.
#[derive(Clone, Copy)]
pub enum Dense<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
}

impl Dense<'_> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::F32(matrix) => matrix.dim(),
            Self::F64(matrix) => matrix.dim(),
        }
    }

    /// One row: borrowed if it lies in order as `f64`, otherwise copied to `spare`.
    #[inline(always)]
    pub(crate) fn row<'s>(&'s self, row: usize, spare: &'s mut Vec<f64>) -> &'s [f64] {
        if let Self::F64(matrix) = self
            && let Some(values) = matrix.row(row).to_slice()
        {
            return values;
        }
        spare.resize(self.shape().1, 0.0);
        self.read(row, 0..spare.len(), spare);
        spare
    }

    /// Copies `columns` of one row to the front of `target`.
    #[inline(always)]
    pub(crate) fn read(&self, row: usize, columns: Range<usize>, target: &mut [f64]) {
        match self {
            Self::F32(matrix) => widen(matrix, row, columns, target),
            Self::F64(matrix) => widen(matrix, row, columns, target),
        }
    }
}

#[inline(always)]
fn widen<T: Real>(matrix: &ArrayView2<T>, row: usize, columns: Range<usize>, target: &mut [f64]) {
    if let Some(values) = matrix.row(row).to_slice() {
        for (target, &value) in target.iter_mut().zip(&values[columns]) {
            *target = value.into();
        }
    } else {
        for (target, &value) in target.iter_mut().zip(matrix.slice(s![row, columns])) {
            *target = value.into();
        }
    }
}
