"""Holds a refactoring to the results that the verbs gave before it.

`python tests/recording.py FILE` writes the tables, notes, warnings and errors of `evaluate`,
`cross_validate` and `sweep` to FILE, or prints how they differ if FILE exists. The toolkits' draws
depend on the processor, so a recording is valid only on the machine that made it.
"""

import json
import logging
import math
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import formulas
import lee
import storing
import tmr2
import trainers
import zoo
from zoo import bertopic_models

COUNTS, _, _ = formulas.random_arrays(n_documents=60, n_terms=80, n_topics=4)
GRID = [2, 3, 4]


def clusters(k, documents, seed):
    order = np.argsort(np.argsort(np.argmax(documents, axis=1), kind="stable"))
    return tmr2.Fit.from_clusters(documents, (order + seed) * k // len(order) % k)


def raising(error, *calls_that_fail):
    calls = []

    def train(k, documents, seed):
        calls.append(k)
        if len(calls) in calls_that_fail:
            raise error
        return clusters(k, documents, seed)

    return train


def calls_on_the_zoo():
    for name in zoo.BUILDERS:
        specimen = zoo.specimen(name)
        model, corpus, options = specimen.model, specimen.training.corpus, specimen.training.options
        if name.startswith("bertopic"):
            options = options | {"embeddings": bertopic_models.embeddings()[0]}
        keywords = {"folds": 2, "model_options": options}
        yield f"evaluate {name}", partial(tmr2.evaluate, model, corpus, **keywords)
        yield f"cross_validate {name}", partial(tmr2.cross_validate, {1: model}, corpus, **keywords)
        yield f"sweep {name}", partial(tmr2.sweep, model, corpus, [3, 4], **keywords)


def calls_with_failures():
    labels = [None, *np.argmax(COUNTS[1:], axis=1) % 3]
    for error in (ValueError("no luck"), KeyboardInterrupt(), TypeError("a slip")):
        for calls in ((), (1,), (2,), (3, 4), (5,), range(99)):
            name, keywords = f"{error!r} at {calls}", {"folds": 3, "labels": labels}
            train = partial(raising(error, *calls), 4)
            yield f"evaluate {name}", partial(tmr2.evaluate, train, COUNTS, **keywords)
            train = raising(error, *calls)
            methods = {k: partial(train, k) for k in GRID}
            yield (
                f"cross_validate {name}",
                partial(tmr2.cross_validate, methods, COUNTS, **keywords),
            )
            for more in ({}, {"restarts": 2, **keywords}):
                call = partial(tmr2.sweep, raising(error, *calls), COUNTS, GRID, **more)
                yield f"sweep {name} {list(more)}", call


def calls_with_several_vocabularies():
    methods = {"gibbs": partial(trainers.gibbs, 4), "gensim": partial(trainers.variational, 4)}
    models = {name: train(lee.TOKENS, 0) for name, train in methods.items()}
    yield "cross_validate vocabularies", partial(tmr2.cross_validate, methods, lee.TOKENS, folds=2)
    for predictive in (False, True):
        for vocabulary in (None, "own", "common"):
            keywords = {"predictive": predictive, "vocabulary": vocabulary}
            yield f"compare {keywords}", partial(tmr2.compare, models, lee.NEW_TOKENS, **keywords)


def observed(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = call()
        except BaseException as error:
            return {"error": f"{type(error).__name__}: {error}"}
    said = [str(each.message) for each in caught if issubclass(each.category, tmr2.ScoreWarning)]
    found = {"warnings": said, "attrs": storing.shown(getattr(result, "attrs", None))}
    if isinstance(result, tmr2.Diagnostics):
        found |= {"summary": result.summary(), "methods": result.methods()}
    return found | {"result": storing.shown(result)}


def differences(old, new, path=""):
    """What is missing from the new record, or has changed by more than rounding."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from differences(old[key], new.get(key, "(missing)"), f"{path}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}/{at}")
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-10):
            yield f"{path}: {old} became {new}"
    elif old != new:
        yield f"{path}: {old!r} became {new!r}"


if __name__ == "__main__":
    logging.disable()  # the lda package turns on the logs of every toolkit
    calls = *calls_on_the_zoo(), *calls_with_failures(), *calls_with_several_vocabularies()
    record = json.dumps({name: observed(call) for name, call in calls}, default=str)
    if not (path := Path(sys.argv[1])).exists():
        path.write_text(record)
    elif changes := list(differences(json.loads(path.read_text()), json.loads(record))):
        sys.exit("\n".join(changes))
    print(f"{len(calls)} calls are as in {path}.")
