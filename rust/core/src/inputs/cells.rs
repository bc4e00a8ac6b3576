//! Parses the clean rows of a delimited table. Irregular rows are left to Python, which explains
//! them.

use std::borrow::Cow;

use crate::running::room;

pub struct RowForm<'a> {
    pub delimiter: u8,
    /// The decimal mark, or none if all numbers must be integers.
    pub mark: Option<u8>,
    /// For each column, whether it holds labels.
    pub is_label: &'a [bool],
}

/// Row by row.
#[derive(Debug, Default, PartialEq)]
pub struct Cells<'a> {
    pub values: Vec<f64>,
    pub labels: Vec<Cow<'a, str>>,
}

/// Returns `None` unless every line is empty or has exactly this form.
pub fn read_cells<'a>(text: &'a str, form: &RowForm) -> Option<Cells<'a>> {
    let mut cells = Cells::default();
    room::reserve(&mut cells.values, text.len() / 2 + 1);
    for line in text.lines().filter(|line| !line.is_empty()) {
        let mut rest = Some(line);
        for &is_label in form.is_label {
            let cell;
            (cell, rest) = next_cell(rest?, form.delimiter)?;
            if is_label {
                cells.labels.push(unquoted(cell));
            } else {
                cells.values.push(number(cell, form.mark)?);
            }
        }
        if rest.is_some_and(|rest| rest.bytes().any(|byte| byte != form.delimiter)) {
            return None;
        }
    }
    Some(cells)
}

/// A cell with its quotes, and what follows its delimiter if it has one.
#[inline(always)]
fn next_cell(line: &str, delimiter: u8) -> Option<(&str, Option<&str>)> {
    let line = &line[line.bytes().take_while(|&byte| byte == b' ').count()..];
    let (bytes, is_quoted) = (line.as_bytes(), line.starts_with('"'));
    let end = if is_quoted {
        let mut is_inside = false;
        let end = bytes.iter().position(|&byte| {
            is_inside ^= byte == b'"';
            byte == delimiter && !is_inside
        });
        (!is_inside).then_some(end)?
    } else if let [first, second, ..] = *bytes
        && first != delimiter
        && second == delimiter
    {
        Some(1) // as in most cells of a table of counts
    } else {
        memchr::memchr(delimiter, bytes)
    };
    let (cell, rest) = end.map_or((line, None), |end| (&line[..end], Some(&line[end + 1..])));
    (!is_quoted || cell.ends_with('"')).then_some((cell, rest))
}

fn unquoted(cell: &str) -> Cow<'_, str> {
    match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
        Some(inner) => inner.trim().replace("\"\"", "\"").into(),
        None => cell.trim().into(),
    }
}

#[inline(always)]
fn number(cell: &str, mark: Option<u8>) -> Option<f64> {
    if let [digit @ b'0'..=b'9'] = cell.as_bytes() {
        return Some(f64::from(digit - b'0'));
    }
    let cell = cell.trim_matches(['"', ' ']);
    let value: f64 = match mark {
        Some(b'.') => cell.parse().ok()?,
        _ if cell.contains('.') => return None,
        Some(mark) => cell.replace(char::from(mark), ".").parse().ok()?,
        None => cell.parse().ok()?,
    };
    value.is_finite().then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, mark: Option<u8>) -> Option<Cells<'_>> {
        read_cells(text, &RowForm { delimiter: b';', mark, is_label: &[true, false, false] })
    }

    #[test]
    fn reads_quotes_and_decimal_commas() {
        let found = read("\"a;\"\"é\"\"\"; 1,5;\"2\"\n\n b ;10;-1e2;;\n", Some(b',')).unwrap();
        assert_eq!(found.values, [1.5, 2.0, 10.0, -100.0]);
        assert_eq!(found.labels, ["a;\"é\"", "b"]);
    }

    #[test]
    fn leaves_what_is_odd() {
        for line in ["a;1", "a;1;", "a;1;2;3", "a;1;2.5", "a;1;nan", "\"a;1;2", "\"a\"b;1;2"] {
            assert_eq!(read(line, None), None, "{line}");
        }
    }
}
