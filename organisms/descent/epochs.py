"""One pass over the rows, on either engine. Both give `(weights, optimiser state, loss)`."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from atoms.activations import is_built_in
from molecules import Normalize
from organisms.descent.chain_rule import penalized, pull_back
from organisms.descent.data import Data
from organisms.descent.kernels import epoch_program, padded
from organisms.descent.losses import LOSSES, Loss
from organisms.descent.optimizers import Adam, RmsProp, Sgd
from organisms.descent.passes import check_dense, layout
from organisms.engine import Kernel, aligned_zeros
from organisms.network import Anatomy, Net
from quarks import Array, derive
from quarks.initializers import INITIALIZERS


@dataclass(frozen=True, eq=False)
class Epochs:
    anatomy: Anatomy
    data: Data
    loss: Loss
    optimizer: Any
    batch_size: int
    l1: float
    l2: float

    def on_numpy(self, weights: Array, state: Any, order: Array, seed: int) -> tuple[Any, ...]:
        total: Any = 0.0
        for first in range(0, len(order), self.batch_size):
            batch = self.data[order[first : first + self.batch_size]]
            net = Net(self.anatomy, weights)
            value, slope = pull_back(net, batch, self.loss, derive(seed, first))
            slope = penalized(slope, weights, self.l1, self.l2)
            weights, state = self.optimizer.update(state, weights, slope)
            total = total + value * len(batch)
        return weights, state, total / len(order)

    def compiled(self, weights: Array, state: Any, order: Array, seed: int) -> tuple[Any, ...]:
        kernel, places, length, arrays = self.kernel
        steps = -(-len(order) // self.batch_size)
        factors = self.optimizer.factors(state["step"], steps).astype(weights.dtype)
        vectors = np.stack([weights, *state["moments"]], axis=-2)
        losses = np.zeros((*weights.shape[:-1], self.batch_size))
        threads = 1 + self.batch_size * length // 2**21  # less work does not repay their waiting
        for net in np.ndindex(weights.shape[:-1]):
            stored = aligned_zeros(vectors.shape[-2] * length, weights.dtype).reshape(-1, length)
            for row, vector in zip(stored, vectors[net], strict=True):
                row[places] = vector
            own = {"state": stored, "order": order, "factors": factors, "losses": losses[net]}
            kernel(
                threads, (len(order) + 8 * steps) * (length + kernel.instructions), **own, **arrays
            )
            vectors[net] = stored.take(places, axis=1)
        weights, *moments = (vectors[..., n, :].copy() for n in range(vectors.shape[-2]))
        state = {"step": state["step"] + steps, "moments": tuple(moments)}
        return weights, state, losses.sum(axis=-1) / len(order)

    @cached_property
    def kernel(self) -> tuple[Kernel, Array, int, dict[str, Any]]:
        anatomy, data = dense_part(self.anatomy, self.data)
        build, optimizer = _build.__wrapped__, self.optimizer
        if _all_ours(anatomy, self.loss, optimizer):  # a user's function may change between runs
            build, optimizer = _build, replace(optimizer, rate=1)
        built = build(
            anatomy, data.x.dtype, self.loss, self.batch_size, optimizer, self.l1, self.l2
        )
        arrays = {"x": data.x, "targets": padded(data.targets), "importance": data.importance}
        return *built, arrays | {"rows": len(data)}


@lru_cache(maxsize=8)
def _build(anatomy: Anatomy, *settings: Any) -> tuple[Kernel, Array, int]:
    places, starts = layout(anatomy)
    return Kernel(epoch_program(anatomy, *settings)), places, starts[-1]


def _all_ours(anatomy: Anatomy, loss: Loss, optimizer: Any) -> bool:
    layers: Any = anatomy.layers
    return (
        type(optimizer) in (Sgd, RmsProp, Adam)
        and loss in LOSSES.values()
        and all(is_built_in(x.activation) and x.init in INITIALIZERS.values() for x in layers)
    )


def dense_part(anatomy: Anatomy, data: Data) -> tuple[Anatomy, Data]:
    """The net after any leading normalize, and the data as it arrives there."""
    x, layers = data.x, anatomy.layers
    while len(layers) > 1 and type(layers[0]) is Normalize:
        x, layers = layers[0].apply((), x, None)[0], layers[1:]
    anatomy = Anatomy(anatomy.inputs, layers)
    check_dense(anatomy)
    return anatomy, replace(data, x=np.ascontiguousarray(x, data.targets.dtype))
