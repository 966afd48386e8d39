"""No lucky champions: nets compete on seeds kept for that, and fresh seeds confirm a target."""

import math
from dataclasses import dataclass

import numpy as np

from organisms.evolution.scoring import Scorer, mean
from organisms.network import Net, as_population
from quarks import Array, derive, split


@dataclass(frozen=True, eq=False)
class Champion:
    net: Net
    scores: Array  # on each of the kept seeds

    @property
    def score(self) -> float:
        return float(mean(self.scores))


def scores_of(net: Net, judge: Scorer, seeds: list[int]) -> Array:
    return np.asarray(judge.scores(as_population(net), seeds)[0])


def challenge(champion: Champion, net: Net, judge: Scorer, seeds: list[int]) -> Champion:
    """The better of the two. A net that is clearly behind after a quarter of the seeds is out."""
    if net == champion.net:
        return champion
    early = max(1, len(seeds) // 4)
    scores = scores_of(net, judge, seeds[:early])
    if early < len(seeds):
        with np.errstate(all="ignore"):
            lead = scores - champion.scores[:early]
            behind = lead.mean() + 2 * lead.std(ddof=1) / math.sqrt(early) < 0
        if np.isnan(scores).any() or (behind and not math.isnan(champion.score)):
            return champion
        scores = np.append(scores, scores_of(net, judge, seeds[early:]))
    return better(champion, Champion(net, scores))


def better(champion: Champion, rival: Champion) -> Champion:
    """A tie goes to the rival, who has been through more selection."""
    return champion if math.isnan(rival.score) or rival.score < champion.score else rival


def clears(scores: Array, target: float, trials: int) -> bool:
    """Whether the mean beats the target by three standard errors.

    The error is that of `trials` scores against another 100, the usual test of "solved".
    """
    with np.errstate(all="ignore"):
        spread = 0 if (scores == scores[0]).all() else scores.std(ddof=1)
        return bool(mean(scores) - 3 * spread * math.sqrt(1 / trials + 1 / 100) >= target)


def confirm(net: Net, judge: Scorer, target: float, seed: int) -> bool:
    """Try the net on fresh seeds. If the first of them miss the target, the rest are spared."""
    early, _, trials = (1, 1, 1) if judge.fitness.deterministic else judge.fitness.samples()
    seeds = split(derive(seed, "confirm"), trials)
    scores = scores_of(net, judge, seeds[:early])
    if not mean(scores) >= target:
        return False
    if early < trials:
        scores = np.append(scores, scores_of(net, judge, seeds[early:]))
    return clears(scores, target, trials)
