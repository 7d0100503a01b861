"""What a search for a limit found, as a sentence, limits.json and limits.html."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.files import write_whole
from ..core.metrics.crossing import PLACES, CrossingSearch, Finding, Interval
from .figures import COLOURS, Figure, Panel
from .report import render
from .runs import Run
from .store import RunFolder, document_bytes
from .summary import cautions
from .svg import FAINT, Axis, Chart

LIMIT_FILE, LIMIT_PAGE = "limits.json", "limits.html"


@dataclass(frozen=True)
class Limit:
    run: Run
    trials: int
    finding: Finding
    """Whether success falls or rises through the rate as the setting grows, if it crosses."""
    chances: dict[str, float]
    crossing: Interval | None
    curve: list[tuple[float, float, float, float]]
    """The setting's value, and the success rate's median and 95% bounds there."""
    logarithmic: bool

    @classmethod
    def of(
        cls,
        run: Run,
        search: CrossingSearch,
        value_at: Callable[[float], float],
        logarithmic: bool,
    ) -> "Limit":
        found = search.crossing()
        crossing = Interval(*map(value_at, found.place)) if found.place else None
        rates = (column.tolist() for column in search.curve())
        curve = list(zip(map(value_at, PLACES.tolist()), *rates, strict=True))
        return cls(run, search.trials, found.finding, found.chances, crossing, curve, logarithmic)

    @property
    def request(self) -> dict[str, Any]:
        return self.run.manifest["limits"]

    @property
    def sentence(self) -> str:
        key, rate = self.request["key"], f"{self.request['rate']:.1%}".replace(".0%", "%")
        span = f"from {self.request['low']:g} to {self.request['high']:g}"
        likeliest = max(self.chances, key=self.chances.__getitem__)
        if crossing := self.crossing:
            value, low, high = (self._number(value) for value in crossing)
            claim = (
                f"success {likeliest} through {rate} at {key}={value} (95% interval {low} to"
                f" {high}), so it works {'below' if likeliest == 'falls' else 'above'} that"
            )
        else:
            claim = f"no crossing: success is {likeliest} {rate} for {key} {span}"
        if self.finding == "undecided":
            chance = f"{self.chances[likeliest]:.0%}"
            return f"Too few trials to tell ({self.trials}). Likeliest, at {chance}: {claim}."
        return f"After {self.trials} trials, {claim}."

    def _number(self, value: float) -> str:
        """Three digits, or more where the range is narrow."""
        low, high = self.request["low"], self.request["high"]
        digits = 3 + max(0, int(math.log10(max(abs(low), abs(high)) / (high - low))))
        return f"{float(f'{value:.{digits}g}'):.12g}"


def withdraw_limit(folder: RunFolder) -> None:
    for name in (LIMIT_FILE, LIMIT_PAGE):
        (folder.path / name).unlink(missing_ok=True)


def publish_limit(limit: Limit) -> None:
    document = limit.request | {
        "trials": limit.trials,
        "finding": limit.finding,
        "chances": limit.chances,
        "crossing": limit.crossing._asdict() if limit.crossing else None,
        "sentence": limit.sentence,
    }
    page = render("limit", limit=limit, plot=_plot(limit), cautions=cautions(limit.run))
    write_whole(limit.run.folder.path / LIMIT_FILE, document_bytes(document))
    write_whole(limit.run.folder.path / LIMIT_PAGE, page)


def _plot(limit: Limit) -> Panel:
    key, rate = limit.request["key"], 100 * limit.request["rate"]
    x = Axis.around(key, (row[0] for row in limit.curve), limit.logarithmic)
    chart = Chart(x, Axis("success (%)", -15, 115), 720, 320)
    fitted, crossed, failed = COLOURS[0], COLOURS[4], COLOURS[1]
    median, low, high = ([(row[0], 100 * row[i]) for row in limit.curve] for i in (1, 2, 3))
    chart.band(low, high, fitted)
    chart.line(median, fitted)
    chart.line([(x.low, rate), (x.high, rate)], FAINT, dashed=True)
    if crossing := limit.crossing:
        chart.span(crossing.low, crossing.high, crossed)
        chart.line([(crossing.value, -15), (crossing.value, 115)], crossed)
    for group in limit.run.groups:
        for trial in group.trials:
            scatter = 3 + 9 * (trial.seed * 0.618 % 1)  # so that trials at one value all show
            success = trial.outcome == group.goal
            point = (group.swept[key], 100 + scatter if success else -scatter)
            chart.dot(point, COLOURS[2] if success else failed, f"{trial.name}: {trial.outcome}")
    legend = {"a success": COLOURS[2], "a failure": failed, "fitted rate, with 95%": fitted}
    legend |= {"the crossing, with 95%": crossed} if crossing else {}
    return Panel([Figure("Success rate", chart.svg(f"Success rate against {key}"))], legend)
