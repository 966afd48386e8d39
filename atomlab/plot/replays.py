"""One episode, kept step by step so that it can be drawn."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from atomlab.gym import GymTask
from organisms import Net, Task, act
from quarks import Array, generator


@dataclass
class Replay:
    """Each list has an entry for the start and one for every step, but `actions` has no last."""

    seen: list[Array]
    states: list[Array] = field(default_factory=list)  # of a Task
    actions: list[Any] = field(default_factory=list)
    returns: list[float] = field(default_factory=lambda: [0.0])
    photos: dict[int, Array] = field(default_factory=dict)  # by step, from an environment
    over: bool = False
    tick: float = 0.05  # seconds that a step takes on screen

    @property
    def steps(self) -> int:
        return len(self.actions)

    def add(self, action: Any, seen: Array, reward: float, over: bool) -> None:
        self.actions.append(action)
        self.seen.append(seen)
        self.returns.append(self.returns[-1] + reward)
        self.over = over


def replay_task(net: Net, task: Task, seed: int, steps: int) -> Replay:
    """The episode that `rollout` scores for this seed."""
    state = _row(task.start(generator(seed, "start")))
    replay, memory = Replay([_row(task.observe(tuple(state[:, None])))], [state]), None
    while not replay.over and replay.steps < steps:
        y, memory = act(net, replay.seen[-1], memory)
        outputs = list(y[:, None].astype(np.float64))
        moved, reward, done = task.advance(list(state[:, None]), outputs)
        replay.states.append(state := _row(moved))
        seen = _row(task.observe(tuple(state[:, None])))
        replay.add(np.ravel(task.action(outputs)), seen, _row([reward])[0], bool(np.any(done)))
    return replay


def replay_gym(net: Net, task: GymTask, seed: int, steps: int, frames: int) -> Replay:
    """The same, with at most `frames` photos if the environment renders."""
    with _filmable(task.make) as env:
        replay, memory, stride = Replay([task.observe([env.reset(seed=seed)[0]])[0]]), None, 1
        replay.tick = 1 / (env.metadata.get("render_fps") or 20)
        if frames and env.render_mode == "rgb_array":
            replay.photos = _first_photo(env, task.name)
        while not replay.over and replay.steps < steps:
            y, memory = act(net, replay.seen[-1], memory)
            if np.isnan(y).any():
                replay.add(None, replay.seen[-1], np.nan, over=True)
            else:
                (action,) = task.actions(y[None])
                seen, reward, terminated, truncated, _ = env.step(action)
                replay.add(action, task.observe([seen])[0], float(reward), terminated or truncated)
            if len(replay.photos) >= max(frames, 1):  # nobody knows how long the episode will last
                stride *= 2
                replay.photos = {t: p for t, p in replay.photos.items() if t % stride == 0}
            last = replay.over or replay.steps == steps
            if replay.photos and (last or replay.steps % stride == 0):
                replay.photos[replay.steps] = np.array(env.render())
    return replay


def _first_photo(env: Any, name: str) -> dict[int, Array]:
    try:
        return {0: np.array(env.render())}
    except Exception as error:  # each renderer has errors of its own
        message = f"{name} cannot render, so the GIF shows its observations: {error}"
        warnings.warn(message, stacklevel=4)
        return {}


def _filmable(make: Callable[..., Any]) -> Any:
    """An environment that renders to arrays, if `make` can be asked for one."""
    with make() as env:
        renders = "rgb_array" in env.metadata.get("render_modes", ())
    try:
        return make(render_mode="rgb_array") if renders else make()
    except TypeError:  # the user's own function, which takes no such argument
        return make()


def _row(numbers: Any) -> Array:
    return np.array([np.asarray(x).item() for x in numbers], np.float64)
