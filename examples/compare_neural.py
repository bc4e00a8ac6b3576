"""Compares seven kinds of topic model on labelled short texts, in one call of cross_validate.

    python examples/compare_neural.py bills.csv --label-column major

docs/neural.md says where to get the data and what to install, and reads the result.
"""

import argparse
import contextlib
import io

import pandas as pd
import tomotopy
import topmost
import torch
import turftopic
from bertopic import BERTopic
from fastopic import FASTopic
from sentence_transformers import SentenceTransformer
from sklearn.base import clone
from sklearn.decomposition import NMF, PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

import tmr2

# Every model gets the same words.
WORDS = CountVectorizer(stop_words="english", min_df=3)
TOKENIZE = WORDS.build_analyzer()
COLUMNS = ["predictive_r2", "difference_low", "difference_high", "relative_gain", "label_agreement"]


def methods(n_topics, texts, encoder):
    def preprocess():
        return topmost.Preprocess(tokenizer=TOKENIZE, min_doc_count=WORDS.min_df, verbose=False)

    def gibbs(documents, seed):
        model = tomotopy.LDAModel(k=n_topics, min_df=WORDS.min_df, seed=seed)
        for tokens in documents:
            model.add_doc(tokens)
        model.train(1000, workers=1)
        return model

    def prodlda(documents, seed):
        torch.manual_seed(seed)
        with contextlib.redirect_stderr(io.StringIO()):  # its progress bars
            dataset = topmost.RawDataset(list(documents), preprocess())
            network = topmost.ProdLDA(dataset.vocab_size, n_topics)
            _, theta = topmost.BasicTrainer(network, dataset).train()
        return tmr2.Fit.from_clusters(documents, theta, vectorizer=WORDS)

    return {
        "Gibbs LDA": (gibbs, texts.map(TOKENIZE)),
        "NMF": make_pipeline(clone(WORDS), TfidfTransformer(), NMF(n_topics, max_iter=1000)),
        # BERTopic counts its outliers as a topic, and its min_df would count topics.
        "BERTopic": BERTopic(
            language="multilingual",
            nr_topics=n_topics + 1,
            vectorizer_model=clone(WORDS).set_params(min_df=1),
        ),
        "GMM": turftopic.GMM(n_topics, encoder, clone(WORDS), PCA(20)),
        "KeyNMF": turftopic.KeyNMF(n_topics, encoder, clone(WORDS)),
        "FASTopic": FASTopic(n_topics, preprocess()),
        "ProdLDA": prodlda,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", help="a CSV or TSV file with a row for each document")
    parser.add_argument("--text-column", default="text")
    parser.add_argument("--label-column", default="label")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--folds", type=int, default=5)
    options = parser.parse_args()
    dialect = {"sep": "\t", "quoting": 3} if options.table.endswith(".tsv") else {}
    table = pd.read_csv(options.table, encoding_errors="replace", **dialect)
    texts = table[options.text_column].fillna("")

    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    result = tmr2.cross_validate(
        methods(options.topics, texts, encoder),
        texts,
        embeddings=encoder.encode(texts.tolist()),
        labels=table[options.label_column],
        folds=options.folds,
        vocabulary="common",
        n_jobs=-1,
    )
    print(result[COLUMNS].to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
