"""Python's values as the texts that loopcast reads."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from ._errors import about

StrPath: TypeAlias = str | os.PathLike[str]
Keys: TypeAlias = dict[str, list[str]]

# For these, each item of a mapping stands alone. Others join theirs, as in "busy=10W,idle=2W".
BY_NAME = ("define", "overhead_of", "chunk_overhead_of", "factors", "within", "where")
# The formulas that `define` has named, by their names in capitals.
FORMULAS: dict[str, str] = {}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_list(value: object) -> bool:
    is_single = isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_single


def text(key: str, value: Any) -> str:
    """Floats are written so that they read back with the same bits."""
    if isinstance(value, str):
        return value
    if hasattr(value, "item") and not is_list(value):
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value).removesuffix(".0")
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        pairs = [f"{name}={text(key, it)}" for name, it in value.items()]
        return (" " if key in ("loops", "phases") else ",").join(pairs)
    if hasattr(value, "columns"):
        raise about(key, "a frame cannot stand here; save it as CSV, and give that file")
    if is_list(value):
        items = [text(key, it) for it in value]
        return ",".join(f"1x{it}" if key == "speed" and "x" not in it else it for it in items)
    raise about(key, f"give a number or a text, not {type(value).__name__}")


def technique(name: object) -> str:
    """A name as the library knows it: a defined formula's comes with the formula."""
    if not isinstance(name, str):
        raise about("techniques", f"give names, not {name!r}; `loopcast.define` names a function")
    formula = FORMULAS.get(name.split(",")[0].strip().upper())
    return f"{name}={formula}" if formula and "=" not in name else name


def texts(keys: Mapping[str, Any]) -> Keys:
    """A value of None counts as not given."""
    converted = {}
    for key, value in keys.items():
        if type(value) in (str, int) and key != "techniques":
            converted[key] = [str(value)]
        elif key in BY_NAME and isinstance(value, Mapping):
            converted[key] = [text(key, {name: it}) for name, it in value.items()]
        elif value is not None:
            is_whole = key == "speed" or hasattr(value, "columns") or not is_list(value)
            values = [value] if is_whole else value
            spell = technique if key == "techniques" else lambda it, key=key: text(key, it)
            converted[key] = [spell(it) for it in values]
            if not converted[key]:
                raise about(key, "the list is empty; give at least one value, or None")
    return converted


def cost_array(keys: dict[str, Any]) -> Any:
    """Takes `costs` out of the keys if they are numbers, and returns them as a NumPy array."""
    costs = keys.get("costs")
    if costs is None or is_path(costs):
        return None
    if isinstance(costs, list | tuple) and costs and all(map(is_path, costs)):
        return None
    import numpy

    if numpy.ma.is_masked(costs):
        raise about("costs", "some are masked; fill them in, or drop them")
    try:
        array = numpy.asarray(keys.pop("costs"))
        if array.dtype.kind not in "fiuO":
            raise TypeError(f"these are of the type {array.dtype}")
        array = numpy.asarray(array, numpy.float64, order="C")
    except (TypeError, ValueError) as cause:
        raise about("costs", f"give numbers in the `cost_unit`, or a file: {cause}") from None
    if array.ndim != 1:
        raise about("costs", f"give one number for each task, not the shape {array.shape}")
    return array
