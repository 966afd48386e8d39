"""A task as a fitness: the mean return of a net's episodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from molecules import Normalize
from organisms.engine import Kernel, Uncompilable, choose_engine
from organisms.engine.episode_kernel import episode_program, play_compiled
from organisms.engine.machine import ENGINES
from organisms.evolution.fitness import Fitness
from organisms.network import Net, as_population
from organisms.worlds.episodes import play_on_numpy
from organisms.worlds.rehearsal import check_task
from organisms.worlds.tallies import pool
from organisms.worlds.task import Simulator, Task
from quarks import Array, frozen, generator, split
from quarks.checks import known, whole


class Kernels(list[tuple[Any, Kernel]]):
    """The kernel for each kind of net met so far. Another process compiles its own."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernels, ()


@dataclass(frozen=True, eq=False)
class Rollout(Fitness):
    task: Task | Simulator
    episodes: int
    normalize: bool = False
    state_size: int = 0  # of a Task
    _kernels: Kernels = field(default_factory=Kernels, repr=False)

    def fitted(self, net: Net) -> Rollout:
        task = self.task
        if (net.inputs, net.outputs) != (task.inputs, task.outputs):
            raise ValueError(
                f"{task.name} needs a net with {task.inputs} inputs and {task.outputs} outputs, "
                f"but this one is {net.anatomy}. Try createNet({task.inputs}, 16, 1, "
                f"{task.outputs})."
            )
        engine = choose_engine(self.engine, lambda: self._kernel(net))
        return self if engine == self.engine else replace(self, engine=engine)

    def play(self, nets: Net, seeds: Sequence[int]) -> Array:
        if self.episodes == 1:
            return self._episodes(nets, seeds)
        records = self._episodes(nets, [s for seed in seeds for s in split(seed, self.episodes)])
        records = records.reshape(len(nets), len(seeds), self.episodes, -1)
        return np.concatenate([records[..., :1].mean(axis=2), pool(records[..., 1:])], axis=-1)

    def returns(self, net: Net, starts: ArrayLike) -> Array:
        """The return from each of these first states: (S,), or (P, S) for a population."""
        if not isinstance(self.task, Task) or np.shape(starts)[1:] != (self.state_size,):
            raise ValueError(f"starts needs a Task's state in each row, not {np.shape(starts)}.")
        returns = self.fitted(net)._from(self.task, as_population(net), starts)[..., 0]
        return returns if net.is_population else returns[0]

    def grain(self, total: int, workers: int) -> int:
        if isinstance(self.task, Task) or not workers:
            return max(64, super().grain(total, workers))
        return min(64, -(-total // workers))  # a simulator's episodes share each forward pass

    def samples(self) -> tuple[int, int, int]:
        episodes = (64, 100, 400) if isinstance(self.task, Task) else (16, 100, 100)
        checks, tests, trials = (max(16, count // self.episodes) for count in episodes)
        return checks, tests, trials

    def _episodes(self, nets: Net, seeds: Sequence[int]) -> Array:
        task = self.task
        if not isinstance(task, Task):
            return task.play(nets, seeds, self.normalize)
        return self._from(task, nets, _starts(self, task.start, tuple(seeds)))

    def _from(self, task: Task, nets: Net, states: ArrayLike) -> Array:
        starts = np.array(states, np.float64, order="C")
        if self.engine == "compiled":
            return play_compiled(self._kernel(nets), task, nets, starts, self.normalize)
        return play_on_numpy(task, nets, starts, self.normalize)

    def _kernel(self, net: Net) -> Kernel:
        if not isinstance(self.task, Task):
            raise Uncompilable(f"{self.task.name} is not a Task, but plays its own episodes")
        # A normalize layer's constants are arguments of the kernel, not part of it.
        layers = [None if type(layer) is Normalize else layer for layer in net.layers]
        kind = layers, net.weights.dtype
        for known_kind, kernel in self._kernels:
            if known_kind == kind:
                return kernel
        code = episode_program(self.task, self.state_size, net.anatomy, kind[1], self.normalize)
        self._kernels.append((kind, kernel := Kernel(code)))
        return kernel


@lru_cache(maxsize=8)  # for one owner's kept seeds, which come back in every generation
def _starts(owner: Rollout, start: Callable[..., Any], seeds: tuple[int, ...]) -> Array:
    return frozen([start(generator(seed, "start")) for seed in seeds])


def rollout(
    task: Task | Simulator, episodes: int = 1, normalize: bool = False, *, engine: str = "auto"
) -> Rollout:
    """A fitness: the mean return over `episodes`, whose starts the seed decides.

    With `normalize`, `evolve` learns the observations' mean and spread as it goes, and the
    champion carries them in a first layer. `engine` is "auto", "numpy" or "compiled".
    """
    if not isinstance(task, Task | Simulator):
        raise TypeError(
            f"rollout needs a task, from atomlab.tasks.get, from_gym or Task, but got {task!r}."
        )
    return Rollout(
        task,
        whole("episodes", episodes),
        bool(normalize),
        check_task(task) if isinstance(task, Task) else 0,
        deterministic=isinstance(task, Task) and task.deterministic,
        engine=known("engine", engine, ENGINES),
    )
