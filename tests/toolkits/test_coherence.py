"""Each toolkit's top terms meet the same words in a text as they would in gensim."""

import numpy as np
import pytest

import lee
import poor_fit
import zoo
from reference import gensim_coherence

MEASURES = ["c_v", "c_npmi", "u_mass"]


@pytest.mark.parametrize(
    "name", ["tomotopy-LDA-idf", "topica-STM", "sklearn-tfidf-NMF", "bertopic-reduced"]
)
def test_coherence_is_gensims_on_the_toolkits_own_tokens(name):
    specimen = zoo.specimen(name)
    model, corpus, texts = specimen.model, specimen.training.corpus, specimen.training.corpus[:30]
    topics = poor_fit.diagnose(model, corpus, c_v=texts, **specimen.training.options).topics
    if name.startswith("sklearn"):
        texts = list(map(model[0].build_analyzer(), texts))
    elif name.startswith("bertopic"):
        analyzer, cleaned = model.vectorizer_model.build_analyzer(), model._preprocess_text(texts)
        texts = [analyzer(text) if raw else [] for raw, text in zip(texts, cleaned, strict=True)]
    expected = gensim_coherence(topics["top_terms"], texts)
    np.testing.assert_allclose(topics[MEASURES], expected, rtol=0, atol=1e-9, equal_nan=False)


def test_tomotopy_keeps_its_texts_with_the_words_that_it_removed():
    model, texts = zoo.specimen("tomotopy-LDA").model, list(filter(None, lee.TOKENS))
    kept, given = (poor_fit.diagnose(model, c_v=c_v).topics[MEASURES] for c_v in (True, texts))
    assert kept.equals(given)
