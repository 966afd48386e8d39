"""A few steps of a task before any work, to name the slips that would spoil its scores."""

from __future__ import annotations

import random
from typing import TYPE_CHECKING, Any

import numpy as np

from quarks import Array

if TYPE_CHECKING:
    from organisms.worlds.task import Task

_EPISODES, _STEPS = 5, 16


def check_task(task: Task) -> int:
    """Returns the size of the task's state."""
    first, *starts = (task.start(np.random.default_rng(n)) for n in (0, *range(_EPISODES)))
    if np.ndim(first) != 1 or not len(first):
        raise ValueError(f"{task.name}: start must return a tuple of numbers, but gave {first!r}.")
    if not np.array_equal(first, starts[0], equal_nan=True):
        raise ValueError(f"{task.name}: start must take all its chance from the rng it is given.")
    state, rng, drew = np.array(starts, np.float64).T, np.random.default_rng(0), []
    for _ in range(min(_STEPS, 2 * task.steps)):
        outputs, before = rng.uniform(-1, 1, (task.outputs, _EPISODES)), _global_chance()
        after = _step(task, state, outputs)
        drew.append(_global_chance() != before)
        alone = _step(task, state[:, [0, 0]], outputs[:, [0, 0]])
        if not np.allclose(alone[:, 0], after[:, 0], 1e-6, 1e-9, equal_nan=True):
            if not np.array_equal(after, _step(task, state, outputs), equal_nan=True):
                raise _chancy(task)
            raise ValueError(
                f"{task.name}: observe and step must treat each episode on its own, but one "
                "episode's result depends on the others. Each number is an array over the "
                "episodes, so write x * x + y * y, not np.sum, np.linalg.norm, any or max."
            )
        state = np.where(after[-1] != 0, np.transpose(starts), after[: len(first)])
    if all(drew):  # every time, so it was not another thread
        raise _chancy(task)
    return len(first)


def _step(task: Task, state: Array, outputs: Array) -> Array:
    """A row for each number of the new state, each observation, the reward and `done`."""
    try:
        with np.errstate(all="ignore"):
            seen = task.observe(tuple(state.copy()))
            result: Any = task.step(tuple(state.copy()), task.action(list(outputs)))
    except (ValueError, TypeError) as error:
        error.add_note("observe and step get arrays: use np.where for if, and np.sin for math.sin.")
        raise
    if not _is_tuple(seen, task.inputs):
        raise ValueError(
            f"{task.name}: observe must return a tuple of {task.inputs} inputs, but gave {seen!r}."
        )
    if not _is_tuple(result, 3) or not _is_tuple(result[0], len(state)):
        raise ValueError(
            f"{task.name}: step must return (state, reward, done), where the state is a tuple "
            f"of {len(state)} as from start, but gave {result!r}."
        )
    numbers, shape = [*result[0], *seen, *result[1:]], state.shape[1:]
    if strays := {np.shape(x) for x in numbers} - {(), shape}:
        raise ValueError(
            f"{task.name}: observe and step must give numbers for each episode, shape {shape}, but "
            f"gave shape {strays.pop()}. The state and a continuous action are tuples: unpack them."
        )
    return np.array([np.broadcast_to(x, shape) for x in numbers], np.float64)


def _is_tuple(x: Any, length: int) -> bool:
    return isinstance(x, tuple | list) and len(x) == length


def _global_chance() -> tuple[Any, ...]:
    """Only read, never drawn from: a rare event would slip through a comparison of results."""
    ours = np.random.get_state(legacy=False)["state"]
    return random.getstate(), [np.asarray(part).tobytes() for part in ours.values()]


def _chancy(task: Task) -> ValueError:
    return ValueError(
        f"{task.name}: observe and step must depend on the state and action alone, but they draw "
        "random numbers or keep a count, so no score could be replayed. Use quarks.draw."
    )
