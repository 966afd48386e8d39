"""One ask and one tell, on scores that cost nothing: against evosax, both calls in one jit."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from evosax.algorithms import Open_ES, SimpleGA

from organisms import genetic, mutate, openai_es
from races import Race


def breeding(name, strategy, peer, first):
    count, size = peer.population_size, peer.num_dims
    scores = np.random.default_rng(0).normal(size=count)
    losses, params = jnp.asarray(-scores), peer.default_params

    @partial(jax.jit, donate_argnums=1)
    def turn(key, state):
        key, ask, tell = jax.random.split(key, 3)
        candidates, state = peer.ask(ask, state, params)
        return key, peer.tell(tell, candidates, losses, state, params)[0], candidates

    mine = [strategy.init(np.zeros(size, np.float32))]
    other = [jax.random.key(0), peer.init(jax.random.key(1), *first, params)]

    def ours():
        candidates, state = strategy.ask(mine[0])
        mine[0] = strategy.tell(state, candidates, scores)
        return candidates

    def theirs():
        *other[:], candidates = jax.block_until_ready(turn(*other))
        return candidates

    a, b = ours(), np.asarray(theirs())
    assert (a.shape, a.dtype) == (b.shape, b.dtype) and abs(a.std() / b.std() - 1) < 0.02
    return Race(f"ask + tell, {count:,} x {size:,}, {name}", ours, {"JAX": theirs})


def es(count, size):
    peer = Open_ES(count, jnp.zeros(size), optimizer=optax.adam(0.03), std_schedule=lambda _: 0.1)
    return breeding("openai_es", openai_es(count, 0.1), peer, [jnp.zeros(size)])


def ga(count, size, name="genetic", **options):
    peer = SimpleGA(count, jnp.zeros(size), std_schedule=lambda _: 0.1)
    first = jnp.zeros((count, size)), jnp.zeros(count)
    return breeding(name, genetic(count, 0.1, **options), peer, first)


def races():
    yield es(1024, 2410)
    yield ga(1024, 2410)
    # SimpleGA moves every weight, and ours by default about sqrt(D) of them.
    everywhere = partial(mutate, rate=1, scale=0.1, method="gaussian")
    yield ga(1024, 2410, "genetic mutating every weight", mutate=everywhere)
    yield es(50, 10_001)
    yield ga(500, 333)
