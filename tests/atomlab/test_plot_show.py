"""`atomlab show` draws what fits a run, and says what it leaves out."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from atomlab import monitor, plot, tasks
from atomlab.cli import main
from organisms import backprop, createNet, evolve, genetic, populate, rollout


@pytest.fixture
def show(tmp_path, monkeypatch, capsys):
    """Runs the command on the folder `run`: the names of the pictures, and standard error."""
    monkeypatch.chdir(tmp_path)

    def show(*options, status=0):
        capsys.readouterr()
        assert main(["show", "run", *options]) == status
        out, err = capsys.readouterr()
        for path in out.splitlines():
            with Image.open(path) as picture:
                assert picture.convert("L").getextrema()[0] < 100
        return [Path(path).stem for path in out.splitlines()], err

    return show


def drawn(monkeypatch, name):
    """Collects the axes that this picture is drawn on."""
    axes, draw = [], getattr(plot, name)
    monkeypatch.setattr(plot, name, lambda *args, **kwargs: axes.append(draw(*args, **kwargs)))
    return axes


def evolve_in_python(notes=None):
    fitness, watch = rollout(tasks.get("cartpole"), engine="numpy"), monitor("run", notes=notes)
    evolve(createNet(4, 0, 0, 2), fitness, strategy=genetic(8), generations=1, watch=watch)


def train(label, *options):
    a, b = np.random.default_rng(0).normal(size=(2, 80)).round(3)
    rows = zip(a, b, np.where(a > 0, "$x$", "_a"), 5000 + 100 * b, strict=True)
    Path("data.csv").write_text(
        "\n".join(["a,b,kind,mass", *("{},{},{},{}".format(*r) for r in rows)])
    )
    settings = ["--epochs", "40", "--engine", "numpy", "--out", "run", *options]
    assert main(["train", "data.csv", "--label", label, *settings]) == 0


def test_the_gif_comes_last(show):
    main(["evolve", "cannon", "--generations", "2", "--engine", "numpy", "--out", "run"])
    assert show("--steps", "1") == (["curves", "diagram", "episode"], "")


def test_a_run_from_python_gets_its_gif_once_the_task_is_named(show):
    evolve_in_python()
    names, err = show()
    assert names == ["curves", "diagram"] and "--task" in err
    assert show("--task", "cartpole", "--steps", "3")[0][-1] == "episode"
    assert "Unknown task" in show("--task", "cartpol", status=2)[1]


def test_a_saved_file_cannot_name_code_to_run(show):
    Path("own.py").write_text("open('ran', 'w').close()")
    evolve_in_python({"task": "own.py:task"})
    assert "--task own.py:task" in show()[1]
    assert not Path("ran").exists()


def test_a_population_has_curves_alone(show):
    nets = populate(createNet(1, 0, 0, 1), 3, seed=0)
    backprop(nets, [[0], [1]], [0, 2], epochs=2, watch=monitor("run"))
    assert show() == (["curves"], "")


def test_classes_get_a_map_only_from_two_number_columns(show, monkeypatch):
    matrices, maps = drawn(monkeypatch, "confusion"), drawn(monkeypatch, "boundaries")
    train("kind", "--ignore", "mass")
    assert show() == (["curves", "diagram", "confusion", "boundaries"], "")
    assert [name.get_text() for name in matrices[0].get_yticklabels()] == ["$x$", "_a"]
    assert sum(int(count.get_text()) for count in matrices[0].texts) == 16
    assert (maps[0].get_xlabel(), maps[0].get_ylabel()) == ("a", "b")
    train("kind", "--overwrite")
    assert show()[0] == ["curves", "diagram", "confusion"]


def test_numbers_are_drawn_in_the_tables_units(show, monkeypatch):
    scatters = drawn(monkeypatch, "predictions")
    train("mass")
    assert show()[0] == ["curves", "diagram", "predictions"]
    actual, predicted = np.asarray(scatters[0].collections[0].get_offsets()).T
    masses = np.loadtxt("data.csv", delimiter=",", skiprows=1, usecols=3)
    assert np.abs(actual[:, None] - masses).min(axis=1).max() < 0.01
    assert np.abs(actual - predicted).mean() < 30


def test_without_its_table_the_rest_is_drawn(show):
    train("kind")
    Path("data.csv").rename("moved.csv")
    names, err = show()
    assert names == ["curves", "diagram"] and "data.csv" in err
    assert show("--data", "moved.csv")[0][-1] == "confusion"
