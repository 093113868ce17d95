"""Frames that are given in place of files."""

import csv
import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._errors import about
from ._keys import cost_array, is_list, is_path, text

# The keys of a scenario that name a table.
_TABLE_KEYS = ("failures", "availability_file")


def rows_of(keyword: str, frame: Any) -> list[dict[str, Any]]:
    """The rows of a pandas, Polars or Arrow frame, a dictionary of columns or a list of rows."""
    if hasattr(frame, "isna"):
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    elif hasattr(frame, "__arrow_c_stream__"):
        import pyarrow

        rows = pyarrow.table(frame).to_pylist()
    elif isinstance(frame, Mapping) and all(map(is_list, frame.values())):
        if len({len(it) for it in frame.values()}) > 1:
            raise about(keyword, "its columns differ in length")
        rows = [dict(zip(frame, it, strict=True)) for it in zip(*frame.values(), strict=True)]
    else:
        rows = list(frame) if is_list(frame) else [frame]
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise about(keyword, "give a file, or a frame with at least one row")
    return [dict(row) for row in rows]


def _store(folder: Path, stem: str, suffix: str, content: bytes) -> Path:
    """The same content gets the same name, so that a sweep of it can resume."""
    path = folder.absolute() / f"{stem}-{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
    if not path.exists() or path.stat().st_size != len(content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return path


def cost_file(costs: Any, folder: Path) -> Any:
    """A file with these costs, unless they are files already."""
    import io

    import numpy

    array = cost_array({"costs": costs})
    if array is None:
        return costs
    content = io.BytesIO()
    numpy.save(content, array)
    return _store(folder, "costs", ".npy", content.getvalue())


def table_file(keyword: str, frame: Any, folder: Path) -> Path:
    """A CSV file with the frame's rows, unless it is a file already."""
    import io

    if is_path(frame):
        return Path(frame)
    rows, content = rows_of(keyword, frame), io.StringIO()
    writer = csv.DictWriter(content, list({key: None for row in rows for key in row}))
    writer.writeheader()
    for row in rows:
        if is_list(row.get("costs")):
            row["costs"] = cost_file(row["costs"], folder)
        writer.writerow({key: text(key, it) for key, it in row.items() if it is not None})
    return _store(folder, keyword, ".csv", content.getvalue().encode())


def remove_folder(folder: Path, process: int) -> None:
    """A forked child leaves its parent's folder alone."""
    if os.getpid() == process:
        shutil.rmtree(folder, ignore_errors=True)


def store_tables(keys: dict[str, Any], owner: object, folder: Path | None = None) -> None:
    """Puts a file in place of each frame that stands for a scenario's table, alone or in a list.

    Without a `folder`, the files last as long as `owner`.
    """
    for key in _TABLE_KEYS:
        value = keys.get(key)
        if value is None or is_path(value):
            continue
        items = value if isinstance(value, list | tuple) else [value]
        if not any(hasattr(it, "columns") for it in items):
            continue
        if folder is None:
            folder = Path(tempfile.mkdtemp(prefix="loopcast-"))
            weakref.finalize(owner, remove_folder, folder, os.getpid())
        files = [table_file(key, it, folder) for it in items]
        keys[key] = files if items is value else files[0]
