"""`landbench check`."""

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError, PluginError
from .class_names import add_classes_argument, pairs
from .run import add_settings_arguments

if TYPE_CHECKING:
    from ..scenarios.check import Gate
    from ..scenarios.check_baseline import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: landbench check --accept; then, after a change,"
        " landbench check perception.detection.weights=new.onnx. Exits 1 if a metric fell."
    )
    add = parser.add_argument
    add(
        "--baseline",
        type=Path,
        default=Path("perception-baseline.yaml"),
        metavar="FILE",
        help="default: %(default)s",
    )
    add("--accept", action="store_true", help="write the baseline from this run")
    add("--junit", "--junit-xml", type=Path, metavar="FILE", help="also write JUnit XML")
    add("--data", type=Path, metavar="YAML", help="also score the detector on a YOLO data set")
    add("--split", default="val", help="of --data (default: val)")
    add_classes_argument(parser)
    add("--zone-data", type=Path, metavar="DIR", help="also score zones on images/ and masks/")
    add_settings_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..scenarios import check_baseline as baselines

    path, junit = arguments.baseline, arguments.junit
    if junit and junit.exists() and not (junit.is_file() and b"<testsuite" in junit.read_bytes()):
        raise InputError(f"--junit {junit}: exists, and is not an earlier JUnit report")
    if junit and junit.resolve() == path.resolve():
        raise InputError(f"--junit {junit}: is the baseline's name too")
    try:
        baseline = None if arguments.accept and not path.exists() else baselines.read_baseline(path)
        gate = _gate(arguments)
        if baseline and not arguments.accept:
            baselines.require_same_inputs(baseline, gate.inputs, path)
        scores = gate.scores()
    except (InputError, PluginError) as error:
        if junit:  # so that an earlier run's report cannot pass for this one's
            baselines.write_file(junit, baselines.junit_xml([], str(error)))
        if isinstance(error, InputError):
            raise
        print(f"error: {error}", file=sys.stderr)
        return 1
    if arguments.accept or baseline is None:
        baseline = baselines.accept(path, gate.inputs, scores, baseline)
    comparisons = baselines.compare(baseline, scores)
    if junit:
        baselines.write_file(junit, baselines.junit_xml(comparisons))
    _print_table(comparisons)
    fallen = [each for each in comparisons if each.verdict == "fell"]
    for each in comparisons:
        if each.verdict != "same":
            print(f"{each.verdict.upper()} {each}")
    if arguments.accept:
        print(f"Accepted {len(comparisons)} metrics into {path}.")
        if lost := [each.name for each in comparisons if each.now == math.inf]:
            print(
                f"warning: mostly no pose, so these cannot fall: {', '.join(lost)}", file=sys.stderr
            )
    else:
        outcome = f"Failed: {len(fallen)}" if fallen else "Passed: none"
        print(f"{outcome} of the {len(baseline.metrics)} metrics in {path} fell.")
    return 1 if fallen else 0


def _gate(arguments: argparse.Namespace) -> "Gate":
    from ..scenarios.check import Gate
    from ..scenarios.check_scores import LabelledBoxes, LabelledGround

    images: dict[str, LabelledBoxes | LabelledGround] = {}
    if arguments.data:
        renamed = pairs(arguments.classes, "--classes")
        images["data"] = LabelledBoxes(arguments.data, arguments.split, renamed)
    if arguments.zone_data:
        images["zone_data"] = LabelledGround(arguments.zone_data)
    return Gate(arguments.overrides, arguments.config_dir, images)


def _print_table(comparisons: list["Comparison"]) -> None:
    """A column for each flight; labelled images, whose metrics are their own, come below."""
    columns: dict[str, dict[str, str]] = {}
    for each in comparisons:
        group, _, metric = each.name.rpartition(".")
        value = "-" if each.now is None else f"{each.now:.4g}"
        columns.setdefault(group, {})[metric] = value + (" !" if each.verdict == "fell" else "")
    metrics = list(dict.fromkeys(metric for column in columns.values() for metric in column))
    rows = [["", *columns], *([m, *(c.get(m, "") for c in columns.values())] for m in metrics)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for row in rows:
        print("   ".join(map(str.ljust, row, widths)).rstrip())
    print()
