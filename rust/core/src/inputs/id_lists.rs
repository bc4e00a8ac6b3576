//! Sparse lists that are built from entries in any order.

use crate::running::room;

/// Lists of (id, value) pairs, one after another.
pub(crate) struct Lists {
    starts: Vec<usize>,
    entries: Vec<(u32, f64)>,
}

impl Lists {
    /// Sorts (list, id, value) triples into lists. `triples` is read twice.
    pub fn new<I: Iterator<Item = (usize, u32, f64)>>(
        n_lists: usize,
        triples: impl Fn() -> I,
    ) -> Self {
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

    pub fn get(&self, list: usize) -> &[(u32, f64)] {
        &self.entries[self.starts[list]..self.starts[list + 1]]
    }
}
