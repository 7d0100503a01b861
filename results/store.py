"""The run folder. Whatever appears in it appears whole, and a finished trial is never replaced."""

import contextlib
import json
import math
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import is_unfinished, unfinished, write_through

FORMAT_VERSION = 1
RUN_FILE, TRIAL_FILE, STEPS_FILE = "run.json", "trial.json", "steps.csv"
TABLE_FILE, SUMMARY_FILE, REPORT_FILE = "trials.csv", "summary.json", "report.html"
RESULT_COLUMNS = (
    "outcome",
    "reason",
    "landed_on",
    "nearest_person_m",
    "touchdown_speed_mps",
    "time_to_land_s",
    "touchdown_error_m",
    "pose_availability",
    "pose_error_m",
    "attitude_error_deg",
    "detection_precision",
    "detection_recall",
    "slz_miou",
    "slz_false_safe",
    "sim_s",
    "cpu_s",
)

_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


@dataclass(frozen=True)
class StoredTrial:
    name: str
    scenario: str
    seed: int
    swept: dict[str, Any]
    result: dict[str, Any]
    details: dict[str, Any]

    @property
    def outcome(self) -> str:
        return self.result["outcome"]

    @property
    def row(self) -> dict[str, Any]:
        """Its row of trials.csv."""
        named = {"trial": self.name, "scenario": self.scenario, "seed": self.seed}
        return named | self.swept | self.result


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.trials = path / "trials"

    def manifest(self) -> dict[str, Any]:
        """What was flown: settings, versions and fingerprints."""
        if not (self.path / RUN_FILE).is_file():
            raise InputError(f"{self.path}: not a run folder (it has no {RUN_FILE})")
        return read_document(self.path / RUN_FILE)

    def names(self) -> list[str]:
        folders = self.trials.iterdir() if self.trials.is_dir() else ()
        return [path.name for path in folders if not path.name.startswith(".") and path.is_dir()]

    def read(self, name: str) -> StoredTrial:
        file = self.trials / name / TRIAL_FILE
        document = read_document(file)
        try:
            result = {
                key: _INFINITIES.get(value, value) if key != "reason" else value
                for key, value in document["result"].items()
            }
            return StoredTrial(
                name,
                document["scenario"],
                document["seed"],
                document["swept"],
                result | {"outcome": result["outcome"]},
                document["details"],
            )
        except KeyError as error:
            raise InputError(f"{file}: damaged: {error} is missing") from error

    def read_all(self) -> Iterator[StoredTrial]:
        return map(self.read, self.names())

    def add(self, name: str, document: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        """Store a trial. It takes the place of an `error`, and yields to any other result."""
        staged, final = unfinished(self.trials / name), self.trials / name
        try:
            staged.mkdir()
            for file, content in {**files, TRIAL_FILE: document_bytes(document)}.items():
                write_through(staged / file, content)
            if final.exists() and self.read(name).outcome == "error":
                _discard(final)
            try:
                staged.rename(final)
            except OSError:
                if not final.exists():
                    raise
        finally:
            shutil.rmtree(staged, ignore_errors=True)

    def clear_unfinished(self) -> None:
        """Remove what a killed run left half written."""
        for path in [*self.path.iterdir(), *self.trials.iterdir()]:
            if is_unfinished(path):
                _discard(path)


def calibration_copy(band: str, original: str) -> str:
    """The name that a camera's calibration file has in a trial's folder."""
    return f"calibration_{band}{Path(original).suffix}"


def read_document(file: Path) -> dict[str, Any]:
    try:
        document = json.loads(file.read_bytes())
        stored_version = document["format_version"]
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file}: damaged, or not written by landbench ({error})") from error
    if stored_version != FORMAT_VERSION:
        raise InputError(
            f"{file}: has format version {stored_version}, and this landbench reads"
            f" {FORMAT_VERSION}; use the landbench that wrote it, or a newer one"
        )
    return document


def document_bytes(document: Mapping[str, Any]) -> bytes:
    """Strict JSON: infinity is the text "Infinity", and not a number is null."""
    plain = json.loads(
        json.dumps({"format_version": FORMAT_VERSION, **document}, default=lambda a: a.tolist()),
        parse_constant=lambda name: name if name in _INFINITIES else None,
    )
    return json.dumps(plain, indent=1).encode() + b"\n"


def _discard(path: Path) -> None:
    """Moved aside first, so that nobody sees it, or finishes it, half deleted."""
    with contextlib.suppress(FileNotFoundError):
        aside = path.rename(unfinished(path))
        if aside.is_dir():
            shutil.rmtree(aside, ignore_errors=True)
        else:
            aside.unlink()
