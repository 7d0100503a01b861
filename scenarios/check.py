"""The regression gate: which flights and images it scores, and in which processes."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pebble import ProcessExpired

from ..core.errors import InputError, PluginError
from ..results.differences import leaves
from .check_scores import LabelledBoxes, LabelledGround, Scores, digest, flight_scores, mean_of
from .check_script import VERSION
from .compose import Composer
from .identity import plugin_targets
from .settings import TrialSettings
from .spawn import one_thread_pool, usable_cores

SCENARIOS = "scenario=day,night,fog"
# What is flown over. The cameras and the perception are what is tested, and the rest is unused.
FLIGHT_GROUPS = ("weather", "ugv", "pad", "world", "renderer")
UNUSED = re.compile(r"[+~]*(aircraft|autopilot|controller|start|sensors|launcher|out|require)\b")
MOST_FLIGHTS = 1000


class Gate:
    def __init__(
        self,
        overrides: Sequence[str] = (),
        config_dir: str | Path | None = None,
        images: Mapping[str, LabelledBoxes | LabelledGround] | None = None,
    ) -> None:
        for override in filter(UNUSED.match, overrides):
            raise InputError(f"{override}: has no effect on the gate's scripted flights")
        self._experiment = experiment = Composer(config_dir).experiment([SCENARIOS, *overrides])
        for key in experiment.cells[0].swept:
            raise InputError(
                f"{key}: the gate takes one value; only scenario and seed take several"
            )
        if len(experiment.cells) * len(experiment.seeds) > MOST_FLIGHTS:
            raise InputError(f"trials: the gate flies at most {MOST_FLIGHTS} flights")
        if any(plugin_targets(cell.settings) for cell in experiment.cells):
            sys.path[:0] = [str(each) for each in experiment.folders if str(each) not in sys.path]
        self._images = images or {}

    @property
    def inputs(self) -> dict[str, Any]:
        """What two sets of scores must share to be comparable."""
        flights = {cell.scenario: _unlike_default(cell.settings) for cell in self._experiment.cells}
        images = {name: each.description for name, each in self._images.items()}
        return {"script": VERSION, "seeds": self._experiment.seeds, "flights": flights} | images

    def scores(self) -> Scores:
        """By `scenario.metric`; over several seeds, the mean. Raises if perception does."""
        cells, seeds = self._experiment.cells, self._experiment.seeds
        tasks = [(flight_scores, (cell.settings, seed)) for cell in cells for seed in seeds]
        tasks += [(each.scores, (cells[0].settings,)) for each in self._images.values()]
        results = iter(self._results(tasks))
        groups = {cell.scenario: [next(results) for _ in seeds] for cell in cells}
        groups |= {name: [next(results)] for name in self._images}
        return {
            f"{group}.{metric}": mean_of(each[metric] for each in repeats)
            for group, repeats in groups.items()
            for metric in repeats[0]
        }

    def _results(self, tasks: list[tuple[Any, tuple[Any, ...]]]) -> list[Scores]:
        run = self._experiment.run
        jobs = min(run.jobs or usable_cores(), len(tasks))
        if jobs == 1:
            return [function(*arguments) for function, arguments in tasks]
        pool = one_thread_pool(jobs)
        try:
            futures = [pool.schedule(function, arguments) for function, arguments in tasks]
            return [future.result() for future in futures]
        except ProcessExpired as error:
            raise PluginError(f"a worker died with exit status {error.exitcode}") from error
        finally:
            pool.stop()
            pool.join()


def _unlike_default(settings: TrialSettings) -> dict[str, Any]:
    """Files stand as their contents, so that a baseline holds in another checkout."""
    default, chosen = (
        dict(leaves(each.model_dump(mode="json", include=set(FLIGHT_GROUPS))))
        for each in (TrialSettings(), settings)
    )
    return {
        key: digest(Path(value).read_bytes().replace(b"\r", b"")) if _is_file(value) else value
        for key, value in chosen.items()
        if key not in default or value != default[key]
    }


def _is_file(value: Any) -> bool:
    return isinstance(value, str) and os.path.isfile(value)  # noqa: PTH113 (text that is no path)
