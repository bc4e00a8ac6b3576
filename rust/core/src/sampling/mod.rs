//! Random draws, each from a stream of its own, so that threads change none of them.

pub(crate) mod alias;
pub(crate) mod dirichlet;
pub(crate) mod random;
pub(crate) mod sample;
pub(crate) mod split;
