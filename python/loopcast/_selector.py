"""Trained models."""

from __future__ import annotations

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from . import _native
from ._keys import StrPath


class Selector:
    """A model that predicts each technique's τ: "builtin", "portable", or one that was saved.

    It can be pickled. `training` says how the training went, for one that `train` has made.
    """

    def __init__(self, model: StrPath | _native.Selector = "builtin") -> None:
        self._native = model if isinstance(model, _native.Selector) else _native.Selector(model)
        self.training: dict[str, Any] = {}

    @property
    def techniques(self) -> list[str]:
        """The techniques that it knows."""
        return self._native.techniques()

    @property
    def feature_set(self) -> str:
        """The name of its set of features."""
        return self._native.features()[0]

    @property
    def feature_names(self) -> list[str]:
        """Its features, in the order in which its ONNX export takes them."""
        return self._native.features()[1]

    def save(self, out: StrPath, *, force: bool = False) -> None:
        """Writes it as a folder, which the command's `--model` reads too."""
        self._native.save(out, force)

    def __getstate__(self) -> tuple[dict[str, bytes], dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder:
            self.save(model := Path(folder, "model"))
            return {it.name: it.read_bytes() for it in model.iterdir()}, self.training

    def __setstate__(self, state: tuple[dict[str, bytes], dict[str, Any]]) -> None:
        files, self.training = state
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            self._native = _native.Selector(folder)

    def __repr__(self) -> str:
        return f"<Selector among {len(self.techniques)} techniques, on {self.feature_set}>"


_built_in = cache(_native.Selector)


def native(model: Selector | StrPath) -> _native.Selector:
    if isinstance(model, Selector):
        return model._native
    return _built_in(model) if model in ("builtin", "portable") else _native.Selector(model)
