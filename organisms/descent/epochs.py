"""One pass over the rows, on either engine. Both give `(weights, optimiser state, loss)`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from molecules import Normalize
from organisms.compiler import Kernel
from organisms.descent.chain_rule import penalized, pull_back
from organisms.descent.data import Data
from organisms.descent.kernels import check_dense, epoch_program, layout, padded
from organisms.descent.losses import Loss
from organisms.network import Anatomy, Net
from quarks import Array, derive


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
        totals = np.zeros((*weights.shape[:-1], 1))
        for net in np.ndindex(weights.shape[:-1]):
            stored = np.zeros((vectors.shape[-2], length), weights.dtype)
            for row, vector in zip(stored, vectors[net], strict=True):
                row[places] = vector
            kernel(state=stored, order=order, factors=factors, total=totals[net], **arrays)
            vectors[net] = stored.take(places, axis=1)
        weights, *moments = (vectors[..., n, :].copy() for n in range(vectors.shape[-2]))
        state = {"step": state["step"] + steps, "moments": tuple(moments)}
        return weights, state, totals[..., 0] / len(order)

    @cached_property
    def kernel(self) -> tuple[Kernel, Array, int, dict[str, Any]]:
        anatomy, data = dense_part(self.anatomy, self.data)
        settings = self.loss, self.batch_size, self.optimizer, self.l1, self.l2
        kernel = Kernel(epoch_program(anatomy, data.x.dtype, *settings))
        places, starts = layout(anatomy)
        arrays = {"x": data.x, "targets": padded(data.targets), "importance": data.importance}
        return kernel, places, starts[-1], arrays | {"rows": len(data)}


def dense_part(anatomy: Anatomy, data: Data) -> tuple[Anatomy, Data]:
    """The net after any leading normalize, and the data as it arrives there."""
    x, layers = data.x, anatomy.layers
    while len(layers) > 1 and type(layers[0]) is Normalize:
        x, layers = layers[0].apply((), x, None)[0], layers[1:]
    anatomy = Anatomy(anatomy.inputs, layers)
    check_dense(anatomy)
    return anatomy, replace(data, x=np.ascontiguousarray(x, data.targets.dtype))
