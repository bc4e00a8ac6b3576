//! One row of Θ, with the topics that stand out in it.

use pulp::Simd;

use crate::running::buffer::Buffer;
use crate::running::simd::least;

#[derive(Default)]
pub(crate) struct Mixture {
    /// For every topic, padded with zeros to whole cache lines.
    pub shares: Buffer<f64>,
    /// The least of them: the prior's part after Gibbs sampling, and zero in a clustering.
    pub base: f64,
    /// The topics that have more, in order.
    pub above: Vec<u32>,
}

impl Mixture {
    /// Sets all shares to zero, in a time that depends only on those that were not.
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

    /// Whether its pairs of topics are best taken one by one, each nine times as slow as in a product.
    #[inline(always)]
    pub fn is_sparse(&self) -> bool {
        3 * self.above.len() <= self.shares.len()
    }

    /// Whether it is quicker to look up each topic with a share than to read `n_values` in order.
    #[inline(always)]
    pub fn has_few_beside(&self, n_values: usize) -> bool {
        self.base == 0.0 && 16 * self.above.len() <= n_values
    }
}
