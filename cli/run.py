"""`landbench run`."""

import argparse
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..results.runs import Run
    from ..scenarios.compose import Experiment

MOST_ERRORS_LISTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: landbench run -m scenario=night_fog,winding weather.visibility_m=20,50 trials=30."
        " The same command, with the same out=FOLDER, finishes an interrupted run."
    )
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over every KEY=A,B,C")
    parser.add_argument(
        "-c",
        "--cfg",
        nargs="?",
        const="job",
        choices=("job", "all"),
        help="print every setting as YAML, and fly nothing",
    )
    add_settings_arguments(parser)


def add_settings_arguments(
    parser: argparse.ArgumentParser,
    examples: str = "scenario=night_fog, trials=20, seed=0, jobs=2, out=FOLDER, ugv.speed_mps=5",
) -> None:
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help=f"such as {examples}",
    )
    parser.add_argument(
        "-cd", "--config-dir", metavar="DIR", help="a folder of your own config files and plug-ins"
    )


def run(arguments: argparse.Namespace) -> int:
    from ..scenarios.compose import Composer

    experiment = Composer(arguments.config_dir).experiment(arguments.overrides, arguments.multirun)
    if arguments.cfg:
        print(_as_yaml(experiment), end="")
        return 0

    from ..results.store import REPORT_FILE
    from ..results.terminal import print_summary
    from ..scenarios.progress import Progress
    from ..scenarios.sweep import sweep

    flown = sweep(experiment, Progress())
    print_summary(flown)
    print(f"Report: {flown.folder.path / REPORT_FILE}", flush=True)
    complaints = error_lines(flown) + _shortfalls(flown, experiment.run.require)
    for line in complaints:
        print(line, file=sys.stderr)
    return 1 if complaints else 0


def error_lines(flown: "Run") -> list[str]:
    errors = [trial for trial in flown.trials if trial.outcome == "error"]
    lines = [f"error: {trial.name}: {trial.result['reason']}" for trial in errors]
    if errors:
        lines[MOST_ERRORS_LISTED:] = [
            f"{len(errors)} of {len(flown.trials)} trials ended in error; each one's folder has its"
            f" traceback. The same command with out={flown.folder.path} flies them again."
        ]
    return lines


def _shortfalls(flown: "Run", require: float | None) -> list[str]:
    from ..core.metrics.statistics import wilson

    return [
        f"require={require:g} is not met by {group.label}: {group.successes} of"
        f" {len(group.trials)} {group.goal}, a Wilson lower bound of {low:.3f}"
        for group in flown.groups
        if require and (low := wilson(group.successes, len(group.trials))[0]) < require
    ]


def _as_yaml(experiment: "Experiment") -> str:
    import yaml

    documents = (
        {"scenario": cell.scenario}
        | experiment.run.model_dump(mode="json")
        | cell.settings.model_dump(mode="json")
        for cell in experiment.cells
    )
    return yaml.safe_dump_all(documents, sort_keys=False, allow_unicode=True)
