//! The studentised bootstrap of a ratio of two sums, for many groups of one size at once.
//!
//! A resample is stored as the number of times that it drew each document. The loops therefore run
//! over resamples and vectorise, and the many equal resamples of a small group are computed once.

use crate::running::room;
use crate::running::simd::dispatch;
use crate::{Engine, Error, Result};

/// The resamples that are worked on at a time, in registers.
const LANES: usize = 16;
/// The products of a document and a resample in a task.
const TASK_WORK: usize = 1 << 20;
/// A resample of a single document has only rounding error, and so gives no bound.
const LEAST_ERROR: f64 = 1e-9;

/// The terms of the two sums, for one document.
pub type Parts = [f64; 2];

/// For each group, the pivots that have `n_beyond` others below them and above them.
///
/// `documents` has one group after another, and `estimates` the ratio of each with its standard
/// error. `draws` has one resample after another, as places within a group.
pub fn pivot_bounds(
    engine: &Engine,
    documents: &[Parts],
    estimates: &[[f64; 2]],
    draws: &[i64],
    n_beyond: usize,
) -> Result<Vec<[f64; 2]>> {
    let size = documents.len() / estimates.len().max(1);
    let are_places = draws.iter().all(|&place| (0..size as i64).contains(&place));
    if !(2..=u16::MAX.into()).contains(&size) || !are_places || draws.len() / size <= n_beyond {
        return Err(Error::Shape("the resamples do not fit the groups.".into()));
    }
    let resamples = Resamples::new(draws, size);
    let n_in_task = TASK_WORK / (resamples.times.len() * LANES) + 1;
    let mut bounds = room::filled([0.0; 2], estimates.len());
    let groups = documents.chunks(n_in_task * size).zip(estimates.chunks(n_in_task));
    engine.for_each(
        groups.zip(bounds.chunks_mut(n_in_task)),
        |(pivots, tail): &mut (Vec<f64>, Tail), ((documents, estimates), bounds)| {
            for ((group, &estimate), bounds) in documents.chunks(size).zip(estimates).zip(bounds) {
                *bounds = dispatch!(engine.isa, |_simd| {
                    resamples.pivots(group, estimate, pivots);
                    let low = tail.end(pivots, &resamples.repeats, n_beyond);
                    pivots.iter_mut().for_each(|pivot| *pivot = -*pivot);
                    [low, -tail.end(pivots, &resamples.repeats, n_beyond)]
                });
            }
            Ok(())
        },
    )?;
    Ok(bounds)
}

/// The distinct resamples.
struct Resamples {
    /// For each run of resamples and each document, how often each of the run drew it.
    times: Vec<[u16; LANES]>,
    /// The number of equal resamples that each one represents.
    repeats: Vec<usize>,
}

impl Resamples {
    fn new(draws: &[i64], size: usize) -> Self {
        let mut tallies = room::filled(0_u16, draws.len());
        for (tally, places) in tallies.chunks_exact_mut(size).zip(draws.chunks_exact(size)) {
            places.iter().for_each(|&place| tally[place as usize] += 1);
        }
        let mut sorted: Vec<&[u16]> = tallies.chunks_exact(size).collect();
        sorted.sort_unstable();
        let distinct: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();

        let mut times = room::filled([0; LANES], distinct.len().div_ceil(LANES) * size);
        for (run, times) in distinct.chunks(LANES).zip(times.chunks_exact_mut(size)) {
            for (lane, equals) in run.iter().enumerate() {
                times.iter_mut().zip(equals[0]).for_each(|(times, &n)| times[lane] = n);
            }
        }
        Self { times, repeats: distinct.iter().map(|equals| equals.len()).collect() }
    }

    /// How far each resample's ratio is from the group's, in its own standard errors.
    #[inline(always)]
    fn pivots(&self, group: &[Parts], [ratio, error]: [f64; 2], pivots: &mut Vec<f64>) {
        pivots.clear();
        for times in self.times.chunks_exact(group.len()) {
            let (ratios, errors) = jackknife(group, times);
            let mut values = [0.0; LANES];
            for lane in 0..LANES {
                let own_error = if errors[lane] < LEAST_ERROR * error { 0.0 } else { errors[lane] };
                let pivot = (ratios[lane] - ratio) / own_error;
                values[lane] = if pivot.is_nan() { 0.0 } else { pivot };
            }
            pivots.extend(values);
        }
        pivots.truncate(self.repeats.len());
    }
}

/// The ratio of each of a run of resamples, and its standard error from leaving out each draw.
#[inline(always)]
fn jackknife(group: &[Parts], times: &[[u16; LANES]]) -> ([f64; LANES], [f64; LANES]) {
    let [mut ratios, mut totals, mut shifts, mut squares, mut errors] = [[0.0; LANES]; 5];
    for (&[numerator, denominator], times) in group.iter().zip(times) {
        for lane in 0..LANES {
            ratios[lane] += f64::from(times[lane]) * numerator;
            totals[lane] += f64::from(times[lane]) * denominator;
        }
    }
    for lane in 0..LANES {
        ratios[lane] /= totals[lane];
    }
    for (&[numerator, denominator], times) in group.iter().zip(times) {
        for lane in 0..LANES {
            let n_times = f64::from(times[lane]);
            let others = if n_times > 0.0 { totals[lane] - denominator } else { 1.0 };
            let shift = (numerator - ratios[lane] * denominator) / others;
            shifts[lane] += n_times * shift;
            squares[lane] += n_times * shift * shift;
        }
    }
    // The shifts have both signs, so their mean is small, and little cancels.
    let size = group.len() as f64;
    for lane in 0..LANES {
        let spread = squares[lane] - shifts[lane] * shifts[lane] * size.recip();
        errors[lane] = (spread.abs() * ((size - 1.0) / size)).sqrt();
    }
    (ratios, errors)
}

/// The memory for finding the low end of many values, without sorting them all.
#[derive(Default)]
struct Tail {
    minima: Vec<f64>,
    candidates: Vec<(f64, usize)>,
}

impl Tail {
    /// Returns the value that has `n_below` others below it, counting each value's repeats.
    #[inline(always)]
    fn end(&mut self, values: &[f64], repeats: &[usize], n_below: usize) -> f64 {
        // The minima of twice as many sets give a bound that few other values fall within.
        self.minima.clear();
        self.minima.resize((2 * n_below + 1).next_multiple_of(LANES), f64::INFINITY);
        for run in values.chunks(self.minima.len()) {
            self.minima.iter_mut().zip(run).for_each(|(least, value)| *least = least.min(*value));
        }
        let bound = *self.minima.select_nth_unstable_by(n_below, f64::total_cmp).1;

        self.candidates.clear();
        let all = values.iter().copied().zip(repeats.iter().copied());
        self.candidates.extend(all.filter(|&(value, _)| value <= bound));
        self.candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut n_passed = 0;
        let found = self.candidates.iter().find(|(_, repeats)| {
            n_passed += repeats;
            n_passed > n_below
        });
        found.map_or(bound, |&(value, _)| value)
    }
}
