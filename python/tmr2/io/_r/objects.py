"""Find the objects in an .rds or .RData file, however they are nested in lists or a workspace."""

import contextlib
import dataclasses
import re
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from tmr2._tables.arrays import Numbers
from tmr2._tables.labels import Labels
from tmr2.io._file import File
from tmr2.io._r.serialized import INTEGER_NA, Node, String, Type, parse

# This matches the binary or ASCII header, with the versions of the format and of R.
_START = re.compile(
    rb"(?P<workspace>RD[XA][23]\r?\n)?"
    rb"(?P<object>X\n\0\0\0[\x02\x03]|A\r?\n[23]\r?\n(\d{6}\r?\n){2})"
)
_SUFFIXES = (".rds", ".rdata", ".rda")
_ZSTD = b"\x28\xb5\x2f\xfd"
_NUMBERS = Type.INTEGER, Type.DOUBLE, Type.LOGICAL
# A model or a corpus is searched for down to this depth of nested lists.
_MOST_DEPTH = 6

# Objects keyed by their R expression, such as "fits$k3" or "fits[[2]]".
ByPath: TypeAlias = dict[str, "RObject"]


def is_of_r(head: bytes, suffix: str) -> bool:
    return bool(_START.match(head)) or (head.startswith(_ZSTD) and suffix.lower() in _SUFFIXES)


@dataclasses.dataclass(frozen=True)
class RObject:
    """An R object. A missing part is NULL, which is falsy.

    Asking for the wrong type raises ``ValueError``.
    """

    node: Node
    file: File
    native_encoding: str

    def __bool__(self) -> bool:
        return self.type not in (Type.NULL, Type.SYMBOL)  # an S4 slot holds NULL as a symbol

    def __getitem__(self, name: str) -> "RObject":
        """Return the element of a list, or the slot of an S4 object."""
        if self.type != Type.LIST:
            return self.attribute(name)
        return self._of(self.node.value[self.names.index(name)] if name in self.names else Node())

    @property
    def type(self) -> Type:
        return self.node.type

    @property
    def names(self) -> Labels:
        return self.attribute("names").strings() or ()

    @property
    def classes(self) -> Labels:
        return self.attribute("class").strings() or ()

    @property
    def kind(self) -> str:
        """A description of this object, for messages."""
        plain = "matrix" if self.attribute("dim") else "list" if self.type == Type.LIST else "value"
        return f"an object of class {self.classes[0]!r}" if self.classes else f"a plain {plain}"

    def attribute(self, name: str) -> "RObject":
        return self._of(self.node.attributes.get(name) or Node())

    def elements(self) -> list["RObject"]:
        self._require("a list", Type.LIST)
        return list(map(self._of, self.node.value))

    def numbers(self) -> Numbers:
        """Return the values as an array of their shape, with NaN for NA."""
        self._require("numbers", *_NUMBERS)
        if isinstance(values := self.node.value, range):
            self.file.require_room(16.0 * len(values), "a sequence of numbers")
            values = np.arange(values.start, values.stop, values.step)
        values = values.astype(values.dtype.newbyteorder("="))
        if values.dtype.kind == "i" and (is_missing := values == INTEGER_NA).any():
            values = np.where(is_missing, np.nan, values)
        shape = self.attribute("dim")
        return np.reshape(values, list(map(int, shape.node.value)) if shape else -1, order="F")

    def strings(self) -> Labels | None:
        if not self:
            return None
        if self.type == Type.STRINGS:
            return tuple(map(self._text, self._strings()))
        levels, codes = self.attribute("levels").strings(), self.numbers().tolist()
        return tuple(
            "NA" if code != code else levels[int(code) - 1] if levels else f"{code:.15g}"
            for code in codes
        )

    def is_missing(self) -> NDArray[np.bool_]:
        if self.type == Type.STRINGS:
            return np.array([content is None for content, _ in self._strings()], bool)
        return np.asarray(np.isnan(self.numbers()))

    def _of(self, node: Node) -> "RObject":
        return dataclasses.replace(self, node=node)

    def _strings(self) -> Iterable[String]:
        self.file.require_room(80.0 * len(strings := self.node.value), "a vector of strings")
        return cast(Iterable[String], strings)

    def _text(self, string: String) -> str:
        content, encoding = string
        return "NA" if content is None else content.decode(encoding or self.native_encoding)

    def _require(self, what: str, *types: Type) -> None:
        if self.type not in types:
            raise ValueError(f"a part that should be {what} is {'not' if self else 'missing'}")


