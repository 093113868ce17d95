"""The steps that `adapt` writes, opened with other tools and held against its own summary."""

import shlex

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

SCENARIO = shlex.split(
    "--tasks 600 --cost gamma:mean=1ms,cv=1 --workers 6 --latency 0.2ms "
    "--availability uniform:low=0.3,high=1,every=20ms"
)


@pytest.fixture(scope="module")
def stepped(loopcast, tmp_path_factory):
    out = tmp_path_factory.mktemp("adapt") / "steps.parquet"
    loops = ["--loop", "name=a", "--loop", "name=b tasks=100"]
    return out, loopcast("adapt", *SCENARIO, *loops, "--steps", 300, "--seeds", 6, "--out", out)


def test_rows_add_up_to_the_summary(stepped):
    out, answer = stepped
    file = pq.ParquetFile(out)
    assert file.metadata.metadata[b"loopcast.steps.format"] == b"1"
    assert file.metadata.num_rows == (9 + 34 + 1) * 300 * 6 * 2
    assert file.metadata.num_row_groups > 1
    found = duckdb.execute(
        """
        with steps as (
            select contender, seed, sum(t_par) as t, min(step_t_fastest) as fastest
            from read_parquet(?) group by contender, seed, step
        ), seeds as (
            select contender, sum(t) as total, max(t - fastest) as radius,
                min(1.5 * fastest - t) as spare
            from steps group by contender, seed
        )
        select contender, avg(total), avg(radius), avg(spare) from seeds group by contender
        """,
        [str(out)],
    ).fetchall()
    results = [*answer["agents"], *answer["fixed"], answer["oracle"]]
    named = {it.get("agent") or it.get("technique", "oracle"): it for it in results}
    assert len(found) == len(named)
    for name, *measures in found:
        keys = ["total", "flexibility_radius", "modified_flexibility"]
        assert measures == pytest.approx([named[name][key] for key in keys], rel=1e-9)


def test_each_loop_starts_when_the_one_before_it_ended(stepped):
    rows = pd.read_parquet(stepped[0])
    for _, track in rows.groupby(["contender", "seed"]):
        ends = (track.start_s + track.t_par).to_numpy()
        assert (track.start_s.to_numpy() == [0, *ends[:-1]]).all()


def test_the_prior_is_the_selectors(loopcast, pipeline):
    model = pipeline[0] / "model"
    pick = loopcast("select", *SCENARIO, "--model", model)["pick"]
    first = ["--steps", 1, "--seeds", 1, "--agent", "default", "--prior-model", model]
    assert loopcast("adapt", *SCENARIO, *first)["agents"][0]["picks"] == {pick: 1}
