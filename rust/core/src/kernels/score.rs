//! The sums behind R², its baseline and its ceiling.
//!
//! With x = nθ, a document's squared residual is ‖w‖² − 2 x·(Φw) + x G xᵀ.

use std::iter;
use std::ops::Range;

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::distributions::Shares;
use crate::inputs::mixture::Mixture;
use crate::inputs::term_lists::TermLists;
use crate::kernels::panels::Panels;
use crate::kernels::quadratic::{self, Form};
use crate::kernels::topics::{Layout, NEGLIGIBLE};
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{add_to, dispatch, sum_and_squares, vectors};
use crate::{Counts, Engine, Matrix, Result, Topics};

/// Sums over documents, which add up across batches. n is a document's length.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ScoreSums {
    pub n_empty: usize,
    /// Documents that have words but a zero row of Θ.
    pub n_unpredicted: usize,
    pub fractional: bool,
    pub repeated: bool,
    /// Σ ‖w − nθΦ‖², which rounding can leave just below zero.
    pub residual: f64,
    /// Σ ‖w‖².
    pub squared_counts: f64,
    /// Σ n².
    pub squared_lengths: f64,
    /// Σ (n² − ‖w‖²) / (n − 1), over documents with n ≥ 2.
    pub noise: f64,
    /// Σ n, over the other documents.
    pub lone_tokens: f64,
    /// For each term, Σ w and Σ n·w.
    pub terms: Vec<[f64; 2]>,
}

impl ScoreSums {
    pub(crate) fn new(n_terms: usize) -> Self {
        Self { terms: room::filled([0.0; 2], n_terms), ..Self::default() }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.n_empty += other.n_empty;
        self.n_unpredicted += other.n_unpredicted;
        self.fractional |= other.fractional;
        self.repeated |= other.repeated;
        self.residual += other.residual;
        self.squared_counts += other.squared_counts;
        self.squared_lengths += other.squared_lengths;
        self.noise += other.noise;
        self.lone_tokens += other.lone_tokens;
        add_to(self.terms.as_flattened_mut(), other.terms.as_flattened());
    }

    /// Adds the sums that depend only on the scaled counts, and computes the scaled lengths.
    #[inline(always)]
    pub(crate) fn add_counts<S: Simd>(
        &mut self,
        simd: S,
        block: &Block,
        scales: impl Iterator<Item = f64>,
        lengths: &mut Vec<f64>,
    ) {
        self.fractional |= block.fractional;
        self.repeated |= block.repeated;
        lengths.clear();
        let by_term = self.terms.as_mut_slice();
        for ((terms, counts), scale) in block.documents().zip(scales) {
            let (length, squares) = sum_and_squares(simd, counts);
            let weight = scale * scale;
            lengths.push(scale * length);
            self.n_empty += usize::from(terms.is_empty());
            self.squared_counts += weight * squares;
            self.squared_lengths += weight * length * length;
            if length >= 2.0 {
                self.noise += weight * (length * length - squares) / (length - 1.0);
            } else {
                self.lone_tokens += weight * length;
            }
            for (&term, &count) in terms.iter().zip(counts) {
                let [plain, weighted] = by_term[term as usize];
                by_term[term as usize] =
                    [plain + scale * count, weighted + weight * length * count];
            }
        }
    }
}

pub fn score(
    engine: &Engine,
    topics: &Topics,
    counts: &Counts,
    theta: Matrix,
) -> Result<ScoreSums> {
    counts.check_shapes(theta.shape(), topics.shape)?;
    match &topics.layout {
        Layout::Panels { panels, gram } => {
            add_up(engine, topics, counts, theta, |scratch, shares, rows| {
                dispatch!(engine.isa, |simd| scratch.expect(simd, topics.stride, shares, rows))?;
                let cross = dispatch!(engine.isa, |simd| scratch.cross_term(simd, panels));
                let Scratch { expected, triangle, .. } = scratch;
                Ok(dispatch!(engine.isa, |simd| {
                    quadratic::of_rows(simd, topics, gram, expected, triangle) - 2.0 * cross
                }))
            })
        }
        Layout::Lists { lists, diagonal, .. } => {
            let gram = if theta.is_one_hot() { &[] } else { topics.gram(engine)? };
            let form = Form::new(diagonal, gram, topics.stride);
            add_up(engine, topics, counts, theta, |scratch, shares, rows| {
                dispatch!(engine.isa, |simd| {
                    scratch.by_document(simd, topics, lists, &form, shares, rows)
                })
            })
        }
    }
}

