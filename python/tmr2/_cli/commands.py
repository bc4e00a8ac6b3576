"""The arguments of the ``tmr2`` command, and what each subcommand does."""

import argparse
import json
import logging
import math
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np
import scipy.io

from tmr2 import io
from tmr2._api.diagnose import diagnose
from tmr2._api.score import score
from tmr2._api.simulate import simulate
from tmr2._base import core
from tmr2._base.errors import InputError, ScoreWarning, UnsupportedModelError
from tmr2._base.files import staging
from tmr2._cli.saved_models import is_mallet_state, load_corpus, load_model
from tmr2.io._packed import STANDARD_INPUT

_INPUTS = """\
inputs, one of:
  --counts F --theta F --phi F   Matrix Market, .npy, .npz, LDA-C, UCI, CSV, TSV, .xlsx,
                                 Parquet or MALLET files; never unpickled
  state.gz                       a MALLET state file
  DIR                            a folder written by `tmr2 simulate`
  MODEL [CORPUS]                 a saved gensim, tomotopy or scikit-learn model, and
                                 counts as above

Counts may also be text: a document a line, or a table with --text-column. Any file
but a saved model may be packed (gzip, bz2, xz, zip), a pipe, or - for standard input.

Loading a saved MODEL unpickles it, which runs code from the file. Load only
models that you trust."""
_SIMULATED = ("counts.mtx", "theta.npy", "phi.npy")
# From the options to what is printed: as text, and as the fields of --json.
_Command: TypeAlias = Callable[[argparse.Namespace], tuple[str, dict[str, object]]]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tmr2: error: {message}; see `{self.prog} --help`\n")


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(arguments)
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except OSError as error:  # in printing
        # Or Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141  # as any command whose reader has gone, such as head
        print(f"tmr2: error: cannot write the result: {error}", file=sys.stderr)
        return 1


def _run(arguments: Sequence[str] | None) -> int:
    options = _parser().parse_args(arguments)
    logging.getLogger().addHandler(logging.NullHandler())  # libraries' remarks repeat our errors
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ScoreWarning)
            text, fields = options.run(options)
    except (InputError, UnsupportedModelError, OSError, ImportError, MemoryError) as error:
        print("tmr2: error:", *(str(error) or "out of memory").split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"tmr2: warning: {message}", file=sys.stderr)
    # A console that lacks "²" should not cost the result.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    shown = json.dumps(_finite(fields)) if options.json else text
    print(shown.encode(encoding, "replace").decode(encoding))
    return 0


def _parser() -> _Parser:
    parser = _Parser(prog="tmr2", description="R-squared for topic models.")
    parser.add_argument("--version", action="version", version=f"tmr2 {core.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, run: _Command, epilog: str | None = None
    ) -> Callable[..., object]:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        sub.add_argument("--json", action="store_true", help="print the result as JSON")
        sub.add_argument("--threads", type=int, metavar="N", help="default: all cores")
        sub.set_defaults(run=run, usage_error=sub.error)
        return sub.add_argument

    scoring = command("score", "Print a model's R-squared, baseline and ceiling.", _score, _INPUTS)
    report = command("report", "Write a self-contained HTML report.", _report, _INPUTS)
    report("-o", "--output", type=Path, required=True, metavar="FILE", help="the page to write")
    report("--title", default="Topic model fit", help="the page's heading")
    for add in (scoring, report):
        add("model", nargs="?", type=Path, metavar="MODEL", help="see inputs, below")
        add("corpus", nargs="?", type=Path, metavar="CORPUS", help="unless the model keeps its own")
        add("--counts", type=Path, metavar="F", help="documents x terms")
        add("--theta", type=Path, metavar="F", help="documents x topics")
        add("--phi", type=Path, metavar="F", help="topics x terms")
        add("--vocabulary", type=Path, metavar="F", help="a term a line, for unlabelled columns")
        add("--text-column", metavar="NAME", help="the column of documents in a table of them")
        add("--encoding", metavar="NAME", help="of text files that are not Unicode, such as cp1251")
        add("--normalize", choices=["rows", "factors"], help="for tables of counts, or NMF factors")
        add("--beta", type=float, help="MALLET's beta, for a word-topic-counts file")
        add("--documents", choices=["auto", "training", "new"], default="auto",
            help="use the model's stored theta (training) or infer it (new)")  # fmt: skip
        add("--drop-empty", action="store_true", help="leave out documents without a known word")

    add = command("simulate", "Draw a corpus from LDA, with its true theta and phi.", _simulate)
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add("--n-documents", type=int, default=2000, metavar="N", help="default: %(default)s")
    add("--n-terms", type=int, default=5000, metavar="N", help="default: %(default)s")
    add("--n-topics", type=int, default=50, metavar="N", help="default: %(default)s")
    add("--length", type=float, default=500, help="mean document length; default: %(default)s")
    add("--alpha", type=float, help="prior on theta; default: 5 / topics")
    add("--beta", type=float, help="prior on phi; default: Zipf's law")
    add("--concentration", type=float, metavar="C", help="makes words repeat; the lower, the more")
    add("--seed", type=int, help="for a reproducible corpus")
    return parser


