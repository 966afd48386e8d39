"""Dropout: silence random neurons in training, so that none is relied on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from molecules.layer import Applied, Layer
from quarks import Array, generator
from quarks.checks import share


@dataclass(frozen=True, repr=False)
class Dropout(Layer):
    rate: float

    def apply(
        self, weights: Sequence[Array], x: Array, memory: Any, *, seed: int | None = None
    ) -> Applied:
        if seed is None:
            return x, None, lambda slope, _: ((), slope, None)
        # One mask for all nets, so that each trains in a population as it would alone.
        kept = generator(seed, "dropout").random(x.shape[-2:], np.float32) >= self.rate
        mask = kept * x.dtype.type(1 / (1 - self.rate))
        return x * mask, None, lambda slope, _: ((), slope * mask, None)

    def __repr__(self) -> str:
        return f"dropout({self.rate:g})"


def dropout(rate: float = 0.5) -> Dropout:
    """In backprop, zero this share of the values and scale up the rest. Otherwise do nothing."""
    return Dropout(share("The dropout rate", rate))
