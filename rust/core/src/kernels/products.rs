//! The dense matrix products, on row-major data with `stride` values a row.

use std::cell::Cell;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::running::room;

/// Adds XᵀX to one triangle of the square `gram`, for the first `width` columns X of `rows`.
///
/// Row `i` of `gram` gets its entries from `i` on; [`mirror`] fills in the rest.
pub(crate) fn add_gram(gram: &mut [f64], rows: &[f64], stride: usize, width: usize) {
    claim_packing_memory();
    let turned =
        MatRef::from_column_major_slice(rows, stride, rows.len() / stride).subrows(0, width);
    triangular::matmul(
        MatMut::from_column_major_slice_mut(gram, stride, stride).submatrix_mut(0, 0, width, width),
        BlockStructure::TriangularLower,
        Accum::Add,
        turned,
        BlockStructure::Rectangular,
        turned.transpose(),
        BlockStructure::Rectangular,
        1.0,
        Par::Seq,
    );
}

/// Completes a symmetric matrix that [`add_gram`] filled.
pub(crate) fn mirror(gram: &mut [f64], stride: usize) {
    for row in 0..stride {
        for column in 0..row {
            gram[row * stride + column] = gram[column * stride + row];
        }
    }
}

/// `target = rows · square`.
pub(crate) fn multiply(target: &mut [f64], rows: &[f64], square: &[f64], stride: usize) {
    claim_packing_memory();
    let n_rows = rows.len() / stride;
    matmul(
        MatMut::from_row_major_slice_mut(target, n_rows, stride),
        Accum::Replace,
        MatRef::from_row_major_slice(rows, n_rows, stride),
        MatRef::from_row_major_slice(square, stride, stride),
        1.0,
        Par::Seq,
    );
}

/// faer allocates at a thread's first large product. Under a memory limit, allocate here instead.
fn claim_packing_memory() {
    const SIDE: usize = 64;
    thread_local!(static IS_CLAIMED: Cell<bool> = const { Cell::new(false) });
    if !IS_CLAIMED.get() && room::left().is_some() {
        let (zeros, mut target) = (Mat::<f64>::zeros(SIDE, SIDE), Mat::zeros(SIDE, SIDE));
        room::claim(room::packing_bytes(), || {
            matmul(&mut target, Accum::Replace, &zeros, &zeros, 1.0, Par::Seq);
        });
        IS_CLAIMED.set(true);
    }
}
