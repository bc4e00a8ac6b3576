"""A page or a stored result holds no more of the documents than the user asked for."""

import os
import pickle
import stat

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import noted
import tmr2
from tmr2._corpus import terms

COUNTS, THETA, PHI = formulas.random_arrays()
TERMS = [f"w{at}" for at in range(60)]
TOKENS = [np.repeat(TERMS, row).tolist() for row in COUNTS]
TOKENS[0][:0] = ["zelda", "quarrington", "zelda", "tested", "positive", "rash"]
TOKENS[39] += ["rash", "rash"]
TEXTS = list(map(" ".join, TOKENS))
FIT = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS)


def pipeline(**settings):
    return make_pipeline(CountVectorizer(min_df=3, **settings), NMF(5, max_iter=999)).fit(TEXTS)


def everything_kept(found, folder, **sections):
    found.to_html(folder / "report.html", **sections)
    return (folder / "report.html").read_bytes() + pickle.dumps([found, sections])


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: (pipeline(), TEXTS),
        lambda: (pipeline(ngram_range=(1, 3)), TEXTS),
        lambda: (pipeline(token_pattern=r"\S+"), TEXTS),
        lambda: (FIT, TOKENS),
        lambda: (FIT, pd.DataFrame(pd.Series(d).value_counts() for d in TOKENS).fillna(0)),
        lambda: (tmr2.Fit(TOKENS, THETA, PHI, vocabulary=TERMS),),
    ],
    ids=["words", "n-grams", "own pattern", "tokens", "table", "Fit"],
)
def test_only_unknown_terms_of_several_documents_are_kept(arguments, tmp_path, monkeypatch):
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 7)  # so that the two are in different chunks
    fit, found = tmr2.extract(*arguments()), tmr2.diagnose(*arguments())
    assert found.unknown_terms["count"]["rash"] == 3
    assert tmr2.diagnose(fit).unknown_terms.equals(found.unknown_terms)
    assert noted.has(found, "unknown-tokens")
    assert b"zelda" not in everything_kept(found, tmp_path) + pickle.dumps(fit)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fail", "kept"),
    [
        (lambda d: NMF(2).fit(list(map(" ".join, d))), "ValueError: "),
        (lambda d: float(" ".join(d[0])), "ValueError: could not convert string to float: …"),
        (lambda d: {}[d[0][0]], "KeyError: …"),
        (lambda d: int(str(d[0])), 'ValueError: invalid literal for int() with base 10: "[ …'),
        (lambda d: getattr(pytest, " ".join(d[0])), "AttributeError: module 'pytest' has no"),
        # The letters of this name run across two words of a document.
        (lambda d: {}["".join(d[0][:2])[1:7]], "KeyError: '"),
        (lambda d: {}["_".join(d[0][4:6])[-7:]], "KeyError: …"),
        (lambda d: NMF(-1).fit([[1]]), "InvalidParameterError: The 'n_components' parameter of"),
    ],
)
def test_the_error_of_a_failed_fit_quotes_no_document(fail, kept, tmp_path):
    def train(k, documents, seed):
        if k == 6:
            fail(TOKENS)
        counts = formulas.count(documents, TERMS)
        return tmr2.Fit(counts, formulas.infer(counts, PHI, 0.1), PHI, vocabulary=TERMS)

    methods = {k: lambda documents, seed, k=k: train(k, documents, seed) for k in (5, 6)}
    with noted.warns("fit-failed"):
        sweep = tmr2.sweep(train, TOKENS, [5, 6])
    with noted.warns("fit-failed"):
        comparison = tmr2.cross_validate(methods, TOKENS, folds=2, documents="new")
    assert sweep.table.loc[6, "error"].startswith(kept)
    with pytest.raises(tmr2.InputError, match="no fit") as refusal:
        tmr2.sweep(train, TOKENS, [6])
    assert "zelda" not in str(refusal.value)
    found = tmr2.diagnose(FIT)
    assert b"zelda" not in everything_kept(found, tmp_path, sweep=sweep, comparison=comparison)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_page_that_is_written_over_keeps_its_permissions(mode, tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    path.chmod(mode)
    os.utime(path, (0, 0))
    (tmp_path / "link.html").symlink_to(path)
    tmr2.diagnose(FIT).to_html(tmp_path / "link.html")
    assert stat.S_IMODE(path.stat().st_mode) == mode
    assert path.stat().st_mtime > 0
    assert "R²" in path.read_text("utf-8")


def test_an_error_may_name_a_setting_that_is_also_a_word():
    model = make_pipeline(CountVectorizer(), NMF(3))
    with pytest.raises(tmr2.InputError, match="The 'solver' parameter of NMF"):
        tmr2.sweep(model, [f"{text} solver" for text in TEXTS], {"solver": ["none"]})
