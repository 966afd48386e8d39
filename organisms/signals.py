"""Send signals through a net: on rows, one step at a time, or along sequences."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from organisms.network import Net, checked
from quarks import Array, Shape, derive, floats

_VALUES_AT_ONCE = 2**22  # in the widest layer; more rows than that go through in turns


def forward(net: Net, x: ArrayLike) -> Array:
    """The outputs: (inputs,) -> (outputs,), and (N, inputs) -> (N, outputs).

    In a population all nets see the same `x`, and the result has P in front.
    """
    if checked(net, "forward").anatomy.remembers:
        raise ValueError(
            "forward cannot run a net with memory. Use act(net, x, memory) for one step, "
            "or unroll(net, xs) for whole sequences."
        )
    x = _inputs(net, x, "forward", {1: "({},)", 2: "(N, {})"})
    rows, memories = np.atleast_2d(x), net.anatomy.memories
    turn = max(64, _VALUES_AT_ONCE // (max(net.anatomy.sizes) * len(np.atleast_2d(net.weights))))
    starts = range(0, max(len(rows), 1), turn)
    y = np.concatenate([propagate(net, rows[at : at + turn], memories)[0] for at in starts], -2)
    return y[..., 0, :] if x.ndim == 1 else y


def act(
    net: Net, seen: ArrayLike, memory: ArrayLike | None = None, *, reset: ArrayLike | None = None
) -> tuple[Array, Array]:
    """One step: `(y, memory)`. Each net of a population sees its own row of `seen`.

    One net takes (inputs,), or (N, inputs) for N episodes at once. `memory=None` starts an
    episode, and `reset`, a mask, restarts some rows. The memory is an array with a row for each.
    """
    forms = {2: "(P, {})"} if checked(net, "act").is_population else {1: "({},)", 2: "(N, {})"}
    seen = _inputs(net, seen, "act", forms)
    if net.is_population and len(seen) != len(net):
        raise ValueError(
            f"act needs a row for each of the {len(net)} nets, but got {len(seen)}. "
            "Use forward to show all nets the same rows."
        )
    rows = seen.shape[:-1]
    inner = (len(net), 1) if net.is_population else (rows or (1,))
    flat = _memory(net, rows, memory, reset)
    memories = _by_layer(net, flat.reshape(*inner, flat.shape[-1]))
    y, memories, _ = propagate(net, seen.reshape(*inner, net.inputs), memories)
    kept = [memory for memory in memories if memory is not None]
    flat = np.concatenate(kept, axis=-1).reshape(flat.shape) if kept else flat
    return y.reshape(*rows, net.outputs), flat


def unroll(net: Net, xs: ArrayLike) -> Array:
    """Whole sequences, each from a fresh memory: (N, T, inputs) -> (N, T, outputs).

    One sequence may come as (T, inputs). A population's result has P in front.
    """
    xs = _inputs(checked(net, "unroll"), xs, "unroll", {2: "(T, {})", 3: "(N, T, {})"})
    batch = xs if xs.ndim == 3 else xs[None]
    ys = np.empty((*net.weights.shape[:-1], *batch.shape[:2], net.outputs), net.weights.dtype)
    memories = first_memories(net, (*net.weights.shape[:-1], len(batch)))
    for t in range(batch.shape[1]):
        ys[..., t, :], memories, _ = propagate(net, batch[:, t], memories)
    return ys if xs.ndim == 3 else ys[..., 0, :, :]


def propagate(
    net: Net, x: Array, memories: Sequence[Any], seed: int | None = None
) -> tuple[Array, list[Any], list[Callable[..., Any]]]:
    """Every layer in turn, unchecked: the output, the new memories and the pullbacks."""
    dtype, population = net.weights.dtype, net.weights.shape[:-1]
    remembered, pullbacks = [], []
    for index, (layer, weights) in enumerate(zip(net.layers, net.blocks, strict=True)):
        if weights or memories[index] is not None:  # until here, raw inputs keep their precision
            x = _for_each_net(x.astype(dtype, copy=False), population)
        own_seed = None if seed is None else derive(seed, index)
        x, memory, pullback = layer.apply(weights, x, memories[index], seed=own_seed)
        remembered.append(memory)
        pullbacks.append(pullback)
    return _for_each_net(x.astype(dtype, copy=False), population), remembered, pullbacks


def first_memories(net: Net, rows: Shape) -> list[Any]:
    return _by_layer(net, _memory(net, rows, None, None))


def _for_each_net(x: Array, population: Shape) -> Array:
    return x if x.shape[:-2] == population else np.broadcast_to(x, population + x.shape)


def _inputs(net: Net, x: ArrayLike, caller: str, forms: dict[int, str]) -> Array:
    x = floats("The inputs", x)
    if x.ndim not in forms or x.shape[-1] != net.inputs:
        expected = " or ".join(form.format(net.inputs) for form in forms.values())
        raise ValueError(
            f"{caller} got inputs of shape {x.shape}, but this {net.anatomy} net takes {expected}."
        )
    return x


def _memory(net: Net, rows: Shape, memory: ArrayLike | None, reset: ArrayLike | None) -> Array:
    vectors = [vector for vector in net.anatomy.memories if vector is not None]
    first = np.concatenate([*vectors, []]).astype(net.weights.dtype)
    shape = (*rows, len(first))
    memory = np.full(shape, first) if memory is None else floats("memory", memory)
    if memory.shape != shape:
        raise ValueError(
            f"act needs a memory of shape {shape}, but got {memory.shape}. "
            "Pass the one that act returned last, or None to start an episode."
        )
    if reset is not None:
        mask = np.asarray(reset)
        if mask.shape != rows or mask.dtype != bool:
            raise ValueError(
                f"reset must be booleans of shape {rows}, but got {mask.dtype} {mask.shape}."
            )
        memory = np.where(mask[..., None], first, memory)
    return memory.astype(first.dtype, copy=False)


def _by_layer(net: Net, flat: Array) -> list[Any]:
    memories, start = [], 0
    for first in net.anatomy.memories:
        size = 0 if first is None else len(first)
        memories.append(None if first is None else flat[..., start : start + size])
        start += size
    return memories
