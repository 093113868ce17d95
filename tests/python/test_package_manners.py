"""How the Python package treats its caller: errors, Ctrl-C, progress, threads and processes."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import loopcast as lc

LOOP = {"tasks": 500, "cost": "exponential:mean=1ms", "workers": 8}
ARRAY = {"costs": [1.0, 2.0], "cost_unit": "s", "workers": 2}
COMMAND = Path(sys.executable).with_name("loopcast")


@pytest.mark.parametrize(
    ("call", "keys", "named"),
    [
        (lc.simulate, LOOP | {"workers": 0}, "workers"),
        (lc.simulate, LOOP | {"wrokers": 3}, "wrokers"),
        (lc.simulate, LOOP | {"overhead": "soon"}, "overhead"),
        (lc.simulate, LOOP | {"overhead": float("nan")}, "overhead"),
        (lc.simulate, LOOP | {"techniques": ["GSSS"]}, "techniques"),
        (lc.simulate, LOOP | {"techniques": []}, "techniques"),
        (lc.simulate, LOOP | {"techniques": [len]}, "techniques"),
        (lc.simulate, LOOP | {"technique": "GSS"}, "try `techniques`"),
        (lc.simulate, LOOP | {"failures": pd.DataFrame({"worker": []})}, "failures"),
        (lc.simulate, LOOP | {"platform": pd.DataFrame({"worker": [1]})}, "platform"),
        (lc.simulate, {"recording": "recording", "cost_unit": "ms"}, "cost_unit"),
        (lc.simulate, ARRAY | {"recording": "recording"}, "recording"),
        (lc.simulate, LOOP | {"recorded_loop": 2}, "recorded_loop"),
        (lc.simulate, {"scenario": np.ones(3)}, "costs"),
        (lc.simulate, LOOP | {"samples": 0}, "samples"),
        (lc.simulate, LOOP | {"seed": -1}, "seed"),
        (lc.simulate, LOOP | {"backend": "tpu"}, "backend"),
        (lc.simulate, LOOP | {"threads": 0}, "threads"),
        (lc.simulate, LOOP | {"engine": "cpu"}, "engine"),
        (lc.simulate, ARRAY | {"cost_unit": None}, "cost_unit"),
        (lc.simulate, ARRAY | {"costs": [1.0, float("nan")]}, "costs"),
        (lc.simulate, ARRAY | {"costs": [1.0, -1.0]}, "costs"),
        (lc.simulate, ARRAY | {"costs": []}, "costs"),
        (lc.simulate, ARRAY | {"costs": np.ones((2, 2))}, "costs"),
        (lc.simulate, ARRAY | {"costs": np.ones(2, "timedelta64[ms]")}, "costs"),
        (lc.select, LOOP | {"runtime": "tbb"}, "runtime"),
        (lc.sweep, LOOP | {"workers": [4, 0]}, "workers"),
        (lc.sweep, LOOP | {"wrokers": 3}, "wrokers"),
        (lc.sweep, {"source": "quick", "workers": 3}, "workers"),
        (lc.simulate_batch, {"rows": []}, "rows"),
        (lc.simulate_batch, LOOP | {"workers": None, "rows": {"workers": [2, 0]}}, "`rows`: row 1"),
        (lc.adapt, LOOP | {"steps": 5, "agents": ["clever"]}, "agents"),
        (lc.jobs, {"jobs": 10, "policies": ["SJF"]}, "policies"),
        (lc.rsm.design, {"factors": ["x=2..1"]}, "factors"),
        (lc.Agent, {"tasks": 0, "workers": 2}, "tasks"),
    ],
)
def test_an_error_names_its_keyword(call, keys, named):
    with pytest.raises(lc.InputError) as raised:
        call(**keys)
    assert named in str(raised.value) and "--" not in str(raised.value)


def test_an_error_in_a_file_has_its_place(tmp_path):
    (tmp_path / "costs.csv").write_text("time_s\n1\nsoon\n")
    with pytest.raises(ValueError) as raised:
        lc.simulate(costs=tmp_path / "costs.csv", workers=2)
    assert (raised.value.file, raised.value.line) == (tmp_path / "costs.csv", 3)
    with pytest.raises(OSError, match="absent.csv"):
        lc.simulate(costs=tmp_path / "absent.csv", workers=2)


def test_a_pick_that_needs_checking_warns():
    with pytest.warns(lc.LoopcastWarning, match="verify=3"):
        lc.select(**LOOP, overhead="1e6s")
    with pytest.warns(lc.LoopcastWarning, match="failures"):
        lc.select(**LOOP, fail=2)


def test_ctrl_c_keeps_finished_scenarios_and_the_call_resumes(tmp_path):
    call = "lc.sweep('broad', scenarios=10**7, out='data', checkpoint=0.2, progress=True)"
    # A shell makes its background jobs ignore Ctrl-C.
    script = f"""import signal, loopcast as lc
