"""Scaling as a layer, so that a net takes raw inputs wherever it goes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from molecules.layer import Applied, Layer
from quarks import Array, floats


@dataclass(frozen=True, repr=False)
class Normalize(Layer):
    mean: tuple[float, ...]
    spread: tuple[float, ...]

    @cached_property
    def _constants(self) -> tuple[Array, Array]:
        return np.array(self.mean), np.array(self.spread)

    def output_size(self, inputs: int) -> int:
        if len(self.mean) not in (1, inputs):
            raise ValueError(
                f"normalize got {len(self.mean)} means, but {inputs} values come into it. "
                "Give one mean and spread for each, or one for all."
            )
        return inputs

    def apply(
        self, weights: Sequence[Array], x: Array, memory: Any, *, seed: int | None = None
    ) -> Applied:
        mean, spread = self._constants
        return (x - mean) / spread, None, lambda slope, _: ((), slope / spread, None)

    def __repr__(self) -> str:
        return "normalize"


def normalize(mean: ArrayLike, spread: ArrayLike) -> Normalize:
    """y = (x - mean) / spread, in float64. These are constants: training leaves them alone.

    A column that never varies has a spread of 0, or of mere rounding. That counts as 1.
    """
    mean, spread = np.atleast_1d(floats("mean", mean), floats("spread", spread))
    if max(mean.ndim, spread.ndim) > 1 or len({mean.size, spread.size} - {1}) > 1:
        raise ValueError(
            "normalize needs one mean and one spread for each input, such as x.mean(0) and "
            f"x.std(0), but got shapes {mean.shape} and {spread.shape}."
        )
    if not (np.isfinite(mean).all() and np.isfinite(spread).all() and (spread >= 0).all()):
        raise ValueError(
            f"normalize needs finite means and spreads of 0 or more, but got {mean} and {spread}."
        )
    mean, spread = np.broadcast_arrays(mean, np.where(spread > 1e-13 * np.abs(mean), spread, 1.0))
    return Normalize(tuple(mean.tolist()), tuple(spread.tolist()))


def standardize(x: ArrayLike, row_weight: ArrayLike | None = None) -> Normalize:
    """The `normalize` layer that gives each column of `x` a mean of 0 and a spread of 1."""
    x = floats("x", x).astype(np.float64, copy=False)
    if x.ndim != 2 or not x.size:
        raise ValueError(f"standardize needs rows of shape (N, inputs), but got {x.shape}.")
    weights = None if row_weight is None else floats("row_weight", row_weight)
    mean = np.average(x, axis=0, weights=weights)
    spread = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weights))
    return normalize(mean, spread * (np.ptp(x, axis=0) > 0))
