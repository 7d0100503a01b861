"""From overrides and config files to checked settings, for every cell of a sweep.

Weakest first: the models' defaults, the scenario's group files, the scenario, group files chosen
by the command, and values given by the command.
"""

import copy
import itertools
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

from hydra.core.utils import setup_globals
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from ..core.errors import InputError
from ..results.differences import leaves
from . import overrides as grammar
from .complaints import complaint
from .config_files import DEFAULT_SCENARIO, SCENARIO, ConfigFiles, Layer
from .identity import LOG_SUFFIX, plugin_targets
from .overrides import MAX_CELLS, RESET, Assignment
from .run_settings import MAX_TRIALS, RunSettings
from .settings import TrialSettings

Tree = dict[str, Any]
_FILE_NAME = re.compile(rf"[./\\].*(?<!{re.escape(LOG_SUFFIX)})$")
GROUPS = (*TrialSettings.model_fields, "launcher")


@dataclass(frozen=True)
class Cell:
    """One combination of swept values."""

    scenario: str
    swept: dict[str, Any]
    """A number or a text for each swept key but `scenario` and `seed`."""
    settings: TrialSettings
    given: frozenset[str]
    """The keys that a file or the command set, even to their defaults."""


@dataclass(frozen=True)
class Experiment:
    cells: tuple[Cell, ...]
    first_seeds: tuple[int, ...]
    """More than one only when `seed` is swept."""
    run: RunSettings
    folders: tuple[Path, ...]
    """Where the user's config files and plug-ins are looked for."""

    @property
    def seeds(self) -> list[int]:
        return sorted({first + i for first in self.first_seeds for i in range(self.run.trials)})


def trial_settings(
    overrides: Sequence[str] = (), config_dir: str | Path | None = None
) -> TrialSettings:
    """The settings of one trial, with the user's plug-ins made importable in this process."""
    experiment = Composer(config_dir).experiment(overrides, multirun=False)
    settings = experiment.cells[0].settings
    if plugin_targets(settings):
        sys.path[:0] = [str(folder) for folder in experiment.folders if str(folder) not in sys.path]
    return settings


class Composer:
    def __init__(self, config_dir: str | Path | None = None, default_trials: int = 1) -> None:
        self._defaults = _defaults() | {"trials": default_trials}
        given = [] if config_dir is None else [Path(config_dir).expanduser()]
        if given and not given[0].is_dir():
            raise InputError(f"--config-dir {config_dir}: no such folder")
        self._folders = tuple(dict.fromkeys(folder.resolve() for folder in [*given, Path.cwd()]))
        self._files = ConfigFiles(self._folders, GROUPS)

    def experiment(
        self, overrides: Iterable[str | Assignment], multirun: bool = True
    ) -> Experiment:
        assignments = self._assignments(overrides)
        _check_sweep(assignments, multirun)
        cells: dict[str, Cell] = {}
        runs: list[RunSettings] = []
        for values in itertools.product(*(item.values for item in assignments)):
            chosen = dict(zip((item.key for item in assignments), values, strict=True))
            scenario, settings, given, run = self._compose(chosen)
            swept = {
                item.key: _column_value(chosen[item.key])
                for item in assignments
                if item.swept and item.key not in (SCENARIO, "seed")
            }
            cells.setdefault(json.dumps([scenario, swept]), Cell(scenario, swept, settings, given))
            runs.append(run)
        swept_seed = any(item.swept and item.key == "seed" for item in assignments)
        for key, value in runs[0]:
            if any(getattr(run, key) != value for run in runs) and not (
                key == "seed" and swept_seed
            ):
                raise InputError(f"{key}: must be the same for the whole sweep")
        first_seeds = tuple(sorted({run.seed for run in runs}))
        if len(cells) * len(first_seeds) * runs[0].trials > MAX_TRIALS:
            raise InputError(f"trials: a run holds at most {MAX_TRIALS:,} in all")
        return Experiment(tuple(cells.values()), first_seeds, runs[0], self._folders)

    def _assignments(self, overrides: Iterable[str | Assignment]) -> list[Assignment]:
        latest: dict[str, Assignment] = {}
        for item in overrides:
            assignment = grammar.parse(item, self._files.options) if isinstance(item, str) else item
            latest.pop(assignment.key, None)
            latest[assignment.key] = assignment
        return list(latest.values())

    def _compose(
        self, chosen: Mapping[str, Any]
    ) -> tuple[str, TrialSettings, frozenset[str], RunSettings]:
        choices = {
            key: self._files.option_named(key, str(value))
            for key, value in chosen.items()
            if self._files.is_group(key) and isinstance(value, str | int)
        }
        typed: Tree = {}
        for key, value in chosen.items():
            if key not in choices:
                typed = _merged(typed, _nested(key, value), "")
        if SCENARIO in typed:
            raise InputError(f"scenario: choose from {', '.join(self._files.options(SCENARIO))}")
        layers = [*self._files.layers(choices), Layer(None, typed)]
        scenario = choices.get(SCENARIO, DEFAULT_SCENARIO)

        tree = self._defaults
        for layer in layers:
            try:
                tree = _merged(tree, self._with_files_found(layer.values, layer.file), "")
            except InputError as error:
                raise InputError(f"{layer.file}: {error}" if layer.file else str(error)) from None
        tree = _resolved(tree, scenario)
        try:
            run = RunSettings.model_validate(
                {key: tree[key] for key in RunSettings.model_fields if key in tree}
            )
            settings = TrialSettings.model_validate(
                {key: value for key, value in tree.items() if key not in RunSettings.model_fields}
            )
        except ValidationError as error:
            known = [SCENARIO, *(key for key, _ in leaves(_defaults()))]
            raise InputError(complaint(error, tree, known, layers)) from None
        given = frozenset(key for layer in layers for key, _ in leaves(layer.values))
        return scenario, settings, given, run

    def _with_files_found(self, node: Any, origin: Path | None) -> Any:
        """Names of files become absolute, so that workers and replays find them from anywhere."""
        if isinstance(node, Mapping):
            return {
                key: value if key in ("out", "_target_") else self._with_files_found(value, origin)
                for key, value in node.items()
            }
        if isinstance(node, list | tuple):
            return [self._with_files_found(item, origin) for item in node]
        if isinstance(node, str | Path) and _FILE_NAME.search(str(node)):
            beside = [origin.parent, *self._folders] if origin else self._folders[::-1]
            for folder in beside:
                file = os.path.join(folder, os.path.expanduser(node))  # noqa: PTH111, PTH118
                if os.path.isfile(file):  # noqa: PTH113 (Path raises on text that is no path)
                    return os.path.normpath(file)
        return node


