//! Counts the terms of Python's strings.

use std::borrow::Cow;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyString;
use tmr2_core::Analyzer;

use crate::arrays::{CsrArrays, csr_arrays};
use crate::call::Call;

type Strings<'py> = Vec<Bound<'py, PyString>>;
type Counted<'py> = (CsrArrays<'py, f64>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<u8>>);

#[pyclass(frozen, module = "tmr2._core")]
pub struct WordCounter(tmr2_core::WordCounter);

#[pymethods]
impl WordCounter {
    #[new]
    fn new(
        py: Python<'_>,
        vocabulary: Strings<'_>,
        word_characters: Vec<(u32, u32)>,
        stop_words: Strings<'_>,
        n_words: (usize, usize),
        call: Call,
    ) -> PyResult<Self> {
        let (vocabulary, stop_words) = (as_utf8(&vocabulary), as_utf8(&stop_words));
        let runs: Vec<_> = word_characters.into_iter().map(|(first, last)| first..=last).collect();
        let analyzer = Analyzer {
            word_characters: &runs,
            stop_words: &stop_words,
            n_words: n_words.0..=n_words.1,
        };
        call.run(py, |_| Ok(Self(tmr2_core::WordCounter::new(&vocabulary, analyzer))))
    }

    /// Returns the counts, each text's number of unknown terms, and those terms as lines of UTF-8.
    fn count<'py>(
        &self,
        py: Python<'py>,
        texts: Strings<'py>,
        call: Call,
    ) -> PyResult<Counted<'py>> {
        let texts = as_utf8(&texts);
        let found = call.run(py, |engine| self.0.count(engine, &texts))?;
        let (n_unknown, unknown) =
            (found.n_unknown.into_pyarray(py), found.unknown.into_pyarray(py));
        Ok((csr_arrays(py, found.counts), n_unknown, unknown))
    }
}

/// A lone surrogate becomes the replacement character. Neither is part of any word.
fn as_utf8<'a>(strings: &'a Strings<'_>) -> Vec<Cow<'a, str>> {
    strings.iter().map(|string| string.to_string_lossy()).collect()
}
