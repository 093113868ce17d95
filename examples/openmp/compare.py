#!/usr/bin/env python3
"""Records three real loops, asks loopcast for advice, and runs the schedules under each runtime.

Prints each schedule's predicted time beside the measured one. Needs gcc, an idle machine, and
libomp unless --runtime libgomp is given.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
LOOPS = ["mandelbrot", "pairs", "euclid"]
LIBRARIES = {"libgomp": "-lgomp", "libomp": "-l:libomp.so.5"}
# The three plain schedules, and some that a user would try by hand, as loopcast names them.
COMMON = {"static": "STATIC", "static,1": "STATIC,1", "dynamic": "SS", "dynamic,173": "SS,173"}
SCHEDULES = {
    "libgomp": COMMON | {"guided": "GSS", "dynamic,16": "SS,16"},
    "libomp": COMMON | {"guided": "GSS-LLVM", "nonmonotonic:dynamic,16": "STEAL,16"},
}


def output(*command: str | Path, **variables: str) -> str:
    environment = os.environ | variables
    return subprocess.check_output(command, env=environment, text=True)


def compare(loop: str, program: Path, loopcast: str, threads: int, rounds: int) -> None:
    runtime = program.name

    def loops(*words: str, schedule: str = "static") -> str:
        team = {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "true"}
        return output(program, *words, OMP_SCHEDULE=schedule, **team)

    costs = program.with_name(f"{loop}.csv")
    costs.write_text(loops("record", loop))
    shared, own = (loops(it).strip() for it in ["overhead", "chunk-overhead"])
    flags = ["--workers", str(threads), "--overhead", shared, "--chunk-overhead", own]
    flags += ["--search", "--json"]
    flags += [word for name in SCHEDULES[runtime].values() for word in ("--technique", name)]
    answer = json.loads(output(loopcast, "simulate", "--costs", costs, *flags, "--backend", "cpu"))

    times = {result["technique"]: result["t_par"] for result in answer["results"]}
    advice = answer["advice"][runtime]
    predicted = {schedule: times[name] for schedule, name in SCHEDULES[runtime].items()}
    predicted[advice["omp_schedule"]] = advice["t_par"]

    # The schedules take turns, so that a slow spell of the machine does not fall on one alone.
    measured = dict.fromkeys(predicted, float("inf"))
    checksums = set()
    for schedule in rounds * list(predicted):
        seconds, checksum = loops("run", loop, schedule=schedule).split()
        measured[schedule] = min(measured[schedule], float(seconds))
        checksums.add(checksum)
    if len(checksums) > 1:
        sys.exit(f"error: the schedules gave {loop} different results")

    print(f"\n{loop} under {runtime}: {answer['tasks']:,} iterations, {threads} threads, ", end="")
    print(f"overheads of {1e9 * float(shared):.0f} ns and {1e9 * float(own):.0f} ns")
    print(f"{'schedule':<28}{'predicted':>12}{'measured':>12}{'over the best':>15}")
    for schedule, seconds_taken in measured.items():
        loss = seconds_taken / min(measured.values()) - 1
        mark = "  <- advised" if schedule == advice["omp_schedule"] else ""
        both = f"{1e3 * predicted[schedule]:>9.2f} ms{1e3 * seconds_taken:>9.2f} ms"
        print(f"{schedule:<28}{both}{loss:>15.1%}{mark}")


def main() -> None:
    built = HERE.parents[1] / "target/release/loopcast"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loopcast", default=str(built) if built.exists() else "loopcast")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3, help="how often to run each schedule")
    parser.add_argument("--loop", choices=LOOPS, action="append", help="default: all three")
    parser.add_argument("--runtime", choices=LIBRARIES, action="append", help="default: both")
    arguments = parser.parse_args()
    if arguments.threads < 1 or arguments.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    for tool in ["gcc", arguments.loopcast]:
        if shutil.which(tool) is None:
            parser.error(f"{tool} was not found; install or build it first")
    with tempfile.TemporaryDirectory() as folder:
        compiled = Path(folder) / "loops.o"
        output("gcc", "-O2", "-Wall", "-fopenmp", "-c", HERE / "loops.c", "-o", compiled)
        for runtime in arguments.runtime or LIBRARIES:
            program = Path(folder) / runtime
            output("gcc", compiled, LIBRARIES[runtime], "-o", program)
            for loop in arguments.loop or LOOPS:
                compare(loop, program, arguments.loopcast, arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
