"""Θ, Φ and α of ``LDAModel``, and the ways in which tomotopy's other classes differ."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import tomotopy as tp
from numpy.typing import ArrayLike
from scipy import special

from tmr2._base.errors import lost_name
from tmr2._base.notes import Notes
from tmr2._corpus.subclasses import own_method
from tmr2._corpus.weighting import Unweighted, Weighting
from tmr2._fit.batch import weak_prior
from tmr2._tables.arrays import Floats
from tmr2._tables.shares import normalize_rows


class Reading:
    """Reads an ``LDAModel`` or a similar class, and makes the model picklable for workers."""

    # These arguments of `make_doc` affect the topics of a new document.
    fields: tuple[str, ...] = ()

    def __init__(self, model: Any) -> None:
        self.model = model
        self.changes = Notes()  # how this copy of the model differs from the user's

    @property
    def is_plain_lda(self) -> bool:
        """Whether inference depends only on Φ and α, as it also does in an ``SLDAModel``."""
        has_own_inference = own_method(self.model, "tomotopy", "make_doc", "infer")
        return (
            type(self) is Reading and self.model.tw == tp.TermWeight.ONE and not has_own_inference
        )

    def __getstate__(self) -> tuple[type, bytes, Floats | None, Notes]:
        # `saves` pickles the model's arguments, which may contain a lambda. A copy has no
        # arguments.
        twin = self.model.copy()
        twin.init_params = {}
        return type(self.model), twin.saves(full=True), self.alpha, self.changes

    def __setstate__(self, state: tuple[Any, bytes, Floats | None, Notes]) -> None:
        cls, content, alpha, self.changes = state
        self.model = cls.loads(content)
        if alpha is not None and not np.array_equal(alpha, np.asarray(self.alpha)):
            self.changes.add("changed-in-workers", part="alpha", model=cls.__name__)
        if issubclass(cls, tp.PTModel):
            self.changes.add("changed-in-workers", part="state")

    @property
    def n_topics(self) -> int:
        return int(self.model.k)

    @property
    def alpha(self) -> Floats | None:
        return np.asarray(self.model.alpha, dtype=np.float64)

    @property
    def labels(self) -> list[str]:
        """The labels of the first topics, if they have labels."""
        return []

    def shares(self, document: Any) -> Floats:
        """Return a document's raw topic weights. tomotopy's normalisation varies with alignment."""
        return np.asarray(document.get_topic_dist(normalize=False))

    def check_fields(self, fields: Mapping[str, Any]) -> str | None:
        """Describe what is wrong with a new document's fields, or return None."""
        return None

    def topics(self) -> Unweighted:
        return self.unweighted([self.model.get_topic_word_dist(k) for k in range(self.n_topics)])

    def unweighted(self, topics: ArrayLike) -> Unweighted:
        if self.model.tw != tp.TermWeight.IDF:
            return Unweighted(np.asarray(topics))
        idf = np.log(len(self.model.docs) / np.asarray(self.model.used_vocab_df, dtype=np.float64))
        counts = np.asarray(self.model.used_vocab_freq, dtype=np.float64)
        weighting = Weighting(idf, frequencies=counts / counts.sum())
        return weighting.undo(normalize_rows(np.asarray(topics)))


class Labelled(Reading):
    fields = ("labels",)

    @property
    def labels(self) -> list[str]:
        repeats = getattr(self.model, "topics_per_label", 1)
        return [label for label in self.model.topic_label_dict for _ in range(repeats)]


class Pseudo(Reading):
    """A model whose documents take their topics from pseudo-documents that they share."""


class WithoutAlpha(Reading):
    """A model whose prior on Θ is not one Dirichlet distribution."""

    @property
    def alpha(self) -> Floats | None:
        return None


class Pa(WithoutAlpha):
    @property
    def n_topics(self) -> int:
        return int(self.model.k2)

    def shares(self, document: Any) -> Floats:
        return np.asarray(document.get_sub_topic_dist(normalize=False))


class Hpa(WithoutAlpha):
    @property
    def n_topics(self) -> int:
        return int(1 + self.model.k1 + self.model.k2)


