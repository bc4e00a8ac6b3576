"""Read documents from JSON or JSON Lines: records, pandas's columns, or plain texts."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tmr2.io._file import File

if TYPE_CHECKING:
    from pandas import DataFrame

_SUFFIXES = ".json", ".jsonl", ".ndjson"
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_RECORDS = re.compile(rf"\s*(?:\[\s*)?\{{\s*{_STRING}\s*:")
_ONE_LIST = re.compile(rf"\s*\[(?:[\s,\[\]]|null|{_STRING})*+")
_LINES_OF_STRINGS = re.compile(rf"(?:\s*+{_STRING}[ \t]*+(?:\n|$))++\s*")
# Text that was cut inside an emoji has half of a surrogate pair, which is not valid Unicode.
_HALF_A_PAIR = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_SPACE = re.compile(r"\s*")


def is_json(file: File) -> bool:
    text = file.text
    if file.suffix in _SUFFIXES or _RECORDS.match(text):
        return True
    if _LINES_OF_STRINGS.fullmatch(text):
        return "\\" in text and file.suffix not in (".csv", ".tsv")  # Only escapes would differ.
    # A file with a list of tokens on each line is read as text, which also accepts other list
    # syntaxes.
    return bool(_ONE_LIST.fullmatch(text)) and not re.search(r"\]\s*\[", text)


def read_frame(file: File, name: str | None) -> "DataFrame":
    """Read the documents as a table. A nested field has a name such as "meta.year"."""
    import pandas as pd

    file.require_room(10.0 * len(file.content), "its JSON")
    with file.parsing("JSON or JSON Lines"):
        values = list(_values_in(_HALF_A_PAIR.sub(r"\1", file.text)))
        whole = values[0] if len(values) == 1 else values
        if isinstance(whole, dict):
            frame = _of_object(whole, name)
        else:
            frame = _of_items(whole if isinstance(whole, list) else [whole])
    # pandas writes its automatic index as strings.
    is_automatic = list(map(str, frame.index)) == list(map(str, range(len(frame))))
    return frame.set_axis(pd.RangeIndex(len(frame))) if is_automatic else frame


def _values_in(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        value, end = decoder.raw_decode(text, space.end())
        yield value


def _of_items(items: list[Any], ids: list[Any] | None = None) -> "DataFrame":
    import pandas as pd

    if items and all(isinstance(item, dict) for item in items):
        frame = pd.json_normalize(items)
    else:
        frame = pd.Series(items, dtype=object).to_frame("text")
    return frame if ids is None else frame.set_axis(ids)


def _of_object(whole: dict[str, Any], name: str | None) -> "DataFrame":
    import pandas as pd

    if {"columns", "data"} <= whole.keys():
        return pd.DataFrame(whole["data"], whole.get("index"), whole["columns"])
    lists = [value for value in whole.values() if isinstance(value, list) and value]
    if len(records := [each for each in lists if isinstance(each[0], dict)]) == 1:
        return _of_items(records[0])
    is_column = name is not None and name.casefold() in map(str.casefold, whole)
    sizes = {len(value) if isinstance(value, list | dict) else None for value in whole.values()}
    # Without a column name, the keys are fields if there are fewer keys than values per key.
    if len(sizes) == 1 and (size := sizes.pop()) and (is_column or size > len(whole)):
        return pd.DataFrame(whole)
    return _of_items([whole]) if is_column else _of_items([*whole.values()], [*whole])
