"""Read a tomotopy model's settings, and refit it with them."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import tomotopy as tp

from tmr2._base.arguments import whole_number
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.forms import Corpus, Texts
from tmr2._corpus.terms import Terms
from tmr2._fit.common_terms import TermCounts
from tmr2._fit.description import attributes
from tmr2._models.candidate import (
    Candidate,
    cannot_refit,
    construction_of,
    own_constructor,
    require_corpus,
    training_function,
)
from tmr2._models.registry import accepted_options, adapt
from tmr2.adapters.tomotopy._classes import reading_of
from tmr2.adapters.tomotopy._documents import TomotopyTerms
from tmr2.adapters.tomotopy._settings import arguments_of, require_applied, require_safe

# These properties are set after construction. DTModel's learning rates are also constructor
# arguments.
_PROPERTIES = "burn_in", "optim_interval", "num_beta_samples", "num_tmn_samples"
_RATES = "lr_a", "lr_b", "lr_c"
# These functions read the arguments of `add_doc` from a kept document. Subclasses come before their
# parents.
_FIELDS: dict[type, Callable[[Any], dict[str, object]]] = {
    tp.GDMRModel: lambda kept: attributes(kept, "numeric_metadata", "metadata", "multi_metadata"),
    tp.DMRModel: lambda kept: attributes(kept, "metadata", "multi_metadata"),
    tp.DTModel: lambda kept: {"timepoint": kept.timepoint},
    tp.SLDAModel: lambda kept: {"y": kept.vars},
    tp.LLDAModel: lambda kept: {"labels": [label for label, _ in kept.labels]},
    tp.PLDAModel: lambda kept: {"labels": [label for label, _ in kept.labels]},
}


def candidate_for(
    model: Any, corpus: object, options: Mapping[str, object], run: Run
) -> Candidate | None:
    if not isinstance(model, tp.LDAModel):
        return None
    arguments = arguments_of(model)
    seed = arguments.pop("seed", None)
    if reason := _what_is_lost(model, arguments):
        raise cannot_refit(model, reason, _remedy(model, arguments))

    tokens: Sequence[Any] | None
    fields = None
    if corpus is None:
        corpus = tokens = _kept_tokens(model) or None
        require_corpus(model, corpus)
    else:
        counted = adapt(model, accepted_options(model, options)).counted(corpus, run)
        if (tokens := counted.texts) is None:
            raise InputError(
                "tomotopy is refitted from token lists, so pass token lists instead of counts."
            )
        fields = counted.option and counted.option.values
        corpus = tokens if isinstance(corpus, tp.utils.Corpus) else corpus
    fields = fields or _kept_fields(model, tokens or ())

    priors, size = _word_priors(model), _size(model, arguments)
    rates = {name: getattr(model, name) for name in _RATES if name in arguments}
    settings = arguments | rates | attributes(model, *_PROPERTIES)
    vectors = [
        name for name in ("alpha", "subalpha", "smoothing_alpha") if np.ndim(arguments.get(name, 0))
    ]
    return Candidate(
        partial(_fit, type(model), priors),
        settings | {"iterations": model.global_step},
        corpus,
        tokens,
        size,
        counted=_in_all_words(tokens or (), run),
        values={"fields": fields} if fields else {},
        seed=seed,
        remedy=_remedy(model, arguments),
        for_each_topic=vectors + ["word prior"] * bool(priors),
        n_extra_topics=1 + model.k1 if isinstance(model, tp.HPAModel) else 0,
    )


def _fit(
    cls: type,
    word_priors: Mapping[str, list[float]],
    settings: Mapping[str, Any],
    documents: Sequence[list[str]],
    seed: int,
    fields: Sequence[Mapping[str, Any]] | None = None,
) -> object:
    later = (*_PROPERTIES, "iterations")
    require_safe(settings, documents)
    model = cls(seed=seed, **{name: value for name, value in settings.items() if name not in later})
    require_applied(model, settings)
    for name in settings.keys() & _PROPERTIES:
        setattr(model, name, settings[name])
    added = [
        pair for pair in zip(documents, fields or [{}] * len(documents), strict=True) if pair[0]
    ]
    times = {of_document.get("timepoint") for _, of_document in added}
    if not added or (isinstance(model, tp.DTModel) and times != set(range(settings["t"]))):
        # tomotopy would crash the process.
        raise ValueError(
            "the training documents are empty, leave a time point without documents, or have a "
            "time point beyond t"
        )
    for tokens, of_document in added:
        model.add_doc(tokens, **of_document)
    for word, prior in word_priors.items():
        model.set_word_prior(word, prior)
    # tomotopy hangs on a negative number of iterations. Its draws depend on the number of workers.
    model.train(whole_number("iterations", settings["iterations"]), workers=1)
    return model


def _in_all_words(documents: Sequence[Any], run: Run) -> TermCounts:
    """Count all words, because a refit may keep words that the template removed."""
    words = tuple(dict.fromkeys(itertools.chain.from_iterable(documents)))
    chunks = Terms(None, len(words), words).count(Corpus(Texts(iter(documents))), run)
    return TermCounts(words, Chunk.join(list(chunks)).counts)


def _what_is_lost(model: Any, arguments: Mapping[str, object]) -> str | None:
    if reason := own_constructor(model, "tomotopy"):
        return reason
    if not arguments:
        return "does not keep its arguments, as after copy()"
    return None if model.global_step else "is not trained, and so has no number of iterations"


def _remedy(model: Any, arguments: Mapping[str, object]) -> str:
    has_fields = isinstance(model, tuple(_FIELDS))
    return training_function(
        construction_of(model, arguments, "seed=seed"),
        f"for tokens{', own in zip(documents, fields)' if has_fields else ' in documents'}:",
        f"    refit.add_doc(tokens{', **own' * has_fields})",
        f"refit.train({model.global_step or 1000}, workers=1)",
        takes=["fields"] * has_fields,
    )


def _size(model: object, arguments: Mapping[str, object]) -> str | None:
    """Return the argument for the number of topics. An LLDAModel has one topic per label."""
    names = () if isinstance(model, tp.LLDAModel) else ("k", "k2")
    return next((name for name in names if name in arguments), None)


def _kept_tokens(model: Any) -> list[list[str]]:
    if isinstance(model, tp.MGLDAModel):
        raise InputError("an MGLDAModel does not keep where its sentences end, so pass a corpus.")
    return TomotopyTerms(reading_of(model)).training_texts() or []


def _kept_fields(
    model: Any, documents: Sequence[Sequence[object]]
) -> list[dict[str, object]] | None:
    """Return the model's own fields for these documents, which must be its training documents."""
    read = next((read for cls, read in _FIELDS.items() if isinstance(model, cls)), None)
    if read is None:
        return None
    pairs = [pair for pair in zip(_kept_tokens(model), model.docs, strict=True) if pair[0]]
    if [tokens for tokens, _ in pairs] != [tokens for tokens in documents if tokens]:
        raise InputError(
            f"this {type(model).__name__} is trained on metadata besides the words, and has the "
            "metadata only for its own documents in their original order. For other documents, "
            f"pass fields=[{{...}}, ...] with the arguments of add_doc."
        )
    fields = (read(kept) for _, kept in pairs)
    return [next(fields) if tokens else {} for tokens in documents]


def _word_priors(model: Any) -> dict[str, list[float]]:
    """Return the word priors that were set. tomotopy reads out of bounds for other words."""
    eta = np.float32(getattr(model, "eta", np.nan))  # a DTModel has none
    priors = ((word, model.get_word_prior(word)) for word in model.used_vocabs)
    return {word: prior.tolist() for word, prior in priors if (prior != eta).any()}
