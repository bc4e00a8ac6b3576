//! A dense Φ laid out for the sparse product Φw.
//!
//! The product fetches one term's weights for every entry of the counts, so it is bound by cache
//! bandwidth. A large Φ is therefore cut into panels of a few topics each, and a whole block of
//! documents visits one panel before the next, which keeps the panel's common terms in cache.

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::dense::DENSE_TASK;
use crate::inputs::term_major::{Source, TILE_TERMS};
use crate::kernels::products;
use crate::running::buffer::Buffer;
use crate::running::engine::MAX_TASKS;
use crate::running::room;
use crate::running::simd::{Real, add_to, prefetch, vectors};
use crate::{Engine, Result};

/// Topics in a panel. From 32 to 64 measure alike; fewer reread the counts too often.
const PANEL_WIDTH: usize = 40;
/// Up to this many topics, Φ stays in one panel.
const SINGLE_PANEL: usize = 64;
/// How far ahead the product prefetches, in vectors.
const LOOKAHEAD: usize = 192;

pub(crate) struct Panels {
    n_terms: usize,
    stride: usize,
    /// Panel after panel, each terms × `panel_width`; the last may be narrower.
    panels: Buffer<f64>,
    panel_width: usize,
}

impl Panels {
    /// With G = ΦΦᵀ, which costs least while each tile of Φ is in cache anyway.
    pub fn with_gram(engine: &Engine, source: &Source) -> Result<(Self, Buffer<f64>)> {
        let (n_topics, n_terms) = source.matrix.shape();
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
        Ok((Self { n_terms, stride, panels, panel_width }, gram))
    }

    pub fn is_single(&self) -> bool {
        self.panel_width == self.stride
    }

    /// Computes Φw for each document of `block`, a vector at a time.
    ///
    /// `take` gets each vector with its position in a documents × `stride` matrix of vectors.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, block: &Block, mut take: impl FnMut(usize, S::f64s)) {
        let n_terms = self.n_terms;
        let stride = self.stride / S::F64_LANES;
        let mut column = 0;
        for panel in self.panels.chunks(n_terms * self.panel_width) {
            let panel = vectors::<S, f64>(panel);
            let width = panel.len() / n_terms;
            // As many columns at once as fit in registers. More than 8 are an even number.
            let per_pass = width.div_ceil(width.div_ceil(14)).next_multiple_of(2);
            for left in (0..width).step_by(per_pass) {
                let pass =
                    Pass { simd, weights: &panel[left..], width, column: column + left, stride };
                match per_pass.min(width - left) {
                    1 => pass.run::<1>(block, &mut take),
                    2 => pass.run::<2>(block, &mut take),
                    3 => pass.run::<3>(block, &mut take),
                    4 => pass.run::<4>(block, &mut take),
                    5 => pass.run::<5>(block, &mut take),
                    6 => pass.run::<6>(block, &mut take),
                    7 => pass.run::<7>(block, &mut take),
                    8 => pass.run::<8>(block, &mut take),
                    10 => pass.run::<10>(block, &mut take),
                    12 => pass.run::<12>(block, &mut take),
                    _ => pass.run::<14>(block, &mut take),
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
