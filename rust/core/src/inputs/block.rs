//! The one place where counts are read: a run of documents, checked and in canonical form.
//!
//! A block is a cache-sized private copy. Kernels thus see one layout whatever the caller's
//! types are, and nobody can change a term id after it was checked.

use std::ops::Range;

use crate::running::room;
use crate::running::simd::dispatch;
use crate::{Counts, Csr, Engine, Error, Indices, Result, Values};

/// Above this, floats cannot represent every integer. The limit also keeps every square finite.
const MAX_COUNT: f64 = (1u64 << 53) as f64;

/// The number of entries in a task that does little work per entry.
pub(crate) const LIGHT_TASK: usize = 1 << 16;

/// Documents whose terms are in range, sorted and distinct, with positive counts.
#[derive(Default)]
pub(crate) struct Block {
    starts: Vec<usize>,
    terms: Vec<u32>,
    counts: Vec<f64>,
    sorting: Vec<(u32, f64)>,
    /// Whether some count is not an integer.
    pub fractional: bool,
    /// Whether some count is above one.
    pub repeated: bool,
    /// Whether the source had these rows in canonical form already.
    was_tidy: bool,
}

impl Block {
    /// Replaces the content with `rows` of `source`.
    pub fn load(&mut self, engine: &Engine, source: &Counts, rows: Range<usize>) -> Result<()> {
        engine.checkpoint()?;
        dispatch!(engine.isa, |_simd| self.read(source, rows))
    }

    /// The terms and counts of each document.
    #[inline(always)]
    pub fn documents(&self) -> impl Iterator<Item = (&[u32], &[f64])> {
        let entries = self.starts.windows(2).map(|pair| pair[0]..pair[1]);
        entries.map(|entries| (&self.terms[entries.clone()], &self.counts[entries]))
    }

    /// The terms of all documents from the given entry on, for a loop that prefetches.
    #[inline(always)]
    pub fn terms_from(&self, entry: usize) -> impl Iterator<Item = usize> {
        self.terms.get(entry..).unwrap_or_default().iter().map(|&term| term as usize)
    }

    // Each check is a branch-free sweep over the block, which the compiler vectorises.
    #[inline(always)]
    fn read(&mut self, source: &Counts, rows: Range<usize>) -> Result<()> {
        let entries = source.offset(rows.start)..source.offset(rows.end);
        self.starts.resize(rows.len() + 1, 0);
        room::reserve(&mut self.terms, entries.len());
        room::reserve(&mut self.counts, entries.len());
        self.terms.resize(entries.len(), 0);
        self.counts.resize(entries.len(), 0.0);

        let (bounds, base) = (rows.start..=rows.end, entries.start);
        match source.offsets {
            Indices::I32(all) => convert(&mut self.starts, &all[bounds], |at| at as usize - base),
            Indices::I64(all) => convert(&mut self.starts, &all[bounds], |at| at as usize - base),
        }
        let saturate = |id: i64| (id as u64).min(u32::MAX.into()) as u32;
        match source.terms {
            Indices::I32(all) => convert(&mut self.terms, &all[entries.clone()], |id| id as u32),
            Indices::I64(all) => convert(&mut self.terms, &all[entries.clone()], saturate),
        }
        match source.values {
            Values::I32(all) => convert(&mut self.counts, &all[entries], f64::from),
            Values::I64(all) => convert(&mut self.counts, &all[entries], |count| count as f64),
            Values::F32(all) => convert(&mut self.counts, &all[entries], f64::from),
            Values::F64(all) => self.counts.copy_from_slice(&all[entries]),
        }

        let n_terms = source.n_terms as u32;
        let ids_in_range = self.terms.iter().fold(true, |all, &id| all & (id < n_terms));
        self.was_tidy = self.survey_counts() && ids_in_range && self.is_sorted();
        if !self.was_tidy {
            self.check_entries(source, rows.start)?;
            self.canonicalise();
            self.survey_counts();
        }
        Ok(())
    }

