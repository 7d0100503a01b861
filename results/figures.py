"""The report's figures about a whole run."""

import base64
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from ..core.metrics.statistics import Estimate
from .by_range import AtRange, pool_by_range
from .differences import as_text
from .runs import Group, Run
from .scores import SUCCESS, TOUCHDOWN_ERROR, Score
from .store import StoredTrial
from .summary import GroupSummary
from .svg import FAINT, Axis, Chart

COLOURS: tuple[str, ...] = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#332288", "#999933", "#882255", "#44aa99", "#000000", "#8a8a8a",
)  # fmt: skip
MOST_POINTS = 1500
MOST_BANDS = 3
PERCENT = Axis("%", -3, 103)


@dataclass(frozen=True)
class Figure:
    title: str
    svg: Markup
    note: str = ""


@dataclass(frozen=True)
class Panel:
    """Figures that share a legend."""

    figures: list[Figure]
    legend: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class HeatMap:
    title: str
    row_key: str
    column_key: str
    columns: list[str]
    rows: dict[str, list[GroupSummary | None]]


def sweep_curves(run: Run) -> Panel | None:
    """Against the swept key with the most values, numbers first; a line for each of the rest."""
    if not run.swept_keys:
        return None
    key = max(run.swept_keys, key=lambda key: (_numeric(run, key), len(_values(run, key))))
    lines = _split(run.groups, [other for other in _dimensions(run) if other != key])
    if len(lines) > len(COLOURS):
        return None
    values = _values(run, key)
    if _numeric(run, key):
        x = Axis.around(key, values, log=min(values) > 0 and max(values) >= 10 * min(values))
    else:
        x = Axis.of_names(key, list(map(as_text, values)))
    legend = dict(zip(lines, COLOURS, strict=False))

    def figure(score: Score, title: str, of: Callable[[GroupSummary], Estimate | None]) -> Figure:
        estimates = {id(group): of(GroupSummary(group)) for group in run.groups}
        tops = (score.scale * (e.high or e.value) for e in estimates.values() if e)
        chart = Chart(x, PERCENT if score is SUCCESS else Axis.around(score.unit, [0, *tops]))
        for index, (name, groups) in enumerate(lines.items()):
            points = []
            for group in sorted(groups, key=lambda group: values.index(group.swept[key])):
                if estimate := estimates[id(group)]:
                    place = values.index(group.swept[key]) if x.names else group.swept[key]
                    place = x.nudged(place, 0.012 * (index - (len(lines) - 1) / 2))
                    points.append((place, estimate.value * score.scale))
                    if estimate.low is not None and estimate.high is not None:
                        ends = [
                            (place, bound * score.scale) for bound in (estimate.low, estimate.high)
                        ]
                        chart.line(ends, legend[name] + "70")
                    hover = f"{group.label}: {score.text(estimate.value)} {score.unit}"
                    chart.dot(points[-1], legend[name], hover)
            if not x.names:
                chart.line(points, legend[name])
        return Figure(
            title,
            chart.svg(f"{title} against {key}"),
            "Bars are 95% intervals, where there are enough trials.",
        )

    figures = [figure(SUCCESS, "Success rate", lambda summary: summary.success)]
    if any(group.measured(TOUCHDOWN_ERROR.column) for group in run.groups):
        title = "Median touchdown error"
        figures.append(figure(TOUCHDOWN_ERROR, title, lambda s: s.median(TOUCHDOWN_ERROR)))
    return Panel(figures, legend if len(legend) > 1 else {})


def heat_maps(run: Run) -> list[HeatMap]:
    """Of the last two swept keys, one for each combination of the others."""
    if len(dimensions := _dimensions(run)) < 2:
        return []
    *others, row_key, column_key = dimensions
    rows, columns = _values(run, row_key), _values(run, column_key)
    maps = []
    for title, groups in _split(run.groups, others).items():
        cells = {(_value(g, row_key), _value(g, column_key)): GroupSummary(g) for g in groups}
        grid = {as_text(row): [cells.get((row, column)) for column in columns] for row in rows}
        maps.append(HeatMap(title, row_key, column_key, list(map(as_text, columns)), grid))
    return maps


def touchdowns(run: Run) -> Panel | None:
    series, on_pads = _series(run), defaultdict(list)
    legend = dict(zip(series, COLOURS, strict=False))
    for name, groups in series.items():
        for group in groups:
            drawing = {
                key: group.settings["pad"][key] for key in ("size_m", "dictionary", "markers")
            }
            on_pads[json.dumps(drawing)] += [
                (point, legend[name], trial)
                for trial in group.trials
                if (point := trial.details.get("touchdown_point_m"))
            ]
    figures = []
    for drawing, points in list(on_pads.items())[:6]:
        figures += _on_the_pad(json.loads(drawing), points) if points else []
    return Panel(figures, legend if len(legend) > 1 else {}) if figures else None


