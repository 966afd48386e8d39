"""Every strategy, untuned, on the same budget of episodes and the same ten seeds."""

import numpy as np

from atomlab import tasks
from organisms import anneal, ars, cma, createNet, evolve, genetic, openai_es, pgpe, rollout, snes

BUDGET = 10_000  # episodes, champion checks included
fitness = rollout(tasks.get("acrobot"), normalize=True)

print("Acrobot's test score: lower quartile, median, upper quartile")
for make in (genetic, cma, snes, openai_es, pgpe, ars, anneal):
    runs = [
        evolve(createNet(6, 8, 1, 3, seed=n), fitness, strategy=make(), evaluations=BUDGET, seed=n)
        for n in range(10)
    ]
    quartiles = np.percentile([run.test_score for run in runs], [25, 50, 75])
    print(f"{make.__name__:<10}", *(f"{score:7.1f}" for score in quartiles))
