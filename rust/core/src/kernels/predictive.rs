//! Predictive R²: each fold of a document's terms is predicted from its other terms.
//!
//! With mₖ the mass of topic k outside the fold, γ is inferred from the other terms on the weights
//! φₖᵥ / mₖ, and θ ∝ γₖ / mₖ. The squared residual over the fold's terms then expands as it does for
//! R², with the Gram matrix of the fold's columns of Φ.
//!
//! Calibration blends the prediction f with n p, the prediction of a model with no topics. A stream
//! knows the term frequencies p only at its end, so its sums must not depend on them.

use std::ops::Range;

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::distributions::TopicRows;
use crate::kernels::evidence::{self, Evidence, Parts};
use crate::kernels::inference::Document;
use crate::kernels::list_inference::ListDocument;
use crate::kernels::residuals::Expansion;
use crate::kernels::term_fold::{TILE, TermFold};
use crate::kernels::topics::NEGLIGIBLE;
use crate::kernels::weights::Weights;
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{Real, add_multiple, add_to, dispatch, dot, sum_and_squares};
use crate::{Counts, Engine, Error, Matrix, Residuals, Result, ScoreSums, Settings};

/// The fixed cost of a document, measured in entries.
const ROW_COST: usize = 16;

/// Φ prepared for prediction.
pub struct Predictor {
    shape: (usize, usize),
    weights: Weights<f64>,
    fold_of: Vec<u32>,
    folds: Vec<TermFold>,
    settings: Settings,
}

/// For a corpus in memory, whose documents are calibrated one by one.
#[derive(Clone, Copy)]
pub struct DetailsWanted<'a> {
    /// The n of each document's prediction, times the document's scale.
    pub lengths: &'a [f64],
    /// The term frequencies, p.
    pub frequencies: &'a [f64],
    /// Whether to find the predictions by entry and by term, and the evidence for each topic.
    pub by_term: bool,
    pub keep_shares: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    pub sums: ScoreSums,
    /// Σ ⟨w, f⟩.
    pub overlap: f64,
    /// For each term, Σ n·f.
    pub weighted_predictions: Vec<f64>,
    pub residuals: Residuals,
    /// With details, ⟨w − n p, f⟩ in place of each squared residual.
    pub agreements: Residuals,
    /// If they were asked for, θΦ at each entry of the counts, and Σ f² for each term.
    pub probabilities: Vec<f64>,
    pub term_squares: Vec<f64>,
    pub evidence: Option<Evidence>,
    /// If it was asked for, the mean θ over the folds, as documents × topics.
    pub shares: Vec<f64>,
}

/// What one task finds.
struct Part {
    prediction: Prediction,
    /// For each fold, Σ n²θ.
    weighted_shares: Vec<Buffer<f64>>,
    /// For each fold, the sums behind its terms' squares, if those were asked for.
    squares: Vec<Buffer<f64>>,
}

/// The details of one block of documents.
#[derive(Clone, Copy)]
struct Details<'a> {
    lengths: &'a [f64],
    frequencies: &'a [f64],
    /// For each fold, Φp and ‖p‖² over its terms.
    projected_frequencies: &'a [(Buffer<f64>, f64)],
    by_term: bool,
    keep_shares: bool,
}

#[derive(Default)]
struct Scratch {
    block: Block,
    lengths: Vec<f64>,
    by_fold: ByFold,
    document: Document<f64>,
    listed: ListDocument,
    /// One for each fold.
    expansions: Vec<Expansion>,
    /// Each topic's contribution to ⟨w − n p, f⟩ if it were the document's only topic.
    agreements: Buffer<f64>,
    parts: Parts,
    tokens: Buffer<f64>,
    tile: Buffer<f64>,
}

impl Predictor {
    /// `fold_of` numbers the fold of each term, from zero.
    pub fn new(
        engine: &Engine,
        phi: Matrix,
        fold_of: Vec<u32>,
        settings: Settings,
    ) -> Result<Self> {
        let rows = TopicRows::check(engine, &phi)?;
        let shape @ (n_topics, n_terms) = phi.shape();
        settings.check(n_topics)?;
        let n_folds = fold_of.iter().max().map_or(0, |&last| last as usize + 1);
        if fold_of.len() != n_terms || n_folds > n_terms {
            return Err(Error::Shape(format!("the folds do not fit {n_terms} terms.")));
        }
        let weights = Weights::new(engine, phi, &rows.factors, settings.least_weight())?;

        let mut members = vec![Vec::new(); n_folds];
        for (term, &fold) in (0..).zip(&fold_of) {
            members[fold as usize].push(term);
        }
        let mut folds = Vec::new();
        engine.fold(
            members,
            |(): &mut (), terms| TermFold::new(engine, &weights, terms, n_topics),
            |fold| folds.push(fold),
        )?;
        Ok(Self { shape, weights, fold_of, folds, settings })
    }

