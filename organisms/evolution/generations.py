"""Generation after generation: ask, score, tell, and let the best challenge the champion."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from organisms.engine import Uncompilable
from organisms.evolution.champions import Champion, better, challenge, clears, confirm, scores_of
from organisms.evolution.run import Plan, Run
from organisms.evolution.scores import best_first, checked_scores
from organisms.evolution.scoring import Scorer, mean
from organisms.network import Net
from organisms.worlds.moments import Moments, with_scaling
from quarks import Array, derive, split

Refine = Callable[[Net, int], Net]

_TRIAL_PAUSE = 10  # a failed confirmation is followed by this many times its cost in search


@dataclass(frozen=True)
class Arena:
    """The user's functions. Without a judge of its own, `judge` is `fitness` itself."""

    fitness: Scorer
    judge: Scorer
    refine: Refine | None

    def counted(self, run: Run) -> Run:
        """The run, charged with all the calls since the last time."""
        evaluations, failures = run.evaluations, run.failures
        for scorer in (self.fitness, self.judge):
            evaluations, failures = evaluations + scorer.evaluations, failures + scorer.failures
            scorer.evaluations = scorer.failures = 0
        return replace(run, evaluations=evaluations, failures=failures)


def generations(run: Run, arena: Arena) -> Iterator[Run]:
    run, asked = look_ahead(run, arena)
    while run.stop is None:
        run = _generation(run, arena, *asked)
        del asked  # or two generations of weights would be held at once
        run, asked = look_ahead(run, arena)
        yield run


def look_ahead(run: Run, arena: Arena) -> tuple[Run, Any]:
    """Ask for the next generation; or stop the run, and audit and test its champion."""
    plan, stop = run.plan, run.stop
    if stop is None and plan.patience and run.generation - run.improved >= plan.patience:
        stop = "patience"
    if stop is None and plan.generations and run.generation >= plan.generations:
        stop = "generations"
    if stop is None:
        asked = plan.strategy.ask(run.state)
        if _affords(run, len(asked[0]) + 2 * len(run.seeds)):
            return run, asked
    if _falls_back(run, arena):
        return look_ahead(_in_python(run, arena), arena)
    return replace(run, stop=stop or "evaluations", test_score=_test(run, arena.judge)), None


def within(plan: Plan, weights: Array) -> Array:
    return weights if plan.bounds is None else np.clip(weights, *plan.bounds).astype(weights.dtype)


def _generation(run: Run, arena: Arena, candidates: Array, state: Any) -> Run:
    plan, seed = run.plan, derive(run.plan.seed, "generation", run.generation)
    nets = _offspring(run, candidates, arena.refine, seed)
    outcome = arena.fitness.play(nets, [seed])
    scores = checked_scores(outcome.score[:, 0])
    state = plan.strategy.tell(state, nets.weights, scores)

    top = best_first(scores)[0]
    best = Net(run.anatomy, nets.weights[top].copy())
    guess = Net(run.anatomy, within(plan, np.array(plan.strategy.best(state), best.weights.dtype)))
    if arena.judge is arena.fitness and arena.fitness.fitness.deterministic:
        champion = better(run.champion, Champion(best, scores[[top]]))
    else:
        champion = challenge(run.champion, best, arena.judge, run.seeds)
    if guess != best:
        champion = challenge(champion, guess, arena.judge, run.seeds)

    generation = run.generation + 1
    improved = run.improved if champion.score <= run.score else generation
    run = replace(run, champion=champion, generation=generation, state=state, improved=improved)
    if arena.fitness.fitness.normalize:
        seen = [outcome.moments.packed()[:, 0], *([] if run.tally is None else [run.tally])]
        moments = Moments.unpacked(np.vstack(seen)).pooled()
        run = replace(run, tally=moments.packed(), anatomy=with_scaling(run.anatomy, moments))
    run = _try_target(arena.counted(run), arena, seed)
    row = {"best": scores[top], "mean": mean(scores[~np.isnan(scores)]), "score": champion.score}
    return replace(run, log=run.log.add(generation=generation, evaluations=run.evaluations, **row))


def _offspring(run: Run, candidates: Array, refine: Refine | None, seed: int) -> Net:
    like = run.net.weights
    if np.ndim(candidates) != 2 or np.shape(candidates)[1] != len(like):
        raise ValueError(f"ask must return (P, {len(like)}), but gave {np.shape(candidates)}.")
    nets = Net(run.anatomy, within(run.plan, np.asarray(candidates, like.dtype)))
    if refine is None:
        return nets
    refined = refine(nets, derive(seed, "refine"))
    if not isinstance(refined, Net) or refined.weights.shape != nets.weights.shape:
        raise ValueError(f"refine must return the {len(nets)} nets it was given: {refined!r}.")
    return Net(run.anatomy, within(run.plan, refined.weights.astype(like.dtype, copy=False)))


def _try_target(run: Run, arena: Arena, seed: int) -> Run:
    target, judge = run.plan.target, arena.judge
    trials = judge.fitness.samples()[2]
    if target is None or not clears(run.champion.scores, target, trials):
        return run
    if judge.fitness.deterministic:
        return replace(run, stop="target")
    if run.evaluations < run.next_trial or not _affords(run, trials):
        return run
    stop = "target" if confirm(run.net, judge, target, seed) else None
    pause = run.evaluations + _TRIAL_PAUSE * judge.evaluations
    return arena.counted(replace(run, stop=stop, next_trial=pause))


def _affords(run: Run, cost: int) -> bool:
    return run.plan.evaluations is None or run.evaluations + cost <= run.plan.evaluations


def _falls_back(run: Run, arena: Arena) -> bool:
    """Audit the champion. Whichever scorer fails that plays on the NumPy engine from now on."""
    failed = False
    for scorer in [arena.fitness] + [arena.judge] * (arena.judge is not arena.fitness):
        try:
            if scorer.fitness.engine == "compiled":
                scorer.fitness.audit(run.net, run.seeds)
        except Uncompilable as error:
            if scorer.fitness.must_compile:
                vars(error).update(run=run)
                raise
            message = f"The champion is scored again without the compiled engine: {error}"
            warnings.warn(message, stacklevel=2)
            scorer.fitness, failed = replace(scorer.fitness, engine="numpy"), True
    return failed


def _in_python(run: Run, arena: Arena) -> Run:
    """The champion judged afresh. If it misses the target after all, the search goes on."""
    judge, target = replace(arena.judge), run.plan.target
    champion = Champion(run.net, scores_of(run.net, judge, run.seeds))
    claimed = run.stop == "target" and target is not None
    solved = claimed and confirm(run.net, judge, target or 0.0, derive(run.plan.seed, "audit"))
    return replace(run, champion=champion, engine="numpy", stop="target" if solved else None)


def _test(run: Run, judge: Scorer) -> float:
    if judge.fitness.deterministic:
        return run.score
    seeds = split(derive(run.plan.seed, "test"), judge.fitness.samples()[1])
    return float(mean(scores_of(run.net, replace(judge), seeds)))
