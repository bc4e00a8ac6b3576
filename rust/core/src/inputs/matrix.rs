//! Θ or Φ in either form, dense or sparse.

use crate::{Dense, Error, Result};

#[derive(Clone, Copy)]
pub enum Matrix<'a> {
    Dense(Dense<'a>),
    Sparse(Sparse<'a>),
}

impl Matrix<'_> {
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(matrix) => matrix.shape(),
            Self::Sparse(matrix) => matrix.shape(),
        }
    }

    /// Whether it is sparse with at most one entry a row, as a clustering's Θ is.
    pub(crate) fn is_one_hot(&self) -> bool {
        matches!(self, Self::Sparse(matrix) if matrix.rows().all(|(columns, _)| columns.len() <= 1))
    }
}

/// Borrowed CSR rows with sorted, distinct columns.
#[derive(Clone, Copy)]
pub struct Sparse<'a> {
    offsets: &'a [usize],
    columns: &'a [u32],
    values: &'a [f64],
    n_columns: usize,
}

impl<'a> Sparse<'a> {
    pub fn new(
        offsets: &'a [usize],
        columns: &'a [u32],
        values: &'a [f64],
        n_columns: usize,
    ) -> Result<Self> {
        let matrix = Self { offsets, columns, values, n_columns };
        let has_rows = offsets.is_sorted()
            && offsets.last().is_some_and(|&end| end <= columns.len().min(values.len()));
        let is_tidy = |(columns, _): (&[u32], _)| {
            columns.is_sorted_by(|a, b| a < b)
                && columns.last().is_none_or(|&last| (last as usize) < n_columns)
        };
        if has_rows && matrix.rows().all(is_tidy) {
            return Ok(matrix);
        }
        Err(Error::Shape("a sparse theta or phi needs sorted, distinct columns in range.".into()))
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.offsets.len() - 1, self.n_columns)
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> (&'a [u32], &'a [f64]) {
        let entries = self.offsets[row]..self.offsets[row + 1];
        (&self.columns[entries.clone()], &self.values[entries])
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = (&'a [u32], &'a [f64])> {
        (0..self.shape().0).map(|row| self.row(row))
    }
}