    pub fn n_topics(&self) -> usize {
        self.shape.0
    }

    /// Once θ is inferred, each document's counts and prediction are multiplied by its scale.
    pub fn predict(
        &self,
        engine: &Engine,
        counts: &Counts,
        scales: &[f64],
        wanted: Option<DetailsWanted>,
    ) -> Result<Prediction> {
        let (n_documents, (n_topics, n_terms)) = (counts.n_documents(), self.shape);
        counts.check_shapes((n_documents, n_topics), self.shape)?;
        if scales.len() != n_documents {
            return Err(Error::Shape("the scales do not fit the documents.".into()));
        }
        let mut projected_frequencies = Vec::new();
        if let Some(DetailsWanted { lengths, frequencies, .. }) = wanted {
            if (lengths.len(), frequencies.len()) != (n_documents, n_terms) {
                return Err(Error::Shape("the lengths or frequencies do not fit.".into()));
            }
            let project = |fold| self.project(engine, fold, frequencies);
            projected_frequencies.extend(self.folds.iter().map(project));
        }
        // A block must be worth reading the Gram matrices, and a task must be worth its sums by
        // term.
        let block_budget = ((1 << 20) / n_topics).max(1 << 13) / self.folds.len();
        let task_budget = block_budget.max(n_terms / n_topics.max(4)).max(8 * n_topics);
        let has_columns = self.folds.iter().all(|fold| fold.columns().is_some());
        let blocks_of = |task: Range<usize>| {
            if !has_columns {
                return counts.cut(task, ROW_COST, block_budget);
            }
            // No Gram matrix is read, and a single tile of documents stays in the cache.
            task.clone().step_by(TILE).map(|first| first..task.end.min(first + TILE)).collect()
        };
        let by_term = wanted.is_some_and(|wanted| wanted.by_term);

        let mut total = self.nothing(by_term);
        engine.fold(
            counts.cut(0..n_documents, ROW_COST, task_budget),
            |scratch: &mut Scratch, task| {
                let mut part = self.nothing(by_term);
                for rows in blocks_of(task) {
                    let details = wanted.map(|wanted| Details {
                        lengths: &wanted.lengths[rows.clone()],
                        frequencies: wanted.frequencies,
                        projected_frequencies: &projected_frequencies,
                        by_term,
                        keep_shares: wanted.keep_shares,
                    });
                    let scales = &scales[rows.clone()];
                    scratch.block.load(engine, counts, rows)?;
                    dispatch!(engine.isa, |simd| {
                        self.add_block(simd, engine, scratch, scales, details, &mut part)
                    })?;
                }
                part.prediction.sums.residual = part.prediction.residuals.documents.iter().sum();
                Ok(part)
            },
            |part| total.append(part),
        )?;

        let weighted_predictions = dispatch!(engine.isa, |simd| {
            let mut found = room::filled(0.0, n_terms);
            for ((term, &fold), sum) in (0..).zip(&self.fold_of).zip(&mut found) {
                *sum = self.weights.mix(simd, term, &total.weighted_shares[fold as usize]);
            }
            found
        });
        let mut term_squares = room::filled(0.0, if by_term { n_terms } else { 0 });
        for (fold, sums) in self.folds.iter().zip(&mut total.squares) {
            fold.term_squares(engine, &self.weights, sums, &mut term_squares)?;
        }
        Ok(Prediction { weighted_predictions, term_squares, ..total.prediction })
    }

    fn stride(&self) -> usize {
        self.shape.0.next_multiple_of(f64::LINE)
    }

    fn nothing(&self, by_term: bool) -> Part {
        let (n_topics, n_terms) = self.shape;
        let prediction = Prediction {
            sums: ScoreSums::new(n_terms),
            overlap: 0.0,
            weighted_predictions: Vec::new(),
            residuals: Residuals::new(n_topics),
            agreements: Residuals::new(n_topics),
            probabilities: Vec::new(),
            term_squares: Vec::new(),
            evidence: (by_term && self.folds.len() <= evidence::MOST_FOLDS)
                .then(|| Evidence::new(self.folds.len(), n_topics)),
            shares: Vec::new(),
        };
        let weighted_shares = self.folds.iter().map(|_| Buffer::zeros(self.stride())).collect();
        let squares = self.folds.iter().filter(|_| by_term).map(TermFold::no_squares).collect();
        Part { prediction, weighted_shares, squares }
    }

