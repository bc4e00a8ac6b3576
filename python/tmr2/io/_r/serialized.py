"""Parse R's serialization format, binary or ASCII, into a tree of vectors with attributes.

A model's call or formula often contains functions, byte code and environments. They are parsed only
to find where they end. Nothing is evaluated.
"""

import dataclasses
import enum
import functools
import io
import re
from collections.abc import Generator, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

INTEGER_NA = -(2**31)


class Type(enum.IntEnum):
    """R's type codes. The codes from 238 up occur only in files."""

    NULL = 0
    SYMBOL = 1
    PAIRLIST = 2
    CLOSURE = 3
    ENVIRONMENT = 4
    PROMISE = 5
    CALL = 6
    SPECIAL = 7
    BUILTIN = 8
    CHARACTERS = 9
    LOGICAL = 10
    INTEGER = 13
    DOUBLE = 14
    COMPLEX = 15
    STRINGS = 16
    DOTS = 17
    LIST = 19
    EXPRESSIONS = 20
    BYTE_CODE = 21
    EXTERNAL_POINTER = 22
    WEAK_REFERENCE = 23
    RAW = 24
    S4 = 25
    ALTREP = 238
    PAIRLIST_WITH_ATTRIBUTES = 239
    CALL_WITH_ATTRIBUTES = 240
    BASE_ENVIRONMENT = 241
    EMPTY_ENVIRONMENT = 242
    REPEAT_OF_CONSTANT = 243
    REPEATED_CONSTANT = 244
    PERSISTENT = 247
    PACKAGE = 248
    NAMESPACE = 249
    BASE_NAMESPACE = 250
    MISSING_ARGUMENT = 251
    UNBOUND_VALUE = 252
    GLOBAL_ENVIRONMENT = 253
    NIL = 254
    REFERENCE = 255


_WITHOUT_CONTENT = {
    *(Type.NIL, Type.MISSING_ARGUMENT, Type.UNBOUND_VALUE, Type.BASE_NAMESPACE),
    *(Type.BASE_ENVIRONMENT, Type.EMPTY_ENVIRONMENT, Type.GLOBAL_ENVIRONMENT),
}
_LINKED = {Type.PAIRLIST, Type.CALL, Type.CLOSURE, Type.PROMISE, Type.DOTS}
_CELLS_WITH_ATTRIBUTES = {Type.PAIRLIST_WITH_ATTRIBUTES, Type.CALL_WITH_ATTRIBUTES}
_CELLS = {Type.PAIRLIST, Type.CALL, Type.REPEATED_CONSTANT, *_CELLS_WITH_ATTRIBUTES}
_HAS_ATTRIBUTES, _HAS_TAG = 1 << 9, 1 << 10
# The flags by which R marks a string's encoding.
_ENCODINGS = {1 << 14: "windows-1252", 1 << 15: "utf-8"}
_MOST_DEPTH = 100_000

# A string's bytes, or None for NA, and its encoding if it is marked.
String: TypeAlias = tuple[bytes | None, str | None]


@dataclasses.dataclass
class Node:
    type: Type = Type.NULL
    # Numbers, a `range` for 1:n, strings, a list's nodes, or a pairlist's (tag, node) pairs.
    value: Any = None
    attributes: dict[str, "Node"] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class DeferredStrings:
    """The result of ``as.character(numbers)``, which R formats only when it is used."""

    numbers: Node
    penalty: int  # R's option `scipen`, the penalty on scientific notation

    def __len__(self) -> int:
        return len(self.numbers.value)

    def __iter__(self) -> Iterator[String]:
        for number in self.numbers.value:
            is_integer = self.numbers.type == Type.INTEGER
            if number == INTEGER_NA if is_integer else np.isnan(number):
                yield None, None
            else:
                yield (str(number) if is_integer else self._spelt(number)).encode(), "utf-8"

    def _spelt(self, number: float) -> str:
        rounded = float(f"{number:.15g}")
        fixed = np.format_float_positional(rounded, trim="-")
        scientific = np.format_float_scientific(rounded, trim="-")
        return fixed if len(fixed) <= len(scientific) + self.penalty else scientific


# A step yields a step for each part that it needs, and receives that part. So deep nesting needs no
# recursion.
_Step: TypeAlias = Generator["_Step", Node, Node]


