//! Splits the tokens of each document into two halves at random, for document completion.

use rand::RngExt;

use crate::inputs::block::{Block, LIGHT_TASK};
use crate::{Counts, Csr, Engine, Error, Result, Stream};

/// Returns the observed and the held-out halves. An odd token goes to the held-out half.
pub fn split_tokens(engine: &Engine, source: &Counts, seed: u64) -> Result<[Csr<f64>; 2]> {
    let split = |block: &mut Block, rows: std::ops::Range<usize>| {
        let [mut observed, mut hidden] = [Csr::default(), Csr::default()];
        block.load(engine, source, rows.clone())?;
        for (row, (terms, counts)) in rows.zip(block.documents()) {
            let row = source.origin.rows.get(row);
            let length: f64 = counts.iter().sum();
            if length > f64::from(i32::MAX) || counts.iter().any(|count| count.fract() != 0.0) {
                return Err(Error::Unsplittable { name: source.origin.name.into(), row });
            }
            // Selection sampling: each token is taken with the chance wanted / left.
            let mut rng = Stream::Split.generator(seed, row);
            let mut left = length as u32;
            let mut wanted = left / 2;
            for (&term, &count) in terms.iter().zip(counts) {
                let wanted_before = wanted;
                for _ in 0..count as u32 {
                    wanted -= u32::from(rng.random_range(0..left) < wanted);
                    left -= 1;
                    if left % (1 << 20) == 1 << 19 {
                        engine.checkpoint()?;
                    }
                }
                let taken = f64::from(wanted_before - wanted);
                for (half, share) in [(&mut observed, taken), (&mut hidden, count - taken)] {
                    if share > 0.0 {
                        half.push(term, share);
                    }
                }
            }
            observed.end_row();
            hidden.end_row();
        }
        Ok([observed, hidden])
    };

    let mut halves = [Csr::default(), Csr::default()];
    engine.fold(source.cut(0..source.n_documents(), 4, LIGHT_TASK), split, |parts| {
        halves.iter_mut().zip(parts).for_each(|(half, part)| half.append(part));
    })?;
    Ok(halves)
}
