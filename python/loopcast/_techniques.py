"""Techniques of one's own."""

import math
from collections.abc import Callable

from . import _native
from ._errors import about
from ._keys import FORMULAS
from ._native import Request
from ._results import Table, table_of

# By their names in capitals. The library keeps a name for good, so it asks here for the function.
_FUNCTIONS: dict[str, Callable[[Request], float]] = {}


def define(name: str, rule: str | Callable[[Request], float]) -> str:
    """Adds a technique, or replaces one that was added, and returns its name for `techniques`.

    A formula such as "ceil(R/(3*P))" gives each chunk's size. It runs as fast as a built-in
    technique, on the GPU too, and is stored with datasets and models.

    A function is given a `Request`, and returns the size, which is rounded down and kept between 1
    and the tasks that are left. Each chunk then costs a call into Python: microseconds in place of
    nanoseconds, one at a time, and never on a GPU. A dataset or a model that has such a technique
    opens only where it is defined.
    """
    key = name.upper()
    if isinstance(rule, str):
        _native.check_formula(name, rule)
        FORMULAS[key] = rule
        return name
    if not callable(rule):
        raise about("rule", f"give a formula or a function, not {type(rule).__name__}")

    def answer(request: Request) -> int:
        size = _FUNCTIONS[key](request)
        if not hasattr(size, "__float__") or math.isnan(size):
            raise about("rule", f"{name} returned {size!r}; return the number of tasks")
        return int(min(max(size, 1), request.tasks_left))

    if key not in _FUNCTIONS:
        _native.define_function(name, answer)
    _FUNCTIONS[key] = rule
    FORMULAS.pop(key, None)
    return name


def has_functions() -> bool:
    return bool(_FUNCTIONS)


def techniques() -> Table:
    """Every technique's name and rule, and the loops that it suits."""
    known = _native.technique_names() + [(name, it, "") for name, it in FORMULAS.items()]
    return Table(table_of([{"technique": a, "rule": b, "suits": c} for a, b, c in known]))
