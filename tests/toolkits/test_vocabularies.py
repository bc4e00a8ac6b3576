"""Models with different vocabularies are scored on the same words, in whatever order they come."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import noted
import tmr2

TEXTS = pd.Series([*lee.ALL_TEXTS[:72], *lee.ALL_TEXTS[73:105]])  # no two are alike
SPLIT = [(np.arange(70), np.arange(70, 104))]
FILTERS = {"all": {}, "no stop words": {"stop_words": "english"}, "frequent": {"min_df": 4}}


def nmf(**words):
    return make_pipeline(CountVectorizer(**words), NMF(4, max_iter=2000, random_state=0))


def dense_scores(models, deciding_texts, unseen, is_split=True):
    """Predictive R² of each model by the rule in docs/choosing.md, and the terms that it scores."""
    known = [set(model[0].vocabulary_) for model in models]
    counter = CountVectorizer(vocabulary=sorted(set.union(*known)))
    spread = dict(zip(counter.vocabulary, counter.transform(deciding_texts).getnnz(0), strict=True))
    medians = [np.median([spread[term] for term in own if spread[term]]) for own in known]
    terms = [
        term
        for term in spread
        if all(term in own or spread[term] <= m for own, m in zip(known, medians, strict=True))
    ]
    counts = CountVectorizer(vocabulary=terms).transform(unseen).toarray()
    columns = (
        dict(zip(words.get_feature_names_out(), topics.components_.T, strict=True))
        for words, topics in models
    )
    split = None
    if is_split:
        corpus = CountVectorizer(vocabulary=terms).transform(TEXTS).toarray()
        split = formulas.Split(corpus, *SPLIT[0])
    return [formulas.predictive_r2_within(counts, terms, phi, split) for phi in columns], terms


def test_the_rule_equals_the_dense_computation():
    training, unseen = TEXTS[:70], TEXTS[70:]
    models = {name: nmf(**words).fit(training) for name, words in FILTERS.items()}
    expected, terms = dense_scores(list(models.values()), training, unseen)
    assert "the" not in terms
    assert len(terms) > 3 * len(models["frequent"][0].vocabulary_)
    table = tmr2.cross_validate(models, TEXTS, folds=SPLIT).loc[list(models)]
    assert table["r2"].tolist() == approx(expected, abs=1e-7)
    assert table["n_terms"].tolist() == [len(terms)] * 3
    assert table["difference_low"].notna().all()
    assert noted.has(table, "different-vocabularies", terms="union")
    assert noted.has(table.loc["frequent", "notes"], "lacking-terms")

    swept = tmr2.sweep(
        lambda name, texts, seed: models[name], TEXTS, {"filter": list(models)}, folds=SPLIT
    )
    assert swept.table["predictive_r2"].tolist() == table["r2"].tolist()
    assert swept.table["relative_gain"].tolist() == table["relative_gain"].tolist()

    # Without the training documents, the unseen ones tell which terms are common.
    compared = tmr2.compare(models, unseen, predictive=True).loc[list(models)]
    expected, _ = dense_scores(list(models.values()), unseen, unseen, is_split=False)
    assert compared["r2"].tolist() == approx(expected)


def stemmed(texts):
    return texts.str.replace(r"(\w{4})\w+", r"\1", regex=True)


@pytest.mark.parametrize("has_stems", [False, True])
def test_no_figure_depends_on_the_order_of_the_methods(has_stems):
    methods = {name: (nmf(**words), TEXTS) for name, words in FILTERS.items()}
    if has_stems:
        # Only this form of the corpus has an index, and only it shows two of the copies.
        corpus = stemmed(TEXTS).set_axis(TEXTS.index + 1000)
        corpus[1001] = corpus[1000]
        methods = {"all": (nmf(), TEXTS.tolist()), "stems": (nmf(), corpus)}
    groups = pd.Series(np.arange(104) // 4, TEXTS.index + 1000 * has_stems)[::-1]
    with noted.ignoring("low-coverage", "other-words"):
        first, *others = (
            tmr2.cross_validate(dict(order), folds=2, groups=groups)
            for order in itertools.permutations(methods.items())
        )
    assert noted.has(first, "different-vocabularies", terms="common" if has_stems else "union")
    assert noted.has(first, "copies") == has_stems
    for other in others:
        pd.testing.assert_frame_equal(other, first, check_exact=True)


def test_no_figure_depends_on_the_order_of_a_grid():
    grid = {"stop_words": [None, "english"], "min_df": [1, 3], "max_iter": [2000, 3000]}
    backward = {name: values[::-1] for name, values in reversed(grid.items())}
    first, second = (tmr2.sweep(nmf(), TEXTS, each) for each in (grid, backward))
    assert first.recommended == second.recommended
    reordered = second.table.reorder_levels(list(grid)).loc[first.table.index]
    assert reordered["predictive_r2"].to_numpy() == approx(first.table["predictive_r2"], abs=1e-12)


def test_words_that_are_spelt_differently_are_not_scored_twice():
    """The terms that both know have the very same counts, so only the other terms show it."""
    plain = TEXTS.map(CountVectorizer(stop_words="english").build_analyzer()).str.join(" ")
    respelt = plain.str.replace(r"\b([a-f]\w+)", r"\1x", regex=True)
    models = {"plain": (nmf(min_df=2), plain), "respelt": (nmf(min_df=2), respelt)}
    table = tmr2.cross_validate(models, folds=SPLIT)
    assert noted.has(table, "different-vocabularies", terms="common")
    assert table.equals(tmr2.cross_validate(models, folds=SPLIT, vocabulary="common"))


def test_a_model_gains_nothing_by_predicting_phrases_that_another_lacks():
    words = partial(nmf, stop_words="english", min_df=2)
    models = {"words": words(), "phrases": words(ngram_range=(1, 2))}
    table = tmr2.cross_validate(models, TEXTS, folds=SPLIT)
    alone = tmr2.cross_validate({"words": words()}, TEXTS, folds=SPLIT)
    assert table.loc["words", "n_terms"] == alone["n_terms"].item()
    assert table.loc["words", "r2"] == approx(alone["r2"].item())


def test_in_sample_counts_do_not_depend_on_the_order_either():
    models = {"counts": nmf().fit(TEXTS), "binary": nmf(binary=True).fit(TEXTS)}
    orders = models, dict(reversed(models.items()))
    with noted.ignoring("poor-fit"):
        first, second = (tmr2.compare(each, TEXTS, vocabulary="common") for each in orders)
    assert first["r2"].to_dict() == second["r2"].to_dict()
    with pytest.raises(tmr2.InputError, match="vocabulary must be one of"):
        tmr2.compare(models, TEXTS, vocabulary="union")


@pytest.mark.parametrize("order", [1, -1])
def test_a_value_without_common_terms_costs_a_sweep_no_other(order):
    grid = {"ngram_range": [(1, 1), (2, 2), (1, 2)][::order]}
    with noted.warns("fit-failed", fits="fit with ngram_range=(2, 2) and seed 0"):
        table = tmr2.sweep(nmf(stop_words="english"), TEXTS, grid).table
    assert table["predictive_r2"].notna().tolist() == [True, False, True]


def test_two_stop_lists_or_two_training_corpora_are_no_other_way_to_split_texts():
    lists = {
        "first": nmf(stop_words=["the", "of"], min_df=3),
        "second": nmf(stop_words=["to", "in"]),
    }
    halves = {at: nmf(stop_words="english").fit(lee.ALL_TEXTS[at:200:2]) for at in (0, 1)}
    with noted.ignoring("poor-fit"):
        for table in (
            tmr2.cross_validate(lists, TEXTS, folds=SPLIT),
            tmr2.compare(halves, lee.ALL_TEXTS[200:], predictive=True),
        ):
            assert noted.has(table, "different-vocabularies", terms="union")


@pytest.mark.parametrize("more", [{}, {"k": [4]}])
def test_a_list_reaches_the_model_as_a_list_and_names_its_row_as_a_tuple(more):
    """scikit-learn refuses a stop list that is a tuple."""
    stop_lists = [None, ["the", "to"], sorted(ENGLISH_STOP_WORDS)]

    def train(value, texts, seed):
        return nmf(stop_words=value["stop_words"] if more else value).fit(texts)

    for model in nmf(), train:
        grid = {"stop_words": stop_lists, **more}
        result = tmr2.sweep(model, TEXTS, grid, folds=SPLIT, keep_models=True)
        assert [kept[0].stop_words for [kept] in result.models.values()] == stop_lists
        names = result.table.index.get_level_values("stop_words")
        assert list(names[1:]) == [("the", "to"), tuple(stop_lists[2])]
        assert result.summary().startswith("The recommended")
