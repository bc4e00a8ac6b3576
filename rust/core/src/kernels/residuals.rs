//! Squared residuals by document, and with each topic left out in turn.
//!
//! Given a = Φw and b = Gθ, removing topic k only subtracts its terms from θ·a and θ·b, so all
//! topics come from one pass. The subtraction cancels badly as θₖ nears one. A topic with more
//! than half of a document is therefore taken out of θ before the product with G, and put back
//! after it.

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::distributions::Shares;
use crate::kernels::products;
use crate::kernels::term_fold::Columns;
use crate::kernels::topics::{Layout, NEGLIGIBLE};
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{add_multiple, add_to, dispatch, dot, sum_and_squares, vectors_mut};
use crate::{Counts, Engine, Matrix, Result, Topics};

#[derive(Debug, Clone, PartialEq)]
pub struct Residuals {
    /// ‖w − nθΦ‖² of each document.
    pub documents: Vec<f64>,
    /// For each topic, the sum of squared residuals with that topic removed and Θ renormalised.
    pub without_topic: Vec<f64>,
}

impl Residuals {
    pub(crate) fn new(n_topics: usize) -> Self {
        Self { documents: Vec::new(), without_topic: vec![0.0; n_topics] }
    }

    pub(crate) fn append(&mut self, later: Self) {
        room::append(&mut self.documents, later.documents);
        add_to(&mut self.without_topic, &later.without_topic);
    }
}

