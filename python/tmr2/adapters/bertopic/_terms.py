"""BERTopic's vocabulary, and its cleaning and tokenization of texts."""

import copy
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from tmr2._base.errors import InputError, lost_name, refusal
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._base.wording import LOST_TOKENIZER
from tmr2._corpus.chunk import Chunk, Text
from tmr2._corpus.forms import Corpus
from tmr2._corpus.left_out import LeftOut
from tmr2._corpus.terms import KeptCounter, PlainAnalyzer, Terms
from tmr2._corpus.vectorizers import as_plain, pruned_share_of, snapshot_of, vocabulary_of
from tmr2._fit.fit import Fit

# This matches a word whose letters all lie outside A to Z.
_ERASED_WORD = re.compile(r"\b[^\W\d_A-Za-z]{2,}\b")


class BertopicTerms(Terms):
    def __init__(self, model: Any, language: str | None) -> None:
        if not hasattr(model, "_preprocess_text"):
            remedy = "Or pass tmr2.Fit.from_clusters(counts, model.topics_)."
            raise lost_name("BERTopic", "_preprocess_text", "to count texts as it does", remedy)
        vocabulary = vocabulary_of(model.vectorizer_model)
        super().__init__(model, len(vocabulary), vocabulary)
        self._model = copy.copy(model)
        self._model.language, self._vectorizer = language, model.vectorizer_model
        # Loading from safetensors gives a vectorizer its vocabulary without fitting it.
        self._is_reloaded = not hasattr(self._vectorizer, "fixed_vocabulary_")
        if self.may_have_lost_tokenizer and self._vectorizer.token_pattern is None:
            raise refusal(model, f"cannot tokenize texts. {LOST_TOKENIZER}")

    @classmethod
    def of_counter(cls, fit: Fit, shell: Any) -> Self:
        return cls(shell, shell.language)

    def counter(self) -> KeptCounter:
        """Keep an empty model of the same class, because a subclass may clean texts differently."""
        shell = object.__new__(type(self._model))
        shell.language, shell.vectorizer_model = self._model.language, snapshot_of(self._vectorizer)
        return "bertopic", shell

    @cached_property
    def pruned_share(self) -> float:
        return pruned_share_of(self._vectorizer)

    @property
    def may_have_lost_language(self) -> bool:
        """Whether the model was reloaded, and its terms are consistent with English cleaning."""
        if not self._is_reloaded or self._model.language is not None:
            return False
        return not re.search("[^A-Za-z0-9 ]", "".join(self.texts))

    @property
    def may_have_lost_tokenizer(self) -> bool:
        vectorizer = self._vectorizer
        return self._is_reloaded and vectorizer.analyzer == "word" and not vectorizer.tokenizer

    def caveats(self) -> Notes:
        """Return the notes for new documents, which may not be counted as in training."""
        notes = Notes()
        if self.may_have_lost_language:
            notes.add("lost-language")
        if self.may_have_lost_tokenizer:
            notes.add("maybe-lost-tokenizer")
        return notes

    def require_tokenizer(self) -> None:
        """Reject a vectorizer that cannot find its own terms, because it would miscount."""
        sample = self.texts[:: self.n_terms // 1000 + 1]
        if self.may_have_lost_tokenizer and any(t not in self._analyzer(t) for t in sample):
            raise refusal(self._model, f"has terms that it cannot find in texts. {LOST_TOKENIZER}")

    def clean(self, texts: list[str]) -> list[str]:
        return list(self._model._preprocess_text(texts))

    def document_of(self, line: str) -> Text:
        return line

    def tokenize(self, text: Text) -> Sequence[str]:
        return list(self._analyzer(self._cleaned(text)))

    def words_of(self, text: Text) -> Sequence[str]:
        return text if isinstance(text, list) else self.tokenize(text)

    def plain_analyzer(self) -> PlainAnalyzer | None:
        if (plain := as_plain(self._analyzer)) is None:
            return None
        return plain._replace(prepare=lambda text: plain.prepare(self._cleaned(text)))

    def count(self, corpus: Corpus, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        for chunk in super().count(corpus, run, first_row):
            if chunk.texts is None:
                raise InputError("BERTopic needs the documents as raw strings, not as counts.")
            if self._model.language == "english":
                foreign = (text for text in strings_of(chunk) if not text.isascii())
                erased = LeftOut(erased=sum(len(_ERASED_WORD.findall(text)) for text in foreign))
                chunk = dataclasses.replace(chunk, left_out=chunk.left_out + erased)
            yield chunk

    def _cleaned(self, text: Text) -> str:
        if not isinstance(text, str):
            raise InputError("BERTopic needs the documents as raw strings, not as tokens or bytes.")
        # The space stops BERTopic from renaming a document to "emptydoc" if cleaning leaves
        # nothing.
        return self.clean([text + " "])[0][:-1]

    @cached_property
    def _analyzer(self) -> Callable[[str], Sequence[str]]:
        analyzer: Callable[[str], Sequence[str]] = self._vectorizer.build_analyzer()
        return analyzer


def strings_of(chunk: Chunk) -> list[str]:
    return [text if isinstance(text, str) else "" for text in chunk.texts or ()]
