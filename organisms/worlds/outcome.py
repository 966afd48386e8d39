"""What comes of playing: the outcome of many episodes, and the course of one."""

from dataclasses import dataclass
from typing import Any

from quarks import Array


@dataclass(frozen=True, eq=False)
class Outcome:
    """Of P nets on S seeds. A last axis is empty where there is nothing to report."""

    score: Array  # (P, S)
    measures: Array  # (P, S, M): what else the world says of an episode
    steps: Array  # (P, S)
    mean: Array  # (P, S, inputs): of each observation, if its moments were asked for
    squares: Array  # (P, S, inputs): its summed squared deviation from that mean


@dataclass(frozen=True, eq=False, repr=False)
class Episode:
    """One episode, step by step.

    `observations` and `actions` have a row for each step: what the net saw, and what it did.
    `frames` has what there is to draw at each step, and is empty if the world shows nothing.
    """

    score: float
    observations: Array
    actions: Array
    frames: list[Any]
    measures: Array

    def __repr__(self) -> str:
        return f"Episode of {len(self.actions):,} steps, score {self.score:.6g}"
