//! Draws documents from a topic model with alias tables, in constant time per token.

use rand::{Rng, RngExt};
use rand_distr::{Distribution, Poisson};

use crate::inputs::block::LIGHT_TASK;
use crate::inputs::dense::DENSE_TASK;
use crate::inputs::distributions::{Shares, TopicRows};
use crate::sampling::alias::AliasTable;
use crate::{Csr, Dense, Engine, Error, Matrix, Result, RowIds, Stream};

/// `n_documents` lengths from a Poisson distribution.
pub fn poisson_lengths(mean: f64, n_documents: usize, seed: u64) -> Result<Vec<u32>> {
    let poisson = Poisson::new(mean).map_err(|error| Error::Shape(format!("length: {error}.")))?;
    let draws = poisson.sample_iter(Stream::Lengths.generator(seed, 0));
    Ok(draws.take(n_documents).map(|length| length as u32).collect())
}

/// Counts for documents of the given `lengths`: for each token a topic from Θ, then a term from Φ.
///
/// With a `concentration` c, each document has word probabilities of its own, from Dirichlet(c θΦ).
pub fn sample(
    engine: &Engine,
    theta: Dense,
    phi: Dense,
    lengths: &[u32],
    concentration: Option<f64>,
    seed: u64,
) -> Result<Csr<i64>> {
    let (n_topics, n_terms) = phi.shape();
    if theta.shape() != (lengths.len(), n_topics) || n_terms > i32::MAX as usize {
        return Err(Error::Shape("theta, phi and lengths disagree in shape.".into()));
    }
    let topic_rows = TopicRows::check(engine, &Matrix::Dense(phi))?;
    let term_tables = term_tables(engine, phi)?;

    let mut cost = 0;
    let mut ends: Vec<usize> = vec![0];
    for (row, &length) in lengths.iter().enumerate() {
        cost += length as usize + n_topics;
        if cost >= LIGHT_TASK || row + 1 == lengths.len() {
            ends.push(row + 1);
            cost = 0;
        }
    }

    let mut whole = Csr::default();
    engine.fold(
        ends.windows(2).map(|pair| pair[0]..pair[1]),
        |(tally, topics, pending): &mut (Tally, AliasTable, Vec<u32>), rows| {
            let mut part = Csr::default();
            let theta = Matrix::Dense(theta);
            let mut reader = Shares::new(theta, &topic_rows, RowIds::StartingAt(0), 0.0);
            let mut shares = vec![0.0; n_topics];
            tally.fit(n_terms);
            for row in rows {
                if lengths[row] > 0 {
                    reader.read(pulp::Scalar, row, 1.0, &mut shares)?;
                    topics.fill(&mut shares, pending);
                    if topics.is_empty() {
                        return Err(Error::NoTopics { row });
                    }
                }
                let mut rng = Stream::Words.generator(seed, row);
                let mut urn = concentration.map(|concentration| Urn {
                    concentration,
                    rng: Stream::Repeats.generator(seed, row),
                    tokens: Vec::with_capacity(lengths[row] as usize),
                });
                // Drawing a run of tokens before counting them lets their cache misses overlap.
                let mut run = [0; 256];
                for drawn in (0..lengths[row] as usize).step_by(run.len()) {
                    if drawn > 0 && drawn % (1 << 20) == 0 {
                        engine.checkpoint()?;
                    }
                    let run = &mut run[..(lengths[row] as usize - drawn).min(256)];
                    run.fill_with(|| topics.draw(rng.next_u64()));
                    for token in &mut *run {
                        *token = term_tables[*token as usize].draw(rng.next_u64());
                    }
                    if let Some(urn) = &mut urn {
                        urn.repeat(run);
                    }
                    tally.add(run);
                }
                tally.move_to(&mut part);
            }
            Ok(part)
        },
        |part| whole.append(part),
    )?;
    Ok(whole)
}

fn term_tables(engine: &Engine, phi: Dense) -> Result<Vec<AliasTable>> {
    let (n_topics, n_terms) = phi.shape();
    let mut tables: Vec<_> = (0..n_topics).map(|_| AliasTable::default()).collect();
    let per_task = (DENSE_TASK / 16).div_ceil(n_terms);
    let tasks = tables.chunks_mut(per_task).zip((0..).step_by(per_task));
    engine.for_each(tasks, |(weights, pending): &mut (Vec<f64>, Vec<u32>), (tables, first)| {
        weights.resize(n_terms, 0.0);
        for (table, topic) in tables.iter_mut().zip(first..) {
            phi.read(topic, 0..n_terms, weights);
            table.fill(weights, pending);
        }
        Ok(())
    })?;
    Ok(tables)
}

/// Pólya's urn, which draws from a document's own Dirichlet distribution without forming it.
struct Urn<R> {
    concentration: f64,
    rng: R,
    tokens: Vec<u32>,
}

impl<R: Rng> Urn<R> {
    /// Replaces token i of the document by an earlier one, with the probability i / (c + i).
    fn repeat(&mut self, fresh: &mut [u32]) {
        for token in fresh {
            let ball = self.rng.random::<f64>() * (self.concentration + self.tokens.len() as f64);
            *token = *self.tokens.get(ball as usize).unwrap_or(token);
            self.tokens.push(*token);
        }
    }
}

/// The counts of the document being drawn.
///
/// Two levels of bits mark the terms seen, so they come out in order without a sort, and without
/// a sweep over the whole vocabulary.
#[derive(Default)]
struct Tally {
    counts: Vec<u32>,
    seen: Vec<u64>,
    seen_words: Vec<u64>,
}

impl Tally {
    fn fit(&mut self, n_terms: usize) {
        self.counts.resize(n_terms, 0);
        self.seen.resize(n_terms.div_ceil(64), 0);
        self.seen_words.resize(n_terms.div_ceil(64 * 64), 0);
    }

    fn add(&mut self, terms: &[u32]) {
        for &term in terms {
            let term = term as usize;
            self.counts[term] += 1;
            self.seen[term / 64] |= 1 << (term % 64);
            self.seen_words[term / (64 * 64)] |= 1 << (term / 64 % 64);
        }
    }

    fn move_to(&mut self, rows: &mut Csr<i64>) {
        for (group, words) in self.seen_words.iter_mut().enumerate() {
            for word in take_bits(words, group) {
                for term in take_bits(&mut self.seen[word], word) {
                    rows.push(term as u32, std::mem::take(&mut self.counts[term]).into());
                }
            }
        }
        rows.end_row();
    }
}

/// Clears the `index`th word of a bit set, and yields the positions of the bits that it had.
fn take_bits(word: &mut u64, index: usize) -> impl Iterator<Item = usize> + use<> {
    let mut bits = std::mem::take(word);
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| 64 * index + bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
