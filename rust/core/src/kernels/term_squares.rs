//! Σ (xΦ)ᵥ² over the documents, for each term: φᵥᵀ (XᵀX) φᵥ.

use pulp::Simd;

use crate::inputs::dense::DENSE_TASK;
use crate::inputs::mixture::Mixture;
use crate::inputs::term_major::{Source, TILE_TERMS};
use crate::kernels::products;
use crate::kernels::topics::NEGLIGIBLE;
use crate::running::buffer::Buffer;
use crate::running::engine::MAX_TASKS;
use crate::running::room;
use crate::running::simd::{Real, add_to, dispatch, dot, sum_and_squares};
use crate::{Dense, Engine, Error, Result};

/// The rows of X in one matrix product.
const BLOCK_ROWS: usize = 256;

/// X has a row of tokens for each document. Φ may be some of its columns alone.
pub fn term_squares(engine: &Engine, tokens: Dense, phi: Dense) -> Result<Vec<f64>> {
    let (n_topics, n_terms) = phi.shape();
    if n_topics == 0 || tokens.shape().1 != n_topics {
        return Err(Error::Shape("theta and phi differ in their topics.".into()));
    }
    let stride = n_topics.next_multiple_of(f64::LINE);
    let gram = gram_of_columns(engine, tokens, stride)?;
    let source = Source { matrix: phi, factors: &vec![1.0; n_topics], floor: NEGLIGIBLE };
    let mut squares = room::filled(0.0, n_terms);
    engine.for_each(
        squares.chunks_mut(TILE_TERMS).zip((0..).step_by(TILE_TERMS)),
        |[tile, product]: &mut [Buffer<f64>; 2], (squares, first)| {
            let len = squares.len() * stride;
            source.turn(engine, first..first + squares.len(), stride, tile.reuse(len));
            products::multiply(product.reuse(len), tile, &gram, stride);
            let rows = tile.chunks_exact(stride).zip(product.chunks_exact(stride));
            for (square, (a, b)) in squares.iter_mut().zip(rows) {
                *square = dispatch!(engine.isa, |simd| dot(simd, a, b));
            }
            Ok(())
        },
    )?;
    Ok(squares)
}

/// XᵀX. A row that is a constant c plus s on a few topics gives c² + c (sₖ + sₗ) + sₖ sₗ.
fn gram_of_columns(engine: &Engine, tokens: Dense, stride: usize) -> Result<Buffer<f64>> {
    let n_rows = tokens.shape().0;
    let per_task = (DENSE_TASK / stride).max(n_rows / MAX_TASKS).max(4 * stride);
    let mut gram = Buffer::zeros(stride * stride);
    engine.fold(
        (0..n_rows).step_by(per_task),
        |(x, dense_rows): &mut (Mixture, Vec<f64>), first| {
            let (mut part, end) =
                (room::filled(0.0, stride * stride), n_rows.min(first + per_task));
            // Σ c², and Σ c sₖ.
            let (mut shared, mut by_topic) = (0.0, vec![0.0; stride]);
            for start in (first..end).step_by(BLOCK_ROWS) {
                engine.checkpoint()?;
                dense_rows.clear();
                for row in start..end.min(start + BLOCK_ROWS) {
                    dispatch!(engine.isa, |simd| read(simd, tokens, row, x));
                    if !x.is_sparse() {
                        room::extend(dense_rows, &x.shares);
                        continue;
                    }
                    shared += x.base * x.base;
                    let shares = &*x.shares;
                    for (at, &topic) in x.above.iter().enumerate() {
                        let (topic, own) = (topic as usize, shares[topic as usize] - x.base);
                        by_topic[topic] += x.base * own;
                        let sums = &mut part[topic * stride..][..stride];
                        for &other in &x.above[at..] {
                            sums[other as usize] += own * (shares[other as usize] - x.base);
                        }
                    }
                }
                products::add_gram(&mut part, dense_rows, stride, tokens.shape().1);
            }
            for (sums, own) in part.chunks_exact_mut(stride).zip(&by_topic) {
                for (sum, other) in sums.iter_mut().zip(&by_topic) {
                    *sum += shared + own + other;
                }
            }
            Ok(part)
        },
        |part| add_to(&mut gram, &part),
    )?;
    products::mirror(&mut gram, stride);
    Ok(gram)
}

#[inline(always)]
fn read<S: Simd>(simd: S, tokens: Dense, row: usize, x: &mut Mixture) {
    let n_topics = tokens.shape().1;
    let shares = x.shares.reuse(n_topics.next_multiple_of(f64::LINE));
    tokens.read(row, 0..n_topics, shares);
    // The row holds tokens, so what is negligible depends on their total.
    let floor = NEGLIGIBLE * sum_and_squares(simd, &shares[..n_topics]).0;
    shares.iter_mut().for_each(|share| *share = if *share < floor { 0.0 } else { *share });
    x.survey(simd, n_topics);
}