@contextlib.contextmanager
def reading(file: File) -> Iterator[RObject]:
    """Yield a file's only object, or its workspace as a list. Any error is reported as damage."""
    with file.parsing("a valid R file"):
        try:
            yield _parse(file)
        except UnicodeDecodeError as error:
            raise file.error(
                f"is damaged, or has a string that is not in {error.encoding}. If so, name its "
                "encoding with encoding= or --encoding."
            ) from error


def by_depth(root: RObject, is_whole: Callable[[RObject], bool]) -> Iterator[ByPath]:
    """Yield the objects level by level. A list for which ``is_whole`` is true is not entered."""
    level = {"": root}
    for _ in range(_MOST_DEPTH):
        yield level
        bundles = {p: o for p, o in level.items() if o.type == Type.LIST and not is_whole(o)}
        level = {path: part for pair in bundles.items() for path, part in _parts_of(*pair)}


def find(
    root: RObject,
    name: str | None,
    what: str,
    suits: Callable[[RObject], bool],
    is_whole: Callable[[RObject], bool],
    prefer: Callable[[ByPath], ByPath] = lambda candidates: candidates,
) -> RObject:
    """Find the named object or, without a name, the outermost suitable one, or else the root."""
    for level in by_depth(root, is_whole):
        if name is None:
            candidates = prefer({path: part for path, part in level.items() if suits(part)})
        else:
            candidates = {path: part for path, part in level.items() if _is_named(path, str(name))}
        if len(candidates) > 1:
            listed = ", ".join(list(candidates)[:20])
            raise root.file.error(
                f"holds more than one {what}: {listed}. Choose one with name=, or a model on the "
                "command line with --name."
            )
        if candidates:
            return next(iter(candidates.values()))
    if root.type == Type.LIST and not is_whole(root) and (name is not None or not root.classes):
        wanted = what if name is None else f"object named {name!r}"
        raise root.file.error(f"holds no {wanted}, only {reprlib.repr(list(root.names))}.")
    if name is not None:
        raise root.file.error("holds one object, which has no name. Leave out name=.")
    return root


def last_name(path: str) -> str:
    """Return the last part of a path, such as "k3" of "fits$k3", or "2" of "fits[[2]]"."""
    return re.split(r"\$|\[\[", path)[-1].removesuffix("]]")


def _is_named(path: str, name: str) -> bool:
    return bool(path) and name in (path, last_name(path))


def _parts_of(path: str, bundle: RObject) -> Iterator[tuple[str, RObject]]:
    names = bundle.names
    uses = Counter(names)
    for at, part in enumerate(bundle.elements()):
        is_named = names and names[at] and uses[names[at]] == 1
        yield f"{path}${names[at]}".removeprefix("$") if is_named else f"{path}[[{at + 1}]]", part


def _parse(file: File) -> RObject:
    if file.is_folder:
        raise file.error("is a folder. Name a file in it.")
    if file.content.startswith(_ZSTD):
        raise file.error('is compressed with zstd. In R, save it with compress = "gzip" or "xz".')
    if not (start := _START.match(file.content)):
        raise file.error("is damaged, or was not written by R's saveRDS or save.")
    node, declared = parse(file.content, start.start("object"))
    if start["workspace"]:
        names = Node(Type.STRINGS, [tag.value for tag, _ in node.value or ()])
        node = Node(Type.LIST, [part for _, part in node.value or ()], {"names": names})
    # In the C locale, R declares ASCII but writes the bytes that it was given.
    declared = None if declared in ("ANSI_X3.4-1968", "US-ASCII") else declared
    return RObject(node, file, file.encoding or declared or "utf-8")
