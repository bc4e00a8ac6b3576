//! Converts NumPy arrays to the core's borrowed views, and its results back, without copying.

use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use tmr2_core::{Counts, Csr, Dense, Indices, Matrix, Origin, RowIds, Sparse, Values};

use crate::errors::input_error;

#[derive(FromPyObject)]
pub enum DenseArray<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
}

impl DenseArray<'_> {
    pub fn view(&self) -> Dense<'_> {
        match self {
            Self::F64(array) => Dense::F64(array.as_array()),
            Self::F32(array) => Dense::F32(array.as_array()),
        }
    }
}

/// Θ or Φ, as `tmr2._tables.arrays.for_core` gives it.
#[derive(FromPyObject)]
pub enum MatrixArrays<'py> {
    Dense(DenseArray<'py>),
    Sparse {
        offsets: PyReadonlyArray1<'py, usize>,
        columns: PyReadonlyArray1<'py, u32>,
        values: PyReadonlyArray1<'py, f64>,
        n_columns: usize,
    },
}

impl MatrixArrays<'_> {
    pub fn view(&self) -> PyResult<Matrix<'_>> {
        match self {
            Self::Dense(array) => Ok(Matrix::Dense(array.view())),
            Self::Sparse { offsets, columns, values, n_columns } => Sparse::new(
                offsets.as_slice()?,
                columns.as_slice()?,
                values.as_slice()?,
                *n_columns,
            )
            .map(Matrix::Sparse)
            .map_err(input_error),
        }
    }
}

#[derive(FromPyObject)]
enum IndexArray<'py> {
    I32(PyReadonlyArray1<'py, i32>),
    I64(PyReadonlyArray1<'py, i64>),
}

impl IndexArray<'_> {
    fn view(&self) -> PyResult<Indices<'_>> {
        Ok(match self {
            Self::I32(array) => Indices::I32(array.as_slice()?),
            Self::I64(array) => Indices::I64(array.as_slice()?),
        })
    }
}

#[derive(FromPyObject)]
enum ValueArray<'py> {
    F64(PyReadonlyArray1<'py, f64>),
    I64(PyReadonlyArray1<'py, i64>),
    F32(PyReadonlyArray1<'py, f32>),
    I32(PyReadonlyArray1<'py, i32>),
}

#[derive(FromPyObject)]
enum Ids {
    Range { start: usize },
    Listed(Vec<usize>),
}

/// CSR rows, as `tmr2._tables.rows.Rows` has them.
#[derive(FromPyObject)]
pub struct Rows<'py> {
    indptr: IndexArray<'py>,
    indices: IndexArray<'py>,
    data: ValueArray<'py>,
    n_terms: usize,
    name: String,
    ids: Ids,
}

impl Rows<'_> {
    pub fn view(&self) -> PyResult<Counts<'_>> {
        let values = match &self.data {
            ValueArray::F64(array) => Values::F64(array.as_slice()?),
            ValueArray::I64(array) => Values::I64(array.as_slice()?),
            ValueArray::F32(array) => Values::F32(array.as_slice()?),
            ValueArray::I32(array) => Values::I32(array.as_slice()?),
        };
        let rows = match &self.ids {
            Ids::Range { start } => RowIds::StartingAt(*start),
            Ids::Listed(ids) => RowIds::Listed(ids),
        };
        let origin = Origin { name: &self.name, rows };
        Counts::new(self.indptr.view()?, self.indices.view()?, values, self.n_terms, origin)
            .map_err(input_error)
    }
}

/// Data, indices and indptr, in the order that SciPy takes them.
pub type CsrArrays<'py, T, Index = i32> =
    (Bound<'py, PyArray1<T>>, Bound<'py, PyArray1<Index>>, Bound<'py, PyArray1<i64>>);

pub fn csr_arrays<T: Element>(py: Python<'_>, rows: Csr<T>) -> CsrArrays<'_, T> {
    (rows.values.into_pyarray(py), rows.terms.into_pyarray(py), rows.offsets.into_pyarray(py))
}
