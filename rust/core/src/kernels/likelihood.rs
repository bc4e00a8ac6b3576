//! The probability (θΦ)ᵥ of each observed word, and the multinomial log-likelihood.

use pulp::Simd;

use crate::inputs::block::{Block, LIGHT_TASK};
use crate::inputs::distributions::{Shares, TopicRows};
use crate::inputs::mixture::Mixture;
use crate::inputs::term_lists::Suited;
use crate::inputs::term_major::TermMajor;
use crate::kernels::excess::add_largest;
use crate::kernels::special::{LogFactorial, ln};
use crate::kernels::weights::Weights;
use crate::running::room;
use crate::running::simd::{add_to, dispatch, sum_and_squares, vectors};
use crate::{Counts, Engine, Error, Excess, ExcessesWanted, Matrix, Result};

/// Terms whose probabilities are computed side by side, so that their cache misses overlap.
const TOGETHER: usize = 8;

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
    /// For each term, Σ w, and Σ w · n(θΦ)ᵥ: the cross term of its squared residual.
    pub terms: Vec<[f64; 2]>,
    /// The excess terms of each document in turn, if they were requested.
    pub excesses: Vec<Excess>,
}

impl LikelihoodSums {
    fn new(n_terms: usize) -> Self {
        Self { terms: room::filled([0.0; 2], n_terms), ..Self::default() }
    }

    fn add(&mut self, other: Self) {
        self.n_empty += other.n_empty;
        self.n_unpredicted += other.n_unpredicted;
        self.fractional |= other.fractional;
        self.log_coefficients += other.log_coefficients;
        self.log_probabilities += other.log_probabilities;
        self.impossible_tokens += other.impossible_tokens;
        add_to(self.terms.as_flattened_mut(), other.terms.as_flattened());
        room::append(&mut self.excesses, other.excesses);
    }

    /// Adds one document, and overwrites the `probabilities` of its terms.
    #[inline(always)]
    fn add_document<S: Simd>(
        &mut self,
        simd: S,
        (terms, counts): (&[u32], &[f64]),
        length: f64,
        probabilities: &mut [f64],
        log_factorial: &LogFactorial,
    ) {
        let mut log_coefficient = log_factorial.of(length);
        let by_term = self.terms.as_mut_slice();
        for ((&term, &count), &probability) in terms.iter().zip(counts).zip(&*probabilities) {
            let [plain, cross] = by_term[term as usize];
            by_term[term as usize] = [plain + count, cross + count * length * probability];
            log_coefficient -= log_factorial.of(count);
        }
        if probabilities.iter().fold(false, |any, &probability| any | (probability == 0.0)) {
            let impossible = probabilities.iter().zip(counts).filter(|&(&p, _)| p == 0.0);
            self.impossible_tokens += impossible.map(|(_, count)| count).sum::<f64>();
        }
        for (value, count) in probabilities.iter_mut().zip(counts) {
            *value = count * ln(if *value > 0.0 { *value } else { 1.0 });
        }
        self.log_coefficients += log_coefficient;
        self.log_probabilities += sum_and_squares(simd, probabilities).0;
    }
}

/// Φ prepared for the likelihood. Unlike for R², even the smallest probabilities matter.
pub struct TermProbabilities {
    rows: TopicRows,
    shape: (usize, usize),
    weights: Weights<f64>,
}

#[derive(Default)]
struct Scratch {
    theta: Mixture,
    probabilities: Vec<[f64; TOGETHER]>,
}

impl TermProbabilities {
    pub fn new(engine: &Engine, phi: Matrix) -> Result<Self> {
        let rows = TopicRows::check(engine, &phi)?;
        let weights = match Suited::to(engine, phi, &rows.factors, 0.0)? {
            Suited::Lists(lists) => Weights::Lists(lists),
            Suited::Rows(source) => Weights::Rows(TermMajor::new(engine, &source)?),
        };
        Ok(Self { rows, shape: phi.shape(), weights })
    }

