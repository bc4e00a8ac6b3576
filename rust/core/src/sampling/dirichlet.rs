//! Dirichlet draws that stay valid for very small shapes.
//!
//! A Gamma(a) variate is Gamma(a + 1) · exp(−E/a), with E exponential. For small a the second
//! factor underflows, so it is kept as a logarithm until the row's largest is subtracted.

use rand_distr::{Distribution, Exp1, Gamma};

use crate::running::room;
use crate::{Engine, Error, Result, Stream};

/// `n_rows` draws from Dirichlet(`shapes`), row-major.
pub fn dirichlet(
    engine: &Engine,
    shapes: &[f64],
    n_rows: usize,
    seed: u64,
    stream: Stream,
) -> Result<Vec<f64>> {
    let invalid = || Error::Shape("Dirichlet shapes must lie between 1e-200 and 1e200.".into());
    if shapes.is_empty() || !shapes.iter().all(|shape| (1e-200..=1e200).contains(shape)) {
        return Err(invalid());
    }
    let gammas = shapes.iter().map(|shape| Gamma::new(shape + 1.0, 1.0).map_err(|_| invalid()));
    let gammas: Vec<Gamma<f64>> = gammas.collect::<Result<_>>()?;

    let mut draws = room::filled(0.0, n_rows * shapes.len());
    let per_task = (1usize << 14).div_ceil(shapes.len());
    let tasks = draws.chunks_mut(per_task * shapes.len()).zip((0..).step_by(per_task));
    engine.for_each(tasks, |(): &mut (), (rows, first)| {
        for (values, row) in rows.chunks_exact_mut(shapes.len()).zip(first..) {
            let mut rng = stream.generator(seed, row);
            let mut largest = f64::NEG_INFINITY;
            for (log, shape) in values.iter_mut().zip(shapes) {
                let exponential: f64 = Exp1.sample(&mut rng);
                *log = -exponential / shape;
                largest = largest.max(*log);
            }
            for (value, gamma) in values.iter_mut().zip(&gammas) {
                // Values that would be denormal, or nearly so, are left at zero.
                let log = *value - largest;
                *value = if log < -650.0 { 0.0 } else { gamma.sample(&mut rng) * log.exp() };
            }
            let scale = values.iter().sum::<f64>().recip();
            values.iter_mut().for_each(|value| *value *= scale);
        }
        Ok(())
    })?;
    Ok(draws)
}
