import pickle
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

import formulas
import noted
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=120, n_terms=150, n_topics=4)
COUNTS[7] = 0
TERMS = [f"w{at}" for at in range(150)]
TEXTS = pd.Series([" ".join(np.repeat(TERMS, row)) for row in COUNTS], np.arange(120)[::-1] + 500)
CLUSTERS = tmr2.Fit.from_clusters(COUNTS, THETA.argmax(axis=1), vocabulary=TERMS)


def nmf(k=4, **words):
    return make_pipeline(CountVectorizer(**words), NMF(k, max_iter=2000, random_state=0))


def text_of(found, tmp_path, **keywords):
    found.to_html(path := tmp_path / "report.html", **keywords)
    body = path.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(re.sub("<[^>]*>", " ", body).replace("&#39;", "'").split())


def test_the_tables_equal_the_dense_computation():
    fits = {}

    def train(documents, seed):
        model = NMF(3, max_iter=2000, init="random", random_state=seed).fit(documents)
        return fits.setdefault(tuple(documents.index), model)

    found = tmr2.evaluate(train, pd.DataFrame(COUNTS), folds=3)
    own = fits.pop(tuple(range(120)))
    heldout = [np.delete(np.arange(120), rows) for rows in fits]
    phis = [formulas.rows_to_one(model.components_) for model in fits.values()]
    term_folds = formulas.term_folds(range(150))
    errors = [
        formulas.three_errors(
            COUNTS[rows],
            formulas.predict(COUNTS[rows], phi, term_folds),
            formulas.Split.without(COUNTS, rows),
        )
        for rows, phi in zip(heldout, phis, strict=True)
    ]
    in_order = np.concatenate(errors, axis=1)[:, np.argsort(np.concatenate(heldout))]
    residuals, baselines = formulas.blended(in_order, formulas.best_weight(*errors)), in_order[2]
    assert found.documents["residual"].to_numpy() == approx(residuals.sum(axis=1), abs=1e-4)
    assert found.terms["residual"].to_numpy() == approx(residuals.sum(axis=0), abs=1e-4)
    assert found.score.gain == approx(1 - residuals.sum() / baselines.sum())

    theta = formulas.rows_to_one(own.transform(COUNTS) * own.components_.sum(axis=1))
    gains = 1 - residuals.sum(axis=1) @ theta / (baselines.sum(axis=1) @ theta)
    assert found.topics["gain"].to_numpy() == approx(gains, abs=1e-6)
    units = formulas.centred_units(own.components_, COUNTS)
    cosines = np.array([units @ formulas.centred_units(phi, COUNTS).T for phi in phis])
    assert found.topics["stability"].to_numpy() == approx(cosines.max(axis=2).mean(axis=0))

    total, variance = sum(
        formulas.evidence(COUNTS[rows], phi, term_folds, formulas.Split.without(COUNTS, rows))[
            :, matches
        ]
        for rows, phi, matches in zip(heldout, phis, cosines.argmax(axis=2), strict=True)
    )
    assert found.topics["predictive_z"].to_numpy() == approx(total / np.sqrt(variance), abs=1e-5)

    p, lengths = formulas.frequencies(COUNTS), COUNTS.sum(axis=1, keepdims=True)
    plain = COUNTS - lengths * p
    for topic, own_gain in enumerate(found.topics["own_gain"]):
        added = np.zeros(COUNTS.shape)
        for rows, phi, matches in zip(heldout, phis, cosines.argmax(axis=2), strict=True):
            added[rows] = (lengths * theta[:, [topic]])[rows] * (phi[matches[topic]] - p)
        used = added.any(axis=1)
        s, q = (plain * added).sum(axis=1)[used], (added**2).sum(axis=1)[used]
        slope = s.sum() / q.sum() - 1.959964 * formulas.ratio_error(s, q)
        weight = np.clip(slope, 0, 1)
        removed = weight * (2 * slope - weight) * q.sum()
        assert own_gain == approx(removed / (theta[:, topic] @ (plain**2).sum(axis=1)), abs=1e-6)


