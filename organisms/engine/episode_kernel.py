"""Episodes on the compiled engine: each SIMD lane plays one, with its own net's weights.

A lane whose episode ends takes the next one that no thread has begun, so no lane idles for long.
Lanes never mix, so a score does not depend on where, or beside whom, it was played.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from molecules import Normalize
from organisms.engine import Buffer, Kernel, Program, trace
from organisms.engine.net_kernel import Brain, lanes_for
from organisms.network import Anatomy, Net
from organisms.worlds.moments import count_in
from quarks import Array

if TYPE_CHECKING:
    from organisms.worlds.task import Task


def play_compiled(kernel: Kernel, task: Task, nets: Net, starts: Array, moments: bool) -> Array:
    """The packed outcome of each net's episode from each start, (P, S, K)."""
    jobs = len(nets) * len(starts)
    records = np.empty((len(nets), len(starts), 2 + 2 * task.inputs * moments))
    scalings = [
        np.broadcast_to([layer.mean, layer.spread], (2, size)).ravel()
        for layer, size in nets.anatomy.fed()
        if isinstance(layer, Normalize)
    ]
    work = jobs * task.steps * (nets.weights.shape[1] + 200)
    turns = -(-jobs // lanes_for(nets.anatomy, nets.weights.dtype))
    kernel(
        min(turns, 1 + work // 2**23),
        work + 4 * turns * task.steps * kernel.instructions,
        weights=np.ascontiguousarray(nets.weights),
        scalings=np.concatenate([*scalings, []]),
        starts=starts,
        episodes=len(starts),
        jobs=jobs,
        records=records,
        depth=records.shape[-1],
    )
    return records


def episode_program(task: Task, size: int, anatomy: Anatomy, dtype: Any) -> Program:
    """For a task whose state has `size` numbers."""
    code = Program()
    brain = Brain(code, anatomy, dtype)
    starts, records = code.array("starts", float), code.array("records", float)
    episodes, jobs = code.integer("episodes"), code.integer("jobs")
    counter, lanes = code.scratch(np.int64, 1, shared=True), brain.lanes

    # One kernel serves with moments and without: only a record's depth tells them apart.
    depth, deepest = code.integer("depth"), 2 + 2 * task.inputs
    state, record = code.scratch(float, size * lanes), code.scratch(float, deepest * lanes)
    playing = code.scratch(np.int64, lanes)  # each lane's job, counted from 1; 0 when idle
    free = code.scratch(np.int64, lanes)

    def refill() -> Any:
        """Hand in the ended episodes, and begin new ones. Returns whether any lane still plays."""
        for lane in code.range(lanes):
            with code.when(free[lane] != 0):
                with code.when(playing[lane] != 0):
                    for n in code.range(depth):
                        records[(playing[lane] - 1) * depth + n] = record[n * lanes + lane]
                job = counter.take_next()
                playing[lane] = np.where(job < jobs, job + 1, 0)
                with code.when(job < jobs):
                    net = (job / episodes).astype(np.int64)
                    brain.load(lane, net)
                    for n in code.range(size):
                        state[n * lanes + lane] = starts[(job - net * episodes) * size + n]
                    for n in code.range(depth):
                        record[n * lanes + lane] = 0
        return (playing.wide(lanes).value != 0).reduce("or")

    free.wide(lanes).value = 1
    with code.as_long_as(refill):
        ended = code.variable(code.value(False, bool, lanes))
        with code.as_long_as(lambda: ~ended.value.reduce("or")):
            code.poll()
            done = _step(code, task, brain, state.wide(lanes), size, record.wide(lanes), depth)
            ended.value = done & (playing.wide(lanes).value != 0)
        free.wide(lanes).value = ended.value
    return code


def _step(
    code: Program, task: Task, brain: Brain, state: Buffer, size: int, record: Buffer, depth: Any
) -> Any:
    old, steps = tuple(state[n] for n in range(size)), record[1] + 1
    seen = [steps.like(x) for x in trace(f"{task.name}'s observe", task.observe, old)]
    with code.when(depth > 2):
        for n, x in enumerate(seen, start=2):
            m = n + task.inputs
            record[n], record[m] = count_in(steps, record[n], record[m], x)
    new, reward, done = trace(f"{task.name}'s step", task.advance, old, brain.think(seen))
    for n, x in enumerate(new):
        state[n] = x
    record[0], record[1] = record[0] + reward, steps
    return done | (steps >= task.steps)
