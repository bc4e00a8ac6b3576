"""From a poorly fitted gensim model of the Lee news corpus to a better one, and its report."""

from pathlib import Path

from gensim.corpora import Dictionary
from gensim.models import LdaModel
from gensim.parsing.preprocessing import STOPWORDS
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

import tmr2

texts = Path(datapath("lee_background.cor")).read_text(encoding="utf-8").splitlines()
documents = [[word for word in simple_preprocess(text) if word not in STOPWORDS] for text in texts]
dictionary = Dictionary(documents)
dictionary.filter_extremes(no_below=2)
bags = [dictionary.doc2bow(words) for words in documents]
model = LdaModel(bags, 10, dictionary, random_state=0)

print("The verdict on gensim's LdaModel of 300 news articles, with its default settings\n")
print(tmr2.evaluate(model, bags).summary())

print("\nA better model\n")
better = tmr2.improve(model, bags)
print(better.summary())

print("\nThe verdict on that model\n")
verdict = tmr2.evaluate(better.model, bags)
print(verdict.summary())

report = Path("build", "demo.html")
report.parent.mkdir(exist_ok=True)
verdict.to_html(report, title="News topics, improved", texts=texts)
print(f"\nIts report is {report}.")
