"""A stored run, with its trials grouped by scenario and swept values."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .differences import as_text
from .sheets import rows_csv
from .store import RESULT_COLUMNS, RunFolder, StoredTrial


@dataclass(frozen=True)
class Group:
    scenario: str
    swept: dict[str, Any]
    settings: dict[str, Any]
    trials: list[StoredTrial] = field(default_factory=list)

    @property
    def label(self) -> str:
        return " ".join([self.scenario, *(f"{k}={as_text(v)}" for k, v in self.swept.items())])

    @property
    def goal(self) -> str:
        return goal_of(self.settings)

    @property
    def successes(self) -> int:
        return sum(trial.outcome == self.goal for trial in self.trials)

    def score(self, trial: StoredTrial, column: str) -> float | None:
        """Giving the vehicle up early must not pass for landing on it quickly."""
        failed = column == "time_to_land_s" and trial.outcome != self.goal
        return None if failed else trial.result.get(column)

    def measured(self, column: str) -> list[float]:
        values = (self.score(trial, column) for trial in self.trials)
        return [value for value in values if value is not None]


@dataclass(frozen=True)
class Run:
    folder: RunFolder
    manifest: dict[str, Any]
    groups: list[Group]
    """In the sweep's order, each with at least one trial."""

    @classmethod
    def read(cls, path: Path) -> "Run":
        folder = RunFolder(path)
        return cls.of(folder, folder.manifest(), folder.read_all())

    @classmethod
    def of(
        cls, folder: RunFolder, manifest: dict[str, Any], trials: Iterable[StoredTrial]
    ) -> "Run":
        cells = manifest["cells"]
        groups = {
            cell_key(cell["scenario"], cell["swept"]): Group(
                cell["scenario"], cell["swept"], cell["settings"]
            )
            for cell in cells
        }
        for trial in sorted(trials, key=lambda trial: trial.seed):
            key = cell_key(trial.scenario, trial.swept)
            if key not in groups:  # `limits` chooses its values as it goes
                groups[key] = Group(trial.scenario, trial.swept, cells[0]["settings"])
            groups[key].trials.append(trial)
        flown = [group for group in groups.values() if group.trials]
        if search := manifest.get("limits"):
            flown.sort(key=lambda group: group.swept[search["key"]])
        return cls(folder, manifest, flown)

    @property
    def trials(self) -> list[StoredTrial]:
        return [trial for group in self.groups for trial in group.trials]

    @property
    def swept_keys(self) -> list[str]:
        return list(dict.fromkeys(key for group in self.groups for key in group.swept))

    @property
    def columns(self) -> list[str]:
        return ["trial", "scenario", "seed", *self.swept_keys, *RESULT_COLUMNS]

    def table(self) -> str:
        """trials.csv."""
        return rows_csv(self.columns, (trial.row for trial in self.trials))


def cell_key(scenario: str, swept: Mapping[str, Any]) -> str:
    return json.dumps([scenario, swept], sort_keys=True)


def goal_of(settings: Mapping[str, Any]) -> str:
    """The outcome that counts as a success."""
    return "landed" if settings["pad"]["present"] else "diverted"
