"""The settings that a sweep tries, and the candidate for each combination of their values."""

import dataclasses
import itertools
import reprlib
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from tmr2._base.arguments import whole_number
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._models.candidate import Candidate
from tmr2._report.text import N_TOPICS
from tmr2._selection.candidates import by_function

if TYPE_CHECKING:
    from pandas import Index

# Each combination costs a fit, and their number multiplies quickly.
_MOST_COMBINATIONS = 10_000
_BY_HAND = "pass a function train(value, documents, seed)"


class Grid(NamedTuple):
    """The values to try. A row is named by its value or, with several settings, by a tuple."""

    # Maps each setting to its values by name. A list is not hashable, so it is named by a tuple.
    values: Mapping[str, dict[Any, Any]]

    @classmethod
    def of(cls, given: Any) -> Self:
        given = given if isinstance(given, Mapping) else {N_TOPICS: given}
        if not given or not all(isinstance(setting, str) for setting in given):
            raise InputError(
                f'a sweep needs the names of settings, as in {{"alpha": [0.1, 1]}}, not '
                f"{reprlib.repr(given)}."
            )
        values = {setting: _distinct_values(setting, given[setting]) for setting in given}
        if (size := np.prod([float(len(each)) for each in values.values()])) > _MOST_COMBINATIONS:
            raise InputError(
                f"the grid has {size:,.0f} combinations, and the limit is {_MOST_COMBINATIONS:,}."
            )
        return cls(values)

    @property
    def setting(self) -> str | tuple[str, ...]:
        first, *others = self.values
        return (first, *others) if others else first

    @property
    def rows(self) -> list[Hashable]:
        combinations = itertools.product(*self.values.values())
        return [each if len(each) > 1 else each[0] for each in combinations]

    def settings_of(self, row: Any) -> dict[str, Any]:
        return dict(zip(self.values, row if len(self.values) > 1 else [row], strict=True))

    def value_of(self, row: Hashable) -> Any:
        """Return a row in its public form: its value or, with several settings, a dict."""
        return self.settings_of(row) if len(self.values) > 1 else row

    def arguments(self, row: Hashable) -> dict[str, Any]:
        """Return a row's values in their original types, which a toolkit may require."""
        return {setting: self.values[setting][v] for setting, v in self.settings_of(row).items()}

    def bound(self, train: Callable[..., Any], row: Hashable) -> Callable[..., Any]:
        """Bind a row's ``value`` to the user's function."""
        arguments = self.arguments(row)
        return partial(train, arguments if len(arguments) > 1 else arguments.popitem()[1])

    def to_index(self) -> "Index":
        import pandas as pd

        levels: list[Index] = []
        for setting, values in self.values.items():
            # Keep mixed types unchanged: None is not NaN, and scikit-learn treats 1 and 1.0
            # differently.
            dtype: Any = object if len(set(map(type, values))) > 1 else None
            levels.append(pd.Index(list(values), dtype=dtype, name=setting, tupleize_cols=False))
        if len(levels) == 1:
            return levels[0]
        index: Index = pd.MultiIndex.from_product(levels)
        return index

    def candidates(self, model: Any, base: Candidate, run: Run) -> list[Candidate]:
        """Make a candidate for each row by varying ``base``, the user's model or function."""
        if not base.is_template:
            fits = (partial(by_function, self.bound(model, row)) for row in self.rows)
            pairs = zip(self.rows, fits, strict=True)
            return [dataclasses.replace(base, name=row, fit=fit) for row, fit in pairs]
        full_names = self._full_names(type(model).__name__, base)
        following = [prior for prior in base.follow_size if prior not in full_names.values()]
        if base.size in full_names.values() and following:
            run.notes.add("default-priors", priors=" and ".join(following))
        changes = ({full_names[s]: v for s, v in self.arguments(r).items()} for r in self.rows)
        return list(map(base.changed, self.rows, changes))

    def _full_names(self, model_name: str, base: Candidate) -> dict[str, str]:
        if base.clustering:
            raise InputError(
                f"this {model_name} is evaluated with its labels kept, so it has no setting to "
                "vary. A BERTopic is refitted if you pass embeddings=. For any other clustering, "
                f"{_BY_HAND}."
            )
        names: dict[str, str] = {}
        for setting in self.values:
            is_size = setting == N_TOPICS or (setting == "k" and "k" not in base.settings)
            if (name := base.size if is_size else base.setting_for(setting)) is None:
                raise InputError(
                    f"this {model_name} has no setting for its number of topics. Vary another "
                    f'setting, as in {{"eta": [0.01, 0.1]}}, or {_BY_HAND}. Its settings are '
                    f"{', '.join(base.settings)}."
                )
            if name in names.values():
                raise InputError(f"the grid names the setting {name} twice. Leave out {setting!r}.")
            names[setting] = name
        return names


def _distinct_values(setting: str, values: Any) -> dict[Any, Any]:
    is_listed = np.iterable(values) and not isinstance(values, str | bytes | Mapping)
    if not (is_listed and getattr(values, "ndim", 1) == 1 and (listed := list(values))):
        what = "numbers of topics" if setting == N_TOPICS else "the values to try"
        raise InputError(f"{setting} must list {what}, not {reprlib.repr(values)}.")
    if setting == N_TOPICS:
        return {k: k for k in sorted({whole_number(setting, k) for k in listed})}
    distinct: dict[Hashable, Any] = {}
    for value in (each.item() if isinstance(each, np.generic) else each for each in listed):
        name = _name_of(value)
        if not isinstance(name, Hashable):
            raise InputError(
                f"{reprlib.repr(value)} cannot name a row of the table. Give each value of "
                f"{setting} a name, and {_BY_HAND} that looks it up."
            )
        # To scikit-learn, max_df=1 and max_df=1.0 mean opposite things.
        if type(twin := distinct.setdefault(name, value)) is not type(value):
            raise InputError(
                f"{twin!r} and {value!r} are equal, so they would name the same row. Try them in "
                "two separate sweeps."
            )
    return distinct


def _name_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _name_of(value.tolist())
    if not isinstance(value, list):
        return value
    names = tuple(map(_name_of, value))
    return names if all(isinstance(name, Hashable) for name in names) else value
