"""Lists of tokens as programs print them into a cell, such as ``['a', 'b']``."""

import ast
import contextlib
import json
import re
from collections.abc import Sequence

from tmr2.io._file import File

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = rf"u?(?:{_QUOTED})|np\.str_\((?:{_QUOTED})\)"
# Of Python, JSON and R, or of NumPy, which has no commas.
_LIST = re.compile(rf"(?:\[|c?\()\s*+(?:(?:{_TOKEN})[,\s]*+)*+[\])]|character\(0\)", re.DOTALL)
_WITHOUT_QUOTES = re.compile(r"\[[^\[\]]*\]")  # Spark's


def token_lists(file: File, texts: Sequence[str]) -> list[list[str]] | None:
    """``None`` for ordinary texts, even if a few of them look like lists."""
    filled = [text for text in map(str.strip, texts) if text not in ("", "[]")]
    sample = filled[:: len(filled) // 100 + 1]
    if 2 * sum(_LIST.fullmatch(text) is not None for text in sample) > len(sample):
        return [_tokens(file, text.strip(), row) for row, text in enumerate(texts, 1)]
    if filled and all(map(_WITHOUT_QUOTES.fullmatch, filled)):
        return [re.findall(r"[^,\s][^,]*", text.strip()[1:-1]) for text in texts]
    return None


def _tokens(file: File, text: str, row: int) -> list[str]:
    if _LIST.fullmatch(text):
        with contextlib.suppress(SyntaxError, ValueError):
            return list(map(_unquoted, re.findall(_QUOTED, text, re.DOTALL)))
    elif re.fullmatch(r"[^\s\[(]*", text):  # R writes a list of one token as that token
        return text.split()
    raise file.error(
        f"holds lists of tokens, but that of document {row:,} is cut short or damaged. Excel cuts "
        "a cell at 32,767 characters, and NumPy leaves out the middle of a long array."
    )


def _unquoted(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    with contextlib.suppress(ValueError):
        return str(json.loads(token))
    return str(ast.literal_eval(token))
