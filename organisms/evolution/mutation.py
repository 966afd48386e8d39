"""Mutation: nudge some of the weights."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from quarks import Array, floats, generator, locked, normal
from quarks.checks import known, number


def _uniform_minus_uniform(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return rng.random(shape, np.float32) - rng.random(shape, np.float32)


_NOISES = {"uniform_minus_uniform": _uniform_minus_uniform, "gaussian": normal}


def mutate(
    weights: ArrayLike,
    rate: float = 0.3,
    scale: float = 0.3,
    *,
    seed: int,
    method: str = "uniform_minus_uniform",
) -> Array:
    """A copy in which each weight, with probability `rate`, has moved by `scale` times noise.

    `weights` is (D,) or (P, D). `method` names the noise: "uniform_minus_uniform" or "gaussian".
    """
    child = np.array(genomes("weights", weights), order="C")
    known("mutation method", method, _NOISES)
    rate, scale = number("rate", rate, 0, 1), number("scale", scale, 0)
    nudge(child.reshape(-1), rate, scale, method, generator(seed, "mutate"))
    return locked(child)


def nudge(flat: Array, rate: float, scale: float, method: str, rng: np.random.Generator) -> None:
    """Mutate in place. Only the gaps between changed weights are drawn, not a coin for each."""
    reached, decay = -1, math.log1p(-rate) if rate < 1 else -math.inf
    while rate and reached < len(flat):
        count = min(16_384, int((len(flat) - reached) * rate * 1.1) + 16)
        gaps = np.log(1 - rng.random(count, np.float32)) * np.float32(max(1 / decay, -1e15))
        places = reached + np.cumsum(np.minimum(gaps, 2 * len(flat)).astype(np.int64) + 1)
        reached, places = places[-1], places[: np.searchsorted(places, len(flat))]
        np.add.at(flat, places, (scale * _NOISES[method](rng, places.shape)).astype(flat.dtype))


def genomes(name: str, weights: ArrayLike) -> Array:
    array = floats(name, weights)
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(
            f"{name} must be a vector of weights, (D,), or a row for each net, (P, D), "
            f"but has shape {array.shape}."
        )
    return array
