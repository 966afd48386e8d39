"""Dense nets on data, compiled: a whole epoch, or a whole population's loss, in one call.

Neurons lie along the SIMD axis. So each block is stored transposed, a row for each input, padded
to whole vectors. The activations, the loss and the optimiser are the NumPy ones, traced.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from atoms import Activation
from molecules import Dense
from organisms.compiler import LANES, Buffer, Program, Uncompilable, accumulators, fma, trace
from organisms.descent.chain_rule import penalized
from organisms.descent.losses import CROSS_ENTROPY, Loss
from organisms.descent.optimizers import Elementwise
from organisms.network import Anatomy
from quarks import Array


@dataclass
class Matrix:
    """Rows of `columns` numbers, `stride` apart."""

    memory: Buffer
    columns: int
    stride: int

    def number(self, row: Any, column: Any) -> Buffer:
        place: Buffer = self.memory + (row * self.stride + column)
        return place

    def vector(self, row: Any, column: Any) -> Buffer:
        return self.number(row, column).wide(LANES)

    def padding_as(self, filler: float, column: Any, x: Any) -> Any:
        """The vector `x` from this column on, with `filler` in the lanes past the last column."""
        real = self.memory.code.lane_numbers(LANES) + column < self.columns
        return np.where(real, x, filler) if self.columns % LANES else x


def layout(anatomy: Anatomy) -> tuple[Array, list[int]]:
    """Each weight's place in the stored blocks; and where each block starts, and the last ends."""
    places, starts = [], [0]
    for ((units, width),) in anatomy.shapes:
        places.append(starts[-1] + np.arange(units)[:, None] + np.arange(width) * _stride(units))
        starts.append(starts[-1] + width * _stride(units))
    return np.concatenate([block.ravel() for block in places]), starts


def check_dense(anatomy: Anatomy) -> None:
    for layer in anatomy.layers:
        if type(layer) is not Dense:
            raise Uncompilable(f"on data it runs dense layers, after any normalize, not {layer}")
        if layer.activation.name == "softmax":
            raise Uncompilable("on data it runs softmax only as the output, under cross_entropy")


