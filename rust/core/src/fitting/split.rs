//! Splits every topic in two, by the sign of the first principal component of its documents.
//!
//! A document is represented by the topic's part of its counts, as square roots times idf, at unit
//! length. Its weight is its share of the topic.

use rand::RngExt;

use super::entries::Corpus;
use super::lanes::Topic;
use super::state::{Shares, State, require_few_enough};
use crate::running::room;
use crate::{Engine, Result, Stream};

/// Smaller shares of a document, and fewer tokens of an entry, would hardly move the component.
const LEAST_SHARE: f32 = 0.05;
const LEAST_TOKENS: f32 = 0.2;
/// The sweeps that follow correct a rough split, so the power method need not converge.
const N_ITERATIONS: usize = 16;

/// A document that has a topic.
#[derive(Clone, Copy)]
struct Member {
    document: usize,
    lane: usize,
    share: f32,
}

/// The members of one topic, as sparse rows of terms with their values.
#[derive(Default)]
struct Vectors {
    bounds: Vec<usize>,
    cells: Vec<(u32, f32)>,
    /// Scratch space for the component, which is all zeros between two iterations.
    direction: Vec<f32>,
}

pub(super) fn split<const L: usize>(
    engine: &Engine,
    state: &mut State<L>,
    seed: u64,
) -> Result<()> {
    let State { corpus, shares, .. } = state;
    require_few_enough(2 * shares.n_topics)?;
    let mut members = vec![Vec::new(); shares.n_topics];
    for (document, sums) in shares.sums.iter().enumerate() {
        for (lane, topic, tokens) in shares.used(document) {
            let share = tokens / sums.sum();
            if share >= LEAST_SHARE {
                room::push(&mut members[topic], Member { document, lane, share });
            }
        }
    }
    let mut idf = room::filled(0.0, corpus.terms.n_rows());
    for (term, idf) in idf.iter_mut().enumerate() {
        let n_having = corpus.terms.span(term).len();
        *idf = libm::logf((1 + shares.sums.len()) as f32 / n_having.max(1) as f32);
    }

    let mut leaving = Vec::new();
    let divide = |vectors: &mut Vectors, (topic, mut members): (usize, Vec<Member>)| {
        vectors.fill(corpus, shares, &members, &idf);
        let mut random = Stream::Directions.generator(seed, topic);
        let mut scores: Vec<f32> = members.iter().map(|_| random.random()).collect();
        standardize(&mut scores, &members);
        for _ in 0..N_ITERATIONS {
            engine.checkpoint()?;
            vectors.iterate(&mut scores, &members);
        }
        let mut scores = scores.into_iter();
        members.retain(|_| scores.next() > Some(0.0));
        Ok(members)
    };
    engine
        .fold(members.into_iter().enumerate(), divide, |part| room::append(&mut leaving, part))?;
    for Member { document, lane, .. } in leaving {
        shares.topics[document][lane] += shares.n_topics as Topic;
    }
    shares.n_topics *= 2;
    Ok(())
}

impl Vectors {
    fn fill<const L: usize>(
        &mut self,
        corpus: &Corpus,
        shares: &Shares<L>,
        members: &[Member],
        idf: &[f32],
    ) {
        let Self { bounds, cells, direction } = self;
        room::reserve(direction, idf.len());
        direction.resize(idf.len(), 0.0);
        *bounds = vec![0];
        cells.clear();
        for &Member { document, lane, .. } in members {
            let (span, start) = (corpus.documents.span(document), cells.len());
            room::reserve(cells, start + span.len());
            cells.resize(start + span.len(), (0, 0.0));
            // Every entry is written and only some are kept, because a branch here would be
            // unpredictable.
            let mut end = start;
            for (entry, tokens) in corpus.documents.row(document).iter().zip(&shares.tokens[span]) {
                cells[end] = (entry.other, tokens.0[lane]);
                end += usize::from(tokens.0[lane] >= LEAST_TOKENS);
            }
            cells.truncate(end);
            let row = &mut cells[start..];
            row.iter_mut().for_each(|(term, value)| *value = value.sqrt() * idf[*term as usize]);
            let norm = row.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
            row.iter_mut().for_each(|(_, value)| *value /= norm.max(f32::MIN_POSITIVE));
            room::push(bounds, end);
        }
    }

    /// Takes one step of the power method. With centred scores, the vectors need no centring.
    fn iterate(&mut self, scores: &mut [f32], members: &[Member]) {
        let Self { bounds, cells, direction } = self;
        let rows = || bounds.windows(2).map(|pair| &cells[pair[0]..pair[1]]);
        for ((row, score), member) in rows().zip(&*scores).zip(members) {
            let weight = score * member.share;
            row.iter().for_each(|&(term, value)| direction[term as usize] += weight * value);
        }
        for (row, score) in rows().zip(&mut *scores) {
            *score = row.iter().map(|&(term, value)| value * direction[term as usize]).sum();
        }
        if 8 * cells.len() > direction.len() {
            direction.fill(0.0);
        } else {
            cells.iter().for_each(|&(term, _)| direction[term as usize] = 0.0);
        }
        standardize(scores, members);
    }
}

/// Scales the scores to a weighted mean of zero and a largest absolute value of one.
fn standardize(scores: &mut [f32], members: &[Member]) {
    let sum: f32 = scores.iter().zip(members).map(|(score, member)| score * member.share).sum();
    let mean = sum / members.iter().map(|member| member.share).sum::<f32>();
    let largest = scores.iter().map(|score| (score - mean).abs()).fold(f32::MIN_POSITIVE, f32::max);
    scores.iter_mut().for_each(|score| *score = (*score - mean) / largest);
}
