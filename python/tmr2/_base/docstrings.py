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
            The number of folds into which predictive R² splits the terms. You can instead give the
            fold of each term, as an array in the model's order or as a dict or Series by term.
        """,
    "folds": """
        folds : int, float, splitter or iterable, default 5
            The number of folds into which to split the documents, or the fraction of documents to
            hold out once. It may also be a scikit-learn splitter, such as ``TimeSeriesSplit()``, or
            a list of ``(train, test)`` positions. A splitter receives ``labels`` as its ``y``, and
            ``groups``.
        """,
    "vocabulary": """
        vocabulary : {"union", "common"}, default "union"
            The terms to score if the models have different vocabularies. ``"union"`` uses every
            term that any model knows, except frequent terms that one model dropped, such as stop
            words. ``"common"`` uses only the terms that all models know. Models that tokenize
            differently, such as into stems and into words, are always scored on their common terms.
        """,
    "groups": """
        groups : array-like of shape (n_documents,), optional
            A group label for each document, such as its author. No group is divided between
            training and test documents. Duplicates of a test document in other groups are excluded
            from training.
        """,
    "labels": """
        labels : array-like of shape (n_documents,), optional
            Known class labels, such as subjects, to compare with the topics. No model is trained on
            them. For an unlabelled document, use ``None`` or NaN or, if the corpus has an index,
            leave it out of the Series. This needs the ``sklearn`` extra.
        """,
    "c_v": """
        c_v : bool or iterable of token lists, default False
            ``True`` adds gensim's coherence measures ``c_v`` and ``c_npmi`` of the top terms. They
            depend on word order, so if the corpus is counts or bags of words, pass token lists
            here. The token lists may also be other texts, such as a larger reference corpus.
        """,
    "n_jobs": """
        n_jobs : int, default 1
            The number of fits to run in parallel with joblib; -1 runs one per core. The result does
            not depend on it.
        """,
    "cache": """
        cache : str or path-like, optional
            A folder in which to store each finished fit, so that a later run makes only the missing
            fits. For a function, one fit is repeated to check that the function has not changed.
            The folder holds pickles and words of the documents, so keep it private.
        """,
    "threads": """
        threads : int, optional
            The number of threads to use. The default is all cores, within a container's quota. The
            result does not depend on it.
        """,
    "progress": """
        progress : bool, optional
            Whether to show a progress bar. By default, long work shows a bar in a terminal or
            notebook.
        """,
    "drop_empty": """
        drop_empty : bool, default False
            Whether to leave out documents without a known word.
        """,
    "documents": """
        documents : {"auto", "training", "new"}, default "auto"
            ``"training"`` uses the topic shares that the model stored in training, and ``"new"``
            infers them. ``"auto"`` uses the stored shares if the corpus is the one that the model
            recorded. In a score of unseen documents, ``"new"`` skips the check that they are
            unseen.
        """,
    "options": """
        model_options : dict, optional
            Options for the model's adapter or registered function. They are passed on as they
            are, so their names never collide with those of tmr2.
        **options
            The same options as keywords, such as ``inference``, ``embeddings`` or ``tfidf``.
            Every model takes ``tfidf=False``, which declares that it was trained on such counts.
        """,
    "hook_modes": """
        heldout : bool, default False
            Whether to record `tmr2.heldout_score` of the validation documents instead of R².
        predictive : bool, default False
            Whether to record `tmr2.predictive_score` of the validation documents instead of R².
        """,
    "hook_seed": """
        seed : int, default 0
            The seed for the split into halves, or for the folds of terms.
        """,
    "plateau": """
        patience : int or None, default 3
            Training stops when this many scores in a row fail to beat the best one by more than
            ``min_delta``. ``None`` never stops early.
        min_delta : float, default 0.001
            The smallest increase that counts as an improvement.
        """,
    "path": """
        path : str or path-like
            The file, which may be compressed with gzip, bz2, xz or zip.
        """,
    "encoding": """
        encoding : str, optional
            The encoding of a file that is not Unicode, such as ``"cp1251"``. Without it, tmr2
            guesses the encoding of such a file and warns.
        """,
    "matrix_name": """
        name : str, optional
            The name of the object in an R file, or of the column of vectors in a Parquet file.
        """,
    "header": """
        header : bool, optional
            Whether a first row of distinct integers, such as term ids, is a header. It is needed
            only if the file is ambiguous.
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
    """Replace each line such as ``$threads`` in a docstring with that parameter's description."""
    if function.__doc__:  # `python -OO` removes docstrings
        descriptions = {name: inspect.cleandoc(text).rstrip() for name, text in _PARAMETERS.items()}
        template = string.Template(inspect.cleandoc(function.__doc__))
        function.__doc__ = template.substitute(descriptions)
    return function
