import numpy as np
import pytest
from gensim.models import LdaModel
from pytest import approx

import formulas
import lee
import noted
import poor_fit
import tmr2
import trainers
import zoo
from trainers import gibbs, variational


def test_compare_toolkits_on_the_same_counts():
    known = set(lee.VOCABULARY)
    tokens = [[term for term in document if term in known] for document in lee.TOKENS]
    models = {
        "gensim": LdaModel(lee.BAGS, 8, lee.ID2WORD, random_state=0),
        "tomotopy": gibbs(8, tokens, 0),
        "sklearn": (zoo.specimen("sklearn-LDA").model, lee.COUNTS),
    }
    table = tmr2.compare(models, iter(tokens), inference="rust")
    assert table.index.tolist() == list(models)
    assert table.loc["tomotopy", "r2"] == tmr2.score(models["tomotopy"], tokens)
    assert table["kind"].tolist() == ["inferred", "stored", "inferred"]
    assert table["ceiling"].tolist() == approx([table["ceiling"].iloc[0]] * 3)
    with pytest.raises(TypeError, match="colour"):
        tmr2.compare(models, tokens, colour=1)


def test_compare_warns_of_different_counts_and_names_a_failing_model():
    models = {name: zoo.specimen(name).model for name in ("gensim-LdaModel", "tomotopy-DT")}
    with noted.warns("different-counts"):
        table = poor_fit.compare(models, lee.TOKENS)
    assert noted.codes(table)[-1] == "different-counts"
    with pytest.raises(tmr2.InputError, match="gensim-LdaModel: "):
        tmr2.compare(models)


@pytest.fixture(scope="module")
def models():
    return {"gensim": variational(8, lee.TOKENS, 0), "tomotopy": gibbs(8, lee.TOKENS, 0)}


def test_in_sample_says_so_and_points_to_the_fair_mode(models):
    table = tmr2.compare({"only": models["tomotopy"]})
    for note in (table.attrs["notes"][0], table.loc["only", "notes"][0]):
        assert note.code == "in-sample"
        assert "predictive=True" in note


def test_predictive_ranks_with_paired_differences_on_the_common_terms(models):
    unseen = lee.ALL_TOKENS[150:]
    table = tmr2.compare(models, iter(unseen), predictive=True, vocabulary="common", seed=2)
    parts = dict(zip(models, trainers.predictive_parts(models.values(), unseen, 2), strict=True))
    assert table.index.tolist() == sorted(parts, key=lambda name: -trainers.r2(parts[name]))
    assert table["rank"].tolist() == [1, 2]
    best, other = (parts[name] for name in table.index)
    assert table["r2"].tolist() == approx([trainers.r2(best), trainers.r2(other)], abs=1e-7)
    assert table["standard_error"].iloc[1] == approx(formulas.ratio_error(*other))
    low, high = formulas.ratio_interval(best[0] - other[0], best[1])
    gaps = table[["difference", "difference_low", "difference_high"]].to_numpy()
    assert gaps[0].tolist() == [0, 0, 0]
    assert gaps[1, 0] == approx(trainers.r2(other) - trainers.r2(best), abs=1e-7)
    assert gaps[1, 1:] == approx([low, high], abs=0.08 * (high - low))
    n_common, n_own = (formulas.count(unseen, trainers.arrays(m)).sum() for m in models.values())
    assert table.loc[list(models), "coverage"].tolist() == approx([1, n_common / n_own])


LEFT_OUT = "unknown-tokens", "uncommon-tokens"


def test_no_token_is_left_out_twice(models):
    table = tmr2.compare(models, lee.NEW_TOKENS, predictive=True)
    for notes, n_scored in zip(table["notes"], table["n_tokens"], strict=True):
        n_left_out = sum(note.values["n_tokens"] for note in notes if note.code in LEFT_OUT)
        assert n_scored + n_left_out == sum(map(len, lee.NEW_TOKENS))


def test_in_sample_on_common_terms_keeps_the_proportions_of_each_prediction():
    first, second = (zoo.specimen(name) for name in ("gensim-LdaModel", "tomotopy-DT"))
    models = {"gensim": first.model, "sliced": second.model}
    table = poor_fit.compare(models, lee.TOKENS, vocabulary="common")
    own = list(second.model.used_vocabs)
    terms = [term for term in lee.VOCABULARY if term in own]
    predicted = second.training.predicted[:, list(map(own.index, terms))]
    expected = formulas.r2(formulas.count(lee.TOKENS, terms), formulas.rows_to_one(predicted))
    assert table.loc["sliced", "r2"] == approx(expected, abs=1e-7)
    assert table["n_terms"].tolist() == [len(terms)] * 2


def test_each_toolkit_with_its_own_preprocessing():
    names = "sklearn-tfidf-NMF", "bertopic", "gensim-HdpModel", "lda-LDA", "tomotopy-DT"
    models = {name: (zoo.specimen(name).model, zoo.specimen(name).unseen.corpus) for name in names}
    options = zoo.specimen("tomotopy-DT").unseen.options
    table = poor_fit.compare(models, predictive=True, drop_empty=True, **options)
    assert table["n_documents"].tolist() == [59] * 5
    assert table["baseline"].nunique() == table["n_tokens"].nunique() == 1
    assert table["r2"].is_monotonic_decreasing
    assert (table["difference_low"] <= table["difference"]).all()