    /// Φ times a value for each term, and the sum of the squared values, over the terms of one fold.
    fn project(&self, engine: &Engine, fold: &TermFold, by_term: &[f64]) -> (Buffer<f64>, f64) {
        let values: Vec<f64> = fold.terms.iter().map(|&term| by_term[term as usize]).collect();
        let mut sums = Buffer::zeros(self.stride());
        dispatch!(engine.isa, |simd| self.weights.project(simd, &fold.terms, &values, &mut sums));
        (sums, values.iter().map(|value| value * value).sum())
    }

    #[inline(always)]
    fn add_block<S: Simd>(
        &self,
        simd: S,
        engine: &Engine,
        scratch: &mut Scratch,
        document_scales: &[f64],
        details: Option<Details>,
        Part { prediction, weighted_shares, squares }: &mut Part,
    ) -> Result<()> {
        let Scratch {
            block,
            lengths,
            by_fold,
            document,
            listed,
            expansions,
            agreements,
            parts,
            ..
        } = scratch;
        let (n_topics, stride) = (self.shape.0, self.stride());
        let (settings, lists) = (&self.settings, self.weights.lists_for_inference());
        prediction.sums.add_counts(simd, block, document_scales.iter().copied(), lengths);
        let lengths = details.map_or(lengths.as_slice(), |details| details.lengths);
        expansions.resize_with(self.folds.len(), Expansion::default);
        expansions.iter_mut().for_each(|expansion| expansion.clear(lengths.len(), stride));

        for (row, ((terms, counts), &length)) in block.documents().zip(lengths).enumerate() {
            by_fold.fill(terms, counts, &self.fold_of);
            let ByFold { terms, counts, keys } = &*by_fold;
            if lists.is_none() {
                document.gather(&self.weights, terms, counts, n_topics);
            }
            let mut evidence = prediction.evidence.as_mut().filter(|_| length > 0.0);
            if evidence.is_some() {
                parts.clear(self.folds.len(), n_topics);
            }
            let (scale, mut hidden, mut agreement) = (document_scales[row], 0..0, 0.0);
            for (number, (fold, expansion)) in self.folds.iter().zip(&mut *expansions).enumerate() {
                hidden = hidden.end..keys.partition_point(|&(fold, _)| fold as usize <= number);
                let projected = &mut expansion.projected[row * stride..][..stride];
                let (in_fold, observed) = (&terms[hidden.clone()], &counts[hidden.clone()]);
                self.weights.project(simd, in_fold, observed, projected);
                let (_, squares) = sum_and_squares(simd, observed);
                if scale != 1.0 {
                    projected.iter_mut().for_each(|value| *value *= scale);
                }
                expansion.sizes.push((length, scale * scale * squares));

                let theta = &mut expansion.shares[row * stride..][..stride];
                let (gamma, scales, hidden) =
                    (&mut theta[..n_topics], &fold.scales, hidden.clone());
                if let Some(lists) = lists {
                    let entries = (&terms[..], &counts[..]);
                    listed
                        .converge(simd, engine, lists, entries, hidden, settings, scales, gamma)?;
                } else {
                    document.hide(counts, hidden);
                    document.converge(simd, engine, settings, scales, gamma)?;
                }
                fold.widen(simd, theta);
                prediction.overlap += length * dot(simd, theta, projected);
                add_multiple(simd, &mut weighted_shares[number], length * length, theta);

                let Some(details) = details else { continue };
                let (plain, concentration) = &details.projected_frequencies[number];
                let pairs = projected.iter().zip(plain.iter());
                for (value, (own, plain)) in agreements.reuse(stride).iter_mut().zip(pairs) {
                    *value = length * (own - length * plain);
                }
                agreement += mix_without_each(simd, theta, agreements, &mut prediction.agreements);

                let Some(evidence) = &mut evidence else { continue };
                let frequencies = in_fold.iter().map(|&term| details.frequencies[term as usize]);
                let overlap: f64 = frequencies.zip(observed).map(|(p, count)| p * count).sum();
                let of_no_topic = length * (scale * overlap - length * concentration);
                let values = agreements.iter().map(|value| value - of_no_topic);
                evidence.add_fold(parts, number, length, &theta[..n_topics], values);
            }
            if let Some(evidence) = evidence {
                evidence.add_document(parts, n_topics);
            }
            if details.is_some() {
                room::push(&mut prediction.agreements.documents, agreement);
            }
        }

        if let Some(details) = details {
            self.add_explanations(simd, scratch, details, prediction, squares);
        }
        let residuals = &mut prediction.residuals;
        let n_documents = scratch.block.documents().count();
        residuals.documents.resize(residuals.documents.len() + n_documents, 0.0);
        for (fold, expansion) in self.folds.iter().zip(&mut scratch.expansions) {
            expansion.add_residuals(simd, &fold.gram, fold.columns(), residuals);
        }
        Ok(())
    }

