//! Validates rows of Θ and Φ. Each row must be a distribution or all zero.

use pulp::Simd;

use crate::inputs::dense::DENSE_TASK;
use crate::inputs::mixture::Mixture;
use crate::running::simd::{Real, dispatch, prefetch, vectors_mut};
use crate::{Dense, Engine, Error, Matrix, Result, RowIds, Sparse};

/// The factor that makes a row of probabilities sum to one; zero for a row of zeros.
#[inline(always)]
fn normalising_factor<S: Simd>(
    simd: S,
    values: &[f64],
    name: &'static str,
    row: usize,
) -> Result<f64> {
    let (whole, rest) = S::as_simd_f64s(values);
    let mut sum = nan_if_negative(simd, simd.partial_load_f64s(rest));
    for &value in whole {
        sum = simd.add_f64s(sum, nan_if_negative(simd, value));
    }
    let sum = simd.reduce_sum_f64s(sum);
    if is_near_one(sum) { Ok(sum.recip()) } else { examine_odd_row(values, sum, name, row) }
}

/// The normalising factor of a sparse row.
#[inline(always)]
fn sparse_factor<S: Simd>(
    simd: S,
    (columns, values): (&[u32], &[f64]),
    name: &'static str,
    row: usize,
) -> Result<f64> {
    let mut factor = normalising_factor(simd, values, name, row);
    if let Err(Error::Probability { column, .. }) = &mut factor {
        *column = columns[*column] as usize;
    }
    factor
}

/// Turns a negative value into NaN, so that a sum reveals it.
#[inline(always)]
fn nan_if_negative<S: Simd>(simd: S, value: S::f64s) -> S::f64s {
    let is_negative = simd.less_than_f64s(value, simd.splat_f64s(0.0));
    simd.select_f64s(is_negative, simd.splat_f64s(f64::NAN), value)
}

#[inline(always)]
fn is_near_one(sum: f64) -> bool {
    // The slack accepts a row that is off by exactly 1%, up to rounding.
    (sum - 1.0).abs() <= 0.01 + 1e-9
}

#[cold]
fn examine_odd_row(values: &[f64], sum: f64, name: &'static str, row: usize) -> Result<f64> {
    match values.iter().position(|value| !(0.0..f64::INFINITY).contains(value)) {
        Some(column) => Err(Error::Probability { name, row, column, value: values[column] }),
        None if sum == 0.0 => Ok(0.0),
        None => Err(Error::RowSum { name, row, sum }),
    }
}

/// What checking Φ yields: how to normalise its rows, and which of them no document may use.
pub(crate) struct TopicRows {
    pub factors: Vec<f64>,
    dead: Vec<usize>,
}

impl TopicRows {
    pub fn check(engine: &Engine, phi: &Matrix) -> Result<Self> {
        let (n_topics, n_terms) = phi.shape();
        if n_topics == 0 || n_terms == 0 {
            return Err(Error::Shape("phi needs at least one topic and one term.".into()));
        }
        let mut factors = vec![0.0; n_topics];
        let per_task = DENSE_TASK.div_ceil(n_terms);
        let tasks = factors.chunks_mut(per_task).zip((0..).step_by(per_task));
        engine.for_each(tasks, |spare: &mut Vec<f64>, (factors, first)| {
            for (factor, topic) in factors.iter_mut().zip(first..) {
                *factor = dispatch!(engine.isa, |simd| match phi {
                    Matrix::Dense(phi) => {
                        normalising_factor(simd, phi.row(topic, spare), "phi", topic)
                    }
                    Matrix::Sparse(phi) => sparse_factor(simd, phi.row(topic), "phi", topic),
                })?;
            }
            Ok(())
        })?;
        let dead = (0..n_topics).filter(|&topic| factors[topic] == 0.0).collect();
        Ok(Self { factors, dead })
    }
}

