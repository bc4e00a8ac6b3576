from functools import partial

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import noted
import poor_fit
import tmr2
import trainers
from tmr2._fit.batch import Gathered
from trainers import gibbs, variational
from zoo.sklearn_models import WORDS, new_nmf

DOCUMENTS = lee.ALL_TOKENS[:104]  # no two are alike


def run(methods, **arguments):
    """The table, and for each seed the held-out documents and the models."""
    folds = {}

    def record(train, documents, seed):
        unseen = [words for words in DOCUMENTS if words not in documents]
        models = folds.setdefault(seed, (unseen, []))[1]
        models.append(train(documents, seed))
        return models[-1]

    recorded = {name: partial(record, train) for name, train in methods.items()}
    return poor_fit.cross_validate(recorded, iter(DOCUMENTS), **arguments), folds


def erratic(documents, seed):
    return gibbs(30 if seed % 2 else 1, documents, seed)


@pytest.mark.parametrize(("rival", "n_folds"), [(partial(variational, 6), 8), (erratic, 2)])
def test_pooled_sums_and_the_wider_interval(rival, n_folds):
    methods = {"gibbs": partial(gibbs, 8), "rival": rival}
    table, folds = run(methods, folds=n_folds, seed=5, vocabulary="common")
    assert list(folds) == list(range(5, 5 + n_folds))
    assert sorted(words for unseen, _ in folds.values() for words in unseen) == sorted(DOCUMENTS)
    by_fold = [
        trainers.predictions(models, DOCUMENTS, 5, [*map(DOCUMENTS.index, unseen)])
        for unseen, models in folds.values()
    ]
    by_method = map(trainers.pooled_parts, zip(*by_fold, strict=True))
    ranked = sorted(by_method, key=lambda parts: -trainers.r2(np.hstack(parts)))
    best, other = map(np.hstack, ranked)
    assert table["r2"].tolist() == approx([trainers.r2(best), trainers.r2(other)], abs=1e-7)
    assert table["n_documents"].tolist() == [104, 104]

    gap, gaps = (
        trainers.r2(other) - trainers.r2(best),
        np.diff([list(map(trainers.r2, p)) for p in ranked], axis=0)[0],
    )
    students = stats.t.interval(0.95, n_folds - 1, gap, stats.sem(gaps))
    wider = max(formulas.ratio_interval(best[0] - other[0], best[1]), students, key=np.ptp)
    found = table.iloc[1][["difference_low", "difference_high"]].tolist()
    assert found == approx(wider, abs=0.08 * np.ptp(wider))
    assert np.ptp(found) >= np.ptp(students) - 1e-6


def test_groups_stay_in_one_fold():
    groups = np.arange(104) // 10
    _, folds = run({"gibbs": partial(gibbs, 3)}, groups=groups, folds=3)
    members = [set(groups[list(map(DOCUMENTS.index, unseen))]) for unseen, _ in folds.values()]
    assert sorted(group for some in members for group in some) == list(range(11))


def test_a_failed_fit_loses_no_other():
    sound = partial(gibbs, 8)
    methods = {
        "never": lambda documents, seed: None,
        "flaky": lambda documents, seed: sound(documents, seed) if seed != 1 else 1 / 0,
        "sound": sound,
    }
    with noted.warns("fit-failed"):
        table = poor_fit.cross_validate(methods, DOCUMENTS, folds=4)
    alone = poor_fit.cross_validate({"sound": sound}, DOCUMENTS, folds=4)
    assert table.loc["sound", "r2"] == alone["r2"].item()
    # Its other fits are the sound one's, and a difference is over the folds that both have.
    assert table.loc["flaky", ["n_documents", "difference"]].tolist() == [78, 0]
    assert noted.has(
        table.loc["flaky", "notes"], "fit-failed", reason="ZeroDivisionError: division by zero"
    )
    assert table["rank"].isna().tolist() == [False, False, True]
    # What is no model at the first fit is not tried again.
    failed = [(note.subject, note.values["fits"]) for note in table.attrs["notes"]]
    assert failed == [("never", "Fold 0"), ("flaky", "Fold 1")]
    with pytest.raises(tmr2.InputError, match=r"no fit.*NoneType"):
        tmr2.cross_validate({"never": methods["never"]}, DOCUMENTS)


def test_a_method_may_have_its_own_form_of_the_documents(capsys):
    def nmf(texts, seed):
        return make_pipeline(TfidfVectorizer(**WORDS), new_nmf()).fit(texts)

    methods = {"gibbs": partial(gibbs, 8), "nmf": (nmf, lee.ALL_TEXTS)}
    table = tmr2.cross_validate(methods, lee.ALL_TOKENS, folds=2, progress=True)
    assert "4/4" in capsys.readouterr().err
    assert (table["r2"] > table["baseline"]).all()
    assert table["coverage"].between(0.5, 1).all()
    with pytest.raises(tmr2.InputError, match="gibbs: 104; nmf: 300"):
        tmr2.cross_validate(methods, DOCUMENTS)


def test_mistakes_in_the_call():
    with pytest.raises(tmr2.UnsupportedModelError, match="path: tmr2 does not recognise str"):
        tmr2.cross_validate({"path": "lda.model"}, DOCUMENTS)
    with pytest.raises(tmr2.InputError, match="must be a non-empty mapping"):
        tmr2.cross_validate(gibbs, DOCUMENTS)
    with pytest.raises(TypeError, match="colour"):
        tmr2.cross_validate({"gibbs": partial(gibbs, 2)}, DOCUMENTS, colour=1)


@pytest.mark.parametrize(
    "call",
    [
        lambda train: tmr2.cross_validate({"a": partial(train, 3)}, DOCUMENTS),
        lambda train: tmr2.sweep(train, DOCUMENTS, [3]),
    ],
    ids=["cross_validate", "sweep"],
)
def test_a_fault_of_our_own_is_not_taken_for_a_failed_fit(call, monkeypatch):
    seeds = []

    def train(k, documents, seed):
        seeds.append(seed)
        return tmr2.Fit.from_clusters(documents, np.arange(len(documents)) % k)

    monkeypatch.setattr(Gathered, "of", lambda *_: [][0])
    with pytest.raises(IndexError):
        call(train)
    assert seeds == [0]
