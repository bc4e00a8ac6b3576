"""Load the models, corpus and groups that the arguments name."""

import argparse
import glob
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, get_args

from tmr2 import io
from tmr2._base.errors import InputError
from tmr2._cli.saved_models import (
    is_bertopic_folder,
    is_mallet_state,
    is_r_model,
    load_bertopic_folder,
    load_model,
)
from tmr2._corpus.forms import Texts, parse
from tmr2._models.registry import accepted_options, adapt
from tmr2._tables.labels import Axis, named
from tmr2._tables.per_document import DiagnosedDocuments
from tmr2.io._documents import holds_documents, read_documents
from tmr2.io._file import STANDARD_INPUT, File
from tmr2.io._formats import detect_format, load
from tmr2.io._groups import ListOption, read_group_column, read_groups
from tmr2.io._readers import read_terms

SIMULATED = ("counts.mtx", "theta.npy", "phi.npy")


class Inputs:
    """The files that the arguments name. Each is opened only once, because it may be a pipe."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._refuse = options, options.usage_error
        self._matrices = [getattr(options, name, None) for name in ("counts", "theta", "phi")]
        self._header = {"yes": True, "no": False}.get(options.header)
        self._corpus: Path | None = options.corpus
        self._models: list[Path] = options.models if "models" in options else [options.model]
        if "model" in options:
            if options.predictive and all(self._matrices) and not options.corpus:
                self._corpus, self._models = options.model, []
            self._models = list(filter(None, self._models))
            if any(self._matrices) if self._models else not all(self._matrices):
                self._refuse("give either MODEL, or all of --counts, --theta and --phi")

        corpus = "CORPUS" if "model" in options else "--corpus"
        if options.predictive and not self._corpus:
            self._refuse(f"--predictive needs {corpus}: documents that no model was trained on")
        if options.text_column is not None and not (self._corpus or any(self._matrices)):
            self._refuse(f"--text-column describes {corpus}{' or --counts' * ('model' in options)}")
        if options.quote and not (self._corpus and options.output):
            self._refuse("--quote needs a CORPUS of texts, and a report to write with -o")
        if options.name is not None and not any(map(is_r_model, self._models)):
            self._refuse("--name chooses among the models of an R file")
        lists = [Path(p) for name in get_args(ListOption) if (p := getattr(options, name, None))]
        named = [*self._models, self._corpus, options.vocabulary, *lists, *set(self._matrices)]
        named.append(options.c_v_texts)
        if named.count(STANDARD_INPUT) > 1:
            self._refuse("standard input can be used for only one file")
        if output := getattr(options, "output", None):
            others = options.tfidf, getattr(options, "embeddings", None)
            _require_apart(output, [Path(path) for path in (*named, *others) if path])

    def model_and_corpus(self) -> tuple[object, object]:
        options = self._options
        settings = {"normalize": options.normalize, "beta": options.beta}
        if self._models:
            model = self._model(self._models[0], **settings)
        else:
            column = None if self._corpus else options.text_column
            model = self._fit(self._matrices, text_column=column, **settings)
        return model, self._corpus_for(model)

    def models(self) -> dict[str, tuple[object, object]]:
        if len(set(self._models)) < len(self._models):
            self._refuse("a MODEL is named twice")
        try:
            models = dict(pair for path in self._models for pair in self._named(path).items())
        except InputError as error:
            hint = "" if self._corpus else " A corpus is given with --corpus."
            raise InputError(f"{error}{hint}") from error
        return {name: (model, self._corpus_for(model)) for name, model in models.items()}

    def per_document(self, option: ListOption) -> Callable[[DiagnosedDocuments], object] | None:
        """Return a function that reads the groups or labels, once the documents are known."""
        options, table = self._options, self._corpus or self._matrices[0]
        if (given := getattr(options, option)) is None:
            return None
        path = Path(given)
        if options.text_column is None or path == STANDARD_INPUT or path.exists():
            return partial(read_groups, File(path, options.encoding), option, options.pair_by)
        if not (self._corpus or (table and (table.is_file() or table.is_dir()))):
            self._refuse(f"--{option} can name a column of --counts only if --counts is not a pipe")
        file = self._corpus_file or File(str(table), options.encoding)
        return read_group_column(file, option, given)

    def c_v(self, model: object) -> dict[str, Any]:
        """Return the option ``c_v``, if it was requested."""
        if (path := self._options.c_v_texts) is None:
            return {"c_v": True} if self._options.c_v else {}
        file = File(path, self._options.encoding)
        terms = adapt(model, accepted_options(model, self.weighting)).terms
        texts = read_documents(file, detect_format(file, "counts"), None, terms.vocabulary)
        return {"c_v": texts.as_corpus(terms.document_of)}

    def quoted(self, corpus: object) -> object:
        """Return the texts that the report may quote, if that was requested."""
        if self._options.quote and not isinstance(parse(corpus).form, Texts):
            self._refuse("--quote needs a CORPUS of texts, but this one has counts")
        return corpus if self._options.quote else None

    def embeddings(self) -> object:
        import pandas as pd

        table = load(File(self._options.embeddings, self._options.encoding), "theta").table
        rows, columns = (axis.to_index() if axis else None for axis in (table.rows, table.columns))
        return table.values if table.is_array else pd.DataFrame(table.values, rows, columns)

    def _named(self, path: Path) -> dict[str, object]:
        """Load the models in a file, by name. An R file may hold a list of fits."""
        if not is_r_model(path):
            return {str(path): self._model(path)}
        models = io.read_r_models(path, encoding=self._options.encoding)
        return {f"{path}:{name}" if len(models) > 1 else str(path): models[name] for name in models}

    def _model(self, path: Path, **settings: object) -> object:
        if path.is_dir() and not is_bertopic_folder(path):
            return self._fit([path / name for name in SIMULATED], **settings)
        is_unused = self._options.vocabulary and not self._corpus
        if is_unused or any(value is not None for value in settings.values()):
            self._refuse("--normalize, --beta and --vocabulary apply only to files of matrices")
        if path.is_dir():
            return load_bertopic_folder(path, self._options.trust)
        if is_mallet_state(path):
            return io.read_mallet_state(path, encoding=self._options.encoding)
        if is_r_model(path):
            return io.read_r_model(path, name=self._options.name, encoding=self._options.encoding)
        return load_model(path, self._options.trust)

    def _fit(self, paths: list[Any], **settings: Any) -> object:
        options = self._options
        return io.read_fit(
            *paths,
            vocabulary=options.vocabulary,
            encoding=options.encoding,
            header=self._header,
            **settings,
        )

    def _corpus_for(self, model: object) -> object:
        file, column = self._corpus_file, self._options.text_column
        return file and load_corpus(file, model, self.weighting, self._vocabulary_file, column)

    @cached_property
    def weighting(self) -> dict[str, object]:
        """The option ``tfidf``, if it is given."""
        if (given := self._options.tfidf) is None:
            return {}
        return {"tfidf": given.lower() != "false" and load_model(Path(given), self._options.trust)}

    @cached_property
    def _corpus_file(self) -> File | None:
        return File(self._corpus, self._options.encoding, self._header) if self._corpus else None

    @cached_property
    def _vocabulary_file(self) -> File | None:
        path = self._options.vocabulary
        return File(path, self._options.encoding) if path else None


def _require_apart(output: Path, inputs: Iterable[Path]) -> None:
    """Raise an error if the output would overwrite an input, or one of a model's side files."""
    for path in inputs if output.exists() else ():
        parts = (
            path.rglob("*") if path.is_dir() else path.parent.glob(f"{glob.escape(path.name)}.*")
        )
        for part in [path, *(part for part in parts if part.suffix not in (".html", ".htm"))]:
            if part.exists() and output.samefile(part):
                raise InputError(
                    f"{output}: belongs to the input {path}. Name another file with -o."
                )


def load_corpus(
    file: File,
    model: object,
    options: Mapping[str, object],
    vocabulary: File | None,
    column: str | None,
) -> object:
    """Load counts in any format, or documents from the lines or a column of a file."""
    terms = adapt(model, accepted_options(model, options)).terms
    format = detect_format(file, "counts")
    if column is not None or holds_documents(file, format, terms.vocabulary):
        return read_documents(file, format, column, terms.vocabulary).as_corpus(terms.document_of)

    loaded = load(file, "counts", format, are_terms_known=True)
    if not vocabulary or named(loaded.table.columns):
        return loaded.at_least(terms.n_terms)
    given = tuple(read_terms(vocabulary))
    table = loaded.at_least(len(given))
    if len(given) != table.values.shape[1]:
        raise InputError(
            f"{vocabulary.path}: has {len(given):,} terms, but {file.path} has "
            f"{table.values.shape[1]:,}."
        )
    return table._replace(columns=Axis(given), is_array=False)
