"""Mat Buckland's Smart Sweepers, with their original net and genetic algorithm."""

from functools import partial

from atomlab import tasks
from molecules import dense
from organisms import crossover, evolve, genetic, mutate, rollout, select, stack

layer = partial(dense, activation="sigmoid", init="uniform_minus_uniform")
net = stack(4, layer(6), layer(2))
original = genetic(
    population=30,
    elite=4,
    select=partial(select, method="roulette"),
    crossover=partial(crossover, probability=0.7),
    mutate=partial(mutate, rate=0.1, scale=0.3),
)
run = evolve(net, rollout(tasks.get("sweepers")), strategy=original, generations=50)

for generation in (1, 10, 20, 30, 40, 50):
    mean, best = (run.history[column][generation - 1] for column in ("mean", "best"))
    print(f"generation {generation:>2}: {mean:4.1f} mines on average, {best:.0f} at best")
print(f"The champion collects {run.test_score:.1f} mines on fields that it has never seen.")
