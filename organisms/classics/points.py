"""Learners whose neurons are points. They measure distance in the columns' own units."""

import numpy as np
from numpy.typing import ArrayLike

from atoms import nearest
from molecules import dense, radial
from organisms.classics.parts import assemble, read_classes, read_inputs
from organisms.engine import blas
from organisms.network import Net
from quarks import Array, generator
from quarks.checks import whole

_ROUNDS = 300  # of k-means, which nearly always settles long before


def nearest_neighbors(x: ArrayLike, y: ArrayLike, k: int = 3, *, p: float = 2) -> Net:
    """A neuron on each row. The `k` nearest vote, and the outputs are the classes' shares.

    `p` is Minkowski's: 2 measures along a straight line, and 1 along the axes.
    """
    x, targets = read_classes(x, y)
    layers = [radial(len(x), nearest(_at_most(k, x)), p=p), dense(targets.shape[1], bias=False)]
    return assemble(x.shape[1], layers, [x, targets.T])


@blas.one_thread()
def k_means(x: ArrayLike, k: int, *, restarts: int = 10, seed: int = 0) -> Net:
    """`k` neurons, each at the mean of the rows that are nearest to it. The nearest fires 1.

    Lloyd's algorithm can get stuck, so this is the tightest of several `restarts`.

    >>> sorted(k_means([[0], [2], [10], [12]], 2).weights.tolist())
    [1.0, 11.0]
    """
    x = read_inputs(x)
    k, middle, rng = _at_most(k, x), x.mean(axis=0), generator(seed, "k_means")
    x = x - middle
    tries = [_settled(x, _spread_out(x, k, rng)) for _ in range(whole("restarts", restarts))]
    centres = min(tries, key=lambda centres: squared_distances(x, centres).min(axis=1).sum())
    return assemble(x.shape[1], [radial(k, nearest())], [centres + middle])


def squared_distances(x: Array, points: Array) -> Array:
    """From each row to each point, by one matrix product. Accurate for rows centred on zero."""
    return np.asarray((x**2).sum(axis=1)[:, None] - 2 * x @ points.T + (points**2).sum(axis=1))


def _spread_out(x: Array, k: int, rng: np.random.Generator) -> Array:
    """k-means++: the further a row is from the centres so far, the likelier it is the next."""
    centres, gaps = [rng.choice(x)], np.full(len(x), np.inf)
    while len(centres) < k:
        gaps = np.minimum(gaps, ((x - centres[-1]) ** 2).sum(axis=1))
        if not gaps.any():
            raise ValueError(f"k must be at most the {len(centres)} distinct rows, but got {k}.")
        centres.append(rng.choice(x, p=gaps / gaps.sum()))
    return np.array(centres)


def _settled(x: Array, centres: Array) -> Array:
    for _ in range(_ROUNDS):
        owners = squared_distances(x, centres).argmin(axis=1)
        moved = centres.copy()
        for owner in np.unique(owners):
            moved[owner] = x[owners == owner].mean(axis=0)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def _at_most(k: int, x: Array) -> int:
    if whole("k", k) > len(x):
        raise ValueError(f"k must be at most the {len(x)} rows of x, but got {k}.")
    return int(k)
