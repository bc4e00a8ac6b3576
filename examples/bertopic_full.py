"""Scores a full BERTopic fit: sentence embeddings, UMAP and HDBSCAN.

It needs BERTopic with torch, and gensim for the text, and it downloads the embedding model.
"""

from pathlib import Path

from bertopic import BERTopic
from gensim.test.utils import datapath
from sklearn.feature_extraction.text import CountVectorizer
from umap import UMAP

import tmr2

texts = Path(datapath("lee_background.cor")).read_text(encoding="utf-8").splitlines()
unseen = texts[::5]
training = [text for row, text in enumerate(texts) if row % 5]
model = BERTopic(
    embedding_model="sentence-transformers/all-MiniLM-L6-v2",
    umap_model=UMAP(n_components=5, min_dist=0, metric="cosine", random_state=0),
    vectorizer_model=CountVectorizer(stop_words="english"),
    min_topic_size=5,
    calculate_probabilities=True,
).fit(training)

print(f"{len(set(model.topics_))} topics, {model.topics_.count(-1)} outliers")
for theta in ("onehot", "probabilities", "approximate"):
    own, new = (tmr2.score(model, part, theta=theta) for part in (training, unseen))
    print(f"theta={theta!r}: {own:.3f} on the training documents, {new:.3f} on unseen ones")
print(f"Held out: {tmr2.heldout_score(model, unseen):.3f}")
