"""`landbench limits`."""

import argparse
import sys

from .run import add_settings_arguments, error_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: landbench limits weather.visibility_m 2 200 scenario=night. trials=N caps the"
        " search (default 100). The same command, with the same out=FOLDER, resumes it."
    )
    parser.add_argument("key", metavar="KEY", help="the setting to vary")
    parser.add_argument("low", metavar="LOW", type=float, help="one end of its range")
    parser.add_argument("high", metavar="HIGH", type=float, help="the other end")
    add_settings_arguments(parser)
    parser.add_argument(
        "--rate", type=float, default=0.9, help="the success rate to find (default: 0.9)"
    )
    parser.add_argument(
        "--batch",
        type=int,
        default=4,
        help="trials chosen, and so flown, at a time (default: 4); raise it to use more cores",
    )


def run(arguments: argparse.Namespace) -> int:
    from ..results.limit import LIMIT_PAGE
    from ..scenarios.limits import find_limit
    from ..scenarios.progress import Progress

    limit = find_limit(
        arguments.key,
        arguments.low,
        arguments.high,
        arguments.overrides,
        rate=arguments.rate,
        batch=arguments.batch,
        config_dir=arguments.config_dir,
        progress=Progress(),
    )
    if errors := error_lines(limit.run):
        print(*errors, sep="\n", file=sys.stderr)
        return 1
    print(limit.sentence)
    print(f"Plot: {limit.run.folder.path / LIMIT_PAGE}")
    return 0
