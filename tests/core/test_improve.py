"""`improve` on simulated corpora, whose true topics are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.feature_extraction.text import TfidfTransformer

import formulas
import noted
import tmr2
from tmr2._base.run import Run
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Topics
from tmr2._improvement import proof
from tmr2._improvement.merging import MergePath, sizes_below
from tmr2._metrics import topics
from tmr2._selection.repair import repaired

SIZES = {"n_documents": 600, "n_terms": 400, "n_topics": 6, "length": 40, "beta": 0.05}
TRUTH = tmr2.simulate(**SIZES, alpha=0.1, seed=0)
COUNTS, PHI = TRUTH.counts, TRUTH.phi
# The first two topics are fused, and the last one is there twice.
FAULTY = np.vstack([PHI[:2].mean(axis=0), PHI[2:], 0.9 * PHI[5] + 0.1 * PHI.mean(axis=0)])
CLUSTERED = tmr2.simulate(**SIZES, alpha=0.005, seed=0)
LABELS = CLUSTERED.theta.argmax(axis=1)
# Two clusters are halved, and some documents are outliers.
HALVED = np.where(np.arange(600) % 2 & np.isin(LABELS, [1, 4]), LABELS + 10, LABELS)
HALVED[:30] = -1


def fixed(phi):
    """Make a function whose model has these topics, whatever its documents are."""

    def train(documents, seed):
        model = tmr2.Fit(np.ones((1, 400)), np.eye(len(phi))[:1], phi)
        return tmr2.extract(model, documents)

    return train


def improved(phi, counts=COUNTS, **keywords):
    return tmr2.improve(fixed(phi), counts, documents="new", **keywords)


@pytest.fixture(scope="module")
def repair():
    return improved(FAULTY)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_changes_names_the_fused_and_the_duplicated_topic(seed):
    counts = tmr2.sample(TRUTH.theta, PHI, 40, seed=seed)
    found = improved(FAULTY, counts, seed=seed)
    changes = sorted(found.changes[["change", "from_topics"]].itertuples(index=False, name=None))
    kept = [("kept", [topic]) for topic in (1, 2, 3)]
    assert changes == [*kept, ("merged", [4, 5]), ("split", [0]), ("split", [0])]
    assert found.changes.index[found.changes["change"] == "kept"].tolist() == [1, 2, 3]
    assert np.corrcoef(PHI, found.fit.phi)[:6, 6:].max(axis=1).min() > 0.97
    assert "(from 4 and 5)" in found.summary()


def test_a_topic_that_the_model_lacked_is_new():
    junk = np.random.default_rng(0).dirichlet(np.ones(400))
    found = improved(np.vstack([PHI[:5], junk]))
    assert found.changes["change"].tolist() == ["kept"] * 5 + ["new"]
    assert "no new topic resembles: 5." in found.summary()


def test_the_gains_equal_the_dense_statement():
    counts, rows = COUNTS.toarray(), np.arange(600)
    splits = [(rows[rows % 2 != part], rows[rows % 2 == part]) for part in (0, 1)]
    found = improved(FAULTY, folds=splits)
    errors, terms, term_folds = ([], []), Terms(None, 400), formulas.term_folds(range(400))
    for seed, (train, test) in enumerate(splits):
        training = sparse.csr_array(counts[train], dtype=float)
        tokens = repaired(training, terms, 6, seed, Run(1), Topics(terms, FAULTY))
        for side, phi in zip(errors, (FAULTY, tokens + 0.01), strict=True):
            predicted = formulas.predict(counts[test], phi, term_folds)
            split = formulas.Split.without(counts, test)
            side.append(formulas.three_errors(counts[test], predicted, split))
    before, after = (
        formulas.blended(np.hstack(side).sum(axis=2), formulas.best_weight(*side))
        for side in errors
    )
    baseline = np.hstack(errors[0])[2].sum(axis=1)
    gains = [1 - side.sum() / baseline.sum() for side in (before, after)]
    assert [found.gain_before, found.gain_after] == approx(gains, abs=1e-6)
    # With two folds, the interval over the folds may be the wider one.
    low, high = found.interval
    assert (low + high) / 2 == approx(gains[1] - gains[0], abs=1e-6)
    assert high - low >= 0.999 * 2 * 1.96 * formulas.ratio_error(before - after, baseline)


def test_the_gain_before_is_that_of_evaluate(repair):
    verdict = tmr2.evaluate(fixed(FAULTY), COUNTS, documents="new")
    assert repair.gain_before == approx(verdict.score.gain, abs=1e-12)
    assert repair.is_better
    assert 0 < repair.interval[0] < repair.gain_after - repair.gain_before < repair.interval[1]
    assert (repair.model, repair.merges) == (None, [])
    assert "tmr2.improve(model, corpus) will" in verdict.summary()
    assert "tmr2.improve" not in tmr2.evaluate(repair).summary()


def test_the_true_topics_come_back_unchanged():
    found = improved(PHI)
    assert not found.is_better
    assert np.array_equal(found.fit.phi, PHI)
    assert (found.gain_after, found.interval) == (found.gain_before, (0, 0))
    assert found.changes["from_topics"].tolist() == [[topic] for topic in range(6)]
    assert found.summary().startswith("No significant improvement was found")


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_better_on_noise(seed):
    noise = np.random.default_rng(seed).multinomial(40, PHI.mean(axis=0), 300)
    assert not improved(FAULTY, noise, seed=seed).is_better
    found = tmr2.improve(tmr2.Fit.from_clusters(noise, np.arange(300) % 9), seed=seed)
    assert (found.is_better, found.merges) == (False, [])


@pytest.mark.slow
@pytest.mark.parametrize(("n_topics", "verdict"), [(1, "worse"), (3, "worse"), (14, "")])
def test_a_number_of_topics_is_given_at_its_cost(n_topics, verdict):
    found = improved(PHI, n_topics=n_topics, folds=3)
    assert found.fit.phi.shape == (n_topics, 400)
    assert (found.is_better, found.gain_after < found.gain_before) == (False, True)
    assert verdict in found.summary().splitlines()[0]


@pytest.mark.parametrize("n_topics", [0, 2.5, "many", True, 601])
def test_a_bad_number_of_topics_is_refused_before_any_fit(n_topics):
    with pytest.raises(tmr2.InputError, match="n_topics must"):
        tmr2.improve(lambda documents, seed: pytest.fail("fitted"), COUNTS, n_topics=n_topics)


def test_spam_does_not_take_a_topic():
    spam = sparse.csr_array(([200_000], ([0], [PHI.sum(axis=0).argmin()])), (1, 400))
    found = improved(FAULTY, sparse.vstack([COUNTS, spam]))
    assert np.corrcoef(PHI, found.fit.phi)[:6, 6:].max(axis=1).min() > 0.8


def test_the_result_goes_to_every_verb(repair):
    unseen = tmr2.sample(TRUTH.theta, PHI, 40, seed=9)
    found = pickle.loads(pickle.dumps(repair))
    assert (found.summary(), repr(found)) == (repair.summary(), repr(repair))
    assert found.changes.equals(repair.changes)
    expected = formulas.r2(COUNTS, found.fit.theta @ found.fit.phi)
    for given in found, found.fit:
        assert [tmr2.score(given), tmr2.diagnose(given).score] == approx([expected] * 2)
        assert tmr2.extract(given).phi == approx(found.fit.phi)
        assert tmr2.predictive_score(given, unseen).gain == approx(found.gain_after, abs=0.03)
        assert tmr2.heldout_score(given, unseen) > 0 < tmr2.likelihood(given).mcfadden_r2
        assert tmr2.compare({"better": given})["r2"].item() == approx(expected)
        assert tmr2.evaluate(given, folds=2).score.relative_gain == approx(1, abs=0.02)
        assert tmr2.cross_validate({"better": given}, COUNTS, folds=2)["refitted"].item()
        assert tmr2.sweep(given, COUNTS, [3, 6, 12]).recommended == 6
        assert not tmr2.improve(given, folds=2).is_better
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.predictive_score(found, COUNTS)


def test_threads_and_workers_change_nothing(repair):
    found = improved(FAULTY, threads=3, n_jobs=2)
    assert np.array_equal(found.fit.phi, repair.fit.phi)
    assert found.interval == approx(repair.interval, abs=1e-12)


def test_a_failed_fold_is_left_out_on_both_sides():
    def train(documents, seed):
        if seed == 2:
            raise RuntimeError("no luck")
        return fixed(FAULTY)(documents, seed)

    with noted.warns("fit-failed"):
        found = tmr2.improve(train, COUNTS, documents="new")
    assert found.is_better
    assert "tested on 480 documents" in found.summary()
    assert "Warning: The test documents of fold 2" in found.summary()


def test_ctrl_c_ends_the_call(monkeypatch):
    calls = []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return repaired(*arguments)

    monkeypatch.setattr(proof, "repaired", interrupted)
    with pytest.raises(KeyboardInterrupt):
        improved(FAULTY)
    assert len(calls) == 2


def test_the_final_fit_shows_its_progress(capsys):
    improved(FAULTY, progress=True)
    assert " steps" in capsys.readouterr().err


def test_labels_are_compared_before_and_after():
    summary = improved(FAULTY, labels=TRUTH.theta.argmax(axis=1)).summary()
    before, after = map(float, summary.splitlines()[-1].rstrip(".").split()[-3::2])
    assert 0.5 < before < after < 1


def test_halves_of_clusters_are_merged_and_outliers_stay_apart():
    clusters = tmr2.Fit.from_clusters(CLUSTERED.counts, HALVED)
    found = tmr2.improve(clusters)
    assert found.merges == [[1, 11], [4, 14]]
    assert {type(topic) for group in found.merges for topic in group} == {int}
    assert found.changes.index.tolist() == [-1, *range(6)]
    assert found.is_better
    assert found.gain_before == approx(tmr2.evaluate(clusters).score.gain, abs=1e-12)
    expected = tmr2.Fit.from_clusters(CLUSTERED.counts, np.where(HALVED > 9, LABELS, HALVED))
    assert (found.fit.theta, found.fit.phi) == (approx(expected.theta), approx(expected.phi))
    assert found.gain_after == approx(tmr2.evaluate(found).score.gain, abs=1e-12)
    assert "upper bounds" in found.summary()
    assert "tests which of the topics to merge" in tmr2.evaluate(clusters).summary()


def test_true_clusters_are_not_merged_unless_asked():
    clusters = tmr2.Fit.from_clusters(CLUSTERED.counts, LABELS)
    assert tmr2.improve(clusters).merges == tmr2.improve(clusters, n_topics=6).merges == []
    found = tmr2.improve(clusters, n_topics=4)
    assert (len(found.changes), found.is_better) == (4, False)
    assert "predict worse than" in found.summary()
    with pytest.raises(tmr2.InputError, match="can only be merged"):
        tmr2.improve(clusters, n_topics=7)


@pytest.mark.parametrize("n_clusters", [1, 2])
def test_too_few_clusters_to_merge(n_clusters):
    found = tmr2.improve(tmr2.Fit.from_clusters(CLUSTERED.counts, LABELS % n_clusters))
    assert (found.is_better, len(found.summary().splitlines())) == (False, 1)


def test_embeddings_decide_what_is_merged():
    frame = pd.DataFrame(CLUSTERED.counts.toarray(), [f"doc {row}" for row in range(600)])
    places = pd.DataFrame(np.eye(6)[LABELS], frame.index)
    places[5] += places[2] * 0.9
    places[2] *= 0.1
    clusters = tmr2.Fit.from_clusters(frame.add_prefix("w"), LABELS)
    assert tmr2.improve(clusters, n_topics=5, embeddings=places[::-1]).merges == [[2, 5]]
    with pytest.raises(tmr2.InputError, match="embeddings must be finite"):
        tmr2.improve(clusters, embeddings=places * np.nan)


def test_refits_of_soft_memberships_are_merged():
    def train(documents, seed):
        theta = fixed(PHI)(documents, seed).theta
        halves = np.random.default_rng(seed).uniform(0.4, 0.6, (len(theta), 1))
        shares = np.hstack([theta[:, :5], theta[:, 5:] * halves, theta[:, 5:] * (1 - halves)])
        return tmr2.Fit.from_clusters(documents, shares)

    found = tmr2.improve(train, COUNTS, folds=2, n_topics=6)
    assert found.merges == [[5, 6]]
    assert "each predicted by fits that had not seen it" in found.summary()


@pytest.mark.parametrize("seed", range(4))
def test_the_path_of_merges_equals_the_dense_statement(seed):
    labels = np.random.default_rng(seed).integers(3, size=600) + 3 * LABELS
    members, counts = sparse.csr_array(np.eye(18)[labels]), CLUSTERED.counts.astype(float)
    weighted = TfidfTransformer().fit_transform(counts).toarray()
    means = formulas.rows_to_one(members.toarray().T) @ (weighted - weighted.mean(axis=0))
    tree, path = linkage(means, "average", "cosine"), MergePath.of(members, counts, None, None)
    for size in sizes_below(18):
        cut = fcluster(tree, size, "maxclust")
        assert path.sources(size) == sorted(np.flatnonzero(cut == at).tolist() for at in set(cut))


def test_users_text_stays_text():
    names = np.array(["<b>a</b>", "b\x1b[2J", "c", "d", "e", "f", "<i>g"])
    labels = names[np.where(np.arange(600) % 2 & (LABELS == 1), 6, LABELS)]
    found = tmr2.improve(tmr2.Fit.from_clusters(CLUSTERED.counts, labels))
    assert found.merges == [["<i>g", "b\x1b[2J"]]
    assert "\x1b" not in found.summary()
    assert "<i>" not in found._repr_html_()


@pytest.mark.parametrize(
    ("n_halved", "least_similarity", "n_merges"), [(1, 1.1, 0), (2, 1.1, 2), (1, 0.9, 1)]
)
def test_merges_that_only_lose_nothing_must_be_many_or_of_near_duplicates(
    n_halved, least_similarity, n_merges, monkeypatch
):
    monkeypatch.setattr(proof.Ratio, "interval", lambda ratio, _: (ratio.value - 0.1, 1))
    monkeypatch.setattr(topics, "_NEAR", least_similarity)
    labels = np.where(np.arange(600) % 2 & (n_halved > LABELS), LABELS + 10, LABELS)
    found = tmr2.improve(tmr2.Fit.from_clusters(CLUSTERED.counts, labels))
    assert (len(found.merges), found.is_better) == (n_merges, n_merges > 0)
    assert ("pass n_topics=6 or fewer" in found.summary()) != found.is_better
