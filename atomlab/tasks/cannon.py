"""A cannon must lead a target that moves up or down at a fixed distance.

The net sees the target's height, as a share of the field's, and its speed, and sets the barrel's
slope. An episode is ten shots at ten targets, and each shot earns minus its miss.
"""

from typing import Any

import numpy as np

from atomlab.tasks.physics import State, Stepped
from organisms import Task
from quarks import draw

FIELD, DISTANCE, FLIGHT, STEEPEST = 400.0, 500.0, 100.0, 0.7  # FLIGHT is in ticks


def aim(stream: Any) -> State:
    """A new target: its height from the cannon, its speed in a tick, and the stream."""
    height, stream = draw(stream)
    speed, stream = draw(stream)
    return (height - 0.5) * FIELD, 2 * speed - 1, stream


def step(state: State, action: Any) -> Stepped:
    (height, speed, stream), (slope,) = state, action
    return aim(stream), -np.abs(height + speed * FLIGHT - slope * DISTANCE), False


def observe(state: State) -> State:
    return state[0] / FIELD, state[1]


def start(rng: np.random.Generator) -> State:
    return aim(float(rng.integers(1, 2**31 - 1)))


TASK = Task(
    name="cannon",
    inputs=2,
    outputs=1,
    bounds=((-STEEPEST, STEEPEST),),
    start=start,
    observe=observe,
    step=step,
    steps=10,
    target=-10.0,  # a mean miss of 1, on a field of 400
    input_names=("target height", "target speed"),
    action_names=("slope",),
)
