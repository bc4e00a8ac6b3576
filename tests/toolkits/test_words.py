"""Raw strings are counted by the core, and must come out as the vectorizer counts them."""

import random
import sys
from collections import Counter

import numpy as np
import pytest
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import lee
import tmr2
from tmr2._corpus import terms
from tmr2._corpus.vectorizers import as_plain

pytestmark = pytest.mark.filterwarnings("ignore:Your stop_words")

# Letters whose case or accents change their number, marks, odd digits, and odd spaces.
TRICKY = "İıẞßΣσςǅŉﬁÅe\u0301\u0307\u200d²½Ⅷ٣_'-.\0\n\t\x85\xa0\u2028\ud800\ufffd中😀"
SETTINGS = [
    {},
    {"lowercase": False},
    {"strip_accents": "unicode"},
    {"strip_accents": "ascii", "stop_words": "english"},
    {"ngram_range": (1, 2), "stop_words": ["ab", "ba", "aa bb"]},
    {"ngram_range": (2, 3), "min_df": 2},
    {"preprocessor": str.swapcase},
]


def random_texts(seed, n_texts=300):
    rng = random.Random(seed)
    anything = [chr(rng.randrange(rng.choice([0x3000, sys.maxunicode + 1]))) for _ in range(40)]
    alphabet = [*anything, *TRICKY, *"aAbB" * 20, *" " * 40, " the "]
    return ["".join(rng.choices(alphabet, k=rng.randrange(200))) for _ in range(n_texts)]


def pipeline_of(vectorizer, texts):
    lda = LatentDirichletAllocation(2, max_iter=1, max_doc_update_iter=2, random_state=0)
    return make_pipeline(vectorizer, lda).fit(texts)


def assert_counts_as_its_vectorizer(pipeline, texts):
    vectorizer, fit = pipeline[0], tmr2.extract(pipeline, texts)
    assert (fit.counts != CountVectorizer.transform(vectorizer, texts)).nnz == 0
    analyzer = vectorizer.build_analyzer()
    unknown = [[t for t in analyzer(text) if t not in vectorizer.vocabulary_] for text in texts]
    by_document, words = fit._unknown or (np.zeros(len(texts)), {})
    assert by_document.tolist() == list(map(len, unknown))
    totals = Counter(word for missed in unknown for word in missed)
    spread = Counter(word for missed in unknown for word in set(missed))
    assert words == {word: n for word, n in totals.items() if spread[word] > 1}


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_random_unicode_is_counted_as_by_the_vectorizer(seed, settings, monkeypatch):
    monkeypatch.setattr(terms, "MAX_CHARACTERS", 10_000)
    texts = random_texts(seed)
    pipeline = pipeline_of(CountVectorizer(**settings), texts[::2])
    assert as_plain(pipeline[0].build_analyzer())
    assert_counts_as_its_vectorizer(pipeline, texts)


@pytest.mark.parametrize("lowercase", [True, False])
def test_every_character_joins_or_splits_words_as_in_python(lowercase):
    runs = (range(start, start + 4096) for start in range(0, sys.maxunicode, 4096))
    texts = [" ".join(f"aa{chr(code)}bb" for code in run) for run in runs]
    pipeline = pipeline_of(CountVectorizer(lowercase=lowercase), texts[:2])
    assert_counts_as_its_vectorizer(pipeline, texts)


class Backwards(CountVectorizer):
    def _word_ngrams(self, tokens, stop_words=None):
        return [token[::-1] for token in tokens]


class Stemming(CountVectorizer):
    def build_analyzer(self):
        analyze = super().build_analyzer()
        return lambda text: [word[:4] for word in analyze(text)]


class Splitting(CountVectorizer):
    def build_tokenizer(self):
        return str.split


@pytest.mark.parametrize(
    "vectorizer",
    [
        Backwards(),
        Stemming(),
        Splitting(),
        CountVectorizer(token_pattern=r"\b\w+\b"),
        CountVectorizer(token_pattern=r"(?a)\b\w\w+\b"),
        CountVectorizer(tokenizer=str.split, token_pattern=None),
        CountVectorizer(analyzer="char_wb", ngram_range=(2, 2)),
        CountVectorizer(analyzer=str.split),
    ],
    ids=repr,
)
def test_any_other_analyzer_is_left_to_python(vectorizer):
    texts = random_texts(0, 60)
    assert as_plain(vectorizer.build_analyzer()) is None
    assert_counts_as_its_vectorizer(pipeline_of(vectorizer, texts[::2]), texts)


def test_bytes_and_files_are_decoded_as_the_vectorizer_says(tmp_path):
    texts = [f"café {text}".encode("latin-1", "replace") for text in lee.TEXTS[:20]]
    assert_counts_as_its_vectorizer(pipeline_of(TfidfVectorizer(encoding="latin-1"), texts), texts)
    paths = [tmp_path / f"{at}.txt" for at in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text)
    names = list(map(str, paths))
    reader = CountVectorizer(input="filename", encoding="latin-1")
    assert_counts_as_its_vectorizer(pipeline_of(reader, names), names)


def test_terms_that_a_subclass_renames_are_still_found():
    class Shouting(CountVectorizer):
        def get_feature_names_out(self, input_features=None):
            return np.array([term.upper() for term in super().get_feature_names_out()])

    pipeline = pipeline_of(Shouting(), lee.TEXTS[:20])
    assert_counts_as_its_vectorizer(pipeline, lee.TEXTS[:30])
    assert "POLICE" in tmr2.extract(pipeline, lee.TEXTS[:30]).vocabulary


def test_a_stop_word_is_left_out_even_if_the_vocabulary_has_it():
    vectorizer = CountVectorizer(vocabulary=["the", "fire", "police"], stop_words=["the"])
    assert_counts_as_its_vectorizer(pipeline_of(vectorizer, lee.TEXTS), lee.TEXTS)


def test_token_lists_may_follow_strings(monkeypatch):
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 7)
    texts = lee.TEXTS[:30]
    pipeline = pipeline_of(CountVectorizer(), texts[::2])
    mixed = [*texts[:10], *map(pipeline[0].build_analyzer(), texts[10:20]), *texts[20:]]
    assert (tmr2.extract(pipeline, iter(mixed)).counts != pipeline[0].transform(texts)).nnz == 0
