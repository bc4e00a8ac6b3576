//! How the tokens of each entry are divided among the topics, and the sums of those tokens.

use super::entries::Corpus;
use super::lanes::{ByTopic, Lanes, MOST_TOPICS, Topic, vacant};
use crate::running::room;
use crate::running::simd::prefetch;
use crate::{Counts, Csr, Engine, Error, Result, Sparse};

/// A pass prefetches from the other order this many entries ahead.
pub(super) const AHEAD: usize = 24;

pub(super) struct State<const L: usize> {
    pub corpus: Corpus,
    pub shares: Shares<L>,
    /// Scratch space for the values that the pass over the terms gives to the pass over the
    /// documents.
    pub elsewhere: Vec<Lanes<L>>,
}

pub(super) struct Shares<const L: usize> {
    pub n_topics: usize,
    /// For each document, the topic of each lane.
    pub topics: Vec<[Topic; L]>,
    /// For each document, its tokens in each lane.
    pub sums: Vec<Lanes<L>>,
    /// The same for each entry, in the order by document.
    pub tokens: Vec<Lanes<L>>,
}

impl<const L: usize> State<L> {
    pub fn new(engine: &Engine, counts: &Counts, theta: Sparse) -> Result<Self> {
        let (n_documents, n_topics) = theta.shape();
        counts.check_shapes(theta.shape(), (n_topics, counts.n_terms))?;
        require_few_enough(n_topics)?;
        let corpus = Corpus::new(engine, counts)?;
        let mut topics = room::filled(vacant(), n_documents);
        let mut sums = room::filled(Lanes::ZERO, n_documents);
        let (mut tokens, mut ranked) = (room::for_scattered_reads(corpus.counts.len()), Vec::new());
        for (row, (columns, values)) in theta.rows().enumerate() {
            if row % 256 == 0 {
                engine.checkpoint()?;
            }
            ranked.clear();
            ranked.extend(columns.iter().zip(values));
            ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
            let mut shares = Lanes::ZERO;
            for (lane, &(&topic, &share)) in ranked.iter().take(L).enumerate() {
                (topics[row][lane], shares.0[lane]) = (topic as Topic, share as f32);
            }
            let (total, counts) = (shares.sum(), &corpus.counts[corpus.documents.span(row)]);
            if !(total.is_normal() || counts.is_empty()) {
                return Err(Error::NoTopics { row });
            }
            for &count in counts {
                let divided = shares * (count / total);
                sums[row] = sums[row] + divided;
                tokens.push(divided);
            }
        }
        let mut elsewhere = room::for_scattered_reads(tokens.len());
        elsewhere.resize(tokens.len(), Lanes::ZERO);
        Ok(Self { corpus, shares: Shares { n_topics, topics, sums, tokens }, elsewhere })
    }
}

pub(super) fn require_few_enough(n_topics: usize) -> Result<()> {
    if (1..=MOST_TOPICS).contains(&n_topics) {
        return Ok(());
    }
    Err(Error::Shape(format!("a fit takes 1 to {MOST_TOPICS} topics, not {n_topics}.")))
}

impl<const L: usize> Shares<L> {
    /// The tokens of each topic.
    pub fn sizes(&self) -> Vec<f64> {
        let mut sizes = vec![0.0; self.n_topics];
        for (topics, sums) in self.topics.iter().zip(&self.sums) {
            for (&topic, tokens) in topics.iter().zip(sums.0) {
                if let Some(size) = sizes.get_mut(usize::from(topic)) {
                    *size += f64::from(tokens);
                }
            }
        }
        sizes
    }

    /// The lanes of a document that hold tokens, each with its topic and those tokens.
    pub fn used(&self, document: usize) -> impl Iterator<Item = (usize, usize, f32)> {
        let lanes = self.topics[document].into_iter().zip(self.sums[document].0).enumerate();
        lanes.filter_map(|(lane, (topic, n))| (n > 0.0).then_some((lane, topic.into(), n)))
    }

    /// Adds a term's tokens in each topic to `totals`.
    #[inline(always)]
    pub fn add_term(&self, corpus: &Corpus, term: usize, totals: &mut ByTopic) {
        let (topics, tokens, all) = (&self.topics[..], &self.tokens[..], &corpus.terms.entries[..]);
        for (at, entry) in corpus.terms.span(term).zip(corpus.terms.row(term)) {
            if let Some(later) = all.get(at + AHEAD) {
                prefetch(tokens, later.twin as usize, 1);
            }
            totals.add(&topics[entry.other as usize], &tokens[entry.twin as usize]);
        }
    }

    /// Removes what [`Self::add_term`] added.
    #[inline(always)]
    pub fn drain_term(
        &self,
        corpus: &Corpus,
        term: usize,
        totals: &mut ByTopic,
        take: impl FnMut(Topic, f32),
    ) {
        let lists = corpus.terms.row(term).iter().map(|entry| self.topics[entry.other as usize]);
        totals.drain(self.n_topics, lists, take);
    }

    /// The tokens as terms × topics, where there are at least `least`.
    pub fn by_term(&self, engine: &Engine, corpus: &Corpus, least: f32) -> Result<Csr<f64>> {
        let mut whole = Csr::default();
        let add_up = |totals: &mut ByTopic, terms| {
            let (mut part, mut row) = (Csr::default(), Vec::new());
            for term in terms {
                self.add_term(corpus, term, totals);
                self.drain_term(corpus, term, totals, |topic, tokens| {
                    row.extend((tokens >= least).then_some((topic.into(), tokens)));
                });
                add_row(&mut part, &mut row);
            }
            Ok(part)
        };
        engine.fold(corpus.terms.tasks.iter().cloned(), add_up, |part| whole.append(part))?;
        Ok(whole)
    }

    pub fn by_document(&self) -> Csr<f64> {
        let (mut whole, mut row) = (Csr::default(), Vec::new());
        for document in 0..self.topics.len() {
            row.extend(self.used(document).map(|(_, topic, tokens)| (topic as u32, tokens)));
            add_row(&mut whole, &mut row);
        }
        whole
    }
}

/// Moves the topics and tokens of `row` to the end of a matrix.
fn add_row(matrix: &mut Csr<f64>, row: &mut Vec<(u32, f32)>) {
    row.sort_unstable_by_key(|&(topic, _)| topic);
    row.drain(..).for_each(|(topic, tokens)| matrix.push(topic, tokens.into()));
    matrix.end_row();
}
