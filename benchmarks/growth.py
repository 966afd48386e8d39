"""How time and memory grow with the job. Memory is the peak that tracemalloc sees in the call.

python benchmarks/growth.py [tenfold | generations | crowd | compiling]
"""

import time
import tracemalloc
from functools import partial
from itertools import islice

import numpy as np
from parts import run_parts

from atomlab import tasks
from organisms import (
    Task,
    backprop,
    createNet,
    deterministic,
    evaluate,
    evolve,
    genetic,
    iter_evolve,
    on_data,
    openai_es,
    populate,
    rollout,
)

RNG = np.random.default_rng(0)


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def traced(job):
    """The bytes that are still held after the job, and the most at any time."""
    tracemalloc.start()
    job()
    held = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


def rows(count, inputs=64):
    return RNG.standard_normal((count, inputs), np.float32), RNG.integers(10, size=count)


def on_pendulum(population=1024, hidden=32):
    net, fitness = createNet(3, hidden, 2, 1), rollout(tasks.get("pendulum"))
    return partial(evolve, net, fitness, strategy=openai_es(population), generations=10)


def on_rows(population=256, hidden=32, count=2000):
    net, fitness = createNet(64, hidden, 1, 10), on_data(*rows(count))
    return partial(evolve, net, fitness, strategy=genetic(population), generations=10)


def by_backprop(hidden=64, count=20_000):
    return partial(backprop, createNet(64, hidden, 1, 10), *rows(count), epochs=5)


def tenfold():
    for make, changes in [
        (on_pendulum, [{}, {"population": 10_240}, {"hidden": 107}]),
        (on_rows, [{}, {"population": 2560}, {"hidden": 320}, {"count": 20_000}]),
        (by_backprop, [{}, {"hidden": 640}, {"count": 200_000}]),
    ]:
        for change in changes:
            job = make(**change)
            middle = np.median([seconds(job) for _ in range(5)])
            print(f"{make.__name__} {change or ''}: {middle:.3g} s, {traced(job)[1] / 1e6:.3g} MB")


def generations():
    def runs():
        fitness = deterministic(lambda net, seed: -float(np.square(net.weights).sum()))
        return iter_evolve(createNet(2, 2, 1, 1), fitness, strategy=genetic(4), generations=10**5)

    def advance(runs, count):
        for _ in islice(runs, count):
            pass

    timed, weighed = runs(), runs()
    tenths = [seconds(lambda: advance(timed, 10_000)) / 10 for _ in range(10)]
    print(f"100,000 generations: {tenths[0]:.3f} ms each in the first tenth, last {tenths[-1]:.3f}")
    held = traced(lambda: advance(weighed, 99_999))[0]
    print(f"memory held: {held / 99_999:.1f} bytes a generation, where a history row has 40")


def crowd():
    nets = populate(createNet(100, 901, 1, 10), 1000, seed=0)
    for engine in ("compiled", "numpy"):
        peak = traced(partial(evaluate, nets, on_data(*rows(2000, 100), engine=engine)))[1]
        print(
            f"scoring {nets.weights.shape} weights, {nets.weights.nbytes / 1e6:.0f} MB, "
            f"on 2,000 rows takes {peak / 1e6:.1f} MB more on the {engine} engine"
        )


def springs(size):
    """A ring of pendulums, each pulled by its neighbour, all of which the net sees."""

    def step(state, action):
        pulls = [np.sin(state[n - 1] - angle) for n, angle in enumerate(state)]
        state = [angle + 0.1 * (pull + action[0]) for angle, pull in zip(state, pulls, strict=True)]
        return state, -sum(angle * angle for angle in state), False

    def start(rng):
        return rng.uniform(-1, 1, size)

    return Task(
        inputs=size, outputs=1, bounds=[(-1, 1)], start=start, observe=tuple, step=step, steps=100
    )


def compiling():
    for size in (2, 80, 240, 720, 2160):  # the first also loads LLVM
        net, fitness = createNet(size, 4, 1, 1), rollout(springs(size), engine="compiled")
        print(f"compiling a state of {size} numbers: {seconds(partial(fitness.fitted, net)):.2f} s")


run_parts(tenfold, generations, crowd, compiling)
