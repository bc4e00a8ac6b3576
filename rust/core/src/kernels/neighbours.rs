//! The reference: each fold of a document's terms, predicted from its nearest training documents.
//!
//! One pass over a document's postings serves every fold. Its product with each training document
//! is kept by fold, and the similarity outside a fold is the sum of the other parts.

use std::cmp::Reverse;

use crate::inputs::block::Block;
use crate::running::room;
use crate::{Counts, Engine, Error, Result};

/// The documents in a task. Each may meet every training document, so few make enough work.
const DOCUMENTS_A_TASK: usize = 16;

pub struct NeighboursWanted<'a> {
    /// The fold of each term, numbered from 0.
    pub folds: &'a [u32],
    /// p, which predicts a fold for which a document has no neighbour.
    pub frequencies: &'a [f64],
    pub n_neighbours: usize,
}

/// For each of `unseen`, ‖w − f‖² and ⟨w − np, f⟩, where f is its neighbours' prediction.
pub fn neighbour_errors(
    engine: &Engine,
    training: &Counts,
    unseen: &Counts,
    wanted: NeighboursWanted,
) -> Result<Vec<[f64; 2]>> {
    let widths = [unseen.n_terms, wanted.folds.len(), wanted.frequencies.len()];
    if widths != [training.n_terms; 3] || wanted.n_neighbours == 0 {
        return Err(Error::Shape("the reference needs one set of terms, and neighbours.".into()));
    }
    let index = Index::new(engine, training, wanted)?;
    let mut errors = room::filled([0.0; 2], unseen.n_documents());
    engine.for_each(
        errors.chunks_mut(DOCUMENTS_A_TASK).enumerate(),
        |(block, search): &mut (Block, Search), (task, errors)| {
            let first = task * DOCUMENTS_A_TASK;
            block.load(engine, unseen, first..first + errors.len())?;
            for ((terms, counts), error) in block.documents().zip(errors) {
                engine.checkpoint()?;
                search.find_neighbours(&index, terms, counts);
                *error = search.errors(&index, terms, counts);
            }
            Ok(())
        },
    )?;
    Ok(errors)
}

/// 1 + ln(count). It would turn negative for a small fraction, which therefore stays as it is.
fn damped(count: f64) -> f64 {
    if count <= 1.0 { count } else { 1.0 + count.ln() }
}

/// Calls `visit` with each fold and the sum of the other folds' parts.
///
/// The total less the fold's own part would leave a remainder of rounding where nothing is shared.
#[inline(always)]
fn outside_each(parts: &[f64], later: &mut [f64], mut visit: impl FnMut(usize, f64)) {
    let mut sum = 0.0;
    for (part, later) in parts.iter().zip(later.iter_mut()).rev() {
        *later = sum;
        sum += part;
    }
    sum = 0.0;
    for (fold, (part, later)) in parts.iter().zip(later.iter()).enumerate() {
        visit(fold, sum + later);
        sum += part;
    }
}

/// Lists of (id, value) pairs, one after another.
struct Lists {
    starts: Vec<usize>,
    entries: Vec<(u32, f64)>,
}

impl Lists {
    /// Sorts (list, id, value) triples into lists. `triples` is read twice.
    fn new<I: Iterator<Item = (usize, u32, f64)>>(n_lists: usize, triples: impl Fn() -> I) -> Self {
        let mut starts = room::filled(0, n_lists + 1);
        triples().for_each(|(list, ..)| starts[list + 1] += 1);
        (0..n_lists).for_each(|list| starts[list + 1] += starts[list]);
        let (mut next, mut entries) =
            (room::copied(&starts), room::filled((0, 0.0), starts[n_lists]));
        triples().for_each(|(list, id, value)| {
            entries[next[list]] = (id, value);
            next[list] += 1;
        });
        Self { starts, entries }
    }

    fn get(&self, list: usize) -> &[(u32, f64)] {
        &self.entries[self.starts[list]..self.starts[list + 1]]
    }
}

/// The training documents, ready to be searched.
struct Index<'a> {
    wanted: NeighboursWanted<'a>,
    n_folds: usize,
    idf: Vec<f64>,
    /// For each term, the documents that have it, with their damped counts.
    postings: Lists,
    /// For each document and fold, its terms there with their shares of its length.
    shares: Lists,
    /// For each document and fold, one over its squared norm outside that fold.
    inverse_norms: Vec<f64>,
    /// For each fold, Σ p².
    squared_frequencies: Vec<f64>,
}

impl<'a> Index<'a> {
    fn new(engine: &Engine, training: &Counts, wanted: NeighboursWanted<'a>) -> Result<Self> {
        let (n_documents, folds) = (training.n_documents(), wanted.folds);
        let n_folds = folds.iter().max().map_or(1, |&last| last as usize + 1);
        let mut block = Block::default();
        block.load(engine, training, 0..n_documents)?;
        let entries = || {
            block.documents().enumerate().flat_map(|(document, (terms, counts))| {
                let length: f64 = counts.iter().sum();
                terms.iter().zip(counts).map(move |(&term, &count)| (document, term, count, length))
            })
        };
        let postings = Lists::new(training.n_terms, || {
            entries()
                .map(|(document, term, count, _)| (term as usize, document as u32, damped(count)))
        });
        let shares = Lists::new(n_documents * n_folds, || {
            entries().map(|(document, term, count, length)| {
                (document * n_folds + folds[term as usize] as usize, term, count / length)
            })
        });

        let mut idf = room::filled(0.0, training.n_terms);
        let mut norms = room::filled(0.0, n_documents * n_folds);
        let mut squared_frequencies = room::filled(0.0, n_folds);
        for (term, idf) in idf.iter_mut().enumerate() {
            let (fold, documents) = (folds[term] as usize, postings.get(term));
            *idf = 1.0 + ((1 + n_documents) as f64 / (1 + documents.len()) as f64).ln();
            squared_frequencies[fold] += wanted.frequencies[term].powi(2);
            for &(document, count) in documents {
                norms[document as usize * n_folds + fold] += (count * *idf).powi(2);
            }
        }
        let (mut inverse_norms, mut later) = (room::copied(&norms), room::filled(0.0, n_folds));
        for (parts, inverses) in norms.chunks(n_folds).zip(inverse_norms.chunks_mut(n_folds)) {
            outside_each(parts, &mut later, |fold, norm| {
                inverses[fold] = if norm > 0.0 { norm.recip() } else { 0.0 };
            });
        }
        Ok(Self { wanted, n_folds, idf, postings, shares, inverse_norms, squared_frequencies })
    }
}

