"""`record`, `tune` and `run` on real programs, which check their own results."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
import xxhash
from conftest import BINARY, ROOT

PROGRAMS = ROOT / "tests/python/programs"
# The source and the compiler's words for each build. A library means that it is linked apart.
BUILDS = {
    "c": ("shapes.c", ["gcc"], None),
    "c-on-libomp": ("shapes.c", ["gcc", "-DGCC_ON_LIBOMP"], "-l:libomp.so.5"),
    "clang": ("shapes.c", ["clang"], None),
    "c++": ("shapes.cpp", ["g++"], None),
    "fortran": ("shapes.f90", ["gfortran"], None),
}
SCHEDULES = ["static", "dynamic,1", "dynamic,7", "dynamic,4000000000", "guided,1", "guided,5"]


def compile_to(program, source, compiler, library=None):
    words = [*compiler, "-O2", "-g", "-fopenmp", PROGRAMS / source]
    if library:
        subprocess.run([*words, "-c", "-o", program.with_suffix(".o")], check=True)
        words = ["gcc", program.with_suffix(".o"), library]
    subprocess.run([*words, "-o", program], check=True)
    return program


@pytest.fixture(scope="module", params=BUILDS)
def shapes(request, tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("shapes") / request.param, *BUILDS[request.param])


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("timed") / "timed", "timed.c", ["gcc"])


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OMP_SCHEDULE", "static")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")


def run(*words, code=0, **variables):
    options = {"capture_output": True, "text": True, "timeout": 300, "stdin": subprocess.DEVNULL}
    ended = subprocess.run([BINARY, *map(str, words)], env=os.environ | variables, **options)
    assert ended.returncode == code, ended.stderr
    return ended


def record(*command, code=0, **variables):
    words = ["record", "--out", "recording", "--force", "--json", "--", *command]
    return json.loads(run(*words, code=code, **variables).stdout)["loops"]


def write_plan(program, loops, schedules):
    """Names every loop, those that must be left alone too."""
    entries = [
        {"place": it["id"], "offset": it["offset"], "schedule": schedule, "alone": it["tunable"]}
        for it, schedule in zip(loops, itertools.cycle(schedules))
    ]
    checksum = xxhash.xxh64(program.read_bytes()).hexdigest()
    binary = {"path": str(program), "xxh64": checksum, "in_command": True, "loops": entries}
    with open("plan.json", "w") as file:
        json.dump({"format": 1, "binaries": [binary]}, file)
    return "plan.json"


def test_each_loop_is_listed_at_its_line(shapes):
    loops, source = record(shapes, 2), PROGRAMS / BUILDS[shapes.name][0]
    with open("recording/program.log") as log:
        assert log.read() == "all correct\n"
    for number, line in enumerate(source.read_text().splitlines(), 1):
        found = re.search(r"omp .* (?://|!) (\S+) (\d+) (\S+) (yes|no)$", line)
        if not found or (found[1], shapes.name) == ("unsigned-descending", "c-on-libomp"):
            continue
        here = [it for it in loops if it["line"] == number]
        assert {it["file"] for it in here} == {str(source)}, found[1]
        assert sum(it["calls"] for it in here) == 2 * int(found[2]), found[1]
        assert found[3] == "-" or sum(it["iterations"] for it in here) == 2 * int(found[3])
        assert {it["tunable"] for it in here} == {found[4] == "yes"}, found[1]


@pytest.mark.parametrize("threads", ["1", "2", "5"])
def test_each_iteration_runs_once_under_every_plan(shapes, threads):
    loops = record(shapes)
    for schedules in [*([it] for it in SCHEDULES), SCHEDULES]:
        plan = write_plan(shapes, loops, schedules)
        for own in ["static", "monotonic:dynamic,3"]:
            variables = {"OMP_NUM_THREADS": threads, "OMP_MAX_ACTIVE_LEVELS": "2"}
            ended = run("run", "--plan", plan, "--", shapes, 3, OMP_SCHEDULE=own, **variables)
            assert (ended.stdout, ended.stderr) == ("all correct\n", "")


@pytest.mark.parametrize("own", ["static", "static,1", "guided"])
def test_each_iteration_runs_once_while_agents_pick(shapes, own):
    ended = run("run", "--adapt", "--", shapes, 40, OMP_SCHEDULE=own, OMP_NUM_THREADS="3")
    assert (ended.stdout, ended.stderr) == ("all correct\n", "")


def test_cancellation_leaves_every_loop_alone(shapes):
    assert not any(it["tunable"] for it in record(shapes, OMP_CANCELLATION="true"))


@pytest.mark.parametrize("build", ["c", "c-on-libomp", "clang"])
def test_a_plan_applies_until_the_binary_changes(build, tmp_path):
    program = compile_to(tmp_path / "timed", "timed.c", *BUILDS[build][1:])
    plan = write_plan(program, record(program, "owners"), ["static"])

    def owners(program):
        ended = run("run", "--plan", plan, "--", program, "owners", OMP_SCHEDULE="static,1")
        return ended.stdout, ended.stderr

    assert owners(program) == owners(shutil.copy(program, tmp_path / "copy"))
    assert owners(program) == ("0" * 100 + "1" * 100, "")
    program.write_bytes(program.read_bytes() + b"\0")
    printed, note = owners(program)
    assert printed == "01" * 100
    assert "has changed" in note


@pytest.mark.parametrize("own", ["static", "dynamic,1", "guided"])
def test_the_profile_has_the_known_costs(timed, own):
    (loop,) = record(timed, "calls", 15, OMP_SCHEDULE=own)
    assert (loop["calls"], loop["iterations"], loop["threads"]) == (15, 3000, 2)
    with open("recording/recording.json") as file:
        bins = json.load(file)["loops"][0]["profile"]["bins_ns"]
    quarters = [sum(bins[at * len(bins) // 4 : (at + 1) * len(bins) // 4]) for at in range(4)]
    # The integral of a line, quarter by quarter.
    expected = pytest.approx([1 / 16, 3 / 16, 5 / 16, 7 / 16], abs=0.04)
    assert [it / sum(bins) for it in quarters] == expected
    # Under static, the second thread has three quarters of the work where it could have half.
    share = loop["recoverable_s"] / loop["seconds"]
    assert share == pytest.approx(1 / 3 if own == "static" else 0, abs=0.06)


def test_other_commands_read_a_recording(timed, loopcast, refusal):
    (loop,) = record(timed, "calls", 9)
    flags = ["--recording", "recording", "--technique", "STATIC", "--technique", "SS"]
    answer = loopcast("simulate", *flags, "--workers", 4, "--recorded-loop", loop["id"])
    taus = {it["technique"]: it["tau"] for it in answer["results"]}
    assert (answer["tasks"], taus["STATIC"]) == (200, pytest.approx(7 / 4, abs=0.2))
    assert loopcast("simulate", *flags)["workers"] == 2
    assert "SS" in json.dumps(loopcast("select", *flags))
    assert "STATIC" in json.dumps(loopcast("adapt", *flags, "--steps", 3, "--agent", "default"))
    assert "from 1 to 1" in refusal("simulate", *flags, "--recorded-loop", 2)


def test_a_recording_of_format_1_opens(loopcast):
    """Its 200 costs rise in a line from 0, so the last of four blocks has 7/16 of the work."""
    flags = ["--recording", ROOT / "tests/fixtures/recording-1", "--technique", "STATIC"]
    answer = loopcast("simulate", *flags, "--workers", 4)
    assert (answer["tasks"], answer["results"][0]["tau"]) == (200, pytest.approx(7 / 4, abs=0.03))


def test_calls_of_many_lengths_are_all_counted(timed):
    (loop,) = record(timed, "lengths", 13 * 400, OMP_SCHEDULE="dynamic,64")
    assert (loop["calls"], loop["iterations"]) == (13 * 400, (2**13 - 1) * 400)


def test_children_and_ranks_keep_their_own_records(timed):
    def shares(loops, *keys):
        return sorted(tuple(it[key] for key in keys) for it in loops[0]["processes"])

    loops = record(timed, "fork")
    assert shares(loops, "calls", "iterations") == [(1, 1), (1, 30), (1, 200)]
    ranks = f"PMI_RANK=0 {timed} calls 2 & PMI_RANK=1 {timed} calls 3; wait"
    assert shares(record("sh", "-c", ranks), "rank", "calls") == [(0, 2), (1, 3)]
    for rank in "01":
        run("record", "--out", "ranks", "--", timed, "calls", 1, OMPI_COMM_WORLD_RANK=rank)
    assert sorted(os.listdir("ranks")) == ["rank-0", "rank-1"]


def test_libraries_that_follow_each_other_at_one_address_stay_apart(timed, tmp_path):
    one = compile_to(tmp_path / "one.so", "timed.c", ["gcc", "-shared", "-fPIC"])
    loops = record(timed, "open", one, shutil.copy(one, tmp_path / "two.so"))
    calls = {os.path.basename(it["binary"]): it["calls"] for it in loops}
    assert calls == {"one.so": 1, "two.so": 2}


def test_a_private_runtime_is_found_after_another_has_become_global(tmp_path):
    library = compile_to(tmp_path / "private.so", "timed.c", ["gcc", "-shared", "-fPIC"])
    script = f"""import ctypes as c
