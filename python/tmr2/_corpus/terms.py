"""Count any form of corpus with a model's vocabulary, one chunk at a time."""

import dataclasses
import itertools
import re
import reprlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache, cached_property, partial
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.errors import InputError, VocabularyError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk, Text
from tmr2._corpus.columns import (
    Spelling,
    move_columns,
    positions_without_vocabulary,
    term_positions,
    terms_in,
    unknown_in,
    warn_of_absent_terms,
)
from tmr2._corpus.forms import Bags, Corpus, CountMatrix, DenseRows, Texts, dense_row, parse
from tmr2._corpus.left_out import NOTHING, LeftOut, Tally, UnknownTokens
from tmr2._corpus.phrases import are_phrases
from tmr2._tables.arrays import Csr, Floats, Matrix, as_numbers
from tmr2._tables.foreign import is_missing
from tmr2._tables.labels import Labels, as_labels, named
from tmr2._tables.rows import Rows, csr_of, ids_from
from tmr2._tables.table import spelt_like_terms, without_ids

# The core's tokenizer implements this pattern.
WORD_PATTERN = r"(?u)\b\w\w+\b"

# A chunk is large enough to keep the threads busy, and small compared with a process's memory.
MAX_DOCUMENTS = 1 << 14
MAX_ENTRIES = 1 << 19
MAX_CHARACTERS = 1 << 22


class PlainAnalyzer(NamedTuple):
    """A tokenizer of plain words or word n-grams, which the core can run itself."""

    prepare: Callable[[str | bytes], str]  # preprocessing, such as lower-casing
    stop_words: list[str]
    n_words: tuple[int, int]  # the minimum and maximum n of the n-grams

    def counter(self, vocabulary: Labels, run: Run) -> core.WordCounter:
        return core.WordCounter(vocabulary, _word_characters(), self.stop_words, self.n_words, run)


class TermSequences(NamedTuple):
    """Consecutive texts, each as the sequence of its tokens' term ids."""

    term_ids: NDArray[np.int64]  # out of range for an unknown token
    lengths: list[int]


# A Fit stores this to count documents as its model did: the name of an adapter, and objects of that
# adapter's toolkit. It is pickled, so it must not contain tmr2's classes or any document.
KeptCounter: TypeAlias = tuple[str, Any]


def tally_of(lines: NDArray[np.uint8], by_document: Floats) -> Tally:
    """Tally the unknown terms that the core returns as lines of UTF-8."""
    return Tally.of(lines.tobytes().decode().split("\n")[:-1], by_document)


@cache
def _word_characters() -> list[tuple[int, int]]:
    """List the code point ranges of word characters, in this Python's version of Unicode."""
    codes = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes()
    runs = re.finditer(r"\w+", codes.decode("utf-32-le", "surrogatepass"))
    return [(run.start(), run.end() - 1) for run in runs]


def only_n_grams(model_name: str) -> InputError:
    return InputError(
        f"this {model_name} has only n-grams, which overlap and so reveal each other. Predictive "
        "scores need single words, so fit the model with an ngram_range that starts at 1."
    )


def not_in_order(argument: str) -> InputError:
    return InputError(
        f"{argument} needs the words in their original order, which counts do not have. Pass "
        f"{argument}=token_lists."
    )


