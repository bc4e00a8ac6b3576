//! Numbers from the text of files.

use std::borrow::Cow;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use tmr2_core::{Cells, Entries, EntryForm, RowForm};

use crate::call::Call;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Labels<'a> = Vec<Cow<'a, str>>;

/// Rows, columns and values. A bad line raises `ValueError(line, is_outside)`.
#[pyfunction]
pub fn read_entries<'py>(
    py: Python<'py>,
    text: &str,
    start: usize,
    shape: Option<(i32, i32)>,
    has_value: bool,
    call: Call,
) -> PyResult<(Vector<'py, i32>, Vector<'py, i32>, Vector<'py, f64>)> {
    let form = EntryForm { shape, has_value };
    let Entries { rows, columns, values } =
        call.run(py, |engine| tmr2_core::read_entries(engine, text, start, form))?;
    Ok((rows.into_pyarray(py), columns.into_pyarray(py), values.into_pyarray(py)))
}

/// Values and labels, row by row, or `None` if some line is odd.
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
