//! Predictive R²: each fold of a document's terms is predicted from its other terms.
//!
//! With mₖ the mass of topic k outside the fold, γ is inferred from the other terms on the weights
//! φₖᵥ / mₖ, and θ ∝ γₖ / mₖ. The squared residual over the fold's terms then expands as it does for
//! R², with the Gram matrix of the fold's columns of Φ.
//!
//! Calibration blends the prediction f with n p, that of a model with no topics. A stream knows the
//! term frequencies p only at its end, so the sums that it needs are free of them.

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::distributions::TopicRows;
use crate::kernels::inference::Document;
use crate::kernels::residuals::Expansion;
use crate::kernels::weights::Weights;
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{Real, add_multiple, add_to, dispatch, dot, sum_and_squares};
use crate::{Counts, Engine, Error, Matrix, Residuals, Result, ScoreSums, Settings};

/// A topic that lies mostly in one fold is hardly seen outside it, so its scale is held to two.
const LEAST_MASS: f64 = 0.5;
/// What a document costs besides its entries, in entries.
const ROW_COST: usize = 16;

/// Φ prepared for prediction.
pub struct Predictor {
    shape: (usize, usize),
    weights: Weights<f64>,
    fold_of: Vec<u32>,
    folds: Vec<Fold>,
    settings: Settings,
}

struct Fold {
    terms: Vec<u32>,
    /// 1 / mₖ.
    scales: Vec<f64>,
    gram: Buffer<f64>,
}

/// For a corpus in memory, whose documents are calibrated one by one.
#[derive(Clone, Copy)]
pub struct DetailsWanted<'a> {
    /// The n of each document's prediction.
    pub lengths: &'a [f64],
    /// p.
    pub frequencies: &'a [f64],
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
    /// θ as documents × folds × topics, if it was asked for.
    pub shares: Vec<f64>,
}

/// What one task finds.
struct Part {
    prediction: Prediction,
    /// For each fold, Σ n²θ.
    weighted_shares: Vec<Buffer<f64>>,
}

/// The details of one block of documents.
#[derive(Clone, Copy)]
struct Details<'a> {
    lengths: &'a [f64],
    /// For each fold, Φp over its terms.
    projected_frequencies: &'a [Buffer<f64>],
    keep_shares: bool,
}

