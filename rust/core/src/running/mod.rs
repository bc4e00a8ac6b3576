//! Threads, instruction sets and memory.

pub(crate) mod buffer;
pub(crate) mod engine;
pub(crate) mod placement;
pub mod room;
pub(crate) mod simd;
