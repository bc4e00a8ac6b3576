"""Real and simulated corpora as token lists, prepared as the paper describes."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from gensim.parsing.preprocessing import STOPWORDS

import tmr2

Documents = list[list[str]]


def read_texts(path: Path) -> list[str]:
    """Read a file with one document per line, or up to 1,000 abstracts of an NIH ExPORTER CSV."""
    if ".csv" not in map(str.lower, path.suffixes):
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        return [line for line in lines if line.strip()]
    table = pd.read_csv(path, dtype=str, encoding_errors="replace")
    if "ABSTRACT_TEXT" not in table:
        raise SystemExit(f"{path} has no column ABSTRACT_TEXT. Use ExPORTER's file of abstracts.")
    abstracts = table["ABSTRACT_TEXT"].dropna()
    return abstracts.sample(min(len(abstracts), 1000), random_state=0).tolist()


def tokenize(texts: list[str]) -> Documents:
    """Unigrams that are not stop words and occur in two documents or more."""
    documents = [re.findall(r"[^\W\d_]{2,}", text.lower()) for text in texts]
    n_documents = Counter(word for words in documents for word in set(words))
    kept = {word for word, n in n_documents.items() if n >= 2} - STOPWORDS
    return [[word for word in words if word in kept] for words in documents]


def tokens_of(fit: tmr2.Fit) -> Documents:
    terms = np.arange(fit.counts.shape[1]).astype(str)
    return [np.repeat(terms, row).tolist() for row in fit.counts.toarray()]
