"""The recipes in the docs, and the examples that need torch."""

import re

import pandas as pd

from test_docs import NEURAL_PAGE, ROOT, check_page, python


def test_the_recipes_print_what_the_page_shows(tmp_path):
    check_page(NEURAL_PAGE, tmp_path)


def test_the_three_readings_of_bertopic(tmp_path):
    printed = python(ROOT / "examples" / "bertopic_full.py", cwd=tmp_path)
    figures = re.findall(r"(\S+) on the training documents, (\S+) on unseen", printed)
    assert len(figures) == 3
    *pooled, approximate = ([float(figure) for figure in pair] for pair in figures)
    assert all(own > new > 0 for own, new in pooled)
    # That reading infers the shares of both sets from their words, so either may come out ahead.
    assert min(approximate) > float(re.search(r"Held out: (\S+)", printed)[1]) > 0


def test_the_comparison(training, tmp_path):
    table = pd.DataFrame({"text": training.texts, "article": training.labels})
    table.to_csv(tmp_path / "news.csv")
    quickly = "--label-column=article", "--topics=4", "--folds=2"
    script = ROOT / "examples" / "compare_neural.py"
    printed = python(script, "news.csv", *quickly, cwd=tmp_path, may_warn=True)
    rows = [line.rsplit(maxsplit=5) for line in printed.splitlines()[2:]]
    assert len(rows) == 7
    assert all(float(relative) > 0 and float(agreement) > 0 for *_, relative, agreement in rows)
