import copy
import pickle

import numpy as np
import pytest
from gensim import corpora, matutils, models
from pytest import approx
from scipy import sparse

import formulas
import lee
import noted
import poor_fit
import tmr2
import zoo


@pytest.fixture(scope="module")
def lda():
    return zoo.specimen("gensim-LdaModel").model


def with_dictionary(token_lists, dictionary=None, **options):
    dictionary = corpora.Dictionary(token_lists) if dictionary is None else dictionary
    bags = [dictionary.doc2bow(tokens) for tokens in token_lists]
    options = {"num_topics": 10, "eval_every": None, **options}
    return models.LdaModel(bags, id2word=dictionary, **options), bags


@pytest.mark.slow
@pytest.mark.parametrize(("name", "tolerance"), [("lee", 2e-4), ("bbc", 2e-4), ("short", 1e-3)])
def test_agrees_with_gensims_own_inference(request, name, tolerance):
    if name == "bbc":
        text = (request.getfixturevalue("shared") / "bbc" / "documents.txt").read_text()
        tokens = [line.split() for line in text.splitlines()]
    elif name == "short":
        tokens = [each[at : at + 8] for each in lee.ALL_TOKENS for at in range(0, len(each), 8)]
    else:
        tokens = lee.ALL_TOKENS
    model, bags = with_dictionary(tokens, passes=3, random_state=0)
    before = pickle.dumps(model)
    scores = poor_fit.score(model, bags), poor_fit.score(model, tokens, inference="toolkit")
    assert pickle.dumps(model) == before
    predicted = formulas.probabilities(model.inference(bags)[0], model.get_topics())
    expected = formulas.r2(matutils.corpus2dense(bags, model.num_terms).T, predicted)
    assert scores == approx((expected, expected), abs=tolerance)


def test_every_form_of_corpus(lda, tmp_path):
    corpora.MmCorpus.serialize(str(tmp_path / "corpus.mm"), lee.BAGS)
    forms = [
        corpora.MmCorpus(str(tmp_path / "corpus.mm")),
        matutils.Sparse2Corpus(sparse.csr_matrix(lee.COUNTS), documents_columns=False),
        (bag for bag in lee.BAGS),
        sparse.csc_matrix(lee.COUNTS),
        lee.TOKENS,
    ]
    assert {tmr2.score(lda, form) for form in forms} == {tmr2.score(lda, lee.BAGS)}
    assert noted.has(tmr2.score(lda, lee.TOKENS), "unknown-tokens")


def test_a_transposed_corpus_or_another_dictionary_is_flagged(lda):
    with noted.warns("poor-fit", kind="inferred"):
        tmr2.score(lda, matutils.Sparse2Corpus(sparse.csr_matrix(lee.COUNTS)))
    with noted.warns("poor-fit", kind="inferred"):
        tmr2.score(lda, formulas.bags(lee.COUNTS[:, ::-1]))


def test_an_unseeded_model_leaves_numpys_global_state_alone():
    model = models.LdaModel(lee.BAGS, 3, lee.ID2WORD, passes=3)
    state = np.random.get_state()  # noqa: NPY002
    tmr2.score(model, lee.BAGS, inference="toolkit")
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


def test_odd_dictionaries():
    hashed, bags = with_dictionary(lee.TOKENS, corpora.HashDictionary(id_range=900), random_state=0)
    before = pickle.dumps(hashed)
    assert tmr2.score(hashed, lee.TOKENS) == tmr2.score(hashed, bags)
    tmr2.score(hashed, [*lee.TOKENS, ["novel"]])
    assert pickle.dumps(hashed) == before

    spread = [[(2 * term, n) for term, n in bag] for bag in lee.BAGS]
    terms = {2 * at: term for at, term in lee.ID2WORD.items()}
    gaps = models.LdaModel(spread, 5, terms, passes=2, random_state=0)
    assert tmr2.score(gaps, lee.TOKENS) == tmr2.score(gaps, spread)

    nameless = models.LdaModel(lee.BAGS, 5, passes=2, random_state=0)
    assert tmr2.extract(nameless, lee.BAGS).vocabulary is None
    with pytest.raises(tmr2.InputError, match="no vocabulary"):
        tmr2.score(nameless, lee.TOKENS)


