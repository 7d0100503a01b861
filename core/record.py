"""What a flown trial leaves behind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Outcome = Literal["landed", "diverted", "missed", "crashed", "timeout", "error"]


@dataclass(frozen=True)
class TrialRecord:
    result: dict[str, Any]
    """The columns of trials.csv from `outcome` to `cpu_s`. None is "not measured"."""
    details: dict[str, Any]
    """Plain JSON: the touchdown point, each stage's time, events."""
    steps: dict[str, Sequence[Any]]
    """The columns of steps.csv, with a row for each frame."""
    files: dict[str, bytes]
    """By name: mavlink.tlog, percepts.jsonl, and the autopilot's own logs."""
