"""Sweeps and the datasets that they make."""

from __future__ import annotations

import json
import os
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._engine import Job
from ._errors import about
from ._frames import cost_file, remove_folder, store_tables, table_file
from ._keys import BY_NAME, StrPath, is_list, is_path, text, texts
from ._results import Row, Table

if TYPE_CHECKING:
    import numpy
    import pyarrow
    from numpy.typing import NDArray

_SHOWN = ["scenario", "technique", "tasks", "workers", "tau", "t_par", "chunks"]


@dataclass(frozen=True)
class Examples:
    """A dataset as arrays, with a row for each scenario, for any learner.

    Attributes:
        features: What a selector sees, with a column for each of `feature_names`.
        taus: The targets, with a column for each of `techniques`. An unfinished run's is infinite.
        folds: From 0 to 9. They keep each group of scenarios whole, and are those of `evaluate`.
        scenarios: Each row's `scenario` in the dataset.
    """

    features: NDArray[numpy.float32]
    taus: NDArray[numpy.float32]
    folds: NDArray[numpy.int64]
    scenarios: NDArray[numpy.int64]
    feature_names: list[str]
    techniques: list[str]
    _native: _native.Examples = field(repr=False)


class Dataset(Table):
    """One or more folders that sweeps wrote, with a row for each scenario and technique.

    `summary` says what the sweep did, for one that `sweep` has just returned.
    """

    def __init__(self, path: StrPath, *more: StrPath) -> None:
        self.paths = [Path(it).absolute() for it in (path, *more)]
        self.summary: dict[str, Any] = {}
        self._native = _native.Dataset(self.paths)

    @property
    def techniques(self) -> list[str]:
        """The techniques that each scenario was simulated under."""
        return self._native.techniques()

    def _parts(self) -> Any:
        import pyarrow
        import pyarrow.dataset

        files = [str(it) for it in self._native.files()]
        one_of_each = {Path(it).parent: it for it in files}.values()
        schemas = [pyarrow.dataset.dataset(it).schema for it in one_of_each]
        return pyarrow.dataset.dataset(files, pyarrow.unify_schemas(schemas))

    def to_arrow(self, columns: Sequence[str] | None = None) -> pyarrow.Table:
        """The rows as an Arrow table, with all columns or some."""
        parts = self._parts()
        if unknown := [it for it in columns or () if it not in parts.schema.names]:
            raise about("columns", f"there is no {unknown[0]!r} among {parts.schema.names}")
        table: pyarrow.Table = parts.to_table(columns=columns and list(columns))
        return table

    def examples(self, *, features: str | None = None, seed: int = 1, **keys: Any) -> Examples:
        """Its features, targets and folds. `features` names another set, such as "portable"."""
        import numpy

        job = Job(keys)
        read = self._native.examples(job, texts({"features": features, "seed": seed}))
        values, taus = (
            numpy.frombuffer(bytearray(it), numpy.float32).reshape(len(read.folds), -1)
            for it in (read.features, read.taus)
        )
        folds, scenarios = (numpy.array(it, numpy.int64) for it in (read.folds, read.scenarios))
        return Examples(values, taus, folds, scenarios, read.feature_names, self.techniques, read)

    def _preview(self) -> tuple[str, list[Row]]:
        parts, techniques = self._parts(), len(self.techniques)
        scenarios = parts.count_rows() // techniques
        caption = f"{scenarios:,} scenarios under {techniques} techniques, in {self.paths[0]}."
        return caption, parts.head(8, columns=_SHOWN).to_pylist()

    def __reduce__(self) -> tuple[type[Dataset], tuple[Path, ...]]:
        return Dataset, tuple(self.paths)


def opened(dataset: Dataset | StrPath) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else Dataset(dataset)


def _toml(key: str, value: Any) -> str:
    is_table = isinstance(value, Mapping) and (key in BY_NAME or "choose" in value)
    if is_table:
        return "{" + ", ".join(f"{_toml('', a)} = {_toml(a, b)}" for a, b in value.items()) + "}"
    if is_list(value) and not hasattr(value, "columns"):
        return "[" + ", ".join(_toml(key, it) for it in value) + "]"
    return json.dumps(text(key, value), ensure_ascii=False)


