"""How should this parallel loop be scheduled, and how much disturbance will that choice survive?

>>> import loopcast
>>> ranking = loopcast.simulate(costs=[4, 1, 1, 2], cost_unit="s", workers=2, techniques=["SS"])
>>> ranking.rows[0]["chunks"]
4

Keywords are the keys of loopcast's scenario and sweep files. A quantity is a number in seconds,
flop or bytes, or a text with its unit, such as "2us". Every call that computes also takes `seed`,
and `engine` or that engine's `backend` and `threads`.
"""

from . import export, rsm
from ._agents import Agent, adapt
from ._datasets import Dataset, Examples, simulate_batch, sweep
from ._engine import Engine
from ._errors import Error, ExistsError, InputError, LoopcastWarning, UnreadableError
from ._jobs import jobs
from ._learning import evaluate, train
from ._native import VERSION, Request
from ._results import Page, Result, Table
from ._scenarios import select, simulate
from ._selector import Selector
from ._techniques import define, techniques

__version__: str = VERSION
__all__ = [
    "Agent",
    "Dataset",
    "Engine",
    "Error",
    "Examples",
    "ExistsError",
    "InputError",
    "LoopcastWarning",
    "Page",
    "Request",
    "Result",
    "Selector",
    "Table",
    "UnreadableError",
    "adapt",
    "define",
    "evaluate",
    "export",
    "jobs",
    "rsm",
    "select",
    "simulate",
    "simulate_batch",
    "sweep",
    "techniques",
    "train",
]