    /// Extracts the requested details from a block's θ of each fold, which is then discarded.
    #[inline(always)]
    fn add_explanations<S: Simd>(
        &self,
        simd: S,
        Scratch { block, expansions, tokens, tile, .. }: &mut Scratch,
        details: Details,
        prediction: &mut Prediction,
        squares: &mut [Buffer<f64>],
    ) {
        let (n_topics, stride) = (self.shape.0, self.stride());
        let theta = |fold: usize, row: usize| &expansions[fold].shares[row * stride..][..stride];
        for (row, (terms, _)) in block.documents().enumerate() {
            for &term in if details.by_term { terms } else { &[] } {
                let shares = theta(self.fold_of[term as usize] as usize, row);
                room::push(&mut prediction.probabilities, self.weights.mix(simd, term, shares));
            }
            if details.keep_shares {
                let mean = tokens.reuse(stride);
                mean.fill(0.0);
                for fold in 0..self.folds.len() {
                    add_multiple(simd, mean, (self.folds.len() as f64).recip(), theta(fold, row));
                }
                room::extend(&mut prediction.shares, &mean[..n_topics]);
            }
        }
        for (number, (fold, sums)) in self.folds.iter().zip(squares).enumerate() {
            let rows = tokens.reuse(details.lengths.len() * stride).chunks_exact_mut(stride);
            for (row, (targets, length)) in rows.zip(details.lengths).enumerate() {
                for (target, &share) in targets.iter_mut().zip(theta(number, row)) {
                    *target = if share > NEGLIGIBLE { length * share } else { 0.0 };
                }
            }
            fold.add_squares(simd, tokens, tile, sums);
        }
    }
}

/// Returns θ·values, and accumulates that product with each topic removed and θ renormalised.
#[inline(always)]
fn mix_without_each<S: Simd>(simd: S, theta: &[f64], values: &[f64], sums: &mut Residuals) -> f64 {
    let (whole, mut has_dominant) = (dot(simd, theta, values), false);
    for ((sum, &share), value) in sums.without_topic.iter_mut().zip(theta).zip(values) {
        has_dominant |= share > 0.5;
        *sum += if share > 0.5 { 0.0 } else { (whole - share * value) / (1.0 - share) };
    }
    // Subtraction loses precision as a share nears one, so the other shares are summed directly.
    for topic in (0..theta.len()).filter(|&topic| has_dominant && theta[topic] > 0.5) {
        let others = theta.iter().zip(values).enumerate().filter(|&(at, _)| at != topic);
        let (sum, shares) = others.fold((0.0, 0.0), |(sum, shares), (_, (share, value))| {
            (sum + share * value, shares + share)
        });
        sums.without_topic[topic] += if shares > 0.0 { sum / shares } else { 0.0 };
    }
    whole
}

impl Part {
    fn append(&mut self, later: Self) {
        let total = &mut self.prediction;
        total.sums.add(later.prediction.sums);
        total.overlap += later.prediction.overlap;
        total.residuals.append(later.prediction.residuals);
        total.agreements.append(later.prediction.agreements);
        if let (Some(sums), Some(more)) = (&mut total.evidence, &later.prediction.evidence) {
            sums.add(more);
        }
        room::append(&mut total.probabilities, later.prediction.probabilities);
        room::append(&mut total.shares, later.prediction.shares);
        let ours = self.weighted_shares.iter_mut().chain(&mut self.squares);
        for (sums, more) in ours.zip(later.weighted_shares.iter().chain(&later.squares)) {
            add_to(sums, more);
        }
    }
}

/// A document's entries, in the order of their folds.
#[derive(Default)]
struct ByFold {
    /// The fold of each entry, and its former position.
    keys: Vec<(u32, u32)>,
    terms: Vec<u32>,
    counts: Vec<f64>,
}

impl ByFold {
    fn fill(&mut self, terms: &[u32], counts: &[f64], fold_of: &[u32]) {
        self.keys.clear();
        self.keys.extend(terms.iter().map(|&term| fold_of[term as usize]).zip(0..));
        self.keys.sort_unstable();
        self.terms.clear();
        self.terms.extend(self.keys.iter().map(|&(_, at)| terms[at as usize]));
        self.counts.clear();
        self.counts.extend(self.keys.iter().map(|&(_, at)| counts[at as usize]));
    }
}
