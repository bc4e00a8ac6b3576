//! LDA's mean-field inference of Θ for fixed topics.
//!
//! From γ = 1, it repeats  γₖ = αₖ + eₖ Σᵥ Bₖᵥ wᵥ / (e·Bᵥ + ε),  where B holds the topics' weights
//! and eₖ = exp(ψ(γₖ) − ψ(Σγ)). The two products with B run in the precision that B came in.

use std::ops::Range;

use pulp::Simd;

use crate::inputs::block::Block;
use crate::kernels::list_inference::ListDocument;
use crate::kernels::special::exp_digamma;
use crate::kernels::weights::Weights;
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{Real, dispatch, sum_and_squares, vectors, vectors_mut};
use crate::{Counts, Dense, Engine, Error, Matrix, Result};

/// The vectors of terms that are worked on at a time, in registers.
const TILE: usize = 8;
/// A resting topic is reactivated once its claim may exceed this many rounding errors.
const SLACK: f64 = 16.0;
/// The weights that are read between two checks for Ctrl-C. One iteration on a book reads that
/// many.
pub(crate) const WEIGHTS_A_CHECK: usize = 1 << 20;

/// The prior and the stopping rule, which differ between toolkits.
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
    weights: Precision,
    n_terms: usize,
    settings: Settings,
}

enum Precision {
    F32(Weights<f32>),
    F64(Weights<f64>),
}

impl Inference {
    /// `weights` is topics × terms, with values between zero and one.
    pub fn new(engine: &Engine, weights: Matrix, settings: Settings) -> Result<Self> {
        let (n_topics, n_terms) = weights.shape();
        settings.check(n_topics)?;
        let (factors, floor) = (&vec![1.0; n_topics], settings.least_weight());
        let weights = if let Matrix::Dense(Dense::F32(_)) = weights {
            Precision::F32(Weights::new(engine, weights, factors, floor)?)
        } else {
            Precision::F64(Weights::new(engine, weights, factors, floor)?)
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
            Precision::F32(weights) => self.infer_with(engine, counts, weights),
            Precision::F64(weights) => self.infer_with(engine, counts, weights),
        }
    }

    fn infer_with<T: Real>(
        &self,
        engine: &Engine,
        counts: &Counts,
        weights: &Weights<T>,
    ) -> Result<Vec<f64>> {
        let n_topics = self.n_topics();
        let mut theta = room::filled(0.0, counts.n_documents() * n_topics);
        let ones = vec![1.0; n_topics];
        let mut unclaimed = theta.as_mut_slice();
        let runs = counts.cut(0..counts.n_documents(), 16, (1 << 18) / n_topics);
        let tasks =
            runs.into_iter().map(|rows| (unclaimed.split_off_mut(..rows.len() * n_topics), rows));
        let (settings, lists) = (&self.settings, weights.lists_for_inference());
        engine.for_each(
            tasks,
            |scratch: &mut (Block, Document<T>, ListDocument), (theta, rows)| {
                let (block, document, listed) = scratch;
                block.load(engine, counts, rows)?;
                let targets = theta.unwrap_or_default().chunks_exact_mut(n_topics);
                for (entries, gamma) in block.documents().zip(targets) {
                    dispatch!(engine.isa, |simd| {
                        if let Some(lists) = lists {
                            listed.converge(
                                simd,
                                engine,
                                lists,
                                entries,
                                0..0,
                                settings,
                                &ones,
                                gamma,
                            )
                        } else {
                            document.gather(weights, entries.0, entries.1, n_topics);
                            document.converge(simd, engine, settings, &ones, gamma)
                        }
                    })?;
                }
                Ok(())
            },
        )?;
        Ok(theta)
    }
}

/// The working state for one document.
#[derive(Default)]
pub(crate) struct Document<T> {
    /// B for the document's terms: a row for each topic, as long as `counts`.
    weights: Buffer<T>,
    /// Padded with zeros to whole cache lines.
    counts: Buffer<T>,
    /// The terms whose counts are set to zero.
    hidden: Range<usize>,
    /// For each active topic, a vector that adds up to Σᵥ Bₖᵥ wᵥ / (e·Bᵥ + ε).
    claims: Buffer<T>,
    /// γ of the active topics and then Σγ, in whole lines, which go through exp(ψ) together.
    lines: Vec<[f64; 8]>,
    active: Vec<Active<T>>,
    /// The topics that become resting in this iteration.
    tired: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Active<T> {
    topic: usize,
    /// eₖ times the topic's scale.
    weight: T,
}

/// The topics whose claims are below rounding error, so that their γ is α.
struct Resting {
    largest_weight: f64,
    gamma: f64,
}

impl<T: Real> Document<T> {
    #[inline(always)]
    pub fn gather(&mut self, all: &Weights<T>, terms: &[u32], counts: &[f64], n_topics: usize) {
        let width = terms.len().max(1).next_multiple_of(T::LINE);
        self.counts.reuse(width).fill(T::default());
        self.hide(counts, 0..0);
        all.gather(terms, width, self.weights.reuse(n_topics * width));
    }

