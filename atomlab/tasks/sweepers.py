"""Mat Buckland's minesweepers: a tank on two tracks collects mines on a field that wraps around.

Every sweeper has its own copy of the field. The state is its place, its heading, a random stream,
the way to the nearest mine, and then each mine's place.
"""

from typing import Any

import numpy as np

from atomlab.tasks.physics import State, Stepped, wrap
from organisms import Task
from quarks import draw

FIELD, MINES, REACH, SHARPEST_TURN = 400.0, 40, 7.0, 0.3


def nearest(x: Any, y: Any, mines: State) -> tuple[Any, Any, Any]:
    """The nearest mine's number, and the way to it: as in the original, not round the edge."""
    least: Any = np.inf
    which = east = north = 0 * x
    for index in range(MINES):
        dx, dy = mines[2 * index] - x, mines[2 * index + 1] - y
        closer = (squared := dx * dx + dy * dy) < least
        least, which = np.where(closer, squared, least), np.where(closer, float(index), which)
        east, north = np.where(closer, dx, east), np.where(closer, dy, north)
    return which, east, north


def step(state: State, action: Any) -> Stepped:
    x, y, heading, stream, _, _, *mines = state
    left, right = (np.maximum(speed, 0.0) for speed in action)  # a logistic output is the speed
    heading = heading + np.clip(left - right, -SHARPEST_TURN, SHARPEST_TURN)
    x = wrap(x - np.sin(heading) * (left + right), FIELD)
    y = wrap(y + np.cos(heading) * (left + right), FIELD)
    which, east, north = nearest(x, y, mines)
    hit = east * east + north * north < REACH**2
    taken = np.where(hit, which, -1.0)
    for axis in range(2):
        chance, stream = draw(stream)
        elsewhere = (chance - 0.5) * FIELD
        mines[axis::2] = [
            np.where(taken == n, elsewhere, at) for n, at in enumerate(mines[axis::2])
        ]
    return (x, y, heading, stream, east, north, *mines), hit, False


def observe(state: State) -> State:
    heading, east, north = state[2], state[4], state[5]
    distance = np.maximum(np.sqrt(east * east + north * north), 1e-9)
    return east / distance, north / distance, -np.sin(heading), np.cos(heading)


def start(rng: np.random.Generator) -> State:
    x, y, *mines = rng.uniform(-FIELD / 2, FIELD / 2, 2 + 2 * MINES)
    stream = rng.integers(1, 2**31 - 1)
    return x, y, rng.uniform(-np.pi, np.pi), stream, *nearest(x, y, mines)[1:], *mines


class Sweepers(Task):
    def needs_both_signs(self) -> bool:
        return False  # a track never runs backwards


TASK = Sweepers(
    name="sweepers",
    inputs=4,
    outputs=2,
    bounds=((-1.0, 1.0),) * 2,
    start=start,
    observe=observe,
    step=step,
    steps=2000,
    input_names=("mine east", "mine north", "facing east", "facing north"),
    action_names=("left track", "right track"),
)