class Batch:
    """Writes the code that takes `size` rows through a net and back."""

    def __init__(self, code: Program, anatomy: Anatomy, dtype: Any, loss: Loss, size: int) -> None:
        self.code, self.anatomy, self.dtype, self.loss, self.size = code, anatomy, dtype, loss, size
        self.layers: Any = anatomy.layers
        self.starts = layout(anatomy)[1]
        self.values = [self.matrix(size, columns) for columns in anatomy.sizes]
        self.sums = [self.matrix(size, columns) for columns in anatomy.sizes[1:]]
        self.slopes = [self.matrix(size, columns) for columns in anatomy.sizes[1:]]

    def matrix(self, rows: int, columns: int) -> Matrix:
        stride = _stride(columns)
        return Matrix(self.code.scratch(self.dtype, rows * stride), columns, stride)

    def block(self, memory: Buffer, index: int) -> Matrix:
        units = self.layers[index].units
        return Matrix(memory + self.starts[index], units, _stride(units))

    def forward(self, weights: Buffer) -> None:
        for index, layer in enumerate(self.layers):
            x, z, y = self.values[index], self.sums[index], self.values[index + 1]
            block = self.block(weights, index)
            self.product(z, self.size, x.number, block, x.columns, bias=layer.bias)
            for row in self.code.range(self.size):
                for column in self.code.range(z.columns, LANES):
                    fired = _traced(layer.activation, z.vector(row, column).value)
                    y.vector(row, column).value = fired

    def compare(self, row: Any, targets: Buffer, share: Any) -> Any:
        """This row's loss, times its share. Its slope at the outputs is left in `slopes`."""
        code, y, slopes = self.code, self.values[-1], self.slopes[-1]

        def pairs() -> Any:
            for column in code.range(y.columns, LANES):
                yield column, y.vector(row, column).value, (targets + column).wide(LANES).value

        def total(term: Callable[..., Any], how: str = "fadd") -> Any:
            empty, join = (0, np.add) if how == "fadd" else (-np.inf, np.fmax)
            result = code.variable(code.value(empty, self.dtype, LANES))
            for column, output, target in pairs():
                result.value = join(result.value, y.padding_as(empty, column, term(output, target)))
            return result.value.reduce(how)

        if self.loss == CROSS_ENTROPY:  # the one built-in loss that needs a whole row
            top = total(lambda logit, _: logit, "fmax")
            norm = total(lambda logit, _: np.exp(logit - top))
            for column, logit, target in pairs():
                slopes.vector(row, column).value = (np.exp(logit - top) / norm - target) * share
            return (np.log(norm) - total(lambda logit, target: target * (logit - top))) * share
        loss, share = self.loss, share / y.columns
        for column, *pair in pairs():
            slope = trace(f"the loss {loss}", loss.derivative, *pair, *loss.settings)
            slopes.vector(row, column).value = slope * share
        value = total(lambda *pair: trace(f"the loss {loss}", loss.function, *pair, *loss.settings))
        return value * share

    def backward(self, weights: Buffer, gradient: Buffer) -> None:
        code = self.code
        for index, layer in reversed(list(enumerate(self.layers))):
            x, at_z = self.values[index], self.slopes[index]
            for row in code.range(self.size):
                for column in code.range(at_z.columns, LANES):
                    arrays = self.sums[index], self.values[index + 1], at_z
                    vectors = [array.vector(row, column).value for array in arrays]
                    slope = trace(f"{layer.activation}", layer.activation.pullback, *vectors)
                    at_z.vector(row, column).value = at_z.padding_as(0, column, slope)
            if layer.bias:  # the bias's input is 1
                for row in code.range(self.size):
                    x.number(row, x.columns).value = 1
            at_block = self.block(gradient, index)
            rows = x.columns + layer.bias
            self.product(at_block, rows, lambda i, row, x=x: x.number(row, i), at_z, self.size)
            if index:
                block, turned = self.block(weights, index), self.matrix(layer.units, x.columns)
                for i in code.range(x.columns):
                    for unit in code.range(layer.units):
                        turned.number(unit, i).value = block.number(i, unit).value
                self.product(self.slopes[index - 1], self.size, at_z.number, turned, layer.units)

    def product(
        self, out: Matrix, rows: int, left: Any, right: Matrix, depth: int, bias: bool = False
    ) -> None:
        """out = left @ right, by tiles whose sums stay in registers. A bias is right's next row."""
        code, room = self.code, accumulators(self.dtype)
        vectors = -(-out.columns // LANES)
        zero = code.value(0, self.dtype, LANES)
        for first, across in code.tiles(vectors, max(1, room // 6)):
            columns = [(first + n) * LANES for n in range(across)]
            for top, down in code.tiles(rows, min(8, room // across)):
                start = [right.vector(depth, column).value if bias else zero for column in columns]
                sums = [[code.variable(value) for value in start] for _ in range(down)]
                for k in code.range(depth):
                    strip = [right.vector(k, column).value for column in columns]
                    for n, line in enumerate(sums):
                        factor = left(top + n, k).value
                        for total, vector in zip(line, strip, strict=True):
                            total.value = fma(vector, factor, total.value)
                for n, line in enumerate(sums):
                    for total, column in zip(line, columns, strict=True):
                        out.vector(top + n, column).value = total.value

    def load(self, row: Any, source: Buffer) -> None:
        x = self.values[0]
        for column, count in self.code.tiles(x.columns, LANES):
            x.number(row, column).wide(count).value = (source + column).wide(count).value


def epoch_program(
    anatomy: Anatomy, dtype: Any, loss: Loss, size: int, optimizer: Any, l1: float, l2: float
) -> Program:
    """Minibatch descent over the rows in `order`. `state` is the weights, then the moments."""
    if not isinstance(optimizer, Elementwise):
        raise Uncompilable(f"it runs sgd, rmsprop and adam, not {optimizer!r}")
    code = Program()
    batch = Batch(code, anatomy, dtype, loss, size)
    x, targets, importance, state, factors = (
        code.array(name, dtype) for name in ("x", "targets", "importance", "state", "factors")
    )
    order, rows = code.array("order", np.int64), code.integer("rows")
    total, length = code.array("total", np.float64), batch.starts[-1]
    gradient, step = code.scratch(dtype, length), code.variable(0)

    def vectors() -> Any:
        for at in code.range(length, LANES):
            slots = [(state + (at + n * length)).wide(LANES) for n in range(1 + optimizer.moments)]
            yield slots, penalized((gradient + at).wide(LANES).value, slots[0].value, l1, l2)

    for first in code.range(rows, size):
        count = np.minimum(rows - first, size)  # a short batch repeats a row, at no weight
        for row in code.range(size):
            batch.load(row, x + order[first + np.minimum(row, count - 1)] * anatomy.inputs)
        batch.forward(state)
        for row in code.range(size):
            source = order[first + np.minimum(row, count - 1)]
            share = np.where(row < count, importance[source], 0) / count.astype(dtype)
            total.value += count * batch.compare(row, targets + source * anatomy.sizes[-1], share)
        batch.backward(state, gradient)

        shrinkage = 1
        if optimizer.clip is not None:
            squares = code.variable(code.value(0, dtype, LANES))
            for _, slope in vectors():
                squares.value += slope * slope
            shrinkage = optimizer.shrinkage(np.sqrt(squares.value.reduce("fadd")))
        now = [factors[step.value * 3 + n] for n in range(3)]
        for slots, slope in vectors():
            weights, *moments = (slot.value for slot in slots)
            weights, moments = optimizer.rule(weights, slope * shrinkage, moments, now)
            for slot, value in zip(slots, (weights, *moments), strict=True):
                slot.value = value
        step.value += 1
    return code


def scoring_program(anatomy: Anatomy, dtype: Any, loss: Loss, size: int = 48) -> Program:
    """Each net's summed loss. Threads take the next net from one `counter`."""
    code = Program()
    batch = Batch(code, anatomy, dtype, loss, size)
    x, targets, weights = (code.array(name, dtype) for name in ("x", "targets", "weights"))
    places, counter = code.array("places", np.int64), code.array("counter", np.int64)
    nets, rows, totals = code.integer("nets"), code.integer("rows"), code.array("totals", float)
    stored, count = code.scratch(dtype, batch.starts[-1]), sum(anatomy.counts)

    net = code.variable(counter.take_next())
    with code.as_long_as(lambda: net.value < nets):
        for index in code.range(count):
            stored[places[index]] = weights[net.value * count + index]
        total = code.variable(0.0)
        for first in code.range(rows, size):
            real = np.minimum(rows - first, size)
            for row in code.range(real):
                batch.load(row, x + (first + row) * anatomy.inputs)
            batch.forward(stored)
            for row in code.range(real):
                total.value += batch.compare(row, targets + (first + row) * anatomy.sizes[-1], 1)
        totals[net.value] = total.value
        net.value = counter.take_next()
    return code


def padded(targets: Array) -> Array:
    """With room behind, since the last row's targets are read as a whole vector."""
    return np.concatenate([targets.ravel(), np.zeros(LANES, targets.dtype)])


def _stride(columns: int) -> int:
    return (columns // LANES + 1) * LANES


def _traced(activation: Activation, z: Any) -> Any:
    return trace(f"the activation {activation}", activation, z)
