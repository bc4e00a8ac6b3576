//! The row sums and column sums of a count matrix.

use crate::inputs::block::{Block, LIGHT_TASK};
use crate::running::room;
use crate::running::simd::{add_to, dispatch, sum_and_squares};
use crate::{Counts, Engine, Result};

#[derive(Debug, Clone, PartialEq)]
pub struct Margins {
    /// For each document, n and ‖w‖².
    pub documents: Vec<[f64; 2]>,
    /// For each term, Σ w, Σ w² and Σ n·w.
    pub terms: Vec<[f64; 3]>,
}

pub fn margins(engine: &Engine, counts: &Counts) -> Result<Margins> {
    let nothing =
        || Margins { documents: Vec::new(), terms: room::filled([0.0; 3], counts.n_terms) };
    let mut total = nothing();
    engine.fold(
        counts.cut(0..counts.n_documents(), 4, LIGHT_TASK.max(16 * counts.n_terms)),
        |block: &mut Block, task| {
            let mut part = nothing();
            for rows in counts.cut(task, 4, 1 << 13) {
                block.load(engine, counts, rows)?;
                for (terms, counts) in block.documents() {
                    let (length, squares) =
                        dispatch!(engine.isa, |simd| sum_and_squares(simd, counts));
                    room::push(&mut part.documents, [length, squares]);
                    for (&term, &count) in terms.iter().zip(counts) {
                        let [plain, squared, weighted] = &mut part.terms[term as usize];
                        *plain += count;
                        *squared += count * count;
                        *weighted += count * length;
                    }
                }
            }
            Ok(part)
        },
        |part| {
            room::append(&mut total.documents, part.documents);
            add_to(total.terms.as_flattened_mut(), part.terms.as_flattened());
        },
    )?;
    Ok(total)
}
