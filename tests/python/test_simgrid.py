"""SimGrid runs an export as it stands, and ends when loopcast does."""

import subprocess

import pytest
from conftest import ROOT


@pytest.fixture(scope="module")
def simgrid(tmp_path_factory):
    program = tmp_path_factory.mktemp("simgrid") / "master_workers"
    source = ROOT / "benches/baselines/master_workers.cpp"
    subprocess.run(["g++", "-std=c++17", source, "-lsimgrid", "-o", program], check=True)
    return lambda folder: float(subprocess.check_output([program, folder, "SS"]).split()[0])


def test_the_export_carries_its_network_model(loopcast, simgrid, tmp_path):
    flags = "--tasks 4000 --cost exponential:mean=1ms --workers 8 --overhead 1us --latency 100us"
    loopcast("export", "simgrid", *flags.split(), "--bandwidth", 1.25e9, "--out", tmp_path)
    ours = loopcast("simulate", "--scenario", tmp_path / "scenario.toml", "--technique", "SS")
    assert ours["notes"] == [note for note in ours["notes"] if "config" not in note]
    assert simgrid(tmp_path) == pytest.approx(ours["results"][0]["t_par"], rel=1e-9)
    assert simgrid(tmp_path) == pytest.approx(0.599, abs=1e-3)


def test_both_tools_load_a_profile_whose_period_ends_on_its_last_stamp(loopcast, simgrid, tmp_path):
    flags = ["--platform", ROOT / "tests/cases/faults/profile-export/p.xml", "--tasks", 4]
    flags += ["--cost", "1Gf"]
    loopcast("export", "simgrid", *flags, "--out", tmp_path)
    again = loopcast("simulate", "--scenario", tmp_path / "scenario.toml", "--technique", "SS")
    assert again["results"] == loopcast("simulate", *flags, "--technique", "SS")["results"]
    assert simgrid(tmp_path) == pytest.approx(again["results"][0]["t_par"], rel=1e-6)


@pytest.fixture(scope="module")
def failing_workers(tmp_path_factory):
    program = tmp_path_factory.mktemp("simgrid") / "failing_workers"
    source = ROOT / "tests/python/failing_workers.cpp"
    subprocess.run(["g++", "-std=c++17", source, "-lsimgrid", "-o", program], check=True)
    return program


@pytest.mark.parametrize("fail", [0, 1, 3, 5])
def test_failures_and_energy_are_simgrids(loopcast, failing_workers, tmp_path, fail):
    flags = "--tasks 60 --cost exponential:mean=1s --speed 2x2Gf,4x1Gf --overhead 1ms --latency 2ms"
    flags += f" --fail {fail} --recovery reissue --power busy=30W,idle=7W;busy=10W,idle=2W"
    loopcast("export", "simgrid", *flags.split(), "--out", tmp_path)
    ours = loopcast("simulate", *flags.split(), "--technique", "SS", "--samples", 1)["results"][0]
    t_par, joules = map(float, subprocess.check_output([failing_workers, tmp_path]).split())
    assert (ours["t_par"], ours["energy_j"]) == pytest.approx((t_par, joules), rel=1e-9)
    assert (ours["work_lost"] > 0) == (fail > 0)
