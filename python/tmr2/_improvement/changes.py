"""Classify the new topics as kept, merged, split or new, relative to the model's topics."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from tmr2._fit.batch import Topics, WholeBatch
from tmr2._fit.top_terms import as_words, naming_terms
from tmr2._metrics.baseline import frequencies_of
from tmr2._metrics.cap import capped
from tmr2._metrics.topics import LEAST_STABILITY, CentredTopics, similarities
from tmr2._report.text import default_label
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.labels import Axis
from tmr2._tables.rows import Positions
from tmr2._tables.shares import proportions, row_sums

if TYPE_CHECKING:
    from pandas import DataFrame

# One part of a split topic has only some of that topic's words, so its threshold is lower.
_LEAST_OF_PART = 0.3


def similarity_of(old: Topics, new: Topics, counts: Csr) -> Floats:
    """Return the similarity of each old topic to each new topic.

    An empty topic has similarity 0.
    """
    frequencies = frequencies_of(capped(counts))
    ours, theirs = (CentredTopics.of(topics, frequencies) for topics in (old, new))
    found = np.zeros((old.phi.shape[0], new.phi.shape[0]))
    if len(ours.rows) and len(theirs.rows):
        [found[np.ix_(ours.rows, theirs.rows)]] = similarities([ours, theirs])
    return found


def in_former_order(similarity: Floats) -> Positions:
    """Order the new topics so that kept topics keep their old numbers where possible."""
    from scipy.optimize import linear_sum_assignment

    # Squaring stops one close match from being traded for two loose matches.
    _, matched = linear_sum_assignment(np.square(np.maximum(similarity, 0)), maximize=True)
    return np.concatenate([matched, np.setdiff1d(np.arange(similarity.shape[1]), matched)])


def sources_by(similarity: Floats) -> list[list[int]]:
    """List the old topics that each new topic is made from.

    An old topic goes into its closest new topic if their similarity reaches the stability
    threshold. It is split if it is also the closest old topic to other new topics.
    """
    n_old, n_new = similarity.shape
    is_source = np.zeros((n_old, n_new), bool)
    closest = similarity.argmax(axis=0), np.arange(n_new)
    is_source[closest] = similarity[closest] >= _LEAST_OF_PART
    heirs = np.arange(n_old), similarity.argmax(axis=1)
    is_source[heirs] |= similarity[heirs] >= LEAST_STABILITY
    is_source &= (similarity[heirs] >= LEAST_STABILITY)[:, None]
    return [np.flatnonzero(column).tolist() for column in is_source.T]


def changes_table(old: Topics, new: WholeBatch, sources: list[list[int]]) -> "DataFrame":
    import pandas as pd

    former, ids = old.ids, new.topics.ids
    n_heirs = Counter(topic for topics in sources for topic in topics)

    def change(topics: list[int]) -> str:
        if len(topics) != 1:
            return "merged" if topics else "new"
        return "split" if n_heirs[topics[0]] > 1 else "kept"

    words = as_words(naming_terms(new.topics), new.topics.terms.texts)
    columns = {
        "change": list(map(change, sources)),
        "from_topics": [[former[topic] for topic in topics] for topics in sources],
        "label": list(map(default_label, ids, words)),
        "prevalence": proportions(new.theta.T @ row_sums(new.counts)),
    }
    return pd.DataFrame(columns, Axis(tuple(ids)).to_index().rename("topic"))
