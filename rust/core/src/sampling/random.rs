//! A generator for each row of each kind of draw, so that no draw depends on threads or batches.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// What is being drawn. The numbers enter the seeds, so changing one changes users' results.
#[derive(Debug, Clone, Copy)]
pub enum Stream {
    Phi = 1,
    Theta = 2,
    Lengths = 3,
    Words = 4,
    Split = 5,
    Repeats = 6,
    Directions = 7,
}

impl Stream {
    pub(crate) fn generator(self, seed: u64, row: usize) -> Xoshiro256PlusPlus {
        let mix = |value| SplitMix64::seed_from_u64(value).next_u64();
        Xoshiro256PlusPlus::seed_from_u64(mix(mix(mix(seed) ^ self as u64) ^ row as u64))
    }
}
