//! The nearest training documents of an unseen one, by the terms outside each fold.
//!
//! One pass over a document's postings serves eight folds. Each training document has a cache line
//! with its product outside each of those, and a term adds to the whole line but for its own fold.
//! Reading the postings is what takes time, so several documents are searched a tile at a time.

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::id_lists::Lists;
use crate::running::room;
use crate::running::simd::{Real, add_multiple, dispatch, prefetch, vectors, vectors_mut};
use crate::{Engine, Result};

const FOLDS_A_PASS: usize = f64::LINE;
/// The training documents whose products and postings stay in cache together.
const TILE: usize = 512;
/// The postings that are read at a time.
const RUN: usize = 4;

/// Training documents with their squared cosines, up to a common factor.
pub(crate) type Neighbours = Vec<(u32, f64)>;

/// A value for each fold of one pass.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line([f64; FOLDS_A_PASS]);

impl Line {
    /// `value` in each fold of this pass that a term of `fold` is outside of, and else zero.
    #[inline(always)]
    fn outside(fold: u32, pass: usize, value: f64) -> Self {
        let is_own = |at| pass * FOLDS_A_PASS + at == fold as usize;
        Self(std::array::from_fn(|at| if is_own(at) { 0.0 } else { value }))
    }
}

/// 1 + ln(count). It would turn negative for a small fraction, which therefore stays as it is.
fn damped(count: f64) -> f64 {
    if count <= 1.0 { count } else { 1.0 + count.ln() }
}

/// The training documents, ready to be searched.
pub(crate) struct Index<'a> {
    folds: &'a [u32],
    n_folds: usize,
    n_neighbours: usize,
    squared_idf: Vec<f64>,
    /// For each term, the documents that have it, with their damped counts.
    postings: Lists,
    /// For each pass and document, one over its squared norm outside each fold.
    inverse_norms: Vec<Vec<Line>>,
}

impl<'a> Index<'a> {
    pub fn new(training: &Block, folds: &'a [u32], n_folds: usize, n_neighbours: usize) -> Self {
        let n_documents = training.documents().count();
        let postings = Lists::new(folds.len(), || {
            (0..).zip(training.documents()).flat_map(|(document, (terms, counts))| {
                terms
                    .iter()
                    .zip(counts)
                    .map(move |(&term, &n)| (term as usize, document, damped(n)))
            })
        });
        let mut squared_idf = room::filled(0.0, folds.len());
        for (term, squared_idf) in squared_idf.iter_mut().enumerate() {
            let rarity = (1 + n_documents) as f64 / (1 + postings.get(term).len()) as f64;
            *squared_idf = (1.0 + rarity.ln()).powi(2);
        }
        let inverse_norms_in = |pass| {
            let mut norms = room::filled(Line::default(), n_documents);
            for ((terms, counts), norm) in training.documents().zip(&mut norms) {
                for (&term, &count) in terms.iter().zip(counts) {
                    let square = damped(count).powi(2) * squared_idf[term as usize];
                    let outside = Line::outside(folds[term as usize], pass, square);
                    norm.0.iter_mut().zip(outside.0).for_each(|(sum, square)| *sum += square);
                }
                norm.0 = norm.0.map(|norm| if norm > 0.0 { norm.recip() } else { 0.0 });
            }
            norms
        };
        let inverse_norms = (0..n_folds.div_ceil(FOLDS_A_PASS)).map(inverse_norms_in).collect();
        Self { folds, n_folds, n_neighbours, squared_idf, postings, inverse_norms }
    }

    /// For each of `unseen`, its neighbours for one fold after another.
    pub fn search(&self, engine: &Engine, unseen: &Block) -> Result<Vec<Neighbours>> {
        let mut found = room::filled(Vec::new(), unseen.documents().count() * self.n_folds);
        let mut products = Box::new([Line::default(); TILE]);
        for (pass, inverse_norms) in self.inverse_norms.iter().enumerate() {
            let folds = pass * FOLDS_A_PASS..self.n_folds.min((pass + 1) * FOLDS_A_PASS);
            let documents = unseen.documents().zip(found.chunks_mut(self.n_folds));
            let mut queries: Vec<_> = documents
                .map(|(document, found)| self.query(document, pass, &mut found[folds.clone()]))
                .collect();
            for (first, inverse_norms) in (0..).step_by(TILE).zip(inverse_norms.chunks(TILE)) {
                engine.checkpoint()?;
                for query in &mut queries {
                    dispatch!(engine.isa, |simd| {
                        let is_met = query.add_products(simd, first, &mut products);
                        query.take_nearest(simd, first, is_met, &mut products, inverse_norms);
                    });
                    query.keep_nearest(self.n_neighbours, 2 * self.n_neighbours);
                }
            }
            for query in &mut queries {
                query.keep_nearest(self.n_neighbours, self.n_neighbours);
            }
        }
        Ok(found)
    }

