"""A world from the user's own file, through every command."""

import json
from pathlib import Path

import onnx
import pytest
from PIL import Image

from atomlab import plot
from atomlab.cli import main

GAME = """from organisms import episodic

def game(act, rng):
    side = rng.normal()
    move = act([side], show=side)
    return float(move == (side > 0))

task = episodic(game, 1, 2, input_names=["$side*/"], action_names=["stay", "go"],
                draw=lambda ax, side: ax.set_facecolor("red"))
"""
QUICK = "--generations 2 --population 16 --engine numpy --out run"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, game=GAME):
        Path("game.py").write_text(game)
        return main(line.split()), *capsys.readouterr()

    return run


def test_a_game_is_evolved_resumed_shown_and_exported(run, monkeypatch):
    diagrams, draw = [], plot.diagram
    monkeypatch.setattr(plot, "diagram", lambda *a, **k: diagrams.append(draw(*a, **k)))
    assert run(f"evolve game.py:task {QUICK}")[0] == 0
    for line in ("resume run --generations 1", "show run", "export run a.h", "export run a.onnx"):
        assert run(f"{line} --task game.py:task")[::2] == (0, "")
    assert {"$side*/", "stay", "go"} <= {text.get_text() for text in diagrams[0].texts}
    with Image.open("run/episode.gif") as gif:
        assert (
            gif.convert("RGB").getpixel((240, 180))[0]
            > 240
            > gif.convert("RGB").getpixel((240, 180))[1]
        )
    header = Path("a.h").read_text()
    assert '"stay"' in header and header.count("*/") == header.count("/*")
    notes = {entry.key: entry.value for entry in onnx.load("a.onnx").metadata_props}
    assert json.loads(notes["input_names"]) == ["$side*/"]


LATE = GAME.replace("    return float", "    {}[side] if side > 2 else 0\n    return float")


@pytest.mark.parametrize(
    ("line", "game", "words"),
    [
        ("game.py:game", GAME, "game.py, line 3: game(act, rng) is not a task yet"),
        ("game.py:tsak", GAME, "is missing. Tasks there: task."),
        ("game.py", GAME, "as in game.py:task"),
        ("game.py:task", GAME.replace("[side]", "[side, 1]"), "game.py, line 5"),
        ("game.py:task", GAME.replace('"stay", ', ""), "game.py, line 8"),
        ("game.py:task", GAME + "def (", "line 10"),
        ("game.py:task --episodes 20", LATE, "game.py, line 6: KeyError: 2."),
        ("game.py:task --episodes 20 --workers 1", LATE, "game.py, line 6: KeyError: 2."),
    ],
    ids=["bare", "misspelt", "unnamed", "sensors", "names", "syntax", "late", "on a worker"],
)
def test_a_slip_is_one_line_that_says_where(run, line, game, words):
    status, _, err = run(f"evolve {line} {QUICK}", game)
    assert (status, err.count("\n")) == (2, 1) and words in err and "carries" not in err


def test_a_slip_in_draw_is_one_line_that_says_where(run):
    run(f"evolve game.py:task {QUICK}")
    status, _, err = run("show run --task game.py:task", GAME.replace("set_facecolor", "paint"))
    assert (status, err.count("\n")) == (2, 1) and "game.py, line 9: AttributeError" in err


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_clean_line(run):
    game = """import numpy as np
from organisms import Task
task = Task(inputs=1, outputs=2, start=lambda rng: (1,), observe=tuple, steps=1,
            step=lambda state, action: (state, np.i0(action), True))
"""
    status, _, err = run("evolve game.py:task --generations 1", game)
    assert (status, err.count("\n")) == (0, 1)
    assert err.startswith("atomlab: ") and "game.py, line 4" in err and "Warning" not in err
