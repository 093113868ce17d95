"""Scores the built-in selector on measured task times: python traces.py OUT FILE...

Each file is a cost file in seconds, or a WfFormat instance as FILE:TASK_KIND. Each loop runs on 48
machines, eight draws each. OUT gets the sweep and its dataset. LOOPCAST names the binary.
"""

import csv
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

LOOPCAST = os.environ.get("LOOPCAST", "loopcast")
WORKERS = [4, 16, 64, 256]
OVERHEADS_IN_MEAN_TASKS = [0, 0.01, 0.1, 1]


def mean_cost_s(path: Path, kind: str) -> float:
    flags = ["--costs", str(path), "--workers", "1", "--technique", "STATIC", "--json"]
    flags += ["--task-kind", kind] if kind else []
    answer = json.loads(subprocess.check_output([LOOPCAST, "simulate", *flags]))
    return float(answer["results"][0]["t_ideal"] / answer["tasks"])


def main(out: Path, files: list[str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with open(out / "machines.csv", "w", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["costs", "task_kind", "workers", "overhead", "availability"])
        for name, _, kind in (file.partition(":") for file in files):
            path = Path(name).resolve()
            mean_s = mean_cost_s(path, kind)
            shared = "uniform:low=0.1,high=1"
            loads = ["1", shared, f"{shared},every={2 * mean_s:.6g}"]
            for workers, tasks, load in itertools.product(WORKERS, OVERHEADS_IN_MEAN_TASKS, loads):
                rows.writerow([path, kind, workers, f"{tasks * mean_s:.6g}", load])
    sweep, dataset = out / "sweep.toml", out / "dataset"
    sweep.write_text('format = 1\nrows = "machines.csv"\nreplications = 8\n')
    subprocess.check_call([LOOPCAST, "sweep", sweep, "--out", dataset], stdout=sys.stderr)
    subprocess.check_call([LOOPCAST, "evaluate", dataset, "--model", "builtin"])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
