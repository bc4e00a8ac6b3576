import dataclasses
import pickle
from collections.abc import Callable
from typing import Any


@dataclasses.dataclass
class Reading:
    """A corpus, its dense counts, and the word probabilities that the toolkit gives it."""

    corpus: Any
    counts: Any
    predicted: Any
    options: dict = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Specimen:
    model: Any
    training: Reading
    unseen: Reading
    kind: str = "inferred"
    tolerance: float = 1e-9
    reload_tolerance: float = 0
    is_time_sliced: bool = False
    snapshot: Callable = pickle.dumps
    reload: Callable = lambda model, path: pickle.loads(pickle.dumps(model))
