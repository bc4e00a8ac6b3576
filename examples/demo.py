"""Fits three toolkits to the same counts of the Lee news corpus, scores them, and sweeps one."""

from pathlib import Path

import tomotopy
from gensim.corpora import Dictionary
from gensim.matutils import corpus2csc
from gensim.models import LdaModel
from gensim.parsing.preprocessing import STOPWORDS
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess
from sklearn.decomposition import LatentDirichletAllocation

import tmr2

N_TOPICS = 20

texts = Path(datapath("lee_background.cor")).read_text(encoding="utf-8").splitlines()
documents = [[word for word in simple_preprocess(text) if word not in STOPWORDS] for text in texts]
dictionary = Dictionary(documents)
dictionary.filter_extremes(no_below=2)
documents = [[word for word in words if word in dictionary.token2id] for words in documents]
bags = [dictionary.doc2bow(words) for words in documents]

gensim_lda = LdaModel(bags, N_TOPICS, dictionary, passes=10, random_state=0)
print("gensim's LdaModel on 300 news articles\n")
print(tmr2.score(gensim_lda, bags).summary())

tomotopy_lda = tomotopy.LDAModel(k=N_TOPICS, seed=0)
for words in documents:
    tomotopy_lda.add_doc(words)
tomotopy_lda.train(500, workers=1)

counts = corpus2csc(bags, len(dictionary)).T
sklearn_lda = LatentDirichletAllocation(N_TOPICS, random_state=0).fit(counts)

table = tmr2.compare(
    {"gensim": (gensim_lda, bags), "tomotopy": tomotopy_lda, "scikit-learn": (sklearn_lda, counts)}
)
print("\nThree toolkits on the same counts\n")
print(table[["r2", "baseline", "gain", "kind"]].round(3).to_string())

print("\nOther numbers of topics for tomotopy's LDA\n")
print(tmr2.sweep(tomotopy_lda, documents, [5, 10, 20], folds=3).summary())
