//! Draws documents from a topic model, in constant time a token, with alias tables.

use rand_distr::weighted::WeightedAliasIndex;
use rand_distr::{Distribution, Poisson};

use crate::block::LIGHT_TASK;
use crate::dense::{DENSE_TASK, Shares, TopicRows};
use crate::{Csr, Dense, Engine, Error, Result, Stream};

/// `None` stands for a row of zeros.
type Table = Option<WeightedAliasIndex<f64>>;

/// `n_documents` lengths from a Poisson distribution.
pub fn poisson_lengths(mean: f64, n_documents: usize, seed: u64) -> Result<Vec<u32>> {
    let poisson = Poisson::new(mean).map_err(|error| Error::Shape(format!("length: {error}.")))?;
    let draws = poisson.sample_iter(Stream::Lengths.generator(seed, 0));
    Ok(draws.take(n_documents).map(|length| length as u32).collect())
}

/// Counts for documents of the given `lengths`: for each token a topic from Θ, then a term from Φ.
pub fn sample(
    engine: &Engine,
    theta: Dense,
    phi: Dense,
    lengths: &[u32],
    seed: u64,
) -> Result<Csr<i64>> {
    let (n_topics, n_terms) = phi.shape();
    if theta.shape() != (lengths.len(), n_topics) || n_terms > i32::MAX as usize {
        return Err(Error::Shape("theta, phi and lengths disagree in shape.".into()));
    }
    let topic_rows = TopicRows::check(engine, &phi)?;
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
        |tally: &mut Tally, rows| {
            let mut part = Csr::default();
            let mut reader = Shares::new(theta, &topic_rows, 0, 0.0);
            let mut shares = vec![0.0; n_topics];
            tally.counts.resize(n_terms, 0);
            for row in rows {
                if lengths[row] > 0 {
                    reader.read(pulp::Scalar, row, 1.0, &mut shares)?;
                    let topics = WeightedAliasIndex::new(shares.clone())
                        .map_err(|_| Error::NoTopics { row })?;
                    let mut rng = Stream::Words.generator(seed, row);
                    for token in 1..=lengths[row] {
                        let topic = topics.sample(&mut rng);
                        let terms =
                            term_tables[topic].as_ref().ok_or(Error::DeadTopic { topic, row })?;
                        tally.add(terms.sample(&mut rng));
                        if token % (1 << 20) == 0 {
                            engine.checkpoint()?;
                        }
                    }
                }
                tally.move_to(&mut part);
            }
            Ok(part)
        },
        |part| whole.append(part),
    )?;
    Ok(whole)
}

fn term_tables(engine: &Engine, phi: Dense) -> Result<Vec<Table>> {
    let (n_topics, n_terms) = phi.shape();
    let table = |topic| {
        let mut weights = vec![0.0; n_terms];
        phi.read(topic, 0..n_terms, &mut weights);
        WeightedAliasIndex::new(weights).ok()
    };
    let per_task = (DENSE_TASK / 4).div_ceil(n_terms);
    let mut tables = Vec::with_capacity(n_topics);
    engine.fold(
        (0..n_topics).step_by(per_task),
        |(): &mut (), first| Ok((first..n_topics.min(first + per_task)).map(table).collect()),
        |part: Vec<Table>| tables.extend(part),
    )?;
    Ok(tables)
}

/// The counts of the document being drawn. Clearing it costs only what was added.
#[derive(Default)]
struct Tally {
    counts: Vec<u32>,
    seen: Vec<u32>,
}

impl Tally {
    fn add(&mut self, term: usize) {
        if self.counts[term] == 0 {
            self.seen.push(term as u32);
        }
        self.counts[term] += 1;
    }

    fn move_to(&mut self, rows: &mut Csr<i64>) {
        self.seen.sort_unstable();
        for term in self.seen.drain(..) {
            rows.push(term, std::mem::take(&mut self.counts[term as usize]).into());
        }
        rows.end_row();
    }
}
