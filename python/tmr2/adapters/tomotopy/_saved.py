"""Loads a saved model of unknown class."""

import re
import struct
import subprocess
import sys
from pathlib import Path

import tomotopy as tp

from tmr2._base.errors import InputError

# A file begins with one of these tags; the other classes write their parent's.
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
# The name of a field, and the first bytes of its value.
_FIELD = re.compile(rb"TPTK.{20}(\w+)\0(?=(.{0,8}))", re.DOTALL)
# The trial opens no pickle, since only the real load is watched for what that names.
_TRIAL = "import pickle, sys, tomotopy; pickle.loads = len; tomotopy."


def load(path: Path) -> object:
    content = path.read_bytes()
    name = f"{_class_name(content)}Model"
    if not (_ends_properly(content) and _loads_elsewhere(name, path, len(content))):
        raise InputError(f"{path}: tomotopy cannot load this {name}. Is the file truncated?")
    return getattr(tp, name).load(str(path))


def _ends_properly(content: bytes) -> bool:
    """Whether the last field is whole and the last of its group, as its header tells."""
    start = content.rfind(b"TPTK")
    size, _, n_to_follow = struct.unpack("<QII", content[start + 8 : start + 24].ljust(16, b"\xff"))
    return bool(n_to_follow == 0 and start + 8 + size <= len(content))


def _loads_elsewhere(name: str, path: Path, n_bytes: int) -> bool:
    """Whether another process can load the file. A damaged one would end or hang this one."""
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
