"""Migrate stored diagnostics to the current format, so that no other code needs the old formats.

A release may have saved an older object again under its own version, so each step checks which
fields are present.
"""

import math
from typing import Any

from tmr2._base.notes import as_notes
from tmr2._fit.description import description_of
from tmr2._metrics.score import Score, gain_of
from tmr2._report.text import default_label
from tmr2._tables.shares import normalize_rows

_WITHOUT_GAINS = (
    "An earlier version of tmr2 stored these diagnostics, without gains, exclusivity or "
    "similarities. The terms below each topic are its most probable terms. Run diagnose again to "
    "get the other metrics."
)
_NOT_CENTRED = (
    "An earlier version of tmr2 stored these diagnostics. The terms below each topic are its most "
    "probable terms, similarities are plain cosines, and in-sample gains are not corrected for "
    "chance."
)


def migrate(fields: dict[str, Any]) -> None:
    if "_given" not in fields:
        _add_empty_gains(fields)
    if "_topic_tokens" in fields:
        fields["_shares"] = normalize_rows(fields.pop("_topic_tokens"))
    typical = fields["_typical_rows"].items()  # Up to format 6, each topic had a single row.
    fields["_typical_rows"] = {k: rows if isinstance(rows, list) else [rows] for k, rows in typical}
    provenance = fields["_provenance"]
    provenance["warnings"] = as_notes(provenance["warnings"], provenance["warnings"])
    if procedure := provenance.setdefault("procedure", None):
        n_documents = fields["score"].n_documents
        n_test = n_documents / procedure["n_folds"]
        # These were the limits of the nearest-neighbour reference.
        procedure.setdefault("is_sampled", n_documents - n_test > 20_000 or n_test > 2_000)
        procedure.setdefault("splitter", None)
        procedure.setdefault("improvement", None)
        procedure.setdefault("options", {})
        procedure.setdefault("is_agreement_held_out", True)
        fields.setdefault("_gain_interval", _shifted_interval(fields["score"]))
    provenance.setdefault("revision", 1)
    provenance.setdefault("caveats", _caveats(fields))


def _shifted_interval(score: Score) -> tuple[float, float] | None:
    """Rebuild the gain's interval as older versions did, from the interval of R²."""
    if not score.interval:
        return None
    low, high = (gain_of(end, score.baseline) for end in score.interval)
    return max(low, 0.0), high


def _caveats(fields: dict[str, Any]) -> list[str]:
    if "baseline" not in fields["_given"]:
        return [_WITHOUT_GAINS]
    return [] if "distinctive_terms" in fields["topics"] else [_NOT_CENTRED]


def _add_empty_gains(fields: dict[str, Any]) -> None:
    """Add labels to diagnostics of format 1, and empty columns for the later metrics."""
    topics, documents = fields["topics"], fields["documents"]
    empty = dict.fromkeys(["gain", "exclusivity", "nearest_topic", "similarity"], math.nan)
    fields["topics"] = topics.assign(
        label=list(map(default_label, topics.index, topics["top_terms"])),
        **empty,
        typical_documents=[[] for _ in topics.index],
    )
    no_terms: list[list[str]] = [[] for _ in documents.index]
    fields["documents"] = documents.assign(gain=math.nan, excess_terms=no_terms)
    fields["terms"] = fields["terms"].assign(gain=math.nan)
    model = description_of("", {})
    fields.update(
        unknown_terms=None,
        diversity=math.nan,
        _provenance={
            "model": model,
            "version": "",
            "n_term_folds": None,
            "n_groups": 1,
            "warnings": [],
        },
        _given=documents[[]].assign(is_scored=True),
        _has_index=True,
        _typical_rows={},
    )
