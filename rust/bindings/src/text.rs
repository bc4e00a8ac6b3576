//! Parses numbers from the text of files.

use std::borrow::Cow;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use tmr2_core::{Cells, RowForm};

use crate::call::Call;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Labels<'a> = Vec<Cow<'a, str>>;

/// An invalid line raises `ValueError(line)`, where lines count from zero at the byte `start`.
#[pyfunction]
pub fn count_entries(
    py: Python<'_>,
    text: &[u8],
    start: usize,
    n_indices: usize,
    n_values: usize,
    call: Call,
) -> PyResult<usize> {
    call.run(py, |engine| tmr2_core::count_entries(engine, &text[start..], n_indices, n_values))
}

/// Returns values and labels row by row, or `None` if some line is irregular.
#[pyfunction]
pub fn read_cells<'py, 'a>(
    py: Python<'py>,
    text: &'a str,
    delimiter: char,
    mark: Option<char>,
    is_label: Vec<bool>,
    call: Call,
) -> PyResult<Option<(Vector<'py, f64>, Labels<'a>)>> {
    let mark = mark.map(|mark| mark as u8);
    let form = RowForm { delimiter: delimiter as u8, mark, is_label: &is_label };
    let found = call.run(py, |_| Ok(tmr2_core::read_cells(text, &form)))?;
    Ok(found.map(|Cells { values, labels }| (values.into_pyarray(py), labels)))
}
