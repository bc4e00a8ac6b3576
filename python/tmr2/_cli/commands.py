"""The implementation of each subcommand."""

import argparse
import ast
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import scipy.io

from tmr2._api.scores import predictive_score, score
from tmr2._api.simulate import simulate
from tmr2._base.errors import extra, needs_corpus
from tmr2._base.files import replace_file, require_writable, staging
from tmr2._base.run import Run
from tmr2._cli.inputs import SIMULATED, Inputs
from tmr2._corpus.forms import count_documents
from tmr2._diagnostics.evaluation import evaluate
from tmr2._diagnostics.findings import diagnose
from tmr2._diagnostics.result import Diagnostics
from tmr2._fit.fit import Fit, as_batch, fit_in
from tmr2._improvement.improve import improve
from tmr2._models.registry import accepted_options, adapt
from tmr2._monitoring.monitor import monitor
from tmr2._monitoring.result import Changes
from tmr2._report import choices, verdict
from tmr2._report.text import N_TOPICS, label_of
from tmr2._selection.compare import compare
from tmr2._selection.sweep import sweep
from tmr2._tables.foreign import is_missing
from tmr2._tables.ids import index_of
from tmr2._tables.labels import named
from tmr2._tables.per_document import DiagnosedDocuments, keys_of, n_numbered

if TYPE_CHECKING:
    from pandas import DataFrame

# A command's output, as text and as the fields of --json.
Output: TypeAlias = tuple[str, dict[str, object]]
Command: TypeAlias = Callable[[argparse.Namespace], Output]

_ASKED_OF_TOPICS = "label", "commonest_label", "purity", "mean_label", "c_v", "c_npmi"


def run_score(options: argparse.Namespace) -> Output:
    inputs = Inputs(options)
    has_lists = options.groups is not None or options.labels is not None
    if has_lists or options.c_v or options.c_v_texts:
        return _diagnosed(inputs, options)[-1]
    measure = predictive_score if options.predictive else score
    model, corpus = inputs.model_and_corpus()
    result = measure(model, corpus, **_keywords(inputs, options, [model]))
    return result.summary(), result.to_dict()


def run_report(options: argparse.Namespace) -> Output:
    diagnostics, sections, (text, fields) = _diagnosed(Inputs(options), options)
    diagnostics.to_html(options.output, title=options.title, **sections)
    return f"{text}\nWrote {options.output}", {**fields, "output": str(options.output)}


def run_compare(options: argparse.Namespace) -> Output:
    models = (inputs := Inputs(options)).models()
    keywords = _keywords(inputs, options, [model for model, _ in models.values()])
    table = compare(models, predictive=options.predictive, vocabulary=options.terms, **keywords)
    gaps = ["difference", "difference_low", "difference_high"]
    shown = ["n_topics", "r2", *(gaps if options.predictive else ["baseline"]), "gain", "coverage"]
    lines = [_as_text(table.filter(shown)), *(f"Note: {note}" for note in table.attrs["notes"])]
    if options.predictive:
        lines.insert(
            0, "Predictive R², with each model's difference from the best and its 95% interval:"
        )
    return "\n".join(lines), {"models": _as_records(table, "model"), "notes": table.attrs["notes"]}


def run_evaluate(options: argparse.Namespace) -> Output:
    _require_page(options)
    model, corpus, keywords = _for_refits(inputs := Inputs(options), options)
    texts, result = inputs.quoted(corpus), evaluate(model, corpus, **keywords)
    fields = result.score.to_dict() | {
        "summary": result.summary(),
        "refitted": result.refitted,
        "interrupted": result.interrupted,
        "topics": _as_records(result.topics.drop(columns="typical_documents"), "topic"),
    }
    if options.labels is not None:
        fields["label_agreement"] = result.label_agreement
    return _with_page(result, fields, texts, options)


def run_monitor(options: argparse.Namespace) -> Output:
    _require_page(options)
    read_periods = (inputs := Inputs(options)).per_document("periods")
    assert read_periods is not None
    model, corpus = inputs.model_and_corpus()
    keywords, texts = _keywords(inputs, options, [model]), inputs.quoted(corpus)
    keywords |= _embeddings(inputs, options, model)
    periods = read_periods(_documents_of(model, corpus))
    result = monitor(model, corpus, periods, every=options.every, seed=options.seed, **keywords)
    fields: dict[str, object] = {
        "summary": result.summary(),
        "new_topics": _as_records(result.new_topics, "subject"),
        "topics": _as_records(result.topics, "topic"),
        "periods": _as_records(result.periods, "period"),
        "shares": _as_records(result.intervals.drop(columns="label"), ("period", "topic")),
        "notes": result.notes,
    }
    return _with_page(result, fields, texts, options)


