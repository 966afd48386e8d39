"""From a task's name on the command line to the task."""

import re
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from atomlab import tasks
from atomlab.gym import GymTask, from_gym
from organisms import Task
from organisms.worlds.rehearsal import check_task

HELP = "a built-in task (see `atomlab list`), a Gymnasium id, or file.py:name"


def find_task(text: str) -> Task | GymTask:
    file, _, name = text.rpartition(":")
    if file.endswith(".py"):
        return _from_file(Path(file), name)
    if re.search(r"-v\d+$", text):
        return from_gym(text)
    if text.lower() not in tasks.names():
        raise ValueError(
            f"Unknown task {text!r}. Choose from: {', '.join(tasks.names())}; "
            "or give a Gymnasium id such as LunarLander-v3, or file.py:name."
        )
    return tasks.get(text.lower())


def noted_task(notes: dict[str, Any], given: str | None) -> Task | GymTask:
    """The task of a saved run. Only the user, never a file, may name code to run."""
    noted = notes.get("task")
    if given is None and not isinstance(noted, str):
        raise ValueError("This run does not say which task it is for. Name it with --task.")
    if given is None and ":" in str(noted):
        raise ValueError(
            f"This run's task is Python code, which a saved file may not run. "
            f"If you trust it, add: --task {noted}"
        )
    return find_task(given or str(noted))


def _from_file(file: Path, name: str) -> Task | GymTask:
    if not file.is_file():
        raise FileNotFoundError(f"There is no file at {file}.")
    sys.path.insert(0, str(file.resolve().parent))  # as `python file.py` would
    with _blaming(file):
        names = runpy.run_path(str(file), run_name="atomlab_task")
        found = names.get(name)
        made = found() if callable(found) else found
        if isinstance(made, Task):
            check_task(made)
    if isinstance(made, Task | GymTask):
        return made
    if callable(found) and hasattr(made, "action_space"):
        cast(Any, made).close()
        return from_gym(found)
    there = ", ".join(key for key, value in names.items() if isinstance(value, Task | GymTask))
    raise ValueError(
        f"{file}:{name} must be a Task, or a function that makes one or a Gymnasium environment, "
        f"but is {'missing' if found is None else repr(found)}. Tasks there: {there or 'none'}."
    )


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    """Whatever goes wrong in the user's code becomes one line that says where."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(file)]
        notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
        where = f"{file}{lines[-1] if lines else ''}"
        raise ValueError(f"{where}: {type(error).__name__}: {error}{notes}") from error
