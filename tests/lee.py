"""Real text for the tests: the Lee news corpus that ships with gensim."""

import os
from collections import Counter
from pathlib import Path

from gensim.parsing.preprocessing import STOPWORDS
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

import formulas

ALL_TEXTS = Path(datapath("lee_background.cor")).read_text(encoding="utf-8").splitlines()
# tests/toolkits/test_ordinary_input.py builds the zoo again, on the first words of each article.
if _n_words := os.environ.get("TMR2_TEST_WORDS"):
    ALL_TEXTS = [" ".join(text.split()[: int(_n_words)]) for text in ALL_TEXTS]
ALL_TOKENS = [[w for w in simple_preprocess(text) if w not in STOPWORDS] for text in ALL_TEXTS]

# Empty documents among the others, to catch any toolkit that shifts rows.
TEXTS = ["", *ALL_TEXTS[:40], "", *ALL_TEXTS[40:148]]
TOKENS = [[], *ALL_TOKENS[:40], [], *ALL_TOKENS[40:148]]
NEW_TEXTS = [*ALL_TEXTS[150:170], "", *ALL_TEXTS[170:209]]
NEW_TOKENS = [*ALL_TOKENS[150:170], [], *ALL_TOKENS[170:209]]

_frequencies = Counter(term for tokens in TOKENS for term in set(tokens))
VOCABULARY = sorted(term for term, n in _frequencies.items() if n >= 4)
COUNTS = formulas.count(TOKENS, VOCABULARY).astype(int)
NEW_COUNTS = formulas.count(NEW_TOKENS, VOCABULARY).astype(int)
BAGS, NEW_BAGS = formulas.bags(COUNTS), formulas.bags(NEW_COUNTS)
ID2WORD = dict(enumerate(VOCABULARY))
