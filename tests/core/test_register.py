import numpy as np
import pytest
from pytest import approx

import formulas
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()
FIT = tmr2.Fit(COUNTS, THETA, PHI)


def registered(extract):
    base = type("Base", (), {})
    tmr2.register(base, extract)
    return type("Mine", (base,), {})()


def in_batches(model, corpus, *, size=15):
    theta = np.empty((size, 5))  # reused, as a streaming extractor might
    for start in range(0, len(corpus), size):
        rows = slice(start, start + size)
        theta[: len(THETA[rows])] = THETA[rows]
        yield tmr2.Fit(corpus[rows], theta[: len(THETA[rows])], PHI)


@pytest.mark.parametrize("extract", [in_batches, lambda _, corpus: tmr2.Fit(corpus, THETA, PHI)])
def test_every_function_takes_a_registered_model(extract):
    model = registered(extract)
    assert tmr2.score(model, COUNTS) == approx(tmr2.score(FIT), abs=1e-12)
    assert tmr2.likelihood(model, COUNTS).perplexity == approx(tmr2.likelihood(FIT).perplexity)
    np.testing.assert_array_equal(tmr2.extract(model, COUNTS).theta, THETA)
    assert tmr2.diagnose(model, COUNTS).score == tmr2.score(FIT)
    assert tmr2.heldout_score(model, COUNTS) == tmr2.heldout_score(FIT, COUNTS, documents="new")


def test_options_reach_the_function():
    model = registered(in_batches)
    assert tmr2.score(model, COUNTS, size=1) == approx(tmr2.score(FIT), abs=1e-12)
    with pytest.raises(TypeError, match="colour"):
        tmr2.score(model, COUNTS, colour=1)


def test_each_batch_may_have_its_own_phi_even_in_the_same_memory():
    def sliced(model, corpus):
        phi = PHI.copy()
        yield tmr2.Fit(COUNTS[:20], THETA[:20], phi)
        phi[:] = PHI[::-1]
        yield tmr2.Fit(COUNTS[20:], THETA[20:, ::-1], phi)

    assert tmr2.score(registered(sliced)) == approx(tmr2.score(FIT), abs=1e-12)
    with pytest.raises(tmr2.UnsupportedModelError, match="time slice"):
        tmr2.diagnose(registered(sliced))


@pytest.mark.parametrize("measure", [tmr2.score, tmr2.likelihood, tmr2.extract, tmr2.diagnose])
def test_new_documents_need_a_corpus_as_for_any_model(measure):
    for model in (FIT, registered(lambda model, corpus, documents: FIT)):
        with pytest.raises(tmr2.InputError, match='documents="new" needs a corpus'):
            measure(model, documents="new")


@pytest.mark.parametrize(
    ("corpus", "documents", "kind"),
    [(None, "auto", "stored"), (COUNTS, "training", "stored"), (COUNTS, "new", "inferred")],
)
def test_the_kind_is_as_for_any_model(corpus, documents, kind):
    for model in (FIT, registered(lambda model, corpus, **options: FIT)):
        assert tmr2.score(model, corpus, documents=documents).kind == kind


@pytest.mark.parametrize("measure", [tmr2.score, tmr2.likelihood, tmr2.extract, tmr2.diagnose])
@pytest.mark.parametrize("name", ["counts", "theta"])
def test_a_bad_row_is_counted_from_the_start_of_the_corpus(measure, name):
    arrays = {"counts": COUNTS.astype(float), "theta": THETA.copy()}
    arrays[name][35, 0] = np.nan

    def extract(model, corpus):
        for rows in np.split(np.arange(40), 4):
            yield tmr2.Fit(arrays["counts"][rows], arrays["theta"][rows], PHI)

    with pytest.raises(tmr2.InputError, match=f"{name}, row 35: "):
        measure(registered(extract), COUNTS)


def test_bad_functions():
    with pytest.raises(tmr2.UnsupportedModelError, match="must return a Fit"):
        tmr2.score(registered(lambda *_: (COUNTS, THETA, PHI)))
    narrow = tmr2.Fit(np.eye(2), np.eye(2), np.eye(2))
    with pytest.raises(tmr2.InputError, match="one vocabulary"):
        tmr2.score(registered(lambda *_: [FIT, narrow]))


SHARED_KEYWORDS = [
    {"threads": 1},
    {"progress": False},
    {"drop_empty": True},
    {"documents": "new"},
    {"documents": "training"},
    {"tfidf": False},
    {"tfidf": None},
    {"model_options": {}},
]


@pytest.mark.parametrize("keywords", SHARED_KEYWORDS, ids=str)
def test_a_function_of_two_arguments_works_with_every_shared_keyword(keywords):
    model = registered(lambda _, corpus: tmr2.Fit(corpus, THETA, PHI))
    kept = COUNTS.any(axis=1) | ("drop_empty" not in keywords)
    expected = approx(formulas.r2(COUNTS[kept], THETA[kept] @ PHI))
    assert tmr2.score(model, COUNTS, **keywords) == expected
    assert tmr2.diagnose(model, COUNTS, **keywords).score == expected
    assert tmr2.compare({"mine": model}, COUNTS, **keywords)["r2"].item() == expected


def test_model_options_may_have_the_names_of_our_own_keywords():
    received = []

    def extract(model, corpus, *, seed, groups):
        received.append((seed, groups))
        return tmr2.Fit(corpus, formulas.infer(corpus, PHI, 0.1), PHI)

    model, options = registered(extract), {"seed": "its own", "groups": "its own too"}
    ours = {"seed": 3, "model_options": options}
    expected = tmr2.predictive_score(FIT, COUNTS, seed=3, documents="new")
    assert tmr2.predictive_score(model, COUNTS, **ours) == approx(expected)
    methods = {"mine": lambda documents, seed: model}
    groups = np.arange(len(COUNTS)) % 4
    tmr2.cross_validate(methods, COUNTS, folds=2, groups=groups, documents="new", **ours)
    # Each fold reads its held-out documents, and its training ones for the reference.
    assert received == [("its own", "its own too")] * (1 + 2 * 2)
    with pytest.raises(TypeError, match="'groups' is given both"):
        tmr2.score(model, COUNTS, groups=1, model_options=options)
