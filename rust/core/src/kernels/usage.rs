//! Per-topic and per-document summaries of Θ, for the tables of a diagnosis.

use crate::inputs::dense::DENSE_TASK;
use crate::running::room;
use crate::running::simd::{add_to, dispatch, sum_and_squares};
use crate::{Engine, Error, Matrix, Result};

const N_TYPICAL: usize = 3;
/// Shares this close are tied, as is common in short texts, and the earlier topic wins.
const TIE: f64 = 1e-9;

/// A document's length, residual, baseline and gain.
type Figures = [f64; 4];

#[derive(Debug, Clone, PartialEq)]
pub struct Usage {
    /// Each document's top topic, or -1 if it has no words or no topic.
    pub top_topics: Vec<i64>,
    /// For each topic, the sums of θ times the length, the residual and the baseline, and of (θn)².
    pub sums: Vec<[f64; 4]>,
    /// For each topic, the documents with the largest share of it. Ties are broken by gain.
    pub typical: Vec<[Typical; N_TYPICAL]>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Typical {
    /// The document's row, or -1 in an empty slot.
    pub row: i64,
    share: f64,
    gain: f64,
}

/// Summarises a Θ that another kernel has already checked.
pub fn usage(engine: &Engine, theta: Matrix, documents: &[Figures]) -> Result<Usage> {
    let (n_documents, n_topics) = theta.shape();
    if documents.len() != n_documents {
        return Err(Error::Shape("each document needs its figures.".into()));
    }
    let every_topic: Vec<u32> = (0..n_topics as u32).collect();
    let per_task = DENSE_TASK.div_ceil(n_topics.max(1)).max(1024);
    let mut total = Usage::new(n_topics);
    engine.fold(
        documents.chunks(per_task).zip((0..).step_by(per_task)),
        |spare: &mut Vec<f64>, (documents, first)| {
            let mut part = Usage::new(n_topics);
            for (figures, row) in documents.iter().zip(first..) {
                let (topics, shares) = match &theta {
                    _ if figures[0] == 0.0 => Default::default(),
                    Matrix::Dense(theta) => (every_topic.as_slice(), theta.row(row, spare)),
                    Matrix::Sparse(theta) => theta.row(row),
                };
                dispatch!(engine.isa, |simd| {
                    part.add(row, figures, topics, shares, sum_and_squares(simd, shares).0);
                });
            }
            Ok(part)
        },
        |part| {
            room::append(&mut total.top_topics, part.top_topics);
            add_to(total.sums.as_flattened_mut(), part.sums.as_flattened());
            for (kept, later) in total.typical.iter_mut().zip(part.typical) {
                later.into_iter().for_each(|candidate| offer(kept, candidate));
            }
        },
    )?;
    Ok(total)
}

impl Usage {
    fn new(n_topics: usize) -> Self {
        // No document with a share of zero can take this one's place.
        let none = Typical { row: -1, share: 0.0, gain: f64::INFINITY };
        let typical = vec![[none; N_TYPICAL]; n_topics];
        Self { top_topics: Vec::new(), sums: vec![[0.0; 4]; n_topics], typical }
    }

    #[inline(always)]
    fn add(&mut self, row: usize, figures: &Figures, topics: &[u32], shares: &[f64], total: f64) {
        let (mut top_topic, mut most) = (-1, 0.0);
        let [length, residual, baseline, gain] = *figures;
        let gain = gain.max(f64::NEG_INFINITY); // NaN comes last
        let factor = if total > 0.0 { total.recip() } else { 0.0 };
        for (&topic, &share) in topics.iter().zip(shares) {
            if share > most * (1.0 + TIE) {
                (top_topic, most) = (topic.into(), share);
            }
            let share = share * factor;
            let figures = [length, residual, baseline, share * length * length];
            for (sum, figure) in self.sums[topic as usize].iter_mut().zip(figures) {
                *sum += share * figure;
            }
            offer(&mut self.typical[topic as usize], Typical { row: row as i64, share, gain });
        }
        self.top_topics.push(top_topic);
    }
}

/// Offers a document to the list. If share and gain are tied, the earlier document stays ahead.
#[inline(always)]
fn offer(kept: &mut [Typical; N_TYPICAL], candidate: Typical) {
    let is_beaten = |other: &Typical| (candidate.share, candidate.gain) > (other.share, other.gain);
    if is_beaten(&kept[N_TYPICAL - 1]) {
        let place = kept.partition_point(|other| !is_beaten(other));
        kept[place..].rotate_right(1);
        kept[place] = candidate;
    }
}
