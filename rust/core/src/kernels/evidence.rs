//! The sums behind the test of whether a topic predicts words from other words.
//!
//! A document's evidence for a topic is Σ (θ − μ) B over the folds of terms, where θ is the share
//! inferred without the fold, μ is its mean over all tokens, and B = n ⟨w − n p, φ − p⟩ within the
//! fold. μ is known only at the end. So with x = (1, Σ θ B, B₁, B₂, …), the kernel sums the
//! products of all pairs of x's components, which give the total and the variance for any μ.

use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::add_to;

/// The products grow with the square of the number of folds, so beyond this there is no test.
pub(crate) const MOST_FOLDS: usize = 100;

/// Every row has a value for each topic.
#[derive(Debug, Clone, PartialEq)]
pub struct Evidence {
    /// Σ n θ, with a row for each fold.
    pub tokens: Vec<f64>,
    /// Σ xᵢ xⱼ, with a row for each i ≤ j in order.
    pub products: Vec<f64>,
}

/// The x of one document.
#[derive(Default)]
pub(crate) struct Parts(Buffer<f64>);

impl Parts {
    pub fn clear(&mut self, n_folds: usize, n_topics: usize) {
        let (ones, others) = self.0.reuse((n_folds + 2) * n_topics).split_at_mut(n_topics);
        ones.fill(1.0);
        others[..n_topics].fill(0.0);
    }
}

impl Evidence {
    pub(crate) fn new(n_folds: usize, n_topics: usize) -> Self {
        let n_products = (n_folds + 2) * (n_folds + 3) / 2;
        Self {
            tokens: room::filled(0.0, n_folds * n_topics),
            products: room::filled(0.0, n_products * n_topics),
        }
    }

    /// Records one fold of a document, with each topic's θ and B.
    #[inline(always)]
    pub(crate) fn add_fold(
        &mut self,
        parts: &mut Parts,
        fold: usize,
        length: f64,
        theta: &[f64],
        values: impl Iterator<Item = f64>,
    ) {
        let n_topics = theta.len();
        let (mixed, by_fold) = parts.0[n_topics..].split_at_mut(n_topics);
        let targets = mixed.iter_mut().zip(&mut by_fold[fold * n_topics..]);
        let shares = theta.iter().zip(&mut self.tokens[fold * n_topics..]);
        for (((mixed, kept), (share, tokens)), value) in targets.zip(shares).zip(values) {
            *mixed += share * value;
            *kept = value;
            *tokens += length * share;
        }
    }

    /// Completes a document after all its folds have been recorded.
    #[inline(always)]
    pub(crate) fn add_document(&mut self, parts: &Parts, n_topics: usize) {
        let mut rows = self.products.chunks_exact_mut(n_topics);
        for (at, first) in parts.0.chunks_exact(n_topics).enumerate() {
            for (second, sums) in parts.0.chunks_exact(n_topics).skip(at).zip(&mut rows) {
                for ((sum, a), b) in sums.iter_mut().zip(first).zip(second) {
                    *sum += a * b;
                }
            }
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        add_to(&mut self.tokens, &other.tokens);
        add_to(&mut self.products, &other.products);
    }
}
