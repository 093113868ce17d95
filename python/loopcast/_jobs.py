"""Jobs on a cluster."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import _native
from ._engine import Job
from ._frames import table_file
from ._keys import StrPath, texts
from ._results import Layout, Result, Row
from ._scenarios import results


def _caption(fields: Row) -> str:
    needs = [
        f" {it['policy']} needs {it['processors']} processors." for it in fields.get("needs", ())
    ]
    return f"{fields['jobs']:,} jobs; times are in seconds." + "".join(needs)


_RESULTS = Layout(results, _caption, ("policy", "mean_wait"))


def jobs(
    log: StrPath | None = None,
    *,
    processors: int | str | Sequence[int] | None = None,
    policies: Sequence[str] | None = None,
    target: str | None = None,
    design: Any = None,
    **keys: Any,
) -> Result:
    """Simulates rigid jobs on a cluster, with a row for each setting and policy.

    Args:
        log: A Standard Workload Format log, or sacct's output. Without one, jobs are generated.
        processors: One size of the cluster, or several.
        policies: Some of "FCFS", "FPFS", "LJF" and "EASY"; by default all.
        target: Finds the smallest cluster that keeps a limit such as "p95_wait=2h"; see `needs`.
        design: A frame or a file with a setting on each row, such as `rsm.design` gives.
        **keys: `jobs`, `load`, `runtime`, `arrival`, `overestimate`, `min_width`, `max_width`,
            `max_passes`, `replications`, `published` and `decimal`, as the command has them, and
            `since`, which leaves out the jobs before a date.
    """
    job = Job(keys)
    keys.update(log=log, processors=processors, policies=policies, target=target)
    with tempfile.TemporaryDirectory() as folder:
        keys["design"] = None if design is None else table_file("design", design, Path(folder))
        return Result(_native.jobs(job, texts(keys)), job, _RESULTS)
