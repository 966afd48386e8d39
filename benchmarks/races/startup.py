"""From a new process to a result, with all importing and compiling counted."""

import compileall
import re
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import atomlab
import atoms
import molecules
import organisms
import quarks
from races import Race

README = Path(__file__).parents[2] / "README.md"


def python(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, cwd=folder, check=True, capture_output=True, text=True
        ).stdout


def solver(*arguments):
    seeds = cycle(range(100))  # both sides meet the same seeds, a new one each turn

    def solve():
        assert "solved" in python(*arguments, next(seeds))

    return solve


def races():
    for package in (quarks, atoms, molecules, organisms, atomlab):  # as pip does when it installs
        compileall.compile_dir(package.__path__[0], quiet=1)
    ours = solver("-m", "atomlab", "evolve", "acrobot", "--seed")
    theirs = solver(Path(__file__).with_name("pygad_acrobot.py"))
    yield Race("New process to a solved Acrobot", ours, {"PyGAD": theirs})
    numpy = {"import numpy": lambda: python("-c", "import numpy")}
    yield Race("import organisms", lambda: python("-c", "import organisms"), numpy)
    example = re.findall("```python\n(.*?)```", README.read_text("utf-8"), re.S)[0]
    yield Race("The README's first example", lambda: python("-c", example), numpy)
