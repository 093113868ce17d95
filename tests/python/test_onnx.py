"""onnxruntime gives what `select` gives."""

import csv
import json
import random

import numpy as np
import onnx
import onnxruntime
import pytest


def random_row(dice):
    """Mostly like the training data, and sometimes far from it."""
    workers = round(2 ** dice.uniform(1, 10))
    return [
        workers,
        round(workers * 2 ** dice.uniform(-1, 7)),
        f"gamma:mean=1ms,cv={dice.uniform(0.1, 3)}",
        dice.choice(["1", "uniform:low=0.2,high=1", "uniform:low=0.1,high=1,every=5ms"]),
        dice.choice([0, 10 ** dice.uniform(-8, -1)]),
    ]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    dice, path = random.Random(1), tmp_path_factory.mktemp("table") / "scenarios.csv"
    with path.open("w") as file:
        writer = csv.writer(file)
        writer.writerow(["workers", "tasks", "cost", "availability", "overhead"])
        writer.writerows(random_row(dice) for _ in range(1000))
    return path


def infer(path, answers):
    session = onnxruntime.InferenceSession(path)
    metadata = session.get_modelmeta().custom_metadata_map
    names, techniques = json.loads(metadata["features"]), json.loads(metadata["techniques"])
    rows = np.array([[it["features"][name] for name in names] for it in answers], np.float32)
    keys = [output.name for output in session.get_outputs()]
    return techniques, dict(zip(keys, session.run(None, {"features": rows}), strict=True))


def expected(answers, techniques, key):
    by_name = [{result["technique"]: result[key] for result in it["results"]} for it in answers]
    return np.array([[values[name] for name in techniques] for values in by_name])


def check(path, answers):
    onnx.checker.check_model(path, full_check=True)
    for batch in [1, len(answers)]:
        techniques, found = infer(path, answers[:batch])
        for key in ["tau", "tau_low", "tau_high"]:
            wanted = expected(answers[:batch], techniques, key)
            np.testing.assert_allclose(found[key], wanted, rtol=1e-4)
        assert (found["pick"].dtype, found["pick"].shape) == (np.int64, (batch,))
    tau = expected(answers, techniques, "tau")
    np.testing.assert_allclose(tau[range(batch), found["pick"]], tau.min(axis=1), rtol=1e-5)
    assert found["in_range"].tolist() == [it["in_range"] for it in answers]
    assert 0 < found["in_range"].sum() < batch
    return techniques


def test_the_pipelines_selector_matches_select(loopcast, pipeline, table):
    answers = loopcast("select", "--model", pipeline[0] / "model", "--table", table)
    check(pipeline[0] / "selector.onnx", answers["scenarios"])


@pytest.mark.parametrize("kind", ["tree", "bagged-trees", "boosted-trees", "decision-table"])
def test_every_other_class_matches_select(loopcast, table, tmp_path, kind):
    loopcast("pipeline", "--scenarios", 600, "--class", kind, "--out", tmp_path)
    answers = loopcast("select", "--model", tmp_path / "model", "--table", table)
    check(tmp_path / "selector.onnx", answers["scenarios"])


def test_an_export_keeps_only_the_techniques_named(loopcast, table, tmp_path):
    flags = ["--technique", "gss", "--technique", "static"]
    loopcast("export", "onnx", "--out", tmp_path / "two.onnx", *flags)
    answers = loopcast("select", "--table", table, *flags)["scenarios"]
    assert check(tmp_path / "two.onnx", answers) == ["STATIC", "GSS"]


@pytest.mark.parametrize("preset", [None, "failing"])
def test_a_tolerance_adds_the_chances_and_changes_nothing_else(loopcast, table, tmp_path, preset):
    flags = ["--tolerance", 1.7]
    if preset:
        loopcast("pipeline", preset, "--scenarios", 400, "--epochs", 3, "--out", tmp_path)
        flags += ["--model", tmp_path / "model"]
    loopcast("export", "onnx", "--out", tmp_path / "it.onnx", *flags)
    answers = loopcast("select", "--table", table, *flags)["scenarios"]
    techniques, found = infer(tmp_path / "it.onnx", answers)
    assert list(found)[:5] == ["tau", "tau_low", "tau_high", "pick", "in_range"]
    wanted = expected(answers, techniques, "chance_robust")
    np.testing.assert_allclose(found["chance_robust"], wanted, atol=2e-3)
    assert wanted.min() == 0 and wanted.max() > 0.1


def test_the_intervals_of_very_long_loops_match_select(loopcast, tmp_path):
    loopcast("export", "onnx", "--out", tmp_path / "it.onnx")
    answers = [loopcast("select", "--tasks", 2**24, "--cost", "1ms", "--workers", 4)]
    techniques, found = infer(tmp_path / "it.onnx", answers)
    for key in ["tau_low", "tau_high"]:
        np.testing.assert_allclose(found[key], expected(answers, techniques, key), rtol=1e-5)
