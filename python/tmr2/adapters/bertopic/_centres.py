"""Which topic each row of ``topic_embeddings_`` stands for. BERTopic often leaves them stale."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import refusal

OUTLIERS = -1
_WITHOUT_EMBEDDINGS = 'Use theta="approximate" or predictive_score, which need none.'
_STALE = "stale topic embeddings, older than its topics"


def clusterers_topics(model: Any) -> NDArray[np.int64] | None:
    """Each training document's topic before ``update_topics`` moved any, if that is still known."""
    labels = getattr(model.hdbscan_model, "labels_", None)
    if labels is None or len(labels) != len(model.topics_):
        return None
    topic_of = model.topic_mapper_.get_mappings(original_topics=True)
    return np.array([topic_of.get(label, OUTLIERS) for label in labels], np.int64)


def centres(model: Any, topics: NDArray[np.int64]) -> tuple[Any, NDArray[np.int64]]:
    """The embeddings by which to place new documents, and the present topic of each."""
    if model.topic_embeddings_ is None:
        raise refusal(
            model, f"has no topic embeddings, as after partial_fit. {_WITHOUT_EMBEDDINGS}"
        )
    embeddings, before = np.asarray(model.topic_embeddings_), clusterers_topics(model)
    history = np.array(model.topic_mapper_.mappings_, dtype=float)
    old = np.unique(history[:, -1] if before is None else before).astype(np.int64)
    were_deleted = ((history[:, 0] != OUTLIERS) & (history[:, -1] == OUTLIERS)).any()
    were_merged = len(np.unique(history[:, 0])) > len(np.unique(history[:, -1]))
    # Merging after the outliers have gone reads each embedding from the row above its own.
    is_shifted = before is not None and were_merged and len(embeddings) == len(topics) < len(old)
    if were_deleted or is_shifted:
        raise refusal(
            model,
            f"had topics {'deleted' if were_deleted else 'merged'}, which left it with embeddings "
            f"of the wrong ones. {_WITHOUT_EMBEDDINGS}",
        )

    if before is not None and len(embeddings) == len(old):
        heirs = _heirs(model, before, old)
    elif len(embeddings) == len(topics):
        return embeddings, topics
    elif len(embeddings) == len(old) and np.array_equal(old, [OUTLIERS, *topics]):
        heirs = old
    else:
        raise refusal(model, f"has {_STALE}. {_WITHOUT_EMBEDDINGS}")
    kept = np.isin(heirs, topics)
    if n_orphans := len(np.setdiff1d(topics, [*heirs, OUTLIERS])):
        raise refusal(
            model, f"has {_STALE}, and none for {n_orphans:,} of those. {_WITHOUT_EMBEDDINGS}"
        )
    return embeddings[kept], heirs[kept]


def _heirs(model: Any, before: NDArray[np.int64], old: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each former topic, the one that has most of its documents. Outliers stay outliers."""
    now = np.asarray(model.topics_, np.int64)

    def heir(topic: int) -> int:
        found, sizes = np.unique(now[before == topic], return_counts=True)
        return topic if topic == OUTLIERS and len(found) > 1 else int(found[sizes.argmax()])

    heirs = np.array(list(map(heir, old.tolist())), np.int64)
    has_stayed = heirs[np.searchsorted(old, before)] == now
    if has_stayed[before != OUTLIERS].sum() < 0.7 * (before != OUTLIERS).sum():
        raise refusal(model, f"has {_STALE}. {_WITHOUT_EMBEDDINGS}")
    return heirs