/// Reads rows of Θ, checked and normalised.
pub(crate) struct Shares<'t, 'p> {
    theta: Matrix<'t>,
    topics: &'p TopicRows,
    ids: RowIds<'p>,
    /// Shares below this become zero, because arithmetic on denormal numbers is slow.
    floor: f64,
    spare: Vec<f64>,
    /// How many of the rows read were all zero.
    pub n_zero_rows: usize,
}

impl<'t, 'p> Shares<'t, 'p> {
    pub fn new(theta: Matrix<'t>, topics: &'p TopicRows, ids: RowIds<'p>, floor: f64) -> Self {
        Self { theta, topics, ids, floor, spare: Vec::new(), n_zero_rows: 0 }
    }

    /// Writes a row, scaled to sum to `total`, to the cache lines of `target`, padded with zeros.
    #[inline(always)]
    pub fn read<S: Simd>(
        &mut self,
        simd: S,
        row: usize,
        total: f64,
        target: &mut [f64],
    ) -> Result<()> {
        match self.theta {
            Matrix::Dense(theta) => self.read_dense(simd, theta, row, total, target),
            Matrix::Sparse(theta) => {
                target.fill(0.0);
                self.read_sparse(simd, theta, row, total, |topic, share| {
                    target[topic as usize] = share;
                })
            }
        }
    }

    /// Reads a row like `read`, and also finds the topics above its smallest share.
    #[inline(always)]
    pub fn read_mixture<S: Simd>(
        &mut self,
        simd: S,
        row: usize,
        total: f64,
        target: &mut Mixture,
    ) -> Result<()> {
        let n_topics = self.topics.factors.len();
        let stride = n_topics.next_multiple_of(f64::LINE);
        match self.theta {
            Matrix::Dense(theta) => {
                self.read_dense(simd, theta, row, total, target.shares.reuse(stride))?;
                target.survey(simd, n_topics);
                Ok(())
            }
            Matrix::Sparse(theta) => {
                target.clear(stride);
                self.read_sparse(simd, theta, row, total, |topic, share| {
                    target.shares[topic as usize] = share;
                    target.above.push(topic);
                })
            }
        }
    }

    #[inline(always)]
    fn read_sparse<S: Simd>(
        &mut self,
        simd: S,
        theta: Sparse,
        row: usize,
        total: f64,
        mut take: impl FnMut(u32, f64),
    ) -> Result<()> {
        let (entries, row) = (theta.row(row), self.ids.get(row));
        let factor = sparse_factor(simd, entries, "theta", row)?;
        self.n_zero_rows += usize::from(factor == 0.0);
        for (&topic, &share) in entries.0.iter().zip(entries.1).filter(|(_, share)| **share > 0.0) {
            if self.topics.factors[topic as usize] == 0.0 {
                return Err(Error::DeadTopic { topic: topic as usize, row });
            }
            if share >= self.floor {
                take(topic, share * (factor * total));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn read_dense<S: Simd>(
        &mut self,
        simd: S,
        theta: Dense,
        row: usize,
        total: f64,
        target: &mut [f64],
    ) -> Result<()> {
        let shares = theta.row(row, &mut self.spare);
        // Prefetch the next rows, which the products between blocks have evicted from the cache.
        prefetch(shares, 256, shares.len());
        let row = self.ids.get(row);
        let factor = normalising_factor(simd, shares, "theta", row)?;
        self.n_zero_rows += usize::from(factor == 0.0);
        if let Some(&topic) = self.topics.dead.iter().find(|&&topic| shares[topic] > 0.0) {
            return Err(Error::DeadTopic { topic, row });
        }

        let (zero, floor) = (simd.splat_f64s(0.0), simd.splat_f64s(self.floor));
        let factor = simd.splat_f64s(factor * total);
        let (whole, rest) = S::as_simd_f64s(shares);
        let mut after = simd.partial_load_f64s(rest);
        for (at, target) in vectors_mut::<S, f64>(target).iter_mut().enumerate() {
            let share =
                if at < whole.len() { whole[at] } else { std::mem::replace(&mut after, zero) };
            *target = simd
                .mul_f64s(simd.select_f64s(simd.less_than_f64s(share, floor), zero, share), factor);
        }
        Ok(())
    }
}
