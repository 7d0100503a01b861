"""Self-contained HTML pages: no script, and nothing fetched."""

import shlex
from pathlib import Path
from typing import Any

import jinja2

from ..core.files import replacing_own, write_whole
from . import figures, scores, summary
from .compare import Comparison, Pairing
from .differences import as_text, leaves
from .figures import COLOURS, Figure
from .runs import Run
from .store import REPORT_FILE, SUMMARY_FILE, TABLE_FILE, document_bytes
from .summary import GroupSummary
from .svg import FAINT, Axis, Chart
from .timeline import timeline

WORST_TRIALS = 6
GENERATOR = '<meta name="generator" content="landbench">'


def publish(run: Run) -> None:
    """Write trials.csv, summary.json and report.html."""
    write_whole(run.folder.path / TABLE_FILE, run.table())
    write_whole(run.folder.path / SUMMARY_FILE, document_bytes(summary.summary_json(run)))
    write_whole(run.folder.path / REPORT_FILE, run_page(run))


def save_page(file: Path, page: str) -> None:
    with replacing_own(file, GENERATOR) as staged:
        staged.write_text(page, encoding="utf-8", errors="replace")


def run_page(run: Run) -> str:
    phase_colours: dict[str, str] = {}
    goals = {trial.name: group.goal for group in run.groups for trial in group.trials}
    worst = []
    for trial in summary.worst_trials(run, WORST_TRIALS):
        folder = run.folder.trials / trial.name
        plots = timeline(folder, goals[trial.name] == "landed", phase_colours)
        worst.append((trial, plots, f"landbench replay {shlex.quote(str(folder))}"))
    return render(
        "run",
        run=run,
        summaries=list(map(GroupSummary, run.groups)),
        cautions=summary.cautions(run),
        curves=figures.sweep_curves(run),
        heat_maps=figures.heat_maps(run),
        touchdowns=figures.touchdowns(run),
        against_range=figures.against_range(run),
        causes=summary.failures_by_cause(run),
        worst=worst,
        stages=summary.stage_timings(run),
        plugins=summary.plugin_timings(run),
    )


def comparison_page(comparison: Comparison) -> str:
    sides = {"A": comparison.first, "B": comparison.second}
    return render(
        "comparison",
        comparison=comparison,
        sides=sides,
        cautions=[
            f"{side}: {text}" for side, run in sides.items() for text in summary.cautions(run)
        ],
        seed_by_seed=_seed_by_seed,
    )


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(scores=scores, outcomes=summary.OUTCOMES, flown=_settings_flown)
    environment.filters["text"] = as_text
    return environment.get_template(f"{template}.html.jinja").render(values)


def _settings_flown(run: Run) -> dict[str, str]:
    """Each setting, with every value that it had."""
    values: dict[str, dict[str, None]] = {}
    for group in run.groups:
        for key, value in leaves(group.settings):
            values.setdefault(key, {})[as_text(group.swept.get(key, value))] = None
    return {key: ", ".join(texts) for key, texts in values.items()}


def _seed_by_seed(pairing: Pairing) -> list[Figure]:
    drawn = []
    for score in (scores.TOUCHDOWN_ERROR, scores.TIME_TO_LAND, scores.POSE_ERROR):
        values = list(pairing.by_seed(score).items())[: figures.MOST_POINTS]
        points = {seed: (a * score.scale, b * score.scale) for seed, (a, b) in values}
        if not points:
            continue
        both = [value for point in points.values() for value in point]
        x, y = (Axis.around(f"{side} ({score.unit})", [0, *both]) for side in "AB")
        chart = Chart(x, y, 230, 230)
        chart.line([(x.low, y.low), (x.high, y.high)], FAINT, dashed=True)
        for seed, point in points.items():
            chart.dot(point, COLOURS[0], f"seed {seed}")
        note = "A dot for each seed; under the line, B is lower."
        drawn.append(Figure(score.title, chart.svg(f"{score.title}, B against A"), note))
    return drawn
