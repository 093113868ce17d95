"""Questions about one scenario."""

from collections.abc import Sequence
from typing import Any

from . import _native
from ._engine import Job
from ._errors import about
from ._frames import store_tables
from ._keys import StrPath, cost_array, is_list, texts
from ._results import Layout, Result, Row
from ._selector import Selector, native
from ._techniques import has_functions

# With no more tasks for all techniques together, a call ends before a bar or Ctrl-C matters.
_SHORT_TASKS = 20_000


def _about(fields: Row) -> str:
    draws = "1 draw" if fields["samples"] == 1 else f"{fields['samples']:,} draws"
    return f"{fields['tasks']:,} tasks on {fields['workers']:,} workers, {draws}."


def _ranked(fields: Row) -> str:
    advice = [(runtime, fields["advice"][runtime]) for runtime in ("libgomp", "libomp")]
    lines = [f" For {name}: OMP_SCHEDULE={it['omp_schedule']}." for name, it in advice if it]
    return _about(fields) + "".join(lines)


def _picked(fields: Row) -> str:
    return f"{_about(fields)} The pick is {fields['pick']}."


def _sized(fields: Row) -> str:
    return f"{fields['tasks']:,} tasks, under the best technique for each number of workers."


def results(fields: Row) -> list[Row]:
    return list(fields["results"])


def _sizes(fields: Row) -> list[Row]:
    return list(fields["sizes"])


_RANKING = Layout(results, _ranked, ("technique", "tau"))
_SIZES = Layout(_sizes, _sized, ("workers", "t_par"))
_SELECTION = Layout(results, _picked, ("technique", "tau"))


def simulate(
    scenario: StrPath | None = None,
    *,
    techniques: Sequence[str] | None = None,
    samples: int | None = None,
    tolerance: float | None = None,
    current: str | None = None,
    search: bool | None = None,
    resilience: bool | None = None,
    chunks: bool | None = None,
    **keys: Any,
) -> Result:
    """Ranks techniques for one loop, the best first, and advises an OMP_SCHEDULE.

    >>> simulate(tasks=10_000, cost="exponential:mean=1ms", workers=16)  # doctest: +SKIP

    Args:
        scenario: A scenario file, which the keywords override.
        techniques: Names such as "GSS", "SS,25" or "all". The default is the portfolio of 34.
        samples: How often to draw whatever is random; 32 by default.
        tolerance: A technique is robust when its τ is below this; 1.5 by default.
        current: The OMP_SCHEDULE that the loop has now, to hear what a change would save.
        search: Whether the advice searches chunk sizes; by default unless techniques are named.
        resilience: Finds the most workers that may fail while each technique stays robust.
        chunks: Adds the first draw's chunk `sizes`.
        **keys: A scenario's keys. `costs` may be an array, with its `cost_unit`, and `speed` one
            with each worker's. A list of `workers`, a `deadline` in seconds with its `chance`, or
            `weights` such as {"time": 2, "cost": 1} compare numbers of workers, which are the rows.
            `recording` is a folder that `loopcast record` wrote, and `recorded_loop` a loop of it.
            `failures` and `availability_file` may be frames.
    """
    if is_list(scenario):
        raise about("scenario", "give a file; an array goes in `costs`")
    costs = cost_array(keys)
    names = texts({"techniques": techniques})
    count = len(names.get("techniques", ()))
    is_plain = count and not (samples or current or search or resilience or has_functions())
    is_few = is_plain and costs is not None and len(costs) * count <= _SHORT_TASKS
    job = Job(keys, bool(is_few) and type(keys.get("workers")) is int)
    store_tables(keys, job)
    keys.update(scenario=scenario, samples=samples, tolerance=tolerance)
    keys.update(current=current, search=search, resilience=resilience, chunks=chunks)
    given = names | texts({key: value for key, value in keys.items() if value is not None})
    workers = ",".join(given.get("workers", ()))
    compares = "," in workers or ".." in workers or "deadline" in given or "weights" in given
    return Result(_native.simulate(job, given, costs), job, _SIZES if compares else _RANKING)


def select(
    scenario: StrPath | None = None,
    *,
    model: Selector | StrPath = "builtin",
    techniques: Sequence[str] | None = None,
    runtime: str | None = None,
    tolerance: float | None = None,
    verify: int = 0,
    **keys: Any,
) -> Result:
    """Predicts each technique's τ for one loop, without simulating. The field `pick` is the best.

    Args:
        scenario: A scenario file, which the keywords override.
        model: "builtin", "portable", a `Selector`, or its folder.
        techniques: Keeps only these. The default is all that the model knows.
        runtime: Keeps only those that "libgomp", "libomp" or "lb4omp" can run.
        tolerance: Adds each technique's chance of keeping τ below this.
        verify: Also simulates so many of the best.
        **keys: A scenario's keys, as for `simulate`, and `samples`.
    """
    costs, job = cost_array(keys), Job(keys)
    store_tables(keys, job)
    keys.update(scenario=scenario, techniques=techniques, runtime=runtime, tolerance=tolerance)
    keys["verify"] = 3 if verify is True else int(verify)
    return Result(_native.select(job, native(model), texts(keys), costs), job, _SELECTION)