def _require_page(options: argparse.Namespace) -> None:
    """Check that the report can be written, before any slow work."""
    if options.output:
        with extra("report"):
            import tmr2._report.page  # noqa: F401
        require_writable(options.output)


def _with_page(
    result: Diagnostics | Changes,
    fields: dict[str, object],
    texts: object,
    options: argparse.Namespace,
) -> Output:
    if not options.output:
        return result.summary(), fields
    result.to_html(options.output, title=options.title, texts=texts)
    return f"{result.summary()}\nWrote {options.output}", {**fields, "output": str(options.output)}


def run_improve(options: argparse.Namespace) -> Output:
    if options.output:
        require_writable(options.output)
    model, corpus, keywords = _for_refits(Inputs(options), options)
    result = improve(model, corpus, n_topics=options.topics, **keywords)
    names = "is_better", "gain_before", "gain_after", "interval", "merges", "notes"
    fields = {name: getattr(result, name) for name in names}
    fields |= {"summary": result.summary(), "changes": _as_records(result.changes, "topic")}
    if not options.output:
        return result.summary(), fields
    replace_file(options.output, pickle.dumps(result.fit if result.model is None else result.model))
    return f"{result.summary()}\nWrote {options.output}", {**fields, "output": str(options.output)}


def run_sweep(options: argparse.Namespace) -> Output:
    given = [f"{N_TOPICS}={options.topics}"] * (options.topics is not None) + options.setting
    if not given:
        options.usage_error("give --topics, --setting, or both")
    grid = {}
    for name, equals, values in (setting.partition("=") for setting in given):
        if not equals:
            options.usage_error("--setting needs a name and its values, such as eta=0.01,0.1")
        if name.strip() in grid:
            options.usage_error(f"give all the values of {name.strip()} at once")
        grid[name.strip()] = _values_in(values)
    model, corpus, keywords = _for_refits(Inputs(options), options)
    result = sweep(model, corpus, grid, restarts=options.restarts, **keywords)
    shown = result._shown().filter(
        regex="^(n_topics|predictive_r2|difference(_low|_high)?$|.*gain|label|c_v|stability|error)"
    )
    reasons = choices.on_sweep(result)
    notes = [f"Note: {note}" for note in result.notes if note not in reasons]
    names = "setting", "recommended", "alternatives", "interrupted", "notes"
    fields = {name: getattr(result, name) for name in names} | {"summary": result.summary()}
    text = "\n".join([_as_text(shown), result._headline(), *reasons, *notes])
    return text, {"values": _as_records(result.table, result.setting), **fields}


def _values_in(text: str) -> list[object]:
    """Parse comma-separated values as Python literals, or else as strings."""

    def value_of(word: str) -> object:
        try:
            return ast.literal_eval(word)
        except (SyntaxError, ValueError):
            return word

    return [value_of(word.strip()) for word in re.split(r",(?![^(]*\))", text)]


def _for_refits(
    inputs: Inputs, options: argparse.Namespace
) -> tuple[object, object, dict[str, Any]]:
    """Return the model, its corpus, and the keywords of every command that refits."""
    readers = {"groups": inputs.per_document("groups"), "labels": inputs.per_document("labels")}
    model, corpus = inputs.model_and_corpus()
    keywords = _keywords(inputs, options, [model]) | inputs.c_v(model)
    keywords |= {name: read(_documents_of(model, corpus)) for name, read in readers.items() if read}
    keywords |= _embeddings(inputs, options, model)
    keywords |= {"folds": options.folds, "seed": options.seed, "cache": options.cache}
    return model, corpus, keywords | {"n_jobs": options.jobs}


def _embeddings(inputs: Inputs, options: argparse.Namespace, model: object) -> dict[str, Any]:
    if not options.embeddings:
        return {}
    is_merged_by_them = options.run is run_improve and isinstance(fit_in(model), Fit)
    if not (is_merged_by_them or accepted_options(model, {"embeddings": True})):
        options.usage_error("--embeddings is for a BERTopic, or a model of Turftopic")
    return {"embeddings": inputs.embeddings()}


