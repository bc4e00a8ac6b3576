"""The coherence of any lists of words, and of a model's top terms, in a set of texts."""

import itertools
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Topics
from tmr2._fit.top_terms import N_TOP_TERMS, top_terms_of
from tmr2._metrics.coherence import TextCoherence, coherence_in_texts
from tmr2._models.built_in import BuiltInSource
from tmr2._models.source import Source
from tmr2._tables.foreign import is_frame, is_missing, is_series
from tmr2._tables.labels import Axis

if TYPE_CHECKING:
    from pandas import DataFrame


@with_shared_parameters
def coherence(
    word_lists: object,
    texts: object,
    *,
    topn: int = N_TOP_TERMS,
    window: int | None = None,
    threads: int | None = None,
) -> "DataFrame":
    """Measure the coherence of any lists of words, such as those of OCTIS or a language model.

    The values equal those of gensim's ``CoherenceModel`` with the same ``topn``, but gensim is not
    needed. As in gensim, words that do not occur in the texts are dropped first, and later words
    move up.

    Parameters
    ----------
    word_lists : iterable of lists of str, or mapping
        The words of each topic, with the most important first. A list may also hold pairs of a
        word and its weight. The keys of a mapping or Series label the rows. A word that is repeated
        in a list counts once.
    texts : iterable of token lists
        The texts in which to count the words, with their tokens in order. They are read once.
    topn : int, default 10
        How many words of each list to use. gensim's default is 20.
    window : int, optional
        The number of tokens in a sliding window. The default is gensim's: 110 for ``c_v`` and 10
        for ``c_npmi``. The other two measures count whole texts.
    $threads

    Returns
    -------
    pandas.DataFrame
        One row per list, with the columns ``c_v``, ``c_npmi``, ``u_mass`` and ``readability``.
        Higher is better in each. A list gets NaN if fewer than two of its words occur in the texts.
        ``attrs["notes"]`` reports how many words were dropped.

    See Also
    --------
    diagnose : Gives the same measures for the topics of a model.

    Examples
    --------
    >>> import tmr2
    >>> texts = [["bat", "ball"], ["ball", "bat", "run"], ["vote", "poll"], ["poll", "vote"]]
    >>> tmr2.coherence({"sport": ["bat", "ball"], "mixed": ["bat", "vote"]}, texts).round(2)
            c_v  c_npmi  u_mass  readability
    topic
    sport  1.00    1.00    0.00          1.0
    mixed  0.03   -0.95  -26.94          0.0
    """
    import pandas as pd

    run, topn = Run.of(threads), whole_number("topn", topn, least=2)
    window = None if window is None else whole_number("window", window, least=2)
    names, lists = _named_lists(word_lists)
    words = tuple(dict.fromkeys(itertools.chain.from_iterable(lists)))
    terms = Terms(None, len(words), words, "call")
    sequences: Iterable[Any] = terms.sequences(texts, "texts")
    columns = [list(terms.term_ids(each)) for each in lists]
    absent: set[int] = set()
    if max(map(len, lists)) > topn:  # Absent words are known only after the last text.
        sequences, occurs = list(sequences), np.zeros(len(words) + 1, bool)
        for term_ids, _ in sequences:
            occurs[term_ids] = True
        absent = {term for each in columns for term in each[:topn] if not occurs[term]}
        columns = [[term for term in each if occurs[term]][:topn] for each in columns]
    top = np.full((len(lists), max(2, *map(len, columns))), -1, np.int64)
    for row, each in zip(top, columns, strict=True):
        row[: len(each)] = each

    found = coherence_in_texts(sequences, top, run, window, len(absent))
    table = pd.DataFrame(found._asdict(), Axis(names).to_index("topic"))
    table.attrs["notes"] = tuple(run.notes)
    run.notes.emit()
    return table


def coherence_of_model(source: Source, topics: Topics, texts: object, run: Run) -> TextCoherence:
    """Measure the top terms' coherence in these texts, or else in the model's own texts."""
    terms = source.terms if isinstance(source, BuiltInSource) else topics.terms
    if terms.vocabulary is None:
        raise InputError(
            "c_v needs the model's terms as words, but the model has no vocabulary. Call fit = "
            "tmr2.extract(model, counts), and then diagnose tmr2.Fit(fit.counts, fit.theta, "
            "fit.phi, vocabulary=words)."
        )
    texts = terms.training_texts() if texts is None else texts
    return coherence_in_texts(terms.sequences(texts, "c_v"), top_terms_of(topics), run)


def is_switch(c_v: object) -> bool:
    """Return whether the option ``c_v`` is a boolean or None, as opposed to texts."""
    return isinstance(c_v, bool | np.bool_ | None)


def _named_lists(given: Any) -> tuple[tuple[Hashable, ...], list[list[str]]]:
    if not _is_a_list(given) and not isinstance(given, Mapping):
        raise InputError(
            f"word_lists must have a list of words for each topic, but it is {reprlib.repr(given)}."
        )
    has_names = isinstance(given, Mapping) or is_series(given)
    entries = list(given.items() if has_names else enumerate(given))
    if not entries:
        raise InputError("word_lists is empty. Give a list of words for each topic.")
    return tuple(name for name, _ in entries), [_words_in(*entry) for entry in entries]


def _words_in(name: Hashable, given: Any) -> list[str]:
    def word_of(entry: Any) -> object:
        is_pair = isinstance(entry, tuple | list) and len(entry) == 2
        return entry[0] if is_pair and not isinstance(entry[1], str) else entry

    words = [word_of(each) for each in given if not is_missing(each)] if _is_a_list(given) else [0]
    if not all(isinstance(word, str) for word in words):
        raise InputError(
            f"word_lists, topic {reprlib.repr(name)}: {reprlib.repr(given)} is not a list of "
            'words. Pass lists such as [["bat", "ball"], ["vote", "poll"]], or '
            'output["topics"] of OCTIS.'
        )
    return list(dict.fromkeys(str(word) for word in words if word))  # BERTopic pads with "".


def _is_a_list(given: object) -> bool:
    is_other = isinstance(given, str | bytes | Mapping | Set) or is_frame(given)
    return bool(np.iterable(given)) and not is_other
