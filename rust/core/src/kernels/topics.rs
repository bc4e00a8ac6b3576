//! Φ prepared for R²: its Gram matrix, and the layout that suits its product with the counts.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::Array2;

use crate::inputs::distributions::TopicRows;
use crate::inputs::term_lists::{Suited, TermLists};
use crate::kernels::panels::Panels;
use crate::running::buffer::Buffer;
use crate::running::engine::MAX_TASKS;
use crate::running::room;
use crate::running::simd::Real;
use crate::{Counts, Engine, Matrix, Result};

/// Smaller probabilities cannot move a sum of squares, and their products would be denormal.
pub(crate) const NEGLIGIBLE: f64 = 1e-100;

pub struct Topics {
    pub(crate) rows: TopicRows,
    pub(crate) shape: (usize, usize),
    /// The number of topics, padded to whole cache lines.
    pub(crate) stride: usize,
    pub(crate) layout: Layout,
}

pub(crate) enum Layout {
    Panels {
        panels: Panels,
        gram: Buffer<f64>,
    },
    /// A clustering's score needs only the diagonal of G, so the rest is computed on demand.
    Lists {
        lists: TermLists,
        diagonal: Vec<f64>,
        gram: OnceLock<Buffer<f64>>,
    },
}

impl Topics {
    pub fn new(engine: &Engine, phi: Matrix) -> Result<Self> {
        let (rows, shape) = (TopicRows::check(engine, &phi)?, phi.shape());
        let (factors, floor) = (rows.factors.as_slice(), NEGLIGIBLE);
        let layout = match Suited::to(engine, phi, factors, floor)? {
            Suited::Lists(lists) => {
                Layout::Lists { diagonal: lists.squared_norms(), lists, gram: OnceLock::new() }
            }
            Suited::Rows(source) => {
                let (panels, gram) = Panels::with_gram(engine, &source)?;
                Layout::Panels { panels, gram }
            }
        };
        Ok(Self { rows, shape, stride: shape.0.next_multiple_of(f64::LINE), layout })
    }

    pub fn has_lists(&self) -> bool {
        matches!(self.layout, Layout::Lists { .. })
    }

    /// G = ΦΦᵀ, `stride` × `stride`.
    pub(crate) fn gram(&self, engine: &Engine) -> Result<&[f64]> {
        match &self.layout {
            Layout::Panels { gram, .. } => Ok(gram),
            Layout::Lists { lists, gram, .. } => match gram.get() {
                Some(gram) => Ok(gram),
                None => {
                    let (_, found) = lists.sums_and_gram(engine, 0..self.shape.1 as u32)?;
                    Ok(gram.get_or_init(|| found))
                }
            },
        }
    }

    /// G without its padding.
    pub fn products(&self, engine: &Engine) -> Result<Array2<f64>> {
        let (gram, n_topics) = (self.gram(engine)?, self.shape.0);
        Ok(room::claim(size_of_val(gram), || {
            Array2::from_shape_fn((n_topics, n_topics), |(k, l)| gram[k * self.stride + l])
        }))
    }

    /// The fixed cost of a document, measured in entries.
    fn row_cost(&self) -> usize {
        4 + self.stride / 8
    }

    /// Cuts the documents into tasks, each large enough to be worth a vector over all terms.
    pub(crate) fn tasks(&self, counts: &Counts) -> Vec<Range<usize>> {
        let all = 0..counts.n_documents();
        let least_multiply_adds = (400 * self.shape.1).max(1 << 21);
        // An entry in lists takes about as long as this many multiply-adds in a panel.
        let per_entry = if self.has_lists() { 100 } else { self.stride };
        let least = least_multiply_adds / per_entry;
        let budget = least.max(counts.cost(all.clone(), self.row_cost()) / MAX_TASKS);
        counts.cut(all, self.row_cost(), budget)
    }

    /// Cuts a task into blocks, which are short to stay in cache, or long to be worth a panel.
    pub(crate) fn blocks(&self, counts: &Counts, task: Range<usize>) -> Vec<Range<usize>> {
        let budget = match &self.layout {
            Layout::Panels { panels, .. } if panels.is_single() => 1 << 13,
            Layout::Panels { .. } => 1 << 19,
            Layout::Lists { .. } => (1 << 13).max(128 * self.row_cost()),
        };
        counts.cut(task, self.row_cost(), budget)
    }
}