#[derive(Default)]
struct Scratch {
    block: Block,
    lengths: Vec<f64>,
    by_fold: ByFold,
    document: Document<f64>,
    /// One for each fold.
    expansions: Vec<Expansion>,
    /// Each topic's part in ⟨w − n p, f⟩, were the document all its own.
    agreements: Vec<f64>,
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
            |(): &mut (), terms| Fold::new(engine, &weights, terms, n_topics),
            |fold| folds.push(fold),
        )?;
        Ok(Self { shape, weights, fold_of, folds, settings })
    }

    /// The number of folds, and of topics.
    pub fn shares_shape(&self) -> (usize, usize) {
        (self.folds.len(), self.shape.0)
    }

    pub fn predict(
        &self,
        engine: &Engine,
        counts: &Counts,
        wanted: Option<DetailsWanted>,
    ) -> Result<Prediction> {
        let (n_documents, (n_topics, n_terms)) = (counts.n_documents(), self.shape);
        counts.check_shapes((n_documents, n_topics), self.shape)?;
        let mut projected_frequencies = Vec::new();
        if let Some(DetailsWanted { lengths, frequencies, .. }) = wanted {
            if (lengths.len(), frequencies.len()) != (n_documents, n_terms) {
                return Err(Error::Shape("the lengths or frequencies do not fit.".into()));
            }
            let project = |fold| self.project(engine, fold, frequencies);
            projected_frequencies.extend(self.folds.iter().map(project));
        }
        // A block must repay reading the Gram matrices, and a task its vector over all terms.
        let block_budget = ((1 << 20) / n_topics).max(1 << 13) / self.folds.len();
        let task_budget = block_budget.max(n_terms / n_topics.max(4));

        let mut total = self.nothing();
        engine.fold(
            counts.cut(0..n_documents, ROW_COST, task_budget),
            |scratch: &mut Scratch, task| {
                let mut part = self.nothing();
                for rows in counts.cut(task, ROW_COST, block_budget) {
                    let details = wanted.map(|wanted| Details {
                        lengths: &wanted.lengths[rows.clone()],
                        projected_frequencies: &projected_frequencies,
                        keep_shares: wanted.keep_shares,
                    });
                    scratch.block.load(engine, counts, rows)?;
                    dispatch!(engine.isa, |simd| {
                        self.add_block(simd, engine, scratch, details, &mut part)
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
        Ok(Prediction { weighted_predictions, ..total.prediction })
    }

    fn stride(&self) -> usize {
        self.shape.0.next_multiple_of(f64::LINE)
    }

    fn nothing(&self) -> Part {
        let (n_topics, n_terms) = self.shape;
        let prediction = Prediction {
            sums: ScoreSums::new(n_terms),
            overlap: 0.0,
            weighted_predictions: Vec::new(),
            residuals: Residuals::new(n_topics),
            agreements: Residuals::new(n_topics),
            shares: Vec::new(),
        };
        let weighted_shares = self.folds.iter().map(|_| Buffer::zeros(self.stride())).collect();
        Part { prediction, weighted_shares }
    }

    /// Φ times a value for each term, over the terms of one fold.
    fn project(&self, engine: &Engine, fold: &Fold, by_term: &[f64]) -> Buffer<f64> {
        let values: Vec<f64> = fold.terms.iter().map(|&term| by_term[term as usize]).collect();
        let mut sums = Buffer::zeros(self.stride());
        dispatch!(engine.isa, |simd| self.weights.project(simd, &fold.terms, &values, &mut sums));
        sums
    }

    #[inline(always)]
    fn add_block<S: Simd>(
        &self,
        simd: S,
        engine: &Engine,
        Scratch { block, lengths, by_fold, document, expansions, agreements }: &mut Scratch,
        details: Option<Details>,
        Part { prediction, weighted_shares }: &mut Part,
    ) -> Result<()> {
        let (n_topics, stride) = (self.shape.0, self.stride());
        prediction.sums.add_counts(simd, block, lengths);
        let lengths = details.map_or(lengths.as_slice(), |details| details.lengths);
        expansions.resize_with(self.folds.len(), Expansion::default);
        expansions.iter_mut().for_each(|expansion| expansion.clear(lengths.len(), stride));

        for (row, ((terms, counts), &length)) in block.documents().zip(lengths).enumerate() {
            by_fold.fill(terms, counts, &self.fold_of);
            let ByFold { terms, counts, keys } = &*by_fold;
            document.gather(&self.weights, terms, counts, n_topics);
            let (mut hidden, mut agreement) = (0..0, 0.0);
            for (number, (fold, expansion)) in self.folds.iter().zip(&mut *expansions).enumerate() {
                hidden = hidden.end..keys.partition_point(|&(fold, _)| fold as usize <= number);
                let projected = &mut expansion.projected[row * stride..][..stride];
                let (in_fold, observed) = (&terms[hidden.clone()], &counts[hidden.clone()]);
                self.weights.project(simd, in_fold, observed, projected);
                let (_, squares) = sum_and_squares(simd, observed);
                expansion.sizes.push((length, squares));

                document.hide(counts, hidden.clone());
                let padded_theta = &mut expansion.shares[row * stride..][..stride];
                let theta = &mut padded_theta[..n_topics];
                document.converge(simd, engine, &self.settings, &fold.scales, theta)?;
                fold.widen(simd, theta);
                prediction.overlap += length * dot(simd, padded_theta, projected);
                add_multiple(simd, &mut weighted_shares[number], length * length, padded_theta);

                let (Some(details), theta) = (details, &padded_theta[..n_topics]) else { continue };
                let pairs = projected.iter().zip(details.projected_frequencies[number].iter());
                agreements.clear();
                agreements.extend(pairs.map(|(own, plain)| length * (own - length * plain)));
                agreement += mix_without_each(theta, agreements, &mut prediction.agreements);
                if details.keep_shares {
                    room::extend(&mut prediction.shares, theta);
                }
            }
            if details.is_some() {
                room::push(&mut prediction.agreements.documents, agreement);
            }
        }

        let residuals = &mut prediction.residuals;
        residuals.documents.resize(residuals.documents.len() + lengths.len(), 0.0);
        for (fold, expansion) in self.folds.iter().zip(expansions) {
            expansion.add_residuals(simd, &fold.gram, residuals);
        }
        Ok(())
    }
}

/// Returns θ·values, and adds what that is without each topic in turn, with θ renormalised.
#[inline(always)]
fn mix_without_each(theta: &[f64], values: &[f64], sums: &mut Residuals) -> f64 {
    let mix = |left_out: Option<usize>| {
        let kept = theta.iter().zip(values).enumerate().filter(|&(at, _)| Some(at) != left_out);
        let (sum, shares) = kept.fold((0.0, 0.0), |(sum, shares), (_, (share, value))| {
            (sum + share * value, shares + share)
        });
        if shares > 0.0 { sum / shares } else { 0.0 }
    };
    let whole = mix(None);
    for (topic, (&share, value)) in theta.iter().zip(values).enumerate() {
        // Subtracting cancels badly as a share nears one.
        sums.without_topic[topic] +=
            if share > 0.5 { mix(Some(topic)) } else { (whole - share * value) / (1.0 - share) };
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
        room::append(&mut total.shares, later.prediction.shares);
        for (sums, more) in self.weighted_shares.iter_mut().zip(&later.weighted_shares) {
            add_to(sums, more);
        }
    }
}

impl Fold {
    fn new(
        engine: &Engine,
        weights: &Weights<f64>,
        terms: Vec<u32>,
        n_topics: usize,
    ) -> Result<Self> {
        let (inside, gram) = weights.sums_and_gram(engine, &terms, n_topics)?;
        let scale = |mass: &f64| (1.0 - mass).max(LEAST_MASS).recip();
        let scales = inside[..n_topics].iter().map(scale).collect();
        Ok(Self { terms, scales, gram })
    }

    /// From shares of the words outside the fold to shares of all words.
    #[inline(always)]
    fn widen<S: Simd>(&self, simd: S, shares: &mut [f64]) {
        shares.iter_mut().zip(&self.scales).for_each(|(share, scale)| *share *= scale);
        let total = sum_and_squares(simd, shares).0.max(f64::MIN_POSITIVE);
        shares.iter_mut().for_each(|share| *share /= total);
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
