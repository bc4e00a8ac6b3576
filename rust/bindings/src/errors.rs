//! The core's errors as exceptions, each with its remedy in Python.

use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use tmr2_core::Error;

pyo3::import_exception!(tmr2, InputError);
pyo3::import_exception!(tmr2._base.errors, VocabularyError);

pub fn input_error(error: Error) -> PyErr {
    let remedy = match &error {
        Error::Offsets { .. } => "Check its indptr, or rebuild it with scipy.sparse.csr_array.",
        Error::TermId { .. } => {
            return VocabularyError::new_err(format!(
                "{error} Use the vocabulary that the model was trained with, and documents as rows."
            ));
        }
        Error::Count { value, .. } | Error::Probability { value, .. } if value.is_nan() => {
            "If a missing value stands for zero, as in a table made from pairs, fill it in."
        }
        Error::Count { .. } | Error::Unsplittable { .. } => "Pass raw term counts.",
        Error::Probability { .. } => "Pass probabilities, not their logarithms or signed loadings.",
        Error::RowSum { name, .. } => &format!(
            "Check that {name} is not transposed; for tables of counts pass normalize=\"rows\", \
             and for NMF's W and H normalize=\"factors\"."
        ),
        Error::DeadTopic { .. } => "Remove the topic from both, or pass normalize=\"factors\".",
        // The Python reader has the file, so it writes the message.
        &Error::Entry { line } => return PyValueError::new_err(line),
        Error::OutOfMemory { .. } => {
            return PyMemoryError::new_err(format!("{error} Raise ulimit -v, or use less data."));
        }
        Error::Shape(_) | Error::NoTopics { .. } | Error::Interrupted => {
            return InputError::new_err(error.to_string());
        }
    };
    InputError::new_err(format!("{error} {remedy}"))
}
