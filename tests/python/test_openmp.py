"""libgomp and libomp parse the advised strings as meant, and libomp steals as STEAL does."""

import json
import random
import subprocess
import sys

import pytest
from conftest import BINARY, ROOT

PROBE = """
#include <omp.h>
#include <stdio.h>
int main(void) {
    omp_sched_t kind;
    int size;
    omp_get_schedule(&kind, &size);
    printf("%u %d", kind & ~omp_sched_monotonic, size);
}
"""
# Each thread keeps a clock of the costs that it has done, and goes on only while that is the
# earliest. So the runtime is asked in the same order however fast the threads really are.
IN_TURN = """
#include <limits.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
static _Atomic long clocks[2];
int main(int count, char **costs) {
    int owners[count];
#pragma omp parallel num_threads(2)
    {
        int me = omp_get_thread_num();
#pragma omp for schedule(runtime) nowait
        for (long task = 1; task < count; task++) {
            owners[task] = me;
            clocks[me] += atol(costs[task]);
            while (clocks[1 - me] < clocks[me] + me) sched_yield();
        }
        clocks[me] = LONG_MAX;
    }
    for (int task = 1; task < count; task++) printf("%d", owners[task]);
}
"""
LIBRARIES = {"libgomp": "-lgomp", "libomp": "-l:libomp.so.5"}
STATIC, DYNAMIC, GUIDED, TRAPEZOIDAL = 1, 2, 3, 101


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probes")
    (folder / "probe.c").write_text(PROBE)
    for runtime, library in LIBRARIES.items():
        subprocess.run(["gcc", "probe.c", library, "-o", runtime], cwd=folder, check=True)
    (folder / "in_turn.c").write_text(IN_TURN)
    subprocess.run(["gcc", "-fopenmp", "-c", "in_turn.c"], cwd=folder, check=True)
    linking = ["gcc", "in_turn.o", LIBRARIES["libomp"], "-o", "in_turn"]
    subprocess.run(linking, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    ("technique", "runtimes", "kind", "size"),
    [
        ("STATIC", LIBRARIES, STATIC, 0),
        ("STATIC,7", LIBRARIES, STATIC, 7),
        ("SS", LIBRARIES, DYNAMIC, 1),
        ("SS,/4", LIBRARIES, DYNAMIC, 25),
        ("GSS", ["libgomp"], GUIDED, 1),
        ("GSS,7", ["libgomp"], GUIDED, 7),
        ("GSS-LLVM", ["libomp"], GUIDED, 1),
        ("GSS-LLVM,7", ["libomp"], GUIDED, 7),
        ("TSS", ["libomp"], TRAPEZOIDAL, 1),
        ("STEAL,7", ["libomp"], DYNAMIC, 7),
    ],
)
def test_runtimes_parse_the_advice(loopcast, probes, technique, runtimes, kind, size):
    flags = ["--tasks", 400, "--cost", "1ms", "--workers", 4, "--technique", technique]
    advice = loopcast("simulate", *flags)["advice"]
    assert [runtime for runtime in LIBRARIES if advice[runtime]] == list(runtimes)
    for runtime in runtimes:
        environment = {"OMP_SCHEDULE": advice[runtime]["omp_schedule"]}
        probe = subprocess.run(probes / runtime, env=environment, capture_output=True, text=True)
        assert (probe.stdout, probe.stderr) == (f"{kind} {size}", "")


@pytest.mark.parametrize("seed", range(24))
def test_libomp_gives_each_task_to_the_simulated_worker(loopcast, probes, tmp_path, seed):
    dice = random.Random(seed)
    tasks, size = dice.randint(40, 400), [1, 1, 3, 8][seed % 4]
    is_dear = [(2 * task < tasks) == (seed % 3 == 0) for task in range(tasks)]
    costs = [str(dice.randint(1, 9) * (7 if dear else 1)) for dear in is_dear]
    (tmp_path / "costs.txt").write_text("\n".join(costs))
    trace = tmp_path / "trace.json"
    flags = ["--costs", tmp_path / "costs.txt", "--cost-unit", "s", "--workers", 2, "--overhead", 0]
    loopcast("simulate", *flags, "--technique", f"STEAL,{size}", "--trace", trace)
    events = [it for it in json.loads(trace.read_text())["traceEvents"] if it["ph"] == "X"]
    events.sort(key=lambda it: it["args"]["first_task"])
    simulated = "".join(str(it["tid"] - 1) * it["args"]["tasks"] for it in events)
    assert abs(simulated.count("0") - tasks / 2) > tasks / 8, "much is stolen"

    for kind in ["nonmonotonic:dynamic", "static_steal"]:
        options = {"env": {"OMP_SCHEDULE": f"{kind},{size}"}, "text": True, "timeout": 120}
        assert subprocess.check_output([probes / "in_turn", *costs], **options) == simulated


def test_the_example_advises_on_a_real_loop():
    script = ROOT / "examples/openmp/compare.py"
    flags = ["--loopcast", BINARY, "--loop", "pairs", "--rounds", "1", "--threads", "2"]
    printed = subprocess.check_output([sys.executable, script, *flags], text=True)
    assert printed.count("<- advised") == 2
