//! `tmr2._core`: converts arguments, releases the GIL and calls `tmr2-core`.

mod arrays;
mod bags;
mod call;
mod errors;
mod fitting;
mod machine;
mod tables;
mod text;
mod words;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1};
    use pyo3::prelude::*;
    use pyo3::types::PyDict;
    use tmr2_core::{
        self as kernels, DetailsWanted, ExcessesWanted, Isa, LikelihoodSums, Prediction, Residuals,
        ScoreSums, Settings, Stream,
    };

    use crate::arrays::{CsrArrays, DenseArray, MatrixArrays, Rows, csr_arrays};
    use crate::call::Call;
    use crate::tables::excess_tables;

    #[pymodule_export]
    use crate::bags::read_bags;
    #[pymodule_export]
    use crate::fitting::Fitting;
    #[pymodule_export]
    use crate::machine::{available_cores, available_memory};
    #[pymodule_export]
    use crate::tables::{
        excesses, margins, pivot_bounds, shared_windows, term_squares, together, usage,
    };
    #[pymodule_export]
    use crate::text::{count_entries, read_cells};
    #[pymodule_export]
    use crate::words::WordCounter;

    type Vector<'py> = Bound<'py, PyArray1<f64>>;
    type Pair<'py> = (Vector<'py>, Vector<'py>);
    type Table<'py> = Bound<'py, PyArray2<f64>>;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    /// A dictionary of the named fields of a struct.
    macro_rules! fields {
        ($py:expr, $sums:expr, $($field:ident),+) => {{
            let dict = PyDict::new($py);
            $(dict.set_item(stringify!($field), $sums.$field)?;)+
            dict
        }};
    }

    /// Stores the first of each pair as "terms", and the second under its own name.
    fn set_term_sums(dict: &Bound<'_, PyDict>, pairs: &[[f64; 2]], second: &str) -> PyResult<()> {
        let column = |at: usize| PyArray1::from_iter(dict.py(), pairs.iter().map(|pair| pair[at]));
        dict.set_item("terms", column(0))?;
        dict.set_item(second, column(1))
    }

    fn square_sums<'py>(py: Python<'py>, sums: &ScoreSums) -> PyResult<Bound<'py, PyDict>> {
        let dict = fields!(
            py,
            sums,
            n_empty,
            n_unpredicted,
            fractional,
            repeated,
            residual,
            squared_counts,
            squared_lengths,
            noise,
            lone_tokens
        );
        set_term_sums(&dict, &sums.terms, "weighted_terms")?;
        Ok(dict)
    }

    fn predictive_sums<'py>(py: Python<'py>, found: &Prediction) -> PyResult<Bound<'py, PyDict>> {
        let dict = square_sums(py, &found.sums)?;
        dict.set_item("overlap", found.overlap)?;
        dict.set_item(
            "weighted_predictions",
            PyArray1::from_slice(py, &found.weighted_predictions),
        )?;
        Ok(dict)
    }

    /// Converts the residuals by document, and the totals with each topic removed.
    fn vectors_of(py: Python<'_>, found: Residuals) -> Pair<'_> {
        (found.documents.into_pyarray(py), found.without_topic.into_pyarray(py))
    }

    fn log_sums<'py>(py: Python<'py>, sums: &LikelihoodSums) -> PyResult<Bound<'py, PyDict>> {
        let dict = fields!(
            py,
            sums,
            n_empty,
            n_unpredicted,
            fractional,
            log_coefficients,
            log_probabilities,
            impossible_tokens
        );
        set_term_sums(&dict, &sums.terms, "cross")?;
        Ok(dict)
    }

    #[pyfunction]
    fn instruction_sets() -> Vec<&'static str> {
        Isa::available().map(|(name, _)| name).collect()
    }

    #[pyfunction]
    fn is_tidy(py: Python<'_>, rows: Rows<'_>, call: Call) -> PyResult<bool> {
        let counts = rows.view()?;
        call.run(py, |engine| kernels::is_tidy(engine, &counts))
    }

    #[pyfunction]
    fn tidy<'py>(py: Python<'py>, rows: Rows<'py>, call: Call) -> PyResult<CsrArrays<'py, f64>> {
        let counts = rows.view()?;
        Ok(csr_arrays(py, call.run(py, |engine| kernels::tidy(engine, &counts))?))
    }

    #[pyfunction]
    fn split_tokens<'py>(
        py: Python<'py>,
        rows: Rows<'py>,
        seed: u64,
        call: Call,
    ) -> PyResult<[CsrArrays<'py, f64>; 2]> {
        let counts = rows.view()?;
        let halves = call.run(py, |engine| kernels::split_tokens(engine, &counts, seed))?;
        Ok(halves.map(|half| csr_arrays(py, half)))
    }

    /// Both `by_term` and the result have a row for each term.
    #[pyfunction]
    fn likeliest_tokens<'py>(
        py: Python<'py>,
        by_term: Rows<'py>,
        theta: MatrixArrays<'py>,
        n_steps: usize,
        call: Call,
    ) -> PyResult<CsrArrays<'py, f64>> {
        let (by_term, theta) = (by_term.view()?, theta.view()?);
        let tokens =
            call.run(py, |engine| kernels::likeliest_tokens(engine, &by_term, theta, n_steps))?;
        Ok(csr_arrays(py, tokens))
    }

    #[pyclass(frozen, module = "tmr2._core")]
    struct Topics(kernels::Topics);

    #[pymethods]
    impl Topics {
        #[new]
        fn new(py: Python<'_>, phi: MatrixArrays<'_>, call: Call) -> PyResult<Self> {
            let phi = phi.view()?;
            call.run(py, |engine| kernels::Topics::new(engine, phi)).map(Self)
        }

        fn sums<'py>(
            &self,
            py: Python<'py>,
            rows: Rows<'py>,
            theta: MatrixArrays<'py>,
            call: Call,
        ) -> PyResult<Bound<'py, PyDict>> {
            let (counts, theta) = (rows.view()?, theta.view()?);
            let sums = call.run(py, |engine| kernels::score(engine, &self.0, &counts, theta))?;
            square_sums(py, &sums)
        }

        fn has_lists(&self) -> bool {
            self.0.has_lists()
        }

        fn gram<'py>(&self, py: Python<'py>, call: Call) -> PyResult<Table<'py>> {
            Ok(call.run(py, |engine| self.0.products(engine))?.into_pyarray(py))
        }

        fn residuals<'py>(
            &self,
            py: Python<'py>,
            rows: Rows<'py>,
            theta: MatrixArrays<'py>,
            call: Call,
        ) -> PyResult<Pair<'py>> {
            let (counts, theta) = (rows.view()?, theta.view()?);
            let found =
                call.run(py, |engine| kernels::residuals(engine, &self.0, &counts, theta))?;
            Ok(vectors_of(py, found))
        }
    }

    #[pyclass(frozen, module = "tmr2._core")]
    struct TermProbabilities(kernels::TermProbabilities);

    #[pymethods]
    impl TermProbabilities {
        #[new]
        fn new(py: Python<'_>, phi: MatrixArrays<'_>, call: Call) -> PyResult<Self> {
            let phi = phi.view()?;
            call.run(py, |engine| kernels::TermProbabilities::new(engine, phi)).map(Self)
        }

        fn sums<'py>(
            &self,
            py: Python<'py>,
            rows: Rows<'py>,
            theta: MatrixArrays<'py>,
            call: Call,
        ) -> PyResult<Bound<'py, PyDict>> {
            let (counts, theta) = (rows.view()?, theta.view()?);
            log_sums(py, &call.run(py, |engine| self.0.likelihood(engine, &counts, theta, None))?)
        }

        /// Returns the sums, then terms and amounts as documents × `n_terms`, padded with the term
        /// -1.
        fn sums_and_excesses<'py>(
            &self,
            py: Python<'py>,
            rows: Rows<'py>,
            theta: MatrixArrays<'py>,
            lengths: PyReadonlyArray1<'py, f64>,
            n_terms: usize,
            call: Call,
        ) -> PyResult<(Bound<'py, PyDict>, Bound<'py, PyArray2<i32>>, Table<'py>)> {
            let (counts, theta, lengths) = (rows.view()?, theta.view()?, lengths.as_slice()?);
            let wanted = Some(ExcessesWanted { n_terms, lengths });
            let sums = call.run(py, |engine| self.0.likelihood(engine, &counts, theta, wanted))?;
            let (terms, amounts) = excess_tables(py, &sums.excesses, [lengths.len(), n_terms])?;
            Ok((log_sums(py, &sums)?, terms, amounts))
        }
    }

    fn settings(alpha: Vec<f64>, (iterations, tolerance, epsilon): (usize, f64, f64)) -> Settings {
        Settings { alpha, iterations, tolerance, epsilon }
    }

    #[pyclass(frozen, module = "tmr2._core")]
    struct Inference(kernels::Inference);

    #[pymethods]
    impl Inference {
        #[new]
        fn new(
            py: Python<'_>,
            weights: MatrixArrays<'_>,
            alpha: Vec<f64>,
            stopping: (usize, f64, f64),
            call: Call,
        ) -> PyResult<Self> {
            let (weights, settings) = (weights.view()?, settings(alpha, stopping));
            call.run(py, |engine| kernels::Inference::new(engine, weights, settings)).map(Self)
        }

        fn infer<'py>(&self, py: Python<'py>, rows: Rows<'py>, call: Call) -> PyResult<Table<'py>> {
            let counts = rows.view()?;
            let theta = call.run(py, |engine| self.0.infer(engine, &counts))?;
            theta.into_pyarray(py).reshape([counts.n_documents(), self.0.n_topics()])
        }
    }

    #[pyclass(frozen, module = "tmr2._core")]
    struct Predictor(kernels::Predictor);

    #[pymethods]
    impl Predictor {
        #[new]
        fn new(
            py: Python<'_>,
            phi: MatrixArrays<'_>,
            folds: PyReadonlyArray1<'_, u32>,
            alpha: Vec<f64>,
            stopping: (usize, f64, f64),
            call: Call,
        ) -> PyResult<Self> {
            let (phi, folds, settings) = (phi.view()?, folds.to_vec()?, settings(alpha, stopping));
            call.run(py, |engine| kernels::Predictor::new(engine, phi, folds, settings)).map(Self)
        }

        fn sums<'py>(
            &self,
            py: Python<'py>,
            rows: Rows<'py>,
            scales: PyReadonlyArray1<'py, f64>,
            call: Call,
        ) -> PyResult<Bound<'py, PyDict>> {
            let (counts, scales) = (rows.view()?, scales.as_slice()?);
            let found = call.run(py, |engine| self.0.predict(engine, &counts, scales, None))?;
            predictive_sums(py, &found)
        }

        /// Returns the sums, and a dictionary of details. Details that were not requested are
        /// empty.
        #[expect(clippy::too_many_arguments, reason = "they are Python's")]
        fn details<'py>(
            &self,
            py: Python<'py>,
            rows: Rows<'py>,
            scales: PyReadonlyArray1<'py, f64>,
            lengths: PyReadonlyArray1<'py, f64>,
            frequencies: PyReadonlyArray1<'py, f64>,
            by_term: bool,
            keep_shares: bool,
            call: Call,
        ) -> PyResult<(Bound<'py, PyDict>, Bound<'py, PyDict>)> {
            let (lengths, frequencies) = (lengths.as_slice()?, frequencies.as_slice()?);
            let (counts, wanted) =
                (rows.view()?, DetailsWanted { lengths, frequencies, by_term, keep_shares });
            let scales = scales.as_slice()?;
            let found =
                call.run(py, |engine| self.0.predict(engine, &counts, scales, Some(wanted)))?;
            let (sums, details) = (predictive_sums(py, &found)?, PyDict::new(py));
            let shape = [found.shares.len() / self.0.n_topics(), self.0.n_topics()];
            details.set_item("residuals", vectors_of(py, found.residuals))?;
            details.set_item("agreements", vectors_of(py, found.agreements))?;
            details.set_item("probabilities", found.probabilities.into_pyarray(py))?;
            details.set_item("term_squares", found.term_squares.into_pyarray(py))?;
            let evidence = found
                .evidence
                .map(|sums| (sums.tokens.into_pyarray(py), sums.products.into_pyarray(py)));
            details.set_item("evidence", evidence)?;
            details.set_item("shares", found.shares.into_pyarray(py).reshape(shape)?)?;
            Ok((sums, details))
        }
    }

    /// Θ and Φ, drawn from their priors.
    #[pyfunction]
    fn draw_model<'py>(
        py: Python<'py>,
        alpha: PyReadonlyArray1<'py, f64>,
        beta: PyReadonlyArray1<'py, f64>,
        n_documents: usize,
        seed: u64,
        call: Call,
    ) -> PyResult<(Table<'py>, Table<'py>)> {
        let (alpha, beta) = (alpha.as_slice()?, beta.as_slice()?);
        let draw = |shapes: &[f64], n_rows, stream| {
            let rows =
                call.run(py, |engine| kernels::dirichlet(engine, shapes, n_rows, seed, stream))?;
            rows.into_pyarray(py).reshape([n_rows, shapes.len()])
        };
        Ok((draw(alpha, n_documents, Stream::Theta)?, draw(beta, alpha.len(), Stream::Phi)?))
    }

    #[pyfunction]
    fn draw_lengths(
        py: Python<'_>,
        mean: f64,
        n_documents: usize,
        seed: u64,
        call: Call,
    ) -> PyResult<Bound<'_, PyArray1<u32>>> {
        Ok(call.run(py, |_| kernels::poisson_lengths(mean, n_documents, seed))?.into_pyarray(py))
    }

    #[pyfunction]
    fn draw_counts<'py>(
        py: Python<'py>,
        theta: DenseArray<'py>,
        phi: DenseArray<'py>,
        lengths: PyReadonlyArray1<'py, u32>,
        concentration: Option<f64>,
        seed: u64,
        call: Call,
    ) -> PyResult<CsrArrays<'py, i64>> {
        let (theta, phi, lengths) = (theta.view(), phi.view(), lengths.as_slice()?);
        Ok(csr_arrays(
            py,
            call.run(py, |engine| {
                kernels::sample(engine, theta, phi, lengths, concentration, seed)
            })?,
        ))
    }
}
