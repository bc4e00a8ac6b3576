//! Reads bag-of-words documents, lists of `(id, count)` pairs, into flat arrays.

use numpy::IntoPyArray;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyIterator, PyString, PyTuple};

use crate::arrays::CsrArrays;
use crate::errors::InputError;

/// Reads documents from the iterator until it ends or a limit is reached.
///
/// Each document is read before the next is requested, because a stream may reuse one list.
#[pyfunction]
pub fn read_bags<'py>(
    py: Python<'py>,
    documents: Bound<'py, PyIterator>,
    first_row: usize,
    max_documents: usize,
    max_entries: usize,
) -> PyResult<CsrArrays<'py, f64, i64>> {
    let (mut counts, mut ids, mut offsets) = (Vec::new(), Vec::new(), vec![0]);
    for (row, document) in (first_row..).zip(documents.take(max_documents)) {
        py.check_signals()?;
        let document = document?;
        let entries = if is_text(&document) { None } else { document.try_iter().ok() };
        for entry in entries.ok_or_else(|| refusal(row, &document))? {
            let entry = entry?;
            let (id, count) = read_pair(&entry).ok_or_else(|| refusal(row, &entry))?;
            push(&mut ids, id)?;
            push(&mut counts, count)?;
        }
        push(&mut offsets, ids.len() as i64)?;
        if ids.len() >= max_entries {
            break;
        }
    }
    Ok((counts.into_pyarray(py), ids.into_pyarray(py), offsets.into_pyarray(py)))
}

fn push<T>(values: &mut Vec<T>, value: T) -> PyResult<()> {
    if values.len() == values.capacity() {
        values.try_reserve(1).map_err(|_| PyMemoryError::new_err("no room for the corpus"))?;
    }
    values.push(value);
    Ok(())
}

fn is_text(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyString>() || object.is_instance_of::<PyBytes>()
}

fn read_pair(entry: &Bound<'_, PyAny>) -> Option<(i64, f64)> {
    if let Ok(pair) = entry.cast_exact::<PyTuple>()
        && pair.len() == 2
    {
        let (id, count) = (pair.get_borrowed_item(0).ok()?, pair.get_borrowed_item(1).ok()?);
        return Some((read_id(&id)?, read_count(&count)?));
    }
    if is_text(entry) || entry.len().ok()? != 2 {
        return None;
    }
    Some((read_id(&entry.get_item(0).ok()?)?, read_count(&entry.get_item(1).ok()?)?))
}

/// Reads a count. Integers are read directly, because Python would first allocate a float.
fn read_count(count: &Bound<'_, PyAny>) -> Option<f64> {
    let whole = count.cast_exact::<PyInt>().ok().and_then(|count| count.extract::<i64>().ok());
    whole.map(|count| count as f64).or_else(|| count.extract().ok())
}

/// Reads an id, which is an integer or an integral float, as in a NumPy array of pairs.
fn read_id(id: &Bound<'_, PyAny>) -> Option<i64> {
    let whole_float =
        || id.extract::<f64>().ok().filter(|id| id.fract() == 0.0).map(|id| id as i64);
    id.extract().ok().or_else(whole_float)
}

fn refusal(row: usize, found: &Bound<'_, PyAny>) -> PyErr {
    let shown: String = format!("{found:?}").chars().take(60).collect();
    InputError::new_err(format!(
        "corpus, row {row}: found {shown}, but a bag of words is a list of (term id, count) \
         pairs. Give every document in the same form."
    ))
}
