"""A run's figures, with their intervals. summary.json, the page and the terminal all show these."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from heapq import nlargest
from itertools import chain, islice, zip_longest
from statistics import median
from typing import Any, get_args

from ..core.metrics.statistics import Estimate, quantile, wilson
from ..core.record import Outcome
from .runs import Group, Run
from .scores import SCORES, TOUCHDOWN_ERROR, Score
from .store import StoredTrial

OUTCOMES: tuple[str, ...] = get_args(Outcome)
SEVERITY = ("landed", "diverted", "timeout", "missed", "crashed", "error")
UNNOTICED_S = 0.002  # one physics step: a shorter delay could change nothing


@dataclass(frozen=True)
class GroupSummary:
    group: Group

    @property
    def outcomes(self) -> dict[str, int]:
        counts = Counter(trial.outcome for trial in self.group.trials)
        return {outcome: counts[outcome] for outcome in OUTCOMES}

    @property
    def success(self) -> Estimate:
        """A trial that ended in `error` counts as a failure."""
        successes, trials = self.group.successes, len(self.group.trials)
        return Estimate(successes / trials, *wilson(successes, trials))

    def median(self, score: Score) -> Estimate | None:
        return quantile(self.group.measured(score.column), 0.5)

    def worst(self, score: Score) -> float | None:
        worst_of = min if score.higher_is_better else max
        return worst_of(self.group.measured(score.column), default=None)

    @property
    def touchdown_error_p95(self) -> Estimate | None:
        return quantile(self.group.measured(TOUCHDOWN_ERROR.column), 0.95)

    def as_json(self) -> dict[str, Any]:
        group, success = self.group, self.success
        scores = {
            score.column: {
                "trials": len(group.measured(score.column)),
                "median": middle._asdict() if (middle := self.median(score)) else None,
                "worst": self.worst(score),
            }
            for score in SCORES
        }
        p95 = self.touchdown_error_p95
        scores[TOUCHDOWN_ERROR.column]["p95"] = p95._asdict() if p95 else None
        return {
            "scenario": group.scenario,
            "swept": group.swept,
            "trials": len(group.trials),
            "goal": group.goal,
            "successes": group.successes,
            "success_rate": success._asdict(),
            "outcomes": self.outcomes,
            "oracle": is_oracle(group),
            "scores": scores,
        }


@dataclass(frozen=True)
class Timing:
    name: str
    call_s: float
    """The median over trials of the mean CPU time of one call, which leaves out compiling."""
    trial_s: float
    compute_s: float | None = None
    """What a plug-in declared."""

    @property
    def too_slow(self) -> bool:
        return self.compute_s is not None and self.call_s > max(self.compute_s, UNNOTICED_S)


def summary_json(run: Run) -> dict[str, Any]:
    return {
        "trials": len(run.trials),
        "cautions": cautions(run),
        "groups": [GroupSummary(group).as_json() for group in run.groups],
        "stages": [vars(timing) for timing in stage_timings(run)],
        "plugins": [vars(timing) | {"too_slow": timing.too_slow} for timing in plugin_timings(run)],
    }


def is_oracle(group: Group) -> bool:
    return group.settings["perception"].get("name") == "oracle"


def cautions(run: Run) -> list[str]:
    """Whatever a reader must know before trusting the figures."""
    found = []
    planned = (run.manifest["trials_each"] or 0) * len(run.manifest["cells"])
    if (stored := len(run.trials)) < planned:
        found.append(f"This run is unfinished: it holds {stored} of its {planned} trials.")
    if any(map(is_oracle, run.groups)):
        found.append("perception=oracle gives the controller the truth, not what cameras see.")
    for plugin in plugin_timings(run):
        if plugin.too_slow:
            found.append(
                f"{plugin.name} is slower than it declares: {plugin.call_s * 1e3:.1f} ms a call"
                f" against compute_s={plugin.compute_s:g}. It was flown as if it were that quick."
            )
    return found


def stage_timings(run: Run) -> list[Timing]:
    measured = defaultdict(list)
    for trial in run.trials:
        for name, timing in trial.details.get("stages", {}).items():
            measured[name].append(timing)
    return [_timing(name, measured[name]) for name in sorted(measured)]


def plugin_timings(run: Run) -> list[Timing]:
    measured = defaultdict(list)
    for trial in run.trials:
        for timing in trial.details.get("plugins", ()):
            measured[timing["target"], timing["compute_s"]].append(timing)
    return [_timing(name, timings, declared) for (name, declared), timings in measured.items()]


def _timing(name: str, timings: list[dict[str, Any]], compute_s: float | None = None) -> Timing:
    call_s = median(timing["seconds"] / max(timing["calls"], 1) for timing in timings)
    return Timing(name, call_s, median(timing["seconds"] for timing in timings), compute_s)


def failures_by_cause(run: Run) -> list[list[StoredTrial]]:
    """Commonest first. Reasons that differ only in numbers are one cause, as are diversions."""
    causes = defaultdict(list)
    for group in run.groups:
        for trial in group.trials:
            if trial.outcome != group.goal:
                wording = re.sub(r"[\d.]+", "", trial.result["reason"] or "")
                causes[trial.outcome, "" if trial.outcome == "diverted" else wording].append(trial)
    return sorted(causes.values(), key=len, reverse=True)


def worst_trials(run: Run, count: int) -> list[StoredTrial]:
    """One failure of each cause, then more failures, then the least accurate successes."""
    causes = sorted(failures_by_cause(run), key=lambda cause: -SEVERITY.index(cause[0].outcome))
    failures = (trial for row in zip_longest(*causes) for trial in row if trial)
    successes = (t for group in run.groups for t in group.trials if t.outcome == group.goal)

    def badness(trial: StoredTrial) -> tuple[float, float]:
        result = trial.result
        return result["touchdown_error_m"] or 0.0, result["touchdown_speed_mps"] or 0.0

    worst = islice(chain(failures, nlargest(count, successes, badness)), count)
    return sorted(worst, key=lambda trial: -SEVERITY.index(trial.outcome))
