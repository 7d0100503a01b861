"""Summary tables for the terminal. Users' names are `Text`, so Rich never reads them as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .compare import Comparison
from .runs import Run
from .scores import SUCCESS, TIME_TO_LAND, TOUCHDOWN_ERROR
from .summary import GroupSummary, cautions

PIPED_WIDTH = 200


def print_summary(run: Run) -> None:
    rows = []
    for summary in map(GroupSummary, run.groups):
        group = summary.group
        medians = [(score, summary.median(score)) for score in (TOUCHDOWN_ERROR, TIME_TO_LAND)]
        others = (f"{n} {name}" for name, n in summary.outcomes.items() if n and name != group.goal)
        rows.append(
            [
                group.label,
                f"{group.successes}/{len(group.trials)} {group.goal}",
                f"{SUCCESS.interval(summary.success)}%",
                ", ".join(others),
                *(f"{s.text(median.value)} {s.unit}" if median else "" for s, median in medians),
            ]
        )
    _print_table(["", "success", "95% interval", "others", "median error", "median time"], rows)
    if len(trials := run.trials) == 1 and (reason := trials[0].result["reason"]):
        print(f"{trials[0].outcome}: {reason}")
    for caution in cautions(run):
        print(caution)


def print_comparison(comparison: Comparison) -> None:
    print(f"A: {comparison.first.folder.path}\nB: {comparison.second.folder.path}")
    if changes := comparison.differences:
        _print_table(["differs", "A", "B"], changes)
    else:
        print("No setting, version or fingerprint differs.")
    for pairing in comparison.pairings:
        rows = (
            [
                f"{change.score.title} ({change.score.unit})",
                change.score.text(change.first),
                change.score.text(change.second),
                change.score.interval(change.difference, signed=True),
                f"{change.p_value:.2g}",
                change.verdict,
            ]
            for change in pairing.changes
        )
        heading = f"{pairing.label}, {len(pairing.pairs)} seeds"
        _print_table([heading, "A", "B", "B - A, 95% interval", "p", "B is"], rows)
    if comparison.left_out:
        print(f"Not compared, for want of a partner: {'; '.join(comparison.left_out)}")


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        table.add_column(Text(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    console.print(table)
