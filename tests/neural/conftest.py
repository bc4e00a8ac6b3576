"""Short real texts, with the embeddings of a real encoder."""

import re
from typing import NamedTuple

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

import lee


class Texts(NamedTuple):
    texts: list[str]
    embeddings: np.ndarray
    labels: list[int]  # the article that each sentence is from


class Encoder:
    """The real encoder, which fails a test that calls it without leave."""

    def __init__(self):
        self.real = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
        self.is_allowed = False

    def encode(self, texts, **keywords):
        if not self.is_allowed:
            pytest.fail("the encoder was called")
        return self.real.encode(list(texts), **keywords)

    def __enter__(self):
        self.is_allowed = True

    def __exit__(self, *error):
        self.is_allowed = False


@pytest.fixture(scope="session")
def encoder():
    return Encoder()


@pytest.fixture(scope="session")
def both(encoder):
    articles = enumerate(lee.ALL_TEXTS[:90])
    pairs = [(part, at) for at, text in articles for part in re.split(r"(?<=\.) (?=[A-Z])", text)]
    pairs.insert(5, ("", 0))
    texts, labels = map(list, zip(*pairs, strict=True))
    embeddings, is_new = encoder.real.encode(texts), np.arange(len(texts)) % 4 == 3
    return [
        Texts([texts[at] for at in rows], embeddings[rows], [labels[at] for at in rows])
        for rows in (np.flatnonzero(~is_new), np.flatnonzero(is_new))
    ]


@pytest.fixture(scope="session")
def training(both):
    return both[0]


@pytest.fixture(scope="session")
def new(both):
    return both[1]
