"""What the paragraph for a paper says of a sweep, and of the options of the refits."""

import numpy as np
import pytest
import topica
from gensim.models import LdaModel, TfidfModel
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import lee
import poor_fit
import tmr2

COUNTS = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts


@pytest.mark.parametrize("n_topics", [4, 2])
def test_a_sweep_tells_how_the_size_was_chosen_and_whether_the_model_has_it(n_topics):
    model = NMF(n_topics, max_iter=1000, random_state=0).fit(COUNTS)
    found, sweep = tmr2.diagnose(model, COUNTS), tmr2.sweep(model, COUNTS, [2, 3, 4], folds=2)
    text = found.methods(sweep)
    assert "we fitted models with 2, 3 and 4 topics" in text
    assert "in 2 splits of the documents. The recommended number of topics is 4: the" in text
    assert ("evaluated here has 2 topics instead" in text) == (n_topics == 2)
    assert "To choose" not in found.methods()
    with pytest.raises(tmr2.InputError, match="sweep must be the result"):
        found.methods(sweep.table)


def test_a_sweep_that_chose_by_labels_says_so():
    texts = lee.ALL_TEXTS[:100]
    model = make_pipeline(CountVectorizer(), NMF(3, max_iter=2000, random_state=0))
    labels = ["said" in text for text in texts]
    sweep = tmr2.sweep(model, texts, {"min_df": [1, 2]}, labels=labels)
    text = tmr2.diagnose(model.fit(texts), texts).methods(sweep)
    assert "compared them by their agreement with known labels" in text


def test_the_arguments_of_a_fit_are_named_but_their_data_are_not():
    tokens = lee.ALL_TOKENS[:60]
    prevalence = np.where(np.arange(60) % 2, 0.4321, 0.0)[:, None]
    model = topica.STM(3, seed=0)
    model.fit(tokens, prevalence=prevalence, iters=3, num_threads=1)
    text = poor_fit.evaluate(
        model, tokens, folds=2, model_options={"prevalence": prevalence}
    ).methods()
    assert "these options: prevalence = (a value for each document), iters = 3." in text


def test_a_weighting_is_named():
    tfidf = TfidfModel(lee.BAGS)
    model = LdaModel(tfidf[lee.BAGS], 2, lee.ID2WORD, random_state=0)
    assert (
        "tfidf = TfidfModel." in poor_fit.evaluate(model, lee.BAGS, folds=2, tfidf=tfidf).methods()
    )