    fn query<'q>(
        &'q self,
        (terms, counts): (&[u32], &[f64]),
        pass: usize,
        found: &'q mut [Neighbours],
    ) -> Query<'q> {
        let mut unread = room::filled((Line::default(), [].as_slice()), terms.len());
        for ((&term, &count), unread) in terms.iter().zip(counts).zip(&mut unread) {
            let (term, fold) = (term as usize, self.folds[term as usize]);
            let weight = damped(count) * self.squared_idf[term];
            *unread = (Line::outside(fold, pass, weight), self.postings.get(term));
        }
        // Nothing is near enough in the places beyond the last fold.
        let mut least = Line([f64::INFINITY; FOLDS_A_PASS]);
        least.0[..found.len()].fill(0.0);
        Query { unread, least, found }
    }
}

/// The search for one unseen document, in one pass.
struct Query<'q> {
    /// For each of its terms, the weights and the postings of the later tiles.
    unread: Vec<(Line, &'q [(u32, f64)])>,
    /// The weight that a later document must exceed.
    least: Line,
    found: &'q mut [Neighbours],
}

/// A bit for each document of a tile.
type Bits = [u64; TILE / 64];

impl Query<'_> {
    /// For the tile that begins with the document `first`. It tells which share any term.
    #[inline(always)]
    fn add_products<S: Simd>(&mut self, simd: S, first: u32, products: &mut [Line; TILE]) -> Bits {
        let (mut is_met, end) = ([0_u8; TILE], first + TILE as u32);
        let mut add = |weights: &Line, (document, count): (u32, f64)| {
            let at = document as usize % TILE;
            add_multiple(simd, &mut products[at].0, count, &weights.0);
            is_met[at] = 1;
        };
        for term in 0..self.unread.len() {
            if let Some((_, soon)) = self.unread.get(term + 2) {
                prefetch(soon, 0, 8 * RUN);
            }
            let (weights, mut rest) = self.unread[term];
            // A run is read before any of it is added, as a read may have to wait for earlier writes.
            while let Some((&run, later)) = rest.split_first_chunk::<RUN>()
                && run[RUN - 1].0 < end
            {
                for posting in run {
                    add(&weights, posting);
                }
                rest = later;
            }
            while let [posting, later @ ..] = rest
                && posting.0 < end
            {
                add(&weights, *posting);
                rest = later;
            }
            self.unread[term].1 = rest;
        }
        // The product gathers the lowest bit of each of eight bytes in the highest byte.
        let as_bits =
            |bytes| (u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        let runs = is_met.as_chunks().0;
        std::array::from_fn(|word| {
            u64::from_le_bytes(std::array::from_fn(|byte| as_bits(runs[8 * word + byte])))
        })
    }

    /// Notes the documents that are near enough in any fold, and sets all products back to zero.
    #[inline(always)]
    fn take_nearest<S: Simd>(
        &mut self,
        simd: S,
        first: u32,
        is_met: Bits,
        products: &mut [Line; TILE],
        inverse_norms: &[Line],
    ) {
        let least = self.least;
        for (word, mut bits) in is_met.into_iter().enumerate() {
            while bits != 0 {
                let at = 64 * word + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                let (mut weights, mut is_near) = (std::mem::take(&mut products[at]), false);
                let inverses = vectors::<S, f64>(&inverse_norms[at].0);
                let parts = vectors_mut::<S, f64>(&mut weights.0).iter_mut().zip(inverses);
                for ((weight, &inverse), &least) in parts.zip(vectors::<S, f64>(&least.0)) {
                    *weight = simd.mul_f64s(simd.mul_f64s(*weight, *weight), inverse);
                    let exceeds = simd.greater_than_f64s(*weight, least);
                    is_near |= simd.first_true_m64s(exceeds) < S::F64_LANES;
                }
                if !is_near {
                    continue;
                }
                for ((found, weight), least) in self.found.iter_mut().zip(weights.0).zip(least.0) {
                    // Written and taken back, since a branch here could not be predicted.
                    let n_found = found.len() + usize::from(weight > least);
                    found.push((first + at as u32, weight));
                    found.truncate(n_found);
                }
            }
        }
    }

    /// Drops all but the nearest, in each fold that has more than `n_allowed`.
    ///
    /// Short texts often tie. Weights are ranked in 32 bits, so that the earlier document wins a
    /// tie, and not the one that rounding favours.
    fn keep_nearest(&mut self, n_wanted: usize, n_allowed: usize) {
        let rank = |&(document, weight): &(u32, f64)| {
            u64::from(!(weight as f32).to_bits()) << 32 | u64::from(document)
        };
        for (found, least) in self.found.iter_mut().zip(&mut self.least.0) {
            if found.len() > n_allowed {
                *least = found.select_nth_unstable_by_key(n_wanted - 1, rank).1.1;
                found.truncate(n_wanted);
            }
        }
    }
}
