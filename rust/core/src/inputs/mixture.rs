//! One row of Θ, with the topics that exceed its smallest share.

use pulp::Simd;

use crate::running::buffer::Buffer;
use crate::running::simd::least;

#[derive(Default)]
pub(crate) struct Mixture {
    /// For every topic, padded with zeros to whole cache lines.
    pub shares: Buffer<f64>,
    /// The smallest share: the prior's part after Gibbs sampling, and zero in a clustering.
    pub base: f64,
    /// The topics that have a larger share, in order.
    pub above: Vec<u32>,
}

impl Mixture {
    /// Sets all shares to zero, in time proportional to the number of non-zero shares.
    #[inline(always)]
    pub fn clear(&mut self, stride: usize) {
        if self.shares.len() != stride || self.base != 0.0 {
            self.shares.reuse(stride).fill(0.0);
        }
        self.base = 0.0;
        self.above.drain(..).for_each(|topic| self.shares[topic as usize] = 0.0);
    }

    /// Finds `base` and `above` for shares that were just written.
    #[inline(always)]
    pub fn survey<S: Simd>(&mut self, simd: S, n_topics: usize) {
        let shares = &self.shares[..n_topics];
        let base = least(simd, shares);
        self.above.resize(n_topics, 0);
        // Every topic is written and few are kept, since a branch here could not be predicted.
        let (above, mut n_above) = (self.above.as_mut_slice(), 0);
        for (topic, &share) in (0..).zip(shares) {
            above[n_above] = topic;
            n_above += usize::from(share > base);
        }
        self.above.truncate(n_above);
        self.base = base;
    }

    /// Whether to handle its topic pairs individually, at nine times a dense product's cost per
    /// pair.
    #[inline(always)]
    pub fn is_sparse(&self) -> bool {
        3 * self.above.len() <= self.shares.len()
    }

    /// Whether looking up each topic that has a share is faster than reading `n_values` in order.
    #[inline(always)]
    pub fn has_few_beside(&self, n_values: usize) -> bool {
        self.base == 0.0 && 16 * self.above.len() <= n_values
    }
}
