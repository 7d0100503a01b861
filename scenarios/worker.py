"""What runs inside a worker process: fly one trial, store it, and show signs of life meanwhile."""

import contextlib
import faulthandler
import hashlib
import json
import os
import pkgutil
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from ctypes import Structure, c_bool, c_double
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, NoReturn

from filelock import FileLock

from ..core.errors import InputError, PluginError
from ..core.record import TrialRecord
from ..results.store import RESULT_COLUMNS, STEPS_FILE, RunFolder, calibration_copy
from . import identity
from .settings import TrialSettings

TRACEBACK_FILE = "traceback.txt"
MAX_REASON_CHARACTERS = 500


@dataclass(frozen=True)
class Task:
    name: str
    scenario: str
    swept: dict[str, Any]
    settings: TrialSettings
    seed: int


@dataclass(frozen=True)
class Orders:
    """What holds for every trial of a run."""

    out: Path
    fly: str
    """The function that flies a trial, as `module:name`."""
    search_path: tuple[str, ...]
    """`sys.path`, with the user's folders first."""
    fingerprints: dict[str, Any]
    hang_s: float


class Pulse(Structure):
    """Shared with the parent. `at_s` is the last sign of life, or 0 while silence is expected."""

    _fields_ = (
        ("at_s", c_double),
        ("compiling", c_bool),
        ("time_s", c_double),
        ("height_m", c_double),
    )


class _Stopped(BaseException):
    """Unwinds the trial, so that it closes whatever it started."""


_orders: Orders
_pulse: Pulse


def start(orders: Orders, pulse: Pulse) -> None:
    global _orders, _pulse
    _orders, _pulse = orders, pulse
    sys.path[:] = orders.search_path


def check(settings: TrialSettings) -> None:
    from .preflight import preflight

    _flyer()
    _pulse.at_s = time.monotonic()
    preflight(settings)


def fly(task: Task, last_words: Path) -> None:
    """Should the process hang or crash, its stack is left in `last_words`."""
    fly_trial = _flyer()
    _refuse_changes(task.settings)
    with _stoppable(), last_words.open("w") as stack_file:
        faulthandler.enable(stack_file)
        try:
            with _alone_until_compiled():
                record = fly_trial(task.settings, task.seed, _StepWatcher(stack_file))
            store(_orders, task, record.result, record.details, _files(task, record))
        except (_Stopped, InputError):
            raise
        except BaseException as error:
            reason = str(error) if isinstance(error, PluginError) else _described(error)
            store_error(_orders, task, reason, traceback.format_exc())
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.disable()


def store(
    orders: Orders,
    task: Task,
    result: dict[str, Any],
    details: dict[str, Any],
    files: dict[str, bytes],
) -> None:
    document = {
        "package_version": orders.fingerprints["versions"]["landbench"],
        "scenario": task.scenario,
        "seed": task.seed,
        "swept": task.swept,
        "result": dict.fromkeys(RESULT_COLUMNS) | result,
        "details": details,
        "settings": task.settings.model_dump(mode="json"),
    }
    try:
        RunFolder(orders.out).add(task.name, document, files)
    except OSError as error:
        raise unwritable(orders.out, error) from error


def store_error(orders: Orders, task: Task, reason: str, trace: str) -> None:
    result = {"outcome": "error", "reason": " ".join(reason.split())[:MAX_REASON_CHARACTERS]}
    store(orders, task, result, {}, {TRACEBACK_FILE: trace.encode(errors="replace")})


def unwritable(out: Path, error: OSError) -> InputError:
    return InputError(f"out: cannot write to {out}: {error.strerror or error}")


def _files(task: Task, record: TrialRecord) -> dict[str, bytes]:
    from ..results.by_range import tally_by_range
    from ..results.sheets import columns_csv

    record.details["by_range"] = tally_by_range(record.steps)  # so reports need not read steps
    files = {STEPS_FILE: columns_csv(record.steps).encode(), **record.files}
    for band in ("rgb", "ir"):  # a replay needs the lens as it was
        if (camera := getattr(task.settings.cameras, band)) and camera.calibration:
            files[calibration_copy(band, camera.calibration)] = Path(
                camera.calibration
            ).read_bytes()
    return files


def _described(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error))


class _StepWatcher:
    def __init__(self, stack_file: IO[str]) -> None:
        self._stack_file = stack_file
        self._armed_s = 0.0
        self._beat()

    def __call__(self, trial: Any) -> None:
        _pulse.time_s = trial.time_s
        _pulse.height_m = trial.truth.deck.position_m[2] - trial.truth.aircraft.position_m[2]
        self._beat()

    def _beat(self) -> None:
        _pulse.at_s = now_s = time.monotonic()
        if now_s - self._armed_s > _orders.hang_s / 4:  # arming starts a thread, so not each step
            self._armed_s = now_s
            faulthandler.dump_traceback_later(_orders.hang_s / 2, file=self._stack_file)


@cache
def _flyer() -> Callable[..., TrialRecord]:
    fly_trial = pkgutil.resolve_name(_orders.fly)
    if "numba" in sys.modules:
        _excuse_compiling()
    return fly_trial


def _excuse_compiling() -> None:
    from numba.core import event

    class Excuse(event.Listener):
        depth = 0

        def on_start(self, event: event.Event) -> None:
            self.depth += 1
            _pulse.compiling = True

        def on_end(self, event: event.Event) -> None:
            self.depth -= 1
            _pulse.at_s, _pulse.compiling = time.monotonic(), self.depth > 0

    event.register("numba:compile", Excuse())


@contextlib.contextmanager
def _alone_until_compiled() -> Iterator[None]:
    """After an install, one worker flies and compiles; the others then load its kernels."""
    if "numba" not in sys.modules:
        yield
        return
    from ..core.jit import cache_folder

    code = json.dumps([str(identity.PACKAGE), *map(_orders.fingerprints.get, ("versions", "code"))])
    compiled = cache_folder() / "kernels" / f"{hashlib.sha256(code.encode()).hexdigest()[:16]}.done"
    if not compiled.exists():
        compiled.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(compiled.with_suffix(".lock")):
            if not compiled.exists():
                yield
                compiled.touch()
                return
    yield


def _refuse_changes(settings: TrialSettings) -> None:
    """A late worker, such as a queued Slurm job, must not fly with what was edited meanwhile."""
    now = {"files": identity.named_files(settings), **_loaded_code()}
    for target in identity.plugin_targets(settings).values():
        now["plugins"] = now.get("plugins", {}) | _loaded_plugin(target)
    for kind, digests in now.items():
        hint = identity.LOG_HINT if kind == "files" else ""
        for name, digest in digests.items():
            if _orders.fingerprints[kind].get(name, digest) != digest:
                raise InputError(
                    f"{name} changed during the run, so no more trials were flown{hint}"
                )


@cache
def _loaded_code() -> dict[str, dict[str, str]]:
    return {
        "code": identity.own_files(identity.CODE_SUFFIXES),
        "weights": identity.own_files(identity.WEIGHT_SUFFIXES),
    }


@cache
def _loaded_plugin(target: str) -> dict[str, str]:
    return identity.plugin_sources(target, _orders.search_path)


@contextlib.contextmanager
def _stoppable() -> Iterator[None]:
    def stop(*_: object) -> NoReturn:
        raise _Stopped

    between_trials = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except _Stopped:
        os._exit(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, between_trials)
