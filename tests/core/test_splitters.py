"""`folds=` takes a number, a share, a splitter or a list of splits, alike in every verb."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import model_selection as selection

import formulas
import noted
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=120, n_terms=150, n_topics=4)
CORPUS, LABELS, GROUPS = pd.DataFrame(COUNTS), THETA.argmax(axis=1), np.arange(120)[::-1] // 10


def recording(seen):
    def train(documents, seed):
        seen.append(documents.index.to_numpy())
        return tmr2.Fit.from_clusters(documents, LABELS[documents.index])

    return train


def with_each_verb(corpus=CORPUS, **keywords):
    """The three results, and for each the training rows of its fits."""
    seen = [], [], []
    found = tmr2.evaluate(recording(seen[0]), corpus, **keywords)
    table = tmr2.cross_validate({"only": recording(seen[1])}, corpus, **keywords)
    swept = tmr2.sweep(lambda _, *rest: recording(seen[2])(*rest), corpus, {"x": [1]}, **keywords)
    return (found, table, swept), (seen[0][1:], *seen[1:])  # evaluate first fits all the documents


SPLITTERS = [
    selection.KFold(3, shuffle=True, random_state=1),
    selection.StratifiedKFold(3),
    selection.TimeSeriesSplit(3, gap=5, max_train_size=60),
    selection.ShuffleSplit(4, test_size=0.4, random_state=1),
    selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=1),
    selection.PredefinedSplit(np.arange(120) % 3 - 1),
    selection.GroupKFold(3),
    selection.LeaveOneGroupOut(),
]


@pytest.mark.slow
@pytest.mark.parametrize("splitter", SPLITTERS, ids=lambda splitter: type(splitter).__name__)
def test_every_verb_takes_the_splits_and_gives_the_dense_figures(splitter):
    groups = GROUPS if "Group" in type(splitter).__name__ else None
    splits = [tuple(map(np.sort, pair)) for pair in splitter.split(COUNTS, LABELS, groups)]
    (found, table, swept), seen = with_each_verb(folds=splitter, groups=groups, labels=LABELS)
    for rows in seen:
        assert list(map(list, rows)) == [list(train) for train, _ in splits]
    assert list(map(list, swept.heldout_rows)) == [list(test) for _, test in splits]

    # A document that several splits test has the mean of its errors.
    sums, n_tests = np.zeros((4, 120)), np.zeros(120)
    tested = np.unique(np.concatenate([test for _, test in splits]))
    for train, test in splits:
        split = formulas.Split(COUNTS, train, tested)
        phi = np.eye(4)[LABELS[train]].T @ COUNTS[train]
        predicted = formulas.predict(COUNTS[test], phi, formulas.term_folds(range(150)))
        sums[:3, test] += formulas.three_errors(COUNTS[test], predicted, split).sum(axis=2)
        sums[3, test] += formulas.spreads(COUNTS[test], split)
        n_tests[test] += 1
    means = sums[:, n_tests > 0] / n_tests[n_tests > 0]
    residuals = formulas.blended(means[:3], formulas.best_weight(means[:3, :, None]))
    assert found.score.r2 == approx(1 - residuals.sum() / means[3].sum(), abs=1e-7)
    assert found.score.standard_error >= formulas.ratio_error(residuals, means[3]) - 1e-9
    assert found.documents["residual"].to_numpy() == approx(residuals, rel=1e-6)
    assert found.documents.index.tolist() == np.flatnonzero(n_tests).tolist()
    assert found.terms["residual"].sum() == approx(found.score.ss_resid)
    assert found.score.n_documents == found.likelihood.n_documents == len(residuals)
    assert "labels is 1.00, on 120 documents" in found.summary()
    assert type(splitter).__name__ in pickle.loads(pickle.dumps(found)).methods()

    for row in (table.iloc[0], swept.table.iloc[0]):
        assert row[["gain", "relative_gain", "calibration", "label_agreement"]].tolist() == [
            *(getattr(found.score, name) for name in ("gain", "relative_gain", "calibration")),
            found.label_agreement,
        ]


def test_the_same_splits_twice_narrow_no_interval():
    splits = list(selection.KFold(2).split(COUNTS))
    once, twice = (tmr2.evaluate(recording([]), CORPUS, folds=splits * n) for n in (1, 2))
    assert twice.score.r2 == approx(once.score.r2)
    assert twice.score._relative_interval == approx(once.score._relative_interval)
    for name in ("topics", "documents", "terms"):
        pd.testing.assert_frame_equal(getattr(twice, name), getattr(once, name))
    assert twice.likelihood.n_tokens == once.likelihood.n_tokens


def test_a_share_is_the_holdout_of_a_sweep():
    (found, *_), seen = with_each_verb(folds=0.25)
    swept = tmr2.sweep(lambda _, *rest: recording([])(*rest), CORPUS, [4], heldout_share=0.25)
    assert found.documents.index.tolist() == swept.heldout_rows.tolist()
    assert [len(rows) for [rows] in seen] == [90] * 3


def test_no_fit_sees_a_later_document_nor_a_copy_of_a_test_document():
    corpus = CORPUS.copy()
    corpus.iloc[[50, 100]] = corpus.iloc[[3, 70]].to_numpy()
    (found, _, swept), seen = with_each_verb(corpus, folds=selection.TimeSeriesSplit(2))
    for rows in seen:
        assert list(map(set, rows)) == [set(range(40)) - {3}, set(range(80)) - {70}]
    assert [rows.min() for rows in swept.heldout_rows] == [40, 80]
    assert noted.has(found, "left-out-of-training", n_documents=(1, 1))


def test_groups_stay_apart_under_a_splitter_that_ignores_them():
    splitter = selection.TimeSeriesSplit(2, test_size=35)
    _, ([first, second], *_) = with_each_verb(folds=splitter, groups=GROUPS)
    assert (first.max(), second.max()) == (49, 79)


def test_the_seed_fixes_a_splitter_without_one_and_no_generator_moves():
    def heldout(splitter, seed):
        train = recording([])
        swept = tmr2.sweep(lambda _, *rest: train(*rest), CORPUS, [4], folds=splitter, seed=seed)
        return swept.heldout_rows[0].tolist()

    unseeded = selection.KFold(2, shuffle=True)
    assert heldout(unseeded, 0) == heldout(unseeded, 0) != heldout(unseeded, 1)
    assert unseeded.random_state is None
    drawing = selection.KFold(2, shuffle=True, random_state=np.random.RandomState(0))
    assert heldout(drawing, 0) == heldout(drawing, 1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"folds": selection.GroupKFold(3)}, "groups= as its groups"),
        ({"folds": selection.StratifiedKFold(3)}, "labels= as its y"),
        ({"folds": selection.KFold}, r"such as KFold\(5\)"),
        ({"folds": selection.LeaveOneOut()}, "has 1 test document"),
        ({"folds": selection.LeavePOut(5)}, "from 1 to 1,000 splits, and gave more"),
        ({"folds": selection.KFold(shuffle=True), "groups": GROUPS}, "such as GroupKFold"),
        ({"folds": []}, "gave none"),
        ({"folds": np.arange(120) % 3}, r"a list of \(train, test\)"),
        ({"folds": [(range(70), range(60, 120))]}, "also a training document"),
        ({"folds": [(range(60), [-1, -2])]}, "not positions among the 120"),
        ({"folds": [(range(60), [60.5, 61])]}, "not positions among the 120"),
        ({"folds": 0.001}, "fewer than two"),
    ],
)
def test_bad_splits_are_refused_before_any_fit(keywords, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.evaluate(recording(seen := []), CORPUS, **keywords)
    assert not seen
