import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomotopy as tp
from pytest import approx

import formulas
import lee
import noted
import poor_fit
import tmr2
import zoo
from zoo.tomotopy_models import SETTINGS, fields, untrained


def trained(name="LDA"):
    return zoo.specimen(f"tomotopy-{name}").model


def test_all_classes_are_covered():
    assert {f"{name}Model" for name in SETTINGS} == {n for n in dir(tp) if n.endswith("Model")}


@pytest.mark.parametrize("name", SETTINGS)
def test_own_documents_need_no_corpus(name):
    assert poor_fit.score(trained(name)) == poor_fit.score(
        trained(name), lee.TOKENS, drop_empty=True
    )


@pytest.mark.parametrize("name", SETTINGS)
def test_memory_alignment_changes_no_bit(name):
    ballast, scores = [], set()
    for size in range(1, 9):
        ballast += [np.ones(4 * size + extra, np.float32) for extra in range(40)]
        scores.add(poor_fit.score(trained(name)))
    assert len(scores) == 1


@pytest.mark.parametrize("name", SETTINGS)
def test_a_corpus_object_brings_its_fields(name):
    corpus = tp.utils.Corpus()
    for row, tokens in enumerate(lee.NEW_TOKENS):
        corpus.add_doc(tokens, **fields(name, row))
    unseen = zoo.specimen(f"tomotopy-{name}").unseen
    expected = poor_fit.score(trained(name), unseen.corpus, drop_empty=True, **unseen.options)
    assert poor_fit.score(trained(name), corpus) == approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", SETTINGS)
def test_untrained_models_and_wordless_documents_do_not_crash(name):
    with pytest.raises(tmr2.UnsupportedModelError, match="not trained"):
        tmr2.score(untrained(name))
    model = untrained(name)
    model.add_doc(["removed"], **fields(name, 0))
    model.train(3, workers=1)
    assert poor_fit.score(model).n_documents == 149
    corpus = [[], ["unknown"], *lee.NEW_TOKENS[:3]]
    assert np.isfinite(poor_fit.score(model, corpus, fields=[fields(name, 0)] * 5))


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("DMR", {}),
        ("DMR", {"metadata": "unknown"}),
        ("DMR", {"metadata": "group0", "multi_metadata": ["unknown"]}),
        ("GDMR", {}),
        ("GDMR", {"numeric_metadata": [0.1, 0.2]}),
        ("GDMR", {"numeric_metadata": [np.nan]}),
        ("DT", {}),
        ("DT", {"timepoint": 3}),
        ("DT", {"timepoint": -1}),
        ("LLDA", {"labels": 3}),
    ],
)
def test_fields_that_would_end_the_process(name, given):
    with pytest.raises(tmr2.InputError, match="corpus, row 0"):
        tmr2.score(trained(name), lee.NEW_TOKENS[:2], fields=[given] * 2)


def test_inferring_on_the_models_own_documents_leaves_it_intact():
    before = trained().saves()
    assert tmr2.score(trained(), trained().docs, documents="new").kind == "inferred"
    assert tmr2.score(trained(), list(trained().docs)) == tmr2.score(trained())
    assert trained().saves() == before


