//! Counts, Θ and Φ: borrowed as the caller has them, and checked as they are read.

pub(crate) mod block;
pub(crate) mod cells;
pub(crate) mod counts;
pub(crate) mod dense;
pub(crate) mod distributions;
pub(crate) mod entries;
pub(crate) mod id_lists;
pub(crate) mod matrix;
pub(crate) mod mixture;
pub(crate) mod term_lists;
pub(crate) mod term_major;
pub(crate) mod words;
