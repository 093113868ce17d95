#!/usr/bin/env python3
"""Measures what the installed Python package adds to Rust, in turns, as medians over the rounds."""

import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy

import loopcast

ROOT = Path(__file__).parents[2]
COSTS = numpy.random.default_rng(1).exponential(1e-3, 1000)
ROUNDS = 9


def compare(what: str, rust: Callable[[], float], python: Callable[[], float]) -> None:
    pairs = [(rust(), python()) if at % 2 else (python(), rust())[::-1] for at in range(ROUNDS)]
    base_s, added_s = median(a for a, _ in pairs), median(b - a for a, b in pairs)
    ratio = median(b / a for a, b in pairs)
    print(f"{what}: {base_s:.3g} s in Rust, {added_s:+.3g} s from Python, {ratio:.3f} times")


def seconds(call: Callable[[], object], number: int = 1) -> float:
    return timeit.timeit(call, number=number) / number


def one_call() -> None:
    def call() -> loopcast.Result:
        return loopcast.simulate(costs=COSTS, cost_unit="s", workers=16, techniques=["FAC2"])

    words = ["cargo", "bench", "--quiet", "--bench", "package"]
    line = " ".join(map(str, COSTS))

    def rust() -> float:
        return float(subprocess.check_output(words, cwd=ROOT, input=line, text=True))

    compare("a call", rust, partial(seconds, call, 1000))
    compare("a call and its rows", rust, partial(seconds, lambda: call().rows, 1000))


def a_sweep(out: str) -> None:
    words = [f"{ROOT}/target/release/loopcast", "sweep", "broad", "--scenarios=4096", "--force"]
    command = partial(subprocess.run, [*words, f"--out={out}"], check=True, capture_output=True)
    call = partial(loopcast.sweep, "broad", scenarios=4096, out=out, force=True, progress=False)
    compare("a sweep", partial(seconds, command), partial(seconds, call))


def a_function() -> None:
    def call(name: str) -> float:
        loop = partial(loopcast.simulate, tasks=100_000, cost="1ms", workers=16, progress=False)
        return seconds(partial(loop, techniques=[name]))

    formula, function = loopcast.define("FORMULA", "1"), loopcast.define("FUNCTION", lambda _: 1)
    compare("100,000 chunks of a function", partial(call, formula), partial(call, function))


if __name__ == "__main__":
    one_call()
    a_function()
    with tempfile.TemporaryDirectory() as folder:
        a_sweep(folder)
