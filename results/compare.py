"""Two runs, seed by seed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..core.errors import InputError
from ..core.metrics.statistics import (
    ALPHA,
    Estimate,
    paired_rate_difference,
    quantile,
    sign_test,
)
from .differences import Difference, differences
from .runs import Group, Run, cell_key
from .scores import SCORES, SUCCESS, Score
from .store import StoredTrial

Verdict = Literal["better", "worse", "too few trials to tell", "same value on every seed"]
FINGERPRINTS = ("versions", "plugins", "files", "weights", "code")


@dataclass(frozen=True)
class Change:
    score: Score
    seeds: int
    first: float
    second: float
    difference: Estimate
    """Second minus first: of the rates, or the median of the seeds' differences."""
    better: int
    worse: int
    p_value: float

    @property
    def verdict(self) -> Verdict:
        if self.p_value < ALPHA:
            return "better" if self.better > self.worse else "worse"
        unchanged = self.score is not SUCCESS and not (self.better or self.worse)
        return "same value on every seed" if unchanged else "too few trials to tell"


@dataclass(frozen=True)
class Pairing:
    first: Group
    second: Group
    pairs: list[tuple[StoredTrial, StoredTrial]]
    changes: list[Change]

    @property
    def label(self) -> str:
        return " against ".join(dict.fromkeys([self.first.label, self.second.label]))

    def by_seed(self, score: Score) -> dict[int, tuple[float, float]]:
        """Of the seeds on which both runs measured it."""
        values = (
            (a.seed, self.first.score(a, score.column), self.second.score(b, score.column))
            for a, b in self.pairs
        )
        return {seed: (a, b) for seed, a, b in values if a is not None and b is not None}

    @property
    def changed_outcomes(self) -> list[tuple[StoredTrial, StoredTrial]]:
        return [(a, b) for a, b in self.pairs if a.outcome != b.outcome]

    @property
    def unpaired(self) -> int:
        return len(self.first.trials) + len(self.second.trials) - 2 * len(self.pairs)


@dataclass(frozen=True)
class Comparison:
    first: Run
    second: Run
    pairings: list[Pairing]

    @property
    def differences(self) -> list[Difference]:
        """Every setting, version and fingerprint that differs."""
        found = []
        for pairing in self.pairings:
            sides = (pairing.first, pairing.second)
            found += differences(*({"scenario": side.scenario} | side.settings for side in sides))
        runs = (self.first, self.second)
        found += differences(*({key: run.manifest[key] for key in FINGERPRINTS} for run in runs))
        return [change for change in dict.fromkeys(found) if change.key not in FINGERPRINTS]

    @property
    def left_out(self) -> list[str]:
        """Groups with no partner in the other run."""
        paired = {id(side) for pairing in self.pairings for side in (pairing.first, pairing.second)}
        groups = self.first.groups + self.second.groups
        return [group.label for group in groups if id(group) not in paired]


def compare(first: Run, second: Run) -> Comparison:
    pairings = [_pairing(*groups) for groups in _partners(first, second)]
    if not (pairings := [pairing for pairing in pairings if pairing]):
        raise InputError(
            f"{first.folder.path} and {second.folder.path} share no seed under the same scenario or"
            " swept values, so there is nothing to pair"
        )
    return Comparison(first, second, pairings)


def _partners(first: Run, second: Run) -> list[tuple[Group, Group]]:
    """Paired by scenario and swept values, or failing that by whichever of the two is enough."""
    keys: list[Callable[[Group], str]] = [
        lambda group: cell_key(group.scenario, group.swept),
        lambda group: cell_key("", group.swept),
        lambda group: group.scenario,
        lambda _: "",
    ]
    for key in keys:
        a, b = ({key(group): group for group in run.groups} for run in (first, second))
        if len(a) == len(first.groups) and len(b) == len(second.groups) and a.keys() & b.keys():
            return [(a[name], b[name]) for name in a if name in b]
    return []


def _pairing(first: Group, second: Group) -> Pairing | None:
    by_seed = {trial.seed: trial for trial in second.trials}
    pairs = [(trial, by_seed[trial.seed]) for trial in first.trials if trial.seed in by_seed]
    if not pairs:
        return None
    before = [a.outcome == first.goal for a, _ in pairs]
    after = [b.outcome == second.goal for _, b in pairs]
    gained = sum(b and not a for a, b in zip(before, after, strict=True))
    lost = sum(a and not b for a, b in zip(before, after, strict=True))
    first_rate, second_rate = (sum(side) / len(pairs) for side in (before, after))
    difference = paired_rate_difference(before, after)
    success = Change(
        SUCCESS,
        len(pairs),
        first_rate,
        second_rate,
        difference,
        gained,
        lost,
        sign_test(gained, lost),
    )
    pairing = Pairing(first, second, pairs, [success])
    pairing.changes.extend(filter(None, (_change(score, pairing) for score in SCORES)))
    return pairing


def _change(score: Score, pairing: Pairing) -> Change | None:
    both = pairing.by_seed(score).values()
    steps = [0.0 if a == b else b - a for a, b in both]  # infinity may meet infinity
    first, second, difference = (
        quantile(side, 0.5) for side in ([a for a, _ in both], [b for _, b in both], steps)
    )
    if not (first and second and difference):
        return None
    ups, downs = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    better, worse = (ups, downs) if score.higher_is_better else (downs, ups)
    return Change(
        score,
        len(both),
        first.value,
        second.value,
        difference,
        better,
        worse,
        sign_test(ups, downs),
    )
