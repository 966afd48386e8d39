"""Episodes on the NumPy engine: all at once, with an array entry for each."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from organisms.engine.threads import abandoned, cores, side_by_side
from organisms.network import Net
from organisms.signals import first_memories, propagate
from organisms.worlds.moments import count_in
from quarks import Array

if TYPE_CHECKING:
    from organisms.worlds.task import Numbers, Task

_WEIGHTS_AT_ONCE = 2**22  # what a last-level cache holds
_WIDE = 1024  # weights in a layer, from which BLAS net by net beats one loop over all the nets


def play_on_numpy(task: Task, nets: Net, starts: Array, moments: bool) -> Array:
    """The record of each net's episode from each start, (P, S, K)."""
    jobs, weights = np.arange(len(nets) * len(starts)), nets.weights.size * len(starts)
    work = weights + 400 * len(jobs)  # in one step; with little, threads only queue for the GIL
    threads = min(cores(), 1 + work // 1_500_000)
    turns = -(-weights // (threads * _WEIGHTS_AT_ONCE))
    groups = np.array_split(jobs, min(len(jobs), threads * max(turns, 1)))
    with np.errstate(all="ignore"):  # as on the compiled engine
        records = side_by_side(lambda group: _play(task, nets, starts, group, moments), groups)
    return np.concatenate(records).reshape(len(nets), len(starts), -1)


def _play(task: Task, nets: Net, starts: Array, jobs: Array, moments: bool) -> Array:
    records = np.zeros((len(jobs), 2 + 2 * task.inputs * moments))
    lanes = _two_or_more(np.arange(len(jobs)))
    players, firsts = _players(nets, jobs[lanes] // len(starts)), starts[jobs % len(starts)].T
    state = firsts[:, lanes].copy()
    memories, alive = first_memories(players, (len(lanes), 1)), np.ones(len(lanes), bool)
    record = np.zeros((records.shape[1], len(lanes)))

    for steps in range(1, task.steps + 1):
        if abandoned():
            break
        seen = _rows(task.observe(tuple(state)), len(lanes))
        if moments:
            means, squares = record[2:].reshape(2, task.inputs, -1)
            means[:], squares[:] = count_in(steps, means, squares, seen)
        y, memories, _ = propagate(players, seen.T[:, None], memories)
        moved, reward, done = task.advance(list(state), list(y[:, 0].T.astype(np.float64)))
        state = _rows(moved, len(lanes))
        record[0] += reward
        if not (done.any() or steps == task.steps):
            continue
        # An ended episode idles on until it is dropped, but never in a state beyond its end.
        np.copyto(state, firsts[:, lanes], where=done)

        ended = alive & done if steps < task.steps else alive
        if ended.any():
            record[1] = steps
            records[lanes[ended]], alive = record.T[ended], alive & ~ended
            if not alive.any():
                break
            if len(lanes) > 16 and alive.sum() <= len(lanes) // 2:
                keep = _two_or_more(np.flatnonzero(alive))
                state = state.take(keep, axis=1)
                memories = [None if memory is None else memory[keep] for memory in memories]
                lanes, alive, record = lanes[keep], alive[keep], record.take(keep, axis=1)
                players = _players(players, keep)
    return records


class Players(Net):
    """A net for each episode, with its blocks laid out for one row of inputs at a time."""

    @cached_property
    def blocks(self) -> list[list[Array]]:
        if max(self.anatomy.counts) < _WIDE:
            return self.anatomy.blocks(np.asfortranarray(self.weights))
        return [list(map(_by_input, layer)) for layer in self.anatomy.blocks(self.weights)]


def _by_input(blocks: Array) -> Array:
    return np.ascontiguousarray(blocks.mT).mT if blocks.ndim == 3 else blocks


def _players(nets: Net, rows: Array) -> Net:
    return Players(nets.anatomy, nets.weights[rows])


def _two_or_more(lanes: Array) -> Array:
    """NumPy sums a lone lane in another order, which would change its last bits."""
    return lanes.repeat(2) if len(lanes) == 1 else lanes


def _rows(numbers: Numbers, lanes: int) -> Array:
    """A copy, so that no two numbers are one array. A plain number holds for every lane."""
    rows = np.empty((len(numbers), lanes))
    for index, x in enumerate(numbers):
        rows[index] = x
    return rows
