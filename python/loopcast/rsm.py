"""Response surfaces: which runs to make, and what their results say.

Factors are a list of the command's spellings, such as ["workers=4..64:log", "load"], or a
dictionary such as {"workers": "4..64:log", "policy": ["FCFS", "EASY"]}.
"""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from . import _native
from ._datasets import Dataset
from ._engine import Job
from ._errors import about, from_native
from ._frames import table_file
from ._keys import StrPath, is_path, texts
from ._results import Layout, Result, Row, Table, table_of

__all__ = ["Fit", "design", "fit", "study"]

Factors: TypeAlias = Sequence[str] | Mapping[str, Any]


def _runs(fields: Row) -> list[Row]:
    return list(fields["design"])


def _designed(fields: Row) -> str:
    return f"{fields['runs']} runs, for the terms {', '.join(fields['terms'])}."


def _coefficients(fields: Row) -> list[Row]:
    return [{"term": term, "coded": value} for term, value in fields["coded"].items()]


def _fitted(fields: Row) -> str:
    measures = {"R²": "r2", "adjusted": "adjusted_r2", "predicted": "predicted_r2"}
    known = [f"{name} {fields[key]:.4f}" for name, key in measures.items() if fields[key]]
    return ", ".join(known) + "."


def _fits(fields: Row) -> list[Row]:
    keys = ["policy", "r2", "adjusted_r2", "predicted_r2"]
    return [{key: fit[key] for key in keys} for fit in fields["results"]]


def _studied(fields: Row) -> str:
    return f"A surface for each policy, from {fields['design']['runs']} runs."


def _predictions(answer: _native.Answer) -> list[Row]:
    return [it.pop("at") | it for it in json.loads(answer.json())]


_DESIGN = Layout(_runs, _designed)
_FIT = Layout(_coefficients, _fitted, ("term", "coded"))
_STUDY = Layout(_fits, _studied, ("policy", "predicted_r2"))


def design(factors: Factors, *, kind: str = "d-optimal", **keys: Any) -> Result:
    """Chooses the runs of an experiment, which are the result's rows.

    Args:
        factors: Each with its range or its levels.
        kind: "d-optimal", "factorial", "central-composite" or "box-behnken".
        **keys: The model's `order` or `terms`; and by the kind `runs`, `replicates` and
            `lack_of_fit`, or `levels`, `centre` and `alpha`.
    """
    job = Job(keys)
    answer = _native.design(job, texts(keys | {"factors": factors, "kind": kind}))
    return Result(answer, job, _DESIGN)


class Fit(Result):
    """A fitted surface. Its rows are the coefficients, with each factor coded from -1 to 1."""

    def __init__(self, fitted: _native.Fit, job: Job) -> None:
        super().__init__(fitted.answer(), job, _FIT)
        self._native = fitted

    def predict(self, points: Any, *, confidence: float = 0.95) -> Table:
        """The response with its intervals, at one dictionary of settings or each row of a frame."""
        with tempfile.TemporaryDirectory() as folder:
            answer = self._native.predict(
                Job({}), table_file("points", points, Path(folder)), confidence
            )
        return Table(table_of(_predictions(answer)))

    def optimum(
        self,
        goal: Literal["min", "max"] = "min",
        *,
        within: Factors | None = None,
        confidence: float = 0.95,
        seed: int = 1,
    ) -> dict[str, Any]:
        """The prediction at the best settings, which `within` bounds as in {"load": "0.8..1"}."""
        keys = texts({"goal": goal, "within": within, "seed": seed})
        return _predictions(self._native.optimum(Job({}), confidence, keys))[0]

    def export_onnx(self, out: StrPath, *, network: bool = False, force: bool = False) -> None:
        """Writes the surface as an ONNX model, or the network."""
        if (model := self._native.onnx(network)) is None:
            raise about("network", "none was trained; fit with `network=True`")
        if Path(out).exists() and not force:
            why = f"{out} already exists; name another place, or replace it with `force`"
            raise from_native("Exists", why, None, Path(out), None)
        Path(out).write_bytes(model)


def fit(
    runs: Any,
    *,
    response: str,
    factors: Factors,
    blocks: Sequence[str] | None = None,
    where: Mapping[str, Any] | None = None,
    order: str | None = None,
    terms: Sequence[str] | None = None,
    transform: str | float | None = None,
    backward: float | None = None,
    network: bool = False,
    hidden: Sequence[int] | None = None,
    seeds: int | None = None,
    validate: Any = None,
    decimal: str | None = None,
    seed: int = 1,
) -> Fit:
    """Fits a polynomial to runs, and on request a small network beside it.

    Args:
        runs: A frame, a `Dataset`, or a file.
        response: The column to model.
        factors: The columns that vary; add ":log" or ":categorical" to a name.
        blocks: Columns, such as days or machines, that get a main effect only.
        where: Keeps only the rows with these values.
        order: "linear", "2fi", "quadratic", the default, or "cubic".
        terms: The terms instead, as in ["x", "y", "x*y", "x^2"].
        transform: "log", "sqrt", "inverse", "box-cox" or a power, for the response.
        backward: Drops terms whose p-value is above this.
        network: Also trains a network, and compares the two by cross-validation.
        hidden: The sizes of its hidden layer to search.
        seeds: How many networks to train and score on the runs of `validate`.
        validate: Further runs, which only score the models.
        decimal: "point" or "comma", for a file that leaves it open.
        seed: Fixes the network's training and the folds.
    """
    job = Job({})
    keys: dict[str, Any] = {"response": response, "factors": factors, "blocks": blocks}
    keys.update(where=where, order=order, terms=terms, transform=transform, backward=backward)
    keys.update(network=network, hidden=hidden, seeds=seeds, seed=seed)
    if isinstance(runs, Dataset) and len(runs.paths) == 1:
        runs = runs.paths[0]
    keys["decimal"] = decimal if is_path(runs) else "point"
    with tempfile.TemporaryDirectory() as folder:
        if validate is not None:
            keys["validate"] = table_file("validate", validate, Path(folder))
        return Fit(_native.Fit(job, table_file("runs", runs, Path(folder)), texts(keys)), job)


def study(factors: Factors | None = None, **keys: Any) -> Result:
    """Designs runs of the job simulator, makes them, and fits a surface for each policy.

    Args:
        factors: Settings of `loopcast.jobs`. The default is Chhabra and Singh's study.
        **keys: `response`, `runs`, `replicates`, `lack_of_fit` and `validation_runs`; `order`,
            `terms`, `transform`, `hidden` and `seeds` as for `fit`; and those of `loopcast.jobs`.
    """
    job = Job(keys)
    return Result(_native.rsm_study(job, texts(keys | {"factors": factors})), job, _STUDY)