def _on_the_pad(
    drawing: dict[str, Any], points: list[tuple[list[float], str, StoredTrial]]
) -> Iterable[Figure]:
    points.sort(key=lambda item: -math.hypot(*item[0]))
    half_cm, address = 50 * drawing["size_m"], _pad_picture(drawing)
    p95_cm = 100 * math.hypot(*points[len(points) // 20][0])
    widest_cm = max(1.05 * half_cm, 105 * max(map(abs, points[0][0])))
    stride = math.ceil(len(points) / MOST_POINTS)
    sample = f"; one in {stride} is drawn, the worst included" if stride > 1 else ""
    note = f"{len(points)} came to rest on the deck{sample}. The ring holds 95%."
    views = {f"The {drawing['size_m']:g} m pad": widest_cm}
    if p95_cm < half_cm / 2:
        views["Its centre"] = max(1.5 * p95_cm, 5)
    for title, reach_cm in views.items():
        right, forward = (Axis(f"{way} (cm)", -reach_cm, reach_cm) for way in ("right", "forward"))
        chart = Chart(right, forward, 330, 330)
        chart.picture(address, (-half_cm, half_cm), (half_cm, -half_cm))
        corners = [(-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)]
        if reach_cm > half_cm:
            chart.line([(x * half_cm, y * half_cm) for x, y in corners], FAINT)
        turn = (math.tau * step / 60 for step in range(61))
        chart.line([(p95_cm * math.cos(a), p95_cm * math.sin(a)) for a in turn], FAINT, dashed=True)
        for (x, y), colour, trial in points[::stride]:
            if 100 * max(abs(x), abs(y)) <= reach_cm:
                hover = f"{trial.name}: {trial.outcome}"
                chart.dot((100 * y, 100 * x), colour, hover, 3.2 if len(points) < 300 else 2.2)
        yield Figure(title, chart.svg(f"Touchdown points: {title}"), note)
        note = ""


def _pad_picture(drawing: dict[str, Any]) -> str:
    import cv2

    from ..core.pad import Pad
    from ..core.pad_settings import PadDrawing

    png = cv2.imencode(".png", Pad.of(PadDrawing(**drawing)).pattern(750))[1].tobytes()
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def against_range(run: Run) -> Panel | None:
    pooled = {
        name: pool_by_range(trial for group in groups for trial in group.trials)
        for name, groups in _series(run).items()
    }
    everywhere = [at for bins in pooled.values() for at in bins]
    if not everywhere:
        return None
    legend = dict(zip(pooled, COLOURS, strict=False))
    x = Axis.around("range (m)", (at.range_m for at in everywhere), log=True)

    def drawn(y: Axis, height: Callable[[AtRange], float | None]) -> Chart:
        chart = Chart(x, y, 275, 200)
        for name, bins in pooled.items():
            points = [(at.range_m, 100 * h) for at in bins if (h := height(at)) is not None]
            chart.line(points, legend[name])
            for point in points:
                if math.isfinite(point[1]):
                    hover = f"{name}: {point[1]:.3g} {y.label} at {point[0]:.2g} m"
                    chart.dot(point, legend[name], hover, 2.4)
        return chart

    errors_cm = (100 * at.pose_error_m.value for at in everywhere if at.pose_error_m)
    error = drawn(
        Axis.around("cm", errors_cm, log=True), lambda at: at.pose_error_m and at.pose_error_m.value
    )
    for name, bins in pooled.items() if len(pooled) <= MOST_BANDS else ():
        bounds = [
            ((at.range_m, 100 * e.low), (at.range_m, 100 * e.high))
            for at in bins
            if (e := at.pose_error_m) and e.low and e.high and math.isfinite(e.value)
        ]
        error.band([low for low, _ in bounds], [high for _, high in bounds], legend[name])
    charts = {
        "Pose error": (error, "Median. It ends where most frames have no pose."),
        "Pose availability": (
            drawn(PERCENT, lambda at: at.pose_availability),
            "Of the frames with the pad's centre in view.",
        ),
        "Detection recall": (
            drawn(PERCENT, lambda at: at.detection_recall),
            "Of the frames that show the vehicle whole.",
        ),
    }
    figures = [
        Figure(f"{title} against range", chart.svg(f"{title} against range"), note)
        for title, (chart, note) in charts.items()
    ]
    return Panel(figures, legend if len(legend) > 1 else {})


def _value(group: Group, key: str) -> Any:
    return group.scenario if key == "scenario" else group.swept[key]


def _values(run: Run, key: str) -> list[Any]:
    values = list(dict.fromkeys(_value(group, key) for group in run.groups))
    return sorted(values) if _numeric(run, key) else values


def _numeric(run: Run, key: str) -> bool:
    return all(type(_value(group, key)) in (int, float) for group in run.groups)


def _dimensions(run: Run) -> list[str]:
    return [key for key in ("scenario", *run.swept_keys) if len(_values(run, key)) > 1]


def _split(groups: Iterable[Group], keys: Sequence[str]) -> dict[str, list[Group]]:
    parts = defaultdict(list)
    for group in groups:
        words = (f"{key}={as_text(_value(group, key))}".removeprefix("scenario=") for key in keys)
        parts[" ".join(words)].append(group)
    return dict(parts)


def _series(run: Run) -> dict[str, list[Group]]:
    """Split by as many of the swept keys as there are colours for."""
    keys = _dimensions(run)
    while len(series := _split(run.groups, keys)) > len(COLOURS):
        keys.pop()
    return series
