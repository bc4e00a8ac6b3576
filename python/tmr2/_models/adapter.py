"""What an adapter must provide for its toolkit, and the options that adapters take."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.terms import Terms
from tmr2._fit.description import Description
from tmr2._fit.fit import Fit, topics_of
from tmr2._models.built_in import BuiltInSource
from tmr2._models.candidate import Candidate
from tmr2._tables.arrays import Csr, Floats

# Makes the source of a model. Its keywords after the model are the options that users may give.
SourceMaker: TypeAlias = Callable[..., BuiltInSource]


@dataclasses.dataclass(frozen=True)
class Adapter:
    """The protocol of all adapters. Each module of `tmr2.adapters` has one as ``_ADAPTER``."""

    # What makes the source of a model, or None for an object that is no topic model. It raises
    # `UnsupportedModelError` for a model that cannot be scored.
    maker_for: Callable[[Any], SourceMaker | None]
    # A model's settings and its topics' labels, for reports.
    describe: Callable[[Any], Description]
    # What weights counts as a fitted object such as a TfidfModel does, or None if the object is no
    # fitted weighting of this number of terms.
    weigher_for: Callable[[Any, int], Callable[[Csr], Csr] | None] = lambda step, n_terms: None
    # How to fit a template anew to parts of this corpus, under these options, or None if the
    # toolkit has no way. It raises `UnsupportedModelError` where a setting is lost.
    candidate_for: Callable[[Any, Any, Mapping[str, object], Run], Candidate | None] = lambda *_: (
        None
    )
    # A function and the arguments that make a model again, if it cannot be pickled itself.
    reduced: Callable[[Any], tuple[Callable[..., object], tuple[object, ...]] | None] = lambda _: (
        None
    )
    # Whether a model may have been fitted to labels or other data on its documents. Its own Θ then
    # agrees with those for that reason alone.
    is_supervised: Callable[[Any], bool] = lambda _: False
    # For a model that keeps no Θ: a number that grows in proportion to its training documents.
    volume: Callable[[Any], float | None] = lambda _: None

    # The rest serves `improve`.
    # The terms of a Fit, from what the `Terms.counter` of one of the toolkit's models has kept.
    terms_for: Callable[[Fit, Any], Terms] = lambda fit, _: topics_of(fit).terms
    # The mean embedding of each topic's documents, if a model keeps those.
    centres: Callable[[Any], Floats | None] = lambda _: None
    # A copy of a model that shares nothing with it, if it is an LDA that can take other topics.
    copy_of_lda: Callable[[Any], object | None] = lambda _: None
    # Gives such a copy the topics with these tokens of each term, and this prior on every term.
    set_topics: Callable[[Any, Floats, float], None] = lambda *_: None


# The options that have a value for each document.
PER_DOCUMENT = "content", "doc2author", "embeddings", "fields", "groups", "time_slice", "times"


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


def options_for_model(
    model_options: Mapping[str, object] | None, keywords: Mapping[str, object]
) -> dict[str, object]:
    """Collect all the options of a call that are meant for the model."""
    if not isinstance(model_options, Mapping | None):
        raise InputError(f"model_options must be a dict, not a {type(model_options).__name__}.")
    if repeated := keywords.keys() & (model_options or {}).keys():
        raise TypeError(f"{min(repeated)!r} is given both as a keyword and in model_options")
    return {**keywords, **(model_options or {})}
