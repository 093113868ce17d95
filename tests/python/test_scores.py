"""`evaluate` reports what a count from the table gives, and finds no skill where there is none."""

import json

import numpy as np
import onnxruntime
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from features import features


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values))


def test_the_selector_beats_the_single_best_technique(pipeline):
    _, printed = pipeline
    assert printed["gap_closed"] > 0.75
    assert 0.85 < printed["coverage"] < 0.95


def test_scores_match_a_count_from_the_table(loopcast, pipeline, tmp_path):
    sweep, data = tmp_path / "sweep.toml", tmp_path / "data"
    sweep.write_text("space = 'broad'\ngroup = 1\nreplications = 3\nscenarios = 300")
    loopcast("sweep", sweep, "--out", data)
    scores = loopcast("evaluate", data, "--model", pipeline[0] / "model", "--tolerance", 2)
    flags = ["--model", pipeline[0] / "model", "--tolerance", 2]
    loopcast("export", "onnx", *flags, "--out", tmp_path / "it.onnx")

    table = pq.read_table(data)
    session = onnxruntime.InferenceSession(tmp_path / "it.onnx")
    about = session.get_modelmeta().custom_metadata_map
    names, techniques = json.loads(about["features"]), json.loads(about["techniques"])
    values = map(features, table.take(np.arange(0, len(table), 34)).to_pylist())
    rows = [[it[name] for name in names] for it in values]
    outputs = ["tau", "tau_low", "tau_high", "pick", "chance_robust"]
    guess, low, high, pick, chance = session.run(outputs, {"features": np.array(rows, np.float32)})
    tau = table["tau"].to_numpy().reshape(300, 34)
    best, picked = tau.min(axis=1), tau[range(300), pick]
    others = np.repeat(tau.reshape(100, 3, 34).sum(axis=1), 3, axis=0) - tau
    single = (tau[:, techniques.index(scores["single_best"])] / best).mean() - 1
    classes = np.digitize([tau, guess], [1.25, 1.5, 2, 3])
    recalls = [(classes[1][classes[0] == it] == it).mean() for it in range(5)]
    # Each draw is scored with what was predicted for the next, or for the one after that.
    after = [np.roll(np.arange(300).reshape(100, 3), -it, axis=1).ravel() for it in [1, 2]]
    regrets = np.array([tau[range(300), pick[it]] / best - 1 for it in after])
    expected = {
        "regret_other_draw": regrets.mean(),
        "bad_picks": (picked / best > 1.25).mean(),
        "bad_picks_other_draw": (regrets > 0.25).mean(),
        "bad_picks_in_hindsight": (1.25 * best < tau.T).reshape(34, 100, 3).mean(2).min(0).mean(),
        "worst_regret": (picked / best).max() - 1,
        "coverage_other_draw": ((low[after[0]] <= tau) & (tau <= high[after[0]])).mean(),
        "regret": (picked / best).mean() - 1,
        "single_best_regret": single,
        "gap_closed": 1 - ((picked / best).mean() - 1) / single,
        "other_draws_regret": (tau[range(300), others.argmin(axis=1)] / best).mean() - 1,
        "picks_worse_by_over_1": (picked - best > 1).sum(),
        "rmse": np.sqrt(((guess - tau) ** 2).mean()),
        "mean_relative_error": abs(guess / tau - 1).mean(),
        "coverage": ((low <= tau.astype("f")) & (tau.astype("f") <= high)).mean(),
    }
    assert {key: scores[key] for key in expected} == pytest.approx(expected, rel=3e-3)
    assert scores["robustness_classes"]["balanced_error"] == pytest.approx(
        1 - np.mean(recalls), abs=1e-3
    )
    own, fifths = scores["chance_robust"], np.minimum(5 * chance, 4).astype(int)
    for found, chances in [(own, chance), (own["other_draw"], chance[after[0]])]:
        assert found["brier"] == pytest.approx(((chances - (tau < 2)) ** 2).mean(), rel=1e-3)
    observed = [(tau < 2)[fifths == it].mean() for it in range(5)]
    assert [it["observed"] for it in own["calibration"]] == pytest.approx(observed, abs=0.01)
    robust, thought = best < 2, guess.min(axis=1) < 2
    assert scores["some_is_robust"][1]["sensitivity"] == pytest.approx(thought[robust].mean())
    assert scores["some_is_robust"][1]["false_positives"] == thought[~robust].sum()
    assert scores["regret_interval"][0] < scores["regret"] < scores["regret_interval"][1]


def test_shuffled_labels_give_no_gain(loopcast, pipeline, tmp_path):
    table = pq.read_table(pipeline[0] / "dataset")
    tau = table["tau"].to_numpy().reshape(-1, 34)
    # Each scenario keeps its best τ, and takes the techniques' standing from another.
    best = tau.min(axis=1, keepdims=True)
    shuffled = best * np.random.default_rng(1).permutation(tau / best)
    pq.write_table(with_column(table, "tau", shuffled.ravel()), tmp_path / "shuffled.parquet")
    flags = ["--members", 2, "--epochs", 10]
    gains = []
    for data in [tmp_path / "shuffled.parquet", pipeline[0] / "dataset"]:
        loopcast("train", data, "--out", tmp_path / "model", "--force", *flags)
        gains.append(loopcast("evaluate", data, "--model", tmp_path / "model")["gap_closed"])
    assert gains[0] < 0.1 and gains[1] > 0.6


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda it: it.drop_columns("cost_sd_flop"), "column cost_sd_flop is missing"),
        (lambda it: with_column(it, "tau", np.full(len(it), np.nan)), "scenario 0 has tau = NaN"),
        (lambda it: with_column(it, "rate_sd", np.full(len(it), np.inf)), "rate_sd = inf"),
        (lambda it: with_column(it, "t_ideal", np.zeros(len(it))), "log_tau_bound = inf"),
        (lambda it: it.slice(1), "scenario 0 has no row for STATIC"),
        (lambda it: it.slice(0, 34 * 8), "too few to split into 10 folds"),
    ],
)
def test_bad_tables_are_refused(refusal, pipeline, tmp_path, spoil, words):
    table = pq.read_table(pipeline[0] / "dataset").slice(0, 3400)
    pq.write_table(spoil(table), tmp_path / "bad.parquet")
    message = refusal("evaluate", tmp_path / "bad.parquet")
    assert words in message and "bad.parquet" in message