    /// Reloads the document's counts, with one range of its terms set to zero.
    #[inline(always)]
    pub fn hide(&mut self, counts: &[f64], hidden: Range<usize>) {
        for (target, &count) in self.counts.iter_mut().zip(counts) {
            *target = T::narrow(count);
        }
        self.counts[hidden.clone()].fill(T::default());
        self.hidden = hidden;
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
        gamma.fill(1.0);
        self.lines.resize(gamma.len() / 8 + 1, [1.0; 8]);
        let (mut total, mut ratio_sum) = (gamma.len() as f64, f64::INFINITY);
        let mut resting = Resting { largest_weight: f64::INFINITY, gamma: 0.0 };
        let iterations_a_check = WEIGHTS_A_CHECK / self.weights.len().max(1) + 1;

        for iteration in 1..=settings.iterations {
            if iteration % iterations_a_check == 0 {
                engine.checkpoint()?;
            }
            // As B ≤ 1, a topic can claim at most eₖ Σ ratios tokens. For most topics that soon
            // falls below rounding error, so they are skipped (they rest) until it might rise
            // again. The last iteration's ratios are only a forecast, because they jump when all
            // weights fall together.
            for least in [T::EPSILON / ratio_sum, 0.0] {
                if resting.largest_weight > least {
                    resting = self.wake_all(gamma);
                }
                let largest_tired = self.update_active(total, scales, least);
                resting.largest_weight = resting.largest_weight.max(largest_tired);
                ratio_sum = self.update_claims(simd, T::narrow(settings.epsilon));
                if resting.largest_weight == 0.0
                    || resting.largest_weight * ratio_sum <= SLACK * T::EPSILON
                {
                    break;
                }
            }

            let mut change = 0.0;
            for &topic in &self.tired {
                let alpha = settings.alpha[topic];
                change += (std::mem::replace(&mut gamma[topic], alpha) - alpha).abs();
                resting.gamma += alpha;
            }
            total = resting.gamma;
            let claims = self.active.iter().zip(vectors::<S, T>(&self.claims));
            for ((&Active { topic, weight }, &claim), next) in
                claims.zip(self.lines.as_flattened_mut())
            {
                *next = settings.alpha[topic] + weight.into() * T::total(simd, claim).into();
                change += (std::mem::replace(&mut gamma[topic], *next) - *next).abs();
                total += *next;
            }
            if change < settings.tolerance * gamma.len() as f64 {
                break;
            }
        }

        let total = sum_and_squares(simd, gamma).0.max(f64::MIN_POSITIVE);
        gamma.iter_mut().for_each(|gamma| *gamma /= total);
        Ok(())
    }

    #[inline(always)]
    fn wake_all(&mut self, gamma: &[f64]) -> Resting {
        self.active.clear();
        self.active.extend((0..gamma.len()).map(|topic| Active { topic, weight: T::default() }));
        self.lines.as_flattened_mut()[..gamma.len()].copy_from_slice(gamma);
        Resting { largest_weight: 0.0, gamma: 0.0 }
    }

    /// Computes each active topic's scaled eₖ. Topics at or below `least` are marked to rest, and
    /// the largest eₖ among them is returned.
    #[inline(always)]
    fn update_active(&mut self, total: f64, scales: &[f64], least: f64) -> f64 {
        self.tired.clear();
        let mut largest_tired = 0.0_f64;
        let n_before = self.active.len();
        let lines = &mut self.lines[..=n_before / 8];
        lines.as_flattened_mut()[n_before..].fill(total);
        for line in &mut *lines {
            for value in line {
                *value = exp_digamma(*value);
            }
        }

        let (values, active) = (lines.as_flattened(), self.active.as_mut_slice());
        let (scale, mut n_active) = (values[n_before].max(1e-200).recip(), 0);
        for (at, value) in values[..n_before].iter().enumerate() {
            let (topic, weight) = (active[at].topic, value * scale);
            if weight > least {
                active[n_active] = Active { topic, weight: T::narrow(weight * scales[topic]) };
                n_active += 1;
            } else {
                self.tired.push(topic);
                largest_tired = largest_tired.max(weight);
            }
        }
        self.active.truncate(n_active);
        largest_tired
    }

