"""`coherence`, of any lists of words, against gensim's own CoherenceModel."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from gensim.models import LdaModel

import formulas
import lee
import noted
import tmr2

MEASURES = ["c_v", "c_npmi", "u_mass"]
TEXTS = lee.TOKENS[:50]


@cache
def lda():
    return LdaModel(lee.BAGS, 4, lee.ID2WORD, passes=3, random_state=0)


def lists(n_words):
    return [[word for word, _ in lda().show_topic(k, n_words)] for k in range(4)]


@pytest.mark.parametrize(
    ("n_words", "topn", "window"), [(20, 20, None), (25, 10, None), (5, 10, 3), (12, 12, 200)]
)
def test_the_values_are_gensims_even_where_words_are_absent(n_words, topn, window):
    given = [["absent", *words[1:]] for words in lists(n_words)]
    table = tmr2.coherence(given, iter(TEXTS), topn=topn, window=window)
    expected = formulas.gensim_coherence(given, TEXTS, topn, window)
    np.testing.assert_allclose(table[MEASURES], expected, rtol=0, atol=1e-9, equal_nan=False)
    present = [[word for word in words if any(word in text for text in TEXTS)] for words in given]
    readabilities = [formulas.readability(words[:topn], TEXTS) for words in present]
    np.testing.assert_allclose(table["readability"], readabilities, atol=1e-12)
    absent = {word for words in given for word in words[:topn]}.difference(*present)
    assert noted.has(table, "absent-top-terms", n_terms=len(absent))


def test_every_form_of_the_lists_gives_the_same_table():
    words = lists(10)
    expected = tmr2.coherence(words, TEXTS)
    assert list(expected) == [*MEASURES, "readability"]
    padded = [[*each[:2], each[0], "", None, *each[2:]] for each in words]
    pairs = [lda().show_topic(k) for k in range(4)]
    for given in np.array(words), map(tuple, words), pd.Series(words), padded, pairs:
        assert tmr2.coherence(given, pd.Series(TEXTS)).equals(expected)
    named = tmr2.coherence(dict(zip("abcd", words, strict=True)), TEXTS)
    assert named.equals(expected.set_axis(pd.Index([*"abcd"], name="topic")))


def test_a_models_words_get_the_figures_of_diagnose():
    texts = [text for text in lee.TOKENS if text]
    topics = tmr2.diagnose(lda(), texts, c_v=True).topics
    table = tmr2.coherence(topics["top_terms"], texts)
    np.testing.assert_allclose(table, topics[list(table)], atol=1e-12)


def test_a_list_needs_two_words_that_occur():
    table = tmr2.coherence([["fire", "police", "said"], ["fire", "Police"], []], TEXTS)
    assert table.isna().all(axis="columns").tolist() == [False, True, True]


def test_words_in_another_case_get_a_warning():
    given = [[word.title() for word in words[2:]] + words[:2] for words in lists(10)]
    with noted.warns("mostly-absent-top-terms"):
        tmr2.coherence(given, TEXTS)


@pytest.mark.parametrize(
    ("word_lists", "texts", "options", "said"),
    [
        (["fire", "police"], TEXTS, {}, "topic 0: 'fire' is not a list of words"),
        ([[3, 4]], TEXTS, {}, "not a list of words"),
        ({"topics": [["fire", "police"]]}, TEXTS, {}, 'output\\["topics"\\]'),
        ([[{"fire", "police"}]], TEXTS, {}, "not a list of words"),
        ("fire police", TEXTS, {}, "word_lists must have"),
        ([], TEXTS, {}, "word_lists is empty"),
        ([[], [""]], TEXTS, {}, "none of the top terms"),
        ([["x", "y"]], TEXTS, {}, "none of the top terms"),
        ([["fire", "police"]], lee.TEXTS, {}, "^texts holds raw strings"),
        ([["fire", "police"]], lee.BAGS, {}, "^texts needs the words in their original order"),
        ([["fire", "police"]], None, {}, "^texts needs the words"),
        ([["fire", "police"]], [["fire"], 3], {}, "^texts, row 1"),
        ([["fire", "police"]], TEXTS, {"topn": 1}, "topn"),
        ([["fire", "police"]], TEXTS, {"window": 0}, "window"),
    ],
)
def test_a_mistake_names_its_argument(word_lists, texts, options, said):
    with pytest.raises(tmr2.InputError, match=said):
        tmr2.coherence(word_lists, texts, **options)
