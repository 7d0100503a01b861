"""The value of one setting at which the success rate crosses a chosen level."""

import dataclasses
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..core.errors import InputError
from ..core.metrics.crossing import PLACES, CrossingSearch
from ..results.differences import leaves
from ..results.limit import Limit, publish_limit, withdraw_limit
from ..results.runs import goal_of
from .compose import Composer, Experiment
from .overrides import Assignment
from .progress import Progress
from .sweep import open_run, task_of

DEFAULT_CAP = 100
NARROW_ENOUGH = 0.02  # of the range


def find_limit(
    key: str,
    low: float,
    high: float,
    overrides: Sequence[str] = (),
    *,
    rate: float = 0.9,
    batch: int = 4,
    config_dir: str | Path | None = None,
    progress: Progress | None = None,
) -> Limit:
    """`trials` among the overrides caps the search; trial i uses seed + i.

    Values are chosen `batch` at a time from earlier outcomes alone, so a resumed search retraces
    its steps through the stored trials, whatever `jobs` is.
    """
    _check_request(key, low, high, rate, batch)
    low, high = sorted(map(float, (low, high)))
    composer = Composer(config_dir, DEFAULT_CAP)
    base = composer.experiment(overrides, multirun=False)
    if base.run.require:
        raise InputError("require: it does not apply to limits; use --rate")
    current = dict(leaves(base.cells[0].settings.model_dump())).get(key)
    if isinstance(current, bool | str) or key in type(base.run).model_fields:
        raise InputError(f"{key}: not a number that describes a trial")
    logarithmic = low > 0 and high >= 10 * low
    whole = type(current) is int and low.is_integer() and high.is_integer()

    def value_at(place: float) -> float:
        return low * (high / low) ** place if logarithmic else low + (high - low) * place

    @cache
    def at(place: int) -> Experiment:
        value = value_at(float(PLACES[place]))
        step = abs(value_at(PLACES[place] + PLACES[1]) - value)
        value = round(value, 0 if whole else 1 - math.floor(math.log10(step)))
        assignment = Assignment(key, (min(max(value, low), high),), swept=True)
        return composer.experiment([*overrides, assignment])

    ends = at(0).cells + at(len(PLACES) - 1).cells
    goal = goal_of(ends[0].settings.model_dump())
    request = {"key": key, "low": low, "high": high, "rate": rate, "batch": batch}
    search, seeds, flown = CrossingSearch(rate), base.seeds, 0
    with open_run(
        dataclasses.replace(base, cells=ends), progress or Progress(False), request
    ) as run:
        withdraw_limit(run.folder)
        # A lower cap than before must not put a weaker answer in place of the stored one.
        last_seed = max([seeds[-1], *(trial.seed for trial in run.so_far().trials)])
        seeds = range(seeds[0], last_seed + 1)
        errors = False
        while flown < len(seeds) and not errors and not _is_settled(search):
            places = search.next_places(batch)[: len(seeds) - flown]
            tasks = [task_of(at(p).cells[0], seeds[flown + i]) for i, p in enumerate(places)]
            trials = run.fly(tasks, total=len(seeds))
            flown += len(trials)
            # A software fault says nothing about the limit, so the search stops to have it fixed.
            if not (errors := any(trial.outcome == "error" for trial in trials)):
                for place, trial in zip(places, trials, strict=True):
                    search.observe(place, trial.outcome == goal)
        limit = Limit.of(run.so_far(), search, value_at, logarithmic)
        if not errors:
            publish_limit(limit)
    return limit


def _check_request(key: str, low: float, high: float, rate: float, batch: int) -> None:
    if not (math.isfinite(low) and math.isfinite(high)) or math.isclose(low, high):
        raise InputError(f"{key}: LOW and HIGH must be two different finite numbers")
    if not 0.05 <= rate <= 0.995:
        raise InputError(f"--rate: should be a share from 0.05 to 0.995, not {rate:g}")
    if not 1 <= batch <= 256:
        raise InputError(f"--batch: should be from 1 to 256, not {batch}")


def _is_settled(search: CrossingSearch) -> bool:
    crossing = search.crossing()
    if crossing.finding == "undecided":
        return False
    return crossing.place is None or crossing.place.high - crossing.place.low < NARROW_ENOUGH
