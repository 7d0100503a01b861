"""Sweeps from Python: settings in, a DataFrame out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..results.runs import Run
from ..results.store import RESULT_COLUMNS
from . import sweep as sweeps
from .compose import Composer
from .overrides import Assignment
from .progress import Progress

TEXT_COLUMNS = ("outcome", "reason", "landed_on")


def run(
    *overrides: str,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    config_dir: str | Path | None = None,
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Fly trials as `landbench run -m` does, and return the rows of trials.csv.

        run("weather.wind_mps=2,8", scenario="night", trials=20)
        run(scenario="fog", ugv={"speed_mps": 5}, sweep={"weather.visibility_m": [20, 50]})

    `attrs["out"]` of the result is the run folder. Bad input raises `InputError` before any trial
    flies; a trial that fails is a row, with `outcome` and `reason`.
    """
    if not all(isinstance(word, str) for word in overrides):
        raise InputError("overrides: give each KEY=VALUE as an argument of its own, as in *words")
    if "require" in settings or any(word.startswith("require=") for word in overrides):
        raise InputError("require: it sets the command's exit status; in Python, test the rows")
    assignments = [
        *overrides,
        *(Assignment(key, (_plain(value),)) for key, value in settings.items()),
        *(Assignment(key, _choices(values), True) for key, values in (sweep or {}).items()),
    ]
    return _frame(sweeps.sweep(Composer(config_dir).experiment(assignments), Progress(progress)))


def load(run_folder: str | Path) -> pd.DataFrame:
    """The rows of a stored run, finished or not."""
    return _frame(Run.read(Path(run_folder)))


def _frame(stored: Run) -> pd.DataFrame:
    frame = pd.DataFrame([trial.row for trial in stored.trials], columns=pd.Index(stored.columns))
    frame = frame.astype({name: float for name in RESULT_COLUMNS if name not in TEXT_COLUMNS})
    frame.attrs["out"] = str(stored.folder.path)
    return frame


def _choices(values: Any) -> tuple[Any, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return tuple(map(_plain, values if several else [values]))


def _plain(value: Any) -> Any:
    """As YAML would give it, from a class, and from NumPy's, OmegaConf's and pathlib's types."""
    if isinstance(value, type):
        return {"_target_": f"{value.__module__}.{value.__qualname__}"}
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        plain = {key: _plain(item) for key, item in value.items()}
        return plain | plain["_target_"] if isinstance(value.get("_target_"), type) else plain
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
