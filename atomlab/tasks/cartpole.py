"""Gymnasium's CartPole-v1: push a cart left or right to keep a pole upright."""

from typing import Any

import numpy as np

from atomlab.tasks.physics import State, Stepped
from organisms import Task

GRAVITY, CART, POLE, HALF_LENGTH, FORCE, DT = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
TRACK, TILT = 2.4, np.radians(12)


def step(state: State, action: Any) -> Stepped:
    x, speed, angle, spin = state
    sin, cos, mass = np.sin(angle), np.cos(angle), CART + POLE
    push = ((2 * action - 1) * FORCE + POLE * HALF_LENGTH * spin**2 * sin) / mass
    turning = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - POLE * cos**2 / mass))
    speeding = push - POLE * HALF_LENGTH * turning * cos / mass
    x, angle = x + DT * speed, angle + DT * spin
    fallen = (np.abs(x) > TRACK) | (np.abs(angle) > TILT)
    return (x, speed + DT * speeding, angle, spin + DT * turning), 1.0, fallen


def start(rng: np.random.Generator) -> State:
    return tuple(rng.uniform(-0.05, 0.05, 4))


TASK = Task(
    name="cartpole",
    inputs=4,
    outputs=2,
    start=start,
    observe=tuple,
    step=step,
    steps=500,
    target=475.0,
    input_names=("place", "speed", "angle", "spin"),
    action_names=("left", "right"),
)
