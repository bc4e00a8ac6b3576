"""Find Θ, Φ and α in the models of R's packages, where ``beta`` means three different things."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from tmr2._base.errors import UnsupportedModelError
from tmr2._models.r import RModel
from tmr2.io._file import File
from tmr2.io._r.matrices import table_of
from tmr2.io._r.objects import RObject, by_depth, find, reading

# The keywords of `RModel._of`.
_Parts: TypeAlias = dict[str, Any]


def _topicmodels(model: RObject, file: File) -> _Parts:
    assigned = model["wordassignments"]  # has topic numbers in place of the counts
    return {
        "theta": model["gamma"].numbers(),
        "phis": [np.exp(model["beta"].numbers())],
        "vocabulary": model["terms"].strings(),
        "documents": model["documents"].strings(),
        "alpha": _optional(model["alpha"]),  # control@alpha is only the initial value
        "pattern": table_of(assigned, file).values if assigned else None,
    }


def _stm(model: RObject, file: File) -> _Parts:
    settings = model["settings"]
    parts = {
        "theta": model["theta"].numbers(),
        "phis": [np.exp(logs.numbers()) for logs in model["beta"]["logbeta"].elements()],
        "vocabulary": model["vocab"].strings(),
        "term_totals": _optional(settings["dim"]["wcounts"]["x"]),
    }
    if len(model["beta"]["logbeta"].elements()) == 1:
        return parts
    content = settings["covariates"]
    levels = {
        "levels": content["yvarlevels"].strings(),
        "level_of": content["betaindex"].numbers() - 1,
    }
    return parts | levels


def _textminer(model: RObject, file: File) -> _Parts:
    """Read a model of textmineR or seededlda. Its ``gamma`` is P(topic | term), not Φ."""
    parts = _labelled(model["theta"], model["phi"], file) | {"alpha": _optional(model["alpha"])}
    if not model["data"]:
        return parts
    data = table_of(model["data"], file)
    # After an update on more documents, these data may not have the terms of Φ.
    is_in_its_terms = (data.columns and data.columns.texts) == parts["vocabulary"]
    return parts | {"counts": data.values} if is_in_its_terms else parts


def _tidylda(model: RObject, file: File) -> _Parts:
    parts = _labelled(model["theta"], model["beta"], file) | {"alpha": _optional(model["alpha"])}
    tokens = _optional(model["counts"]["Cd"])
    is_by_document = tokens is not None and tokens.shape == parts["theta"].shape
    return parts | {"lengths": tokens.sum(axis=1)} if is_by_document else parts


def _keyatm(model: RObject, file: File) -> _Parts:
    parts = _labelled(model["theta"], model["phi"], file)
    parts["vocabulary"] = parts["vocabulary"] or model["vocab"].strings()
    draws = model["values_iter"]["alpha_iter"]
    if model["model"].strings() in (("base",), ("lda",)):  # in the others, α varies by document
        parts["alpha"] = _last(draws) if draws else _optional(model["priors"]["alpha"])
    return parts | {"lengths": _optional(model["doc_lens"])}


def _last(draws: RObject) -> Any:
    iterations = draws["Iteration"].numbers()
    return draws["alpha"].numbers()[iterations == iterations.max()]


# This maps a class to its package and its reader.
_READINGS: dict[str, tuple[str, Callable[[RObject, File], _Parts]]] = {
    "LDA_VEM": ("topicmodels", _topicmodels),
    "LDA_Gibbs": ("topicmodels", _topicmodels),
    "CTM_VEM": ("topicmodels", _topicmodels),
    "STM": ("stm", _stm),
    "lda_topic_model": ("textmineR", _textminer),
    "ctm_topic_model": ("textmineR", _textminer),
    "textmodel_lda": ("seededlda", _textminer),
    "tidylda": ("tidylda", _tidylda),
    "keyATM_output": ("keyATM", _keyatm),
}
_SIGNED = ("lsa_topic_model", "textmodel_lsa", "LSAspace")


def read_model(file: File, name: str | None) -> RModel:
    with reading(file) as root:
        return _model_of(find(root, name, "topic model", _is_model, _is_model), file)


def read_models(file: File) -> dict[str, RModel]:
    """Read every model, keyed by its path in the file.

    A model that was saved alone has the key "".
    """
    with reading(file) as root:
        levels = by_depth(root, _is_model)
        models = {path: part for level in levels for path, part in level.items() if _is_model(part)}
        return {path: _model_of(model, file) for path, model in (models or {"": root}).items()}


def _model_of(model: RObject, file: File) -> RModel:
    if known := next((cls for cls in model.classes if cls in _READINGS), None):
        package, read = _READINGS[known]
        with np.errstate(over="ignore"):
            return RModel._of(known, package, **read(model, file))
    if _is_model(model):
        raise UnsupportedModelError(
            f"{file.path}: holds an LSA model, whose factors are signed and predict no counts. "
            "Fit LDA or another probabilistic model."
        )
    packages = ", ".join(dict.fromkeys(package for package, _ in _READINGS.values()))
    raise file.error(
        f"holds {model.kind}, not a topic model of {packages}. For a corpus, use "
        "tmr2.io.read_counts. For another model, save its matrices and use tmr2.io.read_fit."
    )


def _is_model(value: RObject) -> bool:
    return any(cls in _READINGS or cls in _SIGNED for cls in value.classes)


def _labelled(theta: RObject, phi: RObject, file: File) -> _Parts:
    shares, topics = table_of(theta, file), table_of(phi, file)
    return {
        "theta": shares.values,
        "phis": [topics.values],
        "vocabulary": topics.columns and topics.columns.texts,
        "documents": shares.rows and shares.rows.texts,
        "topics": shares.columns and shares.columns.texts,
    }


def _optional(value: RObject) -> Any:
    return value.numbers() if value else None
