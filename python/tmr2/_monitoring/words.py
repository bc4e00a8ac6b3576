"""Count all words of the documents, including words that the model does not know."""

import itertools
from collections import defaultdict

import numpy as np

from tmr2._base.run import Run
from tmr2._corpus.forms import CountMatrix, Texts
from tmr2._corpus.phrases import are_phrases
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import WholeBatch
from tmr2._fit.common_terms import TermCounts
from tmr2._models.built_in import BuiltInSource
from tmr2._models.source import Source
from tmr2._tables.labels import as_labels
from tmr2._tables.rows import Positions, Rows

# A word from a single document cannot define a subject, and showing it would quote that document.
_LEAST_DOCUMENTS = 2


def shared_words_in(
    source: Source, corpus: object, whole: WholeBatch, rows: Positions, run: Run
) -> TermCounts:
    """Count the documents at these sorted rows, in the single words that several share."""
    words = None if corpus is None else _all_words(source, corpus, whole, rows, run)
    if words is None:
        run.notes.add("only-known-words")
        words = TermCounts(whole.topics.terms.texts, whole.counts[rows])
    n_documents = np.bincount(words.counts.indices, minlength=len(words.vocabulary))
    is_kept = (n_documents >= _LEAST_DOCUMENTS) & ~are_phrases(words.vocabulary)
    vocabulary = tuple(itertools.compress(words.vocabulary, is_kept))
    return TermCounts(vocabulary, words.counts[:, np.flatnonzero(is_kept)].sorted_indices())


def _all_words(
    source: Source, corpus: object, whole: WholeBatch, rows: Positions, run: Run
) -> TermCounts | None:
    """Count every word, or return None if the corpus has lost the words unknown to the model."""
    # A registered function hides its tokens, and without a vocabulary no token can be matched to a
    # topic.
    if not isinstance(source, BuiltInSource) or source.terms.vocabulary is None:
        return None
    terms = source.terms
    form = terms.locate(terms.parse(corpus), lambda: whole.topics.phi, run.part().notes).form
    if isinstance(form, CountMatrix) and form.is_by_term and form.table.columns:
        return TermCounts(form.table.columns.texts, Rows.of(form.table.values[rows]).tidy(run))
    if not isinstance(form, Texts):
        return None
    is_wanted = np.isin(np.arange(whole.rows.n_documents), rows).tolist()
    columns: dict[str, int] = defaultdict(itertools.count().__next__)
    ids, lengths = [], []
    for tokens in terms.token_lists(itertools.compress(form.documents, is_wanted)):
        ids.append(np.fromiter(map(columns.__getitem__, tokens), np.int32, len(tokens)))
        lengths.append(len(tokens))
    counts, _ = Terms(None, max(len(columns), 1)).count_ids(np.concatenate(ids), lengths, run)
    return TermCounts(as_labels(columns), counts[:, : len(columns)])
