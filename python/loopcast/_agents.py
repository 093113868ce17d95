"""Agents that learn a loop's schedule from step to step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._engine import Job
from ._errors import about
from ._frames import store_tables
from ._keys import StrPath, cost_array, texts
from ._results import Layout, Result, Row
from ._selector import Selector, native


class Agent:
    """Picks a technique for each time step of a real loop, and learns from how long it took.

    `kind` is "default", "observer", which also hears each chunk's time, or a tabular agent such as
    "sarsa:reward=time". With no `techniques`, it chooses among the portfolio. It can be pickled.
    """

    def __init__(
        self,
        techniques: Sequence[str] | None = None,
        *,
        tasks: int,
        workers: int,
        kind: str = "default",
        seed: int = 1,
    ) -> None:
        for key, count in (("tasks", tasks), ("workers", workers)):
            if not 0 < count < 2**32:
                raise about(key, f"{count} is out of range")
        names = texts({"techniques": techniques}).get("techniques", [])
        self._native = _native.Agent(names, tasks, workers, kind, seed)

    def pick(self) -> str:
        """The technique for the next step. It stays the same until that step is reported."""
        return self._native.pick()

    def report(
        self, seconds: float, chunks: Iterable[tuple[int, int, int, float, float]] | None = None
    ) -> None:
        """Tells it how long the step took.

        The observer needs the chunks too, each as its worker, its first task, the task after its
        last, and its start and end in seconds from the loop's start.
        """
        self._native.report(seconds, None if chunks is None else list(chunks))

    def expect_steps(self, steps: int) -> None:
        """Says how many steps are to come, so that it makes no trial that they cannot repay."""
        self._native.expect_steps(steps)

    def expect_tasks(self, tasks: int) -> None:
        """Says how many tasks the next step has. The observer may then pick again."""
        self._native.expect_tasks(tasks)

    def save(self) -> str:
        """All that it has learnt, as JSON that the Rust library reads too."""
        return self._native.save()

    @classmethod
    def restore(cls, saved: str) -> Agent:
        """An agent that goes on exactly as the saved one would have."""
        agent = cls.__new__(cls)
        agent._native = _native.Agent.restore(saved)
        return agent

    def __reduce__(self) -> tuple[Callable[[str], Agent], tuple[str]]:
        return Agent.restore, (self.save(),)

    def __repr__(self) -> str:
        return f"<Agent that picks {self.pick()}>"


def _standings(fields: Row) -> list[Row]:
    def flat(row: Row) -> Row:
        return {"name": row.get("agent") or row["technique"]} | row

    if "applications" in fields:
        return [
            {"application": it["name"]} | row
            for it in fields["applications"]
            for row in _standings(it)
        ]
    return sorted(map(flat, fields["agents"] + fields["fixed"]), key=lambda it: it["total"])


def _caption(fields: Row) -> str:
    if "applications" in fields:
        return (
            f"{len(fields['applications'])} applications; `overview` compares the agents over all."
        )
    return f"{fields['steps']:,} steps. The best fixed technique is {fields['best_fixed']}."


_STANDINGS = Layout(_standings, _caption, ("name", "total"))


def adapt(
    source: StrPath | None = None,
    *,
    steps: int | None = None,
    agents: Sequence[str] | None = None,
    techniques: Sequence[str] | None = None,
    phases: Sequence[Mapping[str, Any] | str] | None = None,
    loops: Sequence[Mapping[str, Any] | str] | None = None,
    prior_model: Selector | StrPath | None = None,
    out: StrPath | None = None,
    **keys: Any,
) -> Result:
    """Lets agents and fixed techniques compete on a simulated time-stepping application.

    Args:
        source: An application file, or the preset "timesteps" or "shifting". Keywords override it.
        steps: The number of time steps.
        agents: Names such as "default", "observer" or "sarsa:policy=softmax".
        techniques: What they choose from; by default the portfolio.
        phases: Each phase's `steps`, and the keys that differ in it.
        loops: The keys of each loop of a step, if there are several.
        prior_model: A selector whose predictions the default agent starts from.
        out: A Parquet file for every loop of every step; `force=True` replaces it.
        **keys: An application file's keys, such as `seeds`, `redraw` and those of a scenario.
    """
    costs, job = cost_array(keys), Job(keys)
    store_tables(keys, job)
    keys.update(source=source, steps=steps, agents=agents, techniques=techniques, out=out)
    keys.update(phases=phases, loops=loops)
    prior = None if prior_model is None else native(prior_model)
    return Result(_native.adapt(job, prior, texts(keys), costs), job, _STANDINGS)