private = c.CDLL({str(library)!r})
c.CDLL("libomp.so.5", c.RTLD_GLOBAL)
private.main(2, (c.c_char_p * 2)(b"", b"owners"))"""
    (loop,) = record(sys.executable, "-c", script)
    with open("recording/program.log") as log:
        assert (loop["runtime"], log.read()) == ("libgomp", "0" * 100 + "1" * 100)


def test_a_python_wheel_gives_its_usual_result():
    script = """import numpy, sklearn.ensemble as e
x = numpy.random.default_rng(1).random((3000, 8))
print(e.HistGradientBoostingRegressor(max_iter=20).fit(x, x @ range(8)).predict(x[:3]))"""
    usual = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert any("sklearn" in it["binary"] for it in record(sys.executable, "-c", script))
    with open("recording/program.log") as log:
        assert log.read() == usual == run("run", "--adapt", sys.executable, "-c", script).stdout


def test_a_crash_or_a_signal_leaves_a_recording(timed, loopcast):
    (loop,) = record(timed, "crash", code=1)
    assert loop["calls"] >= 2
    assert loopcast("simulate", "--recording", "recording")["tasks"] == 200

    os.mkfifo("said")
    words = ["record", "--out", "stopped", "--", "sh", "-c", f"exec {timed} wait >said"]
    with subprocess.Popen([BINARY, *words]) as recorder, open("said") as said:
        assert said.readline() == "waiting\n"
        recorder.terminate()
    assert loopcast("simulate", "--recording", "stopped")["tasks"] == 200


@pytest.mark.parametrize("how", ["--adapt", "--plan=plan.json"])
def test_streams_signals_and_the_exit_code_pass_through(timed, how):
    write_plan(timed, record(timed, "calls", 1), ["guided"])
    script = f"{timed} calls 1; cat; echo said >&2; exit 7"
    words = [BINARY, "run", how, "--", "sh", "-c", script]
    ended = subprocess.run(words, input="read", capture_output=True, text=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (7, "read", "said\n")
    with subprocess.Popen([*words[:4], timed, "wait"], stdout=subprocess.PIPE) as program:
        assert program.stdout.readline() == b"waiting\n"
        program.send_signal(signal.SIGUSR1)
    assert program.returncode == -signal.SIGUSR1


def test_an_agent_leaves_a_static_schedule_that_is_uneven(timed):
    run("run", "--adapt", "--log", "picks.log", "--", timed, "calls", 60)
    with open("picks.log") as log:
        assert re.search(r"200 iterations: static -> (dynamic|guided)", log.read())


def test_tune_keeps_a_change_only_if_it_measured_faster(timed):
    def tune(*flags, **variables):
        ended = run("tune", "--out", "plan.json", "--force", "--json", *flags, **variables)
        with open("plan.json") as plan, open("plan.html") as page:
            assert page.read().count("<svg") >= 2
            return json.loads(ended.stdout), json.load(plan)["binaries"], ended.stderr

    answer, binaries, said = tune("--pairs", 3, "--", timed, "calls", 10)
    assert "at most 12 times" in said
    assert 1 < answer["runs"] <= 12
    assert answer["speedup_low"] <= answer["speedup"] <= answer["speedup_high"]
    assert (answer["speedup_low"] > 1) == bool(answer["changes"]) == bool(binaries)
    answer, binaries, _ = tune("--", timed, "calls", 10, OMP_NUM_THREADS="1")
    assert (answer["runs"], answer["speedup"], binaries) == (1, 1, [])


def test_what_cannot_be_followed_gets_a_message(timed, tmp_path):
    static = compile_to(tmp_path / "static", "timed.c", ["gcc", "-static", "-w"])
    for command in [["record"], ["tune"], ["run", "--adapt"]]:
        assert "linked statically" in run(*command, "--", static, code=2).stderr
        assert "no program" in run(*command, "--", "./absent", code=2).stderr
        code = 0 if "run" in command else 2
        assert "no OpenMP" in run(*command, "--", "true", code=code).stderr
    assert "failed in run 1" in run("tune", "--force", "--", timed, "crash", code=1).stderr
    plan = write_plan(timed, record(timed, "calls", 1), ["dynamic,0"])
    assert "no schedule for a plan" in run("run", "--plan", plan, "--", timed, code=2).stderr
