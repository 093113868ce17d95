"""The commands in the manual run, and print what it shows.

A page's blocks run in order, in a folder with a copy of examples/ and datasets/. Slow commands
stand in `text` blocks, where only their flags are checked.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import BINARY, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These build loopcast or run these very tests, as scripts/check does.
ELSEWHERE = re.compile(r"^(cargo|scripts/check|scripts/wheel|pip|git)\b.*", re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_run(page, tmp_path):
    for folder in ["examples", "datasets"]:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    folders = [BINARY.parent, BINARY.parent / "examples", os.path.dirname(sys.executable)]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])

    def run(program, script):
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
        ended = subprocess.run([*program, script], capture_output=True, **options)
        assert ended.returncode == 0, f"{script}\n{ended.stderr}"
        return ended.stdout

    shell = ["bash", "-e", "-o", "pipefail", "-c"]
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S):
        block = block.replace("\\\n", " ")
        if kind == "sh":
            run(shell, ELSEWHERE.sub("", block))
        elif kind == "python":
            run([sys.executable, "-c"], block)
        elif kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", block, re.M):
                printed = run(shell, command).splitlines()
                assert not set(shown.splitlines()) - {"...", *printed}, "\n".join(printed)
        elif kind == "text":
            for command in re.findall(r"^(?:\$ )?(loopcast [^#>|\n]*)", block, re.M):
                run(shell, f"{command} --help")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings
            ]
