"""Repeats an exam of the built-in selectors, and prints their scores.

    python exam.py fresh OUT
    python exam.py long OUT
    python exam.py traces OUT FILE...

OUT gets the datasets, and the same command resumes. A FILE is a cost file in seconds, or a WfFormat
instance as FILE:TASK_KIND. LOOPCAST names the binary.
"""

import csv
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

LOOPCAST = os.environ.get("LOOPCAST", "loopcast")
WORKERS = [4, 16, 64, 256]
OVERHEADS_IN_MEAN_TASKS = [0, 0.01, 0.1, 1]
SHARED = "uniform:low=0.1,high=1"
LOADS = {"dedicated": "1", "fixed-load": SHARED, "varying-load": SHARED + ",every={:.6g}"}
SCORES = ["regret", "bad_picks", "worst_regret", "coverage"]
SCORES += ["regret_other_draw", "bad_picks_other_draw", "coverage_other_draw"]
SCORES += ["other_draws_regret", "bad_picks_in_hindsight"]


def loopcast(*arguments: object) -> Any:
    return json.loads(subprocess.check_output([LOOPCAST, *map(str, arguments), "--json"]))


def mean_cost_s(path: Path, kind: str) -> float:
    flags = ["--task-kind", kind] if kind else []
    answer = loopcast("simulate", "--costs", path, "--workers", 1, "--technique", "STATIC", *flags)
    return float(answer["results"][0]["t_ideal"] / answer["tasks"])


def sweep_traces(out: Path, load: str, files: list[str]) -> Path:
    """Each loop runs on 16 machines with this load, eight draws each."""
    with open(out / f"{load}.csv", "w", newline="") as table:
        rows = csv.writer(table)
        rows.writerow(["costs", "task_kind", "workers", "overhead", "availability"])
        for name, _, kind in (file.partition(":") for file in files):
            path = Path(name).resolve()
            mean_s = mean_cost_s(path, kind)
            availability = LOADS[load].format(2 * mean_s)
            for workers, tasks in itertools.product(WORKERS, OVERHEADS_IN_MEAN_TASKS):
                rows.writerow([path, kind, workers, f"{tasks * mean_s:.6g}", availability])
    (out / f"{load}.toml").write_text(f'format = 1\nrows = "{load}.csv"\nreplications = 8\n')
    loopcast("sweep", out / f"{load}.toml", "--out", out / load)
    return out / load


def show(name: str, datasets: list[Path]) -> None:
    for model in ["builtin", "portable"]:
        scores = loopcast("evaluate", *datasets, "--model", model, "--tolerance", 1.5)
        print(f"{model} on {name}, {scores['scenarios']} scenarios")
        for key in filter(scores.get, SCORES):
            print(f"  {key:<32}{scores[key]:8.2%}")
        fixed = min(scores["techniques"], key=lambda it: it["regret"])
        print(f"  {'regret of always ' + fixed['technique']:<32}{fixed['regret']:8.2%}")
        chances = scores["chance_robust"]
        for label, it in [("", chances), ("_other_draw", chances.get("other_draw"))]:
            if it:
                print(f"  {'calibration_error' + label:<32}{it['calibration_error']:8.2%}")


def main(exam: str, out: Path, files: list[str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    if exam == "traces":
        datasets = [sweep_traces(out, load, files) for load in LOADS]
        show("all the traces", datasets)
        for dataset in datasets:
            show(dataset.name, [dataset])
    else:
        sweep = Path(__file__).with_name(f"{exam}.toml")
        loopcast("sweep", sweep, "--seed", 2000, "--out", out / exam)
        show(exam, [out / exam])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fresh" | "long" as name, folder]:
            main(name, Path(folder), [])
        case ["traces", folder, *paths] if paths:
            main("traces", Path(folder), paths)
        case _:
            sys.exit(__doc__)
