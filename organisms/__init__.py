"""Organisms are networks and their trainers."""

from organisms.descent.chain_rule import gradient
from organisms.descent.losses import Loss, huber
from organisms.descent.optimizers import Optimizer, adam, rmsprop, sgd
from organisms.descent.schedules import cosine_decay, exponential_decay
from organisms.descent.training import DivergenceError, Training, backprop, iter_backprop
from organisms.evolution.data_fitness import descend, on_data
from organisms.evolution.fitness import batched, deterministic
from organisms.evolution.mating import crossover
from organisms.evolution.mutation import mutate
from organisms.evolution.rollouts import rollout
from organisms.evolution.run import Run
from organisms.evolution.scoring import evaluate
from organisms.evolution.search import evolve, iter_evolve
from organisms.evolution.selection import select
from organisms.evolution.strategies import (
    Strategy,
    anneal,
    ars,
    cma,
    genetic,
    openai_es,
    pgpe,
    snes,
)
from organisms.evolution.task import Task
from organisms.network import (
    Net,
    create_net,
    createNet,
    get_weights,
    getWeights,
    populate,
    put_weights,
    putWeights,
    stack,
)
from organisms.resuming import resume
from organisms.signals import act, forward, unroll

__all__ = [
    "DivergenceError",
    "Loss",
    "Net",
    "Optimizer",
    "Run",
    "Strategy",
    "Task",
    "Training",
    "act",
    "adam",
    "anneal",
    "ars",
    "backprop",
    "batched",
    "cma",
    "cosine_decay",
    "createNet",
    "create_net",
    "crossover",
    "descend",
    "deterministic",
    "evaluate",
    "evolve",
    "exponential_decay",
    "forward",
    "genetic",
    "getWeights",
    "get_weights",
    "gradient",
    "huber",
    "iter_backprop",
    "iter_evolve",
    "mutate",
    "on_data",
    "openai_es",
    "pgpe",
    "populate",
    "putWeights",
    "put_weights",
    "resume",
    "rmsprop",
    "rollout",
    "select",
    "sgd",
    "snes",
    "stack",
    "unroll",
]
