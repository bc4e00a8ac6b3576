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
    # Of a model with a Φ for each slice: its terms, α, and the Φ of each unseen document.
    slices: tuple | None = None
    n_groups: int = 0  # if those slices are groups, and not times
    snapshot: Callable = pickle.dumps
    reload: Callable = lambda model, path: pickle.loads(pickle.dumps(model))
