"""`landbench train slz`: fit the large safe-zone model and its student."""

import argparse
from functools import partial
from pathlib import Path

from ..core.options import checked_options
from ..perception.zones.settings import TrainingSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="folders from `landbench export`, or with images/ and masks/ (255 = safe)",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for both models")
    for name, field in TrainingSettings.model_fields.items():
        option = f"--{name.replace('_', '-')}"
        if field.annotation is bool:
            parser.add_argument(option, action="store_true", help=field.description)
        else:
            text = f"{field.description} Default: {field.default}."
            parser.add_argument(option, type=type(field.default), default=field.default, help=text)


def run(arguments: argparse.Namespace) -> int:
    given = {name: getattr(arguments, name) for name in TrainingSettings.model_fields}
    settings = checked_options(TrainingSettings, **given)

    from ..perception.zones.training import train

    train(arguments.data, settings, arguments.out, partial(print, flush=True))
    return 0
