//! One sweep of CVB0, as a pass over the terms and then a pass over the documents.
//!
//! The entry of term v in document d divides its tokens in proportion to
//!
//! (n_dk + α_d) (n_vk + η) / (n_k + V η),
//!
//! where n_dk and n_vk leave out the whole entry. So, as in predictive R², no term is evidence for
//! itself. n_dk follows the updates within its document, while n_vk and n_k are those from before
//! the sweep. Each pass writes only in its own order, so no task depends on another.

use std::ops::Range;

use super::entries::{Corpus, Entry};
use super::lanes::{ByTopic, Lanes, Ranking, Topic};
use super::state::{AHEAD, Shares, State};
use crate::running::room;
use crate::running::simd::{dispatch, prefetch};
use crate::{Engine, Result};

/// V η is this share of the mean topic's tokens, within limits. A fixed η would swamp small topics.
const ETA_SHARE: f32 = 0.4;
const LEAST_ETA: f32 = 0.01;
const MOST_ETA: f32 = 0.1;
/// α_d grows with the length. Otherwise a topic would need many sweeps to enter a long document.
const ALPHA: f32 = 0.03;
const ALPHA_A_TOKEN: f32 = 0.002;
/// A topic that a document lacks would start with only the prior's tokens, and grow from there. So
/// its claim to a lane is multiplied by this factor. Without it, many small topics never form.
const LEAD: f32 = 20.0;
/// A document's sums are updated about this many times per sweep. The entries between two updates
/// are independent, so the processor overlaps them.
const UPDATES_A_DOCUMENT: usize = 12;

/// The topics in which a term is most probable, with those probabilities. They are the candidates
/// for topics that a document lacks.
type Favourites = ([Topic; 4], Lanes<4>);

/// What the pass over the terms finds.
struct Findings<'a, const L: usize> {
    n_topics: usize,
    /// 1 / (n_k + V η), which is zero for a vacant lane.
    scales: ByTopic,
    /// n_vk + η without the entry itself, for each entry in the order by term.
    elsewhere: &'a [Lanes<L>],
    /// For each term, in a sweep that admits topics.
    favourites: Option<Vec<Favourites>>,
}

/// The part of the shares that belongs to one document.
struct Document<'a, const L: usize> {
    /// The positions of its entries.
    span: Range<usize>,
    topics: &'a mut [Topic; L],
    sums: &'a mut Lanes<L>,
    tokens: &'a mut [Lanes<L>],
}

pub(super) fn sweep<const L: usize>(
    engine: &Engine,
    State { corpus, shares, elsewhere }: &mut State<L>,
    admits: bool,
) -> Result<()> {
    let findings = survey_terms(engine, corpus, shares, elsewhere, admits)?;
    let order = &corpus.documents;
    let rows = order.parts_by_row(&mut shares.topics).into_iter();
    let parts = rows.zip(order.parts_by_row(&mut shares.sums));
    let tasks =
        order.tasks.iter().cloned().zip(parts).zip(order.parts_by_entry(&mut shares.tokens));
    engine.for_each(tasks, |claims: &mut ByTopic, ((rows, (topics, sums)), mut rest)| {
        dispatch!(engine.isa, |_simd| {
            for ((row, topics), sums) in rows.zip(topics).zip(sums) {
                let span = order.span(row);
                let tokens = rest.split_off_mut(..span.len()).unwrap_or_default();
                let mut document = Document { span, topics, sums, tokens };
                if let Some(favourites) = &findings.favourites {
                    document.update_and_admit(corpus, &findings, favourites, claims);
                } else {
                    document.update(corpus, &findings, |_, _| {});
                }
            }
        });
        Ok(())
    })
}

