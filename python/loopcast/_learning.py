"""Training selectors, and scoring them or any other learner."""

from __future__ import annotations

import copy
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._datasets import Dataset, Examples, opened
from ._engine import Job
from ._errors import about
from ._keys import StrPath, texts
from ._results import Layout, Result, Row
from ._selector import Selector, native

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# In the scores, an unfinished run counts as so many times the scenario's best τ.
_PENALTY = 10


def _scored(fields: Row) -> str:
    return (
        f"On {fields['scenarios']:,} scenarios, the pick takes {fields['regret']:.2%} longer "
        f"than the best technique. Always using one costs {fields['single_best_regret']:.2%}."
    )


def _by_technique(fields: Row) -> list[Row]:
    return sorted(fields["techniques"], key=lambda it: -it["picked"])


_SCORES = Layout(_by_technique, _scored, ("technique", "picked"))


def train(
    dataset: Dataset | StrPath,
    *,
    out: StrPath | None = None,
    features: str | None = None,
    classes: str | Sequence[str] | None = None,
    search: int | str | None = None,
    force: bool = False,
    **keys: Any,
) -> Selector:
    """Fits a model that predicts each technique's τ. A tenth of the groups is kept for `evaluate`.

    Args:
        dataset: A `Dataset`, or its folder.
        out: A folder to save it in. With one, the same call resumes after Ctrl-C.
        features: "portable" for what is known as a loop starts, which the C export needs.
        classes: "networks", the default, "tree", "bagged-trees", "boosted-trees" or
            "decision-table".
        search: Searches classes and their settings for so many trials, or as long as "10min".
        force: Replaces a model that is already there.
        **keys: `members`, `epochs`, `width`, `depth` and `cautious`, as the command has them.
    """
    job = Job(keys)
    keys.update(out=out, features=features, classes=classes, search=search, force=force)
    trained, answer = opened(dataset)._native.train(job, texts(keys))
    selector = Selector(trained)
    selector.training = json.loads(answer.json())
    return selector


def evaluate(
    dataset: Dataset | StrPath,
    model: Selector | StrPath | None = None,
    *,
    learner: Any = None,
    predictions: ArrayLike | None = None,
    seed: int = 1,
    **keys: Any,
) -> Result:
    """Scores picks by their `regret`: how much longer they take than the best technique.

    With only a dataset, it cross-validates what `train` would fit. A `learner` or `predictions` sit
    the same exam: the same scenarios, folds and measures.

    Args:
        dataset: A `Dataset`, or its folder.
        model: A `Selector`, its folder, "builtin" or "portable". It is scored on the scenarios that
            it was not trained on.
        learner: Anything with scikit-learn's `fit` and `predict` for several outputs. For each
            fold, a copy is fitted to ln τ on the other nine.
        predictions: Your own τ, shaped as `dataset.examples(seed=seed).taus`. Each row must come
            from a model that has not seen its fold.
        seed: Fixes the folds, and the training.
        **keys: `tolerance`; `features`; and for cross-validation `hold_out` and those of `train`.
    """
    if sum(it is not None for it in (model, learner, predictions)) > 1:
        raise about("model", "give only one of `model`, `learner` and `predictions`")
    job, dataset = Job(keys), opened(dataset)
    name = dataset.paths[0].name
    if learner is None and predictions is None:
        selector = None if model is None else native(model)
        answer = dataset._native.evaluate(job, name, selector, texts(keys | {"seed": seed}))
        return Result(answer, job, _SCORES)

    import numpy

    examples = dataset.examples(features=keys.pop("features", None), seed=seed, engine=job.engine)
    if keys:
        raise about(next(iter(keys)), "it is for loopcast's own models; drop it")
    given = predictions if learner is None else _cross_predict(learner, examples)
    taus = numpy.ascontiguousarray(given, numpy.float32)
    if taus.shape != examples.taus.shape:
        raise about("predictions", f"give the shape {examples.taus.shape}, not {taus.shape}")
    return Result(examples._native.score(job, name, taus.ravel(), seed), job, _SCORES)


def _cross_predict(learner: Any, examples: Examples) -> Any:
    import numpy

    best = examples.taus.min(axis=1, keepdims=True)
    targets = numpy.log(numpy.where(numpy.isinf(examples.taus), _PENALTY * best, examples.taus))
    predicted = numpy.zeros_like(targets)
    for fold in numpy.unique(examples.folds):
        is_tested, own = examples.folds == fold, copy.deepcopy(learner)
        is_learnt = ~is_tested & numpy.isfinite(best[:, 0])
        own.fit(examples.features[is_learnt], targets[is_learnt])
        logs = own.predict(examples.features[is_tested])
        predicted[is_tested] = numpy.reshape(logs, (-1, targets.shape[1]))
    return numpy.exp(predicted.clip(-80, 80))
