//! A matrix as text with an entry a line, as in Matrix Market and UCI files.

use crate::running::room;
use crate::{Engine, Error, Result};

const TASK_BYTES: usize = 1 << 19;

/// What each line holds: a row and a column that count from one, a value, or all three.
#[derive(Debug, Clone, Copy)]
pub struct EntryForm {
    /// The rows and columns of the matrix, if lines name theirs.
    pub shape: Option<(i32, i32)>,
    pub has_value: bool,
}

/// Rows and columns count from zero. What the lines do not hold is empty.
#[derive(Debug, Default, PartialEq)]
pub struct Entries {
    pub rows: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<f64>,
}

impl Entries {
    fn for_lines_of(bytes: &[u8], form: EntryForm) -> Self {
        let (mut entries, n_lines) = (Self::default(), count_lines(bytes));
        if form.shape.is_some() {
            room::reserve(&mut entries.rows, n_lines);
            room::reserve(&mut entries.columns, n_lines);
        }
        if form.has_value {
            room::reserve(&mut entries.values, n_lines);
        }
        entries
    }
}

/// Reads `text` from the byte `start`. Every line must be one whole entry, a comment or blank.
pub fn read_entries(engine: &Engine, text: &str, start: usize, form: EntryForm) -> Result<Entries> {
    let mut tasks = Vec::new();
    let mut from = start;
    while from < text.len() {
        let to = end_of_line(text.as_bytes(), from + TASK_BYTES);
        tasks.push(from..to);
        from = to;
    }
    let mut whole = Entries::for_lines_of(&text.as_bytes()[start..], form);
    engine.fold(
        tasks,
        |(): &mut (), span| {
            let mut part = Entries::for_lines_of(&text.as_bytes()[span.clone()], form);
            let mut cursor = Cursor { text, at: span.start };
            while cursor.at < span.end {
                let offset = cursor.at;
                cursor.line(form, &mut part).map_err(|is_outside| Error::Entry {
                    line: count_lines(&text.as_bytes()[..offset]),
                    is_outside,
                })?;
            }
            Ok(part)
        },
        |part| {
            room::append(&mut whole.rows, part.rows);
            room::append(&mut whole.columns, part.columns);
            room::append(&mut whole.values, part.values);
        },
    )?;
    Ok(whole)
}

fn count_lines(bytes: &[u8]) -> usize {
    1 + memchr::memchr_iter(b'\n', bytes).count()
}

/// The position after the first line end from `from` on.
fn end_of_line(bytes: &[u8], from: usize) -> usize {
    let rest = bytes.get(from..).unwrap_or_default();
    rest.iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |at| from + at + 1)
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl Cursor<'_> {
    /// The error says whether the entry is well formed, but outside the matrix.
    #[inline(always)]
    fn line(&mut self, form: EntryForm, entries: &mut Entries) -> std::result::Result<(), bool> {
        self.skip_gap();
        if !matches!(self.peek(), b'\n' | b'%' | b'#') {
            if let Some((n_rows, n_columns)) = form.shape {
                entries.rows.push(self.index(n_rows)?);
                entries.columns.push(self.index(n_columns)?);
            }
            if form.has_value {
                entries.values.push(self.number().ok_or(false)?);
            }
            if self.peek() != b'\n' {
                return Err(false);
            }
        }
        self.at = end_of_line(self.text.as_bytes(), self.at);
        Ok(())
    }

    #[inline(always)]
    fn index(&mut self, size: i32) -> std::result::Result<i32, bool> {
        let number = self.number().ok_or(false)?;
        let index = number as i32;
        if f64::from(index) == number && (1..=size).contains(&index) {
            Ok(index - 1)
        } else {
            Err(true)
        }
    }

    /// Reads a word and the gap after it. Most are short whole numbers, which need no parser.
    #[inline(always)]
    fn number(&mut self) -> Option<f64> {
        let is_gap = |byte| matches!(byte, b' ' | b'\t' | b'\n');
        let (start, mut whole) = (self.at, 0_i64);
        while let digit @ b'0'..=b'9' = self.peek() {
            whole = whole.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
            self.at += 1;
        }
        let number = if (1..16).contains(&(self.at - start)) && is_gap(self.peek()) {
            whole as f64
        } else {
            while !is_gap(self.peek()) {
                self.at += 1;
            }
            self.text.get(start..self.at)?.parse().ok().filter(|value: &f64| value.is_finite())?
        };
        self.skip_gap();
        Some(number)
    }

    #[inline(always)]
    fn skip_gap(&mut self) {
        while matches!(self.peek(), b' ' | b'\t') {
            self.at += 1;
        }
    }

    /// The text ends as a line does.
    #[inline(always)]
    fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(b'\n')
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;

    fn read(text: &str) -> Result<Entries> {
        let form = EntryForm { shape: Some((3, 4)), has_value: true };
        read_entries(&Engine::new(2, Isa::best(), &|| false), text, 0, form)
    }

    #[test]
    fn reads_every_form_of_number() {
        let found = read("% é\n1 4 12345678901234567890\n\n 3\t+1  -.5e1 ").unwrap();
        let values = vec![12345678901234567890.0, -5.0];
        assert_eq!(found, Entries { rows: vec![0, 2], columns: vec![3, 0], values });
    }

    #[test]
    fn names_the_first_bad_line_of_any_task() {
        let good = "1 1 1\n".repeat(200_000);
        for (bad, is_outside) in
            [("1 1", false), ("1 1 1 1", false), ("1 1 nan", false), ("4 1 1", true)]
        {
            let found = read(&format!("{good}{bad}\n{good}x\n"));
            assert_eq!(found, Err(Error::Entry { line: 200_001, is_outside }));
        }
    }
}
