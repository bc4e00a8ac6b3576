"""The objects in an .rds or .RData file.

They are taken from rdata's parse tree. Its own conversion drops classes, and loses list elements
that share a name.
"""

import contextlib
import dataclasses
import re
import reprlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tmr2._base.extras import extra
from tmr2._data.arrays import Numbers
from tmr2._data.labels import Labels
from tmr2.io._file import File

# Binary or ASCII, each with the versions of the format and of R.
_START = re.compile(
    rb"(?P<workspace>RD[XA][23]\r?\n)?(X\n\0\0\0[\x02\x03]|A\r?\n[23]\r?\n(\d{6}\r?\n){2})"
)
_SUFFIXES = (".rds", ".rdata", ".rda")
_ZSTD = b"\x28\xb5\x2f\xfd"
# The flags by which R marks a string's encoding.
_ENCODINGS = {1 << 2: "windows-1252", 1 << 3: "utf-8"}
_SAVE_IT_ALONE = "In R, save the one object with saveRDS"


def is_of_r(head: bytes, suffix: str) -> bool:
    return bool(_START.match(head)) or (head.startswith(_ZSTD) and suffix.lower() in _SUFFIXES)


@dataclasses.dataclass(frozen=True)
class RObject:
    """What is absent is NULL, which is false. Asking for the wrong type raises ``ValueError``."""

    node: Any
    native_encoding: str

    def __bool__(self) -> bool:
        return self.type not in ("NIL", "NILVALUE", "SYM")  # an S4 slot holds NULL as a symbol

    def __getitem__(self, name: str) -> "RObject":
        """The element of a list, or the slot of an S4 object."""
        if self.type != "VEC":
            return self.attribute(name)
        names = self.attribute("names").strings() or ()
        return self._of(self.node.value[names.index(name)] if name in names else None)

    @property
    def type(self) -> str:
        return "NIL" if self.node is None else str(self.node.info.type.name)

    @property
    def classes(self) -> Labels:
        return self.attribute("class").strings() or ()

    @property
    def kind(self) -> str:
        """As a message calls it."""
        plain = "matrix" if self.attribute("dim") else "list" if self.type == "VEC" else "value"
        return f"an object of class {self.classes[0]!r}" if self.classes else f"a plain {plain}"

    def attribute(self, name: str) -> "RObject":
        tagged = self._of(self.node.attributes).tagged() if self else ()
        return next((value for tag, value in tagged if tag == name), self._of(None))

    def tagged(self) -> Iterator[tuple[str, "RObject"]]:
        """The elements of a pairlist."""
        rest = self
        while rest.type == "LIST":
            first, others = rest.node.value
            yield self._text(self._of(rest.node.tag).node.value), self._of(first)
            rest = self._of(others)

    def elements(self) -> list["RObject"]:
        self._require("a list", "VEC")
        return [self._of(node) for node in self.node.value]

    def numbers(self) -> Numbers:
        """In their shape. NA is NaN."""
        self._require("numbers", "INT", "REAL", "LGL")
        values = self.node.value
        values = np.where(values.mask, np.nan, values) if np.ma.is_masked(values) else values
        shape = self.attribute("dim")
        return np.reshape(values, shape.node.value.tolist() if shape else -1, order="F")

    def strings(self) -> Labels | None:
        if not self:
            return None
        if self.type != "STR":
            levels, codes = self.attribute("levels").strings(), self.numbers().tolist()
            return tuple(levels[code - 1] if levels else f"{code:.15g}" for code in codes)
        return tuple(map(self._text, self.node.value))

    def _of(self, node: Any) -> "RObject":
        return RObject(getattr(node, "referenced_object", None) or node, self.native_encoding)

    def _text(self, node: Any) -> str:
        marked = (name for flag, name in _ENCODINGS.items() if node.info.gp & flag)
        return "NA" if node.value is None else node.value.decode(next(marked, self.native_encoding))

    def _require(self, what: str, *types: str) -> None:
        if self.type not in types:
            raise ValueError(f"a part that should be {what} is {'not' if self else 'missing'}")


@contextlib.contextmanager
def reading(file: File) -> Iterator[None]:
    """Around all use of its objects, any of which may be other than it should."""
    with file.parsing("a sound R file"):
        try:
            yield
        except UnicodeDecodeError as error:
            raise file.error(
                f"is damaged, or has a string that is not in {error.encoding}. If so, name its "
                "encoding with encoding= or --encoding."
            ) from error


def find(file: File, name: str | None, what: str, suits: Callable[[RObject], bool]) -> RObject:
    """The one object of an .rds file. Of a workspace, the one so named, or the one that suits."""
    root, is_workspace = _parse(file)
    if not is_workspace:
        if name is not None:
            raise file.error("holds one object, which has no name. Leave out name=.")
        return root
    objects = dict(root.tagged())
    names = [key for key in objects if (suits(objects[key]) if name is None else key == name)]
    if len(names) > 1:
        raise file.error(
            f"holds more than one {what}: {', '.join(names)}. Choose one with name=. "
            f"{_SAVE_IT_ALONE} for the command line."
        )
    if not names:
        wanted = what if name is None else f"object named {name!r}"
        raise file.error(f"holds no {wanted}, only {reprlib.repr(list(objects))}.")
    return objects[names[0]]


def _parse(file: File) -> tuple[RObject, bool]:
    with extra("r"):
        from rdata.parser import parse_data

    if file.content.startswith(_ZSTD):
        raise file.error('is packed with zstd. In R, save it with compress = "gzip" or "xz".')
    if not (start := _START.match(file.content)):
        raise file.error("is damaged, or was not written by R's saveRDS or save.")
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            found = parse_data(file.content)
    except (NotImplementedError, RecursionError) as error:
        raise file.error(
            f"is damaged, or holds something that rdata cannot read ({error}). {_SAVE_IT_ALONE}, "
            "without any raw vector or environment."
        ) from error
    # Under the C locale, R declares ASCII and passes on the bytes that it was given.
    declared = found.extra.encoding not in (None, "ANSI_X3.4-1968", "US-ASCII")
    encoding = file.encoding or (found.extra.encoding if declared else None) or "utf-8"
    return RObject(found.object, encoding), bool(start["workspace"])
