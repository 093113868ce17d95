#!/usr/bin/env python3
"""Measures `record`, `tune` and `run` on real programs, as ratios of runs that take turns.

overhead  what they add to loops of several grains
tuning    how near they bring the loops of examples/openmp/loops.c to the best schedule
outside   predicted beside measured times in Debian's par2, fasttreeMP and gm
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import xxhash

ROOT = Path(__file__).parents[2]
LOOPCAST = os.environ.get("LOOPCAST", str(ROOT / "target/release/loopcast"))
COMPILERS = {"libgomp": "gcc", "libomp": "clang"}
# A name, the program's schedule, its arguments, and its threads if not all.
GRAINS = [
    ("1 us chunks, 10,000 a call", "dynamic,1", "40 10000 900", None),
    ("1 us chunks, 100 a call", "dynamic,1", "4000 100 900", None),
    ("1 us chunks, 100 a call, one region", "dynamic,1", "4000 100 900 inside", None),
    ("even, 10 ms a call", "static", "60 20000 900", None),
    ("even, 10 us a call", "static", "40000 200 90", None),
    ("empty chunks", "dynamic,1", "10 300000 0", None),
    ("empty chunks, dealt", "static,1", "5 1000000 0", None),
    ("empty chunks, one thread", "dynamic,1", "30 1000000 0", "1"),
    ("empty calls", "static", "200000 2 0", None),
    ("empty calls, one region", "static", "400000 2 0 inside", None),
    ("empty calls, one thread", "static", "500000 2 0 inside", "1"),
]
BY_HAND = ["static", "static,1", "dynamic,1", "dynamic,16", "dynamic,173", "dynamic,4096", "guided"]


def output(*words: object, **variables: str) -> str:
    options: dict[str, Any] = {"env": os.environ | variables, "stderr": subprocess.DEVNULL}
    command = [str(word) for word in words]
    return str(subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL, **options))


def whole_time(*words: object, **variables: str) -> float:
    start = time.perf_counter()
    output(*words, **variables)
    return time.perf_counter() - start


def in_turn(jobs: dict[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name in random.sample(list(jobs), len(jobs)):
            times[name].append(jobs[name]())
    return times


def added(times: dict[str, list[float]], name: str, base: str) -> str:
    """The median over the rounds of one job's time over another's."""
    return f"{median(a / b for a, b in zip(times[name], times[base], strict=True)) - 1:+.1%}"


def record(*words: object, **variables: str) -> Any:
    command = [LOOPCAST, "record", "--out", "recording", "--force", "--json"]
    return json.loads(output(*command, *words, **variables))


def write_plan(loop: Any, schedule: str) -> str:
    entry = {"place": loop["id"], "offset": loop["offset"], "schedule": schedule, "alone": True}
    checksum = xxhash.xxh64(Path(loop["binary"]).read_bytes()).hexdigest()
    binary = {"path": loop["binary"], "xxh64": checksum, "in_command": False, "loops": [entry]}
    path = Path(f"{schedule}.json")
    path.write_text(json.dumps({"format": 1, "binaries": [binary]}))
    return str(path)


def build(source: str, runtime: str) -> str:
    output(COMPILERS[runtime], "-O2", "-g", "-fopenmp", ROOT / source, "-o", runtime)
    return f"./{runtime}"


def own_time(*words: object, **variables: str) -> float:
    return float(output(*words, **variables))


def recorded_time(*words: object, **variables: str) -> float:
    record(*words, **variables)
    return float(Path("recording/program.log").read_text())


def overhead(runtime: str, rounds: int) -> None:
    """The program times itself. The plan steers it to the schedule that it has anyway."""
    program = build("benches/openmp/grain.c", runtime)
    for name, schedule, arguments, threads in GRAINS:
        words = [program, *arguments.split()]
        own = {"OMP_SCHEDULE": schedule if "static" in schedule else f"monotonic:{schedule}"}
        own |= {"OMP_NUM_THREADS": threads} if threads else {}
        jobs: dict[str, Callable[[], float]] = {
            "plain": partial(own_time, *words, **own),
            "again": partial(own_time, *words, **own),
            "record": partial(recorded_time, *words, **own),
            "adapt": partial(own_time, LOOPCAST, "run", "--adapt", *words, **own),
        }
        if schedule != "static,1":
            loop = max(record(*words, **own)["loops"], key=lambda it: it["iterations"] or 0)
            steered = [LOOPCAST, "run", "--plan", write_plan(loop, schedule), *words]
            jobs["plan"] = partial(own_time, *steered, **own | {"OMP_SCHEDULE": "guided"})
        times = in_turn(jobs, rounds)
        figures = ", ".join(f"{job} {added(times, job, 'plain')}" for job in list(jobs)[1:])
        print(f"{runtime}, {name}: {median(times['plain']):.3f} s, {figures}", flush=True)


def tuning(runtime: str, rounds: int) -> None:
    """Whole processes of 100 calls. The best and the worst by hand come from runs of five calls."""
    program = build("examples/openmp/loops.c", runtime)
    for loop in ["mandelbrot", "pairs", "euclid"]:
        short, long = [program, "run", loop], [program, "run", loop, "100"]
        least = {it: float(output(*short, OMP_SCHEDULE=it).split()[0]) for it in BY_HAND}
        *best, worst = (sorted(BY_HAND, key=lambda it: least[it])[at] for at in [0, 1, -1])
        tune = [LOOPCAST, "tune", "--out", "plan.json", "--force", "--json", *short]
        tuned = json.loads(output(*tune, OMP_SCHEDULE=worst))
        jobs: dict[str, Callable[[], float]] = {
            it: partial(whole_time, *long, OMP_SCHEDULE=it) for it in best
        }
        for name, flag in [("tune", "--plan=plan.json"), ("adapt", "--adapt")]:
            jobs[name] = partial(whole_time, LOOPCAST, "run", flag, *long, OMP_SCHEDULE=worst)
        jobs["well"] = partial(whole_time, LOOPCAST, "run", "--adapt", *long, OMP_SCHEDULE=best[0])
        times = in_turn(jobs, rounds)
        fastest = min(best, key=lambda it: median(times[it]))
        print(
            f"{runtime}, {loop}: worst {worst}, best {fastest} at {median(times[fastest]):.2f} s;",
            f"tune {[it['clause'] for it in tuned['changes']]} {tuned['speedup']:.2f}x,",
            f"{added(times, 'tune', fastest)}; adapt {added(times, 'adapt', fastest)};",
            f"adapt from {best[0]} {added(times, 'well', best[0])}",
            flush=True,
        )


def outside_commands() -> list[list[str]]:
    dice = random.Random(1)
    Path("data.bin").write_bytes(dice.randbytes(24 << 20))
    Path("noise.ppm").write_bytes(b"P6 2000 1500 255\n" + dice.randbytes(3 * 2000 * 1500))
    sequences = [dice.choices("ACGT", k=1000)]
    while len(sequences) < 400:
        parent = dice.choice(sequences)
        sequences.append([dice.choice("ACGT") if dice.random() < 0.05 else it for it in parent])
    Path("genes.fa").write_text("".join(f">{i}\n{''.join(s)}\n" for i, s in enumerate(sequences)))
    return [
        ["sh", "-c", "rm -f *.par2; par2 create -q -b500 -r20 data.par2 data.bin"],
        ["fasttreeMP", "-quiet", "-nopr", "-nt", "genes.fa"],
        ["gm", "convert", "noise.ppm", "-median", "2", "-resize", "150%", "out.ppm"],
    ]


def outside(rounds: int) -> None:
    """A prediction is the recorded time, scaled as `simulate` finds for the typical call."""

    def loop_time(loop: Any, plan: str, command: list[str]) -> float:
        loops = record("--plan", plan, "--", *command)["loops"]
        return float(next(it["seconds"] for it in loops if it["id"] == loop["id"]))

    for command in outside_commands():
        loops = record("--", *command)["loops"]
        loop = max((it for it in loops if it["tunable"]), key=lambda it: it["seconds"] or 0)
        keys = ["id", "schedule", "calls", "iterations", "threads", "seconds"]
        print(command, len(loops), "loops;", {key: loop[key] for key in keys})
        predicted = {}
        for schedule in [loop["schedule"], "static", "dynamic,1", "dynamic,16", "guided,1"]:
            flags = ["--recording", "recording", "--recorded-loop", loop["id"], "--json"]
            answer = json.loads(output(LOOPCAST, "simulate", *flags, "--current", schedule))
            predicted[schedule] = answer["current"][loop["runtime"]]["t_par"]
        plans = {it: write_plan(loop, it) for it in predicted}
        times = in_turn({it: partial(loop_time, loop, plans[it], command) for it in plans}, rounds)
        for schedule, t_par in predicted.items():
            seconds = loop["seconds"] * t_par / predicted[loop["schedule"]]
            print(f"  {schedule}: {seconds:.3f} s predicted, {median(times[schedule]):.3f} s")


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("part", choices=["overhead", "tuning", "outside"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--runtime", choices=COMPILERS, action="append", help="default: both")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if arguments.part == "outside":
            return outside(arguments.rounds)
        for runtime in arguments.runtime or COMPILERS:
            {"overhead": overhead, "tuning": tuning}[arguments.part](runtime, arguments.rounds)


if __name__ == "__main__":
    main()
