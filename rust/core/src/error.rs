//! The errors of the core. The bindings add a remedy, which depends on the caller's language.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Shape(String),

    #[error(
        "{name}, row {row}: the sparse matrix is malformed; its row offsets must rise and stay \
         within its {entries} entries."
    )]
    Offsets { name: String, row: usize, entries: usize },

    #[error("{name}, row {row}: term id {id} is out of range for {n_terms} terms.")]
    TermId { name: String, row: usize, id: i64, n_terms: usize },

    #[error(
        "{name}, row {row}: term {id} has the count {value:?}, but counts must be finite, not \
         negative and at most 2^53."
    )]
    Count { name: String, row: usize, id: i64, value: f64 },

    #[error(
        "{name}, row {row}: only integer counts, with fewer than 2^31 per document, can be split \
         into halves."
    )]
    Unsplittable { name: String, row: usize },

    #[error(
        "{name}, row {row}: column {column} is {value:?}, but probabilities must be finite and \
         not negative."
    )]
    Probability { name: &'static str, row: usize, column: usize, value: f64 },

    #[error("{name}, row {row}: sums to {sum:?}, but must be within 1% of one.")]
    RowSum { name: &'static str, row: usize, sum: f64 },

    #[error("phi, row {topic}: is all zero, yet theta, row {row}, gives that topic a share.")]
    DeadTopic { topic: usize, row: usize },

    #[error("theta, row {row}: is all zero, so there is nothing to draw its words from.")]
    NoTopics { row: usize },

    #[error("line {line}: is not one entry.")]
    Entry { line: usize },

    #[error("the work needs {} MB more than this process's limit allows.", n_bytes.div_ceil(1_000_000))]
    OutOfMemory { n_bytes: usize },

    #[error("interrupted")]
    Interrupted,
}
