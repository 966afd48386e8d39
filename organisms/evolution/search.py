"""The doors to evolution: begin a run, or take one up again."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from organisms.evolution.champions import Champion, scores_of
from organisms.evolution.fitness import FitnessLike, as_fitness
from organisms.evolution.generations import Arena, Refine, generations, look_ahead, within
from organisms.evolution.run import Plan, Run
from organisms.evolution.scoring import Scorer
from organisms.evolution.strategies import Strategy, genetic
from organisms.network import Net, checked
from organisms.watching import Watch, finish, settings_for
from organisms.worlds.moments import with_scaling
from quarks import derive, split
from quarks.checks import whole

if TYPE_CHECKING:
    from concurrent.futures import Executor


def evolve(
    net: Net,
    fitness: FitnessLike,
    *,
    strategy: Strategy | None = None,
    generations: int | None = None,
    seed: int = 0,
    target: float | None = None,
    evaluations: int | None = None,
    patience: int | None = None,
    bounds: tuple[float, float] | None = None,
    judge: FitnessLike | None = None,
    refine: Refine | None = None,
    on_error: str = "raise",
    executor: Executor | None = None,
    watch: Watch[Run] = None,
) -> Run:
    """Search around `net` for weights that make `fitness(net, seed)` high.

    The strategy is `genetic()` unless given. The run stops after `generations` (100, unless
    `evaluations` caps it instead), once fresh seeds confirm `target`, or after `patience`
    generations without a better champion. All weights stay within `bounds`, `(low, high)`.
    A `judge` is a second fitness that alone picks the champion. `refine(nets, seed)` improves
    each generation before it is scored. With `on_error="worst"`, a failing call ranks last.
    """
    return finish(*_begin(**{k: v for k, v in locals().items() if k != "watch"}), watch)


def iter_evolve(net: Net, fitness: FitnessLike, **settings: Any) -> Iterator[Run]:
    """`evolve`, lazily: the run after each generation. It takes the same settings, but `watch`."""
    return _begin(net, fitness, **settings_for(evolve, settings))[1]


def resume_evolution(
    run: Run,
    fitness: FitnessLike,
    *,
    judge: FitnessLike | None = None,
    refine: Refine | None = None,
    engine: str | None = None,
    executor: Executor | None = None,
    watch: Watch[Run] = None,
    **changes: Any,
) -> Run:
    plan = _changed(run, changes)
    helpers = _helpers(judge, refine)
    if missing := set(run.helpers) - set(helpers):
        name = missing.pop()
        raise ValueError(f"This run had a {name}, and a run holds no code. Pass {name}= again.")
    scorer = as_fitness(fitness)
    if scorer.engine == "auto":  # the engines differ in their last bits
        scorer = replace(scorer, engine=engine or run.engine, must_compile=engine == "compiled")
    anatomy = with_scaling(run.anatomy) if scorer.normalize else run.anatomy
    start = Net(anatomy, run.net.weights)
    arena = _arena(start, scorer, judge, refine, plan, executor)
    fingerprint = arena.fitness.fitness.fingerprint()
    if run.fingerprint not in (None, fingerprint):
        warnings.warn("The data differs from what this run evolved on.", stacklevel=3)

    solved = run.stop == "target" and plan.target == run.plan.target
    run = replace(
        run,
        plan=plan,
        anatomy=anatomy,
        engine=arena.fitness.fitness.engine,
        helpers=helpers,
        fingerprint=fingerprint,
        stop="target" if solved else None,
        test_score=None,
    )
    run = look_ahead(_rejudged(run, arena), arena)[0]
    return finish(run, generations(run, arena), watch)


def _begin(
    net: Net, fitness: FitnessLike, *, judge: Any, refine: Any, executor: Any, **settings: Any
) -> tuple[Run, Iterator[Run]]:
    if checked(net, "evolve").is_population:
        raise ValueError(f"evolve starts from one net, but got {len(net)}. Pass nets[0].")
    if settings["generations"] is None and settings["evaluations"] is None:
        settings["generations"] = 100
    settings["strategy"] = settings["strategy"] or genetic()
    plan = Plan(**settings)
    anatomy = with_scaling(net.anatomy) if as_fitness(fitness).normalize else net.anatomy
    net = Net(anatomy, within(plan, net.weights))
    state = plan.strategy.init(net.weights, seed=derive(plan.seed, "strategy"))
    arena = _arena(net, fitness, judge, refine, plan, executor)
    seeds = _kept_seeds(plan, arena)
    if plan.evaluations is not None:
        least = len(plan.strategy.ask(state)[0]) + 3 * len(seeds)
        whole(
            "To pay for one generation and its champion checks, evaluations",
            plan.evaluations,
            least,
        )
    run = Run(
        champion=Champion(net, scores_of(net, arena.judge, seeds)),
        seeds=seeds,
        engine=arena.fitness.fitness.engine,
        plan=plan,
        state=state,
        anatomy=anatomy,
        helpers=_helpers(judge, refine),
        fingerprint=arena.fitness.fitness.fingerprint(),
    )
    run = arena.counted(run)
    return run, generations(run, arena)


def _arena(net: Net, fitness: Any, judge: Any, refine: Any, plan: Plan, executor: Any) -> Arena:
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be an Executor, as atomlab.workers(4), but got {executor}.")

    def scorer(function: FitnessLike) -> Scorer:
        return Scorer(as_fitness(function).fitted(net), executor, plan.on_error == "worst")

    players = scorer(fitness)
    arena = Arena(players, players if judge is None else scorer(judge), refine)
    if arena.judge.fitness.relative:
        raise ValueError(
            "Relative scores cannot compare champions of different generations. Pass judge=, "
            "a fitness that scores one net alone, such as its results against a fixed opponent."
        )
    return arena


def _helpers(judge: Any, refine: Any) -> list[str]:
    return [name for name, given in (("judge", judge), ("refine", refine)) if given is not None]


def _kept_seeds(plan: Plan, arena: Arena) -> list[int]:
    judge = arena.judge.fitness
    return split(derive(plan.seed, "kept"), 1 if judge.deterministic else judge.samples()[0])


def _changed(run: Run, changes: dict[str, Any]) -> Plan:
    allowed = [name for name in Plan.__dataclass_fields__ if name != "seed"]
    if unknown := set(changes) - set(allowed):
        raise TypeError(f"resume cannot change {unknown.pop()!r}, only {', '.join(allowed)}.")
    if (more := changes.pop("generations", None)) is not None:
        changes["generations"] = run.generation + whole("generations", more)
    old, new = run.plan.strategy, changes.get("strategy", run.plan.strategy)
    for before, after in ((old, new), [getattr(s, "optimizer", None) for s in (old, new)]):
        if type(before) is not type(after):
            raise ValueError(
                f"This run's state belongs to {before} and is of no use to {after}. "
                "Start a new run from run.net."
            )
    plan = replace(run.plan, **changes)
    if plan.generations is None and plan.evaluations is None:
        raise ValueError("With no cap on evaluations, say how many more generations= to run.")
    return plan


def _rejudged(run: Run, arena: Arena) -> Run:
    """Score the champion again. If that gives another score, the fitness has changed."""
    seeds, net = _kept_seeds(run.plan, arena), run.net
    net = Net(net.anatomy, within(run.plan, net.weights))
    scores = scores_of(net, judge := replace(arena.judge), seeds)
    same = (net, seeds) == (run.net, run.seeds)
    if same and np.allclose(scores, run.champion.scores, rtol=1e-5, atol=0, equal_nan=True):
        return run
    return replace(
        run,
        champion=Champion(net, scores),
        seeds=seeds,
        evaluations=run.evaluations + judge.evaluations,
        improved=run.generation,
        stop=None,
    )
