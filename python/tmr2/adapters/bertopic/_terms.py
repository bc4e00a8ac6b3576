"""BERTopic's terms, and its way to clean and tokenise texts."""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from bertopic.cluster import BaseCluster

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._data.chunk import Chunk, Text
from tmr2._data.corpus import Corpus
from tmr2._data.labels import as_labels
from tmr2._data.terms import Terms


class BertopicTerms(Terms):
    def __init__(self, model: Any, language: str | None) -> None:
        vocabulary = as_labels(model.vectorizer_model.get_feature_names_out())
        super().__init__(model, len(vocabulary), vocabulary)
        self._model = copy.copy(model)
        self._model.language = language

    @property
    def may_have_lost_language(self) -> bool:
        """After a safetensors reload, with a vocabulary that English cleaning could have made."""
        is_reloaded = type(self._model.hdbscan_model) is BaseCluster
        if not is_reloaded or self._model.language is not None:
            return False
        return not re.search("[^A-Za-z0-9 ]", "".join(self.vocabulary or ()))

    def clean(self, texts: list[str]) -> list[str]:
        return list(self._model._preprocess_text(texts))

    def document_of(self, line: str) -> Text:
        return line

    def tokenize(self, text: Text) -> Sequence[str]:
        if not isinstance(text, str):
            raise InputError("BERTopic needs the documents as raw strings, not as tokens or bytes.")
        # The space keeps a document from being renamed "emptydoc" when nothing is left of it.
        return list(self._analyzer(self.clean([text + " "])[0][:-1]))

    def count(self, corpus: Corpus, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        for chunk in super().count(corpus, run, first_row):
            if chunk.texts is None:
                raise InputError("BERTopic needs the documents as raw strings, not as counts.")
            yield chunk

    @cached_property
    def _analyzer(self) -> Callable[[str], Sequence[str]]:
        analyzer: Callable[[str], Sequence[str]] = self._model.vectorizer_model.build_analyzer()
        return analyzer


def strings_of(chunk: Chunk) -> list[str]:
    return [text if isinstance(text, str) else "" for text in chunk.texts or ()]