def parse(content: bytes, start: int) -> tuple[Node, str | None]:
    """Parse the object at ``start``. Also return the encoding that the file declares, if any."""
    source = (_Binary if content[start : start + 1] == b"X" else _Ascii)(content, start)
    version, _, _ = source.integers(3)
    encoding = source.string(source.integer()).decode() if version == 3 else None
    steps, node = [_Parser(source).item()], None
    while steps:
        try:
            steps.append(steps[-1].send(node))  # type: ignore[arg-type]
            node = None
        except StopIteration as finished:
            steps.pop()
            node = finished.value
        if len(steps) > _MOST_DEPTH:
            raise ValueError("it is nested too deeply")
    if not (node and source.has_ended()):
        raise ValueError("it has data after its end")
    return node, encoding


class _Binary:
    def __init__(self, content: bytes, start: int) -> None:
        self._content, self._at = memoryview(content), start + len(b"X\n")

    def has_ended(self) -> bool:
        return self._at == len(self._content)

    def integer(self) -> int:
        return int.from_bytes(self._take(4), signed=True)

    def integers(self, n: int) -> NDArray[Any]:
        return np.frombuffer(self._take(4 * n), ">i4")

    def doubles(self, n: int) -> NDArray[Any]:
        return np.frombuffer(self._take(8 * n), ">f8")

    def string(self, n_bytes: int) -> bytes:
        return bytes(self._take(n_bytes))

    def skip_raw(self, n_bytes: int) -> None:
        self._take(n_bytes)

    def _take(self, n_bytes: int) -> memoryview:
        start, self._at = self._at, self._at + n_bytes
        if not start <= self._at <= len(self._content):
            raise ValueError("it ends too early")
        return self._content[start : self._at]


class _Ascii:
    """The ASCII form of the format, which has one value per line."""

    def __init__(self, content: bytes, start: int) -> None:
        self._lines = io.BytesIO(content)
        self._lines.seek(start)
        self._line()

    def has_ended(self) -> bool:
        return not self._lines.read().strip()

    def integer(self) -> int:
        return INTEGER_NA if (line := self._line()) == b"NA" else int(line)

    def integers(self, n: int) -> NDArray[Any]:
        return np.array([self.integer() for _ in range(n)], np.int32)

    def doubles(self, n: int) -> NDArray[Any]:
        return np.array([float(self._line().replace(b"NA", b"nan")) for _ in range(n)])

    def string(self, n_bytes: int) -> bytes:
        escaped = re.sub(rb"\\(.)", lambda m: b"?" if m[1] == b"?" else m[0], self._line())
        if len(content := escaped.decode("unicode_escape").encode("latin-1")) != n_bytes:
            raise ValueError("a string does not have its declared length")
        return content

    def skip_raw(self, n_bytes: int) -> None:
        for _ in range(n_bytes):
            self._line()

    def _line(self) -> bytes:
        if not (line := self._lines.readline()).endswith(b"\n"):
            raise ValueError("it ends too early")
        return line.rstrip(b"\r\n")


