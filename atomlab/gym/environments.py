"""Making environments, lending them out and closing them."""

import secrets
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

from atomlab.extras import require

# Their reset leaves nothing of the last episode. Box2D's does: a world keeps its contacts' order.
_FORGETFUL = tuple(f"gymnasium.envs.{name}." for name in ("classic_control", "toy_text", "mujoco"))


@dataclass(frozen=True, eq=False)
class Environments:
    make: Callable[..., Any]
    steps: int | None  # the user's limit, which overrules a lower one of the environment's
    reuse: bool
    registered: Any  # the entry in Gymnasium's registry, which a worker may lack
    key: str = field(default_factory=secrets.token_hex)

    def __reduce__(self) -> tuple[Any, ...]:
        make, registered = self.make, _portable(self.registered)
        if isinstance(make, partial) and make.args and make.args[0] is self.registered:
            make = partial(make.func, registered, **make.keywords)
        return _arrive, (make, self.steps, self.reuse, registered, self.key)

    def new(self, **options: Any) -> Any:
        env = self.make(**options)
        for layer in _layers(env) if self.steps else ():
            if 0 < (vars(layer).get("_max_episode_steps") or 0) < (self.steps or 0):
                layer._max_episode_steps = sys.maxsize  # the episode loop ends it
        return env

    def filmable(self) -> Any:
        """A new one that renders to arrays, if `make` can be asked for that."""
        with self.new() as env:
            renders = "rgb_array" in env.metadata.get("render_modes", ())
        try:
            return self.new(render_mode="rgb_array") if renders else self.new()
        except TypeError:  # the user's own function, which takes no such argument
            return self.new()

    @contextmanager
    def lent(self, count: int) -> Iterator[list[Any]]:
        """After an error they are closed in any case, since it may have left them broken."""
        spares = _spares(self.key) if self.reuse else None
        with ExitStack() as closing:
            envs = []
            for _ in range(count):
                envs.append(self._take(spares.envs if spares else []))
                closing.callback(envs[-1].close)
            yield envs
            if spares:
                closing.pop_all()
                spares.envs += envs

    def _take(self, spare: list[Any]) -> Any:
        try:
            return spare.pop()
        except IndexError:
            return self.new()


def forgets(env: Any) -> bool:
    """Whether it is known that an episode does not depend on those played before it."""
    wrappers = require("gymnasium", "gym").wrappers
    harmless = wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker
    *outer, core = _layers(env)
    return type(core).__module__.startswith(_FORGETFUL) and all(type(w) in harmless for w in outer)


def own_limit(env: Any) -> int | None:
    limits = (vars(layer).get("_max_episode_steps") for layer in _layers(env))
    return next(filter(None, limits), None)


def _layers(env: Any) -> Iterator[Any]:
    """Its wrappers from the outside in, and then the environment itself."""
    yield env
    if isinstance(env, require("gymnasium", "gym").Wrapper):
        yield from _layers(env.env)


def _portable(spec: Any) -> Any:
    """A worker has another main module, so a class in ours must travel itself."""
    if spec is None or not str(spec.entry_point).startswith("__main__:"):
        return spec
    load = require("gymnasium", "gym").envs.registration.load_env_creator
    return replace(spec, entry_point=load(spec.entry_point))


def _arrive(*fields: Any) -> Environments:
    environments = Environments(*fields)
    if (spec := environments.registered) is not None:  # the user's function may name its id
        require("gymnasium", "gym").registry[spec.id] = spec
    return environments


class _Spares:
    """Closed when they drop out of the cache, or else when Python exits."""

    def __init__(self) -> None:
        self.envs: list[Any] = []
        weakref.finalize(self, _close, self.envs)


def _close(envs: list[Any]) -> None:
    for env in envs:
        env.close()


@lru_cache(maxsize=4)
def _spares(key: str) -> _Spares:
    """Kept by key and not on the task, which reaches a worker anew with every chunk."""
    return _Spares()
