"""Episodes on the compiled engine: each SIMD lane plays one, with its own net's weights.

A lane whose episode ends takes the next one that no thread has begun, so no lane idles for long.
Lanes never mix, so a score does not depend on where, or beside whom, it was played.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from atoms import as_activation
from molecules import Dense, Dropout, Normalize, Recurrent
from organisms.compiler import (
    LANES,
    Buffer,
    Kernel,
    Program,
    Uncompilable,
    accumulators,
    cores,
    fma,
    trace,
)
from organisms.evolution.tallies import count_in
from organisms.evolution.task import Task
from organisms.network import Anatomy, Net
from quarks import Array

_SOFTMAX = as_activation("softmax")


def play_compiled(kernel: Kernel, task: Task, nets: Net, starts: Array, tally: bool) -> Array:
    """The record of each net's episode from each start, (P, S, K)."""
    jobs = len(nets) * len(starts)
    records = np.empty((len(nets), len(starts), 2 + 2 * task.inputs * tally))
    scalings = [
        np.broadcast_to([layer.mean, layer.spread], (2, size)).ravel()
        for layer, size in nets.anatomy.fed()
        if isinstance(layer, Normalize)
    ]
    work = jobs * task.steps * (nets.weights.shape[1] + 200)
    kernel(
        min(cores(), -(-jobs // LANES), 1 + work // 2**23),
        weights=np.ascontiguousarray(nets.weights),
        scalings=np.concatenate([*scalings, []]),
        starts=starts,
        episodes=len(starts),
        jobs=jobs,
        counter=np.zeros(1, np.int64),
        records=records,
    )
    return records


def episode_program(task: Task, size: int, anatomy: Anatomy, dtype: Any, tally: bool) -> Program:
    """For a task whose state has `size` numbers."""
    code = Program()
    brain = Brain(code, anatomy, dtype)
    starts, records = code.array("starts", float), code.array("records", float)
    episodes, jobs = code.integer("episodes"), code.integer("jobs")
    counter = code.array("counter", np.int64)

    depth = 2 + 2 * task.inputs * tally
    state, record = code.scratch(float, size * LANES), code.scratch(float, depth * LANES)
    playing = code.scratch(np.int64, LANES)  # each lane's job, counted from 1; 0 when idle
    free = code.scratch(np.int64, LANES)

    def refill() -> Any:
        """Hand in the ended episodes, and begin new ones. Returns whether any lane still plays."""
        for lane in code.range(LANES):
            with code.when(free[lane] != 0):
                with code.when(playing[lane] != 0):
                    for n in code.range(depth):
                        records[(playing[lane] - 1) * depth + n] = record[n * LANES + lane]
                job = counter.take_next()
                playing[lane] = np.where(job < jobs, job + 1, 0)
                with code.when(job < jobs):
                    net = (job / episodes).astype(np.int64)
                    brain.load(lane, net)
                    for n in code.range(size):
                        state[n * LANES + lane] = starts[(job - net * episodes) * size + n]
                    for n in code.range(depth):
                        record[n * LANES + lane] = 0
        return (playing.wide(LANES).value != 0).reduce("or")

    free.wide(LANES).value = 1
    with code.as_long_as(refill):
        ended = code.variable(code.value(False, bool, LANES))
        with code.as_long_as(lambda: ~ended.value.reduce("or")):
            done = _step(task, brain, state.wide(LANES), size, record.wide(LANES), tally)
            ended.value = done & (playing.wide(LANES).value != 0)
        free.wide(LANES).value = ended.value
    return code


def _step(task: Task, brain: "Brain", state: Buffer, size: int, record: Buffer, tally: bool) -> Any:
    old, steps = tuple(state[n] for n in range(size)), record[1] + 1
    seen = [steps.like(x) for x in trace(f"{task.name}'s observe", task.observe, old)]
    for n, x in enumerate(seen if tally else (), start=2):
        m = n + task.inputs
        record[n], record[m] = count_in(steps, record[n], record[m], x)
    new, reward, done = trace(f"{task.name}'s step", task.advance, old, brain.think(seen))
    for n, x in enumerate(new):
        state[n] = x
    record[0], record[1] = record[0] + reward, steps
    return done | (steps >= task.steps)


class Brain:
    """Writes the code for the lanes' nets, whose weights lie transposed: (D, lanes)."""

    def __init__(self, code: Program, anatomy: Anatomy, dtype: Any) -> None:
        for layer in anatomy.layers:
            if type(layer) not in (Dense, Recurrent, Normalize, Dropout):
                raise Uncompilable(f"it runs dense, recurrent, normalize and dropout, not {layer}")
        self.code, self.anatomy, self.dtype, self.count = code, anatomy, dtype, sum(anatomy.counts)
        self.source, self.scalings = code.array("weights", dtype), code.array("scalings", float)
        self.remembered = sum(len(first) for first in anatomy.memories if first is not None)
        self.weights, self.memory = self.vectors(self.count), self.vectors(self.remembered)

    def vectors(self, count: int, dtype: Any = None) -> Buffer:
        return self.code.scratch(dtype or self.dtype, count * LANES).wide(LANES)

    def load(self, lane: Any, net: Any) -> None:
        """Give a lane this net's weights, and an empty memory."""
        source, target = self.source + net * self.count, self.weights.wide(1) + lane
        for first, count in self.code.tiles(self.count, 8):
            for n in range(count):
                target[(first + n) * LANES] = source[first + n]
        for n in self.code.range(self.remembered):
            self.memory.wide(1)[n * LANES + lane] = 0

    def think(self, seen: Sequence[Any]) -> list[Any]:
        x = self.vectors(len(seen), float)
        for n, value in enumerate(seen):
            x[n] = value
        weights, memory, scalings = self.weights, self.memory, self.scalings
        for (layer, size), count in zip(self.anatomy.fed(), self.anatomy.counts, strict=True):
            if isinstance(layer, Normalize):
                scaled = self.vectors(size, float)
                for n in self.code.range(size):
                    scaled[n] = (x[n] - scalings[n]) / scalings[n + size]
                x, scalings = scaled, scalings + 2 * size
            elif isinstance(layer, Recurrent):
                x = self.fire(layer, weights, [(x, size), (memory, layer.units)])
                for n in self.code.range(layer.units):
                    memory[n] = x[n]
                memory += layer.units
            elif isinstance(layer, Dense):
                x = self.fire(layer, weights, [(x, size)])
            weights += count
        return [x[n].astype(self.dtype).astype(float) for n in range(self.anatomy.sizes[-1])]

    def fire(self, layer: Dense, weights: Buffer, sources: list[tuple[Buffer, int]]) -> Buffer:
        """Several neurons at a time, so that their sums overlap and each input is loaded once."""
        code, y = self.code, self.vectors(layer.units)
        row = sum(size for _, size in sources) + layer.bias
        zero = code.value(0, self.dtype, LANES)
        for first, count in code.tiles(layer.units, min(8, accumulators(self.dtype))):
            block = weights + first * row
            sums = [
                code.variable(block[n * row + row - 1] if layer.bias else zero)
                for n in range(count)
            ]
            for x, size in sources:
                for i in code.range(size):
                    value = x[i].astype(self.dtype)
                    for n, total in enumerate(sums):
                        total.value = fma(block[i + n * row], value, total.value)
                block += size
            for n, total in enumerate(sums):
                y[first + n] = total.value
        if layer.activation == _SOFTMAX:
            _softmax(code, y, layer.units)
        else:
            for n in code.range(layer.units):
                y[n] = trace(f"the activation {layer.activation}", layer.activation, y[n])
        return y


def _softmax(code: Program, y: Buffer, size: int) -> None:
    top, total = code.variable(y[0]), code.variable(np.zeros_like(y[0]))
    for n in code.range(size):
        top.value = np.maximum(top.value, y[n])
    for n in code.range(size):
        y[n] = np.exp(y[n] - top.value)
        total.value += y[n]
    for n in code.range(size):
        y[n] /= total.value
