"""Every method of gensim's Dictionary that changes it, called after training and before."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from gensim import corpora, matutils, models
from pytest import approx

import formulas
import lee
import noted
import poor_fit
import tmr2

OTHERS = lee.ALL_TOKENS[210:]
ADDITIONS = {
    "add_documents": lambda words: words.add_documents(OTHERS),
    "doc2bow": lambda words: words.doc2bow(["novel"], allow_update=True),
    "merge_with": lambda words: words.merge_with(corpora.Dictionary(OTHERS)),
    "compactify": lambda words: words.compactify(),
}
FILTERS = {
    "filter_extremes": lambda words: words.filter_extremes(no_below=5),
    "filter_n_most_frequent": lambda words: words.filter_n_most_frequent(3),
    "filter_tokens": lambda words: words.filter_tokens([words.token2id["sydney"]]),
    "prune_at": lambda words: words.add_documents([[]], prune_at=500),
}
HIDDEN = {
    "filtered, then extended": lambda words: (
        FILTERS["filter_tokens"](words),
        words.add_documents(OTHERS),
    ),
    "extended, then cut to size": lambda words: (
        size := len(words),
        words.add_documents(OTHERS),
        words.filter_extremes(0, 0.2, keep_n=size),
    ),
    "a known special token": lambda words: words.patch_with_special_tokens({"sydney": 0}),
}


def patch(words):
    words.patch_with_special_tokens({"<pad>": 0, "<unk>": words.token2id["sydney"]})


def trained(change=None):
    words = corpora.Dictionary(lee.TOKENS)
    words.filter_extremes(no_below=2)
    if change:
        change(words)
    options = {"dtype": np.float64, "alpha": 1.0, "passes": 2, "eval_every": None}
    model = models.LdaModel(bags(words, lee.TOKENS), 4, words, random_state=0, **options)
    model.gamma_threshold, model.iterations = 1e-8, 300  # so that inference forgets its start
    return model


original = cache(trained)


def changed(change):
    model = copy.deepcopy(original())
    change(model.id2word)
    return model


def bags(words, tokens):
    return list(map(words.doc2bow, tokens))


def right(model, tokens):
    counted = bags(model.id2word, tokens)
    predicted = formulas.probabilities(model.inference(counted)[0], model.get_topics())
    return approx(
        formulas.r2(matutils.corpus2dense(counted, model.num_terms).T, predicted), abs=1e-4
    )


@pytest.fixture(params=[lee.TOKENS, lee.NEW_TOKENS], ids=["training", "new"])
def tokens(request):
    return request.param


def test_every_public_method_is_known():
    changing = {*ADDITIONS, *FILTERS, "patch_with_special_tokens"}
    others = {"doc2idx", "from_corpus", "from_documents", "load_from_text", "save_as_text"}
    others |= {"keys", "iteritems", "itervalues", "iterkeys", "most_common"}
    assert {name for name in vars(corpora.Dictionary) if name[0] != "_"} <= changing | others


@pytest.mark.parametrize("change", [*ADDITIONS.values(), patch], ids=[*ADDITIONS, "patch"])
def test_what_keeps_the_ids_of_training_gives_the_right_number(tokens, change):
    for corpus in (tokens, bags(original().id2word, tokens)):
        assert poor_fit.score(changed(change), corpus) == right(original(), tokens)


@pytest.mark.parametrize("change", [ADDITIONS["add_documents"], patch], ids=["added", "patched"])
def test_bags_with_ids_that_came_later(change):
    model = changed(change)
    with pytest.raises(tmr2.InputError, match=r"dictionary has changed.*Pass token lists"):
        tmr2.score(model, bags(model.id2word, lee.ALL_TOKENS))


@pytest.mark.parametrize("change", FILTERS.values(), ids=FILTERS)
def test_a_filter(tokens, change):
    model = changed(change)
    # Bags of before would have had the last ids, but only if those are many can that be known.
    is_much_smaller = len(model.id2word) < 0.9 * model.num_terms
    telling = pytest.raises if is_much_smaller else pytest.warns
    with telling(tmr2.InputError if is_much_smaller else tmr2.ScoreWarning, match="was filtered"):
        poor_fit.score(model, bags(model.id2word, tokens))
    terms = list(original().id2word.token2id)
    for corpus in (tokens, pd.DataFrame(formulas.count(tokens, terms), columns=terms)):
        with pytest.raises(tmr2.InputError, match="dictionary was filtered after training"):
            tmr2.score(model, corpus)
    assert tmr2.score(model, bags(original().id2word, lee.TOKENS)) == right(original(), lee.TOKENS)
    model.id2word = original().id2word
    assert poor_fit.score(model, tokens) == right(original(), tokens)


@pytest.mark.parametrize("change", HIDDEN.values(), ids=HIDDEN)
def test_a_change_that_the_size_does_not_show(tokens, change):
    model = changed(change)
    with pytest.raises(tmr2.InputError, match=r"dictionary was .* after training.*id2word = None"):
        tmr2.score(model, tokens)
    model.id2word = None
    assert poor_fit.score(model, bags(original().id2word, tokens)) == right(original(), tokens)


@pytest.mark.parametrize("name", [*ADDITIONS, *FILTERS, *HIDDEN, "patch"])
def test_any_change_before_training_raises_no_alarm(name):
    model = trained({**ADDITIONS, **FILTERS, **HIDDEN}.get(name, patch))
    for tokens in (lee.TOKENS, lee.NEW_TOKENS):
        assert poor_fit.score(model, tokens) == right(model, tokens)


def test_a_dictionary_loaded_from_text(tmp_path):
    model = changed(lambda words: words.save_as_text(str(tmp_path / "words")))
    model.id2word = corpora.Dictionary.load_from_text(str(tmp_path / "words"))
    assert tmr2.score(model, lee.TOKENS) == right(original(), lee.TOKENS)


def test_a_model_converted_from_mallet_has_counts_and_no_update():
    source = original()
    model = models.LdaModel(None, 4, source.id2word, alpha=1.0, dtype=np.float64, iterations=300)
    model.state.sstats[...] = source.state.sstats.round()
    model.sync_state()
    assert tmr2.score(model, lee.TOKENS) == right(model, lee.TOKENS)


def test_topics_that_collapsed_in_32_bits():
    short = [each[at : at + 8] for each in lee.ALL_TOKENS[:60] for at in range(0, len(each), 8)]
    words = corpora.Dictionary(short)
    model = models.LdaModel(bags(words, short), 200, words, random_state=0)
    assert noted.has(poor_fit.score(model, short), "collapsed-topics")
