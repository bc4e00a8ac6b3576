//! The maximum-likelihood Φ for a given Θ, by the EM of pLSA with Θ held fixed.
//!
//! A step divides each count among its document's topics, in proportion to θ·φ. Terms depend on
//! each other only through the topics' totals, so the work goes term by term and needs no locks.

use std::ops::Range;

use pulp::Simd;

use crate::running::buffer::Buffer;
use crate::running::engine::MAX_TASKS;
use crate::running::room;
use crate::running::simd::{Real, add_multiple, add_to, dispatch, dot, prefetch};
use crate::{Counts, Csr, Engine, Error, Matrix, Result, Sparse, tidy};

/// Shares and probabilities below this become zero, so that no product of two is denormal.
const FLOOR: f64 = 1e-100;
/// The minimum number of entries in a task.
const TASK: usize = 1 << 12;
/// A term's documents lie far apart in Θ, so their rows are prefetched this many ahead.
const LOOK_AHEAD: usize = 8;

/// The tokens that each topic has of each term, as terms × topics, after pooling and `n_steps`.
///
/// `by_term` is the transposed counts. Θ must have been checked. A term has entries only for the
/// topics of its own documents, so a sparse Θ gives a sparse result.
pub fn likeliest_tokens(
    engine: &Engine,
    by_term: &Counts,
    theta: Matrix,
    n_steps: usize,
) -> Result<Csr<f64>> {
    let (n_documents, n_topics) = theta.shape();
    if by_term.n_terms != n_documents {
        return Err(Error::Shape("each document needs a row of theta.".into()));
    }
    let all_terms = 0..by_term.n_documents();
    let budget = by_term.cost(all_terms.clone(), 1).div_ceil(MAX_TASKS).max(TASK);
    let tasks = by_term.cut(all_terms, 1, budget);
    let problem = Problem { by_term: tidy(engine, by_term)?, theta: Theta::new(theta), n_topics };

    // Without an estimate, all topics count as equally likely to give a term, which is pooling.
    let mut estimate = problem.step(engine, &tasks, None)?;
    for _ in 0..n_steps {
        estimate = problem.step(engine, &tasks, Some(&estimate))?;
    }
    Ok(estimate.tokens)
}

struct Problem<'t> {
    by_term: Csr<f64>,
    theta: Theta<'t>,
    n_topics: usize,
}

struct Estimate {
    /// Terms × topics.
    tokens: Csr<f64>,
    /// For each topic.
    totals: Vec<f64>,
}

/// One term's values for every topic. All are zero between terms.
#[derive(Default)]
struct Column {
    phi: Buffer<f64>,
    /// Σ θ·w / (θΦ) over the term's documents.
    sums: Buffer<f64>,
    /// The topics whose sums may be above zero.
    topics: Vec<u32>,
}

impl Problem<'_> {
    fn step(
        &self,
        engine: &Engine,
        tasks: &[Range<usize>],
        last: Option<&Estimate>,
    ) -> Result<Estimate> {
        let nothing = || Estimate { tokens: Csr::default(), totals: vec![0.0; self.n_topics] };
        let stride = self.n_topics.next_multiple_of(f64::LINE);
        let mut next = nothing();
        engine.fold(
            tasks.iter().cloned(),
            |column: &mut Column, terms| {
                column.phi.reuse(stride).fill(if last.is_some() { 0.0 } else { 1.0 });
                column.sums.reuse(stride).fill(0.0);
                let mut part = nothing();
                for term in terms {
                    engine.checkpoint()?;
                    dispatch!(engine.isa, |simd| self.update(simd, term, last, column, &mut part));
                }
                Ok(part)
            },
            |part| {
                next.tokens.append(part.tokens);
                add_to(&mut next.totals, &part.totals);
            },
        )?;
        Ok(next)
    }

    /// Appends the row of one term to `next`.
    #[inline(always)]
    fn update<S: Simd>(
        &self,
        simd: S,
        term: usize,
        last: Option<&Estimate>,
        column: &mut Column,
        next: &mut Estimate,
    ) {
        if let Some(last) = last {
            for (topic, tokens) in last.tokens.row(term) {
                let probability = tokens / last.totals[topic];
                column.phi[topic] = if probability < FLOOR { 0.0 } else { probability };
            }
        }
        self.theta.share_out(simd, self.by_term.row(term), column);
        for topic in column.topics.drain(..) {
            let at = topic as usize;
            let tokens = column.phi[at] * std::mem::take(&mut column.sums[at]);
            if tokens > 0.0 {
                next.tokens.push(topic, tokens);
                next.totals[at] += tokens;
            }
        }
        next.tokens.end_row();
        if let Some(last) = last {
            last.tokens.row(term).for_each(|(topic, _)| column.phi[topic] = 0.0);
        }
    }
}

enum Theta<'t> {
    /// Rows that are padded to whole cache lines.
    Dense {
        shares: Buffer<f64>,
        n_topics: usize,
    },
    Sparse(Sparse<'t>),
}

impl<'t> Theta<'t> {
    fn new(theta: Matrix<'t>) -> Self {
        let dense = match theta {
            Matrix::Dense(dense) => dense,
            Matrix::Sparse(sparse) => return Self::Sparse(sparse),
        };
        let (n_documents, n_topics) = dense.shape();
        let stride = n_topics.next_multiple_of(f64::LINE).max(f64::LINE);
        let mut shares = Buffer::zeros(n_documents * stride);
        for (document, row) in shares.chunks_exact_mut(stride).enumerate() {
            dense.read(document, 0..n_topics, row);
            row.iter_mut().filter(|share| **share < FLOOR).for_each(|share| *share = 0.0);
        }
        Self::Dense { shares, n_topics }
    }

    /// Fills in the sums and the topics of a column, from a term's documents and counts.
    #[inline(always)]
    fn share_out<S: Simd>(
        &self,
        simd: S,
        entries: impl Iterator<Item = (usize, f64)> + Clone,
        Column { phi, sums, topics }: &mut Column,
    ) {
        match self {
            Self::Dense { shares, n_topics } => {
                let mut later = entries.clone().skip(LOOK_AHEAD);
                for (document, count) in entries {
                    if let Some((document, _)) = later.next() {
                        prefetch(shares, document * phi.len(), phi.len());
                    }
                    let row = &shares[document * phi.len()..][..phi.len()];
                    let predicted = dot(simd, row, phi);
                    if predicted > 0.0 {
                        add_multiple(simd, sums, count / predicted, row);
                    }
                }
                topics.extend(0..*n_topics as u32);
            }
            Self::Sparse(theta) => {
                for (document, count) in entries {
                    let (own, shares) = theta.row(document);
                    let row = || {
                        let pairs = own.iter().zip(shares).filter(|(_, share)| **share >= FLOOR);
                        pairs.map(|(&topic, &share)| (topic as usize, share))
                    };
                    let predicted: f64 = row().map(|(topic, share)| share * phi[topic]).sum();
                    for (topic, share) in row().filter(|_| predicted > 0.0) {
                        if sums[topic] == 0.0 {
                            room::push(topics, topic as u32);
                        }
                        sums[topic] += share * (count / predicted);
                    }
                }
                topics.sort_unstable();
            }
        }
    }
}