def _check_sweep(assignments: list[Assignment], multirun: bool) -> None:
    for item in assignments:
        if item.swept and not multirun:
            raise InputError(
                f"{item.key}: several values are a sweep, which needs `landbench run -m`;"
                " a list goes in brackets"
            )
        if not item.values:
            raise InputError(f"{item.key}: the sweep has no values")
    if math.prod(len(item.values) for item in assignments) > MAX_CELLS:
        keys = ", ".join(item.key for item in assignments if item.swept)
        raise InputError(f"{keys}: a sweep has at most {MAX_CELLS:,} combinations")


@cache
def _defaults() -> Tree:
    return RunSettings().model_dump(mode="json") | TrialSettings().model_dump(mode="json")


def _nested(key: str, value: Any) -> Tree:
    for name in reversed(key.split(".")):
        value = {name: value}
    return value


def _merged(base: Any, layer: Any, key: str) -> Any:
    """`layer` over `base`, changing neither."""
    if isinstance(layer, bool) and type(base) in (int, float):
        raise InputError(f"{key}: should be a number, not {str(layer).lower()}")
    if not isinstance(layer, Mapping):
        return layer
    if isinstance(base, list) and layer and all(str(index).isdigit() for index in layer):
        if max(map(int, layer)) >= len(base):
            raise InputError(f"{key}: has only {len(base)} items")
        items = _merged(dict(enumerate(base)), {int(i): item for i, item in layer.items()}, key)
        return list(items.values())
    another_class = (
        isinstance(base, dict)
        and ("name" in base or "_target_" in base)
        and layer.get("_target_", base.get("_target_")) != base.get("_target_")
    )
    merged = {} if another_class or not isinstance(base, dict) else copy.copy(base)
    for name, value in layer.items():
        merged[name] = _merged(merged.get(name), value, f"{key}.{name}" if key else str(name))
    return merged


def _resolved(tree: Tree, scenario: str) -> Tree:
    """Without what `~key` took out, and with `${...}` filled in."""

    def kept(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        return {key: kept(value) for key, value in node.items() if value is not RESET}

    tree = kept(tree)
    if "${" not in repr(tree):
        return tree
    setup_globals()
    try:
        config = OmegaConf.create(tree | {SCENARIO: scenario})
        tree = cast(Tree, OmegaConf.to_container(config, resolve=True))
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    del tree[SCENARIO]
    return tree


def _column_value(value: Any) -> bool | int | float | str:
    if isinstance(value, float):
        value = float(f"{value:.12g}")  # range() adds up rounding errors
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    if isinstance(value, bool | int | str | Path):
        return str(value) if isinstance(value, Path) else value
    return json.dumps(value, default=str)
