//! Threads, instruction sets and memory.

pub(crate) mod buffer;
pub(crate) mod engine;
pub mod room;
pub(crate) mod simd;
