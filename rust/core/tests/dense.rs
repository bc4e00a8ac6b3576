//! The public kernels against a dense computation, without Python.

use ndarray::{Array1, Array2, Axis};
use tmr2_core::*;

const ORIGIN: Origin = Origin { name: "counts", rows: RowIds::StartingAt(10) };

fn draw(engine: &Engine, n_rows: usize, width: usize, stream: Stream) -> Array2<f64> {
    let values = dirichlet(engine, &vec![0.2; width], n_rows, 1, stream).unwrap();
    Array2::from_shape_vec((n_rows, width), values).unwrap()
}

#[test]
fn kernels_match_the_dense_computation_on_every_instruction_set() {
    let (n_documents, n_terms) = (30, 300);
    for (_, isa) in Isa::available() {
        let engine = Engine::new(2, isa, &|| false);
        for n_topics in [1, 7, 8, 33, 70] {
            let theta = draw(&engine, n_documents, n_topics, Stream::Theta);
            let phi = draw(&engine, n_topics, n_terms, Stream::Phi);
            let predicted = theta.dot(&phi);
            let (theta, phi) = (Dense::F64(theta.view()), Dense::F64(phi.view()));
            let lengths = poisson_lengths(40.0, n_documents, 1).unwrap();
            let csr = sample(&engine, theta, phi, &lengths, None, 1).unwrap();

            let mut dense = Array2::zeros((n_documents, n_terms));
            for (row, ends) in csr.offsets.windows(2).enumerate() {
                for at in ends[0] as usize..ends[1] as usize {
                    dense[[row, csr.terms[at] as usize]] = csr.values[at] as f64;
                }
            }
            let lengths = Array1::from_iter(lengths.into_iter().map(f64::from));
            assert_eq!(dense.sum_axis(Axis(1)), lengths);
            let errors = (&dense - &predicted * &lengths.insert_axis(Axis(1))).pow2();

            let (offsets, terms) = (Indices::I64(&csr.offsets), Indices::I32(&csr.terms));
            let counts =
                Counts::new(offsets, terms, Values::I64(&csr.values), n_terms, ORIGIN).unwrap();
            let (theta, phi) = (Matrix::Dense(theta), Matrix::Dense(phi));
            let topics = Topics::new(&engine, phi).unwrap();
            let sums = score(&engine, &topics, &counts, theta).unwrap();
            assert!((sums.residual - errors.sum()).abs() < 1e-9);
            let found = residuals(&engine, &topics, &counts, theta).unwrap().documents;
            assert!((errors.sum_axis(Axis(1)) - Array1::from(found)).pow2().sum() < 1e-18);
            let words = TermProbabilities::new(&engine, phi).unwrap();
            let found = words.likelihood(&engine, &counts, theta, None).unwrap().log_probabilities;
            assert!((found - (&dense * predicted.ln()).sum()).abs() < 1e-9);
        }
    }
}

#[test]
fn tidying_sorts_and_adds_up_or_names_the_bad_row() {
    let engine = Engine::new(1, Isa::best(), &|| false);
    let tidied = |n_terms| {
        let (offsets, terms) = (Indices::I32(&[0, 0, 4]), Indices::I32(&[2, 0, 2, 1]));
        let values = Values::F32(&[1.0, 5.0, 2.0, 0.0]);
        tidy(&engine, &Counts::new(offsets, terms, values, n_terms, ORIGIN)?)
    };
    let expected = Csr { offsets: vec![0, 0, 2], terms: vec![0, 2], values: vec![5.0, 3.0] };
    assert_eq!(tidied(3), Ok(expected));
    assert_eq!(tidied(2), Err(Error::TermId { name: "counts".into(), row: 11, id: 2, n_terms: 2 }));
}

#[test]
fn a_bad_row_is_named_by_its_listed_id() {
    let engine = Engine::new(1, Isa::best(), &|| false);
    let origin = Origin { name: "counts", rows: RowIds::Listed(&[7, 3]) };
    let (offsets, terms) = (Indices::I32(&[0, 1, 2]), Indices::I32(&[0, 0]));
    let counts = Counts::new(offsets, terms, Values::I32(&[1, 1]), 1, origin).unwrap();
    let (theta, phi) = (ndarray::array![[1.0], [2.0]], ndarray::array![[1.0]]);
    let topics = Topics::new(&engine, Matrix::Dense(Dense::F64(phi.view()))).unwrap();
    let found = score(&engine, &topics, &counts, Matrix::Dense(Dense::F64(theta.view())));
    assert_eq!(found, Err(Error::RowSum { name: "theta", row: 3, sum: 2.0 }));
}
