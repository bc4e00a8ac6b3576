//! tmr2's own fit: collapsed variational Bayes of order zero (CVB0), with splits and merges.
//!
//! Each entry of the counts divides its tokens among the topics. A document may use only a few
//! topics at a time, its lanes, so time and memory hardly depend on the number of topics. No table
//! of terms × topics or of documents × topics is ever made.

mod entries;
mod lanes;
mod merge;
mod split;
mod state;
mod sweep;

use crate::{Counts, Csr, Engine, Result, Sparse};
use state::State;

/// A term with fewer tokens in a topic is left out of that topic, which keeps the result sparse.
const NEGLIGIBLE_TOKENS: f32 = 0.02;

/// A fit in progress. The caller chooses the order of its steps.
pub trait Fitting: Send + Sync {
    /// Updates every entry once. If `admits` is set, documents may then replace their weakest
    /// topics.
    fn sweep(&mut self, engine: &Engine, admits: bool) -> Result<()>;

    /// Splits every topic k of K into k and K + k.
    fn split(&mut self, engine: &Engine, seed: u64) -> Result<()>;

    /// Merges topics until at most `n_topics` are left. They keep the order of their first members.
    fn merge(&mut self, engine: &Engine, n_topics: usize) -> Result<()>;

    /// The expected counts as terms × topics, without the negligible ones.
    fn by_term(&self, engine: &Engine) -> Result<Csr<f64>>;

    /// The expected counts as documents × topics.
    fn by_document(&self) -> Csr<f64>;
}

/// Starts a fit in which each entry follows its document's `theta`, using at most `width` topics.
pub fn start_fitting(
    engine: &Engine,
    counts: &Counts,
    theta: Sparse,
    width: usize,
) -> Result<Box<dyn Fitting>> {
    Ok(match width {
        ..=8 => Box::new(State::<8>::new(engine, counts, theta)?),
        _ => Box::new(State::<16>::new(engine, counts, theta)?),
    })
}

impl<const L: usize> Fitting for State<L> {
    fn sweep(&mut self, engine: &Engine, admits: bool) -> Result<()> {
        sweep::sweep(engine, self, admits)
    }

    fn split(&mut self, engine: &Engine, seed: u64) -> Result<()> {
        split::split(engine, self, seed)
    }

    fn merge(&mut self, engine: &Engine, n_topics: usize) -> Result<()> {
        merge::merge(engine, self, n_topics)
    }

    fn by_term(&self, engine: &Engine) -> Result<Csr<f64>> {
        self.shares.by_term(engine, &self.corpus, NEGLIGIBLE_TOKENS)
    }

    fn by_document(&self) -> Csr<f64> {
        self.shares.by_document()
    }
}
