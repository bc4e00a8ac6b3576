"""AuthorTopicModel, whose Θ is the mean over a document's authors."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk, same_counts
from tmr2._corpus.forms import parse
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Topics
from tmr2._models.built_in import BuiltInSource, as_topics, from_arrays
from tmr2._models.leakage import KeptCountsCheck
from tmr2._models.records import Record
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.per_document import PerDocument
from tmr2._tables.shares import normalize_rows
from tmr2.adapters.gensim._plain import require_trained
from tmr2.adapters.gensim._terms import GensimTerms


def author_topic_source(model: Any, *, doc2author: object = None) -> BuiltInSource:
    require_trained(model)
    if isinstance(doc2author, Mapping):
        doc2author = [doc2author.get(row) for row in range(len(doc2author))]
    option = None if doc2author is None else PerDocument.listed("doc2author", doc2author).as_list()
    topics = as_topics(model, model.get_topics(), model.alpha, GensimTerms)

    def kept_counts(run: Run) -> Csr:
        kept = _kept_corpus(model, topics.terms, run)
        return kept.counts if kept else Csr((0, topics.terms.n_terms))

    # Authors that come with a corpus take precedence over the recorded ones.
    record = None if option else _record(model, topics)
    transform, leak_check = partial(_of_given_authors, model), KeptCountsCheck(kept_counts)
    return from_arrays(topics, transform, record, option=option, leak_check=leak_check)


def _record(model: Any, topics: Topics) -> Record:
    def recognise(corpus: Chunk, run: Run) -> Chunk | None:
        kept = _kept_corpus(model, topics.terms, run)
        return corpus if kept and same_counts(corpus.counts, kept.counts) else None

    def batches(corpus: Chunk, run: Run) -> Iterable[Batch]:
        authors = [model.doc2author.get(row) for row in corpus.ids]
        return [Batch.of(corpus, _mean_of_authors(model, authors, corpus), topics, "stored")]

    def own(run: Run) -> Iterable[Batch] | None:
        kept = _kept_corpus(model, topics.terms, run)
        return batches(kept, run) if kept else None

    return Record(len(model.doc2author), recognise, batches, own)


def _kept_corpus(model: Any, terms: Terms, run: Run) -> Chunk | None:
    if not (model.corpus and model.doc2author):
        return None
    return Chunk.join(list(terms.count(parse(model.corpus), run)))


def _of_given_authors(model: Any, chunk: Chunk, run: Run) -> Floats:
    if chunk.option is None:
        raise InputError(
            "an AuthorTopicModel predicts a document from its authors. For new documents, pass "
            "doc2author={document number: [authors]}."
        )
    return _mean_of_authors(model, chunk.option.at(chunk.ids), chunk)


def _mean_of_authors(model: Any, doc2author: Sequence[object], chunk: Chunk) -> Floats:
    # The model's `inference` would overwrite these, even on a shallow copy.
    by_author, known = normalize_rows(model.state.gamma), model.author2id
    theta = np.zeros((len(chunk), by_author.shape[1]))
    for row, authors in enumerate(doc2author):
        if not isinstance(authors, list | tuple | set) or not set(authors) <= known.keys():
            raise InputError(
                f"doc2author, row {chunk.ids[row]}: found {authors!r}, but expected a list of "
                "authors that the model was trained with."
            )
        if authors:
            theta[row] = by_author[[known[author] for author in authors]].mean(axis=0)
    return theta
