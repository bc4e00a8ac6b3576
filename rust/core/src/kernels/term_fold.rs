//! One fold of the terms, and the products of many documents' θ with its columns of Φ.
//!
//! A product normally uses the Gram matrix, at K² steps per document. A clustering with many topics
//! has far fewer entries than that in its columns, so it is multiplied by those entries directly.

use pulp::Simd;

use crate::inputs::term_lists::{Term, Weight};
use crate::inputs::term_major::TILE_TERMS;
use crate::kernels::products;
use crate::kernels::weights::Weights;
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{Real, add_multiple, dispatch, dot, sum_and_squares};
use crate::{Engine, Result};

/// A topic that lies mostly in one fold is barely visible outside it, so its scale is limited to
/// two.
const LEAST_MASS: f64 = 0.5;
/// The documents that are multiplied by one pass over the entries.
pub(crate) const TILE: usize = 16;
/// Measured: an entry takes about as long as this many steps of a dense product.
const ENTRY_COST: usize = 6;

/// For each topic, its value in each document of a tile.
type Tile = [[f64; TILE]];

/// A value for each document of a tile, aligned as vectors must be.
#[repr(align(64))]
struct Lanes([f64; TILE]);

pub(crate) struct TermFold {
    pub terms: Vec<u32>,
    /// 1 / mₖ, padded with zeros.
    pub scales: Buffer<f64>,
    pub gram: Buffer<f64>,
    n_topics: usize,
    columns: Option<Columns>,
}

/// The entries of Φ, term after term.
pub(crate) struct Columns {
    ends: Vec<usize>,
    entries: Vec<Weight>,
}

impl TermFold {
    pub fn new(
        engine: &Engine,
        weights: &Weights<f64>,
        mut terms: Vec<u32>,
        n_topics: usize,
    ) -> Result<Self> {
        let (inside, gram) = weights.sums_and_gram(engine, &terms, n_topics)?;
        let mut scales = Buffer::zeros(inside.len());
        for (scale, mass) in scales.iter_mut().zip(&inside[..n_topics]) {
            *scale = (1.0 - mass).max(LEAST_MASS).recip();
        }
        let columns = Columns::if_few(weights, &mut terms, n_topics * n_topics / ENTRY_COST);
        Ok(Self { terms, scales, gram, n_topics, columns })
    }

    pub fn columns(&self) -> Option<&Columns> {
        self.columns.as_ref()
    }

    /// Converts shares of the words outside the fold to shares of all words.
    #[inline(always)]
    pub fn widen<S: Simd>(&self, simd: S, shares: &mut [f64]) {
        shares.iter_mut().zip(&*self.scales).for_each(|(share, scale)| *share *= scale);
        let factor = sum_and_squares(simd, shares).0.max(f64::MIN_POSITIVE).recip();
        shares.iter_mut().for_each(|share| *share *= factor);
    }

    /// Zeroed sums from which [`Self::term_squares`] are computed. They add up over tasks.
    pub fn no_squares(&self) -> Buffer<f64> {
        Buffer::zeros(if self.columns.is_some() { self.terms.len() } else { self.gram.len() })
    }

    /// Adds some documents to those sums. `tokens` has a padded row of nθ for each.
    #[inline(always)]
    pub fn add_squares<S: Simd>(
        &self,
        simd: S,
        tokens: &[f64],
        tile: &mut Buffer<f64>,
        sums: &mut [f64],
    ) {
        let stride = self.scales.len();
        let Some(columns) = &self.columns else {
            return products::add_gram(sums, tokens, stride, self.n_topics);
        };
        for rows in tokens.chunks(TILE * stride) {
            let tile = turned(rows, stride, tile);
            for (entries, sum) in columns.iter().zip(&mut *sums) {
                let predicted = mixed(simd, entries, tile);
                *sum += dot(simd, &predicted.0, &predicted.0);
            }
        }
    }

