//! tmr2's own fit, whose steps Python calls in turn.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use tmr2_core::Matrix;

use crate::arrays::{CsrArrays, MatrixArrays, Rows, csr_arrays};
use crate::call::Call;

#[pyclass(module = "tmr2._core")]
pub struct Fitting(Box<dyn tmr2_core::Fitting>);

#[pymethods]
impl Fitting {
    #[new]
    fn new(
        py: Python<'_>,
        rows: Rows<'_>,
        theta: MatrixArrays<'_>,
        width: usize,
        call: Call,
    ) -> PyResult<Self> {
        let (counts, Matrix::Sparse(theta)) = (rows.view()?, theta.view()?) else {
            return Err(PyTypeError::new_err("theta must be sparse"));
        };
        call.run(py, |engine| tmr2_core::start_fitting(engine, &counts, theta, width)).map(Self)
    }

    fn sweep(&mut self, py: Python<'_>, admits: bool, call: Call) -> PyResult<()> {
        call.run(py, |engine| self.0.sweep(engine, admits))
    }

    fn split(&mut self, py: Python<'_>, seed: u64, call: Call) -> PyResult<()> {
        call.run(py, |engine| self.0.split(engine, seed))
    }

    fn merge(&mut self, py: Python<'_>, n_topics: usize, call: Call) -> PyResult<()> {
        call.run(py, |engine| self.0.merge(engine, n_topics))
    }

    fn by_term<'py>(&self, py: Python<'py>, call: Call) -> PyResult<CsrArrays<'py, f64>> {
        Ok(csr_arrays(py, call.run(py, |engine| self.0.by_term(engine))?))
    }

    fn by_document<'py>(&self, py: Python<'py>, call: Call) -> PyResult<CsrArrays<'py, f64>> {
        Ok(csr_arrays(py, call.run(py, |_| Ok(self.0.by_document()))?))
    }
}
