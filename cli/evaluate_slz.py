"""`landbench evaluate slz`: score a safe-zone model on a labelled data set."""

import argparse
import json
import math
from pathlib import Path

from ..perception.zones.settings import ZoneSettings

_LEGEND = """\
Scores and errors are in per cent, but for normal_error_deg. depth_error is the mean relative error
without a measured height. area_error is the best zone's median error from 10 to 30 m with a
measured height, and area_error_unscaled without. A dash: the labels cannot tell."""
_NOT_SHARES = {"condition", "band", "T", "images", "normal_error_deg", "area_images"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="a folder from `landbench export`, or with images/ and masks/ (255 = safe)",
    )
    parser.add_argument("--split", choices=["train", "val"], default="val", help="default: val")
    parser.add_argument(
        "--model",
        choices=["student", "large"],
        default="student",
        help="large is scored at T = 1 to 4 (default: student)",
    )
    parser.add_argument("--weights", type=Path, metavar="FILE", help="default: the shipped ones")
    parser.add_argument("--encoder", default=ZoneSettings().encoder, help="the large model's")
    parser.add_argument("--json", action="store_true", help="print JSON, with shares of 1")


def run(arguments: argparse.Namespace) -> int:
    import pandas as pd

    from ..scenarios.evaluate_slz import evaluate_slz

    settings = ZoneSettings(
        model=arguments.model, weights=arguments.weights, encoder=arguments.encoder
    )
    rows = evaluate_slz(arguments.data, settings, arguments.split)
    if arguments.json:  # which has no infinity
        finite = [{k: "inf" if v == math.inf else v for k, v in row.items()} for row in rows]
        print(json.dumps(finite, indent=2))
        return 0
    table = pd.DataFrame(rows).set_index(["condition", "band", "T"])
    table = table.astype(float).apply(
        lambda column: column * (1 if column.name in _NOT_SHARES else 100)
    )
    if settings.model == "student":
        table = table.droplevel("T")
    print(table.T.to_string(na_rep="-", float_format=lambda value: f"{round(value, 1):g}"))
    print(f"\n{_LEGEND}")
    return 0
