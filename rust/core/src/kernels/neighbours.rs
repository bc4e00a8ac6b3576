//! The reference: each fold of a document's terms, predicted from its nearest training documents.

use crate::inputs::block::Block;
use crate::inputs::id_lists::Lists;
use crate::kernels::nearest::{Index, Neighbours};
use crate::running::room;
use crate::{Counts, Engine, Error, Result};

/// The documents in a task. Each may meet every training document, so few make enough work.
const DOCUMENTS_A_TASK: usize = 32;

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
    let NeighboursWanted { folds, frequencies, n_neighbours } = wanted;
    let n_folds = folds.iter().max().map_or(1, |&last| last as usize + 1);
    let mut block = Block::default();
    block.load(engine, training, 0..training.n_documents())?;
    let index = Index::new(&block, folds, n_folds, n_neighbours);
    let predictor = Predictor::new(&block, folds, n_folds, frequencies);

    let mut errors = room::filled([0.0; 2], unseen.n_documents());
    engine.for_each(
        errors.chunks_mut(DOCUMENTS_A_TASK).enumerate(),
        |(block, predicted): &mut (Block, Vec<f64>), (task, errors)| {
            let first = task * DOCUMENTS_A_TASK;
            block.load(engine, unseen, first..first + errors.len())?;
            if predicted.is_empty() {
                *predicted = room::filled(0.0, folds.len());
            }
            let found = index.search(engine, block)?;
            for ((document, by_fold), error) in
                block.documents().zip(found.chunks(n_folds)).zip(errors)
            {
                *error = predictor.errors(document, by_fold, predicted);
            }
            Ok(())
        },
    )?;
    Ok(errors)
}

/// What the training documents predict.
struct Predictor<'a> {
    folds: &'a [u32],
    frequencies: &'a [f64],
    /// For each document and fold, its terms there with their shares of its length.
    shares: Lists,
    /// For each fold, Σ p².
    squared_frequencies: Vec<f64>,
}

impl<'a> Predictor<'a> {
    fn new(training: &Block, folds: &'a [u32], n_folds: usize, frequencies: &'a [f64]) -> Self {
        let shares = Lists::new(training.documents().count() * n_folds, || {
            training.documents().enumerate().flat_map(|(document, (terms, counts))| {
                let length: f64 = counts.iter().sum();
                terms.iter().zip(counts).map(move |(&term, &count)| {
                    (document * n_folds + folds[term as usize] as usize, term, count / length)
                })
            })
        });
        let mut squared_frequencies = room::filled(0.0, n_folds);
        for (&fold, frequency) in folds.iter().zip(frequencies) {
            squared_frequencies[fold as usize] += frequency.powi(2);
        }
        Self { folds, frequencies, shares, squared_frequencies }
    }

    /// `predicted` is the room for f. It is all zeros before and after.
    fn errors(
        &self,
        (terms, counts): (&[u32], &[f64]),
        by_fold: &[Neighbours],
        predicted: &mut [f64],
    ) -> [f64; 2] {
        let Self { folds, frequencies, .. } = *self;
        let length: f64 = counts.iter().sum();
        let shares_of =
            |document: u32, fold| self.shares.get(document as usize * by_fold.len() + fold);
        for (fold, neighbours) in by_fold.iter().enumerate() {
            let scale = length / neighbours.iter().map(|(_, weight)| weight).sum::<f64>();
            for &(document, weight) in neighbours {
                for &(term, share) in shares_of(document, fold) {
                    predicted[term as usize] += scale * weight * share;
                }
            }
        }

        // ‖w‖², ⟨w, f⟩, ‖f‖² and ⟨p, f⟩.
        let (mut squared_counts, mut overlap, mut squares, mut plain) = (0.0, 0.0, 0.0, 0.0);
        for (&term, &count) in terms.iter().zip(counts) {
            let term = term as usize;
            let is_alone = by_fold[folds[term] as usize].is_empty();
            overlap += count * if is_alone { length * frequencies[term] } else { predicted[term] };
            squared_counts += count * count;
        }
        for (fold, neighbours) in by_fold.iter().enumerate() {
            if neighbours.is_empty() {
                squares += length * length * self.squared_frequencies[fold];
                plain += length * self.squared_frequencies[fold];
            }
            for &(document, _) in neighbours {
                for &(term, _) in shares_of(document, fold) {
                    let predicted = std::mem::take(&mut predicted[term as usize]);
                    squares += predicted * predicted;
                    plain += predicted * frequencies[term as usize];
                }
            }
        }
        [squared_counts - 2.0 * overlap + squares, overlap - length * plain]
    }
}