@pytest.mark.parametrize("drop_empty", [False, True])
def test_refits_with_other_vocabularies_add_up(drop_empty):
    model, keywords = nmf(max_features=60).fit(TEXTS), {"folds": 3, "drop_empty": drop_empty}
    before = pickle.dumps(model)
    found = tmr2.evaluate(model, TEXTS, **keywords)
    assert pickle.dumps(model) == before
    row = tmr2.cross_validate({"nmf": model}, TEXTS, **keywords).loc["nmf"]
    assert (found.score.r2, found.score.standard_error) == (row["r2"], row["standard_error"])

    assert found.topics["top_terms"].equals(tmr2.diagnose(model, TEXTS).topics["top_terms"])
    assert found.documents.index.tolist() == TEXTS.index.drop([612] * drop_empty).tolist()
    assert found.terms.index[:60].tolist() == model[0].get_feature_names_out().tolist()
    assert len(found.terms) == found.score.n_terms > 60
    assert found.terms["count"].sum() == found.documents["length"].sum() == found.score.n_tokens
    halves = found.by(pd.Series(np.arange(120) % 2, TEXTS.index).sort_index())
    for residuals in (found.terms["residual"], found.documents["residual"], halves["ss_resid"]):
        assert residuals.sum() == approx(found.score.ss_resid)
    for document, excess in found.documents["excess_terms"].items():
        assert set(excess) <= set(TEXTS[document].split())
    fewest, most = noted.values(found, "unknown-tokens")["n_tokens"]
    assert 0 < fewest < most


def test_a_model_that_is_only_configured_is_first_fitted_to_all():
    blank = nmf()
    fitted, configured = (tmr2.evaluate(m, TEXTS, folds=2) for m in (nmf().fit(TEXTS), blank))
    assert configured.topics.equals(fitted.topics)
    assert configured.summary() == fitted.summary() == pickle.loads(pickle.dumps(fitted)).summary()
    assert not hasattr(blank[-1], "components_")


def test_a_clustering_keeps_its_labels():
    labels = pd.Series(THETA.argmax(axis=1))

    def by_hand(rows, seed):
        return tmr2.Fit.from_clusters(rows, labels[rows.index])

    table = tmr2.cross_validate(
        {"kept": CLUSTERS, "by hand": by_hand}, pd.DataFrame(COUNTS, None, TERMS)
    )
    assert table["refitted"].to_dict() == {"kept": False, "by hand": True}
    found = tmr2.evaluate(CLUSTERS)
    assert table["r2"].tolist() == approx([found.score.r2] * 2)
    assert not found.refitted
    assert "the stability of the clusters was not tested" in found.summary()
    assert "<th>stability</th>" not in found._repr_html_()
    assert "The clustering was not refitted" in found.methods()
    # Beside a method that needs raw texts, it has its own counts.
    beside = tmr2.cross_validate({"nmf": nmf(), "kept": CLUSTERS}, TEXTS, folds=2)
    assert beside["relative_gain"].min() > 0.5


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tmr2.evaluate(tmr2.Fit(COUNTS, THETA, PHI)), TypeError, r"def train\(documents"),
        (lambda: tmr2.evaluate(CLUSTERS, COUNTS[::-1]), ValueError, "the corpus is not those"),
        (lambda: tmr2.evaluate(CLUSTERS, TEXTS[:50]), ValueError, "was made from 120 documents"),
        (lambda: tmr2.sweep(CLUSTERS, None, [2]), ValueError, "no setting to vary"),
        (lambda: tmr2.evaluate(nmf()), ValueError, "pass a corpus"),
        (lambda: tmr2.evaluate(nmf(), COUNTS), ValueError, "instead of counts"),
        (lambda: tmr2.evaluate(nmf(), TEXTS.str.split()), ValueError, "instead of tokens"),
        (lambda: tmr2.evaluate(lambda rows, seed: None), ValueError, "needs a corpus"),
        (lambda: tmr2.evaluate(KMeans(), COUNTS), TypeError, "from_clusters"),
        (lambda: tmr2.evaluate(CLUSTERS, colour=1), TypeError, "colour"),
        (lambda: tmr2.evaluate(CLUSTERS, n_jobs=0), ValueError, "n_jobs"),
        (lambda: tmr2.evaluate(CLUSTERS, cache=True), ValueError, "cache"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("corpus", ["simulated", "bills", "m10"])
def test_the_summary_names_five_random_clusters(corpus, request):
    if corpus == "simulated":
        counts = tmr2.simulate(
            n_documents=900, n_terms=800, n_topics=15, length=15, alpha=0.05, seed=0
        ).counts
    else:
        path = request.getfixturevalue("shared") / "labelled" / f"{corpus}.tsv"
        texts = pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False)["text"]
        counts = CountVectorizer(stop_words="english", min_df=3).fit_transform(texts)
    clusters = KMeans(15, random_state=0).fit_predict(TfidfTransformer().fit_transform(counts))
    labels = np.array([f"real {cluster}" for cluster in clusters], object)
    planted = np.repeat([f"random {at}" for at in range(5)], [10, 15, 25, 40, 80])
    labels[np.random.default_rng(0).choice(len(labels), len(planted), replace=False)] = planted
    summary = tmr2.evaluate(tmr2.Fit.from_clusters(counts, labels)).summary()
    [idle] = [line for line in summary.splitlines() if "almost nothing" in line]
    assert set(re.findall("random .", idle)) == set(planted)
    assert idle.count("“real") <= 1


