"""cma against pycma, and what the champion checks cost.

python benchmarks/strategies.py [pycma | checks]
"""

from functools import partial

import cma as reference
import numpy as np
from parts import run_parts

from atomlab import tasks
from organisms import cma, createNet, evolve, genetic, rollout

SEEDS, GOAL, GIVE_UP = 15, 1e-8, 100_000


def sphere(x):
    return np.sum(x**2, axis=-1)


def ellipsoid(x):
    return x**2 @ np.logspace(0, 6, x.shape[-1])


def rosenbrock(x):
    return np.sum(100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2, axis=-1)


def ours(function, start, seed):
    strategy = cma(scale=0.5)
    state = strategy.init(start, seed=seed)
    while True:
        candidates, state = strategy.ask(state)
        yield (costs := function(candidates))
        state = strategy.tell(state, candidates, -costs)


def theirs(function, start, seed):
    search = reference.CMAEvolutionStrategy(start, 0.5, {"seed": seed + 1, "verbose": -9})
    while True:
        candidates = search.ask()
        yield (costs := function(np.array(candidates)))
        search.tell(candidates, costs.tolist())


def evaluations(generations):
    """Until one candidate is below the goal. A search that gets stuck counts as infinite."""
    spent = 0
    for costs in generations:
        spent += len(costs)
        if costs.min() < GOAL:
            return spent
        if spent > GIVE_UP or np.ptp(costs) < 1e-13:
            return np.inf


def pycma():
    print(f"Median evaluations to {GOAL:g} over {SEEDS} seeds (and failures): atomlab, pycma")
    for size in (10, 30):
        starts = np.random.default_rng(size).uniform(-1, 1, (SEEDS, size))
        for function in (sphere, ellipsoid, rosenbrock):
            counts = np.array(
                [
                    [evaluations(side(function, start, seed)) for seed, start in enumerate(starts)]
                    for side in (ours, theirs)
                ]
            )
            (a, b), failed = np.median(counts, axis=1), np.isinf(counts).sum(axis=1)
            print(
                f"{function.__name__:<11}{size}: {a:7,.0f} ({failed[0]}) {b:7,.0f} ({failed[1]}) "
                f"{a / b:.2f}x"
            )


def counted(fitness, calls, net, seed):
    calls.append(seed)
    return fitness(net, seed)


def checks():
    """A user's own noisy function, with every call counted, the final test included."""
    for name in ("cartpole", "acrobot", "pendulum"):
        task, calls = tasks.get(name), []
        net = createNet(task.inputs, 16, 1, task.outputs)
        for seed in range(3):
            evolve(net, partial(counted, rollout(task), calls), seed=seed)
        print(f"{name}: checks add {len(calls) / (3 * 100 * genetic().population) - 1:.1%}")


run_parts(pycma, checks)