    pub fn likelihood(
        &self,
        engine: &Engine,
        counts: &Counts,
        theta: Matrix,
        wanted: Option<ExcessesWanted>,
    ) -> Result<LikelihoodSums> {
        counts.check_shapes(theta.shape(), self.shape)?;
        if wanted.is_some_and(|wanted| wanted.lengths.len() != counts.n_documents()) {
            return Err(Error::Shape("each document needs a length.".into()));
        }
        let log_factorial = LogFactorial::new();
        let mut total = LikelihoodSums::new(counts.n_terms);
        engine.fold(
            counts.cut(0..counts.n_documents(), 4, (LIGHT_TASK / 2).max(4 * counts.n_terms)),
            |(block, scratch): &mut (Block, Scratch), task| {
                let mut sums = LikelihoodSums::new(counts.n_terms);
                let mut reader = Shares::new(theta, &self.rows, counts.origin.rows, 0.0);
                for rows in counts.cut(task, 4, 1 << 13) {
                    block.load(engine, counts, rows.clone())?;
                    sums.fractional |= block.fractional;
                    for (row, document) in rows.zip(block.documents()) {
                        sums.n_empty += usize::from(document.0.is_empty());
                        dispatch!(engine.isa, |simd| {
                            let found =
                                self.predict(simd, &mut reader, row, document.0, scratch)?;
                            let mut length = sum_and_squares(simd, document.1).0;
                            if let Some(ExcessesWanted { n_terms, lengths }) = wanted {
                                length = lengths[row];
                                add_largest(&mut sums.excesses, n_terms, document, length, found);
                            }
                            sums.add_document(simd, document, length, found, &log_factorial);
                            Ok(())
                        })?;
                    }
                }
                sums.n_unpredicted = reader.n_zero_rows;
                Ok(sums)
            },
            |sums| total.add(sums),
        )?;
        Ok(total)
    }

    /// (θΦ)ᵥ for each of `terms`. Θ of an empty document is not read.
    #[inline(always)]
    fn predict<'s, S: Simd>(
        &self,
        simd: S,
        reader: &mut Shares,
        row: usize,
        terms: &[u32],
        Scratch { theta, probabilities }: &'s mut Scratch,
    ) -> Result<&'s mut [f64]> {
        probabilities.resize(terms.len().div_ceil(TOGETHER), [0.0; TOGETHER]);
        match &self.weights {
            _ if terms.is_empty() => {}
            Weights::Lists(lists) => {
                reader.read_mixture(simd, row, 1.0, theta)?;
                lists.predict(simd, theta, terms, probabilities.as_flattened_mut());
            }
            Weights::Rows(weights) => {
                let shares = theta.shares.reuse(weights.stride);
                reader.read(simd, row, 1.0, shares)?;
                predict_from_rows(simd, weights, shares, terms, probabilities);
            }
        }
        Ok(&mut probabilities.as_flattened_mut()[..terms.len()])
    }
}

#[inline(always)]
fn predict_from_rows<S: Simd>(
    simd: S,
    weights: &TermMajor<f64>,
    shares: &[f64],
    terms: &[u32],
    probabilities: &mut [[f64; TOGETHER]],
) {
    let shares = vectors::<S, f64>(shares);
    for (group, targets) in terms.chunks(TOGETHER).zip(probabilities) {
        let mut rows = [shares; TOGETHER];
        for (at, row) in rows.iter_mut().enumerate() {
            let term = group[at.min(group.len() - 1)];
            *row = &vectors::<S, f64>(weights.term(term))[..shares.len()];
        }
        let mut sums = [simd.splat_f64s(0.0); TOGETHER];
        for (at, &share) in shares.iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(&rows) {
                *sum = simd.mul_add_e_f64s(share, row[at], *sum);
            }
        }
        for (target, sum) in targets.iter_mut().zip(sums) {
            *target = simd.reduce_sum_f64s(sum);
        }
    }
}
