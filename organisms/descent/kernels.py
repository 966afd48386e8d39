"""Dense nets on data, compiled: a whole epoch, or a whole population's loss, in one call.

Threads share out rows, strips of neurons or nets, never one sum, so their number changes no bit.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from organisms.descent.chain_rule import penalized
from organisms.descent.losses import Loss
from organisms.descent.matrices import Strips, multiply
from organisms.descent.optimizers import Elementwise
from organisms.descent.passes import Batch, blocks_in, layout
from organisms.engine import LANES, Buffer, Crew, Program, Unsupported
from organisms.network import Anatomy
from quarks import Array

_ROWS = 48  # are scored together
_PART = 32  # rows of a batch, at most, are one job
_VECTORS = 512  # of weights are updated in one job


def epoch_program(
    anatomy: Anatomy, dtype: Any, loss: Loss, size: int, optimizer: Any, l1: float, l2: float
) -> Program:
    """Minibatch descent over the rows in `order`. `state` is the weights, then the moments."""
    if not isinstance(optimizer, Elementwise):
        raise Unsupported(f"it runs sgd, rmsprop and adam, not {optimizer!r}")
    code = Program()
    x, targets, importance, state, factors = (
        code.array(name, dtype) for name in ("x", "targets", "importance", "state", "factors")
    )
    order, rows = code.array("order", np.int64), code.integer("rows")
    losses, length = code.array("losses", float), layout(anatomy)[1][-1]
    parts = -(-size // _PART)
    height, crew, step = -(-size // parts), Crew(code), code.variable(0)
    batch = Batch.of(code, anatomy, dtype, parts * height, shared=True)
    blocks, gradient = blocks_in(state, anatomy), code.scratch(dtype, length, shared=True)

    for first in code.range(rows, size):
        count = np.minimum(rows - first, size)  # a short batch repeats a row, at no weight
        turned = {n: _turned(crew, blocks[n], anatomy.sizes[n]) for n in range(1, len(blocks))}
        crew.wait()
        for job in crew.range(parts):
            part, top = batch.part(job * height, height), job * height
            for row in code.range(height):
                part.load(row, x + order[first + np.minimum(top + row, count - 1)] * anatomy.inputs)
            part.forward(blocks)
            total = code.variable(0.0)
            for row in code.range(height):
                source = order[first + np.minimum(top + row, count - 1)]
                share = np.where(top + row < count, importance[source], 0) / count.astype(dtype)
                total.value += part.compare(loss, row, targets + source * anatomy.sizes[-1], share)
            losses[job] += count * total.value
            part.backward(turned)
        crew.wait()
        for n, out in enumerate(blocks_in(gradient, anatomy)):
            multiply(out, batch.values[n].transposed, batch.slopes[n], parts * height, crew)
        crew.wait()
        now = [factors[step.value * 3 + n] for n in range(3)]
        _update(crew, state, gradient, length // LANES, optimizer, now, l1, l2)
        step.value += 1
    return code


def scoring_program(anatomy: Anatomy, dtype: Any, loss: Loss) -> Program:
    """Each net's summed loss."""
    code = Program()
    batch = Batch.of(code, anatomy, dtype, _ROWS, shared=False)
    x, targets, weights = (code.array(name, dtype) for name in ("x", "targets", "weights"))
    places, totals = code.array("places", np.int64), code.array("totals", float)
    nets, rows = code.integer("nets"), code.integer("rows")
    stored, count = code.scratch(dtype, layout(anatomy)[1][-1]), sum(anatomy.counts)

    for net in Crew(code).range(nets):
        for index in code.range(count):
            stored[places[index]] = weights[net * count + index]
        total = code.variable(0.0)
        for first in code.range(rows, _ROWS):
            real = np.minimum(rows - first, _ROWS)
            for row in code.range(real):
                batch.load(row, x + (first + row) * anatomy.inputs)
            batch.forward(blocks_in(stored, anatomy))
            for row in code.range(real):
                own = targets + (first + row) * anatomy.sizes[-1]
                total.value += batch.compare(loss, row, own, 1)
        totals[net] = total.value
    return code


def padded(targets: Array) -> Array:
    """With room behind, since the last row's targets are read as a whole vector."""
    return np.concatenate([targets.ravel(), np.zeros(LANES, targets.dtype)])


def _turned(crew: Crew, block: Strips, inputs: int) -> Strips:
    """A copy with a row for each neuron, and no biases."""
    code, units = crew.code, block.columns
    memory = code.scratch(block.memory.dtype, units * (inputs + LANES), shared=True)
    turned = Strips(memory, units, inputs)
    for first, count in crew.tiles(inputs, LANES):
        for unit in code.range(units):
            source, target = block.number(first, unit), turned.number(unit, first)
            for n in range(count):
                target[n] = source[n * LANES]
    return turned


def _update(
    crew: Crew,
    state: Buffer,
    gradient: Buffer,
    vectors: int,
    optimizer: Elementwise,
    factors: list[Any],
    *penalties: float,
) -> None:
    code, jobs = crew.code, -(-vectors // _VECTORS)

    def slopes(job: Any) -> Iterator[tuple[list[Buffer], Any]]:
        for n in code.range(np.minimum(vectors - job * _VECTORS, _VECTORS)):
            at = job * _VECTORS + n
            slots = [state.wide(LANES) + (at + m * vectors) for m in range(1 + optimizer.moments)]
            yield slots, penalized(gradient.wide(LANES)[at], slots[0].value, *penalties)

    shrinkage, squares = 1, code.scratch(state.dtype, jobs, shared=True)
    if optimizer.clip is not None:
        for job in crew.range(jobs):
            own = code.variable(code.value(0, state.dtype, LANES))
            for _, slope in slopes(job):
                own.value += slope * slope
            squares[job] = own.value.reduce("fadd")
        crew.wait()
    for job in crew.range(jobs):
        if optimizer.clip is not None:  # inside the job: a late thread would read later squares
            total = code.variable(code.value(0, state.dtype))
            for other in code.range(jobs):
                total.value += squares[other]
            shrinkage = optimizer.shrinkage(np.sqrt(total.value))
        for slots, slope in slopes(job):
            weights, *moments = (slot.value for slot in slots)
            weights, moments = optimizer.rule(weights, slope * shrinkage, moments, factors)
            for slot, value in zip(slots, (weights, *moments), strict=True):
                slot.value = value
    crew.wait()
