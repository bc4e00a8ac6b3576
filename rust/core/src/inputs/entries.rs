//! Validates a matrix in text form with one entry per line, as in Matrix Market and UCI files.
//!
//! SciPy reads such text, but ignores the rest of a line, or of a number such as "2,5".

use crate::{Engine, Error, Result};

const TASK_BYTES: usize = 1 << 19;

/// Counts the entries, if every line is blank or has exactly the given numbers of indices and
/// values.
pub fn count_entries(
    engine: &Engine,
    text: &[u8],
    n_indices: usize,
    n_values: usize,
) -> Result<usize> {
    let line_from = |at: usize| {
        let rest = text.get(at..).unwrap_or_default();
        memchr::memchr(b'\n', rest).map_or(text.len(), |end| at + end + 1)
    };
    let starts = std::iter::successors(Some(0), |&start| Some(line_from(start + TASK_BYTES)));
    let mut n_entries = 0;
    engine.fold(
        starts.take_while(|&start| start < text.len()),
        |(): &mut (), start| {
            count_lines(&text[start..line_from(start + TASK_BYTES)], n_indices, n_values).map_err(
                |at| Error::Entry { line: memchr::memchr_iter(b'\n', &text[..start + at]).count() },
            )
        },
        |n_in_task| n_entries += n_in_task,
    )?;
    Ok(n_entries)
}

/// The error is the position of the first invalid byte.
fn count_lines(
    text: &[u8],
    n_indices: usize,
    n_values: usize,
) -> std::result::Result<usize, usize> {
    let (mut n_entries, mut n_words, mut start, mut is_digits) = (0, 0, 0, true);
    for (at, &byte) in text.iter().chain(b"\n").enumerate() {
        if !matches!(byte, b' ' | b'\t' | b'\n') {
            is_digits &= byte.is_ascii_digit();
            continue;
        }
        let is_short_and_whole = is_digits && at - start < 19;
        if !(is_short_and_whole || (n_words >= n_indices && is_value(&text[start..at]))) {
            return Err(start);
        }
        n_words += usize::from(at > start);
        (start, is_digits) = (at + 1, true);
        if byte == b'\n' && n_words > 0 {
            if n_words != n_indices + n_values {
                return Err(at);
            }
            (n_entries, n_words) = (n_entries + 1, 0);
        }
    }
    Ok(n_entries)
}

/// Returns whether this is a finite number, in a form that SciPy reads.
fn is_value(word: &[u8]) -> bool {
    let value = str::from_utf8(word).ok().and_then(|word| word.parse::<f64>().ok());
    word[0] != b'+' && value.is_some_and(f64::is_finite)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;

    fn count(text: &str) -> Result<usize> {
        count_entries(&Engine::new(2, Isa::best(), &|| false), text.as_bytes(), 2, 1)
    }

    #[test]
    fn takes_every_form_of_value() {
        assert_eq!(count("1 4 12345678901234567890\n\n 3\t1  -.5e1 "), Ok(2));
    }

    #[test]
    fn names_the_first_bad_line_of_any_task() {
        let good = "1 1 1\n".repeat(200_000);
        assert_eq!(count(&good), Ok(200_000));
        for bad in ["1 1", "1 1 1 1", "1 1 nan", "1 1 2,5", "1 2.5 1"] {
            assert_eq!(
                count(&format!("{good}{bad}\n{good}x\n")),
                Err(Error::Entry { line: 200_000 })
            );
        }
    }
}
