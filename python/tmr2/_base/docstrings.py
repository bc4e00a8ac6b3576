"""The parameters that several public functions share, each described once."""

import inspect
import string
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented", bound=Callable[..., object])

_PARAMETERS = {
    "model": """
        model : object
            A fitted model of gensim, tomotopy, scikit-learn, BERTopic, Turftopic, FASTopic, lda,
            topica or Spark ML. It may also be a `Fit`, the result of `tmr2.io.read_r_model`, or an
            instance of a class that was given to `register`.
        """,
    "corpus": """
        corpus : object, optional
            The documents: bags of words, a matrix or table of counts with a row for each
            document, token lists, or raw strings for a model with its own vectorizer. Leave it
            out if the model keeps its documents.
        """,
    "unseen_corpus": """
        corpus : object
            Documents that the model was not trained on: bags of words, a matrix or table of
            counts, token lists, or raw strings for a model with its own vectorizer.
        """,
    "term_folds": """
        term_folds : int, array-like of shape (n_terms,) or mapping, default 5
            Into how many folds predictive R² deals the terms. It may instead give each term its
            fold: in the model's order, or by term in a dict or Series.
        """,
    "folds": """
        folds : int, float, splitter or iterable, default 5
            Into how many folds to split the documents, or the share to hold out once. It may also
            be a splitter of scikit-learn, such as ``TimeSeriesSplit()``, or a list of the positions
            ``(train, test)``. A splitter gets ``labels`` as its ``y``, and ``groups``.
        """,
    "vocabulary": """
        vocabulary : {"union", "common"}, default "union"
            The terms that are scored if the models know different ones. ``"union"`` takes every
            term that any model knows, except common terms that one model dropped, such as stop
            words. ``"common"`` takes only the terms that all know. Models that split texts
            differently, as into stems and words, are always scored on their common terms.
        """,
    "groups": """
        groups : array-like of shape (n_documents,), optional
            A label for each document, such as its author. Each group stays on one side of every
            split. Copies of a test document in other groups are left out of training.
        """,
    "labels": """
        labels : array-like of shape (n_documents,), optional
            Labels that you already have, such as subjects, to check the topics against. No model
            sees them. A document without one has ``None`` or NaN or, if the corpus has an index,
            is not in the Series. They need the extra ``sklearn``.
        """,
    "c_v": """
        c_v : bool or iterable of token lists, default False
            ``True`` adds gensim's coherences ``c_v`` and ``c_npmi`` of the top terms. They need
            words in their order, so beside counts or bags of words, give token lists here. These
            may be any texts, such as a larger reference corpus.
        """,
    "n_jobs": """
        n_jobs : int, default 1
            How many fits to run at a time, through joblib; -1 is one for each core. The result
            does not depend on it.
        """,
    "cache": """
        cache : str or path-like, optional
            A folder that keeps each finished fit, so that another run makes only those that are
            missing, and repeats one fit of a function to see that it is unchanged. It holds pickles
            and the documents' words, so use a folder of your own.
        """,
    "threads": """
        threads : int, optional
            How many threads to use. The default is all cores, within a container's quota. The
            result does not depend on it.
        """,
    "progress": """
        progress : bool, optional
            Whether to show a bar. By default long work shows one in a terminal or notebook.
        """,
    "drop_empty": """
        drop_empty : bool, default False
            Whether to leave out documents without a known word.
        """,
    "documents": """
        documents : {"auto", "training", "new"}, default "auto"
            ``"training"`` uses the topic shares that the model keeps, and ``"new"`` infers them.
            ``"auto"`` uses the stored ones if the corpus is the one that the model recorded. For
            a figure on unseen documents, ``"new"`` skips the check that they are unseen.
        """,
    "options": """
        model_options : dict, optional
            Options for the model's adapter or registered function. They are passed on as they
            are, so their names never collide with those of tmr2.
        **options
            The same options as keywords, such as ``inference``, ``embeddings`` or ``tfidf``.
            Every model takes ``tfidf=False``, which says that the counts are as in training.
        """,
    "hook_modes": """
        heldout : bool, default False
            Whether to record `tmr2.heldout_score` of the validation documents instead of R².
        predictive : bool, default False
            Whether to record `tmr2.predictive_score` of the validation documents instead of R².
        """,
    "hook_seed": """
        seed : int, default 0
            Fixes the split into halves, or the folds of terms.
        """,
    "plateau": """
        patience : int or None, default 3
            Training stops when this many scores in a row fail to beat the best one by more than
            ``min_delta``. ``None`` never stops early.
        min_delta : float, default 0.001
            The least rise that counts as progress.
        """,
    "path": """
        path : str or path-like
            The file, which may be packed with gzip, bz2, xz or zip.
        """,
    "encoding": """
        encoding : str, optional
            The encoding of text that is not Unicode, such as ``"cp1251"``. Without it such text
            is read by a guess, with a warning.
        """,
    "matrix_name": """
        name : str, optional
            Chooses among the objects of an R file, or among Parquet's columns of vectors.
        """,
    "header": """
        header : bool, optional
            Whether a first row of distinct whole numbers, such as term ids, is a header. It is
            needed only where the file leaves that in doubt.
        """,
    "names": """
        names : mapping, optional
            Your own names for any of the topics, such as ``{3: "Crashes"}``. They replace the
            labels everywhere on the page.
        """,
    "ax": """
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.
        """,
}


def with_shared_parameters(function: Documented) -> Documented:
    """Replaces each line such as ``$threads`` in a docstring by that parameter's description."""
    if function.__doc__:  # which `python -OO` removes
        descriptions = {name: inspect.cleandoc(text).rstrip() for name, text in _PARAMETERS.items()}
        template = string.Template(inspect.cleandoc(function.__doc__))
        function.__doc__ = template.substitute(descriptions)
    return function
