//! The kernels behind the tables of a diagnosis.

use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArray3,
};
use pyo3::prelude::*;
use tmr2_core::{Excess, ExcessesWanted};

use crate::arrays::{DenseArray, MatrixArrays, Rows};
use crate::call::Call;

type Table<'py, T = f64> = Bound<'py, PyArray2<T>>;

/// Returns sums with a row for each document, and sums with a row for each term.
#[pyfunction]
pub fn margins<'py>(py: Python<'py>, rows: Rows<'py>, call: Call) -> PyResult<[Table<'py>; 2]> {
    let counts = rows.view()?;
    let found = call.run(py, |engine| tmr2_core::margins(engine, &counts))?;
    Ok([table(py, found.documents)?, table(py, found.terms)?])
}

/// Returns terms and amounts as documents × `n_terms`, padded with the term -1.
#[pyfunction]
pub fn excesses<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    probabilities: PyReadonlyArray1<'py, f64>,
    lengths: PyReadonlyArray1<'py, f64>,
    n_terms: usize,
    call: Call,
) -> PyResult<(Table<'py, i32>, Table<'py>)> {
    let (counts, probabilities, lengths) =
        (rows.view()?, probabilities.as_slice()?, lengths.as_slice()?);
    let wanted = ExcessesWanted { n_terms, lengths };
    let found =
        call.run(py, |engine| tmr2_core::excesses(engine, &counts, probabilities, wanted))?;
    excess_tables(py, &found, [counts.n_documents(), n_terms])
}

pub fn excess_tables<'py>(
    py: Python<'py>,
    found: &[Excess],
    shape: [usize; 2],
) -> PyResult<(Table<'py, i32>, Table<'py>)> {
    Ok((
        PyArray1::from_iter(py, found.iter().map(|excess| excess.term)).reshape(shape)?,
        PyArray1::from_iter(py, found.iter().map(|excess| excess.amount)).reshape(shape)?,
    ))
}

/// `documents` is groups × their size × 2, and `draws` has a row for each resample.
#[pyfunction]
pub fn pivot_bounds<'py>(
    py: Python<'py>,
    documents: PyReadonlyArray3<'py, f64>,
    estimates: PyReadonlyArray2<'py, f64>,
    draws: PyReadonlyArray2<'py, i64>,
    n_beyond: usize,
    call: Call,
) -> PyResult<Table<'py>> {
    let [documents, estimates] =
        [documents.as_slice()?, estimates.as_slice()?].map(|pairs| pairs.as_chunks().0);
    let draws = draws.as_slice()?;
    let bounds = call
        .run(py, |engine| tmr2_core::pivot_bounds(engine, documents, estimates, draws, n_beyond))?;
    table(py, bounds)
}

#[pyfunction]
pub fn term_squares<'py>(
    py: Python<'py>,
    tokens: DenseArray<'py>,
    phi: DenseArray<'py>,
    call: Call,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (tokens, phi) = (tokens.view(), phi.view());
    Ok(call.run(py, |engine| tmr2_core::term_squares(engine, tokens, phi))?.into_pyarray(py))
}

#[pyfunction]
pub fn together<'py>(
    py: Python<'py>,
    rows: Rows<'py>,
    sets: PyReadonlyArray2<'py, i64>,
    call: Call,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let (counts, sets) = (rows.view()?, sets.as_array());
    Ok(call.run(py, |engine| tmr2_core::together(engine, &counts, sets))?.into_pyarray(py))
}

#[pyfunction]
pub fn shared_windows<'py>(
    py: Python<'py>,
    tokens: PyReadonlyArray1<'py, u32>,
    lengths: Vec<usize>,
    pairs: PyReadonlyArray2<'py, u32>,
    width: usize,
    call: Call,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (tokens, pairs) = (tokens.as_slice()?, pairs.as_slice()?.as_chunks().0);
    let shared =
        call.run(py, |engine| tmr2_core::shared_windows(engine, tokens, &lengths, pairs, width))?;
    Ok(shared.into_pyarray(py))
}

/// `figures` has each document's length, residual, baseline and gain.
#[pyfunction]
pub fn usage<'py>(
    py: Python<'py>,
    theta: MatrixArrays<'py>,
    figures: PyReadonlyArray2<'py, f64>,
    call: Call,
) -> PyResult<(Bound<'py, PyArray1<i64>>, Table<'py>, Table<'py, i64>)> {
    let (theta, documents) = (theta.view()?, figures.as_slice()?.as_chunks().0);
    let found = call.run(py, |engine| tmr2_core::usage(engine, theta, documents))?;
    let typical = found.typical.iter().map(|kept| kept.map(|document| document.row)).collect();
    Ok((found.top_topics.into_pyarray(py), table(py, found.sums)?, table(py, typical)?))
}

fn table<T: numpy::Element, const N: usize>(
    py: Python<'_>,
    rows: Vec<[T; N]>,
) -> PyResult<Table<'_, T>> {
    let shape = [rows.len(), N];
    rows.into_flattened().into_pyarray(py).reshape(shape)
}
