"""Gymnasium environments as tasks."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from atomlab.extras import require
from organisms import Net
from organisms.engine import Uncompilable, choose_engine
from organisms.signals import first_memories, propagate
from organisms.worlds.moments import count_in
from organisms.worlds.outcome import Outcome
from organisms.worlds.task import onto_bounds
from organisms.worlds.world import World
from quarks import Array
from quarks.checks import whole

DEFAULT_STEPS = 1000  # for an environment that sets no limit of its own
_AT_ONCE = 64  # environments


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class GymTask(World):
    make: Callable[..., Any]
    observation_space: Any
    action_space: Any
    _key: str = field(default_factory=secrets.token_hex)

    samples = (16, 100, 100)

    def __post_init__(self) -> None:
        """Its action space stands in for `bounds`, and may be infinite."""

    def engine_for(self, net: Net, engine: str) -> str:
        def refuse() -> None:
            raise Uncompilable(f"{self.name} is a Gymnasium environment, which runs in Python")

        return choose_engine(engine, refuse, pays=False)

    def grain(self, total: int, workers: int) -> int:
        """On workers, few and wide chunks, since a chunk's episodes share each forward pass."""
        return min(_AT_ONCE, -(-total // workers)) if workers else super().grain(total, workers)

    def observe(self, observations: Sequence[Any]) -> Array:
        """Raw observations as rows of inputs."""
        spaces, space = require("gymnasium", "gym").spaces, self.observation_space
        if not isinstance(space, spaces.Box):
            observations = [spaces.flatten(space, seen) for seen in observations]
        return np.array(observations, np.float64).reshape(len(observations), self.inputs)

    def actions(self, outputs: Array) -> Sequence[Any]:
        """Rows of outputs as actions. Where a bound is infinite, the output is not mapped."""
        space = self.action_space
        if hasattr(space, "n"):
            return list((outputs.argmax(axis=1) + int(space.start)).tolist())
        y = outputs.astype(np.float64).reshape(len(outputs), *space.shape)
        low, high = space.low.astype(np.float64), space.high.astype(np.float64)
        with np.errstate(all="ignore"):
            y = np.where(np.isfinite(high - low), onto_bounds(y, low, high), y)
        return list(np.clip(y, low, high).astype(space.dtype))

    def play(self, nets: Net, seeds: Sequence[int], engine: str, moments: bool) -> Outcome:
        jobs, spare = np.arange(len(nets) * len(seeds)), _spare_environments(self._key)
        records = []
        for group in np.array_split(jobs, -(-len(jobs) // _AT_ONCE)):
            envs = [self._take(spare) for _ in group]
            starts = [seeds[job % len(seeds)] for job in group]
            records.append(self._play(envs, nets[group // len(seeds)], starts, moments))
            spare += envs  # not after an error, which may have left them broken
        return Outcome.unpacked(np.concatenate(records).reshape(len(nets), len(seeds), -1))

    def _take(self, spare: list[Any]) -> Any:
        try:
            return spare.pop()
        except IndexError:
            return self.make()

    def _play(self, envs: list[Any], nets: Net, seeds: list[int], moments: bool) -> Array:
        """One episode in each environment, with one forward pass a step for all that are live."""
        records = np.zeros((len(envs), 2 + 2 * self.inputs * moments))
        record, live, memories = (
            records.copy(),
            np.arange(len(envs)),
            first_memories(nets, (len(envs), 1)),
        )
        raw = [env.reset(seed=int(seed))[0] for env, seed in zip(envs, seeds, strict=True)]
        for steps in range(1, self.steps + 1):
            seen = self.observe(raw)
            with np.errstate(all="ignore"):
                if moments:
                    means, squares = record[:, 2 : 2 + self.inputs], record[:, 2 + self.inputs :]
                    means[:], squares[:] = count_in(steps, means, squares, seen)
                y, memories, _ = propagate(nets, seen[:, None], memories)
            moves = zip(live, self.actions(y[:, 0]), np.isnan(y[:, 0].max(axis=1)), strict=True)
            results = [_BROKEN if broken else envs[n].step(action) for n, action, broken in moves]
            raw = [result[0] for result in results]
            record[:, 0] += [float(result[1]) for result in results]
            going = [not (r[2] or r[3]) and steps < self.steps for r in results]
            if not all(going):
                record[:, 1] = steps
                records[live], keep = record, np.flatnonzero(going)
                if not len(keep):
                    break
                record, live, nets, raw = (
                    record[keep],
                    live[keep],
                    nets[keep],
                    [raw[n] for n in keep],
                )
                memories = [None if memory is None else memory[keep] for memory in memories]
        return records


_BROKEN = (None, np.nan, True, False)  # in place of a step, for a net that outputs NaN


class _Spares(list[Any]):
    def __del__(self) -> None:
        for env in self:
            env.close()


@lru_cache(maxsize=4)
def _spare_environments(key: str) -> _Spares:
    """Kept by key and not on the task, which reaches a worker anew with every chunk."""
    return _Spares()


def from_gym(env: str | Callable[..., Any], *, steps: int | None = None, **options: Any) -> GymTask:
    """A task from a Gymnasium id, or from a function that makes the environment.

    Actions must be `Discrete` or a `Box` of floats; observations may be anything that flattens.
    Episodes end after `steps`: by default the environment's own limit, or else 1,000. `options`
    go to `gymnasium.make`, or to your function.
    """
    gym = require("gymnasium", "gym")
    if not isinstance(env, str) and not callable(env):
        raise TypeError(
            "from_gym needs many copies of an environment, so pass its id or a function that "
            f"makes one, such as lambda: gym.make(...), not a {type(env).__name__}."
        )
    make = partial(env, **options) if callable(env) else partial(gym.make, env, **options)
    if steps is not None and isinstance(env, str):
        make = partial(make, max_episode_steps=whole("steps", steps))
    try:
        sample = make()
    except gym.error.DependencyNotInstalled as error:
        raise ModuleNotFoundError(f"{env} needs more packages: {error}") from None
    except gym.error.Error as error:
        raise ValueError(f"Gymnasium cannot make {env!r}: {error}") from None
    with sample:
        name = sample.spec.id if sample.spec else type(sample.unwrapped).__name__
        observations, actions = sample.observation_space, sample.action_space
        continuous = isinstance(actions, gym.spaces.Box) and actions.dtype.kind == "f"
        if not continuous and not isinstance(actions, gym.spaces.Discrete):
            raise ValueError(
                f"{name}'s actions must be Discrete or a Box of floats, but are {actions}. "
                "Convert them with a gymnasium.ActionWrapper."
            )
        if not observations.is_np_flattenable:
            raise ValueError(
                f"{name}'s observations must flatten to a fixed size, but are {observations}. "
                "Convert them with a gymnasium.ObservationWrapper."
            )
        if steps is None and sample.has_wrapper_attr("_max_episode_steps"):
            steps = sample.get_wrapper_attr("_max_episode_steps")
        sizes = gym.spaces.flatdim(observations), gym.spaces.flatdim(actions)
        target = sample.spec.reward_threshold if sample.spec else None
    steps = DEFAULT_STEPS if steps is None else whole("steps", steps)
    return GymTask(
        name=name,
        inputs=sizes[0],
        outputs=sizes[1],
        target=target,
        steps=steps,
        make=make,
        observation_space=observations,
        action_space=actions,
    )