/// `predicted_part` gives Σ x G xᵀ − 2 x·(Φw) for the block that was just loaded.
fn add_up(
    engine: &Engine,
    topics: &Topics,
    counts: &Counts,
    theta: Matrix,
    predicted_part: impl Fn(&mut Scratch, &mut Shares, Range<usize>) -> Result<f64> + Sync,
) -> Result<ScoreSums> {
    let mut total = ScoreSums::new(counts.n_terms);
    engine.fold(
        topics.tasks(counts),
        |scratch: &mut Scratch, task| {
            let mut sums = ScoreSums::new(counts.n_terms);
            let mut shares = Shares::new(theta, &topics.rows, counts.origin.rows, NEGLIGIBLE);
            for rows in topics.blocks(counts, task) {
                scratch.block.load(engine, counts, rows.clone())?;
                dispatch!(engine.isa, |simd| {
                    sums.add_counts(simd, &scratch.block, iter::repeat(1.0), &mut scratch.lengths);
                });
                sums.residual += predicted_part(scratch, &mut shares, rows)?;
            }
            sums.n_unpredicted = shares.n_zero_rows;
            sums.residual += sums.squared_counts;
            Ok(sums)
        },
        |sums| total.add(sums),
    )?;
    Ok(total)
}

#[derive(Default)]
struct Scratch {
    block: Block,
    lengths: Vec<f64>,
    /// X: the tokens that documents of the block give to each topic.
    expected: Buffer<f64>,
    triangle: Buffer<f64>,
    mixture: Mixture,
    values: Vec<f64>,
}

impl Scratch {
    /// Fills in X. Θ of an empty document is not read.
    #[inline(always)]
    fn expect<S: Simd>(
        &mut self,
        simd: S,
        stride: usize,
        shares: &mut Shares,
        rows: Range<usize>,
    ) -> Result<()> {
        let expected = self.expected.reuse(rows.len() * stride).chunks_exact_mut(stride);
        for ((row, &length), x) in rows.zip(&self.lengths).zip(expected) {
            if length > 0.0 {
                shares.read(simd, row, length, x)?;
            } else {
                x.fill(0.0);
            }
        }
        Ok(())
    }

    /// Σ x·(Φw).
    #[inline(always)]
    fn cross_term<S: Simd>(&self, simd: S, panels: &Panels) -> f64 {
        let expected = vectors::<S, f64>(&self.expected);
        let mut sum = simd.splat_f64s(0.0);
        panels.project(
            simd,
            &self.block,
            #[inline(always)]
            |at, projected| sum = simd.mul_add_e_f64s(expected[at], projected, sum),
        );
        simd.reduce_sum_f64s(sum)
    }

    /// Both terms, from Φ as lists. Only the documents with many topics go into X.
    #[inline(always)]
    fn by_document<S: Simd>(
        &mut self,
        simd: S,
        topics: &Topics,
        lists: &TermLists,
        form: &Form,
        shares: &mut Shares,
        rows: Range<usize>,
    ) -> Result<f64> {
        let Self { block, lengths, expected, triangle, mixture: x, values } = self;
        let (expected, mut n_kept, mut sum) = (expected.reuse(rows.len() * topics.stride), 0, 0.0);
        for ((row, &length), (terms, counts)) in rows.zip(&*lengths).zip(block.documents()) {
            if terms.is_empty() {
                continue;
            }
            shares.read_mixture(simd, row, length, x)?;
            values.resize(terms.len(), 0.0);
            lists.predict(simd, x, terms, values);
            values.iter_mut().zip(counts).for_each(|(predicted, count)| *predicted *= count);
            sum -= 2.0 * sum_and_squares(simd, values).0;
            if x.is_sparse() {
                sum += form.of(x, values);
            } else {
                expected[n_kept..][..topics.stride].copy_from_slice(&x.shares);
                n_kept += topics.stride;
            }
        }
        Ok(sum + quadratic::of_rows(simd, topics, form.gram, &expected[..n_kept], triangle))
    }
}