def test_the_summary_names_topics_that_do_not_come_back_and_near_duplicates():
    def train(documents, seed):
        fleeting = np.random.default_rng(len(documents) + seed).dirichlet([0.01] * 150)
        phi = np.vstack([PHI, 0.95 * PHI[0] + 0.05 * PHI[1], fleeting])
        named = pd.DataFrame(phi, [*"abcd", "twin", "<fleeting>"])
        return tmr2.Fit(documents, formulas.infer(documents, phi, 0.1, 5), named)

    found = tmr2.evaluate(train, COUNTS, folds=3, documents="new")
    first, second, *others = found.summary().splitlines()
    low, high = (float(end) / 100 for end in re.findall(r"interval (\S+)% to (\S+)%", second)[0])
    assert f"6 topics predict {found.score.relative_gain:.0%} as well as a well-fitted" in first
    assert low < found.score.gain < high
    assert "1 topic is unstable across refits: “<fleeting>”." in others
    assert "Near-duplicates: “a” and “twin”." in others
    assert "<fleeting>" not in found._repr_html_()


def test_the_report_opens_with_the_verdict_and_the_winners(tmp_path):
    found = tmr2.evaluate(nmf(), TEXTS, folds=2, groups=np.arange(120) // 3)
    comparison = tmr2.cross_validate({"two": nmf(2), "four": nmf()}, TEXTS, folds=2)
    swept = tmr2.sweep(nmf(), TEXTS, {"max_features": [20, None]})
    text = text_of(found, tmp_path, comparison=comparison, sweep=swept)
    opening = text.partition("How do the models compare?")[0]
    headline, *figures = found.summary().splitlines()[:3]
    assert headline in opening
    assert all(line in text.partition("For specialists")[2] for line in figures)
    assert "four predicts best." in opening
    assert "The recommended value of max_features is None: it predicts best." in opening
    assert "Fold 1" not in text
    for phrase in (
        "split into 2 folds",
        "groups or near-duplicates",
        "an LDA model with as many topics",
        "stability",
    ):
        assert phrase in found.methods()


def test_the_summary_tells_if_the_refits_have_fewer_topics():
    def train(documents, seed):
        return NMF(len(documents) // 30, max_iter=2000, random_state=seed).fit(documents)

    summary = tmr2.evaluate(train, COUNTS, folds=2).summary()
    assert "from refits with 2 topics, but the model has 4." in summary


def test_a_warning_on_the_common_terms_is_given_whichever_fold_has_it():
    def train(dropped, texts, seed):
        return nmf(stop_words=TERMS[20:] if seed in dropped else None).fit(texts)

    methods = {"first": partial(train, [0]), "last": partial(train, [1])}
    with noted.warns("low-coverage"):
        table = tmr2.cross_validate(methods, TEXTS, folds=2, vocabulary="common")
    warned = [(note.subject, note.code) for note in table.attrs["notes"]]
    assert warned == [("first", "low-coverage"), ("last", "low-coverage")]
