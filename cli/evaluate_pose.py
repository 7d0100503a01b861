"""`landbench evaluate pose`: pose solvers beside their bound, or the pad's pose on a data set."""

import argparse
import json
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from .run import add_settings_arguments

# Each option's default, which is the paper's setting where it has one, its range and its help.
SOLVER_OPTIONS = {
    "distance_m": (100.0, 0, 10_000, "from the grid, horizontally"),
    "height_m": (50.0, 2, 10_000, "above the grid"),
    "noise": (1e-4, 1e-9, 0.1, "of each corner, in pixels over the focal length"),
    "draws": (1000, 1, 100_000, "noisy views of each layout"),
    "seed": (0, 0, 2**63, "of the views"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="score on this exported data set")
    parser.add_argument("--split", default="val", help="of the data set (default val)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    for name, (default, _, _, meaning) in SOLVER_OPTIONS.items():
        parser.add_argument(
            _flag(name), type=type(default), default=default, help=f"{meaning} (default {default})"
        )
    add_settings_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..core.pad import Pad
    from ..scenarios.compose import trial_settings
    from ..scenarios.evaluate_pose import compare_solvers, score_data_set

    options = {name: getattr(arguments, name) for name in SOLVER_OPTIONS}
    for name, (default, least, most, _) in SOLVER_OPTIONS.items():
        if not least <= options[name] <= most:
            raise InputError(f"{_flag(name)}: {options[name]} is not from {least} to {most}")
        if arguments.data and options[name] != default:
            raise InputError(f"{_flag(name)} sets the solvers' comparison, which --data replaces")
    if arguments.data:
        pad = Pad.of(trial_settings(arguments.overrides, arguments.config_dir).pad)
        rows = list(score_data_set(arguments.data, arguments.split, pad))
    elif arguments.overrides:
        raise InputError(f"{arguments.overrides[0]}: settings describe the pad of a --data set")
    else:
        rows = list(compare_solvers(**options))
    print(json.dumps(rows, indent=1) if arguments.json else _table(rows))
    return 0


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _table(rows: list[dict[str, Any]]) -> str:
    import pandas as pd

    table = pd.DataFrame(rows)
    return table.mask(table.isna()).to_string(index=False, na_rep="-", float_format="{:.3g}".format)
