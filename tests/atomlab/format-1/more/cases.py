"""The program that wrote the files beside it, with atomlab 0.1.0, and the code that they name."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from atomlab import monitor, save, tasks
from atomlab.cli import main
from atoms import Activation, leaky_relu
from molecules import Dense, Layer, dense, dropout, normalize, radial, recurrent
from organisms import (
    Loss,
    adam,
    backprop,
    cma,
    createNet,
    crossover,
    descend,
    deterministic,
    evolve,
    exponential_decay,
    genetic,
    huber,
    mutate,
    nearest_neighbors,
    on_data,
    openai_es,
    pgpe,
    populate,
    rollout,
    select,
    sgd,
    stack,
    unroll,
)
from quarks import generator

X = np.sin(np.arange(60.0) ** 2).reshape(30, 2)
Y = (X[:, 0] > X[:, 1]).astype(int)


@dataclass(frozen=True)
class Anatomy(Layer):
    """It borrows the names of a class and a field that format 2 renamed."""

    log: float

    def apply(self, weights, x, memory, *, seed=None):
        return x * self.log, None, lambda slope, _: ((), slope * self.log, None)


@dataclass(frozen=True)
class Tagged(Dense):
    tag: str


class Walk(NamedTuple):
    centre: np.ndarray
    tally: int


class Climb:
    def __init__(self, helpers):
        self.helpers = helpers

    def init(self, weights, seed=0):
        return Walk(weights, seed)

    def ask(self, state):
        noise = generator(state.tally).normal(size=(self.helpers, len(state.centre)))
        return state.centre + noise, state._replace(tally=state.tally + 1)

    def tell(self, state, candidates, scores):
        return state._replace(centre=candidates[np.argmax(scores)])

    def best(self, state):
        return state.centre


@dataclass(frozen=True)
class Signs:
    rate: float

    def init(self, weights):
        return (0, {"last": weights})

    def update(self, state, weights, slope):
        return weights - self.rate * np.sign(slope), (state[0] + 1, {"last": weights})


def ones(shape, seed):
    return np.ones(shape)


def fading(step, first):
    return first / (1 + step)


def closeness(net, seed):
    return -np.square(net.weights - 1).sum()


SINE = Activation("sine", np.sin, lambda z, y: np.cos(z))
QUARTIC = Loss("quartic", lambda y, t: (y - t) ** 4, lambda y, t: 4 * (y - t) ** 3)
CUSTOM = {code.__name__: code for code in (Anatomy, Tagged, Walk, Climb, Signs, ones, fading)}
CUSTOM |= {"sine": SINE, "quartic": QUARTIC, "cos": np.cos}

NET, CLASSIFIER = createNet(2, 2, 1, 1), createNet(2, 2, 1, 2, dtype=np.float64)
OWN = stack(2, dense(2, SINE, init=ones), Anatomy(0.5), dense(1))
CANNON = rollout(tasks.get("cannon"), normalize=True, engine="numpy")
TOTAL = deterministic(lambda net, seed: float(net.weights.sum()))
OPERATORS = {
    "select": partial(select, method="roulette"),
    "crossover": partial(crossover, method="neurons", net=NET),
    "mutate": partial(mutate, rate=0.9),
}

NETS = {
    "population": populate(stack(2, normalize(1, 2), recurrent(2, bias=False)), 3, seed=0),
    "layers": stack(2, radial(3, p=1), dropout(0.1), dense(2, leaky_relu(0.2), init="he")),
    "own-layers": stack(2, *OWN.layers, Tagged(1, SINE, ones, True, "last"), dense(1, np.cos)),
    "neighbors": nearest_neighbors(X[:6], Y[:6]),
}
# The net, the data, the settings that a file holds, and those to be passed again.
EVOLUTIONS = {
    "operators": (NET, (CANNON,), {"strategy": genetic(4, **OPERATORS), "bounds": [-2, 2]}, {}),
    "own-strategy": (OWN, (closeness,), {"strategy": Climb(3), "patience": 9}, {}),
    "numpy-numbers": (
        NET,
        (CANNON,),
        {"strategy": cma(np.int64(4), np.float32(0.3)), "seed": np.uint8(3), "target": 10**6},
        {},
    ),
    "helpers": (
        CLASSIFIER,
        (on_data(X, Y, engine="numpy"),),
        {"strategy": pgpe(4, optimizer=Signs(0.1)), "on_error": "worst", "evaluations": 500},
        {"judge": closeness, "refine": descend(X, Y)},
    ),
}
TRAININGS = {
    "own-optimizer": (OWN, (X, Y), {"optimizer": Signs(0.01), "loss": QUARTIC}, {}),
    "own-schedule": (
        NET,
        (X, Y),
        {"optimizer": adam(partial(fading, first=0.1)), "loss": huber(0.5)},
        {"validation": (X[:5], Y[:5]), "row_weight": np.arange(30)},
    ),
    "many-nets": (
        populate(CLASSIFIER, 2, seed=0),
        (X, Y),
        {
            "optimizer": sgd(exponential_decay(0.1, 2, staircase=None), nesterov=np.True_),
            "class_weight": {np.int64(0): 2, 1: 0.5},
            "validation": 0.2,
            "patience": 9,
            "batch_size": None,
        },
        {},
    ),
}


def write():
    for name, net in NETS.items():
        save(f"{name}.safetensors", net)
    for name, (net, data, settings, again) in EVOLUTIONS.items():
        NETS[name] = (run := evolve(net, *data, generations=2, **settings, **again)).net
        save(f"{name}.safetensors", run)
    for name, (net, data, settings, again) in TRAININGS.items():
        run = backprop(net, *data, epochs=2, engine="numpy", **settings, **again)
        NETS[name] = run.net
        save(f"{name}.safetensors", run)
    outputs = {name: unroll(net, X[:2]).tolist() for name, net in NETS.items()}
    Path("outputs.json").write_text(json.dumps(outputs) + "\n")

    drifting = {"strategy": openai_es(16), "bounds": (-1, 1), "generations": 150}
    save("past-bounds.safetensors", evolve(createNet(3, 0, 0, 1), TOTAL, **drifting))

    class Unborn:  # keeps a run as it is before its first generation or epoch
        def __init__(self, folder):
            self.watching = monitor(folder).watching

        def __call__(self, run):
            pass

    evolve(NET, CANNON, strategy=genetic(4), generations=2, watch=Unborn("generation-0"))
    backprop(NET, X, Y, epochs=2, engine="numpy", watch=Unborn("epoch-0"))

    rows = [f"{a:.2f},{b:.2f},{'ab'[y]}\n" for (a, b), y in zip(X, Y, strict=True)]
    Path("rows.csv").write_text("".join(["left,right,side\n", *rows]))
    small = ["--hidden", "2", "--engine", "numpy"]
    search = ["--population", "4", "--generations", "2"]
    train = ["train", "rows.csv", "--label", "side", *small]
    main(["evolve", "cannon", *small, *search, "--out", "task"])
    main([*train, "--epochs", "2", "--out", "table"])
    main([*train, "--metric", "f1", *search, "--out", "table-evolved"])


if __name__ == "__main__":
    write()
