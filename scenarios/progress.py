"""One progress bar for a whole run. For a single trial it follows the flight."""

import time
from collections import Counter
from datetime import timedelta
from importlib.util import find_spec
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from ..results.store import StoredTrial
from .worker import Pulse

LOG_PERIOD_S = 30.0


class Progress:
    def __init__(self, shown: bool = True) -> None:
        self._console = Console(stderr=True, quiet=not shown)
        in_notebook = self._console.is_jupyter
        self._live = shown and bool(
            find_spec("ipywidgets") if in_notebook else self._console.is_terminal
        )
        self._bar = bars.Progress(
            bars.BarColumn(bar_width=30),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            auto_refresh=False,
            transient=True,
            disable=not self._live,
        )
        self._task = self._bar.add_task("starting", total=1.0)
        self._total = self._skipped = 0
        self._outcomes: Counter[str] = Counter()
        self._highest_m = 0.0
        self._began_s = self._beaten_s = self._last_done_s = self._logged_s = time.monotonic()

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        self._began_s = self._beaten_s = time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def say(self, message: str) -> None:
        self._console.print(Text(message), soft_wrap=True)

    def expect(self, total: int, skipped: int) -> None:
        """`skipped` more of the `total` turned out to be stored already."""
        self._total = total
        self._skipped += skipped

    def finished(self, trial: StoredTrial) -> None:
        self._outcomes[trial.outcome] += 1
        self._last_done_s = time.monotonic()

    def beat(self, pulse: Pulse) -> None:
        single = self._total - self._skipped == 1 and not self._outcomes
        share, words = self._of_flight(pulse) if single else self._of_sweep()
        waited_s, self._beaten_s = time.monotonic() - self._beaten_s, time.monotonic()
        if pulse.compiling:
            words += "  compiling (first run only)"
            self._began_s += 0 if self._outcomes else waited_s  # it will not happen again
        self._bar.update(self._task, completed=share, description=words, refresh=True)
        if not self._live and time.monotonic() - self._logged_s > LOG_PERIOD_S:
            self._logged_s = time.monotonic()
            self.say(words)

    def _of_flight(self, pulse: Pulse) -> tuple[float, str]:
        if not pulse.time_s:
            return 0.0, "starting"
        height_m = max(pulse.height_m, 0.0)
        self._highest_m = max(self._highest_m, height_m, 1.0)
        return 1 - height_m / self._highest_m, f"{pulse.time_s:.1f} s flown, {height_m:.1f} m up"

    def _of_sweep(self) -> tuple[float, str]:
        flown = self._outcomes.total()
        done = self._skipped + flown
        words = f"{done}/{self._total} trials"
        if flown:
            each_s = (self._last_done_s - self._began_s) / flown
            left_s = each_s * (self._total - done) - (time.monotonic() - self._last_done_s)
            counts = ", ".join(f"{count} {name}" for name, count in self._outcomes.most_common())
            words += f", {timedelta(seconds=round(max(left_s, 0)))} left  ({counts})"
        return done / self._total, words
