"""Rows through a dense net and back, compiled.

Neurons lie along the SIMD axis, so each block is stored transposed, with a row for each input.
The activations and the loss are the NumPy ones, traced.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from molecules import Dense
from organisms.descent.losses import CROSS_ENTROPY, Loss
from organisms.descent.matrices import Matrix, Strips, multiply, stride
from organisms.engine import LANES, Buffer, Program, Unsupported, trace
from organisms.network import Anatomy
from quarks import Array


def check_dense(anatomy: Anatomy) -> None:
    for layer in anatomy.layers:
        if type(layer) is not Dense:
            raise Unsupported(f"on data it runs dense layers, after any normalize, not {layer}")
        if layer.activation.name == "softmax":
            raise Unsupported("on data it runs softmax only as the output, under cross_entropy")


def layout(anatomy: Anatomy) -> tuple[Array, list[int]]:
    """Each weight's place in the stored blocks; and where each block starts, and the last ends."""
    places, starts = [], [0]
    for ((units, width),) in anatomy.shapes:
        strip, lane = np.divmod(np.arange(units)[:, None], LANES)
        places.append(starts[-1] + (strip * width + np.arange(width)) * LANES + lane)
        starts.append(starts[-1] + -(-units // LANES) * width * LANES)
    return np.concatenate([block.ravel() for block in places]), starts


def blocks_in(memory: Buffer, anatomy: Anatomy) -> list[Strips]:
    pairs = zip(layout(anatomy)[1], anatomy.shapes, strict=False)
    return [Strips(memory + start, width, units) for start, ((units, width),) in pairs]


@dataclass
class Batch:
    """The code for some rows. `values` has the inputs, and then each layer's outputs."""

    code: Program
    layers: Any
    values: list[Matrix]
    sums: list[Matrix]
    slopes: list[Matrix]

    @classmethod
    def of(cls, code: Program, anatomy: Anatomy, dtype: Any, rows: int, shared: bool) -> "Batch":
        def matrices(sizes: tuple[int, ...]) -> list[Matrix]:
            return [Matrix(code.scratch(dtype, rows * stride(n), shared), rows, n) for n in sizes]

        sizes = anatomy.sizes
        return cls(code, anatomy.layers, matrices(sizes), matrices(sizes[1:]), matrices(sizes[1:]))

    def part(self, first: Any, rows: int) -> "Batch":
        values, sums, slopes = (
            [matrix.part(first, rows) for matrix in matrices]
            for matrices in (self.values, self.sums, self.slopes)
        )
        return replace(self, values=values, sums=sums, slopes=slopes)

    def load(self, row: Any, source: Buffer) -> None:
        x = self.values[0]
        for column, count in self.code.tiles(x.columns, LANES):
            x.number(row, column).wide(count).value = (source + column).wide(count).value

    def forward(self, blocks: list[Strips]) -> None:
        for index, layer in enumerate(self.layers):
            x, z, y = self.values[index], self.sums[index], self.values[index + 1]
            multiply(z, x.number, blocks[index], x.columns, self.code)
            for at in z.places():
                name = f"the activation {layer.activation}"
                y.vector(*at).value = trace(name, layer.activation, z.vector(*at).value)

    def compare(self, loss: Loss, row: Any, targets: Buffer, share: Any) -> Any:
        """This row's loss, times its share. Its slope at the outputs is left in `slopes`."""
        code, y, slopes = self.code, self.values[-1], self.slopes[-1]

        def pairs() -> Iterator[tuple[Any, Any, Any]]:
            for index in code.range(y.vectors):
                yield index, y.vector(row, index).value, targets.wide(LANES)[index]

        def total(term: Callable[..., Any], how: str = "fadd") -> Any:
            empty, join = (0, np.add) if how == "fadd" else (-np.inf, np.fmax)
            result = code.variable(code.value(empty, targets.dtype, LANES))
            for index, output, target in pairs():
                result.value = join(result.value, y.padding_as(empty, index, term(output, target)))
            return result.value.reduce(how)

        if loss == CROSS_ENTROPY:  # the one built-in loss that needs a whole row
            top = total(lambda logit, _: logit, "fmax")
            norm = total(lambda logit, _: np.exp(logit - top))
            for index, logit, target in pairs():
                slopes.vector(row, index).value = (np.exp(logit - top) / norm - target) * share
            return (np.log(norm) - total(lambda logit, target: target * (logit - top))) * share
        name, share = f"the loss {loss}", share / y.columns
        for index, *pair in pairs():
            slope = trace(name, loss.derivative, *pair, *loss.settings)
            slopes.vector(row, index).value = slope * share
        return total(lambda *pair: trace(name, loss.function, *pair, *loss.settings)) * share

    def backward(self, turned: dict[int, Strips]) -> None:
        """Leave each layer's slopes at its sums in `slopes`. `turned` has transposed blocks."""
        for index, layer in reversed(list(enumerate(self.layers))):
            x, z, y = self.values[index], self.sums[index], self.values[index + 1]
            at_z = self.slopes[index]
            for at in at_z.places():
                vectors = [matrix.vector(*at).value for matrix in (z, y, at_z)]
                slope = trace(f"{layer.activation}", layer.activation.pullback, *vectors)
                at_z.vector(*at).value = at_z.padding_as(0, at[1], slope)
            for row in self.code.range(x.rows):
                x.number(row, x.columns).value = 1  # the bias's input
            if index:
                multiply(self.slopes[index - 1], at_z.number, turned[index], layer.units, self.code)
