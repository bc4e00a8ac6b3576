"""Plain readers of the text formats, written apart from the library. They raise at any doubt."""

import csv
import itertools
import re

import numpy as np


def lines_of(text):
    return [line for line in re.split("\r?\n", text) if line.strip()]


def from_entries(shape, entries):
    matrix = np.zeros(shape)
    for row, column, value in entries:
        assert min(row, column) >= 0
        matrix[row, column] += float(value)
    return matrix


def whole(text):
    assert float(text).is_integer()
    return int(float(text))


def triples(sizes, lines):
    *shape, n_entries = map(int, sizes)
    assert len(lines) == n_entries
    entries = (line.split() for line in lines)
    return from_entries(
        shape, ((whole(row) - 1, whole(column) - 1, n) for row, column, n in entries)
    )


def matrix_market(text):
    banner, *lines = lines_of(text)
    sizes, *lines = (line for line in lines if not line.lstrip().startswith("%"))
    if "coordinate" in banner:
        return triples(sizes.split(), lines)
    values, (height, width) = list(map(float, lines)), map(int, sizes.split())
    if "symmetric" not in banner:
        return np.reshape(values, (width, height)).T
    upper = np.zeros((height, width))
    upper[np.triu_indices(height)] = values
    return upper + np.triu(upper, 1).T


def uci(text):
    lines = [line.partition("#")[0] for line in lines_of(text)]
    return triples(lines[:3], list(filter(str.strip, lines[3:])))


def ldac(text):
    entries, lines = [], lines_of(text)
    for row, (n_terms, *pairs) in enumerate(map(str.split, lines)):
        assert int(n_terms) == len(pairs)
        entries += [(row, int(term), n) for term, n in (pair.split(":") for pair in pairs)]
    return from_entries((len(lines), 1 + max(term for _, term, _ in entries)), entries)


def state(text):
    """Its counts."""
    tokens = [
        re.fullmatch(r"(\d+) .*? \d+ +(\d+) .* \s*\d+\s*", line) for line in lines_of(text)[3:]
    ]
    entries = [(int(token[1]), int(token[2]), 1) for token in tokens]
    return from_entries(np.max(entries, axis=0)[:2] + 1, entries)


def doc_topics(text):
    rows = [line.rstrip().split("\t") for line in lines_of(text) if not line.startswith("#doc")]
    assert [int(row[0]) for row in rows] == list(range(len(rows)))
    if len(rows[0]) % 2 or not rows[0][2].isdigit():
        return np.array([row[2:] for row in rows], dtype=float)
    entries = [
        (at, int(float(topic)), share)
        for at, row in enumerate(rows)
        for topic, share in zip(row[2::2], row[3::2], strict=True)
    ]
    return from_entries((len(rows), 1 + max(topic for _, topic, _ in entries)), entries)


def weights(text):
    rows = [line.rstrip("\t").split("\t") for line in lines_of(text)]
    values = np.reshape([float(row[-1]) for row in rows], (int(rows[-1][0]) + 1, -1))
    sums = values.sum(axis=1, keepdims=True)
    return values / np.where(sums > 0, sums, 1)  # a computation refuses what is no distribution


def word_topics(text, beta=0.1):
    lines = lines_of(text)
    entries = [
        (int(topic), term, n)
        for term, line in enumerate(lines)
        for topic, n in re.findall(r"(\d+):(\d+)", re.search(r"( \d+:\d+)* ?$", line)[0])
    ]
    values = from_entries((1 + max(topic for topic, _, _ in entries), len(lines)), entries) + beta
    return values / values.sum(axis=1, keepdims=True)


def number(cell):
    return float(cell.replace(",", "."))


def are_labels(cells):
    """Whether a row or column holds text, or else numbers its cells from 0 or 1."""
    try:
        values = list(map(number, cells))
    except ValueError:
        return True
    return len(values) > 1 and values in ([*range(len(values))], [*range(1, len(values) + 1)])


def without_labels(rows):
    """The table of numbers. Only rows and columns of labels may go, and only from its edge."""
    for n_header, n_index in itertools.product(range(3), repeat=2):
        header, body = rows[:n_header], rows[n_header:]
        try:
            values = np.array([list(map(number, row[n_index:])) for row in body])
            index = [row[n_index - 1] for row in body]
        except (ValueError, IndexError):
            continue
        if header and body and n_index:  # the corner tells of an index, also by its absence
            is_short = len(header[0]) == len(body[0]) - n_index
            index += ["corner"] if is_short else header[0][n_index - 1 : n_index]
        if all(map(are_labels, header)) and (not n_index or are_labels(index)):
            yield values


def tables(text):
    """Each table of numbers that the text is, by any delimiter."""
    for delimiter in ",;\t ":
        rows = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True)
        rows = [[row[0].strip(), *filter(str.strip, row[1:])] for row in rows if any(row)]
        if not any(row[0] for row in rows):  # a margin
            rows = [row[1:] for row in rows]
        yield from without_labels([row for row in rows if row])
