"""The gate's baseline file, and the comparison with it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ..core.errors import InputError
from ..core.files import write_whole
from ..results.differences import leaves

MAX_BYTES = 2**20
SHARE_TOLERANCE, FUSION_TOLERANCE = 0.03, 0.02
ERROR_TOLERANCE = 0.2  # of the error itself, plus the least below
LEAST_ERROR_TOLERANCE = {"m": 0.0005, "deg": 0.02, "px": 0.03}
HEADER = """\
# The baseline of `landbench check`; `landbench check --accept` writes it.
# A metric fails when it is worse than its value by more than its tolerance, in its own unit.
# Tolerances that you edit are kept.
"""


class Limit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    value: float
    tolerance: float = Field(ge=0, allow_inf_nan=False)

    @field_validator("value")
    @classmethod
    def _is_a_number(cls, value: float) -> float:
        if math.isnan(value):
            raise ValueError("must be a number")
        return value


class Baseline(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: dict[str, Any]
    """The flights and images. Scores from other ones cannot be compared."""
    metrics: dict[str, Limit] = Field(min_length=1)


@dataclass(frozen=True)
class Comparison:
    name: str
    now: float | None
    limit: Limit | None

    @property
    def verdict(self) -> Literal["fell", "better", "same", "new"]:
        if self.limit is None:
            return "new"
        if self.now is None:  # no score may pass by saying less
            return "fell"
        change = 0.0 if self.now == self.limit.value else self.now - self.limit.value
        if abs(change) <= self.limit.tolerance:
            return "same"
        return "fell" if (change > 0) == _lower_is_better(self.name) else "better"

    def __str__(self) -> str:
        now = "not measured" if self.now is None else f"{self.now:.4g}"
        if self.limit is None:
            return f"{self.name}: {now}, not in the baseline"
        value, tolerance = self.limit.value, self.limit.tolerance
        return f"{self.name}: was {value:.4g}, now {now} (tolerance {tolerance:g})"


def compare(baseline: Baseline, scores: Mapping[str, float | None]) -> list[Comparison]:
    names = [*baseline.metrics, *(name for name, value in scores.items() if value is not None)]
    return [Comparison(n, scores.get(n), baseline.metrics.get(n)) for n in dict.fromkeys(names)]


def read_baseline(path: Path) -> Baseline:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is over 1 MB, so not a baseline")
        return Baseline.model_validate(yaml.safe_load(path.read_bytes()))
    except FileNotFoundError:
        raise InputError(f"{path}: no such baseline; --accept writes one") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: is not a baseline: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        problem = error.errors()[0]
        key = "".join(f"{part}: " for part in problem["loc"])
        raise InputError(f"{path}: is not a baseline: {key}{problem['msg']}") from None


def require_same_inputs(baseline: Baseline, inputs: dict[str, Any], path: Path) -> None:
    then, now = dict(leaves(baseline.inputs)), dict(leaves(inputs))
    for key in sorted(then | now, key=lambda key: {} in (then.get(key), now.get(key))):
        if then.get(key) != now.get(key):
            was, this = (values.get(key, "not given") for values in (then, now))
            raise InputError(
                f"{path}: is from other flights or images: {key} was {was}, and is now {this}; "
                "give the same settings, or --accept these"
            )


def accept(
    path: Path, inputs: dict[str, Any], scores: Mapping[str, float | None], old: Baseline | None
) -> Baseline:
    metrics = {}
    for name, score in scores.items():
        if score is not None:
            value = float(f"{score:.4g}")
            tolerance = default_tolerance(name, value)
            before = old.metrics.get(name) if old else None
            if before and before.tolerance != default_tolerance(name, before.value):
                tolerance = before.tolerance
            if abs(score - value) > tolerance:  # rounding must not use up a tight tolerance
                value = float(score)
            metrics[name] = Limit(value=value, tolerance=tolerance)
    baseline = Baseline(inputs=inputs, metrics=metrics)
    if path.suffix.lower() == ".json":
        text = json.dumps(baseline.model_dump(), indent=1) + "\n"
    else:
        text = HEADER + yaml.safe_dump(
            baseline.model_dump(), sort_keys=False, default_flow_style=None
        )
    write_file(path, text)
    return baseline


def default_tolerance(name: str, value: float) -> float:
    least = LEAST_ERROR_TOLERANCE.get(name.rpartition("_")[2])
    if least is None:
        return FUSION_TOLERANCE if ".fusion_" in name else SHARE_TOLERANCE
    return float(f"{least + ERROR_TOLERANCE * value:.2g}") if math.isfinite(value) else least


def junit_xml(comparisons: list[Comparison], error: str | None = None) -> str:
    """A test case for each metric, or one for an error that stopped the gate."""
    failures = sum(each.verdict == "fell" for each in comparisons)
    counts = {
        "tests": len(comparisons) + bool(error),
        "failures": failures,
        "errors": int(bool(error)),
    }
    root = ElementTree.Element("testsuites")
    attributes = {key: str(count) for key, count in counts.items()}
    suite = ElementTree.SubElement(root, "testsuite", attributes, name="landbench check")
    for each in comparisons:
        group, _, metric = each.name.rpartition(".")
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=metric)
        if each.verdict == "fell":
            ElementTree.SubElement(case, "failure", message=str(each))
        ElementTree.SubElement(case, "system-out").text = str(each)
    if error:
        case = ElementTree.SubElement(suite, "testcase", classname="check", name="perception runs")
        ElementTree.SubElement(case, "error", message="".join(filter(str.isprintable, error)))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def _lower_is_better(name: str) -> bool:
    return name.endswith("_false_safe") or name.rpartition("_")[2] in LEAST_ERROR_TOLERANCE