signal.signal(signal.SIGINT, signal.default_int_handler)
try: {call}
finally: print(lc.select(**{LOOP}).tasks)"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as process:
        shown = process.stderr.read(1)
        while process.poll() is None and not list(tmp_path.glob("data/*.parquet")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        printed, errors = process.communicate(timeout=120)
    printed, errors = printed.decode(), (shown + errors).decode()
    assert re.search(r"\d%, .* left", errors) and "KeyboardInterrupt" in errors
    assert printed == "500\n" and "stopped" in errors
    kept = lc.Dataset(tmp_path / "data").to_pandas()
    count = int(kept.scenario.max()) + 17
    resumed = lc.sweep("broad", scenarios=count, out=tmp_path / "data")
    assert resumed.to_arrow(["scenario"]).num_rows == 34 * count


def test_other_threads_run_during_a_call():
    """The call ends only if this thread runs, and that needs the GIL that the caller held."""
    has_begun, may_end = threading.Event(), threading.Event()

    def waiting(request):
        has_begun.set()
        return request.tasks_left if may_end.wait(60) else None

    found, name = [], lc.define("WAITING", waiting)
    call = threading.Thread(target=lambda: found.append(lc.simulate(techniques=[name], **ARRAY)))
    call.start()
    assert has_begun.wait(60) and lc.simulate(techniques=["SS"], **ARRAY).rows[0]["chunks"] == 2
    may_end.set()
    call.join()
    assert found[0].rows[0]["chunks"] == 1


def simulate_on(engine):
    try:
        return lc.simulate(engine=engine, **LOOP).results
    except lc.InputError as error:
        return error


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_an_engine_works_in_other_processes_or_says_why_not(start):
    engines = [lc.Engine(), lc.Engine("cpu", threads=2), lc.Engine("gpu")]
    expected = [simulate_on(it) for it in engines]
    with multiprocessing.get_context(start).Pool(2) as pool:
        auto, cpu, gpu = pool.map_async(simulate_on, engines).get(120)
    assert [auto, cpu] == expected[:2] == [expected[2]] * 2
    assert gpu == cpu if start == "spawn" else "spawn" in str(gpu) and gpu.keyword == "backend"


def run(*words, **options):
    return subprocess.check_output(list(map(str, words)), text=True, timeout=300, **options)


def test_the_packages_command_writes_a_slurm_script_that_runs(tmp_path):
    words = ["sweep", "quick", "--scenarios", 16, "--out", "data", "--slurm", "--shards", 1]
    script = run(COMMAND, *words, cwd=tmp_path)
    run("sh", input=script, env={"SLURM_ARRAY_TASK_ID": "0"})
    assert lc.Dataset(tmp_path / "data").to_arrow().num_rows == 16 * 34


@pytest.mark.parametrize("command", [[COMMAND], [sys.executable, "-m", "loopcast"]])
def test_the_packages_command_steers_a_program_in_its_own_environment(tmp_path, command):
    run("gcc", "-O2", "-fopenmp", ROOT / "examples/openmp/loops.c", "-o", tmp_path / "loops")
    variables = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(tmp_path)}
    variables |= {"OMP_SCHEDULE": "static", "OMP_NUM_THREADS": "2"}
    script = 'echo "${LC_CTYPE:-unset}"; ./loops run mandelbrot'
    words = [*command, "run", "--adapt", "--log", "log", "--", "sh", "-c", script]
    locale, _, checksum = run(*words, cwd=tmp_path, env=variables).split()
    assert (locale, checksum) == ("unset", run(tmp_path / "loops", "run", "mandelbrot").split()[1])
    assert "static ->" in (tmp_path / "log").read_text()
