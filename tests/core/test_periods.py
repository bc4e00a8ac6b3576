"""How `monitor` puts dates and labels into periods, and which period is the last."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest

import noted
import tmr2

FIT = tmr2.simulate(n_documents=90, n_terms=40, n_topics=2, length=20, seed=0)
SHUFFLED = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [40, 30, 20]))
DAYS = ["2024-12-31", "2025-01-01", "2025-03-09"]
MONTHS = ["2024-12", "2025-01", "2025-03"]


def monitor(periods, **options):
    return tmr2.monitor(FIT, FIT.counts, periods, **options)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.to_datetime(DAYS), MONTHS),
        (pd.to_datetime(DAYS).tz_localize("Pacific/Auckland"), MONTHS),
        (np.array(DAYS, "datetime64[D]"), MONTHS),
        (list(map(datetime.date.fromisoformat, DAYS)), MONTHS),
        (["2024-12-31T23:59:00-08:00", "2025-01-01 00:01", "2025-03-09"], MONTHS),
        (pd.Categorical(DAYS), MONTHS),
        (["2024/12/31", "2025/1/2", "2025/03/09 10:00"], MONTHS),
        (["31 Dec 2024", "January 2, 2025", "Mar 2025"], MONTHS),
        ([2023.0, 2024.0, 2025.0], ["2023", "2024", "2025"]),
        (["2025-03-03", "2025-03-04", "2025-03-05"], None),
        (pd.period_range("2025-01-06", periods=3, freq="W"), None),
        (MONTHS, None),
        ([9, 10, 11], None),
        (["week 9", "week 10", "week 11"], None),
        (["2024-Q4", "2025-Q1", "2025-Q2"], None),
        (pd.Categorical(["Nov", "Dec", "Jan"], ["Oct", "Nov", "Dec", "Jan"], ordered=True), None),
    ],
)
def test_periods_come_in_the_order_of_time_whatever_that_of_the_documents(values, expected):
    found = monitor(pd.Series(values).iloc[SHUFFLED].reset_index(drop=True))
    assert list(map(str, found.periods.index)) == (expected or list(map(str, values)))
    assert found.periods["n_documents"].tolist() == [40, 30, 20]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(found)).shares, found.shares)
    assert found.shares.index.equals(found.periods.index)


def test_every_sets_the_length_of_a_period():
    found = monitor(np.array(DAYS)[SHUFFLED], every="quarter")
    assert list(map(str, found.periods.index)) == ["2024Q4", "2025Q1"]


@pytest.mark.parametrize(
    "labels", [["before", "during", "after"], ["Q3 2024", "Q4 2024", "Q1 2025"]]
)
def test_other_labels_go_by_the_corpus_if_that_has_an_order(labels):
    found = monitor(np.repeat(labels, 30))
    assert found.periods.index.tolist() == labels
    assert noted.has(found, "periods-as-given")
    with pytest.raises(tmr2.InputError, match="which period is the last"):
        monitor(np.array(labels)[SHUFFLED])


def test_a_period_of_empty_documents_is_not_called_steady():
    counts = FIT.counts.toarray() * (np.arange(90) < 50)[:, None]
    with pytest.raises(tmr2.InputError, match="0 of the 50 non-empty documents"):
        tmr2.monitor(FIT, counts, [1] * 50 + [2] * 40)


def test_a_document_without_a_period_is_left_out():
    found = monitor([None, " ", pd.NaT] + ["2025-01-01"] * 47 + ["2025-02-01"] * 40)
    assert found.periods["n_documents"].tolist() == [47, 40]
    assert noted.has(found, "without-period", n_documents=3)


@pytest.mark.parametrize(
    ("periods", "options", "said"),
    [
        ([2025] * 90, {}, "a last period and an earlier one"),
        ([None] * 90, {}, "a last period and an earlier one"),
        ([1] * 85 + [2] * 5, {}, "the last period, 2, has 5 of the 90"),
        ([1] * 5 + [2] * 85, {}, "each need at least 20"),
        ([1, 2] * 40, {}, "periods has 80 values"),
        (None, {}, "periods must be"),
        (["01/02/2025", "02/01/2025"] * 45, {}, "order is ambiguous"),
        (["2025-01-01", "2025-13-01"] * 45, {}, "which is not a valid date"),
        (
            ["2025-01-01"] * 45 + ["2025-02-01"] * 44 + ["unknown"],
            {},
            "'unknown', which is not a valid date",
        ),
        ([1, 2] * 45, {"every": "month"}, "groups dates"),
        (DAYS * 30, {"every": "M"}, "every must be"),
    ],
)
def test_a_mistake_is_named(periods, options, said):
    with pytest.raises(tmr2.InputError, match=said):
        monitor(periods, **options)
