"""Imports in `src/` lead one way: up the table of `docs/architecture.md`, and never in a circle."""

import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def leaves(tree):
    """Each path of a `use` tree such as `a::{b, c::{d as e}}`, with the name that it binds."""
    prefixes, path = [[]], []
    for token in [*re.findall(r"\w+(?: as \w+)?|[{},*]", tree), ","]:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token not in ",}":
            path.append(token)
            continue
        elif path:
            *parents, last = [word for word in prefixes[-1] + path if word != "self"]
            yield [*parents, last.split()[0]], last.split()[-1]
        if token == "}":
            prefixes.pop()
        path = []


def imports(source):
    """For each file's module, those in which the items that it uses are defined."""
    texts = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        if parts[-1] not in ("tests", "main"):
            code = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
            module = parts[:-1] if parts[-1] in ("mod", "lib") else parts
            texts[module] = re.sub(r"//.*", "", code)
    use = re.compile(r"^ *(pub(?:\([^)]*\))? )?use ([\w\s:{},*]+);", re.M)
    uses = {
        module: [(bool(pub), *leaf) for pub, tree in use.findall(text) for leaf in leaves(tree)]
        for module, text in texts.items()
    }

    def definer(module, path):
        if path[0] == "crate":
            module, path = (), path[1:]
        elif path[0] != "super" and (*module, path[0]) not in texts:
            return None
        while path and (path[0] == "super" or (*module, path[0]) in texts):
            module, path = module[:-1] if path[0] == "super" else (*module, path[0]), path[1:]
        again = [it for _, it, name in uses[module] if path[:1] == [name] and it != [name]]
        return definer(module, again[0] + path[1:]) if again else module

    graph = {}
    for module, text in texts.items():
        inline = re.findall(r"\b(?:crate|super)(?:::\w+)+", use.sub("", text))
        paths = [path for pub, path, _ in uses[module] if not pub]
        paths += [it.split("::") for it in inline]
        graph[module] = {definer(module, path) for path in paths} - {None, module}
    return graph


def test_no_files_import_each_other():
    graphlib.TopologicalSorter(imports(ROOT / "src")).prepare()


def test_a_circle_through_a_re_export_is_found(tmp_path):
    (tmp_path / "lib.rs").write_text("pub use self::a::A;")
    (tmp_path / "a.rs").write_text("use crate::{b::{self, B as C}, other};")
    (tmp_path / "b.rs").write_text("fn f(_: crate::A) {}")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports(tmp_path)).prepare()


def test_a_module_uses_only_those_above_it():
    table = (ROOT / "docs/architecture.md").read_text().split("## ")[0]
    layers = re.findall(r"`src/(\w+)", table)
    for module, used in imports(ROOT / "src").items():
        for other in used:
            assert layers.index(other[0]) <= layers.index(module[0]), (module, other)
