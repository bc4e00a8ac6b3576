//! The sums behind R², its baseline and its ceiling.
//!
//! With x = nθ, a document's squared residual is ‖w‖² − 2 x·(Φw) + x G xᵀ. Over a block, the last
//! term is the inner product of G with XᵀX, of which one triangle is enough.

use std::ops::Range;

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::distributions::Shares;
use crate::kernels::products;
use crate::kernels::topics::NEGLIGIBLE;
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{add_to, dispatch, dot, sum_and_squares, vectors};
use crate::{Counts, Dense, Engine, Result, Topics};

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

    /// Adds what the counts tell by themselves, and finds the documents' lengths.
    #[inline(always)]
    pub(crate) fn add_counts<S: Simd>(&mut self, simd: S, block: &Block, lengths: &mut Vec<f64>) {
        self.fractional |= block.fractional;
        self.repeated |= block.repeated;
        lengths.clear();
        let by_term = self.terms.as_mut_slice();
        for (terms, counts) in block.documents() {
            let (length, squares) = sum_and_squares(simd, counts);
            lengths.push(length);
            self.n_empty += usize::from(terms.is_empty());
            self.squared_counts += squares;
            self.squared_lengths += length * length;
            if length >= 2.0 {
                self.noise += (length * length - squares) / (length - 1.0);
            } else {
                self.lone_tokens += length;
            }
            for (&term, &count) in terms.iter().zip(counts) {
                let [plain, weighted] = by_term[term as usize];
                by_term[term as usize] = [plain + count, weighted + length * count];
            }
        }
    }
}

pub fn score(engine: &Engine, topics: &Topics, counts: &Counts, theta: Dense) -> Result<ScoreSums> {
    counts.check_shapes(theta.shape(), topics.shape)?;
    let mut total = ScoreSums::new(counts.n_terms);
    engine.fold(
        topics.tasks(counts),
        |scratch: &mut Scratch, task| {
            let mut sums = ScoreSums::new(counts.n_terms);
            let mut shares = Shares::new(theta, &topics.rows, counts.origin.rows, NEGLIGIBLE);
            for rows in topics.blocks(counts, task) {
                scratch.block.load(engine, counts, rows.clone())?;
                dispatch!(engine.isa, |simd| {
                    sums.add_counts(simd, &scratch.block, &mut scratch.lengths);
                    scratch.expect(simd, topics.stride, &mut shares, rows)
                })?;
                sums.residual += dispatch!(engine.isa, |simd| {
                    scratch.quadratic_term(simd, topics) - 2.0 * scratch.cross_term(simd, topics)
                });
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
    /// X: the tokens that each document of the block gives to each topic.
    expected: Buffer<f64>,
    gram: Buffer<f64>,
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
    fn cross_term<S: Simd>(&self, simd: S, topics: &Topics) -> f64 {
        let expected = vectors::<S, f64>(&self.expected);
        let mut sum = simd.splat_f64s(0.0);
        topics.project(
            simd,
            &self.block,
            #[inline(always)]
            |at, projected| sum = simd.mul_add_e_f64s(expected[at], projected, sum),
        );
        simd.reduce_sum_f64s(sum)
    }

    /// Σ x G xᵀ.
    #[inline(always)]
    fn quadratic_term<S: Simd>(&mut self, simd: S, topics: &Topics) -> f64 {
        let stride = topics.stride;
        let triangle = self.gram.reuse(stride * stride);
        triangle.fill(0.0);
        products::add_gram(triangle, &self.expected, stride, topics.shape.0);
        for diagonal in triangle.iter_mut().step_by(stride + 1) {
            *diagonal *= 0.5;
        }
        2.0 * dot(simd, triangle, &topics.gram)
    }
}
