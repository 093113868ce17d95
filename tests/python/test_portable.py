"""A portable selector gives the same answers in `select`, in onnxruntime and as a C header."""

import csv
import ctypes
import json
import math
import os
import random
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import ROOT

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
DOUBLES = ctypes.POINTER(ctypes.c_double)


class Loop(ctypes.Structure):
    _fields_ = [
        ("cost_s", DOUBLES),
        ("bins", ctypes.c_int),
        ("tasks", ctypes.c_longlong),
        ("workers", ctypes.c_int),
        *[(it, ctypes.c_double) for it in ["overhead_s", "delay_s", "cost_sd_s", "cost_max_s"]],
        ("speeds", DOUBLES),
        *[(it, ctypes.c_double) for it in ["load_cv", "load_step_s"]],
    ]


def as_struct(profile):
    lists = {it: profile[it] for it in ["cost_s", "speeds"] if len(profile.get(it, []))}
    arrays = {name: (ctypes.c_double * len(it))(*it) for name, it in lists.items()}
    fields = {"bins": len(profile["cost_s"])} | profile | {"cost_s": None, "speeds": None}
    return ctypes.byref(Loop(**fields | arrays))


def compiled(loopcast, folder, *flags):
    names = loopcast("export", "c", "--out", folder / "selector.h", *flags)["techniques"]
    command = ["gcc", "-std=c99", "-O2", *STRICT, "-shared", "-fPIC", "-DLOOPCAST_API="]
    subprocess.run(
        [*command, "-x", "c", "selector.h", "-o", "it.so", "-lm"], cwd=folder, check=True
    )
    library = ctypes.CDLL(folder / "it.so")
    library.loopcast_technique.restype = ctypes.c_char_p
    assert [library.loopcast_technique(at).decode() for at in range(len(names))] == names
    return library, names


def from_c(library, profile, count):
    tau = (ctypes.c_float * count)()
    in_range = library.loopcast_predict(as_struct(profile), tau)
    return np.array(tau), library.loopcast_pick(as_struct(profile)), in_range


def from_onnx(session, profiles):
    rows = [it | {"speeds": it.get("speeds") or [1]} for it in profiles]
    feeds = {
        it.name: np.array([row.get(it.name, 0) for row in rows], it.type[len("tensor(") : -1])
        for it in session.get_inputs()
    }
    keys = [it.name for it in session.get_outputs()]
    return dict(zip(keys, session.run(None, feeds), strict=True))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    dice, path = random.Random(1), tmp_path_factory.mktemp("table") / "scenarios.csv"
    with path.open("w") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["workers", "tasks", "cost", "shape", "availability", "overhead", "latency"]
        )
        for _ in range(300):
            workers = round(2 ** dice.uniform(0, 9))
            tasks = math.ceil(workers * 2 ** dice.uniform(-1, 9))
            cost = dice.choice(["1ms", f"gamma:mean=1ms,cv={dice.uniform(0.1, 3)}"])
            shape = dice.choice(["flat", "falling:ratio=30", "blocks:ratio=20,count=9"])
            uniform = "uniform:low=0.2,high=1"
            load = dice.choice(["1", uniform, f"{uniform},every=5ms,steps=32"])
            times = [dice.choice([0, 10 ** dice.uniform(-8, -2)]) for _ in range(2)]
            writer.writerow([workers, tasks, cost, shape, load, *times])
    return path


@pytest.mark.parametrize("kind", ["built in", "two networks", "boosted-trees"])
def test_all_three_agree(loopcast, table, tmp_path, kind):
    flags = ["--model", "portable"]
    if kind != "built in":
        how = ["--members", 2, "--epochs", 2] if kind == "two networks" else ["--class", kind]
        loopcast("pipeline", "--scenarios", 400, "--features", "portable", *how, "--out", tmp_path)
        flags = ["--model", tmp_path / "model", "--runtime", "libomp"]
    answers = loopcast("select", "--table", table, "--tolerance", 1.5, *flags)["scenarios"]
    library, names = compiled(loopcast, tmp_path, *flags)
    loopcast("export", "onnx", "--tolerance", 1.5, "--out", tmp_path / "it.onnx", *flags)
    onnx.checker.check_model(tmp_path / "it.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "it.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["techniques"]) == names
    for answer in answers:
        results = {it["technique"]: it for it in answer["results"]}
        wanted = {key: [results[it][key] for it in names] for key in results[names[0]]}
        found = from_onnx(session, [answer["profile"]])
        for key in ["tau", "tau_low", "tau_high"]:
            np.testing.assert_allclose(found[key][0], wanted[key], rtol=2e-4)
        np.testing.assert_allclose(found["chance_robust"][0], wanted["chance_robust"], atol=2e-3)
        tau, pick, in_range = from_c(library, answer["profile"], len(names))
        np.testing.assert_allclose(tau, wanted["tau"], rtol=1e-5)
        for at in [pick, found["pick"][0]]:
            assert wanted["tau"][at] == pytest.approx(min(wanted["tau"]), rel=2e-6)
        assert in_range == found["in_range"][0] == answer["in_range"]
    assert len({it["pick"] for it in answers}) > 2


@pytest.fixture(scope="module")
def built_in(loopcast, tmp_path_factory):
    folder = tmp_path_factory.mktemp("header")
    return folder, *compiled(loopcast, folder)


