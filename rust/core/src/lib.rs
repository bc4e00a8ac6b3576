//! R² for topic models, on plain arrays.
//!
//! Throughout, `counts` is documents × terms, Θ is documents × topics and Φ is topics × terms.
//! Every kernel validates what it reads. Work is cut into tasks by the data alone and merged in
//! task order, so a result has the same bits for any number of threads.

mod alias;
mod block;
mod buffer;
mod counts;
mod dense;
mod dirichlet;
mod distributions;
mod engine;
mod error;
mod inference;
mod likelihood;
mod placement;
mod products;
mod random;
mod residuals;
mod sample;
mod score;
mod simd;
mod special;
mod split;
mod term_major;
mod topics;

pub use block::tidy;
pub use counts::{Counts, Csr, Indices, Origin, Values};
pub use dense::Dense;
pub use dirichlet::dirichlet;
pub use engine::Engine;
pub use error::{Error, Result};
pub use inference::{Inference, Settings};
pub use likelihood::{LikelihoodSums, TermProbabilities};
pub use random::Stream;
pub use residuals::{Residuals, residuals};
pub use sample::{poisson_lengths, sample};
pub use score::{ScoreSums, score};
pub use simd::Isa;
pub use split::split_tokens;
pub use topics::Topics;
