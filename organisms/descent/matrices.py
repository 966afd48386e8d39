"""Matrices inside a kernel, and their product."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from organisms.engine import LANES, Buffer, accumulators, fma


@dataclass
class Matrix:
    """Stored row by row, each padded to whole vectors with room for one number more."""

    memory: Buffer
    rows: int
    columns: int

    @property
    def vectors(self) -> int:
        """In a row."""
        return -(-self.columns // LANES)

    def number(self, row: Any, column: Any) -> Buffer:
        place: Buffer = self.memory + (row * stride(self.columns) + column)
        return place

    def transposed(self, column: Any, row: Any) -> Buffer:
        return self.number(row, column)

    def vector(self, row: Any, index: Any) -> Buffer:
        return self.number(row, index * LANES).wide(LANES)

    def part(self, first: Any, rows: int) -> "Matrix":
        return replace(self, memory=self.number(first, 0), rows=rows)

    def places(self) -> Iterator[tuple[Any, Any]]:
        """A loop over each vector's (row, index)."""
        for row in self.memory.code.range(self.rows):
            for index in self.memory.code.range(self.vectors):
                yield row, index

    def padding_as(self, filler: float, index: Any, x: Any) -> Any:
        """`x`, a row's vector of this index, with `filler` in the lanes past the last column."""
        real = self.memory.code.lane_numbers(LANES) + index * LANES < self.columns
        return np.where(real, x, filler) if self.columns % LANES else x


class Strips(Matrix):
    """Stored in strips one vector wide, so that a product reads straight down each."""

    def number(self, row: Any, column: Any) -> Buffer:
        place: Buffer = self.vector(row, column >> _SHIFT).wide(1) + (column & (LANES - 1))
        return place

    def vector(self, row: Any, index: Any) -> Buffer:
        place: Buffer = self.memory.wide(LANES) + (index * self.rows + row)
        return place


_SHIFT = LANES.bit_length() - 1


def stride(columns: int) -> int:
    return (columns // LANES + 1) * LANES


def multiply(
    out: Matrix, left: Callable[[Any, Any], Buffer], right: Matrix, depth: int, loops: Any
) -> None:
    """out = left @ right, by tiles whose sums stay in registers.

    A row of `right` beyond `depth` is a bias. `loops` is the program, or a crew to share the work.
    """
    code, room = out.memory.code, accumulators(out.memory.dtype)
    zero = code.value(0, out.memory.dtype, LANES)
    for first, across in loops.tiles(out.vectors, max(1, room // 6)):
        strips = [first + n for n in range(across)]
        for top, down in code.tiles(out.rows, _even_tile(out.rows, min(8, room // across))):
            code.poll()
            start = [right.vector(depth, s).value if right.rows > depth else zero for s in strips]
            sums = [[code.variable(value) for value in start] for _ in range(down)]
            for k in code.range(depth):
                vectors = [right.vector(k, strip).value for strip in strips]
                for n, line in enumerate(sums):
                    factor = left(top + n, k).value
                    for total, vector in zip(line, vectors, strict=True):
                        total.value = fma(vector, factor, total.value)
            for n, line in enumerate(sums):
                for total, strip in zip(line, strips, strict=True):
                    out.vector(top + n, strip).value = total.value


def _even_tile(rows: int, most: int) -> int:
    """The height that takes fewest turns, where a tile of under two thirds `most` is no quicker."""
    least = -(-2 * most // 3)

    def cost(size: int) -> int:
        return rows - rows % size + (rows % size and max(rows % size, least))

    return min(range(most, least - 1, -1), key=cost)
