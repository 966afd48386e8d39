"""How a net's outputs become a task's actions, in words for whoever calls the exported file."""

import math

from atomlab.gym import GymTask
from organisms import Net, Task

AnyTask = Task | GymTask | str  # a string names a task that is not at hand

_LARGEST = "the index of the largest output (the first, in a tie)"


def describe_actions(task: AnyTask, net: Net) -> list[str]:
    if isinstance(task, str):
        return [
            f"A discrete action is {_LARGEST}.",
            "A continuous one is (high + low) / 2 + (high - low) / 2 * clip(output[i], -1, 1).",
        ]
    if not isinstance(task, Task | GymTask):
        raise TypeError(f"task must be a Task, or come from from_gym, but got {task!r}.")
    if (task.inputs, task.outputs) != (net.inputs, net.outputs):
        raise ValueError(
            f"{task.name} needs {task.inputs} inputs and {task.outputs} outputs, "
            f"but this is a {net.anatomy} net. Name the task that it was evolved for."
        )
    if isinstance(task, Task):
        bounds, start = task.bounds, 0
    elif hasattr(space := task.action_space, "n"):
        bounds, start = None, int(space.start)
    else:
        bounds = list(zip(space.low.flat, space.high.flat, strict=True))
    if bounds is None:
        return [f"action = {f'{start} + ' if start else ''}{_LARGEST}"]
    return [
        f"action[{index}] = {_continuous(f'output[{index}]', float(low), float(high))}"
        for index, (low, high) in enumerate(bounds)
    ]


def _continuous(output: str, low: float, high: float) -> str:
    if math.isinf(high - low):
        return f"clip({output}, {low:.9g}, {high:.9g})"
    return f"{(high + low) / 2:.9g} + {(high - low) / 2:.9g} * clip({output}, -1, 1)"
