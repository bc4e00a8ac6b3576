"""Documents in the containers that people really have."""

import statistics

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sparse as pydata
from pytest import approx
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import noted
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()
COUNTS[[0, 7]] = 0
TERMS = [f"term{at}" for at in range(60)]
TOKENS = [np.repeat(TERMS, row).tolist() for row in COUNTS]
TEXTS = [" ".join(tokens) or None for tokens in TOKENS]
FIT = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS)


def reusing(buffer, documents):
    for document in documents:
        buffer[:] = document
        yield buffer


def strings():
    if not hasattr(np.dtypes, "StringDType"):
        pytest.skip("needs NumPy 2")
    return np.array(TEXTS, np.dtypes.StringDType(na_object=None))


TEXT_FORMS = {
    "None": lambda: TEXTS,
    "NaN": lambda: [text or np.nan for text in TEXTS],
    "NA": lambda: pd.Series(TEXTS, dtype="string"),
    "categories": lambda: pd.Series(TEXTS, dtype="category"),
    "Arrow in pandas": lambda: pd.Series(TEXTS, dtype=pd.ArrowDtype(pa.string())),
    "one column": lambda: pd.DataFrame({"text": TEXTS}),
    "its values": lambda: pd.DataFrame({"text": TEXTS}).to_numpy(),
    "StringDType": strings,
    "Arrow": lambda: pa.array(TEXTS),
    "an Arrow column": lambda: pa.table({"text": TEXTS})["text"],
    "an Arrow table": lambda: pa.table({"text": TEXTS}),
    "polars": lambda: pl.Series(TEXTS),
    "a polars table": lambda: pl.DataFrame({"text": TEXTS}),
}
COUNT_FORMS = {
    "bags": lambda: formulas.bags(COUNTS),
    "streams of pairs": lambda: map(iter, formulas.bags(COUNTS)),
    "tokens": lambda: TOKENS,
    "tokens with gaps": lambda: [[None, *tokens] for tokens in TOKENS],
    "Arrow lists": lambda: pa.array(TOKENS),
    "Arrow lists beside ids": lambda: pa.table(
        {"id": range(len(TOKENS)), "tokens": TOKENS}
    ).to_pandas(types_mapper=pd.ArrowDtype),
    "polars lists": lambda: pl.DataFrame({"tokens": TOKENS}),
    "one array": lambda: reusing(np.empty(60), COUNTS),
    "one list of tokens": lambda: reusing([], TOKENS),
    "one bag": lambda: reusing([], formulas.bags(COUNTS)),
    "sparse rows": lambda: iter(sparse.csr_matrix(COUNTS)),
    "listed sparse rows": lambda: list(sparse.csr_matrix(COUNTS)),
    "pydata COO": lambda: pydata.COO.from_numpy(COUNTS),
    "pydata GCXS": lambda: pydata.GCXS.from_numpy(COUNTS),
    "polars": lambda: pl.DataFrame(COUNTS, TERMS, orient="row"),
    "Arrow": lambda: pa.table(dict(zip(TERMS, COUNTS.T, strict=True))),
}


@pytest.fixture(scope="module")
def pipeline():
    steps = CountVectorizer(vocabulary=TERMS), LatentDirichletAllocation(5, random_state=0)
    return make_pipeline(*steps).fit([text or "" for text in TEXTS])


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_texts_with_some_missing(pipeline, form):
    predicted = formulas.probabilities(pipeline[1].transform(COUNTS), pipeline[1].components_)
    score = tmr2.score(pipeline, TEXT_FORMS[form]())
    assert score == approx(formulas.r2(COUNTS, predicted), abs=1e-9)
    assert noted.has(score, "empty-documents", n_documents=2)


def test_a_table_of_documents_with_other_columns(pipeline):
    for other in (["x"] * 40, range(40)):
        with pytest.raises(tmr2.InputError, match="only its column of"):
            tmr2.score(pipeline, pd.DataFrame({"text": TEXTS, "other": other, "year": 2020}))


@pytest.mark.slow
@pytest.mark.parametrize("form", COUNT_FORMS.values(), ids=COUNT_FORMS)
def test_counts_wherever_they_are_read_once_or_held(form):
    stored = tmr2.score(tmr2.Fit(form(), THETA, PHI, vocabulary=TERMS))
    assert stored == approx(formulas.r2(COUNTS, THETA @ PHI), abs=1e-12)
    inferred = approx(
        formulas.r2(COUNTS, formulas.infer(COUNTS, PHI, formulas.prior(PHI)) @ PHI), abs=1e-9
    )
    assert tmr2.score(FIT, form()) == inferred
    assert tmr2.compare({"a": FIT, "b": FIT}, form())["r2"].tolist() == [inferred] * 2
    methods = {"a": lambda documents, seed: FIT}
    expected = tmr2.cross_validate(methods, COUNTS, documents="new")["r2"].item()
    found = tmr2.cross_validate(methods, form(), documents="new")
    assert found["r2"].item() == approx(expected, abs=1e-12)


def test_only_a_text_may_be_missing():
    with pytest.raises(tmr2.InputError, match="row 0: found None"):
        tmr2.score(FIT, [None, [(0, 1)]])


def test_a_mean_of_scores_is_a_plain_figure():
    mean = statistics.mean([tmr2.score(FIT)] * 2)
    assert repr(mean) == f"Score(r2={tmr2.score(FIT):.4f})"
    assert (mean.summary().count("\n"), mean.to_dict()["r2"]) == (0, tmr2.score(FIT))
    assert "r2" in mean._repr_html_()