def _documents_of(model: object, corpus: object) -> DiagnosedDocuments:
    if corpus is not None:
        size, keys = count_documents(corpus), keys_of(index_of(corpus), n_numbered(corpus))
    elif isinstance(fit := fit_in(model), Fit):
        own = as_batch(fit, Run.of())
        size = own.rows.n_documents
        keys = keys_of(named(own.labels), size * own.is_numbered)
    elif not (size := adapt(model, {}).n_stored or 0):
        raise needs_corpus(type(model).__name__)
    else:
        keys = ()
    return DiagnosedDocuments(keys, np.ones(size, bool))


def run_simulate(options: argparse.Namespace) -> Output:
    folder = options.output.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{options.output} exists and is not an empty folder")
    sizes = ("n_documents", "n_terms", "n_topics", "length")
    names = (*sizes, "alpha", "beta", "concentration", "seed", "threads")
    fit = simulate(**{name: getattr(options, name) for name in names})
    counts, theta, phi = SIMULATED
    folder.parent.mkdir(parents=True, exist_ok=True)
    with staging(folder) as scratch:
        with (scratch / counts).open("wb") as stream:
            scipy.io.mmwrite(stream, fit.counts, symmetry="general")
        np.save(scratch / theta, fit.theta)
        np.save(scratch / phi, fit.phi)
        folder.mkdir(exist_ok=True)
        for name in SIMULATED:
            (scratch / name).replace(folder / name)
    files = {Path(name).stem: str(options.output / name) for name in SIMULATED}
    return f"Wrote {', '.join(files.values())}", {**files}


def _diagnosed(
    inputs: Inputs, options: argparse.Namespace
) -> tuple[Diagnostics, dict[str, Any], Output]:
    """Return the diagnostics, the sections of their report, and the output to print."""
    # Open the files first, so that a missing file fails before the computation.
    read_groups, read_labels = inputs.per_document("groups"), inputs.per_document("labels")
    model, corpus = inputs.model_and_corpus()
    keywords = _keywords(inputs, options, [model]) | inputs.c_v(model)
    texts = inputs.quoted(corpus)
    if read_labels:
        keywords["labels"] = read_labels(_documents_of(model, corpus))
    diagnostics = diagnose(model, corpus, predictive=options.predictive, **keywords)
    parts, fields, groups = [diagnostics.score.summary()], diagnostics.score.to_dict(), None
    if read_labels or "c_v" in keywords:
        table = diagnostics.topics.filter(_ASKED_OF_TOPICS)
        lines = *verdict.on_labels(diagnostics), *verdict.on_coherence(diagnostics), _as_text(table)
        parts.append("\n".join(lines))
        fields["topics"] = _as_records(table, "topic")
    if read_labels:
        fields["label_agreement"] = diagnostics.label_agreement
    if read_groups:
        table = diagnostics.by(groups := read_groups(diagnostics._documents()))
        parts.append(_as_text(table.drop(columns=["ss_resid", "ss_total"]).rename(index=label_of)))
        fields["groups"] = _as_records(table, "group")
    return diagnostics, {"groups": groups, "texts": texts}, ("\n\n".join(parts), fields)


def _as_text(table: "DataFrame") -> str:
    return table.to_string(float_format="{:.3f}".format, na_rep="–")


def _as_records(table: "DataFrame", key: str | tuple[str, ...]) -> list[dict[Any, object]]:
    """List the rows, each with its label under ``key``, or with one key per level of the label."""
    records = []
    for label, row in zip(table.index.tolist(), table.to_dict("records"), strict=True):
        parts = [(key, label)] if isinstance(key, str) else zip(key, label, strict=True)
        records.append({name: None if is_missing(part) else part for name, part in parts} | row)
    return records


def _keywords(inputs: Inputs, options: argparse.Namespace, models: list[object]) -> dict[str, Any]:
    names = "threads", "drop_empty", "documents"
    keywords = {name: vars(options)[name] for name in names if name in options}
    if options.inference:
        keywords["inference"] = options.inference
        if not any("inference" in accepted_options(model, keywords) for model in models):
            options.usage_error(
                "--inference applies only to a model whose toolkit has its own inference"
            )
    if inputs.weighting:
        keywords |= inputs.weighting
        if not any("tfidf" in accepted_options(model, keywords) for model in models):
            options.usage_error(
                "--tfidf F applies only to a gensim model, or a scikit-learn model without a "
                "pipeline"
            )
    return keywords