class Mglda(WithoutAlpha):
    @property
    def n_topics(self) -> int:
        return int(self.model.k_g + self.model.k_l)

    def shares(self, document: Any) -> Floats:
        # A document of nothing but sentence delimiters has no topics.
        return np.nan_to_num(super().shares(document))


class Nonparametric(Reading):
    """A model that keeps slots for dead topics, which no document should get."""

    @property
    def alpha(self) -> Floats:
        return weak_prior(np.array([self.model.is_live_topic(k) for k in range(self.n_topics)]))


class Hlda(Nonparametric):
    def shares(self, document: Any) -> Floats:
        # There is a share for each level. Documents have no public `path` in tomotopy 0.14.
        try:
            path = document._path
        except (AttributeError, SystemError) as error:
            remedy = 'Or pass documents="new" and inference="rust".'
            raise lost_name("tomotopy", "_path", "for an HLDAModel's theta", remedy) from error
        placed = np.bincount(path, super().shares(document), minlength=self.n_topics)
        return placed.astype(np.float64)


class Dmr(WithoutAlpha):
    fields: tuple[str, ...] = ("metadata", "multi_metadata")

    def check_fields(self, fields: Mapping[str, Any]) -> str | None:
        if (metadata := fields.get("metadata", "")) not in list(self.model.metadata_dict):
            return f"the model was not trained with the metadata {metadata!r}"
        several = fields.get("multi_metadata", ())
        if isinstance(several, str) or not set(several) <= set(self.model.multi_metadata_dict):
            return f"the model was not trained with the multi_metadata {several!r}"
        return None


class Gdmr(Dmr):
    fields = ("numeric_metadata", *Dmr.fields)

    def check_fields(self, fields: Mapping[str, Any]) -> str | None:
        if np.shape(fields.get("numeric_metadata", ())) != (len(self.model.degrees),):
            return f"numeric_metadata must list {len(self.model.degrees)} number(s)"
        return super().check_fields(fields)


class Dynamic(WithoutAlpha):
    fields = ("timepoint",)

    def check_fields(self, fields: Mapping[str, Any]) -> str | None:
        time, n_times = fields.get("timepoint"), self.model.num_timepoints
        if not isinstance(time, numbers.Integral) or not 0 <= int(time) < n_times:
            return f"timepoint must be an integer from 0 to {n_times - 1}, not {time!r}"
        return None

    def topics_at(self, time: int) -> Unweighted:
        sizes = self.model.get_count_by_topics()[time]
        return self.unweighted([self._topic(k, time, size) for k, size in enumerate(sizes)])

    def _topic(self, topic: int, time: int, n_tokens: int) -> Floats:
        """Recompute ``get_topic_word_dist``, whose last bit varies with memory alignment.

        It is the mean of a softmax and the topic's normalised integer word counts.
        """
        given: Floats = self.model.get_topic_word_dist(topic, time)
        smooth = special.softmax(np.asarray(self.model.get_phi(time, topic), dtype=np.float64))
        rebuilt = (smooth + np.round((2 * given - smooth) * n_tokens) / max(n_tokens, 1)) / 2
        # Weighted counts cannot be recovered, and a topic without tokens has only the softmax half.
        chosen: Floats = rebuilt if np.allclose(rebuilt, given, rtol=1e-4, atol=0) else given
        return chosen / float(chosen.sum(dtype=np.float64))


# Subclasses come before their parents, and all descend from LDAModel.
_READINGS: dict[type, type[Reading]] = {
    tp.HPAModel: Hpa,
    tp.PAModel: Pa,
    tp.HDPModel: Nonparametric,
    tp.HLDAModel: Hlda,
    tp.MGLDAModel: Mglda,
    tp.DTModel: Dynamic,
    tp.GDMRModel: Gdmr,
    tp.DMRModel: Dmr,
    tp.CTModel: WithoutAlpha,
    tp.PTModel: Pseudo,
    tp.LLDAModel: Labelled,
    tp.PLDAModel: Labelled,
    tp.LDAModel: Reading,
}


def reading_of(model: object) -> Reading:
    return next(reading(model) for cls, reading in _READINGS.items() if isinstance(model, cls))
