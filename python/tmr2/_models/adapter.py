"""What an adapter must provide for its toolkit, and the options that adapters take."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypedDict

from tmr2._fit.description import Description
from tmr2._models.built_in import BuiltInSource
from tmr2._tables.arrays import Csr

# Makes the source of a model. Its keywords after the model are the options that users may give.
SourceMaker: TypeAlias = Callable[..., BuiltInSource]


@dataclasses.dataclass(frozen=True)
class Adapter:
    """The protocol of all adapters. Each module of `tmr2.adapters` has one as ``_ADAPTER``.

    Attributes:
        maker_for: Gives what makes the source of a model, or None for an object that is no topic
            model. It raises `UnsupportedModelError` for a model that cannot be scored.
        describe: Gives a model's settings and its topics' labels, for reports.
        weigher_for: Gives what weights counts as a fitted object such as a ``TfidfModel`` does, or
            None if the object is no fitted weighting of this number of terms.
    """

    maker_for: Callable[[Any], SourceMaker | None]
    describe: Callable[[Any], Description]
    weigher_for: Callable[[Any, int], Callable[[Csr], Csr] | None] = lambda step, n_terms: None


class Options(TypedDict, total=False):
    """The adapters' options that may be given as keywords. None has a name that tmr2 uses."""

    content: object
    doc2author: object
    embeddings: object
    fields: object
    inference: Literal["rust", "toolkit"]
    tfidf: object
    theta: Literal["onehot", "probabilities", "approximate"]
    time_slice: object
    times: object
