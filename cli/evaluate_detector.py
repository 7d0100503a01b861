"""`landbench evaluate detector`."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from ..core.errors import InputError, PluginError
from ..core.options import checked_options
from ..perception.detection.settings import DetectorSettings, Layout
from .class_names import add_classes_argument, pairs

if TYPE_CHECKING:
    from ..scenarios.evaluate_detector import Evaluation


_MEASURES = {"ap50": "AP50", "ap50_95": "AP50-95", "precision": "P", "recall": "R", "f1": "F1"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, required=True, help="a YOLO data set: its data.yaml or its folder")
    add("--split", default="val", help="default: val")
    add("--weights", type=Path, help="an ONNX file (default: the shipped detector)")
    add_classes_argument(parser)
    add(
        "--model-classes",
        nargs="+",
        action="extend",
        default=[],
        metavar="CLASS=LABEL",
        help="the label of each of the model's classes, where its names do not say: 0=platform",
    )
    add("--layout", choices=get_args(Layout), default="auto", help="of the model's output")
    add("--min-score", type=float, default=0.05, help="drop weaker detections (default: 0.05)")
    add("--out", type=Path, help="a folder for scores.json and curves.png")


def run(arguments: argparse.Namespace) -> int:
    from ..scenarios.evaluate_detector import check_out, write

    settings = checked_options(
        DetectorSettings,
        weights=arguments.weights,
        classes=pairs(arguments.model_classes, "--model-classes") or None,
        layout=arguments.layout,
        min_score=arguments.min_score,
    )
    if arguments.out:
        check_out(arguments.out)
    evaluation = show(
        arguments.data, settings, arguments.split, pairs(arguments.classes, "--classes")
    )
    if arguments.out:
        write(evaluation, arguments.out)
        print(f"Scores and curves are in {arguments.out}")
    return 0


def show(
    data: Path, settings: DetectorSettings, split: str, renamed: dict[str, str]
) -> "Evaluation":
    """Evaluate, and print the table."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from ..scenarios.bars import tracked
    from ..scenarios.evaluate_detector import evaluate

    try:
        evaluation = evaluate(data, settings, split, renamed, partial(tracked, "scoring"))
    except PluginError as error:
        raise InputError(str(error)) from error
    keys = ["class", "condition", "band", "objects"]
    table = Table(
        *keys, *_MEASURES.values(), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )
    for row in evaluation.rows():
        measures = ("" if row[key] is None else f"{row[key]:.3f}" for key in _MEASURES)
        table.add_row(*(str(row[key]) for key in keys), *measures)
    Console(markup=False, emoji=False).print(table)
    print(
        f"{evaluation.images} images of {data}, split {split}. "
        f"Precision (P), recall (R) and F1 are at score {evaluation.working_score} and IoU 0.5."
    )
    for band, mean in evaluation.means().items():
        print(f"{band}: mAP50 {mean['map50']:.3f}, mAP50-95 {mean['map50_95']:.3f}")
    return evaluation