class Terms:
    """A model's vocabulary, which counts a corpus in the same way as the model's training did.

    An adapter overrides the steps that its toolkit does differently, such as tokenizing.
    """

    # Tokens must have one of these types.
    token_types: tuple[type, ...] = (str,)
    # Errors give this advice if the model has no vocabulary or tokenizer.
    remedy = "Pass counts, with the term ids used in training."

    def __init__(
        self, model: object, n_terms: int, vocabulary: Labels | None = None, name: str = ""
    ) -> None:
        self.model_name = name or type(model).__name__
        self.n_terms, self._vocabulary = n_terms, vocabulary

    @cached_property
    def vocabulary(self) -> Labels | None:
        return self._vocabulary

    @property
    def texts(self) -> Labels:
        """The vocabulary or, if there is none, the term ids as strings."""
        return self.vocabulary or as_labels(range(self.n_terms))

    @cached_property
    def phrases(self) -> NDArray[np.bool_]:
        """Whether each term is a phrase. Predictive scores exclude phrases."""
        if self.vocabulary is None:
            return np.zeros(self.n_terms, bool)
        return self.phrases_among(self.vocabulary)

    def phrases_among(self, terms: Labels) -> NDArray[np.bool_]:
        return are_phrases(terms)

    def require_single_words(self) -> None:
        if self.phrases.all():
            raise only_n_grams(self.model_name)

    @cached_property
    def removed(self) -> Set[str]:
        """The words that the toolkit removed from the vocabulary, if it records them."""
        return frozenset()

    @cached_property
    def pruned_share(self) -> float:
        """The share of ordinary text that may be removed words, if they are not recorded."""
        return 0.0

    def counter(self) -> KeptCounter | None:
        """Return a copy of the objects, besides the vocabulary, that are needed to count texts."""
        return None

    def parse(self, given: object) -> Corpus:
        return parse(given)

    def locate(self, corpus: Corpus, phi: Callable[[], Matrix], notes: Notes) -> Corpus:
        """Match each column of a labelled table with a term of the model, and separate any ids."""
        if not isinstance(corpus.form, CountMatrix) or corpus.form.table.is_array:
            return corpus
        vocabulary = self.vocabulary
        table = spelt_like_terms(corpus.form.table, vocabulary, "corpus", notes)
        table = without_ids(table, "corpus", notes, width=self.n_terms, columns=vocabulary)
        labels, targets = terms_in(table.columns, vocabulary), None
        if labels and vocabulary:
            targets = term_positions(labels, vocabulary, "corpus", notes)
        elif columns := named(table.columns):
            targets = positions_without_vocabulary(table.values, columns, phi(), notes)
        if targets is not None and np.count_nonzero(targets >= 0) < self.n_terms:
            warn_of_absent_terms(table.values, targets, phi(), notes)
        is_by_term = bool(vocabulary and table.columns and labels == table.columns.texts)
        form = CountMatrix(table, targets, is_by_term)
        return dataclasses.replace(corpus, form=form, index=named(table.rows))

    def select(self, frame: Any) -> Any:
        """Prepare a Spark DataFrame for `parse`. An adapter may select or compute a column."""
        return frame

    def document_of(self, line: str) -> Text:
        """Convert a line of a text file to a document."""
        return line.split()

    def tokenize(self, text: Text) -> Sequence[str]:
        if isinstance(text, list):
            return text
        remedy = "Pass lists of tokens, preprocessed as for training."
        raise InputError(
            f"corpus holds raw strings, but this {self.model_name} has no tokenizer. "
            + (remedy if self.vocabulary else self.remedy)
        )

    def words_of(self, text: Text) -> Sequence[str]:
        """Tokenize a text for coherence, which need not match the tokenization of training."""
        return self.tokenize(text)

    def plain_analyzer(self) -> PlainAnalyzer | None:
        """Describe `tokenize` for the core, or return None if the core cannot run it."""
        return None

    def term_ids(self, tokens: Iterable[str]) -> Iterable[int]:
        """Look up the column of each token. An unknown token gets an id that is out of range."""
        return map(self._columns.get, tokens, itertools.repeat(-1))

    def count(self, corpus: Corpus, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        """Count the corpus in one pass, and yield one chunk at a time."""
        match corpus.form:
            case CountMatrix() as matrix:
                chunks = self._count_matrix(matrix, run, first_row)
            case DenseRows(documents):
                chunks = self._count_bags(self._as_bags(documents, first_row), run, first_row)
            case Bags(documents):
                chunks = self._count_bags(documents, run, first_row)
            case Texts(documents) if analyzer := self.plain_analyzer():
                chunks = self._count_strings(documents, analyzer, run, first_row)
            case Texts(documents):
                chunks = self._count_texts(documents, run, first_row)
        for chunk in chunks:
            start = chunk.ids[0] - first_row
            labels = corpus.index and corpus.index[start : start + len(chunk)]
            yield dataclasses.replace(
                chunk, labels=labels, option=corpus.option, weighting=corpus.weighting
            )

    def sequences(self, given: object, argument: str) -> Iterator[TermSequences]:
        """Read an argument's texts in one pass, and yield their term ids in word order."""
        try:
            texts = None if given is None else self.parse(given).form
            if not isinstance(texts, Texts):
                raise not_in_order(argument)
            for *_, sequences in self._tokenized(texts.documents, 0, self.words_of):
                yield sequences
        except InputError as error:
            raise InputError(re.sub("^corpus", argument, str(error))) from error.__cause__

    def token_lists(self, documents: Iterable[object]) -> Iterator[Sequence[str]]:
        """Split each text into tokens, including unknown ones."""
        for row, document in enumerate(documents):
            yield self.tokenize(text) if (text := self._as_text(document, row)) else ()

    def training_texts(self) -> list[list[str]] | None:
        """Return the tokens of the training documents, if the model keeps their order."""
        return None

    def count_ids(self, ids: NDArray[np.integer], lengths: list[int], run: Run) -> tuple[Csr, int]:
        """Count documents from their concatenated term ids.

        Also return the number of unknown ids.
        """
        known = (ids >= 0) & (ids < self.n_terms)
        indptr = np.cumsum([0, *lengths], dtype=np.int64)
        # An unknown token becomes a zero entry, which tidying drops.
        entries = known.astype(np.float32), np.where(known, ids, 0).astype(np.int32)
        rows = Rows(*entries, indptr, self.n_terms, "corpus", range(len(lengths)))
        return rows.tidy(run), len(ids) - int(known.sum())

    @cached_property
    def _columns(self) -> dict[str, int]:
        if self.vocabulary is None:
            raise InputError(
                f"corpus holds tokens, but this {self.model_name} has no vocabulary to look them "
                f"up in. {self.remedy}"
            )
        return {term: column for column, term in enumerate(self.vocabulary)}

    def _count_matrix(self, matrix: CountMatrix, run: Run, first_row: int) -> Iterator[Chunk]:
        counts, targets, columns = matrix.table.values, matrix.targets, matrix.table.columns
        if targets is None and counts.shape[1] != self.n_terms:
            transposed = counts.shape[0] == self.n_terms
            raise VocabularyError(
                f"corpus has the shape {counts.shape}, but the model has {self.n_terms:,} terms: "
                + ("it looks transposed." if transposed else "count with the model's vocabulary.")
            )
        whole = Rows.of(counts, "corpus", ids_from(first_row, counts.shape[0]))
        for _, rows in whole.cut(MAX_DOCUMENTS, MAX_ENTRIES):
            tidy = rows.tidy(run)
            if targets is None or columns is None:
                yield Chunk(tidy, rows.ids)
                continue
            left_out = NOTHING
            if (targets < 0).any():
                left_out = self._left_out_of_table(tidy, columns.texts, targets, rows.ids[0])
            yield Chunk(move_columns(tidy, targets, self.n_terms), rows.ids, left_out)

    def _as_bags(self, documents: Iterator[object], first_row: int) -> Iterator[object]:
        for row, document in enumerate(documents, first_row):
            counts = as_numbers(dense_row(document), f"corpus, row {row}")
            if counts.shape != (self.n_terms,):
                raise InputError(
                    f"corpus, row {row}: has the shape {counts.shape}, but the model has "
                    f"{self.n_terms:,} terms. Give every document a count for each."
                )
            used = np.flatnonzero(counts)
            yield zip(used.tolist(), counts[used].tolist(), strict=True)

    def _count_bags(self, documents: Iterator[object], run: Run, first_row: int) -> Iterator[Chunk]:
        while True:
            data, indices, indptr = core.read_bags(documents, first_row, MAX_DOCUMENTS, MAX_ENTRIES)
            if not (ids := ids_from(first_row, len(indptr) - 1)):
                return
            yield Chunk(Rows(data, indices, indptr, self.n_terms, "corpus", ids).tidy(run), ids)
            first_row = ids.stop

    def _count_strings(
        self, documents: Iterator[object], analyzer: PlainAnalyzer, run: Run, first_row: int
    ) -> Iterator[Chunk]:
        counter = analyzer.counter(self.texts[: self.n_terms], run)
        while True:
            texts, prepared, n_characters = list[Text](), [], 0
            for row, document in enumerate(itertools.islice(documents, MAX_DOCUMENTS), first_row):
                texts.append(text := self._as_text(document, row))
                if text and isinstance(text, list):  # token lists are looked up in Python
                    yield from self._count_texts(itertools.chain(texts, documents), run, first_row)
                    return
                prepared.append(
                    "" if isinstance(text, list) or not text else analyzer.prepare(text)
                )
                n_characters += len(prepared[-1])
                if n_characters * analyzer.n_words[1] >= MAX_CHARACTERS:
                    break
            if not texts:
                return
            arrays, by_document, lines = counter.count(prepared, run)
            counts, n_unknown = csr_of(arrays, self.n_terms), int(by_document.sum())
            left_out = LeftOut(pruned=self.pruned_share * (int(counts.data.sum()) + n_unknown))
            if n_unknown:
                unknown = UnknownTokens(
                    first_row, by_document, partial(tally_of, lines, by_document)
                )
                left_out += LeftOut(n_unknown, details=(unknown,))
            yield Chunk(counts, ids_from(first_row, len(texts)), left_out, texts)
            first_row += len(texts)

    def _count_texts(
        self, documents: Iterator[object], run: Run, first_row: int
    ) -> Iterator[Chunk]:
        for texts, token_lists, (term_ids, lengths) in self._tokenized(
            documents, first_row, self.tokenize
        ):
            counts, n_unknown = self.count_ids(term_ids, lengths, run)
            left_out = LeftOut(pruned=self.pruned_share * len(term_ids))
            if n_unknown:
                left_out += self._left_out_of_texts(texts, token_lists, term_ids, first_row)
            yield Chunk(counts, ids_from(first_row, len(texts)), left_out, texts)
            first_row += len(texts)

    def _tokenized(
        self, documents: Iterator[object], first_row: int, tokenize: Callable[[Text], Sequence[str]]
    ) -> Iterator[tuple[list[Text], list[Sequence[str]], TermSequences]]:
        """Yield each chunk's texts, their tokens, and the tokens' term ids."""
        rows = enumerate(documents, first_row)
        while True:
            texts, token_lists, n_tokens = [], [], 0
            for row, document in itertools.islice(rows, MAX_DOCUMENTS):
                texts.append(self._as_text(document, row))
                token_lists.append(tokenize(texts[-1]) if texts[-1] else ())
                n_tokens += len(token_lists[-1])
                if n_tokens >= 2 * MAX_ENTRIES:
                    break
            if not texts:
                return
            tokens = itertools.chain.from_iterable(token_lists)
            term_ids = np.fromiter(self.term_ids(tokens), np.int64, n_tokens)
            yield texts, token_lists, TermSequences(term_ids, list(map(len, token_lists)))

    def _as_text(self, document: object, row: int) -> Text:
        if isinstance(document, str | bytes):
            return document
        if type(document) is list or (np.iterable(document) and not isinstance(document, Mapping)):
            tokens = list(document)  # a copy, since a stream may reuse its list
            kinds = set(map(type, tokens))
            if all(issubclass(kind, self.token_types) for kind in kinds - {NoneType}):
                return [t for t in tokens if t is not None] if NoneType in kinds else tokens
        elif is_missing(document):
            return []
        raise InputError(
            f"corpus, row {row}: found {reprlib.repr(document)} where a text or a list of tokens "
            "was expected. Give every document in the same form."
        )

    def _left_out_of_table(
        self, counts: Csr, labels: Labels, targets: NDArray[np.intp], first_row: int
    ) -> LeftOut:
        is_removed = (targets < 0) & np.array([label in self.removed for label in labels])
        unknown = unknown_in(counts, labels, (targets < 0) & ~is_removed, first_row)
        totals = counts.sum(axis=0)
        return LeftOut(
            float(unknown.by_document.sum()),
            self._n_respelt(unknown),
            self.pruned_share * float(totals.sum()),
            float(totals[is_removed].sum()),
            details=(unknown,),
        )

    def _left_out_of_texts(
        self,
        texts: list[Text],
        token_lists: list[Sequence[str]],
        term_ids: NDArray[np.int64],
        first_row: int,
    ) -> LeftOut:
        has_no_column = (term_ids < 0) | (term_ids >= self.n_terms)
        tokens = itertools.chain.from_iterable(token_lists)
        words = list(itertools.compress(tokens, has_no_column.tobytes()))
        ends = np.cumsum(list(map(len, token_lists)))
        rows = np.searchsorted(ends, np.flatnonzero(has_no_column), side="right")
        n_left_out = len(words)
        if self.removed:
            is_unknown = [word not in self.removed for word in words]
            words, rows = list(itertools.compress(words, is_unknown)), rows[is_unknown]
        by_document = np.bincount(rows, minlength=len(texts)).astype(np.float64)
        unknown = UnknownTokens(first_row, by_document, partial(Tally.of, words, by_document))
        # The model's own tokenizer spells words as in training, so only token lists need this
        # check.
        n_respelt = self._n_respelt(unknown) if any(isinstance(t, list) for t in texts) else 0
        return LeftOut(len(words), n_respelt, removed=n_left_out - len(words), details=(unknown,))

    def _n_respelt(self, unknown: UnknownTokens) -> float:
        counts = unknown.words.n_tokens
        return sum(n for word, n in counts.items() if self._spell(word) in self._columns)

    @cached_property
    def _spell(self) -> Spelling:
        return Spelling(self.texts)
