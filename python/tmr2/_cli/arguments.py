"""The arguments of the ``tmr2`` command."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from tmr2._base import core
from tmr2._base.errors import printable
from tmr2._cli.commands import (
    Command,
    run_compare,
    run_evaluate,
    run_improve,
    run_monitor,
    run_report,
    run_score,
    run_simulate,
    run_sweep,
)
from tmr2._monitoring.periods import FREQUENCIES

_TRUST = """\
A saved MODEL or --tfidf is a pickle, and loading a pickle can run any code. tmr2 opens it
only if it contains nothing but the toolkits' classes and arrays, or if you pass --trust."""
_MODELS = f"""\
Each MODEL is a saved model, a MALLET state file or a folder, as for `tmr2 score`.
An R file may hold several models, such as a list of fits.
To choose between them, pass --predictive and a --corpus that no model has seen.

{_TRUST}"""
_INPUTS = f"""\
inputs, one of:
  --counts F --theta F --phi F   Matrix Market, .npy, .npz, LDA-C, UCI, CSV, TSV, .xlsx,
                                 Parquet, R or MALLET files; never unpickled
  state.gz                       a MALLET state file
  DIR                            a folder written by `tmr2 simulate`, or by BERTopic
  MODEL [CORPUS]                 a saved gensim, tomotopy, scikit-learn or R model,
                                 and counts as above

Instead of counts, you can give text: one document per line, one token per cell, or a
table or JSON with --text-column. If the table has no header, give the column's number,
counting from 1. Any file except a saved model may be compressed (gzip, bz2, xz, zip),
a pipe, or - for standard input.
--predictive needs a CORPUS that the model has not seen, after any of these inputs.

groups and labels, each one of:
  F                              one label per line, or a table of the documents' ids and
                                 labels; for --labels, a document's label may be blank
                                 or missing from the table
  NAME                           a column of the table that has --text-column

{_TRUST}"""
_REFITS = f"""\
MODEL is a saved gensim, tomotopy, scikit-learn, BERTopic, Turftopic or lda model. It is
refitted with its own settings, and its file does not change. CORPUS, --groups and --labels
are as for `tmr2 score`. In evaluate and sweep, Ctrl-C prints what has finished.

{_TRUST}"""
_PERIODS = f"""\
MODEL and CORPUS are as for `tmr2 score`. CORPUS has the documents of all periods, and the
earlier ones may be the training documents. --periods is a column of the table that has
--text-column, or a file with a line for each document. It holds dates such as 2025-01-31,
numbers, or labels such as 2025-Q1. With other labels, put the earliest period first.

{_TRUST}"""

