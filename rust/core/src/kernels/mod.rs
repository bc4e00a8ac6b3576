//! The arithmetic of R², the likelihood, inference and the tables of a diagnosis.

pub(crate) mod bootstrap;
pub(crate) mod evidence;
pub(crate) mod excess;
pub(crate) mod inference;
pub(crate) mod likeliest;
pub(crate) mod likelihood;
pub(crate) mod list_inference;
pub(crate) mod lists;
pub(crate) mod margins;
pub(crate) mod panels;
pub(crate) mod predictive;
pub(crate) mod products;
pub(crate) mod quadratic;
pub(crate) mod residuals;
pub(crate) mod score;
pub(crate) mod special;
pub(crate) mod term_fold;
pub(crate) mod term_squares;
pub(crate) mod together;
pub(crate) mod topics;
pub(crate) mod usage;
pub(crate) mod weights;
pub(crate) mod windows;
