//! Walker's alias method: a draw from a discrete distribution in constant time.
//!
//! `rand_distr` has one too, but it takes two random numbers and an unpredictable branch per draw,
//! which would be most of the simulator's time.

use crate::running::room;

/// Equally likely slots. Each keeps a part for its own outcome and gives the rest to another.
#[derive(Default)]
pub(crate) struct AliasTable {
    slots: Vec<Slot>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// In units of 2⁻³², rounded down, so an outcome of weight zero is never drawn.
    keep: u32,
    alias: u32,
}

impl AliasTable {
    /// Makes the table for non-negative `weights`, which it overwrites. All zeros leave it empty.
    pub fn fill(&mut self, weights: &mut [f64], pending: &mut Vec<u32>) {
        self.slots.clear();
        let n = weights.len();
        let scale = n as f64 / weights.iter().sum::<f64>();
        if !scale.is_finite() {
            return;
        }
        room::reserve(&mut self.slots, n);
        self.slots.extend((0..n as u32).map(|alias| Slot { keep: 0, alias }));

        // Outcomes that fill less than a slot go to the front, and the others to the back.
        pending.resize(n, 0);
        let (mut n_light, mut heavy) = (0, n);
        for (outcome, weight) in (0..).zip(weights.iter_mut()) {
            *weight *= scale;
            (pending[n_light], pending[heavy - 1]) = (outcome, outcome);
            n_light += usize::from(*weight < 1.0);
            heavy -= usize::from(*weight >= 1.0);
        }
        // A heavy outcome tops up light outcomes until it is light itself, and is then topped up in
        // turn.
        for light in 0..n {
            if light == heavy || heavy == n {
                break;
            }
            let (outcome, alias) = (pending[light] as usize, pending[heavy]);
            let keep = (weights[outcome] * 2f64.powi(32)) as u32;
            self.slots[outcome] = Slot { keep, alias };
            weights[alias as usize] -= 1.0 - weights[outcome];
            heavy += usize::from(weights[alias as usize] < 1.0);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The integer part of `random · n / 2⁶⁴` picks the slot, and the fraction picks its outcome.
    #[inline(always)]
    pub fn draw(&self, random: u64) -> u32 {
        let scaled = u128::from(random) * self.slots.len() as u128;
        let (outcome, fraction) = ((scaled >> 64) as u32, (scaled >> 32) as u32);
        let slot = self.slots[outcome as usize];
        std::hint::select_unpredictable(fraction < slot.keep, outcome, slot.alias)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;

    #[test]
    fn slots_add_up_to_the_weights() {
        for n in [1, 2, 3, 10, 1000] {
            for power in [0, 1, 30] {
                let mut rng = crate::Stream::Words.generator(0, n);
                let mut weights: Vec<f64> =
                    (0..n).map(|_| rng.random::<f64>().powi(power)).collect();
                weights.iter_mut().skip(1).step_by(3).for_each(|weight| *weight = 0.0);
                let mut table = AliasTable::default();
                table.fill(&mut weights.clone(), &mut Vec::new());

                let mut found = vec![0.0; n];
                for (outcome, slot) in table.slots.iter().enumerate() {
                    let kept = f64::from(slot.keep) / 2f64.powi(32);
                    found[outcome] += kept / n as f64;
                    found[slot.alias as usize] += (1.0 - kept) / n as f64;
                }
                let total: f64 = weights.iter().sum();
                for (found, weight) in found.into_iter().zip(weights) {
                    assert!((found - weight / total).abs() < 1e-9);
                    assert!(weight > 0.0 || found == 0.0);
                }
            }
        }
    }
}
