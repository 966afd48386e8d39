"""Gymnasium environments as tasks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from atomlab.extras import require
from atomlab.gym.environments import Environments, forgets, own_limit
from atomlab.gym.spaces import actions_for
from atomlab.gym.task import GymTask
from quarks.checks import whole

DEFAULT_STEPS = 1000  # for an environment that sets no limit of its own


def from_gym(
    env: str | Callable[..., Any],
    *,
    steps: int | None = None,
    reuse: bool = False,
    draw: Callable[[Any, Any], object] | None = None,
    input_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
    **options: Any,
) -> GymTask:
    """A task from a Gymnasium id, or from a function that makes the environment.

    Actions must be `Discrete`, `MultiDiscrete`, `MultiBinary` or a `Box` of floats; observations
    may be anything that flattens. Episodes end after `steps`: by default the environment's own
    limit, or else 1,000. `options` go to `gymnasium.make`, or to your function.

    Each episode gets a new environment, unless its `reset` is known to leave nothing behind. Say
    so with `reuse` for one of your own that is slow to make. `draw` and the names are as for a
    `Task`, with the observation as the frame.
    """
    gym = require("gymnasium", "gym")
    if not isinstance(env, str) and not callable(env):
        raise TypeError(
            "from_gym needs many copies of an environment, so pass its id or a function that "
            f"makes one, such as lambda: gym.make(...), not a {type(env).__name__}."
        )
    make = partial(env, **options) if callable(env) else partial(gym.make, env, **options)
    if steps is not None:
        whole("steps", steps)
    try:
        sample = make()
    except gym.error.DependencyNotInstalled as error:
        raise ModuleNotFoundError(f"{env} needs more packages: {error}") from None
    except gym.error.Error as error:
        raise ValueError(f"Gymnasium cannot make {env!r}: {error}") from None
    with sample:
        spec, observations = sample.spec, sample.observation_space
        name = spec.id if spec else type(sample.unwrapped).__name__
        actions = actions_for(sample.action_space, name)
        if not observations.is_np_flattenable:
            raise ValueError(
                f"{name}'s observations must flatten to a fixed size, but are {observations}. "
                "Convert them with a gymnasium.ObservationWrapper."
            )
        registered = gym.registry.get(name) if spec else None
        if isinstance(env, str):  # with no look-up and no checker, since many are made
            make = partial(gym.make, registered or env, **{"disable_env_checker": True} | options)
        return GymTask(
            name=name,
            inputs=gym.spaces.flatdim(observations),
            outputs=gym.spaces.flatdim(actions.space),
            steps=steps or own_limit(sample) or DEFAULT_STEPS,
            bounds=actions.bounds,
            target=spec.reward_threshold if spec else None,
            draw=draw,
            input_names=input_names,
            action_names=action_names,
            environments=Environments(make, steps, bool(reuse) or forgets(sample), registered),
            observation_space=observations,
            actions=actions,
            fps=sample.metadata.get("render_fps"),
        )


__all__ = ["GymTask", "from_gym"]
