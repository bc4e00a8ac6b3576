"""What a table of predictive scores shows, in words that are true of its rows."""

from collections.abc import Hashable, Iterable

from pandas import DataFrame

from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._report.text import label_of, listing

_MOST_NAMES = 5


def verdict(table: DataFrame) -> str:
    """An in-sample comparison has none, and nor has a single model."""
    if not {"difference", "difference_low", "difference_high"} <= set(table):
        return ""
    ranked = table.dropna(subset="difference")
    ranked = ranked.sort_values("difference", ascending=False, kind="stable")
    if len(ranked) < 2:
        return ""
    if "gain" in ranked and (ranked["gain"] < NEGLIGIBLE_GAIN).all():
        return "None of them predicts better than no topics."
    if ranked["difference_high"].isna().any():
        return "They were not all scored on the same counts, so the gaps do not tell which is best."
    leader, *_ = ranked.index
    if (reference := _reference_of(ranked)) is None:  # the user took that row out
        return f"Of these, {label_of(leader)} predicts best."

    others, name = ranked.drop(index=[reference]), label_of(reference)
    ahead = others.index[others["difference_low"] > 0]
    level = others.index[(others["difference_low"] <= 0) & (others["difference_high"] >= 0)]
    sentences = [f"{name} predicts best."]
    if ranked["difference"].iloc[0] > 0:
        sentences = [
            f"{label_of(leader)} predicts best where it could be fitted, but it failed in some "
            f"folds, so the gaps are to {name}."
        ]
    if len(ahead):
        sentences.append(f"The lead of {_names(ahead)} over {name} is beyond chance.")
    if len(level):
        sentences.append(f"These documents cannot tell {name} from {_names(level)}.")
    elif not len(ahead):
        sentences.append("Its lead is beyond chance.")
    return " ".join(sentences)


def gap_to(table: DataFrame) -> str:
    """What the differences are measured from. One that failed in a fold may be ahead of that."""
    reference = _reference_of(table)
    is_behind = reference is not None and (table["difference"] > 0).any()
    return label_of(reference) if is_behind else "the best"


def _reference_of(table: DataFrame) -> Hashable | None:
    """The row from which the differences are measured."""
    gaps = table.filter(["difference", "difference_low", "difference_high"])
    exact = table[(gaps == 0).all(axis="columns")]
    if "n_documents" in exact:  # its twin may have failed in a fold
        exact = exact.nlargest(1, "n_documents")
    return next(iter(exact.index), None)


def _names(labels: Iterable[object]) -> str:
    return listing(list(map(label_of, labels)), _MOST_NAMES)
