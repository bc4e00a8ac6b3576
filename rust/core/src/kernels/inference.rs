//! LDA's mean-field inference of Θ for fixed topics.
//!
//! From γ = 1, it repeats  γₖ = αₖ + eₖ Σᵥ Bₖᵥ wᵥ / (e·Bᵥ + ε),  where B holds the topics' weights
//! and eₖ = exp(ψ(γₖ) − ψ(Σγ)). The two products with B run in the precision that B came in.

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::term_major::{Source, TermMajor};
use crate::kernels::special::exp_digamma;
use crate::running::buffer::Buffer;
use crate::running::simd::{Real, dispatch, dot, sum_and_squares, vectors, vectors_mut};
use crate::{Counts, Dense, Engine, Error, Result};

/// The prior and the stopping rule, as each toolkit has its own.
#[derive(Debug, Clone)]
pub struct Settings {
    pub alpha: Vec<f64>,
    pub iterations: usize,
    /// A document is done when γ moves by less than this on average.
    pub tolerance: f64,
    pub epsilon: f64,
}

impl Settings {
    pub(crate) fn check(&self, n_topics: usize) -> Result<()> {
        let given = self.alpha.len();
        if n_topics == 0 || given != n_topics {
            return Err(Error::Shape(format!("alpha has {given} values for {n_topics} topics.")));
        }
        Ok(())
    }

    /// Most weights are tiny. Those far below ε cannot matter, and would make denormal products.
    pub(crate) fn least_weight(&self) -> f64 {
        self.epsilon * 1e-9
    }
}

pub struct Inference {
    weights: Weights,
    n_terms: usize,
    settings: Settings,
}

enum Weights {
    F32(TermMajor<f32>),
    F64(TermMajor<f64>),
}

impl Inference {
    /// `weights` is topics × terms, with values between zero and one.
    pub fn new(engine: &Engine, weights: Dense, settings: Settings) -> Result<Self> {
        let (n_topics, n_terms) = weights.shape();
        settings.check(n_topics)?;
        let floor = settings.least_weight();
        let source = Source { matrix: weights, factors: &vec![1.0; n_topics], floor };
        let weights = match weights {
            Dense::F32(_) => Weights::F32(TermMajor::new(engine, &source)?),
            Dense::F64(_) => Weights::F64(TermMajor::new(engine, &source)?),
        };
        Ok(Self { weights, n_terms, settings })
    }

    pub fn n_topics(&self) -> usize {
        self.settings.alpha.len()
    }

    /// Θ, row-major. An empty document gets the prior's mean.
    pub fn infer(&self, engine: &Engine, counts: &Counts) -> Result<Vec<f64>> {
        let shape = (counts.n_documents(), self.n_topics());
        counts.check_shapes(shape, (shape.1, self.n_terms))?;
        match &self.weights {
            Weights::F32(weights) => self.infer_with(engine, counts, weights),
            Weights::F64(weights) => self.infer_with(engine, counts, weights),
        }
    }

    fn infer_with<T: Real>(
        &self,
        engine: &Engine,
        counts: &Counts,
        weights: &TermMajor<T>,
    ) -> Result<Vec<f64>> {
        let n_topics = self.n_topics();
        let mut theta = vec![0.0; counts.n_documents() * n_topics];
        let unscaled = vec![1.0; n_topics];
        let mut unclaimed = theta.as_mut_slice();
        let runs = counts.cut(0..counts.n_documents(), 16, (1 << 18) / n_topics);
        let tasks =
            runs.into_iter().map(|rows| (unclaimed.split_off_mut(..rows.len() * n_topics), rows));
        engine.for_each(tasks, |(block, document): &mut (Block, Document<T>), (theta, rows)| {
            block.load(engine, counts, rows)?;
            let targets = theta.unwrap_or_default().chunks_exact_mut(n_topics);
            for ((terms, counts), gamma) in block.documents().zip(targets) {
                dispatch!(engine.isa, |simd| {
                    document.gather(weights, terms, counts, n_topics);
                    document.converge(simd, engine, &self.settings, &unscaled, gamma)
                })?;
            }
            Ok(())
        })?;
        Ok(theta)
    }
}

/// The working state for one document.
#[derive(Default)]
pub(crate) struct Document<T> {
    /// B for the document's terms: a row for each topic, as long as `counts`.
    weights: Buffer<T>,
    /// Padded with zeros to whole cache lines.
    pub counts: Buffer<T>,
    /// wᵥ / (e·Bᵥ + ε).
    ratios: Buffer<T>,
    exp_log_theta: Vec<f64>,
    next_gamma: Vec<f64>,
    active: Vec<(usize, T)>,
}

