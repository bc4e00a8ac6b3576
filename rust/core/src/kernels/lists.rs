//! The products with a Φ that is kept as lists.

use pulp::Simd;

use crate::inputs::mixture::Mixture;
use crate::inputs::term_lists::{BUNDLE, Term, TermLists};
use crate::inputs::term_major::TILE_TERMS;
use crate::kernels::products;
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{add_multiple, add_to, dot, prefetch};
use crate::{Engine, Result};

/// The lists of this many terms are located and prefetched before any of them is read.
const RUN: usize = 64;

impl TermLists {
    /// (θΦ)ᵥ for each of `terms`.
    #[inline(always)]
    pub fn predict<S: Simd>(&self, simd: S, theta: &Mixture, terms: &[u32], targets: &mut [f64]) {
        let shares = &*theta.shares;
        let floor = dot(simd, shares, &self.floors);
        for (targets, terms) in targets.chunks_mut(RUN).zip(terms.chunks(RUN)) {
            let mut lists = [[].as_slice(); RUN];
            for (list, &term) in lists.iter_mut().zip(terms) {
                *list = self.bundles(term);
                prefetch(list, 0, 3);
            }
            for ((target, &term), list) in targets.iter_mut().zip(terms).zip(&lists) {
                let mut sum = floor;
                if list.is_empty() || theta.has_few_beside(list.len() * BUNDLE) {
                    sum += self.look_up(simd, theta, term);
                } else {
                    for bundle in *list {
                        let part =
                            |at: usize| shares[bundle[at].topic as usize] * bundle[at].above_floor;
                        sum += (part(0) + part(1)) + (part(2) + part(3));
                    }
                }
                *target = sum;
            }
        }
    }

    /// Returns θ's product with a term's values above the floors, if its list is missing or too
    /// long.
    #[inline(always)]
    fn look_up<S: Simd>(&self, simd: S, theta: &Mixture, term: u32) -> f64 {
        let (shares, mut sum) = (&*theta.shares, 0.0);
        match self.term(term) {
            Term::Row(row) if theta.has_few_beside(row.len()) => {
                for &topic in &theta.above {
                    sum += shares[topic as usize] * row[topic as usize];
                }
            }
            Term::Row(row) => sum = dot(simd, shares, row),
            Term::Listed([]) => {}
            Term::Listed(weights) => {
                for topic in &theta.above {
                    if let Ok(at) = weights.binary_search_by_key(topic, |weight| weight.topic) {
                        sum += shares[*topic as usize] * weights[at].above_floor;
                    }
                }
            }
        }
        sum
    }

    /// Adds Φw to `sums`.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, terms: &[u32], counts: &[f64], sums: &mut [f64]) {
        add_multiple(simd, sums, counts.iter().sum(), &self.floors);
        for (&term, &count) in terms.iter().zip(counts) {
            match self.term(term) {
                Term::Row(row) => add_multiple(simd, sums, count, row),
                Term::Listed(weights) => {
                    for weight in weights {
                        sums[weight.topic as usize] += count * weight.above_floor;
                    }
                }
            }
        }
    }

    /// The diagonal of ΦΦᵀ.
    pub fn squared_norms(&self) -> Vec<f64> {
        let floor = |topic| self.floor(topic);
        let n_terms = self.n_terms();
        let mut norms: Vec<f64> =
            (0..self.n_topics).map(|topic| n_terms as f64 * floor(topic) * floor(topic)).collect();
        for term in 0..n_terms as u32 {
            self.for_each_topic(term, |topic, above| {
                norms[topic] += above * (above + 2.0 * floor(topic));
            });
        }
        norms
    }

    /// Over these terms alone, the sum of each topic and ΦΦᵀ, `stride` × `stride`.
    pub fn sums_and_gram(
        &self,
        engine: &Engine,
        terms: impl ExactSizeIterator<Item = u32>,
    ) -> Result<(Vec<f64>, Buffer<f64>)> {
        let (n_terms, stride) = (terms.len() as f64, self.stride);
        let (mut sums, mut gram) = (vec![0.0; stride], Buffer::zeros(stride * stride));
        let mut tile = Vec::new();
        for (at, term) in terms.enumerate() {
            match self.term(term) {
                Term::Row(row) => {
                    add_to(&mut sums, row);
                    room::extend(&mut tile, row);
                }
                Term::Listed(weights) => {
                    for (from, first) in weights.iter().enumerate() {
                        sums[first.topic as usize] += first.above_floor;
                        let row = &mut gram[first.topic as usize * stride..][..stride];
                        for second in &weights[from..] {
                            row[second.topic as usize] += first.above_floor * second.above_floor;
                        }
                    }
                }
            }
            if tile.len() == TILE_TERMS * stride {
                products::add_gram(&mut gram, &tile, stride, self.n_topics);
                tile.clear();
            }
            if at % TILE_TERMS == 0 {
                engine.checkpoint()?;
            }
        }
        products::add_gram(&mut gram, &tile, stride, self.n_topics);

        for (k, &floor) in self.floors.iter().enumerate() {
            for l in k..stride {
                gram[k * stride + l] +=
                    floor * (n_terms * self.floors[l] + sums[l]) + sums[k] * self.floors[l];
            }
        }
        sums.iter_mut().zip(self.floors.iter()).for_each(|(sum, floor)| *sum += n_terms * floor);
        products::mirror(&mut gram, stride);
        Ok((sums, gram))
    }
}