pub fn residuals(
    engine: &Engine,
    topics: &Topics,
    counts: &Counts,
    theta: Matrix,
) -> Result<Residuals> {
    counts.check_shapes(theta.shape(), topics.shape)?;
    let (mut total, gram) = (Residuals::new(topics.shape.0), topics.gram(engine)?);
    engine.fold(
        topics.tasks(counts),
        |(block, expansion): &mut (Block, Expansion), task| {
            let mut part = Residuals::new(topics.shape.0);
            let mut reader = Shares::new(theta, &topics.rows, counts.origin.rows, 0.0);
            for rows in topics.blocks(counts, task) {
                block.load(engine, counts, rows.clone())?;
                expansion.clear(rows.len(), topics.stride);
                part.documents.resize(part.documents.len() + rows.len(), 0.0);
                dispatch!(engine.isa, |simd| {
                    let targets = expansion.shares.chunks_exact_mut(topics.stride);
                    for ((row, (terms, counts)), shares) in rows.zip(block.documents()).zip(targets)
                    {
                        expansion.sizes.push(sum_and_squares(simd, counts));
                        if !terms.is_empty() {
                            reader.read(simd, row, 1.0, shares)?;
                        }
                    }
                    expansion.project(simd, topics, block);
                    expansion.add_residuals(simd, gram, None, &mut part);
                    Ok(())
                })?;
            }
            Ok(part)
        },
        |part| total.append(part),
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

/// What the expanded square needs of a block of documents. Matrices have a padded row for each.
#[derive(Default)]
pub(crate) struct Expansion {
    /// n and ‖w‖².
    pub sizes: Vec<(f64, f64)>,
    /// θ.
    pub shares: Buffer<f64>,
    /// Φw.
    pub projected: Buffer<f64>,
    overlaps: Buffer<f64>,
    tiles: [Buffer<f64>; 2],
    /// G1. An expansion is only ever used with one G.
    row_sums: Option<Buffer<f64>>,
    dominant: Vec<Option<Dominant>>,
    stride: usize,
}

impl Expansion {
    pub fn clear(&mut self, n_documents: usize, stride: usize) {
        self.stride = stride;
        self.sizes.clear();
        self.shares.reuse(n_documents * stride).fill(0.0);
        self.projected.reuse(n_documents * stride).fill(0.0);
    }

    #[inline(always)]
    fn project<S: Simd>(&mut self, simd: S, topics: &Topics, block: &Block) {
        match &topics.layout {
            Layout::Panels { panels, .. } => {
                let projected = vectors_mut::<S, f64>(&mut self.projected);
                panels.project(
                    simd,
                    block,
                    #[inline(always)]
                    |at, vector| projected[at] = vector,
                );
            }
            Layout::Lists { lists, .. } => {
                let targets = self.projected.chunks_exact_mut(self.stride);
                for ((terms, counts), projected) in block.documents().zip(targets) {
                    lists.project(simd, terms, counts, projected);
                }
            }
        }
    }

    /// Gθ. That is a matrix product, unless each θ is a constant on all topics but a few.
    #[inline(always)]
    fn find_overlaps<S: Simd>(&mut self, simd: S, gram: &[f64], n_topics: usize) {
        let (stride, overlaps) = (self.stride, self.overlaps.reuse(self.shares.len()));
        let documents = || self.shares.chunks_exact(stride).map(|shares| &shares[..n_topics]);
        let n_uncommon = |shares: &[f64]| {
            let common = common_value(shares);
            shares.iter().filter(|&&share| share != common).count()
        };
        // A row of G from the cache takes about as long as five in a product.
        if 5 * documents().map(n_uncommon).sum::<usize>() > self.shares.len() {
            return products::multiply(overlaps, &self.shares, gram, stride);
        }
        overlaps.fill(0.0);
        let row_sums = self.row_sums.get_or_insert_with(|| {
            let mut sums = Buffer::zeros(stride);
            gram.chunks_exact(stride).for_each(|row| add_to(&mut sums, row));
            sums
        });
        for (shares, sums) in documents().zip(overlaps.chunks_exact_mut(stride)) {
            let common = common_value(shares);
            add_multiple(simd, sums, common, row_sums);
            for (&share, row) in shares.iter().zip(gram.chunks_exact(stride)) {
                if share != common {
                    add_multiple(simd, sums, share - common, row);
                }
            }
        }
    }

    /// Adds to the last documents of `sums`. The `columns` of Φ replace a product with G.
    #[inline(always)]
    pub fn add_residuals<S: Simd>(
        &mut self,
        simd: S,
        gram: &[f64],
        columns: Option<&Columns>,
        sums: &mut Residuals,
    ) {
        let (n_topics, stride) = (sums.without_topic.len(), self.stride);
        self.set_aside_dominant_topics(simd);
        if let Some(columns) = columns {
            let overlaps = self.overlaps.reuse(self.shares.len());
            columns.overlaps(simd, &self.shares, stride, &mut self.tiles, overlaps);
        } else {
            self.find_overlaps(simd, gram, n_topics);
        }
        let diagonal: Vec<f64> = gram.iter().step_by(stride + 1).copied().collect();
        let mut without = vec![0.0; n_topics];
        let first = sums.documents.len() - self.sizes.len();

        for (document, &(length, squares)) in self.sizes.iter().enumerate() {
            let residual =
                |cross: f64, square: f64| squares + length * (length * square - 2.0 * cross);
            let row = document * stride..(document + 1) * stride;
            let theta = &mut self.shares[row.clone()];
            let (a, b) = (&self.projected[row.clone()], &mut self.overlaps[row]);

            let without_dominant = residual(dot(simd, theta, a), dot(simd, theta, b));
            if let Some(Dominant { topic, share, other_shares }) = self.dominant[document] {
                let gram = &gram[topic * stride..][..stride];
                for k in 0..stride {
                    theta[k] *= other_shares;
                    b[k] = other_shares * b[k] + share * gram[k];
                }
                theta[topic] = share;
            }

            let (cross, square) = (dot(simd, theta, a), dot(simd, theta, b));
            sums.documents[first + document] += residual(cross, square);
            let [theta, a, b, diagonal] = [theta, a, b, &diagonal].map(|row| &row[..n_topics]);
            let without = &mut without[..n_topics];
            for k in 0..n_topics {
                let scale = (1.0 - theta[k]).recip();
                let removed = theta[k] * (2.0 * b[k] - theta[k] * diagonal[k]);
                without[k] =
                    residual((cross - theta[k] * a[k]) * scale, (square - removed) * scale * scale);
            }
            if let Some(dominant) = self.dominant[document] {
                without[dominant.topic] = without_dominant;
            }
            add_to(&mut sums.without_topic, without);
        }
    }

    /// Leaves each θ renormalised without its dominant topic.
    #[inline(always)]
    fn set_aside_dominant_topics<S: Simd>(&mut self, simd: S) {
        self.dominant.clear();
        for shares in self.shares.chunks_exact_mut(self.stride) {
            let mut rest = 1.0;
            let has_dominant = shares.iter().fold(false, |any, &share| any | (share > 0.5));
            if has_dominant && let Some(topic) = shares.iter().position(|&share| share > 0.5) {
                let share = std::mem::take(&mut shares[topic]);
                rest = sum_and_squares(simd, shares).0;
                self.dominant.push(Some(Dominant { topic, share, other_shares: rest }));
            } else {
                self.dominant.push(None);
            }
            let factor = rest.max(f64::MIN_POSITIVE).recip();
            for share in shares {
                *share = if *share > NEGLIGIBLE * rest { *share * factor } else { 0.0 };
            }
        }
    }
}

/// The smallest share, ignoring the zero that removing a dominant topic leaves.
#[inline(always)]
fn common_value(shares: &[f64]) -> f64 {
    // The bits of positive floats sort like the floats, and the bits of zero wrap to the top.
    let least = shares.iter().map(|share| share.to_bits().wrapping_sub(1)).min().unwrap_or(0);
    let n_zeros = shares.iter().filter(|&&share| share == 0.0).count();
    if n_zeros > 1 { 0.0 } else { f64::from_bits(least.wrapping_add(1)) }
}