class _Parser:
    def __init__(self, source: _Binary | _Ascii) -> None:
        self._source = source
        # Later items may refer to these by number. Only the symbols matter here.
        self._seen: list[Node] = []

    def item(self, flags: int | None = None) -> _Step:
        source = self._source
        flags = source.integer() if flags is None else flags
        node = Node(_type_in(flags))
        if node.type in _WITHOUT_CONTENT:
            return Node()
        if node.type in _LINKED:
            return (yield self._pairlist(flags))
        match node.type:
            case Type.REFERENCE:
                return self._seen[(flags >> 8 or source.integer()) - 1]
            case Type.ALTREP:
                return (yield self._compact_vector())
            case Type.SYMBOL:
                node.value = self._string()
                self._seen.append(node)
            case Type.NAMESPACE | Type.PACKAGE | Type.PERSISTENT:
                self._strings(int(source.integers(2)[1]))
                self._seen.append(node)
            case Type.ENVIRONMENT:
                source.integer()  # whether it is locked
                self._seen.append(node)
                yield self._skip(4)  # its parent, frame, hash table and attributes
            case Type.EXTERNAL_POINTER | Type.WEAK_REFERENCE:
                self._seen.append(node)
                yield self._skip(2 if node.type == Type.EXTERNAL_POINTER else 0)
            case Type.LIST | Type.EXPRESSIONS:
                node.value = []
                for _ in range(self._length()):
                    node.value.append((yield self.item()))
            case Type.BYTE_CODE:
                source.integer()  # how many constants are repeated
                yield self._byte_code()
            case _:
                node.value = self._atoms(node.type)
        if flags & _HAS_ATTRIBUTES:
            node.attributes = _by_name((yield self.item()))
        return node

    def _atoms(self, kind: Type) -> object:
        source = self._source
        match kind:
            case Type.LOGICAL | Type.INTEGER:
                return source.integers(self._length())
            case Type.DOUBLE:
                return source.doubles(self._length())
            case Type.STRINGS:
                return self._strings(self._length())
            case Type.COMPLEX:
                source.doubles(2 * self._length())
            case Type.RAW:
                source.skip_raw(self._length())
            case Type.SPECIAL | Type.BUILTIN | Type.CHARACTERS:
                source.string(source.integer())
            case Type.S4:
                pass  # its slots are attributes
            case _:
                raise ValueError(f"it has a {kind.name} where none belongs")
        return None

    def _pairlist(self, flags: int) -> _Step:
        """Read a pairlist, a call or a function, all of which are linked lists."""
        node = Node(_type_in(flags), [])
        while flags & 0xFF in _LINKED:
            if flags & _HAS_ATTRIBUTES:
                yield self.item()
            tag = (yield self.item()) if flags & _HAS_TAG else Node()
            node.value.append((tag, (yield self.item())))
            flags = self._source.integer()
        if (last := (yield self.item(flags))).type != Type.NULL:
            node.value.append((Node(), last))
        return node

    def _compact_vector(self) -> _Step:
        """Read a vector in a compact form, such as 1:n stored by its ends."""
        info, state, attributes = (yield self.item()), (yield self.item()), (yield self.item())
        form, node = info.value[0][1].value[0], Node(Type.ALTREP)
        if form in (b"compact_intseq", b"compact_realseq"):
            length, first, step = map(int, state.value)
            node = Node(Type.INTEGER, range(first, first + length * step, step))
        elif form == b"deferred_string":
            (_, numbers), (_, penalty) = state.value
            node = Node(Type.STRINGS, DeferredStrings(numbers, int(penalty.value[0])))
        elif form.startswith(b"wrap_"):
            inner = state.value[0] if state.type == Type.LIST else state.value[0][1]
            node = Node(inner.type, inner.value)
        elif form.startswith(b"arrow::"):  # arrow saves the plain vector
            node = Node(state.type, state.value)
        node.attributes = _by_name(attributes)
        return node

    def _byte_code(self) -> _Step:
        yield self.item()
        for _ in range(self._source.integer()):
            kind = self._source.integer()
            yield self._byte_code() if kind == Type.BYTE_CODE else self._constant(kind)
        return Node()

    def _constant(self, kind: int) -> _Step:
        """Read a byte code constant, whose calls are written cell by cell to share parts."""
        source = self._source
        while kind in _CELLS:
            if kind == Type.REPEATED_CONSTANT:
                kind = int(source.integers(2)[1])
            yield self._skip(2 if kind in _CELLS_WITH_ATTRIBUTES else 1)  # the last is its tag
            yield self._constant(source.integer())
            kind = source.integer()
        if kind == Type.REPEAT_OF_CONSTANT:
            source.integer()
            return Node()
        return (yield self.item())

    def _skip(self, n_items: int) -> _Step:
        for _ in range(n_items):
            yield self.item()
        return Node()

    def _length(self) -> int:
        if (length := self._source.integer()) == -1:
            high, low = map(int, self._source.integers(2))
            length = high << 32 | low & 0xFFFFFFFF
        if length < 0:
            raise ValueError("a length is negative")
        return length

    def _strings(self, n: int) -> list[String]:
        return [self._string() for _ in range(n)]

    def _string(self) -> String:
        flags, n_bytes = self._source.integer(), self._source.integer()
        if flags & 0xFF != Type.CHARACTERS:
            raise ValueError("a string is missing")
        encoding = _ENCODINGS.get(flags & sum(_ENCODINGS))
        return None if n_bytes == -1 else self._source.string(n_bytes), encoding


@functools.lru_cache
def _type_in(flags: int) -> Type:
    return Type(flags & 0xFF)


def _by_name(pairlist: Node) -> dict[str, Node]:
    return {tag.value[0].decode("latin-1"): node for tag, node in pairlist.value or ()}