FORK = """
import os, signal, threading, time, lee, tmr2, tomotopy
from tmr2.adapters.tomotopy import _documents
model = tomotopy.LDAModel(k=50, seed=0)
for tokens in lee.TOKENS:
    model.add_doc(tokens)
model.train(2, workers=1)
sampled = lambda documents: tmr2.score(model, documents, inference="toolkit")
expected = sampled(lee.NEW_TOKENS[:3])
signal.alarm(240)
threading.Thread(target=sampled, args=[lee.TOKENS * 100], daemon=True).start()
while not _documents._INFERENCE.locked():
    time.sleep(0.01)
time.sleep(0.5)
if not (child := os.fork()):
    signal.alarm(120)
    os._exit(sampled(lee.NEW_TOKENS[:3]) != expected)
os._exit(os.waitpid(child, 0)[1] != 0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_child_forked_during_inference_can_score():
    subprocess.run([sys.executable, "-c", FORK], cwd=Path(lee.__file__).parent, check=True)


def test_reordered_documents():
    with noted.warns("other-documents", theta="inferred"):
        score = tmr2.score(trained(), lee.TOKENS[::-1])
    assert score == approx(tmr2.score(trained(), lee.TOKENS, documents="new"), abs=1e-9)
    with noted.warns("other-documents", theta="stored"):
        poor_fit.score(trained(), lee.TOKENS[::-1], documents="training")
    with pytest.raises(tmr2.InputError, match="needs the 148 documents"):
        tmr2.score(trained(), lee.NEW_TOKENS, documents="training")


def test_counts_need_labels():
    table = pd.DataFrame(formulas.count(lee.TOKENS, sorted(trained().used_vocabs)))
    with pytest.raises(tmr2.InputError, match="renumbers"):
        tmr2.score(trained(), table.to_numpy())
    table.columns = sorted(trained().used_vocabs)
    assert tmr2.score(trained(), table) == tmr2.score(trained(), lee.TOKENS)
    inferred = tmr2.score(trained(), table, documents="new")
    assert inferred == approx(tmr2.score(trained(), lee.TOKENS, documents="new"), abs=0.01)


def test_a_model_saved_without_documents():
    slim = tp.LDAModel.loads(trained().saves(full=False))
    assert tmr2.score(slim, lee.NEW_TOKENS) == tmr2.score(trained(), lee.NEW_TOKENS)
    for model in (slim, tp.LDAModel.loads(trained("LDA-idf").saves(full=False))):
        with pytest.raises(tmr2.UnsupportedModelError, match="full="):
            tmr2.score(model)


def test_a_model_of_pmi_weights_is_judged_by_its_theta():
    model = untrained(tw=tp.TermWeight.PMI)
    model.train(20, workers=1)
    vocabulary = list(model.used_vocabs)
    counts = formulas.count(list(filter(None, lee.TOKENS)), vocabulary)
    theta = formulas.rows_to_one(np.array([each.get_topic_dist() for each in model.docs], float))
    expected = tmr2.Fit.from_clusters(counts, theta, vocabulary=vocabulary)
    found = tmr2.score(model)
    assert (found, noted.has(found, "judged-by-theta")) == (approx(tmr2.score(expected)), True)
    unseen = poor_fit.predictive_score(model, lee.NEW_TOKENS)
    assert unseen == approx(poor_fit.predictive_score(expected, lee.NEW_TOKENS), abs=1e-6)
    assert poor_fit.evaluate(model, folds=2).refitted
    with pytest.raises(tmr2.UnsupportedModelError, match=r"PMI.*full=True"):
        tmr2.score(tp.LDAModel.loads(model.saves(full=False)), lee.TOKENS)


def test_a_term_in_every_document_has_no_idf_to_undo():
    model = tp.LDAModel(k=5, tw=tp.TermWeight.IDF, seed=0)
    for tokens in lee.ALL_TOKENS:
        model.add_doc([*tokens, "everywhere"])
    model.train(20, workers=1)
    fit = tmr2.extract(model)
    assert fit.phi[:, fit.vocabulary.index("everywhere")] == approx(300 / fit.counts.sum())


def test_memory_does_not_grow_with_the_time_slices():
    def peak(n_times):
        model = tp.DTModel(k=20, t=n_times, min_df=5, seed=0)
        for row, tokens in enumerate(lee.ALL_TOKENS):
            model.add_doc(tokens, timepoint=row % n_times)
        model.train(1, workers=1)
        tracemalloc.start()
        assert poor_fit.score(model).n_topics == 20
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(100) < 1.5 * peak(2)


@pytest.mark.parametrize("name", ["LDA", "HDP", "DMR", "PA"])
def test_rust_inference_is_the_mean_field_on_phi(name):
    fit = tmr2.extract(trained(name))
    counts = formulas.count(lee.NEW_TOKENS, fit.vocabulary)
    phi = formulas.rows_to_one(fit.phi)
    theta = formulas.infer(counts, phi, formulas.prior(phi) if fit.alpha is None else fit.alpha)
    found = tmr2.score(trained(name), lee.NEW_TOKENS, inference="rust")
    assert found == approx(formulas.r2(counts, theta @ phi), abs=1e-8)
    assert tmr2.score(trained(name), inference="rust") == tmr2.score(trained(name))


def test_rust_inference_takes_each_documents_time_slice():
    model, documents = trained("DT"), [tokens for tokens in lee.NEW_TOKENS if tokens]
    times = np.arange(len(documents)) % model.num_timepoints
    counts = formulas.count(documents, list(model.used_vocabs))
    predicted = np.zeros(counts.shape)
    for time in range(model.num_timepoints):
        phi = formulas.rows_to_one([model.get_topic_word_dist(k, time) for k in range(model.k)])
        predicted[times == time] = formulas.infer(counts[times == time], phi, 0.2 / len(phi)) @ phi
    given = [{"timepoint": time} for time in times.tolist()]
    found = poor_fit.score(model, documents, fields=given, inference="rust")
    assert found == approx(formulas.r2(counts, predicted), abs=1e-5)


@pytest.mark.parametrize("name", ["LDA", "SLDA"])
def test_plain_lda_is_sampled_only_if_asked(name):
    model, documents = trained(name), list(filter(None, lee.NEW_TOKENS))
    found = tmr2.score(model, documents)
    assert found == tmr2.score(model, documents, inference="rust")
    model.infer(new := list(map(model.make_doc, documents)), workers=1)
    sampled = zoo.tomotopy_models.reading(name, model, documents, new)
    expected = formulas.r2(sampled.counts, sampled.predicted)
    assert tmr2.score(model, documents, inference="toolkit") == approx(expected, abs=1e-9)
    assert found == approx(expected, abs=0.01)


def test_a_subclass_with_its_own_inference_keeps_it():
    class Brief(tp.LDAModel):
        def infer(self, documents, workers):
            return super().infer(documents, 2, workers=workers)

    model = Brief(k=8, seed=0)
    for tokens in lee.TOKENS:
        model.add_doc(tokens)
    model.train(50, workers=1)
    by_default, sampled, in_rust = (
        poor_fit.score(model, lee.NEW_TOKENS, inference=way) for way in (None, "toolkit", "rust")
    )
    assert by_default == sampled != in_rust


def test_much_sampling_draws_a_note_on_the_faster_way():
    def is_noted(documents, name="LDA-idf", **options):
        notes = tmr2.score(trained(name), documents, documents="new", **options).notes
        return noted.has(notes, "slow-inference")

    many = lee.TOKENS * (300_000 // sum(map(len, lee.TOKENS)))
    assert is_noted(many)
    assert not is_noted(many, inference="rust")
    assert not is_noted(many, "LDA")
    assert not is_noted(lee.NEW_TOKENS)
    with pytest.raises(tmr2.InputError, match="inference"):
        is_noted(many, inference="gibbs")
