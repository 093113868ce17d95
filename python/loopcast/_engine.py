"""Where a call runs, and how it shows its progress."""

import os
import sys
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from ._errors import LoopcastWarning, about, with_keywords

# On a machine with no desktop, Mesa's layer for choosing a display's GPU prints errors.
if sys.platform == "linux" and not os.path.isabs(os.environ.get("XDG_RUNTIME_DIR", "")):
    os.environ["NODEVICE_SELECT"] = "1"

# A call shows a bar only once it has taken so long.
_QUIET_SECONDS = 0.5


@dataclass(frozen=True)
class Engine:
    """Where to simulate. The results are the same on every engine.

    "auto" uses a hardware GPU where that pays, and "gpu" any adapter. `threads` caps the CPU's, and
    `devices` has numbers from `loopcast devices`. `progress` turns the bar on or off; by default it
    shows in a terminal and in a notebook.

    Its threads and devices start with its first call in each process, and serve later calls. So it
    can be pickled, and shared by threads and by `multiprocessing`. Only a GPU does not survive a
    fork: in the child of a process that has simulated, "auto" stays on the CPU, and "gpu" is
    refused if the parent has used one.
    """

    backend: Literal["auto", "cpu", "gpu"] = "auto"
    threads: int | None = None
    devices: Sequence[int] = ()
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and not (isinstance(self.threads, int) and self.threads > 0):
            raise about("threads", f"give a whole number from 1, not {self.threads!r}")


_DEFAULT = Engine()
_ENGINE_KEYS = [it.name for it in fields(Engine)]


class Job:
    """One call into the native module. It takes the engine's keywords out of `keys`."""

    def __init__(self, keys: dict[str, Any], is_short: bool = False) -> None:
        engine: Engine = keys.pop("engine", None) or _DEFAULT
        if not isinstance(engine, Engine):
            raise about("engine", f"give a `loopcast.Engine`, not {engine!r}")
        if own := {key: keys.pop(key) for key in _ENGINE_KEYS if key in keys}:
            engine = replace(engine, **own)
        self.engine = engine
        self.native = ((engine.backend, engine.threads or 0, engine.devices), is_short)
        self.fields: dict[str, Any] = {}
        self._started = time.monotonic()
        self._bar: Any = None

    def show(self, stage: str, done: int, steps: int) -> None:
        if not stage or time.monotonic() - self._started < _QUIET_SECONDS:
            return
        if self._bar is None or (self._bar.desc, self._bar.total) != (stage, steps):
            from tqdm import tqdm

            self.hide()
            is_watched = "ipykernel" in sys.modules or sys.stderr and sys.stderr.isatty()
            shows = is_watched if self.engine.progress is None else self.engine.progress
            layout = "{desc} {bar} {percentage:3.0f}%, {remaining} left"
            options: dict[str, Any] = {"leave": False, "bar_format": layout, "disable": not shows}
            self._bar = tqdm(desc=stage, total=steps, initial=done, **options)
            self._bar.desc, self._bar.total = stage, steps
        self._bar.update(done - self._bar.n)

    def hide(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def explain(self, interrupt: BaseException, notes: list[tuple[str, bool]]) -> None:
        """Adds to an interrupt what has been saved."""
        for text, _ in notes:
            if text.startswith("stopped"):
                interrupt.add_note(with_keywords(text))

    def finish(self, notes: list[tuple[str, bool]], runs_gpu: int, runs_cpu: int) -> None:
        self.fields = {
            "backend": ("gpu+cpu" if runs_cpu else "gpu") if runs_gpu else "cpu",
            "runs_gpu": runs_gpu,
            "runs_cpu": runs_cpu,
            "notes": [with_keywords(text) for text, _ in notes],
        }
        for text, is_warning in notes:
            if is_warning:
                warnings.warn(with_keywords(text), LoopcastWarning, stacklevel=3)
