"""The cross-entropy of every net in a population on the digits: against JAX's jit and vmap."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from organisms import evaluate, on_data, populate
from races import Race
from races.nets import digits, jax_forward, label, mlp, multiplications, to_jax


def scoring(sizes, activation, count, target=None):
    x, y = digits()
    nets, fitness = populate(mlp(sizes, activation), count, seed=0), on_data(x, y)

    def loss(layers, x, y):
        logits = jax_forward(layers, x, activation)
        return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()

    losses = jax.jit(jax.vmap(loss, (0, None, None)))
    theirs = partial(losses, to_jax(sizes, nets), jnp.asarray(x), jnp.asarray(y))
    np.testing.assert_allclose(-evaluate(nets, fitness), theirs(), rtol=1e-4)
    return Race(
        f"Cross-entropy on digits, {count} {label(sizes, activation)}",
        lambda: evaluate(nets, fitness),
        {"JAX": lambda: theirs().block_until_ready()},
        target,
        (count * len(x), "rows"),
        2 * count * len(x) * multiplications(sizes),
    )


def races():
    yield scoring((64, 32, 10), "tanh", 256, target=2)
    yield scoring((64, 45, 21, 10), "relu", 50)
