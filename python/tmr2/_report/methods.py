"""The methods paragraph, for use in a paper."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from tmr2._base.errors import printable
from tmr2._base.notes import quantity
from tmr2._fit.batch import PRIOR_WORDS
from tmr2._fit.description import Description
from tmr2._metrics.score import REFERENCES, Score
from tmr2._report import choices
from tmr2._report.contents import (
    DiagnosticsLike,
    Procedure,
    Provenance,
    SweepLike,
    is_agreement_held_out,
    n_topics_of,
    real_topics,
)
from tmr2._report.text import N_TOPICS, is_outlier_bin, listing, setting_in_words, value_in_words

if TYPE_CHECKING:
    from pandas import DataFrame


_JONES = (
    "Jones, T. (2019). A Coefficient of Determination for Probabilistic Topic Models. "
    "arXiv:1911.11061."
)
_OWEN_AND_PERRY = (
    "Owen, A. B. and Perry, P. O. (2009). Bi-cross-validation of the SVD and the nonnegative "
    "matrix factorization. Annals of Applied Statistics."
)
_ASUNCION = (
    "Asuncion, A., Welling, M., Smyth, P. and Teh, Y. W. (2009). On smoothing and inference for "
    "topic models. Uncertainty in Artificial Intelligence."
)
_SOURCES_OF_THETA = {
    "stored": "The topic shares were those fitted with the model, so the score is in-sample.",
    "inferred": (
        "The topic shares were inferred from the words that were scored, so the score is in-sample."
    ),
    "heldout": "The topic shares were inferred from the other half of each document.",
}


def model_name(model: Description) -> str:
    """Return a model's name, such as "LdaModel of gensim 4.4.0", or "" for plain arrays."""
    if model["toolkit"].startswith(f"{model['model']} "):
        return model["toolkit"]
    return " of ".join(filter(None, (model["model"], model["toolkit"])))


def paragraph(result: DiagnosticsLike, sweep: SweepLike | None) -> str:
    score, topics, provenance = result.score, result.topics, result._provenance
    sentences = [
        *_subject(score, topics, provenance),
        *_procedure(provenance["procedure"]),
        *_method(score, provenance),
        *_result(score, provenance),
        *_reference(score, provenance["procedure"]),
        *_stability(topics, provenance["procedure"]),
        *_agreement(result),
        *_topic_measures(topics, result.diversity),
        *([] if sweep is None else _choice(sweep, n_topics_of(result))),
    ]
    # A warning may invalidate the sentences above, as when the unseen documents were training
    # documents.
    warnings = [f"[Resolve before publishing: {text}]" for text in provenance["warnings"]]
    citations = [_JONES, _OWEN_AND_PERRY] if score.kind == "predictive" else [_JONES]
    if score._reference == "fit" and not math.isnan(score.reference_r2):
        citations.append(_ASUNCION)
    return printable("\n\n".join([" ".join(sentences), *warnings, *citations]))


