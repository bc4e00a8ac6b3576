"""Calls of the library on models that may fit poorly, as small models of real text often do.

Every other call in the tests fails on a warning. These demand the warning on a poor fit where
their own figures deserve it, and fail on it where they do not. Other warnings are errors as usual.
"""

import functools
import math
import warnings

import pandas as pd

import tmr2

CODES = "poor-fit", "undefined-r2", "undefined-mcfadden", "no-value-predicts"


def is_poor(r2, baseline, kind):
    """By the rule in docs/inputs.md."""
    if math.isnan(r2):
        return True
    if kind == "predictive":
        return baseline < 1 - 1e-12 and r2 - baseline < 5e-4 * (1 - baseline)
    return r2 < -1e-12 or r2 < baseline - 1e-3


def deserves_warning(result):
    if isinstance(result, pd.DataFrame):
        rows = result.dropna(subset="kind")
        return any(map(is_poor, rows["r2"], rows["baseline"], rows["kind"]))
    score = getattr(result, "score", result)
    return is_poor(score.r2, score.baseline, score.kind)


def recorded(function, *arguments, **keywords):
    """The result, and whether it came with the warning."""
    with warnings.catch_warnings(record=True) as caught:
        for code in CODES:
            warnings.simplefilter("always", tmr2.ScoreWarning.for_code(code))
        result = function(*arguments, **keywords)
    others = [each for each in caught if getattr(each.message, "code", None) not in CODES]
    for each in others:
        warnings.warn(each.message, stacklevel=3)
    return result, len(others) < len(caught)


def judged(function):
    """`function`, with the check that it warns of a poor fit if and only if the fit is poor."""

    @functools.wraps(function)
    def call(*arguments, **keywords):
        result, has_warned = recorded(function, *arguments, **keywords)
        figures = result
        if isinstance(result, tmr2.Likelihood):  # which warns as the R² of the same words does
            twin = tmr2.heldout_score if keywords.pop("heldout", False) else tmr2.score
            with warnings.catch_warnings(action="ignore"):  # it repeats what was just judged
                figures = twin(*arguments, **keywords)
        if isinstance(figures, tmr2.Fit):
            assert not has_warned
        else:
            assert has_warned == deserves_warning(figures), figures
        return result

    return call


score = judged(tmr2.score)
predictive_score = judged(tmr2.predictive_score)
heldout_score = judged(tmr2.heldout_score)
likelihood = judged(tmr2.likelihood)
diagnose = judged(tmr2.diagnose)
compare = judged(tmr2.compare)
cross_validate = judged(tmr2.cross_validate)
evaluate = judged(tmr2.evaluate)
