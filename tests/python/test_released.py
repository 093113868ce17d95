"""The Cargo features, flags and JSON keys of the first release are all still there.

`tests/fixtures/interface-1.json` was written once, by running this file on that release's binary:
python test_released.py BINARY. It is never made again.
"""

import json
import re
import subprocess
import sys
import tempfile
import tomllib

from conftest import BINARY, ROOT

LOOP = "--tasks 200 --cost exponential:mean=1ms --workers 4 --availability uniform:low=0.5,high=1"
JOBS = f"jobs --log {ROOT}/examples/jobs/sacct.txt"
FIT = f"rsm fit {ROOT}/examples/rsm/ljf_design.csv --response att"
# In order, in one folder.
COMMANDS = {
    "simulate": f"simulate {LOOP} --chunks",
    "advice": f"simulate --costs {ROOT}/examples/openmp/mandelbrot.csv --workers 4",
    "select": f"select {LOOP} --runtime libgomp --tolerance 2 --verify",
    "pipeline": "pipeline quick --scenarios 200 --epochs 1 --members 1 --out out",
    "sweep": "sweep quick --scenarios 220 --out out/dataset",
    "dry run": "sweep quick --scenarios 20 --dry-run",
    "slurm": "sweep quick --scenarios 20 --out big --slurm",
    "info": "dataset info out/dataset",
    "verify": "dataset verify out/dataset",
    "rerun": "dataset rerun out/dataset --scenario 3",
    "train": "train out/dataset --out model --class tree --search 2",
    "evaluate": "evaluate out/dataset --model model",
    "onnx": "export onnx --out x.onnx",
    "csv": "export csv out/dataset --out x.csv",
    "aslib": "export aslib out/dataset --out aslib",
    "simgrid": f"export simgrid {LOOP} --out simgrid",
    "adapt": f"adapt {LOOP} --steps 20 --seeds 2 --technique SS --agent default --agent sarsa",
    "techniques": "techniques",
    "jobs": f"{JOBS} --processors 256",
    "target": f"{JOBS} --policy EASY --target p95_wait=2h",
    "design": "rsm design --factor x=0..1 --factor y=0..1",
    "fit": f"{FIT} --factor schedule_size --factor cluster_size --optimum min",
    "devices": "devices",
    "bench": "bench --only throughput --only broad --only lanes --patience 0 --scenarios 16",
}


def flags(binary, command=()):
    """Each subcommand, each of its flags, and each value that a flag lists."""
    page = subprocess.check_output([binary, *command, "-h"], text=True)
    found = {" ".join(command)}
    for flag, rest in re.findall(r"^ +(?:-\w, )?(--[\w-]+)(.*)", page, re.M):
        listed = re.findall(r"\[possible values: (.*?)\]", rest)
        values = [f"{flag}={value}" for value in ", ".join(listed).split(", ") if value]
        found |= {" ".join([*command, it]) for it in [flag, *values]}
    inner = re.search(r"^Commands:\n((?: .*\n)*)", page, re.M)
    for name in re.findall(r"^  (\w+)", inner[1] if inner else "", re.M):
        found |= flags(binary, (*command, name)) if name != "help" else set()
    return found


def keys(value, path):
    """The path of each value that is not null, with its kind."""
    if isinstance(value, dict):
        return set().union(*(keys(inner, f"{path}.{key}") for key, inner in value.items()))
    if isinstance(value, list):
        return set().union(*(keys(inner, f"{path}[]") for inner in value))
    kinds = {bool: "boolean", int: "number", float: "number", str: "text"}
    return set() if value is None else {f"{path}: {kinds[type(value)]}"}


def json_keys(binary):
    found = set()
    with tempfile.TemporaryDirectory() as folder:
        for name, command in COMMANDS.items():
            printed = subprocess.check_output([binary, *command.split(), "--json"], cwd=folder)
            found |= keys(json.loads(printed), name)
    return found


def released(part):
    return set(json.loads((ROOT / "tests/fixtures/interface-1.json").read_text())[part])


def test_features():
    features = tomllib.loads((ROOT / "Cargo.toml").read_text())["features"]
    assert features["default"] == ["cli"]
    assert "gpu" in features["cli"] and "cli" in features["train-gpu"]


def test_flags():
    assert released("flags") - flags(BINARY) == set()


def test_json_keys():
    assert released("keys") - json_keys(BINARY) == set()


if __name__ == "__main__":
    parts = {"flags": sorted(flags(sys.argv[1])), "keys": sorted(json_keys(sys.argv[1]))}
    print(json.dumps(parts, indent=0, ensure_ascii=False))
