"""Loads a saved model of unknown class."""

import re
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

import tomotopy as tp

from ..._errors import InputError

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


def load(path: Path) -> Any:
    name = f"{_class_name(path.read_bytes())}Model"
    # A damaged file, or the wrong class, ends the process, so another one tries first.
    trial = f"import sys, tomotopy; tomotopy.{name}.load(sys.argv[1])"
    if subprocess.run([sys.executable, "-P", "-c", trial, path], capture_output=True).returncode:
        raise InputError(f"{path}: tomotopy cannot load this {name}. Is the file truncated?")
    return getattr(tp, name).load(str(path))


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
