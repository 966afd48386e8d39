"""A task is a world for a net to act in, written once for both engines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from organisms.network import Net
from quarks import Array
from quarks.checks import number, whole

Numbers = Sequence[Any]  # each is an array with an entry for every episode in play


@dataclass(frozen=True, kw_only=True)
class Task:
    """A world as three pure functions over a state, which is a tuple of numbers.

    `start(rng)` draws one episode's first state. `observe(state)` gives a tuple of `inputs`
    numbers. `step(state, action)` gives `(state, reward, done)`. The last two see many episodes
    at once, so write them as elementwise NumPy, with `np.where` in place of `if`.

    With `bounds`, a `(low, high)` for each output, the action is a tuple: each output clipped to
    [-1, 1] and mapped onto its bounds. Without, it is the index of the largest output. An episode
    lasts at most `steps`. `target` is the mean return that counts as solved. A task whose `start`
    ignores `rng` may say that it is `deterministic`.
    """

    inputs: int
    outputs: int
    start: Callable[[np.random.Generator], Sequence[float]]
    observe: Callable[[Any], Numbers]
    step: Callable[[Any, Any], tuple[Numbers, Any, Any]]
    steps: int
    bounds: Sequence[tuple[float, float]] | None = None
    target: float | None = None
    deterministic: bool = False
    name: str = "task"

    def __post_init__(self) -> None:
        whole("inputs", self.inputs)
        whole("steps", self.steps)
        if self.bounds is None:
            whole("Without bounds there is an output for each action, so outputs", self.outputs, 2)
        elif np.shape(self.bounds) != (whole("outputs", self.outputs), 2):
            raise ValueError(
                f"bounds needs a (low, high) for each of the {self.outputs} outputs, "
                f"but got {self.bounds}."
            )
        for low, high in () if self.bounds is None else self.bounds:
            number("An upper bound", high, low=number("A lower bound", low))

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

    def __repr__(self) -> str:
        actions = "actions" if self.bounds is None else "continuous outputs"
        return (
            f"Task {self.name}: {self.inputs} inputs, {self.outputs} {actions}, "
            f"{self.steps:,} steps, target {self.target}"
        )


@runtime_checkable
class Simulator(Protocol):
    """A world that plays its own episodes, as Gymnasium's do."""

    @property
    def name(self) -> str: ...
    @property
    def inputs(self) -> int: ...
    @property
    def outputs(self) -> int: ...

    def play(self, nets: Net, seeds: Sequence[int], tally: bool) -> Array:
        """A record of each net's episode on each seed, (P, S, K): see `tallies`."""


def onto_bounds(y: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(y, -1.0), 1.0) * ((high - low) / 2) + (high + low) / 2