    /// Finds each active topic's claim, and returns the sum of the ratios wᵥ / (e·Bᵥ + ε).
    #[inline(always)]
    fn update_claims<S: Simd>(&mut self, simd: S, epsilon: T) -> f64 {
        let len = vectors::<S, T>(&self.counts).len();
        let lanes = size_of::<T::Vector<S>>() / size_of::<T>();
        self.claims.reuse(self.active.len() * lanes).fill(T::default());
        // Vectors that hold only hidden terms are skipped.
        let before = self.hidden.start.div_ceil(lanes);
        let after = before.max(self.hidden.end / lanes);

        let mut sum = T::splat(simd, T::default());
        for seen in [0..before, after..len] {
            for first in seen.clone().step_by(TILE) {
                let part = match seen.end - first {
                    1 => self.add_claims::<S, 1>(simd, epsilon, first),
                    2 => self.add_claims::<S, 2>(simd, epsilon, first),
                    3 => self.add_claims::<S, 3>(simd, epsilon, first),
                    4 => self.add_claims::<S, 4>(simd, epsilon, first),
                    5 => self.add_claims::<S, 5>(simd, epsilon, first),
                    6 => self.add_claims::<S, 6>(simd, epsilon, first),
                    7 => self.add_claims::<S, 7>(simd, epsilon, first),
                    _ => self.add_claims::<S, TILE>(simd, epsilon, first),
                };
                sum = T::add(simd, sum, part);
            }
        }
        T::total(simd, sum).into()
    }

    /// Both products for `N` vectors of terms, so that the second finds their weights in cache.
    #[inline(always)]
    fn add_claims<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        epsilon: T,
        first: usize,
    ) -> T::Vector<S> {
        let (weights, counts) = (vectors::<S, T>(&self.weights), vectors::<S, T>(&self.counts));
        let mut ratios = [T::splat(simd, epsilon); N];
        for &Active { topic, weight } in &self.active {
            let weight = T::splat(simd, weight);
            for (norm, &b) in ratios.iter_mut().zip(&weights[topic * counts.len() + first..][..N]) {
                *norm = T::mul_add(simd, weight, b, *norm);
            }
        }
        let mut sum = T::splat(simd, T::default());
        for (ratio, &count) in ratios.iter_mut().zip(&counts[first..][..N]) {
            *ratio = T::div(simd, count, *ratio);
            sum = T::add(simd, sum, *ratio);
        }
        for (&Active { topic, .. }, claim) in
            self.active.iter().zip(vectors_mut::<S, T>(&mut self.claims))
        {
            let mut total = *claim;
            for (&ratio, &b) in ratios.iter().zip(&weights[topic * counts.len() + first..][..N]) {
                total = T::mul_add(simd, b, ratio, total);
            }
            *claim = total;
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ndarray::Array2;

    use super::*;
    use crate::Isa;

    #[test]
    fn a_book_is_stopped_within_one_iteration() {
        let (n_topics, n_terms) = (64, 20_000);
        let phi = Array2::from_elem((n_topics, n_terms), 1e-3);
        let (phi, ones) = (Matrix::Dense(Dense::F64(phi.view())), vec![1.0; n_terms]);
        let (scales, terms) = (&ones[..n_topics], Vec::from_iter(0..n_terms as u32));
        let weights =
            Weights::<f64>::new(&Engine::new(1, Isa::best(), &|| false), phi, scales, 0.0);
        let mut book = Document::default();
        book.gather(&weights.unwrap(), &terms, &ones, n_topics);

        let stopped = Engine::new(1, Isa::best(), &|| true);
        std::thread::sleep(Duration::from_millis(100)); // until it is due to ask
        let once = Settings { alpha: scales.into(), iterations: 1, tolerance: 0.0, epsilon: 1e-9 };
        let result = book.converge(pulp::Scalar, &stopped, &once, scales, &mut vec![0.0; n_topics]);
        assert_eq!(result, Err(Error::Interrupted));
    }
}
