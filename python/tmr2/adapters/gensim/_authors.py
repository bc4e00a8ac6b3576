"""AuthorTopicModel, whose Θ is the mean over a document's authors."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk, same_counts
from tmr2._corpus.forms import parse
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
    training = _Training(model, topics)
    # Authors that come with a corpus take precedence over the recorded ones.
    record, leak_check = None if option else training, KeptCountsCheck(training.counts)
    return from_arrays(
        topics, partial(_of_given_authors, model), record, option=option, leak_check=leak_check
    )


@dataclasses.dataclass(frozen=True)
class _Training(Record):
    model: Any
    topics: Topics

    @property
    def n_documents(self) -> int:
        return len(self.model.doc2author)

    def recognise(self, corpus: Chunk, run: Run) -> Chunk | None:
        kept = self._kept(run)
        return corpus if kept and same_counts(corpus.counts, kept.counts) else None

    def batches(self, corpus: Chunk, run: Run) -> Iterable[Batch]:
        authors = [self.model.doc2author.get(row) for row in corpus.ids]
        theta = _mean_of_authors(self.model, authors, corpus)
        return [Batch.of(corpus, theta, self.topics, "stored")]

    def own(self, run: Run) -> Iterable[Batch] | None:
        kept = self._kept(run)
        return self.batches(kept, run) if kept else None

    def counts(self, run: Run) -> Csr:
        kept = self._kept(run)
        return kept.counts if kept else Csr((0, self.topics.terms.n_terms))

    def _kept(self, run: Run) -> Chunk | None:
        if not (self.model.corpus and self.n_documents):
            return None
        return Chunk.join(list(self.topics.terms.count(parse(self.model.corpus), run)))


def _of_given_authors(model: Any, chunk: Chunk, run: Run) -> Floats:
    if chunk.option is None:
        raise InputError(
            "an AuthorTopicModel predicts a document from its authors. For other than the "
            "training documents, pass doc2author={document number: [authors]}."
        )
    return _mean_of_authors(model, chunk.option.at(chunk.ids), chunk)


def _mean_of_authors(model: Any, doc2author: Sequence[object], chunk: Chunk) -> Floats:
    # The model's `inference` would overwrite these, even on a shallow copy.
    by_author, known = normalize_rows(model.state.gamma), model.author2id
    theta = np.zeros((len(chunk), by_author.shape[1]))
    for row, authors in enumerate(doc2author):
        if not isinstance(authors, list | tuple | set) or not set(authors) <= known.keys():
            raise InputError(
                f"doc2author, row {chunk.ids[row]}: found {authors!r}, but needs a list of "
                "authors that the model was trained with."
            )
        if authors:
            theta[row] = by_author[[known[author] for author in authors]].mean(axis=0)
    return theta
