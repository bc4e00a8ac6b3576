"""BERTopic, read as a mixture of multinomials.

It is not generative, so the reading is a choice. By default Θ is one-hot on a document's cluster,
outliers form a topic, and Φ is each topic's pooled counts: the most likely Φ for that clustering.
"""

from tmr2._base.errors import extra as _extra

with _extra("bertopic"):
    from tmr2.adapters.bertopic._model import ADAPTER as _ADAPTER  # noqa: F401

__all__: list[str] = []
