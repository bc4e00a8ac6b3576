"""What a source hands to a metric."""

import dataclasses
from typing import Literal, TypeAlias

from tmr2._data.arrays import Floats
from tmr2._data.rows import Rows

Kind: TypeAlias = Literal["stored", "inferred", "heldout"]


@dataclasses.dataclass(frozen=True)
class Batch:
    """Documents with their Θ and Φ, ready for a kernel."""

    rows: Rows
    theta: Floats
    phi: Floats
    kind: Kind
    unknown_tokens: float = 0.0
