"""Perception against range. Each trial stores a small tally, and reports pool the tallies."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.metrics.statistics import Estimate, quantile
from .store import StoredTrial

EDGES_M = tuple(round(0.125 * 2 ** (step / 2), 3) for step in range(23))  # to 256 m


def tally_by_range(steps: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    range_m, error_m, detected = (
        np.array(steps[column], float)
        for column in ("range_m", "pose_error_m", "platform_detected")
    )
    tally = []
    for near_m, far_m in itertools.pairwise(EDGES_M):
        inside = (near_m <= range_m) & (range_m < far_m)
        errors, hits = error_m[inside & ~np.isnan(error_m)], detected[inside & ~np.isnan(detected)]
        if len(errors) or len(hits):
            median_m = float(np.median(errors)) if len(errors) else math.inf
            tally.append(
                {
                    "range_m": round(math.sqrt(near_m * far_m), 3),
                    "in_view": len(errors),
                    "posed": int(np.isfinite(errors).sum()),
                    "pose_error_m": round(median_m, 6) if math.isfinite(median_m) else None,
                    "shown": len(hits),
                    "detected": int(hits.sum()),
                }
            )
    return tally


@dataclass(frozen=True)
class AtRange:
    range_m: float
    pose_error_m: Estimate | None
    """The median over trials of each trial's median. A missing pose is an infinite error."""
    pose_availability: float | None
    detection_recall: float | None


def pool_by_range(trials: Iterable[StoredTrial]) -> list[AtRange]:
    tallies: dict[float, list[dict[str, Any]]] = defaultdict(list)
    for trial in trials:
        for tally in trial.details.get("by_range", ()):
            tallies[tally["range_m"]].append(tally)
    return [_pooled(range_m, tallies[range_m]) for range_m in sorted(tallies)]


def _pooled(range_m: float, tallies: list[dict[str, Any]]) -> AtRange:
    in_view, posed, shown, detected = (
        sum(tally[count] for tally in tallies)
        for count in ("in_view", "posed", "shown", "detected")
    )
    medians = (tally["pose_error_m"] for tally in tallies if tally["in_view"])
    return AtRange(
        range_m,
        quantile((math.inf if median is None else median for median in medians), 0.5),
        posed / in_view if in_view else None,
        detected / shown if shown else None,
    )
