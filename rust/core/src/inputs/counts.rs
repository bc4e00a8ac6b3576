//! Sparse count matrices: borrowed as the caller has them, or owned.

use std::ops::Range;

use crate::running::room;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub enum Indices<'a> {
    I32(&'a [i32]),
    I64(&'a [i64]),
}

#[derive(Clone, Copy)]
pub enum Values<'a> {
    I32(&'a [i32]),
    I64(&'a [i64]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

impl Indices<'_> {
    fn len(self) -> usize {
        match self {
            Self::I32(indices) => indices.len(),
            Self::I64(indices) => indices.len(),
        }
    }

    #[inline(always)]
    pub(crate) fn get(self, at: usize) -> i64 {
        match self {
            Self::I32(indices) => indices[at].into(),
            Self::I64(indices) => indices[at],
        }
    }
}

impl Values<'_> {
    fn len(self) -> usize {
        match self {
            Self::I32(values) => values.len(),
            Self::I64(values) => values.len(),
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }
}

/// The positions of a batch's rows in their corpus.
#[derive(Clone, Copy)]
pub enum RowIds<'a> {
    StartingAt(usize),
    Listed(&'a [usize]),
}

impl RowIds<'_> {
    #[inline(always)]
    pub(crate) fn get(self, row: usize) -> usize {
        match self {
            Self::StartingAt(first) => first + row,
            Self::Listed(ids) => ids[row],
        }
    }
}

/// How errors refer to a batch: by the argument's name, and by its rows in that argument.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub name: &'a str,
    pub rows: RowIds<'a>,
}

/// Borrowed CSR rows. Entries may be unsorted, repeated or zero; they are checked as they are read.
#[derive(Clone, Copy)]
pub struct Counts<'a> {
    pub(crate) offsets: Indices<'a>,
    pub(crate) terms: Indices<'a>,
    pub(crate) values: Values<'a>,
    pub(crate) n_terms: usize,
    pub(crate) origin: Origin<'a>,
}

impl<'a> Counts<'a> {
    /// `offsets` need not start at zero, so a batch of rows borrows its parent's entries.
    pub fn new(
        offsets: Indices<'a>,
        terms: Indices<'a>,
        values: Values<'a>,
        n_terms: usize,
        origin: Origin<'a>,
    ) -> Result<Self> {
        let name = origin.name;
        if n_terms > i32::MAX as usize {
            return Err(Error::Shape(format!(
                "{name} has {n_terms} terms; the limit is 2^31 - 1."
            )));
        }
        let entries = terms.len().min(values.len());
        let bad_row = match offsets {
            Indices::I32(offsets) => first_bad_row(offsets, entries),
            Indices::I64(offsets) => first_bad_row(offsets, entries),
        };
        match bad_row {
            Some(row) => {
                Err(Error::Offsets { name: name.into(), row: origin.rows.get(row), entries })
            }
            None => Ok(Self { offsets, terms, values, n_terms, origin }),
        }
    }

    pub fn n_documents(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub(crate) fn offset(&self, row: usize) -> usize {
        self.offsets.get(row) as usize
    }

    /// The work in `rows`, in entries, where each row costs `row_cost` besides its entries.
    pub(crate) fn cost(&self, rows: Range<usize>, row_cost: usize) -> usize {
        self.offset(rows.end) - self.offset(rows.start) + rows.len() * row_cost
    }

    /// Cuts `rows` into runs of about equal cost, none much above `budget`.
    pub(crate) fn cut(
        &self,
        rows: Range<usize>,
        row_cost: usize,
        budget: usize,
    ) -> Vec<Range<usize>> {
        let total = self.cost(rows.clone(), row_cost);
        let share = total.div_ceil(total.div_ceil(budget.max(1)).max(1));
        let mut runs = Vec::new();
        let mut start = rows.start;
        while start < rows.end {
            let (mut low, mut high) = (start + 1, rows.end);
            while low < high {
                let middle = low.midpoint(high);
                if self.cost(start..middle, row_cost) < share {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            runs.push(start..low);
            start = low;
        }
        runs
    }

    /// Checks that `self`, a Θ and a Φ of the given shapes belong together.
    pub(crate) fn check_shapes(&self, theta: (usize, usize), phi: (usize, usize)) -> Result<()> {
        let counts = (self.n_documents(), self.n_terms);
        if counts == (theta.0, phi.1) && theta.1 == phi.0 {
            return Ok(());
        }
        Err(Error::Shape(format!(
            "{} {counts:?}, theta {theta:?} and phi {phi:?} must be documents × terms, \
             documents × topics and topics × terms.",
            self.origin.name
        )))
    }
}

fn first_bad_row<T: Copy + Ord + Into<i64>>(offsets: &[T], entries: usize) -> Option<usize> {
    let outside = |offset: T| offset.into() as u64 > entries as u64;
    let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else {
        return Some(0);
    };
    if !outside(first) && !outside(last) && offsets.is_sorted() {
        return None;
    }
    let is_bad = |pair: &[T]| outside(pair[0]) || outside(pair[1]) || pair[0] > pair[1];
    Some(offsets.windows(2).position(is_bad).unwrap_or(0))
}

/// Owned CSR rows with sorted, distinct terms and no zeros.
#[derive(Debug, Clone, PartialEq)]
pub struct Csr<T> {
    pub offsets: Vec<i64>,
    pub terms: Vec<i32>,
    pub values: Vec<T>,
}

impl<T> Default for Csr<T> {
    fn default() -> Self {
        Self { offsets: vec![0], terms: Vec::new(), values: Vec::new() }
    }
}

impl<T: Copy> Csr<T> {
    /// The columns and values of one row.
    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (usize, T)> + Clone {
        let entries = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        let columns = self.terms[entries.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[entries].iter().copied())
    }

    pub(crate) fn push(&mut self, term: u32, value: T) {
        room::push(&mut self.terms, term as i32);
        room::push(&mut self.values, value);
    }

    pub(crate) fn end_row(&mut self) {
        self.offsets.push(self.terms.len() as i64);
    }

    pub(crate) fn append(&mut self, below: Self) {
        let shift = self.terms.len() as i64;
        let offsets = below.offsets[1..].iter().map(|offset| offset + shift);
        room::append(&mut self.offsets, offsets.collect());
        room::append(&mut self.terms, below.terms);
        room::append(&mut self.values, below.values);
    }
}
