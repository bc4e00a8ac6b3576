//! Φ by term in either layout, for the kernels that work on one document at a time.

use pulp::Simd;

use crate::inputs::term_lists::{Term, TermLists};
use crate::inputs::term_major::{Source, TILE_TERMS, TermMajor};
use crate::kernels::list_inference::LEAST_TOPICS;
use crate::kernels::products;
use crate::running::buffer::Buffer;
use crate::running::simd::{Real, add_multiple, add_to, dot};
use crate::{Engine, Matrix, Result};

pub(crate) enum Weights<T> {
    Rows(TermMajor<T>),
    Lists(TermLists),
}

impl<T: Real> Weights<T> {
    /// Keeps Φ's original layout. `factors` and `floor` are those of a [`Source`].
    pub fn new(engine: &Engine, phi: Matrix, factors: &[f64], floor: f64) -> Result<Self> {
        Ok(match phi {
            Matrix::Dense(matrix) => {
                Self::Rows(TermMajor::new(engine, &Source { matrix, factors, floor })?)
            }
            Matrix::Sparse(matrix) => Self::Lists(TermLists::of_sparse(matrix, factors, floor)),
        })
    }

    /// The lists, if inference is faster on them. A sparse input has no floors.
    pub fn lists_for_inference(&self) -> Option<&TermLists> {
        match self {
            Self::Lists(lists) if lists.n_topics >= LEAST_TOPICS => Some(lists),
            _ => None,
        }
    }

    /// Writes the columns of `terms` to `target`, which has a row of `width` for each topic.
    ///
    /// The rest of each row is filled with arbitrary finite values.
    #[inline(always)]
    pub fn gather(&self, terms: &[u32], width: usize, target: &mut [T]) {
        let n_topics = target.len() / width;
        match self {
            // Eight terms at a time, so that each write fills a run of one row.
            Self::Rows(all) => {
                for first in (0..width).step_by(8) {
                    let columns: [&[T]; 8] = std::array::from_fn(|at| {
                        &all.term(*terms.get(first + at).unwrap_or(&0))[..n_topics]
                    });
                    for topic in 0..n_topics {
                        let run = columns.map(|column| column[topic]);
                        target[topic * width + first..][..8].copy_from_slice(&run);
                    }
                }
            }
            Self::Lists(lists) => {
                for (topic, row) in target.chunks_exact_mut(width).enumerate() {
                    row.fill(T::narrow(lists.floor(topic)));
                }
                for (at, &term) in terms.iter().enumerate() {
                    lists.for_each_topic(term, |topic, above| {
                        target[topic * width + at] = T::narrow(lists.floor(topic) + above);
                    });
                }
            }
        }
    }
}

impl Weights<f64> {
    /// Adds Φw to `sums`.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, terms: &[u32], counts: &[f64], sums: &mut [f64]) {
        match self {
            Self::Rows(all) => {
                for (&term, &count) in terms.iter().zip(counts) {
                    add_multiple(simd, sums, count, all.term(term));
                }
            }
            Self::Lists(lists) => lists.project(simd, terms, counts, sums),
        }
    }

    /// One term of `shares` times Φ. The shares are padded to whole cache lines.
    #[inline(always)]
    pub fn mix<S: Simd>(&self, simd: S, term: u32, shares: &[f64]) -> f64 {
        match self {
            Self::Rows(all) => dot(simd, shares, all.term(term)),
            // A sparse input has no floors.
            Self::Lists(lists) => match lists.term(term) {
                Term::Row(row) => dot(simd, shares, row),
                Term::Listed(list) => {
                    list.iter().map(|entry| shares[entry.topic as usize] * entry.above_floor).sum()
                }
            },
        }
    }

    /// Over these terms alone, the sum of each topic and ΦΦᵀ, both padded to whole cache lines.
    pub fn sums_and_gram(
        &self,
        engine: &Engine,
        terms: &[u32],
        n_topics: usize,
    ) -> Result<(Vec<f64>, Buffer<f64>)> {
        let all = match self {
            Self::Rows(all) => all,
            Self::Lists(lists) => return lists.sums_and_gram(engine, terms.iter().copied()),
        };
        let (stride, mut tile) = (all.stride, Buffer::default());
        let (mut sums, mut gram) = (vec![0.0; stride], Buffer::zeros(stride * stride));
        for terms in terms.chunks(TILE_TERMS) {
            engine.checkpoint()?;
            let tile = tile.reuse(terms.len() * stride);
            for (row, &term) in tile.chunks_exact_mut(stride).zip(terms) {
                row.copy_from_slice(all.term(term));
                add_to(&mut sums, row);
            }
            products::add_gram(&mut gram, tile, stride, n_topics);
        }
        products::mirror(&mut gram, stride);
        Ok((sums, gram))
    }
}
