"""The coherence c_v, as gensim computes it."""

from collections.abc import Sequence

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.extras import extra
from tmr2._data.arrays import Floats

with extra("gensim"):
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel


def c_v_of(top_terms: Sequence[Sequence[str]], texts: list[list[str]]) -> Floats:
    """Of the top terms that occur in ``texts``. It is NaN for a topic with fewer than two."""
    dictionary = Dictionary(texts, prune_at=None)
    topics = [[term for term in terms if term in dictionary.token2id] for terms in top_terms]
    if not any(topics):
        raise InputError("c_v: the texts have none of the top terms. Prepare them as for training.")
    judged = [at for at, terms in enumerate(topics) if len(terms) > 1]
    found = np.full(len(topics), np.nan)
    if judged:
        # One process, since more would be forked, and may hang beside a toolkit's threads.
        model = CoherenceModel(
            topics=[topics[at] for at in judged],
            texts=texts,
            dictionary=dictionary,
            coherence="c_v",
            processes=1,
        )
        found[judged] = model.get_coherence_per_topic()
    return found
