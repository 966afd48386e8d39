"""The dense layer: a block of neurons that all see the same inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from atoms import Activation, ActivationLike, as_activation, weigh
from molecules.layer import Applied, Layer, Slopes
from quarks import Array, Initializer, Shape
from quarks.checks import whole
from quarks.initializers import as_initializer


@dataclass(frozen=True, repr=False)
class Neurons(Layer):
    """What the layers that are one block of neurons share."""

    units: int
    activation: Activation
    init: Initializer = field(compare=False)  # it gives first weights, and is no part of the rule

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", whole("A layer's number of neurons", self.units))

    def output_size(self, inputs: int) -> int:
        return self.units

    def initialize(self, inputs: int, seed: int) -> Sequence[Array]:
        return [self.init(shape, seed) for shape in self.weight_shapes(inputs)]

    def __repr__(self) -> str:
        return f"{type(self).__name__.lower()}({self.units}, {self.activation})"


@dataclass(frozen=True, repr=False)
class Dense(Neurons):
    bias: bool

    def weight_shapes(self, inputs: int) -> Sequence[Shape]:
        return [(self.units, inputs + self.bias)]

    def apply(
        self, weights: Sequence[Array], x: Array, memory: Any, *, seed: int | None = None
    ) -> Applied:
        (block,) = weights
        z = weigh(block, x)
        y = self.activation(z)

        def pullback(slope: Array, _: Any) -> Slopes:
            at_z = self.activation.pullback(z, y, slope)
            at_block = at_z.mT @ x
            if self.bias:
                at_block = np.concatenate([at_block, at_z.sum(axis=-2)[..., None]], axis=-1)
            return [at_block], at_z @ block[..., : x.shape[-1]], None

        return y, None, pullback


def dense(
    units: int,
    activation: ActivationLike = "identity",
    *,
    bias: bool = True,
    init: str | Initializer = "glorot",
) -> Dense:
    """`units` neurons, each y = activation(weights . x + bias)."""
    return Dense(units, as_activation(activation), as_initializer(init), bool(bias))
