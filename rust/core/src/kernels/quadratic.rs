//! Σ x G xᵀ over documents, for the Gram matrix G of Φ.

use pulp::Simd;

use crate::Topics;
use crate::inputs::mixture::Mixture;
use crate::kernels::products;
use crate::running::buffer::Buffer;
use crate::running::simd::{dot, sum_and_squares};

/// For the rows of X: the inner product of G with XᵀX, of which one triangle is enough.
#[inline(always)]
pub(crate) fn of_rows<S: Simd>(
    simd: S,
    topics: &Topics,
    gram: &[f64],
    rows: &[f64],
    triangle: &mut Buffer<f64>,
) -> f64 {
    if rows.is_empty() {
        return 0.0;
    }
    let stride = topics.stride;
    let triangle = triangle.reuse(stride * stride);
    triangle.fill(0.0);
    products::add_gram(triangle, rows, stride, topics.shape.0);
    for diagonal in triangle.iter_mut().step_by(stride + 1) {
        *diagonal *= 0.5;
    }
    2.0 * dot(simd, triangle, gram)
}

/// What the form needs of G for one x that is a constant c, plus s on a few topics.
pub(crate) struct Form<'t> {
    diagonal: &'t [f64],
    /// Empty if no x has more than one topic.
    pub gram: &'t [f64],
    stride: usize,
    /// G1, and 1G1.
    row_sums: Vec<f64>,
    total: f64,
}

impl<'t> Form<'t> {
    pub fn new(diagonal: &'t [f64], gram: &'t [f64], stride: usize) -> Self {
        let sum = |values: &[f64]| sum_and_squares(pulp::Scalar, values).0;
        let row_sums: Vec<f64> = gram.chunks(stride).map(sum).collect();
        Self { diagonal, gram, stride, total: sum(&row_sums), row_sums }
    }

    /// c² 1G1 + 2c s·G1 + s G sᵀ. No term is negative, so nothing cancels.
    #[inline(always)]
    pub fn of(&self, x: &Mixture, s: &mut Vec<f64>) -> f64 {
        s.clear();
        s.extend(x.above.iter().map(|&topic| x.shares[topic as usize] - x.base));
        let mut sum = x.base * x.base * self.total;
        for (at, (&topic, &own)) in x.above.iter().zip(&*s).enumerate() {
            let (topic, mut others) = (topic as usize, 0.0);
            if !self.gram.is_empty() {
                let row = &self.gram[topic * self.stride..][..self.stride];
                others = x.base * self.row_sums[topic];
                for (&other, &share) in x.above[..at].iter().zip(&*s) {
                    others += share * row[other as usize];
                }
            }
            sum += own * (own * self.diagonal[topic] + 2.0 * others);
        }
        sum
    }
}