@pytest.mark.parametrize("bins", [1, 2, 37, 256])
def test_a_batch_with_only_the_required_fields_agrees(loopcast, built_in, tmp_path, bins):
    (_, library, names), dice = built_in, np.random.default_rng(bins)
    loopcast("export", "onnx", "--model", "portable", "--out", tmp_path / "it.onnx")
    profiles = [
        {
            "cost_s": list(dice.lognormal(-12, dice.uniform(0, 2), bins)),
            "tasks": int(2 ** dice.uniform(0, 32)),
            "workers": int(2 ** dice.uniform(0, 14)),
            "overhead_s": 10 ** dice.uniform(-9, -4),
        }
        for _ in range(200)
    ]
    found = from_onnx(onnxruntime.InferenceSession(tmp_path / "it.onnx"), profiles)
    taus = [from_c(library, it, len(names))[0] for it in profiles]
    assert np.isfinite(taus).all()
    np.testing.assert_allclose(found["tau"], taus, rtol=2e-4)


def test_the_features_have_their_closed_forms(loopcast, tmp_path):
    """Four workers on a loop whose first quarter costs five times as much as the rest."""
    (tmp_path / "costs.csv").write_text("time_ms\n" + "5\n" * 256 + "1\n" * 768)
    flags = ["--costs", tmp_path / "costs.csv", "--workers", 4, "--overhead", "1ms"]
    answer = loopcast("select", "--model", "portable", *flags)
    assert answer["profile"]["cost_s"] == pytest.approx([5e-3] * 64 + [1e-3] * 192)
    expected = {
        "log_tau_floor": 0,
        "log_tasks_per_worker": math.log(256),
        "log_cv": math.log(0.75 + 1e-4) / 2,
        "log_overhead": math.log(0.5),
        "log_first_half": math.log(1.5 + 0.1),
        "head_p": math.log(1.5 + 0.02),
        "head_2p": math.log(1.25 + 0.01),
        "dealt_4p": math.log(0.02),
        "reach_taper": math.log(1.5 + 0.02),
    }
    assert {it: answer["features"][it] for it in expected} == pytest.approx(expected, abs=1e-5)


def test_the_header_refuses_what_is_not_a_loop(built_in):
    _, library, names = built_in
    good = {"cost_s": [1e-6, 2e-6], "tasks": 1000, "workers": 2, "overhead_s": 1e-7}
    assert library.loopcast_pick(as_struct(good)) >= 0
    changes = [{"cost_s": it} for it in [[], [0, 0], [3, -1], [1, math.nan], [math.inf], [1] * 257]]
    changes += [{"tasks": 0}, {"workers": -1}, {"overhead_s": -1}, {"load_cv": math.nan}]
    for change in [*changes, {"speeds": [1, math.nan]}]:
        assert library.loopcast_pick(as_struct(good | change)) == -1, change
    assert library.loopcast_pick(None) == -1
    assert library.loopcast_technique(-1) is library.loopcast_technique(len(names)) is None


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_the_kind_and_chunk_are_those_of_omp_schedule(loopcast, table, tmp_path, runtime):
    flags = ["--model", "portable", "--runtime", runtime]
    library, names = compiled(loopcast, tmp_path, *flags)
    kinds = {1: "static", 2: "dynamic", 2 - 2**31: "monotonic:dynamic", 3: "guided"}
    for answer in loopcast("select", "--table", table, *flags)["scenarios"]:
        kind, chunk = ctypes.c_int(), ctypes.c_int()
        loop = as_struct(answer["profile"])
        pick = library.loopcast_pick_omp(loop, ctypes.byref(kind), ctypes.byref(chunk))
        best = next(it for it in answer["results"] if it["technique"] != "TSS")
        assert names[pick] == best["technique"]
        if answer["pick"] != "TSS":
            schedule = kinds[kind.value] + (f",{chunk.value}" if chunk.value else "")
            assert schedule == answer["omp_schedule"][runtime]


def test_the_header_is_cpp_too_and_has_no_state_or_other_dependency(built_in):
    folder = built_in[0]
    (folder / "user.cpp").write_text('#include "selector.h"\n#include "selector.h"\n')
    subprocess.run(["g++", "-std=c++11", *STRICT, "-c", "user.cpp"], cwd=folder, check=True)
    command = ["gcc", "-O2", "-fno-stack-protector", "-c", "-x", "c", "-DLOOPCAST_API="]
    subprocess.run([*command, "selector.h", "-o", "selector.o"], cwd=folder, check=True)
    listed = subprocess.check_output(["nm", "selector.o"], cwd=folder, text=True).splitlines()
    symbols = [line.split()[-2:] for line in listed]
    assert {kind for kind, _ in symbols} <= set("TtRrU")
    needed = {name for kind, name in symbols if kind == "U"}
    assert "log" in needed and needed <= {"log", "sqrt", "expf", "memcpy", "memset"}


def test_the_examples_in_c_and_fortran_leave_static_for_a_triangle(built_in):
    folder, examples = built_in[0], ROOT / "examples/selector"
    for command in [
        ["gcc", "-O2", "-fopenmp", *STRICT, "-I.", examples / "adaptive_loop.c", "-lm", "-o", "c"],
        ["gcc", "-O2", "-c", "-x", "c", "-DLOOPCAST_API=", "selector.h", "-o", "selector.o"],
        ["gfortran", "-Wall", "-Werror", "-fopenmp", examples / "triangle.f90", "selector.o"],
    ]:
        subprocess.run(command, cwd=folder, check=True)
    four = os.environ | {"OMP_NUM_THREADS": "4"}
    in_c, in_fortran = (
        subprocess.check_output([folder / it], env=four, text=True) for it in ["c", "a.out"]
    )
    assert "kind 1, chunk 0" not in in_fortran and "kind" in in_fortran
    total = sum(np.sqrt(np.arange(2 * row, row + 6400)).sum() for row in range(6400))
    assert f"the sums are {total:.6g} and {total:.6g}" in in_c
