//! The probability (θΦ)ᵥ of each observed word, and the multinomial log-likelihood.

use std::ops::Range;

use pulp::Simd;

use crate::block::{Block, LIGHT_TASK};
use crate::buffer::Buffer;
use crate::dense::{Shares, TopicRows};
use crate::simd::{add_to, dispatch, dot, prefetch};
use crate::special::LogFactorial;
use crate::term_major::{Source, TermMajor};
use crate::{Counts, Dense, Engine, Result};

/// Sums over documents, which add up across batches.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LikelihoodSums {
    pub n_empty: usize,
    /// Documents that have words but a zero row of Θ.
    pub n_unpredicted: usize,
    pub fractional: bool,
    /// Σ ln n! − Σ ln w!.
    pub log_coefficients: f64,
    /// Σ w ln (θΦ)ᵥ, over the words with a positive probability.
    pub log_probabilities: f64,
    /// Σ w, over the other words.
    pub impossible_tokens: f64,
    /// For each term, Σ w.
    pub terms: Vec<f64>,
    /// For each term, Σ w · n(θΦ)ᵥ: the cross term of its squared residual.
    pub cross: Vec<f64>,
}

impl LikelihoodSums {
    fn new(n_terms: usize) -> Self {
        Self { terms: vec![0.0; n_terms], cross: vec![0.0; n_terms], ..Self::default() }
    }

    fn add(&mut self, other: Self) {
        self.n_empty += other.n_empty;
        self.n_unpredicted += other.n_unpredicted;
        self.fractional |= other.fractional;
        self.log_coefficients += other.log_coefficients;
        self.log_probabilities += other.log_probabilities;
        self.impossible_tokens += other.impossible_tokens;
        add_to(&mut self.terms, &other.terms);
        add_to(&mut self.cross, &other.cross);
    }

    fn add_block(&mut self, block: &Block, probabilities: &[f64], log_factorial: &LogFactorial) {
        self.fractional |= block.fractional;
        let mut probabilities = probabilities.iter();
        for (terms, counts) in block.documents() {
            let length: f64 = counts.iter().sum();
            let (mut log_coefficient, mut log_probability) = (log_factorial.of(length), 0.0);
            for ((&term, &count), &probability) in terms.iter().zip(counts).zip(&mut probabilities)
            {
                self.terms[term as usize] += count;
                self.cross[term as usize] += count * length * probability;
                log_coefficient -= log_factorial.of(count);
                if probability > 0.0 {
                    log_probability += count * probability.ln();
                } else {
                    self.impossible_tokens += count;
                }
            }
            self.n_empty += usize::from(terms.is_empty());
            self.log_coefficients += log_coefficient;
            self.log_probabilities += log_probability;
        }
    }
}

/// Φ prepared for the likelihood. Unlike for R², even the smallest probabilities matter.
pub struct TermProbabilities {
    rows: TopicRows,
    shape: (usize, usize),
    weights: TermMajor<f64>,
}

#[derive(Default)]
struct Scratch {
    block: Block,
    shares: Buffer<f64>,
    probabilities: Vec<f64>,
}

impl TermProbabilities {
    pub fn new(engine: &Engine, phi: Dense) -> Result<Self> {
        let rows = TopicRows::check(engine, &phi)?;
        let source = Source { matrix: phi, factors: &rows.factors, floor: 0.0 };
        let weights = TermMajor::new(engine, &source)?;
        Ok(Self { rows, shape: phi.shape(), weights })
    }

    pub fn likelihood(
        &self,
        engine: &Engine,
        counts: &Counts,
        theta: Dense,
    ) -> Result<LikelihoodSums> {
        counts.check_shapes(theta.shape(), self.shape)?;
        let log_factorial = LogFactorial::new();
        let mut total = LikelihoodSums::new(counts.n_terms);
        engine.fold(
            counts.cut(0..counts.n_documents(), 4, LIGHT_TASK.max(4 * counts.n_terms)),
            |scratch: &mut Scratch, task| {
                let mut sums = LikelihoodSums::new(counts.n_terms);
                for rows in counts.cut(task, 4, 1 << 13) {
                    scratch.block.load(engine, counts, rows.clone())?;
                    sums.n_unpredicted += dispatch!(engine.isa, |simd| self
                        .predict(simd, counts, theta, rows, scratch))?;
                    sums.add_block(&scratch.block, &scratch.probabilities, &log_factorial);
                }
                Ok(sums)
            },
            |sums| total.add(sums),
        )?;
        Ok(total)
    }

    /// Finds the probability of each entry of the block, and counts the zero rows of Θ.
    #[inline(always)]
    fn predict<S: Simd>(
        &self,
        simd: S,
        source: &Counts,
        theta: Dense,
        rows: Range<usize>,
        scratch: &mut Scratch,
    ) -> Result<usize> {
        let shares = scratch.shares.reuse(self.weights.stride);
        let mut reader = Shares::new(theta, &self.rows, source.origin.first_row, 0.0);
        let mut upcoming = scratch.block.terms_from(8);
        scratch.probabilities.clear();
        for (row, (terms, _)) in rows.zip(scratch.block.documents()) {
            if !terms.is_empty() {
                reader.read(simd, row, 1.0, shares)?;
            }
            for &term in terms {
                if let Some(term) = upcoming.next() {
                    prefetch(self.weights.term(term as u32), 0, self.weights.stride);
                }
                scratch.probabilities.push(dot(simd, shares, self.weights.term(term)));
            }
        }
        Ok(reader.n_zero_rows)
    }
}
