"""A selector learns from unfinished runs, and pyarrow and onnxruntime agree with it."""

import csv
import json
import random

import numpy as np
import onnx
import onnxruntime
import pyarrow.parquet as pq
import pytest


@pytest.fixture(scope="module")
def failing(loopcast, tmp_path_factory):
    out = tmp_path_factory.mktemp("failing")
    flags = ["--scenarios", 4000, "--members", 2, "--epochs", 30]
    return out, loopcast("pipeline", "failing", "--out", out, *flags)


def test_unfinished_runs_have_no_times(failing):
    out, answer = failing
    rows = pq.read_table(out / "dataset")
    is_unfinished = rows["finished"].to_numpy() == 0
    assert 0 < is_unfinished.sum() == answer["unfinished"]
    for name in ["tau", "t_par", "load_imbalance", "energy_j", "worker_hours"]:
        assert (rows[name].is_null().to_numpy() == is_unfinished).all()
        assert np.isfinite(rows[name].drop_null().to_numpy()).all()
    is_plain = rows["reissue"].to_numpy() == 0
    assert (is_unfinished == (rows["work_lost"].to_numpy() > 0))[is_plain].all()


def test_the_selector_beats_the_single_best_and_a_constant_chance(failing):
    scores, finishing = failing[1], failing[1]["finishing"]
    assert scores["regret"] < scores["single_best_regret"]
    assert finishing["brier"] < 0.5 * finishing["constant_brier"]
    assert scores["scenarios_scored"] == finishing["scenarios"] - finishing["scenarios_unfinished"]


@pytest.mark.parametrize("kind", ["networks", "boosted-trees"])
def test_onnxruntime_gives_the_chances_and_the_picks(loopcast, failing, tmp_path, kind):
    model, path, dice = failing[0] / "model", tmp_path / "s.onnx", random.Random(1)
    if kind != "networks":
        model = tmp_path / "model"
        loopcast("train", failing[0] / "dataset", "--out", model, "--class", kind)
    loopcast("export", "onnx", "--model", model, "--out", path)
    onnx.checker.check_model(path, full_check=True)
    with (tmp_path / "rows.csv").open("w") as file:
        writer = csv.writer(file)
        writer.writerow(["workers", "tasks", "mtbf", "recovery"])
        for recovery in ["none", "reissue"] * 100:
            mtbf = 10 ** dice.uniform(-1, 2)
            writer.writerow([dice.randint(8, 64), dice.randint(200, 3000), mtbf, recovery])
    flags = ["--table", tmp_path / "rows.csv", "--cost", "exponential:mean=1ms"]
    answers = loopcast("select", "--model", model, *flags)["scenarios"]

    session = onnxruntime.InferenceSession(path)
    metadata = session.get_modelmeta().custom_metadata_map
    names, techniques = json.loads(metadata["features"]), json.loads(metadata["techniques"])
    rows = np.array([[it["features"][name] for name in names] for it in answers], np.float32)
    keys = ["chance_finished", "tau", "tau_high", "pick"]
    found = dict(zip(keys, session.run(keys, {"features": rows}), strict=True))
    by_name = [{result["technique"]: result for result in it["results"]} for it in answers]
    for key in keys[:3]:
        expected = [[results[name][key] for name in techniques] for results in by_name]
        np.testing.assert_allclose(found[key], expected, rtol=1e-3, atol=1e-4)
    same = [techniques[at] == it["pick"] for at, it in zip(found["pick"], answers, strict=True)]
    assert np.mean(same) > 0.97

    # Without reissuing, a loop of W seconds of work finishes with a chance of exp(-W / mtbf).
    with (tmp_path / "rows.csv").open() as file:
        plain = list(csv.DictReader(file))[::2]
    chances = [np.exp(-1e-3 * int(it["tasks"]) / float(it["mtbf"])) for it in plain]
    assert np.abs(found["chance_finished"][::2, techniques.index("SS")] - chances).mean() < 0.2
