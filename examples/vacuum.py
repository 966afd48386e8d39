"""How to write a task: a vacuum cleaner in a 3 x 3 room, measured against the shortest plan.

Run this file, or: atomlab evolve examples/vacuum.py:task --hidden 32
"""

from itertools import count, product

import numpy as np

from organisms import Task, createNet, evolve, rollout

CELLS = list(product(range(3), repeat=2))
WEST, EAST, SOUTH, NORTH, SUCK = range(5)


def start(rng):
    """One episode's first state, as plain numbers: the cleaner's place, then each cell's dirt."""
    dirt = rng.integers(1, 2**9)
    return *rng.integers(3, size=2), *(dirt >> cell & 1 for cell in range(9))


# The other two functions get an array for each number, with an entry for every episode in play.
# Loops over constants are fine, but a choice that depends on the state is np.where, never if.


def observe(state):
    """Dirt underfoot; and for each direction, dirt next door and how much lies that way."""
    x, y, *dirt = state

    def dirt_where(test):
        cells = zip(CELLS, dirt, strict=True)
        return sum(np.where(test(cx - x, cy - y), amount, 0.0) for (cx, cy), amount in cells)

    def senses(east, north):
        next_door = dirt_where(lambda dx, dy: (dx == east) & (dy == north))
        return next_door, dirt_where(lambda dx, dy: dx * east + dy * north > 0) / 3

    here = dirt_where(lambda dx, dy: (dx == 0) & (dy == 0))
    return here, *senses(-1, 0), *senses(1, 0), *senses(0, -1), *senses(0, 1)


def step(state, action):
    """Each step costs 1, and each cell cleaned earns 3, so that half a job beats none."""
    x, y, *dirt = state
    left = [
        np.where((action == SUCK) & (x == cx) & (y == cy), 0.0, amount)
        for (cx, cy), amount in zip(CELLS, dirt, strict=True)
    ]
    x = np.clip(x + (action == EAST) - (action == WEST), 0, 2)
    y = np.clip(y + (action == NORTH) - (action == SOUTH), 0, 2)
    return (x, y, *left), 3 * (sum(dirt) - sum(left)) - 1, sum(left) == 0


task = Task(name="vacuum", inputs=9, outputs=5, start=start, observe=observe, step=step, steps=30)


def fewest_steps(state):
    """Breadth-first search, with the same step function on all of a level's states at once."""
    level = np.array([state], float)
    for steps in count(1):
        moves = [step(level.T, action) for action in range(5)]
        if any(done.any() for _, _, done in moves):
            return steps
        level = np.unique(np.hstack([states for states, _, _ in moves]).T, axis=0)


if __name__ == "__main__":
    run = evolve(createNet(9, 16, 1, 5), rollout(task, episodes=16), generations=100)
    rooms = np.array([start(np.random.default_rng(seed)) for seed in range(100)])
    ours = 3 * rooms[:, 2:].sum(axis=1) - rollout(task).returns(run.net, rooms)
    best = np.array([fewest_steps(room) for room in rooms])
    print(f"In 100 new rooms it cleans {np.sum(ours < task.steps)}, on the {run.engine} engine.")
    print(f"It takes {ours.mean():.2f} steps on average, and the optimum is {best.mean():.2f}.")
