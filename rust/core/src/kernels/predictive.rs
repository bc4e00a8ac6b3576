//! Predictive R²: each fold of a document's terms is predicted from its other terms.
//!
//! With mₖ the mass of topic k outside the fold, γ is inferred from the other terms on the weights
//! φₖᵥ / mₖ, and θ ∝ γₖ / mₖ. The squared residual over the fold's terms then expands as it does for
//! R², with the Gram matrix of the fold's columns of Φ.

use pulp::Simd;

use crate::inputs::block::Block;
use crate::inputs::distributions::TopicRows;
use crate::kernels::inference::Document;
use crate::kernels::residuals::Expansion;
use crate::kernels::weights::Weights;
use crate::running::buffer::Buffer;
use crate::running::room;
use crate::running::simd::{Real, dispatch, sum_and_squares};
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
    /// 1 / mₖ.
    scales: Vec<f64>,
    gram: Buffer<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    pub sums: ScoreSums,
    pub residuals: Residuals,
    /// θ as documents × folds × topics, if it was asked for.
    pub shares: Vec<f64>,
}

#[derive(Default)]
struct Scratch {
    block: Block,
    lengths: Vec<f64>,
    by_fold: ByFold,
    document: Document<f64>,
    /// One for each fold.
    expansions: Vec<Expansion>,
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
            |(): &mut (), terms| Fold::new(engine, &weights, &terms, n_topics),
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
        keep_shares: bool,
    ) -> Result<Prediction> {
        let (n_topics, n_terms) = self.shape;
        counts.check_shapes((counts.n_documents(), n_topics), self.shape)?;
        let nothing = || Prediction {
            sums: ScoreSums::new(n_terms),
            residuals: Residuals::new(n_topics),
            shares: Vec::new(),
        };
        // A block must repay reading the Gram matrices, and a task its vector over all terms.
        let block_budget = ((1 << 20) / n_topics).max(1 << 13) / self.folds.len();
        let task_budget = block_budget.max(n_terms / n_topics.max(4));
        let tasks = counts.cut(0..counts.n_documents(), ROW_COST, task_budget);

        let mut total = nothing();
        engine.fold(
            tasks,
            |scratch: &mut Scratch, task| {
                let mut part = nothing();
                for rows in counts.cut(task, ROW_COST, block_budget) {
                    scratch.block.load(engine, counts, rows)?;
                    dispatch!(engine.isa, |simd| {
                        self.add_block(simd, engine, scratch, keep_shares, &mut part)
                    })?;
                }
                part.sums.residual = part.residuals.documents.iter().sum();
                Ok(part)
            },
            |part| {
                total.sums.add(part.sums);
                total.residuals.append(part.residuals);
                room::append(&mut total.shares, part.shares);
            },
        )?;
        Ok(total)
    }

    #[inline(always)]
    fn add_block<S: Simd>(
        &self,
        simd: S,
        engine: &Engine,
        Scratch { block, lengths, by_fold, document, expansions }: &mut Scratch,
        keep_shares: bool,
        part: &mut Prediction,
    ) -> Result<()> {
        let (n_topics, stride) = (self.shape.0, self.shape.0.next_multiple_of(f64::LINE));
        part.sums.add_counts(simd, block, lengths);
        expansions.resize_with(self.folds.len(), Expansion::default);
        expansions.iter_mut().for_each(|expansion| expansion.clear(lengths.len(), stride));

        for (row, (terms, counts)) in block.documents().enumerate() {
            by_fold.fill(terms, counts, &self.fold_of);
            let ByFold { terms, counts, keys } = &*by_fold;
            document.gather(&self.weights, terms, counts, n_topics);
            let mut hidden = 0..0;
            for ((number, fold), expansion) in (0..).zip(&self.folds).zip(&mut *expansions) {
                hidden = hidden.end..keys.partition_point(|&(fold, _)| fold <= number);
                let projected = &mut expansion.projected[row * stride..][..stride];
                let (in_fold, observed) = (&terms[hidden.clone()], &counts[hidden.clone()]);
                self.weights.project(simd, in_fold, observed, projected);
                let (_, squares) = sum_and_squares(simd, observed);
                expansion.sizes.push((lengths[row], squares));

                document.hide(counts, hidden.clone());
                let theta = &mut expansion.shares[row * stride..][..n_topics];
                document.converge(simd, engine, &self.settings, &fold.scales, theta)?;
                fold.widen(simd, theta);
                if keep_shares {
                    room::extend(&mut part.shares, theta);
                }
            }
        }

        let residuals = &mut part.residuals;
        residuals.documents.resize(residuals.documents.len() + lengths.len(), 0.0);
        for (fold, expansion) in self.folds.iter().zip(expansions) {
            expansion.add_residuals(simd, &fold.gram, residuals);
        }
        Ok(())
    }
}

impl Fold {
    fn new(
        engine: &Engine,
        weights: &Weights<f64>,
        terms: &[u32],
        n_topics: usize,
    ) -> Result<Self> {
        let (inside, gram) = weights.sums_and_gram(engine, terms, n_topics)?;
        let scale = |mass: &f64| (1.0 - mass).max(LEAST_MASS).recip();
        let scales = inside[..n_topics].iter().map(scale).collect();
        Ok(Self { scales, gram })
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
