"""Read MALLET's state, doc-topics, topic-word-weights and word-topic-counts files.

MALLET escapes nothing, so sources and terms can contain spaces, tabs and ``#``.
"""

import dataclasses
import re
import unicodedata
from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.labels import Labels
from tmr2._tables.shares import normalize_rows
from tmr2.io._file import File

STATE_START = "#doc source pos typeindex type topic"
WEIGHTS_START = re.compile(r"0\t[^\n]*\t\d+\.[\deE+-]+\s*\n0\t")
WORD_TOPICS_START = re.compile(r"0 [^\n]*? \d+:\d+ ?\n(?:1 |$)")
_WORD_TOPICS_LINE = re.compile(r"(\d+) (.*?)((?: \d+:\d+)*) ?")


@dataclasses.dataclass
class MalletState:
    counts: Csr
    theta: Floats
    phi: Floats
    vocabulary: Labels
    alpha: Floats
    beta: float


def read_state(file: File) -> MalletState:
    lines = file.lines()
    with file.parsing("a MALLET state file, which begins with #doc, #alpha and #beta lines"):
        (_, title), (_, alphas), (_, betas) = next(lines), next(lines), next(lines)
        if not title.startswith(STATE_START):
            raise ValueError("its first line differs")
        alpha = np.array(alphas.removeprefix("#alpha :").split(), dtype=np.float64)
        beta = float(betas.removeprefix("#beta :"))
        if not (len(alpha) and (alpha >= 0).all() and alpha.max() < 1e100 and 0 <= beta < 1e100):
            raise ValueError("its priors are not positive")

    tokens = array("q")
    terms: dict[int, str] = {}
    current, anchor, position = -1, "", 0
    for number, line in lines:
        try:
            body, _, topic = line.rstrip(" ").rpartition(" ")
            if not body.startswith(f"{anchor}{position} ") or current < 0:
                # A new document starts. Its source ends where `pos` is 0, before a type index.
                start = re.match(r"((\d+) .*? )0 \d+ ", body)
                if not start or int(start[2]) <= current:
                    raise ValueError("a token is missing or out of order")
                current, anchor, position = int(start[2]), start[1], 0
            index, space, term = body[len(f"{anchor}{position} ") :].partition(" ")
            if not space or terms.setdefault(int(index), term) != term:
                raise ValueError("its type index and term do not agree with earlier lines")
            if int(index) < 0 or not 0 <= int(topic) < len(alpha):
                raise ValueError("its type index or topic is out of range")
            tokens.extend((current, int(index), int(topic)))
        except (ValueError, OverflowError) as error:
            raise file.error(f"is truncated or damaged: {error}.", number) from error
        position += 1
    if not tokens:
        raise file.error("has no tokens. Is it truncated?")

    # Empty documents are absent, and so are terms that no document has.
    documents, indices, topics = np.frombuffer(tokens, np.int64).reshape(-1, 3).T
    n_documents, n_terms, n_topics = current + 1, max(terms) + 1, len(alpha)
    file.require_shape(n_documents, n_terms)
    file.require_room(24.0 * (n_documents + n_terms) * (n_topics + 4), "its theta and phi")

    def tabulate(
        rows: NDArray[np.int64], columns: NDArray[np.int64], height: int, width: int
    ) -> Csr:
        return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(height, width))

    return MalletState(
        tabulate(documents, indices, n_documents, n_terms),
        normalize_rows(tabulate(documents, topics, n_documents, n_topics).toarray() + alpha),
        normalize_rows(tabulate(topics, indices, n_topics, n_terms).toarray() + beta),
        tuple(terms.get(index, f"<unused id {index}>") for index in range(n_terms)),
        alpha,
        beta,
    )


def is_doc_topics(text: str) -> bool:
    """Return whether a text has the doc-topics header, or a number and a name before its shares."""
    if text.startswith(("#doc name topic", "#doc source topic")):
        return True
    row = re.match(r"0\t([^\t\n]*)(?:\t\d+\.[\dE-]+)+\t?\n(?:1\t|\s*$)", text)
    # If a share is where the name should be, this is a plain table with row numbers.
    return row is not None and not re.fullmatch(r"[01]\.\d+|[\d.]+[eE]-\d+", row[1])


