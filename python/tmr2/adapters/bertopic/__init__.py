"""The adapter for BERTopic, which treats it as a mixture of multinomials.

BERTopic is not generative, so this interpretation is a choice. By default, Θ is one-hot on a
document's cluster, the outliers form a topic, and Φ is each topic's pooled counts, which is the
maximum-likelihood Φ for that clustering.
"""

from tmr2._base.errors import extra as _extra

with _extra("bertopic"):
    from tmr2.adapters.bertopic._model import ADAPTER as _ADAPTER  # noqa: F401

__all__: list[str] = []
