//! Φ as a floor for each topic, plus a list for each term of the topics that exceed their floor.
//!
//! A clustering has floors of zero, and a Gibbs sampler has floors from its prior. Either way, most
//! terms have only a few topics. Frequent terms that have many topics are kept as whole rows.

use crate::inputs::dense::DENSE_TASK;
use crate::inputs::term_major::{Source, TILE_TERMS};
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{Real, dispatch, least};
use crate::{Dense, Engine, Matrix, Result, Sparse};

/// A term gets a whole row if it has more than one in this many topics.
const WHOLE_ROW: usize = 6;
/// Lists are padded with zeros to a multiple of this, which makes loop exits more predictable.
pub(crate) const BUNDLE: usize = 4;
/// This many topics are sampled to choose the layout of a dense Φ.
const N_SAMPLED: usize = 16;

pub(crate) struct TermLists {
    pub n_topics: usize,
    /// The number of topics, padded to whole cache lines.
    pub stride: usize,
    /// Padded, or empty if all are zero.
    pub floors: Buffer<f64>,
    places: Vec<Place>,
    listed: Vec<Weight>,
    rows: Buffer<f64>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Weight {
    pub topic: u32,
    pub above_floor: f64,
}

#[derive(Clone, Copy)]
enum Place {
    Listed { start: usize, len: u32 },
    Row(usize),
}

/// A term's values above the floors.
pub(crate) enum Term<'a> {
    Listed(&'a [Weight]),
    Row(&'a [f64]),
}

/// The layout in which a Φ is fastest to read.
pub(crate) enum Suited<'m, 'f> {
    Lists(TermLists),
    Rows(Source<'m, 'f>),
}

impl<'m, 'f> Suited<'m, 'f> {
    /// `factors` and `floor` are those of a [`Source`].
    pub fn to(engine: &Engine, phi: Matrix<'m>, factors: &'f [f64], floor: f64) -> Result<Self> {
        Ok(match phi {
            Matrix::Sparse(matrix) => Self::Lists(TermLists::of_sparse(matrix, factors, floor)),
            Matrix::Dense(matrix) if has_short_lists(engine, matrix) => {
                Self::Lists(TermLists::of_dense(engine, &Source { matrix, factors, floor })?)
            }
            Matrix::Dense(matrix) => Self::Rows(Source { matrix, factors, floor }),
        })
    }
}

impl TermLists {
    /// Each topic is multiplied by its factor, and values below `floor` are left out.
    pub fn of_sparse(phi: Sparse, factors: &[f64], floor: f64) -> Self {
        let (n_topics, n_terms) = phi.shape();
        let entries = || {
            let by_topic = (0..).zip(phi.rows()).flat_map(|(topic, (terms, values))| {
                terms.iter().zip(values).map(move |(&term, &value)| (topic, term as usize, value))
            });
            by_topic.filter(|&(_, _, value)| value > 0.0 && value >= floor)
        };
        let mut lengths = room::filled(0, n_terms);
        entries().for_each(|(_, term, _)| lengths[term] += 1);
        let mut lists = Self::with_room(n_topics, &lengths, Buffer::default());
        lengths.fill(0);
        entries().for_each(|(topic, term, value)| {
            lists.put(term, lengths[term], topic, value * factors[topic as usize]);
            lengths[term] += 1;
        });
        lists
    }

    fn of_dense(engine: &Engine, phi: &Source) -> Result<Self> {
        let (n_topics, n_terms) = phi.matrix.shape();
        let stride = n_topics.next_multiple_of(f64::LINE);
        let per_task = DENSE_TASK.div_ceil(4 * n_terms);
        let mut floors = Buffer::zeros(stride);
        let tasks = floors[..n_topics].chunks_mut(per_task).zip((0..).step_by(per_task));
        engine.for_each(tasks, |spare: &mut Vec<f64>, (floors, first)| {
            for (floor, topic) in floors.iter_mut().zip(first..) {
                let value = dispatch!(engine.isa, |simd| least(simd, phi.matrix.row(topic, spare)));
                *floor = phi.scaled(value, phi.factors[topic]);
            }
            Ok(())
        })?;

        let (mut lengths, mut weights) = (Vec::new(), Vec::new());
        engine.fold(
            (0..n_terms).step_by(TILE_TERMS),
            |tile: &mut Buffer<f64>, first| {
                let terms = first..n_terms.min(first + TILE_TERMS);
                let tile = tile.reuse(terms.len() * stride);
                phi.turn(engine, terms, stride, tile);
                let (mut lengths, mut weights) = (Vec::new(), Vec::new());
                for row in tile.chunks_exact(stride) {
                    let n_before = weights.len();
                    for ((topic, value), floor) in (0..).zip(row).zip(floors.iter()) {
                        if value > floor {
                            room::push(&mut weights, Weight { topic, above_floor: value - floor });
                        }
                    }
                    lengths.push((weights.len() - n_before) as u32);
                }
                Ok((lengths, weights))
            },
            |part| {
                room::append(&mut lengths, part.0);
                room::append(&mut weights, part.1);
            },
        )?;

        let has_floors = floors.iter().any(|&floor| floor > 0.0);
        let floors = if has_floors { floors } else { Buffer::default() };
        let (mut lists, mut weights) =
            (Self::with_room(n_topics, &lengths, floors), weights.iter());
        for (term, &len) in lengths.iter().enumerate() {
            for (at, weight) in (0..len).zip(&mut weights) {
                lists.put(term, at, weight.topic, weight.above_floor);
            }
        }
        Ok(lists)
    }

    fn with_room(n_topics: usize, lengths: &[u32], floors: Buffer<f64>) -> Self {
        let stride = n_topics.next_multiple_of(f64::LINE);
        let (mut places, mut n_listed, mut n_in_rows) = (Vec::new(), 0, 0);
        room::reserve(&mut places, lengths.len());
        for &len in lengths {
            if len as usize * WHOLE_ROW > stride {
                places.push(Place::Row(n_in_rows));
                n_in_rows += stride;
            } else {
                places.push(Place::Listed { start: n_listed, len });
                n_listed += (len as usize).next_multiple_of(BUNDLE);
            }
        }
        let (listed, rows) = (room::filled(Weight::default(), n_listed), Buffer::zeros(n_in_rows));
        Self { n_topics, stride, floors, places, listed, rows }
    }

    fn put(&mut self, term: usize, at: u32, topic: u32, above_floor: f64) {
        match self.places[term] {
            Place::Listed { start, .. } => {
                self.listed[start + at as usize] = Weight { topic, above_floor };
            }
            Place::Row(start) => self.rows[start + topic as usize] = above_floor,
        }
    }

    #[inline(always)]
    pub fn term(&self, term: u32) -> Term<'_> {
        match self.places[term as usize] {
            Place::Listed { start, len } => Term::Listed(&self.listed[start..][..len as usize]),
            Place::Row(start) => Term::Row(&self.rows[start..][..self.stride]),
        }
    }

    /// The list of `term` with its padding; empty if it has a row.
    #[inline(always)]
    pub fn bundles(&self, term: u32) -> &[[Weight; BUNDLE]] {
        match self.places[term as usize] {
            Place::Listed { start, len } => {
                &self.listed[start..].as_chunks().0[..(len as usize).div_ceil(BUNDLE)]
            }
            Place::Row(_) => &[],
        }
    }

    pub fn n_terms(&self) -> usize {
        self.places.len()
    }

    #[inline(always)]
    pub fn floor(&self, topic: usize) -> f64 {
        self.floors.get(topic).copied().unwrap_or(0.0)
    }

    /// Calls `take` with each topic that exceeds its floor in `term`, and with the excess.
    #[inline(always)]
    pub fn for_each_topic(&self, term: u32, mut take: impl FnMut(usize, f64)) {
        match self.term(term) {
            Term::Row(row) => (0..self.n_topics).for_each(|topic| take(topic, row[topic])),
            Term::Listed(weights) => {
                weights.iter().for_each(|weight| take(weight.topic as usize, weight.above_floor));
            }
        }
    }
}

/// Whether a word drawn from one topic exceeds the floors of only a few other topics.
fn has_short_lists(engine: &Engine, phi: Dense) -> bool {
    let (n_topics, n_terms) = phi.shape();
    if n_topics < N_SAMPLED {
        return false;
    }
    let mut spare = Vec::new();
    let (mut n_above, mut masses) = (room::filled(0.0, n_terms), room::filled(0.0, n_terms));
    for sampled in 0..N_SAMPLED {
        dispatch!(engine.isa, |simd| {
            let row = phi.row(sampled * n_topics / N_SAMPLED, &mut spare);
            let floor = least(simd, row);
            for ((n_above, mass), &value) in n_above.iter_mut().zip(&mut masses).zip(row) {
                *n_above += if value > floor { 1.0 } else { 0.0 };
                *mass += value - floor;
            }
        });
    }
    let shared: f64 = masses.iter().zip(&n_above).map(|(mass, n)| mass * (n - 1.0)).sum();
    let share_of_topics = shared / (N_SAMPLED * (N_SAMPLED - 1)) as f64;
    // Measured in units of one topic in a dense row, a list costs 64, plus 6 per topic.
    64.0 + 6.0 * share_of_topics * (n_topics as f64) < n_topics as f64
}