def sweep(
    source: StrPath | None = None,
    *,
    out: StrPath | None = None,
    scenarios: int | None = None,
    techniques: Sequence[str] | None = None,
    shard: tuple[int, int] | None = None,
    checkpoint: float | None = None,
    force: bool = False,
    seed: int = 1,
    **keys: Any,
) -> Dataset:
    """Simulates many scenarios under many techniques. The same call resumes, or extends.

    >>> sweep(out="data", workers=[4, 16], tasks=1000, cost="1ms")  # doctest: +SKIP

    Ctrl-C saves the finished scenarios first.

    Args:
        source: A sweep file, or a preset: "quick", "broad", "wide", "failing" or "grid144".
        out: The dataset's folder. Without one, it lasts as long as the returned object.
        scenarios: How many to simulate; by default one pass over the grid.
        techniques: The default is the source's, or the portfolio of 34.
        shard: (i, k) does only the i-th of k shares, from 0.
        checkpoint: Saves at least every so many seconds; 30 by default.
        force: Empties the folder first.
        **keys: A sweep file's keys, in place of `source`. A list is an axis of the grid, and
            "{0.1..2}" within a text is a random number. `rows`, `failures` and
            `availability_file` may be frames, and `costs` one array or several. Those are kept
            beside `out`, in a folder that ends in "-inputs".
    """
    job, keys = Job(keys), {key: it for key, it in keys.items() if it is not None}
    if source is not None and not is_path(source):
        raise about("source", "give a file or a preset's name; a frame goes in `rows`")
    if source is not None and keys:
        raise about(next(iter(keys)), "the `source` describes the sweep; drop one of the two")
    scratch = Path(tempfile.mkdtemp(prefix="loopcast-")) if out is None else None
    folder = Path(out).absolute() if out is not None else Path(scratch or "") / "dataset"
    removal = scratch and weakref.finalize(job, remove_folder, scratch, os.getpid())
    inputs = folder.with_name(f"{folder.name}-inputs")
    store_tables(keys, job, inputs)
    if "rows" in keys:
        keys["rows"] = table_file("rows", keys["rows"], inputs)
    if is_list(costs := keys.get("costs", "")):
        are_several = len(costs) > 0 and all(is_list(it) or is_path(it) for it in costs)
        keys["costs"] = [cost_file(it, inputs) for it in (costs if are_several else [costs])]
    lines = [f"{_toml('', key)} = {_toml(key, value)}\n" for key, value in keys.items()]
    if "define" in keys and techniques is not None:
        lines.append(f"techniques = {_toml('', texts({'techniques': techniques})['techniques'])}\n")
        techniques = None
    settings = {"source": source, "scenarios": scenarios, "techniques": techniques, "seed": seed}
    shares = shard and "/".join(map(str, shard))
    given = texts(settings | {"shard": shares, "checkpoint": checkpoint, "force": force})
    answer = _native.sweep(job, "".join(["format = 1\n", *lines]), folder, given)
    dataset = Dataset(folder)
    dataset.summary = json.loads(answer.json()) | job.fields
    if scratch and removal:
        removal.detach()
        weakref.finalize(dataset, remove_folder, scratch, os.getpid())
    return dataset


def simulate_batch(rows: Any, *, techniques: Sequence[str] | None = None, **keys: Any) -> Dataset:
    """Simulates a frame with a scenario on each row, in one call, and on a GPU where that pays.

    The frame may be pandas', Polars' or Arrow's, a dictionary of columns, or a list of rows.
    Its columns are named after a scenario's keys, and a cell of `costs` may hold an array. The
    keywords give what all rows share, and anything else that `sweep` takes. The result's `scenario`
    is the row's number, from 0. Each is drawn once, unless `replications` says otherwise.
    """
    return sweep(rows=rows, techniques=techniques, **keys)
