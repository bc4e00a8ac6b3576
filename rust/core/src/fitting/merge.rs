//! Merges topics greedily, the cheapest pair first.
//!
//! With sizes s, a pair costs ‖√φ_i − √φ_j‖² Σ_d n_d ((θ_dj s_i − θ_di s_j) / (s_i + s_j))², which
//! approximates the loss of likelihood. It is small if the two topics have the same words, if they
//! occur in the same documents, or if one of them is tiny.

use super::entries::Corpus;
use super::lanes::{Topic, vacant};
use super::state::{Shares, State, require_few_enough};
use crate::inputs::id_lists::Lists;
use crate::running::room;
use crate::{Engine, Result};

/// A term with fewer tokens in a topic does not count in the comparison of the topics' words.
const LEAST_TOKENS: f32 = 0.2;

/// The inner products of all pairs of vectors, with one vector for each topic.
struct Products {
    all: Vec<f32>,
    /// A copy of the diagonal, because a search reads it sequentially.
    own: Vec<f32>,
}

impl Products {
    fn new(all: Vec<f32>, n_topics: usize) -> Self {
        Self { own: all.iter().step_by(n_topics + 1).copied().collect(), all }
    }

    fn row(&self, i: usize) -> &[f32] {
        &self.all[i * self.own.len()..][..self.own.len()]
    }

    /// Replaces vector i by a times itself plus b times vector j.
    fn combine(&mut self, (i, a): (usize, f32), (j, b): (usize, f32)) {
        let n = self.own.len();
        self.own[i] = a * a * self.own[i] + b * b * self.own[j] + 2.0 * a * b * self.all[i * n + j];
        for other in 0..n {
            let product = a * self.all[i * n + other] + b * self.all[j * n + other];
            (self.all[i * n + other], self.all[other * n + i]) = (product, product);
        }
    }
}

struct Costs {
    sizes: Vec<f32>,
    /// The products of √φ. A merged topic's vector is the size-weighted mean of its members'
    /// vectors.
    words: Products,
    /// The products of √n θ.
    documents: Products,
    /// Infinite for a topic that was merged into another, and otherwise zero.
    penalties: Vec<f32>,
}

impl Costs {
    fn new<const L: usize>(engine: &Engine, corpus: &Corpus, shares: &Shares<L>) -> Result<Self> {
        let (n, n_terms) = (shares.n_topics, corpus.terms.n_rows());
        let mut roots = shares.by_term(engine, corpus, LEAST_TOKENS)?;
        roots.values.iter_mut().for_each(|tokens| *tokens = tokens.sqrt());
        let of_term = |term| roots.row(term).map(move |(topic, root)| (topic, term as u32, root));
        let by_topic = Lists::new(n, || (0..n_terms).flat_map(of_term));
        let mut words = room::filled(0.0, n * n);
        engine.for_each(words.chunks_mut(n).enumerate(), |(): &mut (), (topic, products)| {
            // A term lists its topics in order, so this stops at the diagonal.
            for &(term, root) in by_topic.get(topic) {
                let earlier = roots.row(term as usize).take_while(|&(other, _)| other <= topic);
                earlier.for_each(|(other, theirs)| products[other] += (root * theirs) as f32);
            }
            Ok(())
        })?;
        (0..n).for_each(|i| (0..i).for_each(|j| words[j * n + i] = words[i * n + j]));

        let mut documents = room::filled(0.0, n * n);
        for (document, sums) in shares.sums.iter().enumerate() {
            if document % 4096 == 0 {
                engine.checkpoint()?;
            }
            for (_, i, tokens) in shares.used(document) {
                let (share, products) = (tokens / sums.sum(), &mut documents[i * n..]);
                shares.used(document).for_each(|(_, j, theirs)| products[j] += share * theirs);
            }
        }
        Ok(Self {
            sizes: shares.sizes().into_iter().map(|size| size as f32).collect(),
            words: Products::new(words, n),
            documents: Products::new(documents, n),
            penalties: vec![0.0; n],
        })
    }

    /// The shares that two topics have in the sum of their sizes.
    #[inline(always)]
    fn parts(own: f32, other: f32) -> (f32, f32) {
        let total = (own + other).max(f32::MIN_POSITIVE);
        (own / total, other / total)
    }