    /// Sets the flags, and returns whether all counts are positive and within the limit.
    #[inline(always)]
    fn survey_counts(&mut self) -> bool {
        // The bits of positive floats sort like the floats. Negative numbers and NaN sort above
        // them.
        let (mut least, mut most, mut fraction) = (u64::MAX, 0, 0);
        for &count in &self.counts {
            least = least.min(count.to_bits());
            most = most.max(count.to_bits());
            fraction |= count.to_bits() ^ count.trunc().to_bits();
        }
        self.fractional = fraction != 0;
        self.repeated = most > 1f64.to_bits();
        least > 0 && most <= MAX_COUNT.to_bits()
    }

    /// Returns whether the rows are sorted, which holds if term ids fall only where a row begins.
    #[inline(always)]
    fn is_sorted(&self) -> bool {
        let Some(later) = self.terms.get(1..) else {
            return true;
        };
        let falls: usize = self.terms.iter().zip(later).map(|(a, b)| usize::from(a >= b)).sum();
        let mut falls_between_rows = 0;
        for pair in self.starts.windows(2) {
            if 0 < pair[0] && pair[0] < pair[1] {
                falls_between_rows += usize::from(self.terms[pair[0] - 1] >= self.terms[pair[0]]);
            }
        }
        falls == falls_between_rows
    }

    fn check_entries(&self, source: &Counts, first: usize) -> Result<()> {
        let n_terms = source.n_terms;
        let is_bad = |(&term, count): (&u32, &f64)| {
            term as usize >= n_terms || !(0.0..=MAX_COUNT).contains(count)
        };
        let Some(at) = self.terms.iter().zip(&self.counts).position(is_bad) else {
            return Ok(());
        };
        let name = source.origin.name.into();
        let row = source.origin.rows.get(first + self.starts.partition_point(|&s| s <= at) - 1);
        let id = source.terms.get(source.offset(first) + at);
        Err(if self.terms[at] as usize >= n_terms {
            Error::TermId { name, row, id, n_terms }
        } else {
            Error::Count { name, row, id, value: self.counts[at] }
        })
    }

    /// Sorts each row, adds up repeated terms and drops zeros, in place.
    fn canonicalise(&mut self) {
        let (mut read, mut written) = (0, 0);
        for end in &mut self.starts[1..] {
            let entries = (read..*end).map(|at| (self.terms[at], self.counts[at]));
            self.sorting.clear();
            room::reserve(&mut self.sorting, entries.len());
            self.sorting.extend(entries.filter(|&(_, count)| count > 0.0));
            self.sorting.sort_unstable_by_key(|&(term, _)| term);
            for repeats in self.sorting.chunk_by(|a, b| a.0 == b.0) {
                self.terms[written] = repeats[0].0;
                self.counts[written] = repeats.iter().map(|&(_, count)| count).sum();
                written += 1;
            }
            read = std::mem::replace(end, written);
        }
        self.terms.truncate(written);
        self.counts.truncate(written);
    }
}

#[inline(always)]
fn convert<A: Copy, B>(target: &mut [B], source: &[A], cast: impl Fn(A) -> B) {
    for (target, &source) in target.iter_mut().zip(source) {
        *target = cast(source);
    }
}

/// Checks `counts`, and returns whether [`tidy`] would change nothing.
pub fn is_tidy(engine: &Engine, counts: &Counts) -> Result<bool> {
    let check = |block: &mut Block, rows| block.load(engine, counts, rows).map(|()| block.was_tidy);
    let (tasks, mut all) = (counts.cut(0..counts.n_documents(), 1, LIGHT_TASK / 4), true);
    engine.fold(tasks, check, |is_tidy| all &= is_tidy)?;
    Ok(all)
}

/// A checked, canonical copy of `counts`, which other libraries can safely read.
pub fn tidy(engine: &Engine, counts: &Counts) -> Result<Csr<f64>> {
    let copy = |block: &mut Block, rows| {
        block.load(engine, counts, rows)?;
        Ok(Csr {
            offsets: block.starts.iter().map(|&start| start as i64).collect(),
            terms: room::copied(bytemuck::cast_slice(&block.terms)),
            values: room::copied(&block.counts),
        })
    };
    let (mut whole, n_entries) = (Csr::default(), counts.cost(0..counts.n_documents(), 0));
    room::reserve(&mut whole.terms, n_entries);
    room::reserve(&mut whole.values, n_entries);
    let tasks = counts.cut(0..counts.n_documents(), 1, LIGHT_TASK);
    engine.fold(tasks, copy, |part| whole.append(part))?;
    Ok(whole)
}
