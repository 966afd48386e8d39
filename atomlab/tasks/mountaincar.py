"""Gymnasium's MountainCar-v0 and MountainCarContinuous-v0: rock a weak car out of a valley."""

from dataclasses import replace
from typing import Any

import numpy as np

from atomlab.tasks.physics import State, Stepped
from organisms import Task

LEFT, RIGHT, TOP_SPEED = -1.2, 0.6, 0.07


def drive(state: State, push: Any, flag: float) -> tuple[State, Any]:
    x, speed = state
    speed = np.clip(speed + (push - 0.0025 * np.cos(3 * x)), -TOP_SPEED, TOP_SPEED)
    x = np.clip(x + speed, LEFT, RIGHT)
    speed = np.where((x == LEFT) & (speed < 0), 0.0, speed)
    return (x, speed), (x >= flag) & (speed >= 0)


def step(state: State, action: Any) -> Stepped:
    state, arrived = drive(state, 0.001 * (action - 1), flag=0.5)
    return state, -1.0, arrived


def continuous_step(state: State, action: Any) -> Stepped:
    (force,) = action
    state, arrived = drive(state, 0.0015 * force, flag=0.45)
    return state, 100.0 * arrived - 0.1 * force**2, arrived


def start(rng: np.random.Generator) -> State:
    return rng.uniform(-0.6, -0.4), 0.0


TASK = Task(
    name="mountaincar",
    inputs=2,
    outputs=3,
    start=start,
    observe=tuple,
    step=step,
    steps=200,
    target=-110.0,
    input_names=("place", "speed"),
    action_names=("left", "coast", "right"),
)
CONTINUOUS = replace(
    TASK,
    name="mountaincar-continuous",
    outputs=1,
    bounds=((-1.0, 1.0),),
    step=continuous_step,
    steps=999,
    target=90.0,
    action_names=("force",),
)
