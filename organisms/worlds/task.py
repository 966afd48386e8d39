"""A task is a world for a net to act in, written once for both engines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from molecules import Normalize
from organisms.engine import Kernel, choose_engine
from organisms.engine.episode_kernel import episode_program, play_compiled
from organisms.network import Net
from organisms.worlds.episodes import play_on_numpy
from organisms.worlds.outcome import Outcome
from organisms.worlds.rehearsal import check_task
from organisms.worlds.world import World
from quarks import Array, frozen, generator

Numbers = Sequence[Any]  # each is an array with an entry for every episode in play


class Kernels(list[tuple[Any, Kernel]]):
    """The kernel for each kind of net met so far. Another process compiles its own."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernels, ()


@dataclass(frozen=True, kw_only=True, repr=False)
class Task(World):
    """A world as three pure functions over a state, which is a tuple of numbers.

    `start(rng)` draws one episode's first state. `observe(state)` gives a tuple of `inputs`
    numbers. `step(state, action)` gives `(state, reward, done)`. The last two see many episodes
    at once, so write them as elementwise NumPy, with `np.where` in place of `if`.

    With `bounds`, a `(low, high)` for each output, the action is a tuple: each output clipped to
    [-1, 1] and mapped onto its bounds. Without, it is the index of the largest output. An episode
    lasts at most `steps`. `target` is the mean return that counts as solved. A task whose `start`
    ignores `rng` may say that it is `deterministic`.
    """

    start: Callable[[np.random.Generator], Sequence[float]]
    observe: Callable[[Any], Numbers]
    step: Callable[[Any, Any], tuple[Numbers, Any, Any]]
    _kernels: Kernels = field(default_factory=Kernels, init=False, compare=False)

    def action(self, outputs: Numbers) -> Any:
        """What the net's outputs mean."""
        if self.bounds is not None:
            pairs = zip(outputs, self.bounds, strict=True)
            return tuple(onto_bounds(y, low, high) for y, (low, high) in pairs)
        top = outputs[0]
        choice: Any = 0.0
        for index, y in enumerate(outputs[1:], start=1):
            top, choice = np.maximum(top, y), np.where(y > top, float(index), choice)
        return choice

    def advance(self, state: Numbers, outputs: Numbers) -> tuple[Numbers, Any, Any]:
        """`step`, from the net's outputs. NaN among them ends the episode with a reward of NaN."""
        state, reward, done = self.step(tuple(state), self.action(outputs))
        broken = np.isnan(outputs[0])
        for y in outputs[1:]:
            broken = broken | np.isnan(y)
        return state, np.where(broken, np.nan, reward), np.logical_or(done, broken)

    def check(self) -> None:
        self._kernels.clear()
        _starts.cache_clear()
        check_task(self)

    def engine_for(self, net: Net, engine: str) -> str:
        return choose_engine(engine, lambda: self._kernel(net), owner=self)

    def play(self, nets: Net, seeds: Sequence[int], engine: str, moments: bool) -> Outcome:
        return self._play(nets, _starts(self.start, tuple(seeds)), engine, moments)

    def play_from(self, nets: Net, starts: ArrayLike, engine: str) -> Outcome:
        if np.shape(starts)[1:] != (self._state_size(),):
            raise ValueError(f"starts needs a Task's state in each row, not {np.shape(starts)}.")
        return self._play(nets, starts, engine, moments=False)

    def _play(self, nets: Net, states: ArrayLike, engine: str, moments: bool) -> Outcome:
        starts = np.array(states, np.float64, order="C")
        if engine == "compiled":
            return Outcome.unpacked(play_compiled(self._kernel(nets), self, nets, starts, moments))
        return Outcome.unpacked(play_on_numpy(self, nets, starts, moments))

    def _state_size(self) -> int:
        return int(_starts(self.start, (0,)).shape[1])

    def _kernel(self, net: Net) -> Kernel:
        # A normalize layer's constants are arguments of the kernel, not part of it.
        layers = [None if type(layer) is Normalize else layer for layer in net.layers]
        kind = layers, net.weights.dtype
        for known_kind, kernel in self._kernels:
            if known_kind == kind:
                return kernel
        code = episode_program(self, self._state_size(), net.anatomy, net.weights.dtype)
        self._kernels.append((kind, kernel := Kernel(code)))
        return kernel


@lru_cache(maxsize=8)  # for the kept seeds, which come back in every generation
def _starts(start: Callable[..., Any], seeds: tuple[int, ...]) -> Array:
    return frozen([start(generator(seed, "start")) for seed in seeds])


def onto_bounds(y: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(y, -1.0), 1.0) * ((high - low) / 2) + (high + low) / 2
