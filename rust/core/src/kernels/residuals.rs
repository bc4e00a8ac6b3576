//! Squared residuals by document, and with each topic left out in turn.
//!
//! Given a = Φw and b = Gθ, removing topic k only subtracts its terms from θ·a and θ·b, so all
//! topics come from one pass. The subtraction cancels badly as θₖ nears one. A topic with more
//! than half of a document is therefore taken out of θ before the product with G, and put back
//! after it.

use std::ops::Range;

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::distributions::Shares;
use crate::kernels::products;
use crate::kernels::topics::NEGLIGIBLE;
use crate::running::buffer::Buffer;
use crate::running::simd::{add_to, dispatch, dot, sum_and_squares, vectors_mut};
use crate::{Counts, Dense, Engine, Result, Topics};

#[derive(Debug, Clone, PartialEq)]
pub struct Residuals {
    /// ‖w − nθΦ‖² of each document.
    pub documents: Vec<f64>,
    /// For each topic, the sum of squared residuals with that topic removed and Θ renormalised.
    pub without_topic: Vec<f64>,
}

pub fn residuals(
    engine: &Engine,
    topics: &Topics,
    counts: &Counts,
    theta: Dense,
) -> Result<Residuals> {
    counts.check_shapes(theta.shape(), topics.shape)?;
    let nothing = Residuals { documents: Vec::new(), without_topic: vec![0.0; topics.shape.0] };
    let mut total = nothing.clone();
    engine.fold(
        topics.tasks(counts),
        |scratch: &mut Scratch, task| {
            let mut part = nothing.clone();
            for rows in topics.blocks(counts, task) {
                scratch.block.load(engine, counts, rows.clone())?;
                dispatch!(engine.isa, |simd| {
                    scratch.read_shares(simd, topics, counts, theta, rows)?;
                    scratch.multiply(simd, topics);
                    scratch.add_residuals(simd, topics, &mut part);
                    Ok(())
                })?;
            }
            Ok(part)
        },
        |mut part| {
            total.documents.append(&mut part.documents);
            add_to(&mut total.without_topic, &part.without_topic);
        },
    )?;
    Ok(total)
}

/// A topic with more than half of a document.
#[derive(Clone, Copy)]
struct Dominant {
    topic: usize,
    share: f64,
    other_shares: f64,
}

#[derive(Default)]
struct Scratch {
    block: Block,
    dominant: Vec<Option<Dominant>>,
    /// θ of each document, renormalised without its dominant topic.
    shares: Buffer<f64>,
    projected: Buffer<f64>,
    overlaps: Buffer<f64>,
}

impl Scratch {
    #[inline(always)]
    fn read_shares<S: Simd>(
        &mut self,
        simd: S,
        topics: &Topics,
        source: &Counts,
        theta: Dense,
        rows: Range<usize>,
    ) -> Result<()> {
        self.dominant.clear();
        let mut reader = Shares::new(theta, &topics.rows, source.origin.rows, 0.0);
        let shares = self.shares.reuse(rows.len() * topics.stride).chunks_exact_mut(topics.stride);
        for ((row, (terms, _)), shares) in rows.zip(self.block.documents()).zip(shares) {
            if terms.is_empty() {
                shares.fill(0.0);
            } else {
                reader.read(simd, row, 1.0, shares)?;
            }
            let mut rest = 1.0;
            if let Some(topic) = shares.iter().position(|&share| share > 0.5) {
                let share = std::mem::take(&mut shares[topic]);
                rest = sum_and_squares(simd, shares).0;
                self.dominant.push(Some(Dominant { topic, share, other_shares: rest }));
            } else {
                self.dominant.push(None);
            }
            for share in shares {
                *share = if *share > NEGLIGIBLE * rest { *share / rest } else { 0.0 };
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn multiply<S: Simd>(&mut self, simd: S, topics: &Topics) {
        let len = self.shares.len();
        products::multiply(self.overlaps.reuse(len), &self.shares, &topics.gram, topics.stride);
        let projected = vectors_mut::<S, f64>(self.projected.reuse(len));
        topics.project(
            simd,
            &self.block,
            #[inline(always)]
            |at, vector| projected[at] = vector,
        );
    }

    #[inline(always)]
    fn add_residuals<S: Simd>(&mut self, simd: S, topics: &Topics, sums: &mut Residuals) {
        let (n_topics, stride) = (topics.shape.0, topics.stride);
        let diagonal: Vec<f64> = topics.gram.iter().step_by(stride + 1).copied().collect();
        let mut without = vec![0.0; n_topics];

        for (document, (_, counts)) in self.block.documents().enumerate() {
            let (length, squares) = sum_and_squares(simd, counts);
            let residual =
                |cross: f64, square: f64| squares + length * (length * square - 2.0 * cross);
            let row = document * stride..(document + 1) * stride;
            let theta = &mut self.shares[row.clone()];
            let (a, b) = (&self.projected[row.clone()], &mut self.overlaps[row]);

            let without_dominant = residual(dot(simd, theta, a), dot(simd, theta, b));
            if let Some(Dominant { topic, share, other_shares }) = self.dominant[document] {
                let gram = &topics.gram[topic * stride..][..stride];
                for k in 0..stride {
                    theta[k] *= other_shares;
                    b[k] = other_shares * b[k] + share * gram[k];
                }
                theta[topic] = share;
            }

            let (cross, square) = (dot(simd, theta, a), dot(simd, theta, b));
            sums.documents.push(residual(cross, square));
            for k in 0..n_topics {
                let scale = (1.0 - theta[k]).recip();
                let removed = theta[k] * (2.0 * b[k] - theta[k] * diagonal[k]);
                without[k] =
                    residual((cross - theta[k] * a[k]) * scale, (square - removed) * scale * scale);
            }
            if let Some(dominant) = self.dominant[document] {
                without[dominant.topic] = without_dominant;
            }
            add_to(&mut sums.without_topic, &without);
        }
    }
}
