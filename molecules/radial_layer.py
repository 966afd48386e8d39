"""The radial layer: each neuron's weights are a point, and it responds to its distance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atoms import ActivationLike, as_activation
from molecules.dense_layer import Neurons
from molecules.layer import Applied, Slopes
from quarks import Array, Initializer, Shape
from quarks.checks import number
from quarks.initializers import as_initializer


@dataclass(frozen=True, repr=False)
class Radial(Neurons):
    p: float

    def weight_shapes(self, inputs: int) -> Sequence[Shape]:
        return [(self.units, inputs)]

    def apply(
        self, weights: Sequence[Array], x: Array, memory: Any, *, seed: int | None = None
    ) -> Applied:
        (points,) = weights
        z = np.zeros((*x.shape[:-1], self.units), x.dtype)
        for gap in _gaps(x, points):
            z += np.abs(gap) ** self.p
        y = self.activation(z)

        def pullback(slope: Array, _: Any) -> Slopes:
            at_z = self.p * self.activation.pullback(z, y, slope)
            at_points, at_x = np.empty_like(points), np.empty_like(x)
            for column, gap in enumerate(_gaps(x, points)):
                at_gap = at_z * np.sign(gap) * np.abs(gap) ** (self.p - 1)
                at_points[..., column], at_x[..., column] = -at_gap.sum(-2), at_gap.sum(-1)
            return [at_points], at_x, None

        return y, None, pullback


def _gaps(x: Array, points: Array) -> Iterator[Array]:
    """Row minus point, one input at a time, so that memory stays at rows x neurons."""
    for column in range(x.shape[-1]):
        yield x[..., :, None, column] - np.ascontiguousarray(points[..., None, :, column])


def radial(
    units: int,
    activation: ActivationLike = "gaussian",
    *,
    p: float = 2,
    init: str | Initializer = "glorot",
) -> Radial:
    """`units` points, each y = activation(sum(|x - point| ** p)): Minkowski's distance to the p."""
    return Radial(units, as_activation(activation), as_initializer(init), number("p", p, 1))