def test_random_groups_win_in_sample_and_lose_on_unseen_documents():
    training, unseen = lee.ALL_TOKENS[::2], lee.ALL_TOKENS[1::2]
    lda = gibbs(50, training, 0)
    counts, theta = formulas.count(training, lda.used_vocabs), np.tile(np.eye(50), (3, 1))
    groups = tmr2.Fit(
        counts, theta, theta.T @ counts, vocabulary=list(lda.used_vocabs), normalize="rows"
    )
    models = {"groups": groups, "lda": lda}
    assert tmr2.compare(models)["r2"].idxmax() == "groups"
    assert tmr2.compare(models, unseen, predictive=True).loc["groups", "difference_high"] < 0


def test_own_vocabularies_have_no_paired_interval(models):
    with noted.warns("different-counts"):
        table = tmr2.compare(models, lee.NEW_TOKENS, predictive=True, vocabulary="own")
    for name, model in models.items():
        assert table.loc[name, "r2"] == tmr2.predictive_score(model, lee.NEW_TOKENS)
    assert np.isnan(table["difference_low"].iloc[1])


def test_models_without_a_vocabulary_are_matched_by_their_counts(models):
    bare = {name: zoo.specimen(name).model for name in ("sklearn-LDA", "lda-LDA")}
    table = tmr2.compare(bare, lee.NEW_COUNTS, predictive=True)
    assert table.loc["lda-LDA", "r2"] == approx(
        tmr2.predictive_score(bare["lda-LDA"], lee.NEW_COUNTS)
    )
    mixed = {**bare, "tomotopy": (models["tomotopy"], lee.NEW_TOKENS)}
    with pytest.raises(tmr2.InputError, match="sklearn-LDA: the model has no vocabulary"):
        tmr2.compare(mixed, lee.NEW_COUNTS, predictive=True)


def stems(documents):
    return [[word[:4] for word in words] for words in documents]


def test_what_makes_a_comparison_unfair_is_told(models):
    def against(other, corpus):
        return tmr2.compare(
            {"a": (models["gensim"], lee.NEW_TOKENS), "b": (other, corpus)}, predictive=True
        )

    with noted.warns("low-coverage", "other-words"):
        against(gibbs(8, stems(lee.TOKENS), 0), stems(lee.NEW_TOKENS))
    with noted.warns("other-words", subject="b"):
        against(models["tomotopy"], lee.NEW_TOKENS[::-1])
    with pytest.raises(tmr2.InputError, match="b: these are the model's training documents"):
        against(gibbs(8, lee.NEW_TOKENS, 0), lee.NEW_TOKENS)
    with pytest.raises(tmr2.InputError, match="a: 60; b: 59"):
        against(models["tomotopy"], lee.NEW_TOKENS[1:])
    with pytest.raises(tmr2.InputError, match="no term that all the models know"):
        against(gibbs(2, [["x", "y"]], 0), lee.NEW_TOKENS)
    with pytest.raises(tmr2.InputError, match=r"b: .*has not seen"):
        against(models["tomotopy"], None)
    with pytest.raises(tmr2.InputError, match="b: phi, row 0: sums to"):
        against(tmr2.Fit([[1, 1]], [[1]], [[3, 4]], vocabulary=["said", "new"]), lee.NEW_TOKENS)


def test_reordered_documents_are_told_however_alike_they_are():
    counts, theta, phi = formulas.random_arrays(n_terms=6, n_topics=1, length=500)
    fits = (
        tmr2.Fit(rows, theta, phi, vocabulary=list("abcdef")) for rows in (counts, counts[::-1])
    )
    with pytest.raises(tmr2.InputError, match="in the same order"):
        tmr2.compare(dict(enumerate(fits)), vocabulary="common")


def test_a_registered_function_keeps_its_own_keywords():
    cls, given = type("Mine", (), {}), []

    def extract(model, corpus, vocabulary, seed):
        given.append((vocabulary, seed))
        return tmr2.Fit(*formulas.random_arrays())

    tmr2.register(cls, extract)
    tmr2.compare({"mine": cls()}, model_options={"vocabulary": ["a"], "seed": 4})
    tmr2.diagnose(cls(), vocabulary=["a"], model_options={"seed": 4})
    for call in (tmr2.diagnose, tmr2.likelihood):
        with pytest.raises(TypeError, match=r'model_options=\{"seed"'):
            call(cls(), vocabulary=["a"], seed=4)
    assert given == [(["a"], 4)] * 2


def test_a_models_own_stream_reaches_it_unread():
    counts, theta, phi = formulas.random_arrays()
    stream, received = iter(counts), []

    def extract(model, corpus):
        received.append(corpus)
        return tmr2.Fit(counts, theta, phi)

    tmr2.register(cls := type("Streamed", (), {}), extract)
    tmr2.compare({"streamed": (cls(), stream)})
    assert received[0] is stream