def _score(options: argparse.Namespace) -> tuple[str, dict[str, object]]:
    result = score(*_inputs(options), **_keywords(options))
    return result.summary(), result.to_dict()


def _report(options: argparse.Namespace) -> tuple[str, dict[str, object]]:
    diagnostics = diagnose(*_inputs(options), **_keywords(options))
    diagnostics.to_html(options.output, title=options.title)
    result = diagnostics.score
    fields = {**result.to_dict(), "output": str(options.output)}
    return f"{result.summary()}\nWrote {options.output}", fields


def _simulate(options: argparse.Namespace) -> tuple[str, dict[str, object]]:
    folder = options.output.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{options.output} exists and is not an empty folder")
    sizes = ("n_documents", "n_terms", "n_topics", "length")
    names = (*sizes, "alpha", "beta", "concentration", "seed", "threads")
    fit = simulate(**{name: getattr(options, name) for name in names})
    counts, theta, phi = _SIMULATED
    folder.parent.mkdir(parents=True, exist_ok=True)
    with staging(folder) as scratch:
        with (scratch / counts).open("wb") as stream:
            scipy.io.mmwrite(stream, fit.counts, symmetry="general")
        np.save(scratch / theta, fit.theta)
        np.save(scratch / phi, fit.phi)
        folder.mkdir(exist_ok=True)
        for name in _SIMULATED:
            (scratch / name).replace(folder / name)
    files = {Path(name).stem: str(options.output / name) for name in _SIMULATED}
    return f"Wrote {', '.join(files.values())}", {**files}


def _inputs(options: argparse.Namespace) -> tuple[object, object]:
    files = [options.counts, options.theta, options.phi]
    if any(files) if options.model else not all(files):
        options.usage_error("give either MODEL, or all of --counts, --theta and --phi")
    if options.model and options.model.is_dir():
        files = [options.model / name for name in _SIMULATED]

    vocabulary, encoding, column = options.vocabulary, options.encoding, options.text_column
    if column is not None and not (options.corpus or options.counts):
        options.usage_error("--text-column describes CORPUS or --counts")
    if [options.model, options.corpus, vocabulary, *set(files)].count(STANDARD_INPUT) > 1:
        options.usage_error("standard input can stand for only one file")
    model: object
    if all(files):
        settings = {"normalize": options.normalize, "beta": options.beta}
        settings["text_column"] = column if options.counts else None
        model = io.read_fit(*files, vocabulary=vocabulary, encoding=encoding, **settings)
    elif options.normalize or options.beta is not None or (vocabulary and not options.corpus):
        options.usage_error("--normalize, --beta and --vocabulary describe files of matrices")
    elif is_mallet_state(options.model):
        model = io.read_mallet_state(options.model, encoding=encoding)
    else:
        model = load_model(options.model)
    corpus = options.corpus and load_corpus(options.corpus, model, vocabulary, encoding, column)
    return model, corpus


def _keywords(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("threads", "drop_empty", "documents")}


def _finite(value: object) -> object:
    """JSON has no NaN, so undefined figures become null."""
    if isinstance(value, dict):
        return {name: _finite(entry) for name, entry in value.items()}
    if isinstance(value, tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