def test_a_dictionary_changed_after_training():
    model, bags = with_dictionary(lee.TOKENS, passes=2, random_state=0)
    expected = tmr2.score(model, bags)
    model.id2word.add_documents([["novel"]])
    assert tmr2.score(model, [[*tokens, "novel"] for tokens in lee.TOKENS]) == expected
    model.id2word.filter_extremes()
    assert tmr2.score(model, bags) == expected
    with pytest.raises(tmr2.InputError, match="filtered after training"):
        tmr2.score(model, lee.TOKENS)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: models.LsiModel(lee.BAGS, 3), "signed factors"),
        (lambda: models.TfidfModel(lee.BAGS), "does not recognise"),
        (lambda: models.LdaModel(id2word=lee.ID2WORD), "not trained"),
        (lambda: models.HdpModel(None, lee.ID2WORD), "not trained"),
        (lambda: models.Nmf(id2word=lee.ID2WORD), "not trained"),
        (lambda: models.AuthorTopicModel(id2word=lee.ID2WORD), "not trained"),
        (lambda: models.LdaSeqModel(id2word=lee.ID2WORD, time_slice=[1]), "not trained"),
        (lambda: models.EnsembleLda(id2word=lee.ID2WORD), "no stable topic"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(tmr2.UnsupportedModelError, match=message):
        tmr2.score(build(), lee.BAGS)


def test_a_model_without_its_state_file(lda, tmp_path):
    copy.deepcopy(lda).save(str(tmp_path / "lda"))
    (tmp_path / "lda.state").unlink()
    with pytest.raises(tmr2.UnsupportedModelError, match=r"\.state"):
        tmr2.score(models.LdaModel.load(str(tmp_path / "lda")), lee.BAGS)


def test_a_corpus_is_needed(lda):
    with pytest.raises(tmr2.InputError, match="pass a corpus"):
        tmr2.score(lda)


def test_author_topic_needs_the_authors_of_new_documents():
    model = zoo.specimen("gensim-AuthorTopicModel").model
    assert tmr2.score(model) == tmr2.score(model, lee.BAGS, doc2author=model.doc2author)
    for authors, message in [
        (None, "pass doc2author"),
        ([["nobody"]] * 60, "doc2author, row 0"),
        ([["editor"]] * 59, "covers 59 documents"),
        ([["editor"]] * 61, "covers 61 documents"),
    ]:
        with pytest.raises(tmr2.InputError, match=message):
            tmr2.score(model, lee.NEW_BAGS, doc2author=authors)


def test_lda_seq_needs_the_slices_of_new_documents():
    specimen = zoo.specimen("gensim-LdaSeqModel")
    for corpus in (specimen.unseen.corpus, specimen.training.corpus[::-1]):
        with pytest.raises(tmr2.InputError, match="time_slice="):
            tmr2.score(specimen.model, corpus)


def test_a_bad_row_of_a_time_slice_is_named_by_its_place_in_the_corpus():
    specimen = zoo.specimen("gensim-LdaSeqModel")
    model = copy.deepcopy(specimen.model)
    model.gammas[50] *= -1
    with pytest.raises(tmr2.InputError, match="theta, row 50: "):
        tmr2.score(model, specimen.training.corpus, documents="training")


@pytest.mark.parametrize(
    "settings", [{}, {"h_stop_condition": 1e-9, "kappa": 0.7}, {"h_max_iter": 1}], ids=str
)
def test_nmf_gives_each_document_gensims_own_weights(settings):
    model = models.Nmf(lee.BAGS, 12, lee.ID2WORD, passes=2, random_state=0, **settings)
    bags = [bag for bag in lee.BAGS[:60] if bag]
    weights = np.zeros((len(bags), 12))
    for row, bag in zip(weights, bags, strict=True):
        model.random_state = np.random.RandomState(0)
        for topic, weight in model.get_document_topics(bag, 0, normalize=False):
            row[topic] = weight
    expected = formulas.rows_to_one(weights * model.get_topics(normalize=False).sum(axis=1))
    assert tmr2.extract(model, bags).theta == approx(expected, abs=1e-10)
