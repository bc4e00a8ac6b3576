//! The entries of the counts in two orders, by document and by term, which refer to each other.

use std::ops::Range;

use crate::inputs::block::{Block, LIGHT_TASK};
use crate::running::engine::MAX_TASKS;
use crate::running::room;
use crate::{Counts, Engine, Error, Result};

/// A task needs at least this many entries to be worth its overhead.
const LEAST_TASK: usize = 1 << 12;

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// The entry's term in the order by document, or its document in the order by term.
    pub other: u32,
    /// The entry's position in the other order.
    pub twin: u32,
}

/// Rows of entries, where a row is a document or a term.
pub(super) struct Order {
    starts: Vec<usize>,
    pub entries: Vec<Entry>,
    /// Runs of rows with about equally many entries.
    pub tasks: Vec<Range<usize>>,
}

impl Order {
    fn new(starts: Vec<usize>, entries: Vec<Entry>) -> Self {
        let n_entries = entries.len();
        let n_tasks = (n_entries / LEAST_TASK).clamp(1, MAX_TASKS.max(n_entries / LIGHT_TASK));
        let first_row = |task| starts.partition_point(|&start| start < n_entries * task / n_tasks);
        let bounds: Vec<usize> = (0..n_tasks).map(first_row).chain([starts.len() - 1]).collect();
        let tasks = bounds.windows(2).map(|pair| pair[0]..pair[1]).collect();
        Self { starts, entries, tasks }
    }

    pub fn n_rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The positions of a row's entries.
    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Entry] {
        &self.entries[self.span(row)]
    }

    /// Gives each task its part of `values`, which has one value for each entry.
    pub fn parts_by_entry<'a, T>(&self, values: &'a mut [T]) -> Vec<&'a mut [T]> {
        self.parts(values, |rows| self.starts[rows.end] - self.starts[rows.start])
    }

    /// Gives each task its part of `values`, which has one value for each row.
    pub fn parts_by_row<'a, T>(&self, values: &'a mut [T]) -> Vec<&'a mut [T]> {
        self.parts(values, Range::len)
    }

    fn parts<'a, T>(
        &self,
        mut values: &'a mut [T],
        size: impl Fn(&Range<usize>) -> usize,
    ) -> Vec<&'a mut [T]> {
        self.tasks.iter().map_while(|rows| values.split_off_mut(..size(rows))).collect()
    }
}

pub(super) struct Corpus {
    pub documents: Order,
    pub terms: Order,
    /// For each entry, in the order by document.
    pub counts: Vec<f32>,
}

impl Corpus {
    pub fn new(engine: &Engine, source: &Counts) -> Result<Self> {
        let all = 0..source.n_documents();
        if source.cost(all.clone(), 1) > u32::MAX as usize {
            return Err(Error::Shape("a fit takes fewer than 2^32 entries. Pass a sample.".into()));
        }
        let (mut starts, mut entries, mut counts) = (vec![0], Vec::new(), Vec::new());
        let (mut block, mut term_starts) = (Block::default(), room::filled(0, source.n_terms + 1));
        room::reserve(&mut entries, source.cost(all.clone(), 0));
        room::reserve(&mut counts, source.cost(all.clone(), 0));
        for rows in source.cut(all, 1, LIGHT_TASK) {
            block.load(engine, source, rows)?;
            for (terms, values) in block.documents() {
                entries.extend(terms.iter().map(|&term| Entry { other: term, twin: 0 }));
                counts.extend(values.iter().map(|&count| count as f32));
                terms.iter().for_each(|&term| term_starts[term as usize + 1] += 1);
                room::push(&mut starts, entries.len());
            }
        }
        (0..source.n_terms).for_each(|term| term_starts[term + 1] += term_starts[term]);

        let mut next = room::copied(&term_starts);
        let mut twins = room::filled(Entry::default(), entries.len());
        for (document, span) in (0..).zip(starts.windows(2)) {
            if document % 256 == 0 {
                engine.checkpoint()?;
            }
            for (at, entry) in (span[0] as u32..).zip(&mut entries[span[0]..span[1]]) {
                let place = &mut next[entry.other as usize];
                (twins[*place], entry.twin) = (Entry { other: document, twin: at }, *place as u32);
                *place += 1;
            }
        }
        let (documents, terms) = (Order::new(starts, entries), Order::new(term_starts, twins));
        Ok(Self { documents, terms, counts })
    }
}
