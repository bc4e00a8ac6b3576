"""A model that was fitted in R, as arrays read from its file, and its source."""

import dataclasses
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base.run import Run
from tmr2._base.stored import Versioned
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Topics
from tmr2._fit.description import Description, description_of
from tmr2._fit.fit import as_prior
from tmr2._models.adapter import Adapter
from tmr2._models.built_in import BuiltInSource, from_arrays
from tmr2._models.leakage import KeptCountsCheck
from tmr2._models.records import RecordCheck, TrainingClues, matched_record, with_topics
from tmr2._models.slices import from_slices, slice_option, sliced_topics
from tmr2._tables.arrays import Csr, Floats, as_counts, as_matrix
from tmr2._tables.labels import Axis, Labels, require_distinct
from tmr2._tables.rows import Rows
from tmr2._tables.shares import row_sums

_WITHOUT_CONTENT = (
    "this STM has topics for each level of its content covariate. Unless the corpus is scored as "
    "the training one, pass content=[the level of each document]."
)


class RModel(Versioned):
    """A model that was fitted in R, as returned by `read_r_model`. It can be passed as a model.

    Examples
    --------
    >>> import tmr2
    >>> tmr2.io.read_r_model("lda.rds")
    <LDA_VEM of R's topicmodels: 59 documents, 40 terms, 3 topics>
    """

    _description: Description
    _theta: Floats
    _phis: list[Floats]  # one for each level of the content covariate
    _alpha: Floats | None
    _vocabulary: Labels | None
    _topics: tuple[Hashable, ...]
    # These are the levels and each document's level, under the names that stored models have.
    _groups: Labels | None
    _group_of: NDArray[np.intp] | None
    _known: dict[str, Any]  # the fields of a `TrainingClues`
    _counts: Csr | None

    @classmethod
    def _of(
        cls,
        name: str,
        package: str,
        theta: object,
        phis: Sequence[object],
        vocabulary: Labels | None,
        *,
        alpha: Floats | None = None,
        documents: Labels | None = None,
        topics: Labels | None = None,
        levels: Labels | None = None,
        level_of: Floats | None = None,
        lengths: Floats | None = None,
        term_totals: Floats | None = None,
        pattern: object = None,
        counts: object = None,
    ) -> Self:
        """Assemble a model from its parts. Raise ``ValueError`` if their shapes do not match."""
        shares, matrices = as_matrix(theta, "theta"), [as_matrix(phi, "phi") for phi in phis]
        (n_documents, n_topics), n_terms = shares.shape, matrices[0].shape[1]
        _require_shape((n_topics, n_terms), *matrices)
        _require_shape((n_documents,), documents, lengths, level_of)
        _require_shape((n_terms,), vocabulary, term_totals)
        _require_shape((n_documents, n_terms), pattern, counts)
        if matrices[1:]:
            _require_shape((len(matrices),), levels or ())
            if not np.isin(np.asarray(level_of), range(len(matrices))).all():
                raise ValueError("a document has a level that the model lacks")
        require_distinct(vocabulary or (), "the model's terms")

        prior = None if alpha is None else as_prior(np.squeeze(alpha), "alpha", n_topics)
        own = None if counts is None else _tidy(counts)
        if own is not None:
            pattern, lengths = own, row_sums(own)
        description = description_of(name, {"alpha": prior})
        model = cls()
        model._set(
            _description={**description, "toolkit": f"R's {package}"},
            _theta=shares,
            _phis=matrices,
            _alpha=prior,
            _vocabulary=vocabulary,
            _topics=topics or tuple(range(1, n_topics + 1)),
            _groups=levels,
            _group_of=None if level_of is None else level_of.astype(np.intp),
            _known={
                "names": documents,
                "lengths": lengths,
                "term_totals": term_totals,
                "pattern": None if pattern is None else _tidy(pattern).sign(),
            },
            _counts=own,
        )
        return model

    def __repr__(self) -> str:
        (n_documents, n_topics), description = self._theta.shape, self._description
        return (
            f"<{description['model']} of {description['toolkit']}: {n_documents:,} documents, "
            f"{self._phis[0].shape[1]:,} terms, {n_topics:,} topics>"
        )


def _source(model: RModel) -> BuiltInSource:
    topics = Topics(_terms(model), model._phis[0], model._alpha, model._topics)
    clues = TrainingClues(**model._known)
    record = matched_record(model._theta, clues, with_topics(topics))
    if model._counts is not None:
        labels = Axis(clues.names) if clues.names else None
        corpus = Chunk(model._counts, range(record.n_documents), labels=labels)
        own = [Batch.of(corpus, model._theta, topics, "stored")]
        record = dataclasses.replace(record, own=lambda run: own)
    if (pattern := clues.pattern) is not None:
        leak_check = KeptCountsCheck(lambda run: pattern, Csr.sign)
        return from_arrays(topics, record=record, leak_check=leak_check)
    rare_terms = partial(clues.rare_terms, model._theta, model._phis[0])
    return from_arrays(topics, record=record, leak_check=RecordCheck(record), rare_terms=rare_terms)


def _with_content(model: RModel, *, content: object = None) -> BuiltInSource:
    terms, levels = _terms(model), model._groups or ()
    topics = sliced_topics(terms, model._phis, levels, model._topics)
    clues, option = TrainingClues(**model._known), slice_option("content", content, levels)
    return from_slices(topics, model._theta, clues, option, _WITHOUT_CONTENT, model._group_of)


def _terms(model: RModel) -> Terms:
    n_terms = model._phis[0].shape[1]
    return Terms(model, n_terms, model._vocabulary, model._description["model"])


def _tidy(counts: object) -> Csr:
    name = "the model's documents"
    return Rows.of(as_counts(counts, name), name).tidy(Run.of())


def _require_shape(shape: tuple[int, ...], *parts: Any) -> None:
    for part in parts:
        if part is not None and ((len(part),) if isinstance(part, tuple) else part.shape) != shape:
            raise ValueError("its parts differ in size")


R_ADAPTER = Adapter(
    lambda model: _with_content if model._groups else _source, lambda model: model._description
)