# These defaults apply to options that a subcommand does not have.
_UNLESS_OFFERED = {
    "predictive": False,
    "documents": "auto",
    "normalize": None,
    "beta": None,
    "name": None,
    "c_v": False,
    "quote": False,
    "c_v_texts": None,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tmr2: error: {printable(message)}; see `{self.prog} --help`\n")


def parser() -> _Parser:
    whole = _Parser(prog="tmr2", description="R-squared for topic models.")
    whole.add_argument("--version", action="version", version=f"tmr2 {core.__version__}")
    subcommands = whole.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, run: Command, epilog: str | None = None
    ) -> Callable[..., object]:
        sub = subcommands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
        sub.add_argument("--threads", type=int, metavar="N", help="default: all cores")
        sub.set_defaults(run=run, usage_error=sub.error, **_UNLESS_OFFERED)
        return sub.add_argument

    scoring = command("score", "Print R-squared, its baseline and its gain.", run_score, _INPUTS)
    report = command("report", "Write a self-contained HTML report.", run_report, _INPUTS)
    report(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the HTML file to write"
    )
    report("--title", default="Topic model fit", help="the heading of the report")
    evaluate = command(
        "evaluate", "Cross-validate a model, and say how good it is.", run_evaluate, _REFITS
    )
    evaluate("-o", "--output", type=Path, metavar="FILE", help="also write the report")
    evaluate("--title", default="Topic model fit", help="the heading of the report")
    improve = command("improve", "Find better topics, and test them.", run_improve, _REFITS)
    improve(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="save the better model as a pickle: a copy of an LDA, or else a tmr2.Fit",
    )
    improve(
        "--topics",
        type=int,
        metavar="K",
        help="return this many topics, even if they predict worse",
    )
    for add in (evaluate, improve):
        add("--folds", type=int, default=5, metavar="N", help="default: %(default)s")
    sweep = command("sweep", "Recommend a number of topics, or other settings.", run_sweep, _REFITS)
    sweep("--topics", metavar="K,K,...", help="the numbers of topics to try")
    sweep("--setting", action="append", default=[], metavar="NAME=V,V,...",
          help="another setting, with its values; repeat it to try every combination")  # fmt: skip
    sweep(
        "--restarts",
        type=int,
        default=1,
        metavar="N",
        help="fits per value and fold; default: %(default)s",
    )
    sweep("--folds", type=int, metavar="N", help="default: hold out 20%% of the documents once")
    monitor = command(
        "monitor", "Report which topics changed, and which subjects are new.", run_monitor, _PERIODS
    )
    monitor("--periods", required=True, metavar="F|NAME", help="each document's date or period")
    monitor("--every", choices=list(FREQUENCIES), help="how to group dates; default: month")
    monitor("-o", "--output", type=Path, metavar="FILE", help="also write the report")
    monitor("--title", default="What has changed", help="the heading of the report")
    for add in (report, evaluate, monitor):
        add("--quote", action="store_true", help="quote typical documents of CORPUS in the report")
    for add in (evaluate, improve, sweep, monitor):
        add("model", type=Path, metavar="MODEL", help="see below")
    for add in (scoring, report):
        add("model", nargs="?", type=Path, metavar="MODEL", help="see inputs, below")
    for add in (scoring, report, evaluate, improve, sweep, monitor):
        add(
            "corpus",
            nargs="?",
            type=Path,
            metavar="CORPUS",
            help="the documents; optional if the model keeps them",
        )
    for add in (evaluate, improve, sweep, monitor):
        add(
            "--embeddings",
            type=Path,
            metavar="F",
            help="one row per document, for BERTopic or Turftopic",
        )
        add("--seed", type=int, default=0, help="default: %(default)s")
    for add in (evaluate, improve, sweep):
        add(
            "--groups",
            metavar="F|NAME",
            help="group labels, or their column; no split divides a group",
        )
        add(
            "--jobs",
            type=int,
            default=1,
            metavar="N",
            help="fits to run in parallel; -1 for all cores",
        )
        add("--cache", metavar="DIR", help="a folder that keeps finished fits for later runs")
    for add in (scoring, report):
        add("--counts", type=Path, metavar="F", help="documents x terms")
        add("--theta", type=Path, metavar="F", help="documents x topics")
        add("--phi", type=Path, metavar="F", help="topics x terms")
        add(
            "--normalize",
            choices=["rows", "factors"],
            help="rows for tables of counts, factors for NMF's W and H",
        )
        add("--beta", type=float, help="MALLET's beta, for a word-topic-counts file")
        add("--groups", metavar="F|NAME", help="report the fit of each group; see groups, below")
        add("--name", help="the model's name, in an R file that holds several")
    for add in (scoring, report, evaluate, sweep):
        add(
            "--c-v",
            "--c_v",
            action="store_true",
            help="add gensim's c_v and c_npmi, measured in CORPUS",
        )
        add(
            "--c-v-texts",
            type=Path,
            metavar="F",
            help="measure c_v in these texts instead, one per line",
        )
    for add in (scoring, report, evaluate, improve, sweep):
        add("--labels", metavar="F|NAME", help="known labels to compare with the topics")
    for add in (scoring, report, evaluate, improve, sweep, monitor):
        add(
            "--pair-by",
            choices=["id", "position"],
            help="how to match a file of labels that has ids",
        )

    compare = command("compare", "Compare several models in one table.", run_compare, _MODELS)
    compare("models", nargs="+", type=Path, metavar="MODEL", help="see below")
    compare("--corpus", type=Path, metavar="F", help="counts or text, for all the models")
    compare(
        "--terms",
        choices=["own", "common", "union"],
        help="each model's own terms, their common terms, or all (default with --predictive)",
    )
    for add in (scoring, report, compare):
        add(
            "--predictive",
            action="store_true",
            help="compute predictive R-squared, on unseen documents",
        )
    for add in (scoring, report, compare, monitor):
        add("--documents", choices=["auto", "training", "new"], default="auto",
            help="use the model's stored theta (training) or infer it (new)")  # fmt: skip
    for add in (scoring, report, compare, evaluate, improve, sweep, monitor):
        add(
            "--vocabulary",
            type=Path,
            metavar="F",
            help="one term per line, for counts without column labels",
        )
        add(
            "--text-column",
            metavar="NAME|N",
            help="the column with the documents, in a table or JSON",
        )
        add(
            "--encoding",
            metavar="NAME",
            help="the encoding of text files that are not Unicode, such as cp1251",
        )
        add("--header", choices=["yes", "no"], help="whether an ambiguous first row is a header")
        add(
            "--tfidf",
            metavar="F|false",
            help="the saved vectorizer or weighting used in training, or false if there was none",
        )
        add(
            "--inference",
            choices=["rust", "toolkit"],
            help="which implementation infers theta for new documents",
        )
        add("--trust", action="store_true", help="let a saved model run any code that it names")
    for add in (scoring, report, compare, evaluate, improve, sweep):
        add("--drop-empty", action="store_true", help="leave out documents without a known word")

    add = command("simulate", "Draw a corpus from LDA, with its true theta and phi.", run_simulate)
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add("--n-documents", type=int, default=2000, metavar="N", help="default: %(default)s")
    add("--n-terms", type=int, default=5000, metavar="N", help="default: %(default)s")
    add("--n-topics", type=int, default=50, metavar="N", help="default: %(default)s")
    add("--length", type=float, default=500, help="mean document length; default: %(default)s")
    add("--alpha", type=float, help="prior on theta; default: 5 / topics")
    add("--beta", type=float, help="prior on phi; default: Zipf's law")
    add(
        "--concentration",
        type=float,
        metavar="C",
        help="makes words repeat; lower values repeat more",
    )
    add("--seed", type=int, help="makes the corpus reproducible")
    return whole
