//! In how many documents two terms occur together, for the coherence of topics.

use ndarray::{Array3, ArrayView2};

use crate::inputs::block::{Block, LIGHT_TASK};
use crate::running::room;
use crate::running::simd::{add_to, dispatch};
use crate::{Counts, Engine, Error, Result};

/// A bit for each of this many documents makes one cache line.
const N_BITS: usize = 512;
type Bits = [u64; N_BITS / 64];

/// For each row of `sets`, a square over its terms, filled from the diagonal on.
///
/// A negative term is one that no document has.
pub fn together(engine: &Engine, counts: &Counts, sets: ArrayView2<i64>) -> Result<Array3<f64>> {
    let (n_sets, width) = sets.dim();
    // Terms that are in no set share slot 0, which is never read. Slot 1 stays empty.
    let (mut slot_of, mut slots, mut n_slots) = (room::filled(0, counts.n_terms), Vec::new(), 2);
    for &term in sets {
        let Ok(term) = usize::try_from(term) else {
            slots.push(1);
            continue;
        };
        let slot = slot_of.get_mut(term).ok_or(Error::Shape("a term is out of range.".into()))?;
        if *slot == 0 {
            (*slot, n_slots) = (n_slots, n_slots + 1);
        }
        slots.push(*slot);
    }

    let mut total = room::filled(0.0, n_sets * width * width);
    engine.fold(
        counts.cut(0..counts.n_documents(), 4, 4 * LIGHT_TASK.max(total.len())),
        |block: &mut Block, task| {
            let mut part = room::filled(0.0, slots.len() * width);
            let mut present = room::filled(Bits::default(), n_slots as usize);
            for first in task.clone().step_by(N_BITS) {
                block.load(engine, counts, first..task.end.min(first + N_BITS))?;
                present.fill(Bits::default());
                for (bit, (terms, _)) in block.documents().enumerate() {
                    for &term in terms {
                        present[slot_of[term as usize] as usize][bit / 64] |= 1 << (bit % 64);
                    }
                }
                dispatch!(engine.isa, |_simd| add_pairs(&present, &slots, width, &mut part));
            }
            Ok(part)
        },
        |part| add_to(&mut total, &part),
    )?;
    Array3::from_shape_vec((n_sets, width, width), total).map_err(|e| Error::Shape(e.to_string()))
}

#[inline(always)]
fn add_pairs(present: &[Bits], slots: &[u32], width: usize, sums: &mut [f64]) {
    for (at, &slot) in slots.iter().enumerate() {
        let (set, first) = (at / width * width, at % width);
        for second in first..width {
            let pairs = present[slot as usize].iter().zip(&present[slots[set + second] as usize]);
            sums[at * width + second] +=
                f64::from(pairs.map(|(a, b)| (a & b).count_ones()).sum::<u32>());
        }
    }
}
