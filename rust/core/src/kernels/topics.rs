//! Φ prepared for R²: its Gram matrix, and the sparse product Φw.
//!
//! The product fetches one term's weights for every entry of the counts, so it is bound by cache
//! bandwidth. A large Φ is therefore cut into panels of a few topics each, and a whole block of
//! documents visits one panel before the next, which keeps the panel's common terms in cache.

use std::ops::Range;

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::dense::DENSE_TASK;
use crate::inputs::distributions::TopicRows;
use crate::inputs::term_major::{Source, TILE_TERMS};
use crate::kernels::products;
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{Real, add_to, prefetch, vectors};
use crate::{Counts, Dense, Engine, Result};

/// Smaller probabilities cannot move a sum of squares, and their products would be denormal.
pub(crate) const NEGLIGIBLE: f64 = 1e-100;

/// Topics in a panel. From 32 to 64 measure alike; fewer reread the counts too often.
const PANEL_WIDTH: usize = 40;
/// Up to this many topics, Φ stays in one panel.
const SINGLE_PANEL: usize = 64;
/// How far ahead the product prefetches, in vectors.
const LOOKAHEAD: usize = 192;
/// Each task ends in a merge of whole vectors or matrices, so there should not be many more.
const MAX_TASKS: usize = 32;

pub struct Topics {
    pub(crate) rows: TopicRows,
    pub(crate) shape: (usize, usize),
    /// The number of topics, padded to whole cache lines.
    pub(crate) stride: usize,
    /// G = ΦΦᵀ, `stride` × `stride`.
    pub(crate) gram: Buffer<f64>,
    /// Panel after panel, each terms × `panel_width`; the last may be narrower.
    panels: Buffer<f64>,
    panel_width: usize,
}

impl Topics {
    pub fn new(engine: &Engine, phi: Dense) -> Result<Self> {
        let rows = TopicRows::check(engine, &phi)?;
        let shape @ (n_topics, n_terms) = phi.shape();
        let stride = n_topics.next_multiple_of(f64::LINE);
        let panel_width = if stride <= SINGLE_PANEL { stride } else { PANEL_WIDTH };
        let mut panels = Buffer::zeros(n_terms * stride);
        let mut gram = Buffer::zeros(stride * stride);

        // A task takes a run of terms, and so a piece of every panel.
        let per_task =
            (DENSE_TASK / 4).div_ceil(stride).max(n_terms / MAX_TASKS).next_multiple_of(TILE_TERMS);
        let mut tasks: Vec<_> = (0..n_terms).step_by(per_task).map(|at| (at, Vec::new())).collect();
        for panel in panels.chunks_mut(n_terms * panel_width) {
            let width = panel.len() / n_terms;
            for ((_, pieces), piece) in tasks.iter_mut().zip(panel.chunks_mut(per_task * width)) {
                pieces.push((piece, width));
            }
        }

        let source = Source { matrix: phi, factors: &rows.factors, floor: NEGLIGIBLE };
        engine.fold(
            tasks,
            |tile: &mut Buffer<f64>, (first, mut pieces)| {
                let mut part = room::filled(0.0, stride * stride);
                let end = n_terms.min(first + per_task);
                for start in (first..end).step_by(TILE_TERMS) {
                    engine.checkpoint()?;
                    let terms = start..end.min(start + TILE_TERMS);
                    let tile = tile.reuse(terms.len() * stride);
                    source.turn(engine, terms, stride, tile);
                    products::add_gram(&mut part, tile, stride, n_topics);
                    for ((piece, width), left) in pieces.iter_mut().zip((0..).step_by(panel_width))
                    {
                        let targets = piece.chunks_exact_mut(*width).skip(start - first);
                        for (target, row) in targets.zip(tile.chunks_exact(stride)) {
                            target.copy_from_slice(&row[left..left + *width]);
                        }
                    }
                }
                Ok(part)
            },
            |part| add_to(&mut gram, &part),
        )?;
        products::mirror(&mut gram, stride);
        Ok(Self { rows, shape, stride, gram, panels, panel_width })
    }

    /// What a document costs besides its entries, in entries.
    fn row_cost(&self) -> usize {
        4 + self.stride / 8
    }

    /// Cuts the documents into tasks, each large enough to repay a vector over all terms.
    pub(crate) fn tasks(&self, counts: &Counts) -> Vec<Range<usize>> {
        let all = 0..counts.n_documents();
        let least_multiply_adds = (400 * self.shape.1).max(1 << 21);
        let least = least_multiply_adds / self.stride;
        let budget = least.max(counts.cost(all.clone(), self.row_cost()) / MAX_TASKS);
        counts.cut(all, self.row_cost(), budget)
    }

    /// Cuts a task into blocks: short ones that stay in cache, or long ones that repay a panel.
    pub(crate) fn blocks(&self, counts: &Counts, task: Range<usize>) -> Vec<Range<usize>> {
        let budget = if self.panel_width == self.stride { 1 << 13 } else { 1 << 19 };
        counts.cut(task, self.row_cost(), budget)
    }

    /// Computes Φw for each document of `block`, a vector at a time.
    ///
    /// `take` gets each vector with its position in a documents × `stride` matrix of vectors.
    #[inline(always)]
    pub(crate) fn project<S: Simd>(
        &self,
        simd: S,
        block: &Block,
        mut take: impl FnMut(usize, S::f64s),
    ) {
        let n_terms = self.shape.1;
        let stride = self.stride / S::F64_LANES;
        let mut column = 0;
        for panel in self.panels.chunks(n_terms * self.panel_width) {
            let panel = vectors::<S, f64>(panel);
            let width = panel.len() / n_terms;
            // As many columns at once as fit in registers.
            for left in (0..width).step_by(8) {
                let pass =
                    Pass { simd, weights: &panel[left..], width, column: column + left, stride };
                match width - left {
                    1 => pass.run::<1>(block, &mut take),
                    2 => pass.run::<2>(block, &mut take),
                    3 => pass.run::<3>(block, &mut take),
                    4 => pass.run::<4>(block, &mut take),
                    5 => pass.run::<5>(block, &mut take),
                    6 => pass.run::<6>(block, &mut take),
                    7 => pass.run::<7>(block, &mut take),
                    _ => pass.run::<8>(block, &mut take),
                }
            }
            column += width;
        }
    }
}

/// One sweep of a block over some columns of a panel. All sizes count vectors.
struct Pass<'a, S: Simd> {
    simd: S,
    weights: &'a [S::f64s],
    width: usize,
    column: usize,
    stride: usize,
}

impl<S: Simd> Pass<'_, S> {
    #[inline(always)]
    fn run<const N: usize>(&self, block: &Block, take: &mut impl FnMut(usize, S::f64s)) {
        let simd = self.simd;
        let mut upcoming = block.terms_from(LOOKAHEAD / N);
        for (document, (terms, counts)) in block.documents().enumerate() {
            let mut sums = [simd.splat_f64s(0.0); N];
            for (&term, &count) in terms.iter().zip(counts) {
                if let Some(term) = upcoming.next() {
                    prefetch(self.weights, term * self.width, N);
                }
                let count = simd.splat_f64s(count);
                let start = term as usize * self.width;
                for (sum, &weight) in sums.iter_mut().zip(&self.weights[start..start + N]) {
                    *sum = simd.mul_add_e_f64s(count, weight, *sum);
                }
            }
            for (at, sum) in sums.into_iter().enumerate() {
                (*take)(document * self.stride + self.column + at, sum);
            }
        }
    }
}
