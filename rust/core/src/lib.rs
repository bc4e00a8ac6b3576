//! R² for topic models, on plain arrays.
//!
//! Throughout, `counts` is documents × terms, Θ is documents × topics and Φ is topics × terms.
//! Every kernel validates what it reads. Work is cut into tasks by the data alone and merged in
//! task order, so a result has the same bits for any number of threads.

mod error;
mod fitting;
mod inputs;
mod kernels;
mod running;
mod sampling;

pub use error::{Error, Result};
pub use fitting::{Fitting, start_fitting};
pub use inputs::block::{is_tidy, tidy};
pub use inputs::cells::{Cells, RowForm, read_cells};
pub use inputs::counts::{Counts, Csr, Indices, Origin, RowIds, Values};
pub use inputs::dense::Dense;
pub use inputs::entries::count_entries;
pub use inputs::matrix::{Matrix, Sparse};
pub use inputs::words::{Analyzer, Counted, WordCounter};
pub use kernels::bootstrap::pivot_bounds;
pub use kernels::evidence::Evidence;
pub use kernels::excess::{Excess, ExcessesWanted, excesses};
pub use kernels::inference::{Inference, Settings};
pub use kernels::likeliest::likeliest_tokens;
pub use kernels::likelihood::{LikelihoodSums, TermProbabilities};
pub use kernels::margins::{Margins, margins};
pub use kernels::predictive::{DetailsWanted, Prediction, Predictor};
pub use kernels::residuals::{Residuals, residuals};
pub use kernels::score::{ScoreSums, score};
pub use kernels::term_squares::term_squares;
pub use kernels::together::together;
pub use kernels::topics::Topics;
pub use kernels::usage::{Typical, Usage, usage};
pub use kernels::windows::shared_windows;
pub use running::engine::Engine;
pub use running::room;
pub use running::simd::Isa;
pub use sampling::dirichlet::dirichlet;
pub use sampling::random::Stream;
pub use sampling::sample::{poisson_lengths, sample};
pub use sampling::split::split_tokens;
