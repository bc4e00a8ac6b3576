//! The terms whose counts most exceed each document's prediction.

use crate::inputs::block::Block;
use crate::running::room;
use crate::{Counts, Engine, Error, Result};

/// A term, and by how much its count exceeds its prediction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Excess {
    pub term: i32,
    pub amount: f64,
}

/// A request for `n_terms` excess terms of each document.
#[derive(Clone, Copy)]
pub struct ExcessesWanted<'a> {
    pub n_terms: usize,
    /// The n of each prediction nθΦ.
    pub lengths: &'a [f64],
}

/// The excesses of tidy counts over a prediction that has a probability for each of their entries.
pub fn excesses(
    engine: &Engine,
    counts: &Counts,
    mut probabilities: &[f64],
    ExcessesWanted { n_terms, lengths }: ExcessesWanted,
) -> Result<Vec<Excess>> {
    let misfit =
        || Error::Shape("each document needs a length, and each entry a probability.".into());
    let (mut block, mut found) = (Block::default(), Vec::new());
    for rows in counts.cut(0..counts.n_documents(), 4, 1 << 13) {
        engine.checkpoint()?;
        block.load(engine, counts, rows.clone())?;
        for (document, &length) in block.documents().zip(lengths.get(rows).ok_or_else(misfit)?) {
            let own = probabilities.split_off(..document.0.len()).ok_or_else(misfit)?;
            add_largest(&mut found, n_terms, document, length, own);
        }
    }
    Ok(found)
}

/// Appends `n_terms` for a document, the largest first. Ties go to the earlier term.
#[inline(always)]
pub(crate) fn add_largest(
    found: &mut Vec<Excess>,
    n_terms: usize,
    (terms, counts): (&[u32], &[f64]),
    length: f64,
    probabilities: &[f64],
) {
    let start = found.len();
    room::reserve(found, start + n_terms);
    // Slots that a document does not fill keep this value.
    found.resize(start + n_terms, Excess { term: -1, amount: 0.0 });
    let largest = &mut found[start..];
    for ((&term, count), probability) in terms.iter().zip(counts).zip(probabilities) {
        let amount = count - length * probability;
        if largest.last().is_some_and(|least| amount > least.amount) {
            let mut place = n_terms - 1;
            while place > 0 && largest[place - 1].amount < amount {
                largest[place] = largest[place - 1];
                place -= 1;
            }
            largest[place] = Excess { term: term as i32, amount };
        }
    }
}
