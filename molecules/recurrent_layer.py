"""The recurrent layer: a dense layer that also sees its own last output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atoms import ActivationLike, as_activation
from molecules.dense_layer import Dense
from molecules.layer import Applied, Slopes
from quarks import Array, Initializer, Shape
from quarks.initializers import as_initializer


@dataclass(frozen=True, repr=False)
class Recurrent(Dense):
    def weight_shapes(self, inputs: int) -> Sequence[Shape]:
        return super().weight_shapes(inputs + self.units)

    def first_memory(self, inputs: int) -> Array:
        return np.zeros(self.units)

    def apply(
        self, weights: Sequence[Array], x: Array, memory: Any, *, seed: int | None = None
    ) -> Applied:
        y, _, dense_pullback = super().apply(weights, np.concatenate([x, memory], axis=-1), None)

        def pullback(slope: Array, at_memory: Array) -> Slopes:
            at_weights, at_both, _ = dense_pullback(slope + at_memory, None)
            return at_weights, at_both[..., : -self.units], at_both[..., -self.units :]

        return y, y, pullback


def recurrent(
    units: int,
    activation: ActivationLike = "tanh",
    *,
    bias: bool = True,
    init: str | Initializer = "glorot",
) -> Recurrent:
    """Elman's layer. Each neuron weighs the inputs, then the layer's last outputs, then a bias."""
    return Recurrent(units, as_activation(activation), as_initializer(init), bool(bias))
