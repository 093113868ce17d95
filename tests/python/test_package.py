"""The Python package, which scripts/check has installed from its wheel, against the command."""

import json
import pickle
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import ROOT
from sklearn.dummy import DummyRegressor

import loopcast as lc

MANDELBROT = ROOT / "examples/openmp/mandelbrot.csv"
SACCT = ROOT / "examples/jobs/sacct.txt"
LJF = ROOT / "examples/rsm/ljf_design.csv"
RECORDING = ROOT / "tests/fixtures/recording-1"
LOOP = {"tasks": 500, "cost": "exponential:mean=1ms", "workers": 8}
FLAGS = {"techniques": "technique", "agents": "agent", "policies": "policy", "factors": "factor"}
# They tell how a call went, and not what it found.
INCIDENTAL = {"backend", "runs_gpu", "runs_cpu", "runs_checked", "notes", "seconds", "device"}


def flags(**keys):
    words = []
    for key, value in keys.items():
        name = "--" + FLAGS.get(key, key).replace("_", "-")
        for it in value if isinstance(value, list) else [value]:
            words += [name] if it is True else [name, it]
    return words


def assert_same(result, printed):
    fields = {key: it for key, it in printed.items() if key not in INCIDENTAL}
    assert fields and fields == {key: result[key] for key in fields}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return lc.sweep("quick", scenarios=400, out=tmp_path_factory.mktemp("package") / "data")


@pytest.mark.parametrize(
    "keys",
    [
        LOOP,
        LOOP | {"techniques": ["GSS", "AF"], "chunks": True, "seed": 7, "overhead": 1e-5 / 3},
        LOOP | {"availability": "uniform:low=0.5,high=1", "current": "static", "tolerance": 1.2},
        LOOP | {"fail": 2, "resilience": True, "techniques": ["FAC2"], "samples": 20},
        LOOP | {"define": "THIRDS=ceil(R/(3*P))", "techniques": ["THIRDS", "SS"]},
        {"costs": MANDELBROT, "speed": "2x2Gf,3x1Gf", "power": "busy=10W,idle=2W"},
        {"recording": RECORDING},
        {"recording": RECORDING, "recorded_loop": 1, "speed": "2x2Gf,3x1Gf", "overhead": "1us"},
    ],
)
def test_simulate_gives_the_commands_bits(loopcast, keys):
    assert_same(lc.simulate(**keys), loopcast("simulate", *flags(**keys)))


