"""`landbench pad`: the pad at true scale."""

import argparse
from pathlib import Path

from .run import add_settings_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .pdf or .png")
    parser.add_argument("--pixels", type=int, default=3000, help="a PNG's side (default 3000)")
    add_settings_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..core.pad import Pad
    from ..core.pad_print import write_pad
    from ..scenarios.compose import trial_settings

    pad = Pad.of(trial_settings(arguments.overrides, arguments.config_dir).pad)
    write_pad(pad, arguments.out, arguments.pixels)
    print(f"{arguments.out}: {pad.size_m:g} m square, front at the top. Print it at 100%.")
    return 0
