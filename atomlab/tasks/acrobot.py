"""Gymnasium's Acrobot-v1: twist the joint between two hanging links to swing the tip up high.

Both links have mass 1, length 1 and moment of inertia 1, with the centre of mass halfway.
"""

from functools import partial
from typing import Any

import numpy as np

from atomlab.tasks.physics import State, Stepped, runge_kutta, wrap
from organisms import Task

GRAVITY, DT = 9.8, 0.2


def rates(torque: Any, state: State) -> State:
    upper, lower, upper_spin, lower_spin = state
    sin, cos = np.sin(lower), np.cos(lower)
    inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
    lower_pull = 0.5 * GRAVITY * np.sin(upper + lower)
    whirl = sin * lower_spin * (0.5 * lower_spin + upper_spin)
    pull = 1.5 * GRAVITY * np.sin(upper) + lower_pull - whirl
    drive = torque + coupling / inertia * pull - 0.5 * upper_spin**2 * sin - lower_pull
    lower_turning = drive / (1.25 - coupling**2 / inertia)
    return upper_spin, lower_spin, -(coupling * lower_turning + pull) / inertia, lower_turning


def step(state: State, action: Any) -> Stepped:
    upper, lower, upper_spin, lower_spin = runge_kutta(partial(rates, action - 1), state, DT)
    spins = np.clip(upper_spin, -4 * np.pi, 4 * np.pi), np.clip(lower_spin, -9 * np.pi, 9 * np.pi)
    high = -np.cos(upper) - np.cos(upper + lower) > 1
    return (wrap(upper), wrap(lower), *spins), np.where(high, 0.0, -1.0), high


def observe(state: State) -> State:
    upper, lower, *spins = state
    return np.cos(upper), np.sin(upper), np.cos(lower), np.sin(lower), *spins


def start(rng: np.random.Generator) -> State:
    return tuple(rng.uniform(-0.1, 0.1, 4))


TASK = Task(
    name="acrobot",
    inputs=6,
    outputs=3,
    start=start,
    observe=observe,
    step=step,
    steps=500,
    target=-100.0,
    input_names=("cos upper", "sin upper", "cos lower", "sin lower", "upper spin", "lower spin"),
    action_names=("twist back", "rest", "twist forward"),
)
