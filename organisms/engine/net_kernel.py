"""The nets inside the episode kernel: a few at a time, each in a lane of its own.

A layer's values lie neuron by neuron, and each neuron's lanes in a row. So one register holds
one neuron of many small nets, or many neurons of a few large ones. Every weight is read at every
step, so there are only as many lanes as keep all their weights in the fastest cache.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from atoms import as_activation
from molecules import Dense, Dropout, Normalize, Recurrent
from organisms.engine import Buffer, Program, Uncompilable, fma, register_lanes, trace
from organisms.network import Anatomy
from quarks import Array

_CACHE_BYTES = 30_000
_SUMS = 8  # under way at once, so that none waits for its last addition


class Brain:
    """Writes the code that loads a net into a lane, and that runs all the lanes' nets."""

    def __init__(self, code: Program, anatomy: Anatomy, dtype: Any, lanes: int = 0) -> None:
        for layer in anatomy.layers:
            if type(layer) not in (Dense, Recurrent, Normalize, Dropout):
                raise Uncompilable(f"it runs dense, recurrent, normalize and dropout, not {layer}")
        self.code, self.anatomy, self.dtype = code, anatomy, dtype
        self.lanes = lanes or lanes_for(anatomy, dtype)
        self.source, self.scalings = code.array("weights", dtype), code.array("scalings", float)
        self.blocks = {
            index: Block(self, *shapes[0]) for index, shapes in enumerate(anatomy.shapes) if shapes
        }
        self.memories = {
            index: self.values(len(first))
            for index, first in enumerate(anatomy.memories)
            if first is not None
        }

    def values(self, count: int, dtype: Any = None) -> Buffer:
        return self.code.scratch(dtype or self.dtype, count * self.lanes).wide(self.lanes)

    def load(self, lane: Any, net: Any) -> None:
        """Give a lane this net's weights, and an empty memory."""
        counts = self.anatomy.counts
        for index, block in self.blocks.items():
            block.load(lane, self.source + (net * sum(counts) + sum(counts[:index])))
        for index, memory in self.memories.items():
            for n in self.code.range(self.blocks[index].units):
                memory.wide(1)[n * self.lanes + lane] = 0

    def think(self, seen: Sequence[Any]) -> list[Any]:
        code, x, scalings = self.code, self.values(len(seen), float), self.scalings
        for n, value in enumerate(seen):
            x[n] = value
        for index, (layer, size) in enumerate(self.anatomy.fed()):
            if isinstance(layer, Normalize):
                scaled = self.values(size, float)
                for n in code.range(size):
                    scaled[n] = (x[n] - scalings[n]) / scalings[n + size]
                x, scalings = scaled, scalings + 2 * size
            elif isinstance(layer, Recurrent):
                memory = self.memories[index]
                x = self.blocks[index].fire(layer, [(x, size), (memory, layer.units)])
                for n in code.range(layer.units):
                    memory[n] = x[n]
            elif isinstance(layer, Dense):
                x = self.blocks[index].fire(layer, [(x, size)])
        return [x[n].astype(self.dtype).astype(float) for n in range(self.anatomy.sizes[-1])]


class Block:
    """A layer's weights, stored in the very order in which `weigh` reads them."""

    def __init__(self, brain: Brain, units: int, row: int) -> None:
        self.brain, self.code, self.units, self.row = brain, brain.code, units, row
        register = register_lanes(brain.dtype)
        # A vector holds `together` neurons, and the sums of a `tile` of vectors stay in registers.
        self.together = min(max(1, register // brain.lanes), 1 << (units - 1).bit_length())
        self.vectors, self.width = -(-units // self.together), self.together * brain.lanes
        self.tile = max(1, _SUMS // max(1, self.width // register))
        self.stored = brain.values(self.vectors * self.together * row).wide(self.width)

    def load(self, lane: Any, source: Buffer) -> None:
        code, lanes = self.code, self.brain.lanes
        for first, count, stored in self._tiles():
            start, neurons = first * self.together, count * self.together
            for n in code.range(np.minimum(self.units - start, neurons)):
                target, row = stored.wide(1) + (n * lanes + lane), source + (start + n) * self.row
                for i, several in code.tiles(self.row, 4):
                    for j in range(several):
                        target[(i + j) * (neurons * lanes)] = row[i + j]

    def fire(self, layer: Dense, sources: list[tuple[Buffer, int]]) -> Buffer:
        z = self.weigh(sources, layer.bias)
        if layer.activation == as_activation("softmax"):
            return _softmax(self.code, z.wide(self.brain.lanes), self.units)
        y = self.brain.values(self.vectors * self.together)  # in place, relu stores slowly
        for first, count in self.code.tiles(self.vectors, max(1, self.tile // 2)):
            sums = (z + first).wide(count * self.width).value
            fired = trace(f"the activation {layer.activation}", layer.activation, sums)
            (y + first * self.together).wide(count * self.width).value = fired
        return y

    def weigh(self, sources: list[tuple[Buffer, int]], bias: bool) -> Buffer:
        code, dtype = self.code, self.brain.dtype
        z = self.brain.values(self.vectors * self.together).wide(self.width)
        zero = code.value(0, dtype, self.width)
        for first, count, weights in self._tiles():
            # Too few neurons to keep the machine busy sum their inputs in several strands.
            strands = max(1, min(self.tile // count, self.row // 4))
            sums = [[code.variable(zero) for _ in range(count)] for _ in range(strands)]
            for n, total in enumerate(sums[0] if bias else ()):
                total.value = weights[(self.row - 1) * count + n]
            for x, size in sources:
                for i, several in code.tiles(size, strands):
                    for s in range(several):
                        value = code.value(x[i + s], dtype, self.width)
                        for n, total in enumerate(sums[s]):
                            total.value = fma(weights[(i + s) * count + n], value, total.value)
                weights += size * count
            for n, parts in enumerate(zip(*sums, strict=True)):
                z[first + n] = _in_pairs([part.value for part in parts])
        return z

    def _tiles(self) -> Iterator[tuple[Any, int, Buffer]]:
        """Each tile's first vector, its number of vectors, and its weights, input by input."""
        for first, count in self.code.tiles(self.vectors, self.tile):
            yield first, count, self.stored + first * self.row


def lanes_for(anatomy: Anatomy, dtype: Any) -> int:
    fit = _CACHE_BYTES // (max(1, sum(anatomy.counts)) * np.dtype(dtype).itemsize)
    return next((lanes for lanes in (16, 8, 4, 2) if lanes <= fit), 1)


def scalings_of(anatomy: Anatomy) -> Array:
    """The normalize layers' constants, which are an argument of a kernel and not part of it."""
    pairs = [
        np.broadcast_to([layer.mean, layer.spread], (2, size)).ravel()
        for layer, size in anatomy.fed()
        if isinstance(layer, Normalize)
    ]
    return np.concatenate([*pairs, []])


def _in_pairs(terms: list[Any]) -> Any:
    half = len(terms) // 2
    return _in_pairs(terms[:half]) + _in_pairs(terms[half:]) if half else terms[0]


def _softmax(code: Program, y: Buffer, size: int) -> Buffer:
    top, total = code.variable(y[0]), code.variable(np.zeros_like(y[0]))
    for n in code.range(size):
        top.value = np.maximum(top.value, y[n])
    for n in code.range(size):
        y[n] = np.exp(y[n] - top.value)
        total.value += y[n]
    for n in code.range(size):
        y[n] /= total.value
    return y