def test_a_recording_gives_way_to_keywords(loopcast):
    """Its costs rise in a line from 0, so the last of P blocks has (2P - 1) / P² of the work."""
    keys = {"recording": RECORDING, "techniques": ["STATIC"]}
    for given, workers in [({}, 2), ({"workers": 4}, 4), ({"speed": [1e9] * 5}, 5)]:
        result = lc.simulate(**keys, **given)
        assert result.rows[0]["tau"] == pytest.approx(2 - 1 / workers, abs=0.03)
        assert any("this is loop" in it for it in result.notes)
    with pytest.warns(lc.LoopcastWarning, match="chunk_overhead"):
        assert_same(lc.select(**keys), loopcast("select", *flags(**keys)))
    keys |= {"techniques": ["STATIC", "SS"], "workers": 4, "steps": 3, "agents": ["default"]}
    assert_same(lc.adapt(**keys), loopcast("adapt", *flags(**keys)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_stand_for_a_scenarios_tables(tmp_path, frame):
    """Two workers have two tasks of 1 s each."""
    loop = {"tasks": 4, "cost": "1s", "workers": 2, "overhead": 0, "techniques": ["STATIC"]}
    halved, quartered = (frame({"time": [0], "worker": [1], "value": [it]}) for it in (0.5, 0.25))
    assert lc.simulate(**loop, availability_file=halved).rows[0]["t_par"] == 4
    swept = lc.sweep(**loop, availability_file=[halved, quartered], out=tmp_path / "data")
    assert list(swept.to_pandas().t_par) == [4, 8]
    # The first redoes the second's chunk after its own.
    result = lc.simulate(**loop, failures=frame({"worker": [1], "time": [0.5]}), recovery="reissue")
    assert result.rows[0]["t_par"] == 4
    assert "<svg" in result.report().html


def test_numbers_of_workers(loopcast):
    keys = {"costs": MANDELBROT, "techniques": ["GSS", "SS"], "deadline": 0.05}
    result = lc.simulate(workers=[2, 8, 32], **keys)
    assert_same(result, loopcast("simulate", *flags(workers="2,8,32", **keys)))
    assert list(result.to_pandas().workers) == [2, 8, 32]


@pytest.mark.parametrize("seed", range(5))
def test_arrays_of_any_layout_give_the_bits_of_their_file(loopcast, tmp_path, seed):
    costs = np.random.default_rng(seed).lognormal(-7, 1 + seed, 300)
    np.save(tmp_path / "costs.npy", costs)
    keys = {"cost_unit": "s", "workers": 3 + seed, "techniques": ["FAC2", "AWF-C"]}
    printed = loopcast("simulate", *flags(costs=tmp_path / "costs.npy", **keys))["results"]
    spread = np.repeat(costs, 2)[::2]
    for form in [
        costs,
        spread,
        costs.astype(">f8"),
        list(costs),
        pd.Series(costs),
        pl.Series(costs),
    ]:
        assert lc.simulate(costs=form, **keys).results == printed


def test_a_closed_form_in_each_kind_of_frame():
    keys = {"cost_unit": "s", "workers": 2, "overhead": 0, "techniques": ["STATIC", "SS"]}
    result = lc.simulate(costs=np.array([4, 1, 1, 2]), **keys)
    for frame in [result.to_pandas(), result.to_polars(), pa.table(result).to_pydict()]:
        assert list(zip(frame["technique"], frame["t_par"], strict=True)) == [
            ("SS", 4),
            ("STATIC", 5),
        ]
    assert list(result.to_pandas()) == list(result.results[0])
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_speeds_and_techniques_may_be_arrays():
    keys = {"costs": [6, 6], "cost_unit": "s", "overhead": 0}
    result = lc.simulate(speed=np.array([3e9, 1e9]), techniques=np.array(["STATIC", "SS"]), **keys)
    assert [it["t_par"] for it in result.rows] == [18, 18]


@pytest.mark.parametrize("keys", [{}, {"model": "portable", "runtime": "lb4omp", "tolerance": 1.1}])
def test_select_gives_the_commands_bits(loopcast, keys):
    assert_same(lc.select(**LOOP, **keys), loopcast("select", *flags(**LOOP, **keys)))


def test_sweep_train_evaluate_and_export_give_the_commands_bits(loopcast, data, tmp_path):
    theirs = tmp_path / "data"
    loopcast("sweep", "quick", "--scenarios", 400, "--out", theirs)
    assert data.to_pandas().equals(pd.read_parquet(theirs))

    keys = {"epochs": 3, "members": 1, "seed": 5}
    selector = lc.train(data, out=tmp_path / "ours", **keys)
    loopcast("train", theirs, "--out", tmp_path / "theirs", *flags(**keys))
    assert len({(tmp_path / it / "weights.bin").read_bytes() for it in ["ours", "theirs"]}) == 1
    selector = pickle.loads(pickle.dumps(selector))
    printed = loopcast("evaluate", theirs, "--model", tmp_path / "theirs")
    assert_same(lc.evaluate(data, selector), printed)

    exports = {
        "onnx": (lambda out: lc.export.onnx(selector, out), ["--model", tmp_path / "theirs"]),
        "c": (lambda out: lc.export.c("portable", out), []),
        "csv": (lambda out: lc.export.csv(data, out), [theirs]),
    }
    for kind, (export, words) in exports.items():
        export(tmp_path / f"ours.{kind}")
        loopcast("export", kind, *words, "--out", tmp_path / f"theirs.{kind}")
        assert len({it.read_bytes() for it in tmp_path.glob(f"*.{kind}")}) == 1, kind
        with pytest.raises(FileExistsError, match="force=True"):
            export(tmp_path / f"ours.{kind}")
    assert lc.export.aslib(data, tmp_path / "aslib") == 400


def test_a_scenario_exported_for_simgrid_gives_the_same_time(tmp_path):
    lc.export.simgrid(tmp_path / "out", **LOOP)
    again = lc.simulate(tmp_path / "out/scenario.toml", techniques=["GSS"])
    assert (
        again.rows[0]["t_par"]
        == lc.simulate(techniques=["GSS"], samples=1, **LOOP).rows[0]["t_par"]
    )


def test_keywords_describe_the_same_sweep_as_a_file(loopcast, tmp_path):
    (tmp_path / "sweep.toml").write_text("""
        workers = [4, 16]
        tasks = 300
        cost = "gamma:mean=1ms,cv={0.1..2}"
        shape = { choose = ["flat", "rising"], weights = [3, 1] }
        overhead_of = { GSS = "2us" }
        define = { THIRDS = "ceil(R/(3*P))" }
        techniques = ["GSS", "THIRDS"]
        replications = 2
    """)
    loopcast("sweep", tmp_path / "sweep.toml", "--scenarios", 12, "--out", tmp_path / "theirs")
    ours = lc.sweep(
        workers=[4, 16],
        tasks=300,
        cost="gamma:mean=1ms,cv={0.1..2}",
        shape={"choose": ["flat", "rising"], "weights": [3, 1]},
        overhead_of={"GSS": "2us"},
        techniques=["GSS", lc.define("THIRDS", "ceil(R/(3*P))")],
        replications=2,
        scenarios=12,
    )
    columns = ["scenario", "technique", "workers", "t_par", "formula"]
    assert ours.to_pandas()[columns].equals(pd.read_parquet(tmp_path / "theirs")[columns])


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_a_batch_has_a_closed_form_on_both_engines(kind, backend):
    frame = kind({"costs": [[4.0, 1.0, 1.0, 2.0], [3.0] * 7], "workers": [2, 3]})
    keys = {"cost_unit": "s", "overhead": 0, "backend": backend}
    batch = lc.simulate_batch(frame, techniques=["STATIC", "SS"], **keys)
    found = batch.to_polars().sort("scenario", "technique")["scenario", "technique", "t_par"]
    assert found.rows() == [(0, "SS", 4), (0, "STATIC", 5), (1, "SS", 9), (1, "STATIC", 9)]
    assert batch.summary["backend"] == backend


def test_examples_are_the_rows_and_give_the_models_features(data, tmp_path):
    examples, rows = data.examples(), data.to_pandas()
    taus = rows.pivot(index="scenario", columns="technique", values="tau")
    expected = taus.loc[examples.scenarios, examples.techniques].to_numpy()
    np.testing.assert_allclose(examples.taus, expected, rtol=1e-6)
    groups = rows.groupby("scenario").group_id.first()[examples.scenarios]
    assert pd.Series(examples.folds).groupby(groups.to_numpy()).nunique().max() == 1
    assert set(examples.folds) == set(range(10))

    lc.export.onnx("builtin", tmp_path / "builtin.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "builtin.onnx")
    (predicted,) = session.run(["tau"], {"features": examples.features})
    assert lc.Selector().techniques == examples.techniques
    scores = lc.evaluate(data, predictions=predicted)
    picked = expected[np.arange(len(expected)), predicted.argmin(axis=1)]
    assert scores.regret == pytest.approx(np.mean(picked / expected.min(axis=1)) - 1, rel=1e-4)
    assert scores.regret < scores.single_best_regret


def test_any_learner_sits_the_exam_of_cross_validation(data):
    ours, constant = lc.evaluate(data, classes="tree"), lc.evaluate(data, learner=DummyRegressor())
    assert constant.scenarios == ours.scenarios == 400
    assert constant.single_best_regret == pytest.approx(ours.single_best_regret)
    assert constant.regret > ours.regret
    assert lc.evaluate(data, predictions=data.examples().taus).regret == 0


def test_a_function_gives_the_sizes_of_its_formula():
    def factoring(request):
        if not request.memory.get("batch"):
            size = -(-request.tasks_left // (2 * request.workers))
            request.memory["batch"] = [size] * request.workers
        return request.memory["batch"].pop()

    names = [lc.define("IN-PYTHON", factoring), "FAC2"]
    first, second = lc.simulate(techniques=names, chunks=True, **LOOP).rows
    assert (first["sizes"], first["t_par"]) == (second["sizes"], second["t_par"])
    rows = lc.sweep(techniques=names, replications=3, **LOOP).to_pandas()
    assert len(rows) == 6 and rows.groupby("scenario").t_par.nunique().max() == 1


def test_a_functions_exception_reaches_the_caller(tmp_path):
    for call in [lc.simulate, lambda **keys: lc.sweep(out=tmp_path / "data", **keys)]:
        with pytest.raises(ZeroDivisionError):
            call(techniques=[lc.define("BROKEN", lambda _: 1 / 0)], **LOOP)
    with pytest.raises(lc.InputError, match="BROKEN returned None"):
        lc.simulate(techniques=[lc.define("BROKEN", lambda _: None)], **LOOP)
    assert not list(tmp_path.glob("data/*.parquet"))


def test_adapt_gives_the_commands_bits(loopcast):
    keys = LOOP | {"steps": 30, "seeds": 2, "agents": ["default", "sarsa"]}
    keys["techniques"] = ["STATIC", "SS", "GSS"]
    assert_same(lc.adapt(**keys), loopcast("adapt", *flags(**keys)))


def test_an_agent_learns_and_goes_on_after_pickling():
    seconds = {"STATIC": 2.0, "SS": 3.0, "GSS": 1.0}
    agent = lc.Agent(list(seconds), tasks=1000, workers=4)
    for _ in range(30):
        agent.report(seconds[agent.pick()])
    again = pickle.loads(pickle.dumps(agent))
    assert (again.pick(), again.save()) == ("GSS", agent.save())
    released = (ROOT / "tests/fixtures/format-1/default-agent.json").read_text()
    assert json.loads(lc.Agent.restore(released).save()) == json.loads(released)


def test_jobs_gives_the_commands_bits(loopcast):
    keys = {"log": SACCT, "policies": ["EASY"], "target": "p95_wait=2h"}
    assert_same(lc.jobs(**keys), loopcast("jobs", *flags(**keys)))


def test_rsm_gives_the_commands_bits(loopcast):
    factors = ["processors=192..384", "load=0.8..1.4"]
    design = lc.rsm.design({"processors": "192..384", "load": "0.8..1.4"}, runs=10)
    assert_same(design, loopcast("rsm", "design", *flags(factors=factors, runs=10)))
    assert len(lc.jobs(SACCT, design=design, policies=["EASY"]).rows) == 10

    keys = {"response": "att", "factors": ["schedule_size", "cluster_size"]}
    printed = loopcast("rsm", "fit", LJF, *flags(**keys))
    for runs in [LJF, pd.read_csv(LJF)]:
        fit = lc.rsm.fit(runs, **keys)
        assert (fit.coded, fit.r2) == (printed["coded"], printed["r2"])


def test_a_surface_finds_a_known_minimum(tmp_path):
    runs = lc.rsm.design({"x": "0..4", "y": "0..4"}, kind="factorial", levels=4).to_pandas()
    runs["z"] = (runs.x - 1) ** 2 + (runs.y - 3) ** 2 + 5
    fit = lc.rsm.fit(runs, response="z", factors=["x", "y"])
    best, there = fit.optimum(), fit.predict({"x": 2, "y": 2}).to_pandas()
    assert [best["x"], best["y"], best["predicted"]] == pytest.approx([1, 3, 5], abs=1e-3)
    assert [there.x[0], there.predicted[0]] == pytest.approx([2, 7])
    fit.export_onnx(tmp_path / "z.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "z.onnx")
    assert session.run(None, {"factors": [[0.0, 0.0]]})[0] == pytest.approx([15], rel=1e-5)


def test_a_study_of_the_job_simulator_gives_the_commands_bits(loopcast):
    keys = {"factors": ["processors=192..384", "load=0.8..1.4"], "log": SACCT, "seeds": 1}
    keys |= {"policies": ["EASY"], "response": "mean_wait"}
    study = lc.rsm.study(**keys)
    assert_same(study, loopcast("rsm", "study", *flags(**keys)))
    assert [it["policy"] for it in study.rows] == ["EASY"]


def test_results_show_as_tables_and_pages_and_text_stays_text(data):
    runs = pd.DataFrame({"<b>": [1, 2, 3, 4, 5], "y": [1.1, 3.9, 9.2, 15.8, 25.1]})
    results = [
        lc.simulate(**LOOP),
        lc.simulate(**LOOP | {"workers": "2..4"}),
        lc.evaluate(data, "builtin"),
        lc.evaluate(data, predictions=data.examples().taus),
        lc.jobs(SACCT, processors=256),
        lc.rsm.fit(runs, response="y", factors=["<b>"]),
    ]
    for result in results:
        assert "<svg" in result.report().html
    for result in [*results, data, lc.select(**LOOP), lc.techniques(), lc.adapt(steps=5, **LOOP)]:
        assert "<td>" in result._repr_html_() and "<b>" not in result._repr_html_()
        assert len(repr(result).splitlines()) > 2 and len(result.to_pandas()) > 1


def test_the_stubs_match_the_module(tmp_path):
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-pyarrow.*]\nignore_missing_imports = True")
    (tmp_path / "allowed").write_text(r"loopcast\._\w+\.pyarrow")  # It is imported only when used.
    words = [
        "-m",
        "mypy.stubtest",
        "loopcast",
        "--mypy-config-file=mypy.ini",
        "--allowlist=allowed",
    ]
    subprocess.run([sys.executable, *words], cwd=tmp_path, check=True)
    documented = [getattr(lc, name) for name in lc.__all__]
    documented += [
        getattr(module, name) for module in [lc.export, lc.rsm] for name in module.__all__
    ]
    assert all(it.__doc__ for it in documented)


def test_the_notebook_runs(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "examples/study.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    shown = [it.get("data", {}) for cell in notebook.cells for it in cell.get("outputs", [])]
    assert any("image/png" in it for it in shown) and any("text/html" in it for it in shown)
    assert sorted(it.suffix for it in tmp_path.glob("study/selector.*")) == [".h", ".onnx"]
