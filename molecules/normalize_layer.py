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

    A spread of 0, from a column that never varies, counts as 1.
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
    mean, spread = np.broadcast_arrays(mean, np.where(spread == 0, 1.0, spread))
    return Normalize(tuple(mean.tolist()), tuple(spread.tolist()))
