"""The chain rule: go forward through the layers, then pull the loss's slope back through them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from organisms.descent.data import Data, prepare, weighted
from organisms.descent.losses import Loss, for_loss
from organisms.engine import blas
from organisms.network import Net, checked
from organisms.signals import first_memories, forward, propagate, unroll
from quarks import Array, derive
from quarks.checks import number


@blas.one_thread()
def gradient(
    net: Net,
    x: ArrayLike,
    y: ArrayLike,
    *,
    loss: str | Loss | None = None,
    l1: float = 0.0,
    l2: float = 0.0,
    row_weight: ArrayLike | None = None,
    seed: int | None = None,
) -> tuple[Any, Array]:
    """The mean loss over the rows, and its slope at each weight, in `getWeights` order.

    `l1` and `l2` add l1 * sum(|w|) + l2 / 2 * sum(w**2). A `seed` turns dropout on.
    A population gives shapes (P,) and (P, D).
    """
    data, loss = prepare(checked(net, "gradient"), x, y, loss, row_weight)
    weights = net.weights
    value, slope = pull_back(Net(for_loss(net.anatomy, loss), weights), weighted(data), loss, seed)
    if number("l1", l1, 0) or number("l2", l2, 0):
        value = value + (l1 * np.abs(weights) + l2 / 2 * weights**2).sum(axis=-1)
    return value if net.is_population else float(value), penalized(slope, weights, l1, l2)


def pull_back(net: Net, data: Data, loss: Loss, seed: int | None) -> tuple[Array, Array]:
    """The loss and its slope, unchecked. Rows are sequences of one step."""
    population, dtype = net.weights.shape[:-1], net.weights.dtype
    xs = data.x if data.x.ndim == 3 else data.x[:, None]
    memories, tape = first_memories(net, (*population, len(data))), []
    for t in range(xs.shape[1]):
        y, memories, pullbacks = propagate(net, xs[:, t], memories, _seed_at(seed, t))
        tape.append((y, pullbacks))

    targets = data.targets if data.targets.ndim == 3 else data.targets[:, None]
    shares = data.importance / (len(data) * targets.shape[1])
    value, slopes = np.zeros(population), [[np.zeros_like(w) for w in ws] for ws in net.blocks]
    at_memories = [None if memory is None else np.zeros_like(memory) for memory in memories]
    for back, (y, pullbacks) in enumerate(reversed(tape), start=1):
        at_y = np.zeros_like(y)
        if back <= targets.shape[1]:
            losses, at_y = loss(y, targets[:, -back])
            value, at_y = value + (losses * shares).sum(axis=-1), at_y * shares[:, None]
        for index in reversed(range(first_learner(net), len(pullbacks))):
            at_y = at_y.astype(dtype, copy=False)
            at_weights, at_y, at_memories[index] = pullbacks[index](at_y, at_memories[index])
            for total, part in zip(slopes[index], at_weights, strict=True):
                total += part
    flat = [slope.reshape(*population, -1) for layer in slopes for slope in layer]
    return value, np.concatenate([net.weights[..., :0], *flat], axis=-1)


def mean_loss(net: Net, data: Data, loss: Loss) -> Array:
    """The loss alone, with dropout off."""
    losses = loss.rows(outputs(net, data), data.targets)
    losses = losses.mean(axis=-1) if data.targets.ndim == 3 else losses
    return np.asarray((losses * data.importance).mean(axis=-1, dtype=np.float64))


def outputs(net: Net, data: Data) -> Array:
    """The outputs that have targets."""
    if data.x.ndim == 2:
        return forward(net, data.x)
    ys = unroll(net, data.x)
    return ys if data.targets.ndim == 3 else ys[..., -1, :]


def penalized(slope: Any, weights: Any, l1: float, l2: float) -> Any:
    slope = slope + l1 * np.sign(weights) if l1 else slope
    return slope + l2 * weights if l2 else slope


def first_learner(net: Net) -> int:
    """The first layer with weights. Nothing before it needs a slope."""
    return next((i for i, count in enumerate(net.anatomy.counts) if count), len(net.layers))


def _seed_at(seed: int | None, t: int) -> int | None:
    return None if seed is None else derive(seed, "step", t)
