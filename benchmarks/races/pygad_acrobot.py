"""PyGAD evolves 64 nets of 6-16-3 on Gymnasium's Acrobot, until one averages -100 on 100 episodes.

That is an easier finish than atomlab's, which wants a margin over 400 fresh episodes.
"""

import sys

import gymnasium
import numpy as np
import pygad

env = gymnasium.make("Acrobot-v1", disable_env_checker=True)


def episode(weights, seed):
    hidden, output = weights[:112].reshape(16, 7), weights[112:].reshape(3, 17)
    seen, total, done = env.reset(seed=seed)[0], 0.0, False
    while not done:
        y = output[:, :-1] @ np.tanh(hidden[:, :-1] @ seen + hidden[:, -1]) + output[:, -1]
        seen, reward, terminated, truncated, _ = env.step(int(y.argmax()))
        total, done = total + reward, terminated or truncated
    return total


def stop_if_solved(ga):
    best = ga.population[ga.last_generation_fitness.argmax()]
    for episodes in (10, 100):  # a short trial first spares the long one
        if np.mean([episode(best, 1000 + seed) for seed in range(episodes)]) < -100:
            return None
    print("solved")
    return "stop"


pygad.GA(
    num_generations=200,
    sol_per_pop=64,
    num_parents_mating=16,
    num_genes=163,
    init_range_low=-1,
    init_range_high=1,
    fitness_func=lambda ga, weights, _: episode(weights, ga.generations_completed),
    on_generation=stop_if_solved,
    random_seed=int(sys.argv[1]),
).run()