    /// Writes Σ (nθΦ)ᵥ² over the documents, at the places of the fold's terms.
    pub fn term_squares(
        &self,
        engine: &Engine,
        weights: &Weights<f64>,
        sums: &mut [f64],
        by_term: &mut [f64],
    ) -> Result<()> {
        if self.columns.is_some() {
            self.terms.iter().zip(sums).for_each(|(&term, sum)| by_term[term as usize] = *sum);
            return Ok(());
        }
        let stride = self.scales.len();
        products::mirror(sums, stride);
        let [mut tile, mut product]: [Buffer<f64>; 2] = Default::default();
        for terms in self.terms.chunks(TILE_TERMS) {
            engine.checkpoint()?;
            tile.reuse(terms.len() * stride).fill(0.0);
            dispatch!(engine.isa, |simd| {
                for (&term, column) in terms.iter().zip(tile.chunks_exact_mut(stride)) {
                    weights.project(simd, &[term], &[1.0], column);
                }
                products::multiply(product.reuse(tile.len()), &tile, sums, stride);
                let pairs = tile.chunks_exact(stride).zip(product.chunks_exact(stride));
                for (&term, (column, product)) in terms.iter().zip(pairs) {
                    by_term[term as usize] = dot(simd, column, product);
                }
            });
        }
        Ok(())
    }
}

impl Columns {
    /// The columns of a sparse Φ for these terms, unless they have more than `most` entries.
    /// It may reorder the terms.
    fn if_few(weights: &Weights<f64>, terms: &mut [u32], most: usize) -> Option<Self> {
        let Weights::Lists(lists) = weights else { return None };
        // Sorting puts loops of equal length next to each other, so the processor predicts their
        // ends.
        terms.sort_by_key(|&term| match lists.term(term) {
            Term::Listed(list) => list.len(),
            Term::Row(row) => row.len(),
        });
        let (mut ends, mut entries) = (Vec::new(), Vec::new());
        for &term in &*terms {
            lists.for_each_topic(term, |topic, above_floor| {
                if above_floor > 0.0 {
                    room::push(&mut entries, Weight { topic: topic as u32, above_floor });
                }
            });
            room::push(&mut ends, entries.len());
            // A term costs about as much as an entry, even if no topic has it.
            if entries.len() + ends.len() > most {
                return None;
            }
        }
        Some(Self { ends, entries })
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = &[Weight]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.entries[std::mem::replace(&mut start, end)..end])
    }

    /// Writes ΦΦᵀθ for each padded row θ of `shares`.
    #[inline(always)]
    pub fn overlaps<S: Simd>(
        &self,
        simd: S,
        shares: &[f64],
        stride: usize,
        [tile, sums]: &mut [Buffer<f64>; 2],
        overlaps: &mut [f64],
    ) {
        for (rows, targets) in shares.chunks(TILE * stride).zip(overlaps.chunks_mut(TILE * stride))
        {
            let tile = turned(rows, stride, tile);
            let sums: &mut Tile = sums.reuse(TILE * stride).as_chunks_mut().0;
            sums.fill([0.0; TILE]);
            for entries in self.iter() {
                let predicted = mixed(simd, entries, tile);
                for entry in entries {
                    add_multiple(
                        simd,
                        &mut sums[entry.topic as usize],
                        entry.above_floor,
                        &predicted.0,
                    );
                }
            }
            for (first, lines) in (0..).step_by(f64::LINE).zip(sums.as_chunks::<8>().0) {
                for (document, row) in (0..TILE).zip(targets.chunks_exact_mut(stride)) {
                    let run: [f64; 8] = std::array::from_fn(|at| lines[at][document]);
                    row[first..first + 8].copy_from_slice(&run);
                }
            }
        }
    }
}

/// Up to [`TILE`] padded rows, transposed so that the values of one topic are contiguous.
#[inline(always)]
fn turned<'t>(rows: &[f64], stride: usize, tile: &'t mut Buffer<f64>) -> &'t Tile {
    let tile: &mut Tile = tile.reuse(TILE * stride).as_chunks_mut().0;
    if rows.len() < TILE * stride {
        tile.fill([0.0; TILE]);
    }
    // Eight topics at a time, so that each read takes one cache line.
    for (first, lines) in (0..).step_by(f64::LINE).zip(tile.as_chunks_mut::<8>().0) {
        for (document, row) in (0..TILE).zip(rows.chunks_exact(stride)) {
            for (line, &value) in lines.iter_mut().zip(&row[first..first + 8]) {
                line[document] = value;
            }
        }
    }
    tile
}

/// One term's (θΦ)ᵥ, for each document of a tile.
#[inline(always)]
fn mixed<S: Simd>(simd: S, entries: &[Weight], tile: &Tile) -> Lanes {
    let mut sums = Lanes([0.0; TILE]);
    for entry in entries {
        add_multiple(simd, &mut sums.0, entry.above_floor, &tile[entry.topic as usize]);
    }
    sums
}
