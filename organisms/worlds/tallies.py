"""The mean and spread of what nets saw, for `rollout(normalize=True)`.

An episode's record is its return, its number of steps, and then, if tallied, each input's mean
and each input's summed squared deviation. All but the return make a tally.
"""

from typing import Any

import numpy as np

from molecules import Normalize, normalize
from organisms.network import Anatomy
from quarks import Array


def record_size(inputs: int, tallied: bool) -> int:
    return 2 + 2 * inputs * tallied


def count_in(steps: Any, mean: Any, squares: Any, x: Any) -> tuple[Any, Any]:
    """Welford's update, where `steps` already counts `x`."""
    moved = mean + (x - mean) / steps
    return moved, squares + (x - mean) * (x - moved)


def pool(tallies: Array) -> Array:
    """Many tallies as one, (..., M, K) -> (..., K). Any that is not finite is left out."""
    tallies = np.where(np.isfinite(tallies).all(axis=-1, keepdims=True), tallies, 0)
    steps, (means, squares) = tallies[..., :1], np.split(tallies[..., 1:], 2, axis=-1)
    total = steps.sum(axis=-2)
    mean = (steps * means).sum(axis=-2) / np.maximum(total, 1)
    squares = (squares + steps * (means - mean[..., None, :]) ** 2).sum(axis=-2)
    return np.concatenate([total, mean, squares], axis=-1)


def with_scaling(anatomy: Anatomy, tally: Array | None = None) -> Anatomy:
    """The same net behind a normalize layer: the tally's, or else one that changes nothing."""
    scaled = isinstance(anatomy.layers[0], Normalize)
    if tally is None or not tally[0]:
        nothing = normalize(np.zeros(anatomy.inputs), 1)
        return anatomy if scaled else Anatomy(anatomy.inputs, (nothing, *anatomy.layers))
    mean, squares = np.split(tally[1:], 2)
    spread = np.sqrt(squares / tally[0])
    layer = normalize(mean, np.where(spread > 1e-9, spread, 0))
    return Anatomy(anatomy.inputs, (layer, *anatomy.layers[scaled:]))