impl<T: Real> Document<T> {
    #[inline(always)]
    pub fn gather(&mut self, all: &TermMajor<T>, terms: &[u32], counts: &[f64], n_topics: usize) {
        let width = terms.len().max(1).next_multiple_of(T::LINE);
        self.ratios.reuse(width);
        let padded = self.counts.reuse(width);
        padded.fill(T::default());
        for (target, &count) in padded.iter_mut().zip(counts) {
            *target = T::narrow(count);
        }
        // Eight terms at a time, so that each write fills a run of one row.
        let weights = self.weights.reuse(n_topics * width);
        for first in (0..width).step_by(8) {
            // Padding borrows term 0, whose weights then meet a count of zero.
            let columns: [&[T]; 8] = std::array::from_fn(|at| {
                &all.term(*terms.get(first + at).unwrap_or(&0))[..n_topics]
            });
            for (row, topic) in weights.chunks_exact_mut(width).zip(0..n_topics) {
                for (target, column) in row[first..first + 8].iter_mut().zip(columns) {
                    *target = column[topic];
                }
            }
        }
    }

    /// Iterates γ with each topic's weights multiplied by its scale, and leaves it normalised.
    #[inline(always)]
    pub fn converge<S: Simd>(
        &mut self,
        simd: S,
        engine: &Engine,
        settings: &Settings,
        scales: &[f64],
        gamma: &mut [f64],
    ) -> Result<()> {
        let width = self.counts.len();
        self.exp_log_theta.resize(gamma.len(), 0.0);
        self.next_gamma.resize(gamma.len(), 0.0);
        gamma.fill(1.0);
        let mut ratio_sum = f64::INFINITY;

        for iteration in 0..settings.iterations {
            if iteration % 128 == 127 {
                engine.checkpoint()?;
            }
            let scale = exp_digamma(sum_and_squares(simd, gamma).0).max(1e-200).recip();
            for (target, &gamma) in self.exp_log_theta.iter_mut().zip(&*gamma) {
                *target = exp_digamma(gamma) * scale;
            }
            // As B ≤ 1, a topic can claim at most eₖ Σ ratios tokens. For most topics that soon
            // falls below rounding error, and they sit out until it rises again.
            let least = T::EPSILON / ratio_sum;
            self.active.clear();
            for (topic, &weight) in self.exp_log_theta.iter().enumerate() {
                if weight > least {
                    self.active.push((topic, T::narrow(weight * scales[topic])));
                }
            }

            ratio_sum = self.update_ratios(simd, T::narrow(settings.epsilon));
            self.next_gamma.copy_from_slice(&settings.alpha);
            for &(topic, weight) in &self.active {
                let row = &self.weights[topic * width..][..width];
                self.next_gamma[topic] += weight.into() * dot(simd, row, &self.ratios);
            }

            for (gamma, next) in gamma.iter_mut().zip(&mut self.next_gamma) {
                (*gamma, *next) = (*next, (*next - *gamma).abs());
            }
            let change = sum_and_squares(simd, &self.next_gamma).0;
            if change < settings.tolerance * gamma.len() as f64 {
                break;
            }
        }

        let total = sum_and_squares(simd, gamma).0.max(f64::MIN_POSITIVE);
        gamma.iter_mut().for_each(|gamma| *gamma /= total);
        Ok(())
    }

    /// Recomputes the ratios and returns their sum.
    #[inline(always)]
    fn update_ratios<S: Simd>(&mut self, simd: S, epsilon: T) -> f64 {
        let len = vectors::<S, T>(&self.counts).len();
        let mut sum = T::splat(simd, T::default());
        for first in (0..len).step_by(4) {
            let part = match len - first {
                1 => self.update_some_ratios::<S, 1>(simd, epsilon, first),
                2 => self.update_some_ratios::<S, 2>(simd, epsilon, first),
                3 => self.update_some_ratios::<S, 3>(simd, epsilon, first),
                _ => self.update_some_ratios::<S, 4>(simd, epsilon, first),
            };
            sum = T::add(simd, sum, part);
        }
        T::total(simd, sum).into()
    }

    #[inline(always)]
    fn update_some_ratios<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        epsilon: T,
        first: usize,
    ) -> T::Vector<S> {
        let (weights, counts) = (vectors::<S, T>(&self.weights), vectors::<S, T>(&self.counts));
        let mut norms = [T::splat(simd, epsilon); N];
        for &(topic, weight) in &self.active {
            let weight = T::splat(simd, weight);
            for (norm, &b) in norms.iter_mut().zip(&weights[topic * counts.len() + first..][..N]) {
                *norm = T::mul_add(simd, weight, b, *norm);
            }
        }
        let ratios = vectors_mut::<S, T>(&mut self.ratios);
        let mut sum = T::splat(simd, T::default());
        for (at, norm) in (first..).zip(norms) {
            ratios[at] = T::div(simd, counts[at], norm);
            sum = T::add(simd, sum, ratios[at]);
        }
        sum
    }
}
