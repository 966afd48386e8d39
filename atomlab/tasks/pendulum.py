"""Gymnasium's Pendulum-v1: swing a pendulum up with a weak motor, and hold it there."""

from typing import Any

import numpy as np

from atomlab.tasks.physics import State, Stepped, wrap
from organisms import Task

GRAVITY, DT, TOP_SPIN = 10.0, 0.05, 8.0


def step(state: State, action: Any) -> Stepped:
    (angle, spin, _, sin), (torque,) = state, action
    cost = wrap(angle) ** 2 + 0.1 * spin**2 + 0.001 * torque**2
    spin = np.clip(spin + (1.5 * GRAVITY * sin + 3 * torque) * DT, -TOP_SPIN, TOP_SPIN)
    return at(angle + spin * DT, spin), -cost, False


def at(angle: Any, spin: Any) -> State:
    """The state carries the sine, which both the net and the next step need."""
    return angle, spin, np.cos(angle), np.sin(angle)


def observe(state: State) -> State:
    _, spin, cos, sin = state
    return cos, sin, spin


def start(rng: np.random.Generator) -> State:
    return at(rng.uniform(-np.pi, np.pi), rng.uniform(-1, 1))


TASK = Task(
    name="pendulum",
    inputs=3,
    outputs=1,
    bounds=((-2.0, 2.0),),
    start=start,
    observe=observe,
    step=step,
    steps=200,
    target=-200.0,  # Gymnasium sets none; this takes a swing-up from nearly every start
    input_names=("cos angle", "sin angle", "spin"),
    action_names=("torque",),
)
