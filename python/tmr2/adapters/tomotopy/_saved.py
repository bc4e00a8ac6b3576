"""Load a saved tomotopy model of unknown class."""

import re
import struct
import subprocess
import sys
from pathlib import Path

import tomotopy as tp

from tmr2._base.errors import InputError

# A file begins with one of these tags. The other classes write their parent's tag.
_TAGS = {
    b"CTM": "CT",
    b"DMR": "DMR",
    b"DTM": "DT",
    b"hLDA": "HLDA",
    b"LLDA": "LLDA",
    b"PLDA": "PLDA",
    b"PTM": "PT",
    b"SLDA": "SLDA",
}
# This matches the name of a field, and the first bytes of its value.
_FIELD = re.compile(rb"TPTK.{20}(\w+)\0(?=(.{0,8}))", re.DOTALL)
# The trial load opens no pickle, because only the real load is checked for untrusted names.
_TRIAL = "import pickle, sys, tomotopy; pickle.loads = len; tomotopy."


def load(path: Path) -> object:
    content = path.read_bytes()
    name = f"{_class_name(content)}Model"
    if not (_ends_properly(content) and _loads_elsewhere(name, path, len(content))):
        raise InputError(f"{path}: tomotopy cannot load this {name}. Is the file truncated?")
    return getattr(tp, name).load(str(path))


def _ends_properly(content: bytes) -> bool:
    """Return whether the last field is complete and has no successor, according to its header."""
    start = content.rfind(b"TPTK")
    size, _, n_to_follow = struct.unpack("<QII", content[start + 8 : start + 24].ljust(16, b"\xff"))
    return bool(n_to_follow == 0 and start + 8 + size <= len(content))


def _loads_elsewhere(name: str, path: Path, n_bytes: int) -> bool:
    """Return whether a subprocess can load the file. A damaged file would crash or hang us."""
    trial = f"{_TRIAL}{name}.load(sys.argv[1])"
    command = [sys.executable, "-P", "-c", trial, str(path)]
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=20 + n_bytes / 1e6)
    except subprocess.SubprocessError:
        return False
    return True


def _class_name(content: bytes) -> str:
    fields = {name: value.ljust(8, b"\0") for name, value in _FIELD.findall(content)}
    if b"degreeByF" in fields:
        return "GDMR"
    if name := _TAGS.get(content[:8].partition(b"\0")[0]):
        return name
    if b"KL" in fields:
        return "MGLDA"
    if b"K2" in fields and b"subAlphas" in fields:
        # HPA's prior has one more column than there are subtopics.
        n_columns = struct.unpack("<II", fields[b"subAlphas"])[1]
        return "PA" if n_columns == int.from_bytes(fields[b"K2"][:2], "little") else "HPA"
    return "HDP" if b"gamma" in fields else "LDA"