    /// Returns the lowest cost of merging topic i, and the partner in that merge.
    fn cheapest(&self, i: usize, costs: &mut [f32]) -> (f32, usize) {
        let n = costs.len();
        let (words, documents) = (&self.words.row(i)[..n], &self.documents.row(i)[..n]);
        let (own_words, own_documents) = (&self.words.own[..n], &self.documents.own[..n]);
        let (sizes, penalties) = (&self.sizes[..n], &self.penalties[..n]);
        for j in 0..n {
            let cosine = words[j] / (own_words[i] * own_words[j]).sqrt().max(f32::MIN_POSITIVE);
            let (a, b) = Self::parts(sizes[i], sizes[j]);
            let squares = a * a * own_documents[j] + b * b * own_documents[i];
            costs[j] = (1.0 - cosine) * (squares - 2.0 * a * b * documents[j]) + penalties[j];
        }
        costs[i] = f32::INFINITY;
        least(costs.iter().copied())
    }

    /// Merges topic j into topic i.
    fn join(&mut self, i: usize, j: usize) {
        let (a, b) = Self::parts(self.sizes[i], self.sizes[j]);
        let norm = |topic: usize| self.words.own[topic].sqrt().max(1e-9);
        let (first, second) = ((i, a / norm(i)), (j, b / norm(j)));
        self.words.combine(first, second);
        self.documents.combine((i, 1.0), (j, 1.0));
        self.sizes[i] += self.sizes[j];
        self.penalties[j] = f32::INFINITY;
    }
}

/// Returns the smallest value and its first position.
fn least(values: impl Iterator<Item = f32>) -> (f32, usize) {
    values.zip(0..).fold((f32::INFINITY, 0), |best, next| if next.0 < best.0 { next } else { best })
}

pub(super) fn merge<const L: usize>(
    engine: &Engine,
    State { corpus, shares, .. }: &mut State<L>,
    n_topics: usize,
) -> Result<()> {
    require_few_enough(n_topics)?;
    let n = shares.n_topics;
    if n <= n_topics {
        return Ok(());
    }
    let (mut costs, mut scratch) = (Costs::new(engine, corpus, shares)?, vec![0.0; n]);
    // Each topic's cheapest merge when it was last computed. It is rechecked before it is used.
    let mut offers = vec![(f32::NEG_INFINITY, 0); n];
    let (mut merged_into, mut n_left): (Vec<usize>, _) = ((0..n).collect(), n);
    while n_left > n_topics {
        engine.checkpoint()?;
        let (former, topic) = least(offers.iter().map(|&(cost, _)| cost));
        offers[topic] = costs.cheapest(topic, &mut scratch);
        if let (cost, partner) = offers[topic]
            && cost <= former
        {
            let (i, j) = (topic.min(partner), topic.max(partner));
            costs.join(i, j);
            (offers[i].0, offers[j].0) = (f32::NEG_INFINITY, f32::INFINITY);
            (merged_into[j], n_left) = (i, n_left - 1);
        }
    }

    let (mut numbers, mut next) = (Vec::<Topic>::new(), 0..);
    for (topic, &earlier) in merged_into.iter().enumerate() {
        numbers.extend(if earlier == topic { next.next() } else { Some(numbers[earlier]) });
    }
    renumber(corpus, shares, &numbers);
    shares.n_topics = n_topics;
    Ok(())
}

/// Gives each topic its new number. Two lanes that then have the same topic become one.
fn renumber<const L: usize>(corpus: &Corpus, shares: &mut Shares<L>, numbers: &[Topic]) {
    for (document, (topics, sums)) in shares.topics.iter_mut().zip(&mut shares.sums).enumerate() {
        for (lane, vacancy) in vacant::<L>().into_iter().enumerate() {
            let Some(&topic) = numbers.get(usize::from(topics[lane])) else { continue };
            topics[lane] = topic;
            if let Some(first) = topics[..lane].iter().position(|&earlier| earlier == topic) {
                topics[lane] = vacancy;
                let entries = shares.tokens[corpus.documents.span(document)].iter_mut();
                for tokens in entries.chain([&mut *sums]) {
                    tokens.0[first] += std::mem::take(&mut tokens.0[lane]);
                }
            }
        }
    }
}
