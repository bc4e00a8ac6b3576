"""Read a table with a row per document and a token per cell, as `csv.writer` saves token lists."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable

from tmr2.io._cells import without_hint
from tmr2.io._file import File
from tmr2.io._table import NUMBER

_SAMPLE_CHARACTERS = 1 << 16
# A model's filters may have dropped most words, but few cells may be numbers or texts.
_LEAST_KNOWN, _MOST_NUMBERS, _MOST_TEXTS = 0.2, 0.4, 0.1
# A long table of counts also has terms in its cells, but it is regular and no wider than this.
_WIDEST_LONG_TABLE, _REGULAR = 5, 0.9
# pandas, R and polars name the columns of such a table like this.
_HEADING = re.compile(r"(?:V|X|column_?|Unnamed: )?\d+|")


def delimiter_of_tokens(file: File, vocabulary: Collection[str]) -> str | None:
    """Return the delimiter between tokens, or None if the file is not a table of tokens."""
    sample = file.text[-_SAMPLE_CHARACTERS:]
    delimiter = max(",;\t|", key=sample.count)
    # In a text file, leave words between tabs or commas to the model's own tokenizer.
    if delimiter not in sample or (file.suffix not in (".csv", ".tsv") and " " in sample):
        return None
    lines = sample.replace('"', "").splitlines()
    rows = [row for line in lines[len(lines) // 2 :] if (row := _filled(line.split(delimiter)))]
    cells, known = list(itertools.chain(*rows)), set(vocabulary)
    [(width, n_rows)] = Counter(map(len, rows)).most_common(1) or [(0, 0)]
    is_long_table = width <= _WIDEST_LONG_TABLE and n_rows >= _REGULAR * len(rows)
    others = [cell for cell in cells if cell not in known]
    is_of_tokens = (
        not is_long_table
        and len(others) <= (1 - _LEAST_KNOWN) * len(cells)
        and sum(NUMBER.fullmatch(cell) is not None for cell in cells) <= _MOST_NUMBERS * len(cells)
        and sum(" " in cell for cell in others) <= _MOST_TEXTS * len(cells)
    )
    return delimiter if is_of_tokens else None


def lines_of_tokens(file: File, delimiter: str, vocabulary: Collection[str]) -> list[list[str]]:
    """Read each line's tokens, without any titles, header, index or padding."""
    file.require_text_room()
    text, hint = without_hint(file.text)
    lines = text.removesuffix("\n").split("\n")[bool(hint) :]
    with file.parsing("a table with a token in each cell"):
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    known = set(vocabulary)
    start = next((at for at, row in enumerate(rows) if known.intersection(_filled(row))), 0)
    above = [row for row in rows[:start] if _filled(row)]
    if above and file.header is not False:
        is_numbered = all(_HEADING.fullmatch(cell.strip()) for cell in above[-1])
        if not (is_numbered or file.header):
            file.warn("lines-above-tokens", n_lines=start)
        # Below a header, a blank row is an empty document.
        start = rows.index(above[-1]) + 1 if is_numbered else start
        has_index = is_numbered and not above[-1][0].strip()
        rows = [row[has_index:] for row in rows[start:]]
    lists = [_filled(row) for row in rows if row != ["```"]]
    unknown = ("".join(row) for row in lists if known.isdisjoint(row))
    if n_remarks := sum(" " in text or text.istitle() for text in unknown):
        file.warn("remarks-among-tokens", n_lines=n_remarks)
    return lists


def _filled(cells: Iterable[str]) -> list[str]:
    """Drop the cells with which pandas or R has padded a row."""
    return [cell for cell in map(str.strip, cells) if cell not in ("", "NA")]
