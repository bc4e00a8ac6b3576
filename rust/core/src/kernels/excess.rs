//! The terms that each document uses most beyond its prediction.

use crate::inputs::block::LIGHT_TASK;
use crate::inputs::distributions::Shares;
use crate::kernels::likelihood::Scratch;
use crate::running::room;
use crate::running::simd::dispatch;
use crate::{Counts, Dense, Engine, Error, Result, TermProbabilities};

/// A term, and by how much its count exceeds its prediction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Excess {
    pub term: i32,
    pub amount: f64,
}

impl Excess {
    /// Fills the places of a document that has too few.
    const NONE: Self = Self { term: -1, amount: 0.0 };
}

/// `n_terms` for each document, the largest first; of equal ones, the earlier term.
///
/// The prediction is nθΦ with n from `lengths`, since `counts` may be one fold of the terms.
pub fn excesses(
    engine: &Engine,
    phi: &TermProbabilities,
    counts: &Counts,
    theta: Dense,
    lengths: &[f64],
    n_terms: usize,
) -> Result<Vec<Excess>> {
    counts.check_shapes(theta.shape(), phi.shape)?;
    if lengths.len() != counts.n_documents() || n_terms == 0 {
        return Err(Error::Shape("each document needs a length, and room for a term.".into()));
    }
    let mut all = Vec::new();
    engine.fold(
        counts.cut(0..counts.n_documents(), 4, LIGHT_TASK / 4),
        |Scratch { block, shares, probabilities }: &mut Scratch, rows| {
            let mut found = room::filled(Excess::NONE, rows.len() * n_terms);
            let mut reader = Shares::new(theta, &phi.rows, counts.origin.rows, 0.0);
            let shares = shares.reuse(phi.weights.stride);
            block.load(engine, counts, rows.clone())?;
            let documents = rows.zip(block.documents()).zip(found.chunks_exact_mut(n_terms));
            for ((row, (terms, counts)), largest) in documents {
                if terms.is_empty() {
                    continue;
                }
                dispatch!(engine.isa, |simd| {
                    reader.read(simd, row, lengths[row], shares)?;
                    let predicted = phi.predict(simd, shares, terms, probabilities);
                    for ((&term, count), predicted) in terms.iter().zip(counts).zip(predicted) {
                        offer(largest, Excess { term: term as i32, amount: count - *predicted });
                    }
                    Ok(())
                })?;
            }
            Ok(found)
        },
        |found| room::append(&mut all, found),
    )?;
    Ok(all)
}

#[inline(always)]
fn offer(largest: &mut [Excess], candidate: Excess) {
    if largest.last().is_some_and(|least| candidate.amount > least.amount) {
        let place = largest.partition_point(|kept| kept.amount >= candidate.amount);
        largest[place..].rotate_right(1);
        largest[place] = candidate;
    }
}
