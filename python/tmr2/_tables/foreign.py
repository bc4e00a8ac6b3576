"""Recognise the containers of other libraries, without importing those libraries."""

import sys
from typing import TYPE_CHECKING, Any, TypeGuard, cast

from tmr2._base.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_FRAME_LIBRARIES = {"polars", "pyarrow", "modin", "cudf", "narwhals"}


def is_dataframe(value: object) -> TypeGuard["DataFrame"]:
    """Return whether this is a pandas DataFrame, without importing pandas."""
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def is_frame(value: Any) -> bool:
    """Return whether this is a table of pandas, polars, pyarrow, xarray or a similar library."""
    is_foreign = bool(_libraries(value) & {*_FRAME_LIBRARIES, "xarray"})
    return is_dataframe(value) or (is_foreign and len(getattr(value, "shape", ())) == 2)


def as_frame(value: Any) -> "DataFrame":
    """Convert any table that `is_frame` accepts to pandas."""
    if is_dataframe(table := cast(object, value)):
        return table
    import narwhals as nw
    import pandas as pd

    if "narwhals" in _libraries(value):
        return as_frame(value.to_native())
    if hasattr(value, "to_pandas") and "polars" not in _libraries(value):
        return cast("DataFrame", value.to_pandas())  # this restores a pandas index
    # polars's own conversion needs pyarrow.
    columns = nw.from_native(value, eager_only=True).iter_columns()
    arrays = {column.name: column.to_numpy() for column in columns}
    return pd.DataFrame({name: list(a) if a.ndim > 1 else a for name, a in arrays.items()})


def is_series(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "Series", ()))


def is_dask(value: object) -> bool:
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(value))


def is_spark(value: object) -> bool:
    """Return whether this is a DataFrame of Spark or Spark Connect."""
    return "pyspark" in _libraries(value) and hasattr(type(value), "mapInArrow")


def is_spark_row(value: object) -> bool:
    return "pyspark" in _libraries(value) and hasattr(value, "__fields__")


def is_pydata_sparse(value: object) -> bool:
    return "sparse" in _libraries(value) and hasattr(value, "fill_value")


def as_native(value: Any, name: str) -> Any:
    """Convert a pydata sparse matrix to SciPy, and another library's column to a list.

    Other values are returned unchanged.
    """
    if "narwhals" in _libraries(value):
        return as_native(value.to_native(), name)
    if is_pydata_sparse(value):
        if value.ndim != 2:
            return value.todense()
        return value.todense() if value.fill_value else value.asformat("coo").to_scipy_sparse()
    if "xarray" in _libraries(value) and value.ndim == 1:
        return value.to_pandas() if value.indexes else value.to_numpy()
    if not _libraries(value) & _FRAME_LIBRARIES or is_frame(value):
        return value
    if hasattr(value, "collect"):
        raise InputError(f"{name} is a lazy table. Call .collect() on it.")
    listing = getattr(value, "to_pylist", None) or getattr(value, "to_list", None)
    return listing() if listing else value


def is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, float) and value != value


def _libraries(value: object) -> set[str]:
    return {cls.__module__.partition(".")[0] for cls in type(value).__mro__}
