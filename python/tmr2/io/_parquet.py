"""Read a Parquet file, or the folder of parts that Spark and Dask write."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from tmr2._base.errors import extra
from tmr2._tables.labels import natural_key
from tmr2._tables.table import vector_columns
from tmr2.io._file import File

if TYPE_CHECKING:
    from pandas import DataFrame

# These subfolders show that the parts are not exactly the table.
_NOT_WHOLE = {
    "_temporary": "is still being written, or its writing failed.",
    "_delta_log": "is a Delta table, whose parts include deleted rows. Write it as plain Parquet.",
}
# These are Spark ML's default column names.
_VECTORS = {"counts": "features", "theta": "topicDistribution"}


def read_parquet(file: File) -> "DataFrame":
    return _read_folder(file) if file.is_folder else _read_file(file)


def read_matrix(file: File, name: str | None, role: str) -> "DataFrame":
    """Read the table. If it has several columns of vectors, keep only the chosen one."""
    frame = read_parquet(file)
    names = frame.columns[vector_columns(frame)].tolist()
    if name is None and len(names) < 2:
        return frame
    if (chosen := name or _VECTORS.get(role)) not in names:
        raise file.error(f"has the columns of vectors {names}. Choose one with name=.")
    return frame.drop(columns=[other for other in names if other != chosen])


def _read_file(file: File) -> "DataFrame":
    with extra("parquet"):
        import pyarrow.parquet

    with file.parsing("a valid Parquet file"):
        content = pyarrow.BufferReader(file.content)
        source = pyarrow.parquet.ParquetFile(content, page_checksum_verification=True)
        sizes = source.metadata
        stored = sum(sizes.row_group(at).total_byte_size for at in range(sizes.num_row_groups))
        file.require_within_limit(max(stored, 8 * sizes.num_rows * sizes.num_columns))
        table = source.read(use_threads=False, use_pandas_metadata=True)
        table.validate(full=True)  # otherwise a damaged string fails only when used
        frame: DataFrame = table.to_pandas(use_threads=False)
    return frame


def _read_folder(folder: File) -> "DataFrame":
    import pandas as pd

    for name, problem in _NOT_WHOLE.items():
        if (folder.path / name).exists():
            raise folder.error(problem)
    frames, n_bytes = list[pd.DataFrame](), 0
    for path in _parts(folder):
        # A folder such as year=2020 represents a column. Keep it as text, so that it is a label and
        # not a count.
        keys = (part.partition("=") for part in path.parent.parts if "=" in part)
        frame = _read_file(File(folder.path / path)).assign(**{k: unquote(v) for k, _, v in keys})
        if frames and not frame.columns.equals(frames[0].columns):
            raise folder.error(f"its part {path} has different columns from the first part.")
        frames.append(frame)
        folder.require_within_limit(n_bytes := n_bytes + int(frame.memory_usage(deep=True).sum()))
        if path.parent.parts and len(frames) == 1:
            folder.warn("partitioned-folder")
    whole = pd.concat(frames)
    if whole.index.name == "__null_dask_index__":
        whole = whole.rename_axis(None)
    counts_each_part = whole.index.names == [None] and not whole.index.is_unique
    return whole.reset_index(drop=True) if counts_each_part else whole


def _parts(folder: File) -> list[Path]:
    """List a folder's parts, with part.2 before part.10, and without _SUCCESS or .crc files."""
    paths = (p.relative_to(folder.path) for p in folder.path.rglob("*") if p.is_file())
    paths = (path for path in paths if not any(name[0] in "._" for name in path.parts))
    parts = sorted(paths, key=lambda path: natural_key(str(path)))
    if not parts or any(path.suffix not in (".parquet", ".pq", "") for path in parts):
        raise folder.error("is a folder with files that are not Parquet parts. Name a file in it.")
    return parts
