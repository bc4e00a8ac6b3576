//! The mean-field update of [`super::inference`], for a sparse Φ of many topics.
//!
//! It reads each term's list in place. The general form first copies a document's columns for every
//! topic, which for a clustering are nearly all zeros.

use std::ops::Range;

use pulp::Simd;

use crate::inputs::term_lists::{Term, TermLists};
use crate::kernels::inference::WEIGHTS_A_CHECK;
use crate::kernels::special::exp_digamma;
use crate::running::buffer::Buffer;
use crate::running::simd::{add_multiple, dot, sum_and_squares};
use crate::{Engine, Result, Settings};

/// With fewer topics, the copy costs less than the scattered reads that it saves.
pub(crate) const LEAST_TOPICS: usize = 100;

/// The working state for one document. Its vectors are padded with zeros.
#[derive(Default)]
pub(crate) struct ListDocument {
    /// eₖ times the topic's scale.
    weights: Buffer<f64>,
    /// Σᵥ Bₖᵥ wᵥ / (e·Bᵥ + ε).
    claims: Buffer<f64>,
}

impl ListDocument {
    /// Iterates γ without the `hidden` run of entries, and leaves it normalised.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "those of the general form, with the document")]
    pub fn converge<S: Simd>(
        &mut self,
        simd: S,
        engine: &Engine,
        lists: &TermLists,
        (terms, counts): (&[u32], &[f64]),
        hidden: Range<usize>,
        settings: &Settings,
        scales: &[f64],
        gamma: &mut [f64],
    ) -> Result<()> {
        let n_topics = gamma.len();
        let (weights, claims) = (self.weights.reuse(lists.stride), self.claims.reuse(lists.stride));
        weights[n_topics..].fill(0.0);
        gamma.fill(1.0);
        let mut total = n_topics as f64;
        // A smaller weight claims less than rounding error, and would make denormal products.
        let least = settings.epsilon * 1e-50;
        let iterations_a_check = WEIGHTS_A_CHECK / (n_topics * terms.len().max(1)) + 1;

        for iteration in 1..=settings.iterations {
            if iteration % iterations_a_check == 0 {
                engine.checkpoint()?;
            }
            let factor = exp_digamma(total).max(1e-200).recip();
            if iteration == 1 {
                let shared = exp_digamma(1.0) * factor;
                weights.iter_mut().zip(scales).for_each(|(weight, scale)| *weight = shared * scale);
            } else {
                for ((weight, &gamma), scale) in weights.iter_mut().zip(&*gamma).zip(scales) {
                    let value = exp_digamma(gamma) * factor;
                    *weight = if value > least { value * scale } else { 0.0 };
                }
            }

            claims.fill(0.0);
            for at in (0..hidden.start).chain(hidden.end..terms.len()) {
                add_claims(simd, lists.term(terms[at]), counts[at], settings, weights, claims);
            }
            // Each claim is overwritten with the change in its γ.
            let priors = weights.iter().zip(&settings.alpha);
            for ((gamma, claim), (weight, alpha)) in gamma.iter_mut().zip(&mut *claims).zip(priors)
            {
                let next = alpha + weight * *claim;
                (*gamma, *claim) = (next, (next - *gamma).abs());
            }
            total = sum_and_squares(simd, gamma).0;
            if sum_and_squares(simd, claims).0 < settings.tolerance * n_topics as f64 {
                break;
            }
        }

        let factor = total.max(f64::MIN_POSITIVE).recip();
        gamma.iter_mut().for_each(|gamma| *gamma *= factor);
        Ok(())
    }
}

#[inline(always)]
fn add_claims<S: Simd>(
    simd: S,
    term: Term,
    count: f64,
    settings: &Settings,
    weights: &[f64],
    claims: &mut [f64],
) {
    match term {
        Term::Row(row) => {
            add_multiple(simd, claims, count / (dot(simd, weights, row) + settings.epsilon), row);
        }
        Term::Listed(list) => {
            let parts = list.iter().map(|entry| weights[entry.topic as usize] * entry.above_floor);
            let ratio = count / (parts.sum::<f64>() + settings.epsilon);
            list.iter().for_each(|entry| claims[entry.topic as usize] += ratio * entry.above_floor);
        }
    }
}
