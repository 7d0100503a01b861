"""`landbench evaluate fusion`."""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

from ..core.errors import InputError
from ..perception.fusion.settings import FusionSettings

HEADINGS = ("Q_MI", "Q_M", "Q_S", "Q_CB", "Q_AB/F", "thermal edges kept", "ms")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data", type=Path, nargs="?", metavar="DATA", help="holds visible/ and ir/, or is an export"
    )
    add("--rgb", type=Path, metavar="PATH", help="visible images or video, in place of DATA")
    add("--ir", type=Path, metavar="PATH", help="thermal ones, aligned with them")
    add("--paper", action="store_true", help="also score the paper's method (needs torch)")
    add("--vgg19", default=FusionSettings().vgg19, help="its weights: a hub name or a file")
    add(
        "--fused",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="also score these fused images, named as the visible ones are",
    )
    add("--json", action="store_true", help="print JSON, with each pair's scores")


def run(arguments: argparse.Namespace) -> int:
    import pandas as pd

    from ..perception.fusion.methods import Fusion, average, fuse, fusion_method
    from ..scenarios.bars import tracked
    from ..scenarios.evaluate_fusion import band_folders, evaluate_fusion, visible_alone

    if (bool(arguments.rgb), bool(arguments.ir)) != (not arguments.data,) * 2:
        raise InputError("give either DATA, or both --rgb and --ir")
    rgb, ir = band_folders(arguments.data) if arguments.data else (arguments.rgb, arguments.ir)
    methods: dict[str, Fusion] = {
        "pyramid": fuse,
        "average": average,
        "visible alone": visible_alone,
    }
    if arguments.paper:
        methods["paper"] = fusion_method(FusionSettings(method="paper", vgg19=arguments.vgg19))
    evaluation = evaluate_fusion(rgb, ir, methods, arguments.fused, partial(tracked, "scoring"))
    if arguments.json:
        print(json.dumps({"means": evaluation.means(), "pairs": evaluation.pairs}, indent=1))
    else:
        table = pd.DataFrame(evaluation.means(), dtype=float).T.set_axis(HEADINGS, axis=1)
        print(table.to_string(na_rep="-", float_format="{:.3f}".format))
        print(f"\nMeans over {len(evaluation.pairs)} pairs. `pyramid` is the default fusion.")
    for problem in evaluation.problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if evaluation.problems else 0
