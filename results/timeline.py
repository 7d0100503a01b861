"""One trial's truth, estimate and phase against time."""

from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from .figures import COLOURS, Figure, Panel
from .sheets import read_columns
from .store import STEPS_FILE
from .svg import INK, Axis, Chart

MOST_ROWS = 400
ESTIMATE_COLOUR = "#d55e00"
PHASE_COLOURS = tuple(colour for colour in COLOURS if colour != ESTIMATE_COLOUR)


def timeline(folder: Path, has_pad: bool, phase_colours: dict[str, str]) -> Panel | None:
    """New phases are added to `phase_colours`, so that a page gives each one colour."""
    try:
        steps = read_columns(folder / STEPS_FILE)
    except (OSError, ValueError):  # an error has no steps, and people delete them to save space
        return None
    stride = len(steps["time_s"]) // MOST_ROWS + 1

    def column(name: str) -> Floats:
        return np.array([float(cell or "nan") for cell in steps[name][::stride]])

    spans = []
    for name, rows in groupby(zip(steps["phase"], steps["time_s"], strict=True), itemgetter(0)):
        times_s = [float(time_s) for _, time_s in rows]
        spans += [(name, times_s[0], times_s[-1])] if name else []
    for name, _, _ in spans:
        phase_colours.setdefault(name, PHASE_COLOURS[len(phase_colours) % len(PHASE_COLOURS)])

    time_s = column("time_s")
    target = "the pad" if has_pad else "the origin"
    figures = []
    for axis, title, sign in (
        ("down", "Above", 1),
        ("north", "North of", -1),
        ("east", "East of", -1),
    ):
        truth = sign * (column(f"deck_{axis}_m") - column(f"{axis}_m"))
        estimate = sign * column(f"estimate_{axis}_m")
        x = Axis("time (s)", 0, max(float(time_s[-1]), 1.0))
        chart = Chart(x, Axis.around("m", [0, *truth, *estimate]), 275, 130)
        for name, start_s, end_s in spans:
            chart.span(start_s, end_s, phase_colours[name])
        chart.line(zip(time_s, truth, strict=True), INK)
        chart.line(zip(time_s, estimate, strict=True), ESTIMATE_COLOUR, dashed=True)
        figures.append(Figure(f"{title} {target}", chart.svg(f"{title} {target} against time")))
    tints = {name: phase_colours[name] + "40" for name, _, _ in spans}
    return Panel(figures, {"truth": INK, "estimate": ESTIMATE_COLOUR} | tints)
