"""`landbench report`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError

if TYPE_CHECKING:
    from ..results.runs import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument(
        "second", type=Path, nargs="?", metavar="RUN", help="another, to compare with the first"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="where the page goes (default: report.html or compare-*.html in the last RUN)",
    )


def run(arguments: argparse.Namespace) -> int:
    from ..results import report, store, terminal
    from ..results.compare import compare

    first = _read(arguments.first)
    if arguments.second:
        comparison = compare(first, _read(arguments.second))
        file = arguments.out or arguments.second / f"compare-{arguments.first.resolve().name}.html"
        report.save_page(file, report.comparison_page(comparison))
        terminal.print_comparison(comparison)
    else:
        file = arguments.out or arguments.first / store.REPORT_FILE
        if arguments.out:
            report.save_page(file, report.run_page(first))
        else:
            try:
                report.publish(first)
            except OSError as error:
                raise InputError(f"{arguments.first}: {error.strerror}; use --out") from error
        terminal.print_summary(first)
    print(f"Report: {file}")
    return 0


def _read(folder: Path) -> "Run":
    from ..results.runs import Run

    stored = Run.read(folder)
    if not stored.groups:
        raise InputError(f"{folder}: holds no finished trial yet")
    return stored