def read_doc_topics(file: File) -> tuple[Floats, Labels]:
    """Read Θ and the document names. The header is the same for dense rows and for pairs."""
    rows: list[Floats] = []
    names: list[str] = []
    is_pairs = None
    for number, line in file.lines():
        if line.startswith("#doc"):
            continue
        cells = line.rstrip().split("\t") if "\t" in line else _split_at_spaces(line)
        try:
            values = np.array(cells[2:], dtype=np.float64)
            if int(cells[0]) != len(rows):
                raise ValueError(f"document {len(rows)} should come next")
        except ValueError as error:
            raise file.error(f"is not a row of doc-topics: {error}.", number) from error
        # Java prints every share with a point, and no topic number.
        if is_pairs is None and len(values):
            is_pairs = cells[2].isdigit() and len(values) % 2 == 0
        if len(values) % 2 if is_pairs else rows and len(values) != len(rows[0]):
            raise file.error("has too few or too many values. Is the file truncated?", number)
        rows.append(values)
        names.append("".join(cells[1:2]))
    if is_pairs is None:
        raise file.error("has no topic shares.")
    if not is_pairs:
        return np.array(rows), tuple(names)

    topics, shares = np.concatenate(rows).reshape(-1, 2).T
    if not ((topics >= 0) & (topics < 2**31) & (topics == np.floor(topics))).all():
        raise file.error("has a topic number that is negative, fractional or too large.")
    n_topics = int(topics.max()) + 1
    file.require_room(8.0 * len(rows) * n_topics, f"theta with {n_topics:,} topics")
    theta = np.zeros((len(rows), n_topics))
    theta[np.repeat(np.arange(len(rows)), [len(row) // 2 for row in rows]), topics.astype(int)] = (
        shares
    )
    return theta, tuple(names)


def _split_at_spaces(line: str) -> list[str]:
    """Split a row of older MALLET versions from its end, because a name may contain spaces."""
    number, *words = line.split()
    start = len(words)
    step = 2 if len(words) > 2 and words[-2].isdigit() else 1
    while (
        start > step and _is_share(words[start - 1]) and (step == 1 or words[start - 2].isdigit())
    ):
        start -= step
    if any(map(_is_share, words[1:start])) or (start == len(words) > 1):
        start = 1  # damaged; parsing the numbers reports it
    return [number, " ".join(words[:start]), *words[start:]]


def _is_share(word: str) -> bool:
    return re.fullmatch(r"\d\.\d+(?:[eE]-?\d+)?", word) is not None


def documents_of(lines: list[str], names: Labels, vocabulary: Labels) -> list[list[str]]:
    """Tokenize MALLET's input file, whose lines may begin with a name and a label."""
    parts = [re.fullmatch(r"(\S*)[\s,]*(\S*)[\s,]*(.*)", line, re.DOTALL) for line in lines]
    if [match and match[1] for match in parts] == list(names):
        lines = [match[3] for match in parts if match]
    marks = (chr(at) for at in range(1 << 16) if unicodedata.category(chr(at)).startswith("P"))
    letter = r"[^\W\d_]"
    word = re.compile(rf"{letter}(?:{letter}|[{re.escape(''.join(marks))}])+{letter}")
    # MALLET's default keeps lower-cased words of three or more letters. Many users split at spaces
    # instead.
    tokenizers: list[Callable[[str], list[str]]] = [
        str.split,
        lambda line: word.findall(line.lower()),
    ]
    known, sample = set(vocabulary), " ".join(lines[:: len(lines) // 200 + 1])
    best = max(tokenizers, key=lambda split: sum(map(known.__contains__, split(sample))))
    return list(map(best, lines))


def read_topic_word_weights(file: File) -> tuple[Floats, Labels]:
    """Read Φ and its terms from weights that include β."""
    topics: list[dict[str, float]] = []
    for number, line in file.lines():
        topic, _, rest = line.partition("\t")
        term, tab, weight = rest.rstrip("\t").rpartition("\t")
        try:
            if int(topic) == len(topics):
                topics.append({})
            if not tab or int(topic) != len(topics) - 1 or not topics or term in topics[-1]:
                raise ValueError("it is out of order or repeated")
            topics[-1][term] = float(weight)
        except ValueError as error:
            raise file.error(f"is not topic, term and weight: {error}.", number) from error
    if not topics or any(list(weights) != list(topics[0]) for weights in topics):
        raise file.error("does not list the same terms for each topic. Is it truncated?")
    return normalize_rows(np.array([list(row.values()) for row in topics])), tuple(topics[0])


def read_word_topic_counts(file: File, beta: float | None, n_topics: int) -> tuple[Floats, Labels]:
    """Read Φ and its terms from counts that do not include β.

    ``n_topics`` is a lower bound, because the last topics may have no words.
    """
    if beta is None:
        raise file.error(
            "holds MALLET's word-topic counts, which lack its beta. Give beta, from the state "
            "file's header, or use the topic-word-weights file."
        )
    terms: list[str] = []
    entries = []
    file.require_room(150.0 * file.content.count(b":"), "its counts")
    for number, line in file.lines():
        parts = _WORD_TOPICS_LINE.fullmatch(line)
        if not parts or parts[1] != str(len(terms)):
            raise file.error(f"is not the counts of term {len(terms)}.", number)
        pairs = (pair.split(":") for pair in parts[3].split())
        entries += [(float(topic), len(terms), float(count)) for topic, count in pairs]
        terms.append(parts[2])
    if not entries:
        raise file.error("has no counts.")
    topics, columns, counts = np.array(entries).T
    n_topics = max(n_topics, int(min(topics.max(), 1e18)) + 1)
    file.require_room(16.0 * n_topics * len(terms), f"phi with {n_topics:,} topics")
    weights = np.full((n_topics, len(terms)), beta)
    np.add.at(weights, (topics.astype(int), columns.astype(int)), counts)
    return normalize_rows(weights), tuple(terms)