/// The nearest documents so far for one fold, with their squared cosines up to a common factor.
#[derive(Default, Clone)]
struct Nearest {
    found: Vec<(u32, f64)>,
    /// No document below this weight can still be among them.
    least: f32,
}

impl Nearest {
    #[inline(always)]
    fn offer(&mut self, document: u32, weight: f64, n_wanted: usize) {
        if weight as f32 >= self.least && weight > 0.0 {
            self.found.push((document, weight));
            if self.found.len() >= 4 * n_wanted {
                self.keep(n_wanted);
            }
        }
    }

    /// Short texts often tie. Weights are ranked in 32 bits, so that the earlier document wins a
    /// tie, and not the one that rounding favours.
    fn keep(&mut self, n_wanted: usize) {
        if self.found.len() > n_wanted {
            let rank =
                |&(document, weight): &(u32, f64)| (Reverse((weight as f32).to_bits()), document);
            self.least = self.found.select_nth_unstable_by_key(n_wanted - 1, rank).1.1 as f32;
            self.found.truncate(n_wanted);
        }
    }
}

/// One thread's memory. Between documents, all its numbers are zero.
#[derive(Default)]
struct Search {
    /// For each training document, its product with the unseen one within each fold.
    products: Vec<f64>,
    is_met: Vec<bool>,
    later: Vec<f64>,
    nearest: Vec<Nearest>,
    /// f, for each term.
    predicted: Vec<f64>,
}

impl Search {
    fn find_neighbours(&mut self, index: &Index, terms: &[u32], counts: &[f64]) {
        let (n_folds, n_wanted) = (index.n_folds, index.wanted.n_neighbours);
        if self.nearest.is_empty() {
            self.products = room::filled(0.0, index.inverse_norms.len());
            self.is_met = room::filled(false, index.inverse_norms.len() / n_folds);
            self.later = room::filled(0.0, n_folds);
            self.nearest = room::filled(Nearest::default(), n_folds);
            self.predicted = room::filled(0.0, index.idf.len());
        }
        for (&term, &count) in terms.iter().zip(counts) {
            let (term, fold) = (term as usize, index.wanted.folds[term as usize] as usize);
            let weight = damped(count) * index.idf[term].powi(2);
            for &(document, theirs) in index.postings.get(term) {
                self.products[document as usize * n_folds + fold] += weight * theirs;
                self.is_met[document as usize] = true;
            }
        }
        for (document, is_met) in self.is_met.iter_mut().enumerate().filter(|(_, met)| **met) {
            let span = document * n_folds..(document + 1) * n_folds;
            let (parts, inverses) = (&mut self.products[span.clone()], &index.inverse_norms[span]);
            outside_each(parts, &mut self.later, |fold, product| {
                let weight = product * product * inverses[fold];
                self.nearest[fold].offer(document as u32, weight, n_wanted);
            });
            parts.fill(0.0);
            *is_met = false;
        }
        self.nearest.iter_mut().for_each(|nearest| nearest.keep(n_wanted));
    }

    fn errors(&mut self, index: &Index, terms: &[u32], counts: &[f64]) -> [f64; 2] {
        let NeighboursWanted { folds, frequencies, .. } = index.wanted;
        let length: f64 = counts.iter().sum();
        let shares_of =
            |document: u32, fold| index.shares.get(document as usize * index.n_folds + fold);
        for (fold, nearest) in self.nearest.iter().enumerate() {
            let scale = length / nearest.found.iter().map(|(_, weight)| weight).sum::<f64>();
            for &(document, weight) in &nearest.found {
                for &(term, share) in shares_of(document, fold) {
                    self.predicted[term as usize] += scale * weight * share;
                }
            }
        }

        // ‖w‖², ⟨w, f⟩, ‖f‖² and ⟨p, f⟩.
        let (mut squared_counts, mut overlap, mut squares, mut plain) = (0.0, 0.0, 0.0, 0.0);
        for (&term, &count) in terms.iter().zip(counts) {
            let term = term as usize;
            let is_alone = self.nearest[folds[term] as usize].found.is_empty();
            overlap +=
                count * if is_alone { length * frequencies[term] } else { self.predicted[term] };
            squared_counts += count * count;
        }
        for (fold, nearest) in self.nearest.iter_mut().enumerate() {
            if nearest.found.is_empty() {
                squares += length * length * index.squared_frequencies[fold];
                plain += length * index.squared_frequencies[fold];
            }
            nearest.least = 0.0;
            for (document, _) in nearest.found.drain(..) {
                for &(term, _) in shares_of(document, fold) {
                    let predicted = std::mem::take(&mut self.predicted[term as usize]);
                    squares += predicted * predicted;
                    plain += predicted * frequencies[term as usize];
                }
            }
        }
        [squared_counts - 2.0 * overlap + squares, overlap - length * plain]
    }
}
