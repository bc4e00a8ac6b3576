//! Random draws. Each has its own stream, so that the number of threads changes no result.

pub(crate) mod alias;
pub(crate) mod dirichlet;
pub(crate) mod random;
pub(crate) mod sample;
pub(crate) mod split;
