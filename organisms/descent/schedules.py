"""Learning rates that change. A schedule is any function of the number of updates made so far."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from quarks.checks import number, positive, whole

Schedule = Callable[[int], float]


@dataclass(frozen=True)
class CosineDecay:
    rate: float
    steps: int
    warmup: int
    final: float

    def __call__(self, step: Any) -> Any:
        done = np.clip((step - self.warmup) / max(self.steps - self.warmup, 1), 0, 1)
        rate = self.final + (self.rate - self.final) * (1 + np.cos(np.pi * done)) / 2
        return rate * np.minimum((step + 1) / (self.warmup + 1), 1)


@dataclass(frozen=True)
class ExponentialDecay:
    rate: float
    steps: int
    factor: float
    staircase: bool

    def __call__(self, step: Any) -> Any:
        periods = step // self.steps if self.staircase else step / self.steps
        return self.rate * np.power(self.factor, periods)


def cosine_decay(rate: float, steps: int, *, warmup: int = 0, final: float = 0.0) -> Schedule:
    """Rise to `rate` over `warmup` updates, then fall on a half cosine to `final` at `steps`."""
    return CosineDecay(
        positive("rate", rate),
        whole("steps", steps),
        whole("warmup", warmup, 0),
        number("final", final, 0),
    )


def exponential_decay(
    rate: float, steps: int, *, factor: float = 0.5, staircase: bool = False
) -> Schedule:
    """Shrink by `factor` every `steps` updates: smoothly, or in stairs."""
    return ExponentialDecay(
        positive("rate", rate),
        whole("steps", steps),
        number("factor", factor, 0, 1),
        bool(staircase),
    )
