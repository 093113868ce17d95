"""Hands selectors, datasets and scenarios to other tools. Only `force=True` replaces a file."""

from collections.abc import Sequence
from typing import Any

from . import _native
from ._datasets import Dataset, opened
from ._engine import Job
from ._frames import store_tables
from ._keys import StrPath, cost_array, texts
from ._selector import Selector, native

__all__ = ["aslib", "c", "csv", "onnx", "simgrid"]


def onnx(
    model: Selector | StrPath,
    out: StrPath,
    *,
    techniques: Sequence[str] | None = None,
    runtime: str | None = None,
    tolerance: float | None = None,
    force: bool = False,
) -> None:
    """Writes a selector as ONNX, with the techniques that are named or that the runtime has.

    With a `tolerance`, it also gives each technique's chance of keeping τ below that.
    """
    keys = {"techniques": techniques, "runtime": runtime, "tolerance": tolerance, "force": force}
    native(model).export_onnx(out, texts(keys))


def c(
    model: Selector | StrPath,
    out: StrPath,
    *,
    techniques: Sequence[str] | None = None,
    runtime: str | None = None,
    force: bool = False,
) -> None:
    """Writes a selector as one C header. It must be "portable", or trained on those features."""
    keys = {"techniques": techniques, "runtime": runtime, "force": force}
    native(model).export_c(out, texts(keys))


def csv(
    dataset: Dataset | StrPath, out: StrPath, *, columns: Sequence[str] = (), force: bool = False
) -> int:
    """Writes a dataset's rows, with all columns or some, and returns their number."""
    return opened(dataset)._native.export_csv(Job({}), out, list(columns), force)


def aslib(dataset: Dataset | StrPath, out: StrPath, *, seed: int = 1, force: bool = False) -> int:
    """Writes a dataset as an ASlib scenario, and returns the number of its instances."""
    return opened(dataset)._native.export_aslib(Job({}), out, seed, force)


def simgrid(out: StrPath, *, force: bool = False, **keys: Any) -> None:
    """Writes the first draw of the scenario with these keys as a SimGrid platform and its costs."""
    costs, job = cost_array(keys), Job(keys)
    store_tables(keys, job)
    _native.export_simgrid(job, out, texts(keys | {"force": force}), costs)
