"""Where tomotopy's model classes differ from ``LDAModel``."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tomotopy as tp
from scipy import special

from tmr2._data.arrays import Floats
from tmr2._data.batch import Batch, Kind, Topics
from tmr2._data.chunk import Chunk
from tmr2._models.adapter import Adapter, time_slices
from tmr2._models.mean_field import DEFAULT_ALPHA
from tmr2.adapters.tomotopy._base import Tomotopy


def adapter_for(model: Any) -> type[Adapter] | None:
    # Subclasses come before their parents, and all descend from LDAModel.
    adapters: dict[type, type[Adapter]] = {
        tp.HPAModel: Hpa,
        tp.PAModel: Pa,
        tp.HDPModel: Nonparametric,
        tp.HLDAModel: Hlda,
        tp.MGLDAModel: Mglda,
        tp.DTModel: Dynamic,
        tp.GDMRModel: Gdmr,
        tp.DMRModel: Dmr,
        tp.CTModel: WithoutAlpha,
        tp.PTModel: PseudoDocuments,
        tp.LLDAModel: Labelled,
        tp.PLDAModel: Labelled,
        tp.LDAModel: Tomotopy,
    }
    return next((adapter for cls, adapter in adapters.items() if isinstance(model, cls)), None)


class Labelled(Tomotopy):
    fields = ("labels",)


class PseudoDocuments(Tomotopy):
    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.notes.add(
            "tomotopy does not restore all of a PTModel when it loads one, so the workers' theta "
            "differs slightly from that of the model in memory."
        )


class WithoutAlpha(Tomotopy):
    """A model whose prior on Θ is not one Dirichlet distribution."""

    @property
    def alpha(self) -> Floats | None:
        return None


class Pa(WithoutAlpha):
    @property
    def n_topics(self) -> int:
        return int(self.model.k2)

    def shares(self, document: Any) -> Any:
        return document.get_sub_topic_dist(normalize=False)


class Hpa(WithoutAlpha):
    @property
    def n_topics(self) -> int:
        return int(1 + self.model.k1 + self.model.k2)


class Mglda(WithoutAlpha):
    @property
    def n_topics(self) -> int:
        return int(self.model.k_g + self.model.k_l)

    def shares(self, document: Any) -> Any:
        # A document of nothing but sentence delimiters has no topics.
        return np.nan_to_num(super().shares(document))


class Nonparametric(Tomotopy):
    """A model that keeps slots for dead topics, which no document should get."""

    @property
    def alpha(self) -> Floats:
        is_live = [self.model.is_live_topic(k) for k in range(self.n_topics)]
        return np.where(is_live, DEFAULT_ALPHA, 0.0)


class Hlda(Nonparametric):
    def shares(self, document: Any) -> Any:
        # There is a share for each level. Documents have no public `path` in tomotopy 0.14.
        return np.bincount(document._path, super().shares(document), minlength=self.n_topics)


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
    is_time_sliced = True

    def check_fields(self, fields: Mapping[str, Any]) -> str | None:
        time, n_times = fields.get("timepoint"), self.model.num_timepoints
        if not isinstance(time, numbers.Integral) or not 0 <= int(time) < n_times:
            return f"timepoint must be a whole number from 0 to {n_times - 1}, not {time!r}"
        return None

    def batches(self, chunk: Chunk, documents: Sequence[Any], kind: Kind) -> Iterator[Batch]:
        theta = self.theta(chunk, documents)
        times = np.zeros(len(chunk), dtype=np.intp)
        times[chunk.has_words] = [document.timepoint for document in documents]
        sizes = self.model.get_count_by_topics()
        for time, rows, part in time_slices(chunk, times):
            phi = self.unweighted(
                [self._topic(k, time, size) for k, size in enumerate(sizes[time])]
            )
            yield Batch.of(part, theta[rows], Topics(self, phi), kind)

    def _topic(self, topic: int, time: int, n_tokens: int) -> Floats:
        """``get_topic_word_dist``, rebuilt because its last bit varies with memory alignment.

        It is the mean of a softmax and the topic's whole-numbered word counts, normalised.
        """
        given: Floats = self.model.get_topic_word_dist(topic, time)
        smooth = special.softmax(np.asarray(self.model.get_phi(time, topic), dtype=np.float64))
        rebuilt = (smooth + np.round((2 * given - smooth) * n_tokens) / max(n_tokens, 1)) / 2
        # Weighted counts cannot be recovered, and a topic with no tokens lacks their half.
        chosen: Floats = rebuilt if np.allclose(rebuilt, given, rtol=1e-4, atol=0) else given
        return chosen / float(chosen.sum(dtype=np.float64))
