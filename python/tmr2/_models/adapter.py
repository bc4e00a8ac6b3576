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

# A function that makes the source of a model. Its keyword parameters are the user's options.
SourceMaker: TypeAlias = Callable[..., BuiltInSource]


@dataclasses.dataclass(frozen=True)
class Adapter:
    """The protocol of all adapters. Each module of `tmr2.adapters` has one as ``_ADAPTER``."""

    # Return the function that makes a model's source, or None if the object is not a topic model.
    # Raise `UnsupportedModelError` for a model that cannot be scored.
    maker_for: Callable[[Any], SourceMaker | None]
    # Return a model's settings and topic labels, for reports.
    describe: Callable[[Any], Description]
    # Return a function that weights counts like a fitted object such as a TfidfModel, or None if
    # the object is not a fitted weighting for this number of terms.
    weigher_for: Callable[[Any, int], Callable[[Csr], Csr] | None] = lambda step, n_terms: None
    # Return a `Candidate` that refits a model to parts of this corpus, or None if the toolkit
    # cannot. Raise `UnsupportedModelError` if the model has lost a setting.
    candidate_for: Callable[[Any, Any, Mapping[str, object], Run], Candidate | None] = lambda *_: (
        None
    )
    # Return a function and arguments that rebuild a model which cannot be pickled directly.
    reduced: Callable[[Any], tuple[Callable[..., object], tuple[object, ...]] | None] = lambda _: (
        None
    )
    # Return whether a model may have been fitted to labels or other metadata. Its Θ would then
    # agree with the labels for that reason alone.
    is_supervised: Callable[[Any], bool] = lambda _: False
    # For a model that keeps no Θ, return a number proportional to the size of its training corpus.
    volume: Callable[[Any], float | None] = lambda _: None

    # The remaining functions are for `improve`. This one rebuilds a Fit's terms from what
    # `Terms.counter` stored.
    terms_for: Callable[[Fit, Any], Terms] = lambda fit, _: topics_of(fit).terms
    # Return the mean embedding of each topic's documents, if the model keeps them.
    centres: Callable[[Any], Floats | None] = lambda _: None
    # Return an independent copy of a model, if it is an LDA whose topics can be replaced.
    copy_of_lda: Callable[[Any], object | None] = lambda _: None
    # Set the topics of such a copy, from the tokens of each term and a symmetric prior on terms.
    set_topics: Callable[[Any, Floats, float], None] = lambda *_: None


# These options have a value for each document.
PER_DOCUMENT = "content", "doc2author", "embeddings", "fields", "groups", "time_slice", "times"


class Options(TypedDict, total=False):
    """The adapters' options that users may pass as keywords. No name collides with tmr2's own."""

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