fn survey_terms<'a, const L: usize>(
    engine: &Engine,
    corpus: &Corpus,
    shares: &Shares<L>,
    elsewhere: &'a mut [Lanes<L>],
    admits: bool,
) -> Result<Findings<'a, L>> {
    let (order, mut scales) = (&corpus.terms, ByTopic::default());
    let (sizes, n_terms) = (shares.sizes(), order.n_rows() as f32);
    let mean_size = sizes.iter().sum::<f64>() as f32 / sizes.len() as f32;
    let eta = (ETA_SHARE * mean_size / n_terms).clamp(LEAST_ETA, MOST_ETA);
    for (topic, size) in (0..).zip(sizes) {
        scales[topic] = (size as f32 + eta * n_terms).recip();
    }
    let mut favourites = room::filled(([0; 4], Lanes::ZERO), order.n_rows());
    let parts =
        order.parts_by_row(&mut favourites).into_iter().zip(order.parts_by_entry(elsewhere));
    let tasks = order.tasks.iter().cloned().zip(parts);
    let (topics, tokens) = (&shares.topics[..], &shares.tokens[..]);
    engine.for_each(tasks, |totals: &mut ByTopic, (terms, (favourites, mut rest))| {
        // This is not compiled per instruction set, because wide gathers are slower than plain
        // loads.
        for (term, favourites) in terms.zip(favourites) {
            shares.add_term(corpus, term, totals);
            let entries = order.row(term);
            let targets = rest.split_off_mut(..entries.len()).unwrap_or_default();
            for (entry, target) in entries.iter().zip(targets) {
                let all = totals.gather(&topics[entry.other as usize]);
                *target = all.without(tokens[entry.twin as usize]) + eta;
            }
            if admits {
                let mut ranking = Ranking::EMPTY;
                shares.drain_term(corpus, term, totals, |topic, tokens| {
                    ranking.offer(topic, tokens * scales[topic]);
                });
                *favourites = ranking.best();
            } else {
                shares.drain_term(corpus, term, totals, |_, _| {});
            }
        }
        Ok(())
    })?;
    let favourites = admits.then_some(favourites);
    Ok(Findings { n_topics: shares.n_topics, scales, elsewhere, favourites })
}

impl<const L: usize> Document<'_, L> {
    /// Reassigns the tokens of each entry. `observe` receives the entry, and the factor that
    /// converts its term's probability in an absent topic to that topic's tokens.
    #[inline(always)]
    fn update(
        &mut self,
        corpus: &Corpus,
        Findings { scales, elsewhere, .. }: &Findings<L>,
        mut observe: impl FnMut(&Entry, f32),
    ) {
        let all = &corpus.documents.entries;
        let (entries, counts) = (&all[self.span.clone()], &corpus.counts[self.span.clone()]);
        let (scales, alpha) = (scales.gather(self.topics), ALPHA + ALPHA_A_TOKEN * self.sums.sum());
        let step = entries.len() / UPDATES_A_DOCUMENT + 1;
        let (mut waiting, mut done) = (*self.sums, Lanes::ZERO);
        for first in (0..entries.len()).step_by(step) {
            let sums = waiting + done;
            for at in first..entries.len().min(first + step) {
                if let Some(later) = all.get(self.span.start + at + AHEAD) {
                    prefetch(elsewhere, later.twin as usize, 1);
                }
                let (entry, tokens) = (&entries[at], &mut self.tokens[at]);
                let probabilities = elsewhere[entry.twin as usize] * scales;
                let weights = (sums.without(*tokens) + alpha) * probabilities;
                let factor = counts[at] / weights.sum();
                waiting = waiting - std::mem::replace(tokens, weights * factor);
                done = done + *tokens;
                observe(entry, alpha * factor);
            }
        }
        *self.sums = done;
    }

    /// Updates, and then gives the weakest lanes to topics whose claims exceed those lanes' tokens.
    #[inline(always)]
    fn update_and_admit(
        &mut self,
        corpus: &Corpus,
        findings: &Findings<L>,
        favourites: &[Favourites],
        claims: &mut ByTopic,
    ) {
        self.update(corpus, findings, |entry, factor| {
            let (topics, probabilities) = &favourites[entry.other as usize];
            claims.add(topics, &(*probabilities * (LEAD * factor)));
        });
        let (before, mut strengths) = (*self.topics, *self.sums);
        before.into_iter().for_each(|topic| claims[topic] = 0.0);
        let entries = &corpus.documents.entries[self.span.clone()];
        let lists = entries.iter().map(|entry| favourites[entry.other as usize].0);
        let mut ranking = Ranking::<L>::EMPTY;
        claims.drain(findings.n_topics, lists, |topic, claim| ranking.offer(topic, claim));
        let (topics, Lanes(strongest)) = ranking.best();
        for (topic, claim) in topics.into_iter().zip(strongest) {
            let lane = strengths.weakest();
            if claim <= strengths.0[lane] {
                break;
            }
            (self.topics[lane], strengths.0[lane]) = (topic, claim);
        }
        if *self.topics != before {
            // The next sweep reassigns the few tokens of the topics that were replaced.
            let stays = Lanes::from_fn(|lane| f32::from(self.topics[lane] == before[lane]));
            self.tokens.iter_mut().for_each(|tokens| *tokens = *tokens * stays);
            *self.sums = *self.sums * stays;
        }
    }
}