def _size_of(score: Score, topics: "DataFrame", provenance: Provenance) -> str:
    """Describe a model's size, such as "12 topics"."""
    if (n_groups := provenance["n_groups"]) > 1:
        size = quantity(score.n_topics // n_groups, "topic")
        return f"{size}, with word probabilities for each of {n_groups} groups of documents"
    if any(map(is_outlier_bin, topics.index)):
        return (
            f"{quantity(score.n_topics - 1, 'topic')} and a cluster of outliers, scored as a topic"
        )
    return quantity(score.n_topics, "topic")


def _subject(score: Score, topics: "DataFrame", provenance: Provenance) -> Iterator[str]:
    size, model = _size_of(score, topics, provenance), provenance["model"]
    details = list(filter(None, (model_name(model), _assignments(model["settings"]))))
    yield f"The topic model has {size}" + (f" ({'; '.join(details)})." if details else ".")
    documents = quantity(score.n_documents, "document")
    is_unseen = score.kind == "predictive" and not provenance["procedure"]
    unseen = " that it was not trained on" if is_unseen else ""
    yield (
        f"We evaluated it on {documents}{unseen}, with {quantity(score.n_tokens, 'token')} over a "
        f"vocabulary of {quantity(score.n_terms, 'term')}."
    )
    if score.unknown_share > 0:
        known = "a refit's vocabulary" if provenance["procedure"] else "that vocabulary"
        yield f"Tokens outside {known}, {score.unknown_share:.1%} of all, were left out."


def _assignments(settings: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {text}" for name, text in settings.items())


def _choice(sweep: SweepLike, n_topics: int) -> Iterator[str]:
    """Describe the sweep, and say so if it chose a different size from this model's."""
    choice, subject = sweep._recommendation, setting_in_words(sweep.setting)
    values = [value_in_words(sweep.setting, value) for value in sweep.table.index]
    if sweep.setting == N_TOPICS:
        tried = f"{listing(sweep.table.index.tolist(), len(values))} topics"
    else:
        tried = "; ".join(values)
    name = "held-out R²" if choice["rule"] == "heldout" else "predictive R²"
    figure = f"{name} on held-out documents"
    if choice["rule"] == "labels":
        figure = "agreement with known labels"
    n_splits = choice["n_splits"] or 0
    splits = f", in {quantity(n_splits, 'split')} of the documents" if n_splits else ""
    yield (
        f"To choose the {subject}, we fitted models with {tried}, and compared them by their "
        f"{figure}{splits}."
    )
    yield choices.on_sweep(sweep)[0]
    if choice["alternatives"]:
        others = [value_in_words(sweep.setting, row) for row in choice["alternatives"]]
        yield f"The results did not rule out {listing(others, len(others))}."
    if sweep.setting == N_TOPICS and choice["row"] != n_topics:
        yield f"The model that is evaluated here has {quantity(n_topics, 'topic')} instead."


def _procedure(procedure: Procedure | None) -> Iterator[str]:
    if procedure is None:
        return
    together = "groups or near-duplicates" if procedure["has_groups"] else "near-duplicates"
    n_folds, seed = procedure["n_folds"], procedure["seed"]
    if splitter := procedure["splitter"]:
        yield (
            f"The documents were split {quantity(n_folds, 'time')} into a training and a test fold "
            f"({splitter}; seed {seed}), and no training fold had {together} of its test documents."
        )
    else:
        parts = f"{n_folds} folds" if n_folds > 1 else "a training and a test fold"
        yield (
            f"The documents were split into {parts} (seed {seed}), and no training fold had "
            f"{together} of its test documents."
        )
    which, others = "Each fold", "the others"
    if splitter or n_folds == 1:
        which, others = "Each test fold", "its training fold"
    if procedure["is_refitted"]:
        yield f"{which} was predicted by a model refitted to {others} with the same settings."
        if procedure["options"]:
            yield f"The refits used these options: {_assignments(procedure['options'])}."
    else:
        yield (
            "The clustering was not refitted: the documents kept their labels, and "
            f"{which.lower()} was predicted from the clusters' pooled counts in {others}. The "
            "labels were made from all documents, so the scores are upper bounds."
        )


def _reference(score: Score, procedure: Procedure | None) -> Iterator[str]:
    if procedure is None or math.isnan(score.reference_r2):
        return
    sample = " and on a sample of the documents" if procedure["is_sampled"] else ""
    yield (
        f"As a reference, the same terms were predicted {REFERENCES[score._reference].method}"
        f"{sample}, which gave a predictive R² of {score.reference_r2:.3f}."
    )
    if score._relative_interval:
        interval = "95% interval, {:.0%} to {:.0%}".format(*score._relative_interval)
        yield f"The model's gain was {score.relative_gain:.0%} of the reference's ({interval})."


def _stability(topics: "DataFrame", procedure: Procedure | None) -> Iterator[str]:
    if procedure and procedure["is_refitted"] and len(known := topics["stability"].dropna()):
        yield (
            "A topic's stability is its mean cosine with the closest topic of each refit, after "
            "the corpus's term frequencies are subtracted from both. The median stability was "
            f"{known.median():.2f}, and the minimum was {known.min():.2f}."
        )


def _agreement(result: DiagnosticsLike) -> Iterator[str]:
    if math.isnan(result.label_agreement):
        return
    which = "their top topics"
    if is_agreement_held_out(result):
        which += " (inferred from their words when held out, and averaged over the folds)"
    yield (
        f"For {quantity(result._n_labelled, 'document')} with known labels, the adjusted mutual "
        f"information of those labels and {which} was {result.label_agreement:z.3f}."
    )


def _method(score: Score, provenance: Provenance) -> Iterator[str]:
    yield (
        "Fit was measured by the coefficient of determination for topic models (Jones, 2019), the "
        "share of the variation in the documents' term counts that is explained, with "
        + f"tmr2 {provenance['version']}".strip()
        + "."
    )
    if score.kind in _SOURCES_OF_THETA:
        yield _SOURCES_OF_THETA[score.kind]
    else:
        folds = f"{provenance['n_term_folds']} folds"
        yield (
            f"The terms were assigned to {folds}, and each fold of a document was predicted from "
            "its other terms (bi-cross-validation; Owen and Perry, 2009)."
        )
        if provenance["revision"] > 1:
            source = "training" if provenance["procedure"] else "scored"
            yield (
                f"Topic shares were inferred with a symmetric prior of {PRIOR_WORDS} / K, any "
                "phrases were left out, and the weight of very large documents was capped. The "
                f"model with no topics had the term frequencies of the {source} documents."
            )
        if not math.isnan(score.calibration):
            yield (
                "Predictions were blended with those of a model with no topics, with the weight "
                f"that fitted best ({score.calibration:.2f} for the topic model)."
            )


def _result(score: Score, provenance: Provenance) -> Iterator[str]:
    name = "Predictive R²" if score.kind == "predictive" else "R²"
    if math.isnan(score) or score.interval is None:
        yield f"{name} is undefined, because the documents do not differ."
        return
    low, high = score.interval
    method = "bootstrap " if score._interval else ""
    over = "documents and folds" if provenance["procedure"] else "documents"
    gain = f", so the topics removed {score.gain:z.1%} of that model's error"
    if score.gain_interval:
        gain += " (95% interval, {:.1%} to {:.1%})".format(*score.gain_interval)
    yield (
        f"{name} was {score:.3f} (95% {method}interval over {over}, {low:.3f} to {high:.3f}), "
        f"against {score.baseline:.3f} for a model with no topics"
        f"{gain if score.gain > 0 else ''}."
    )


def _topic_measures(topics: "DataFrame", diversity: float) -> Iterator[str]:
    names = ["readability", "npmi", "c_npmi", "c_v", "exclusivity"]
    means = real_topics(topics).reindex(columns=names).mean()
    figures = {
        "mean NPMI, by co-occurrence within whole documents,": means["npmi"],
        "mean readability, which is that NPMI with negative pairs as 0,": means["readability"],
        "mean c_npmi, as gensim defines it,": means["c_npmi"],
        "mean c_v, as gensim defines it,": means["c_v"],
        "mean exclusivity": means["exclusivity"],
        "diversity": diversity,
    }
    if known := [f"{name} was {x:.3f}" for name, x in figures.items() if not math.isnan(x)]:
        yield f"Over each topic's top 10 terms, {listing(known, len(known))}."
