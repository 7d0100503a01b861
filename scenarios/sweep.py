"""Fly an experiment into its run folder, starting from whatever is already there."""

import contextlib
import hashlib
import re
import sys
import time
import uuid
from collections.abc import Generator, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..core.errors import InputError
from ..core.files import write_whole
from ..core.metrics.statistics import trials_to_show
from ..core.settings import Plugin
from ..results import store
from ..results.differences import as_text
from ..results.runs import Run, cell_key
from ..results.store import RunFolder, StoredTrial
from . import identity, manifest
from .compose import Cell, Experiment
from .pool import Pool
from .preflight import needs_preflight
from .progress import Progress
from .spawn import usable_cores
from .worker import Orders, Task, unwritable

FLY = "landbench.scenarios.trial:fly"
LOCK_FILE = ".lock"
TABLE_PERIOD_S = 5.0
MAX_NAME_CHARACTERS = 100


def sweep(experiment: Experiment, progress: Progress) -> Run:
    """Fly every trial that is missing or ended in `error`, and write the run's files."""
    require, seeds = experiment.run.require, experiment.seeds
    if require and len(seeds) < trials_to_show(require):
        raise InputError(
            f"require={require:g} cannot be met with trials={len(seeds)}: even if all succeed,"
            f" the Wilson lower bound needs trials={trials_to_show(require)} or more"
        )
    with open_run(experiment, progress) as run:
        # Seed by seed, so that an interrupted sweep has about as many trials of each cell.
        run.fly([task_of(cell, seed) for seed in seeds for cell in experiment.cells])
    return run.so_far()


def task_of(cell: Cell, seed: int) -> Task:
    values = (f"{key.rpartition('.')[2]}={as_text(v)}" for key, v in sorted(cell.swept.items()))
    name = "-".join([cell.scenario, *values])
    safe = re.sub(r"^[.=-]|[^a-z0-9_.=-]", "_", name.lower())[:MAX_NAME_CHARACTERS]
    if safe != name:  # two names may have become one
        safe += "-" + hashlib.sha256(cell_key(cell.scenario, cell.swept).encode()).hexdigest()[:8]
    return Task(f"{safe}-seed{seed}", cell.scenario, cell.swept, cell.settings, seed)


class OpenRun:
    """A run folder that this process has locked."""

    def __init__(
        self,
        folder: RunFolder,
        description: dict[str, Any],
        experiment: Experiment,
        orders: Orders,
        pool: Pool,
        progress: Progress,
    ) -> None:
        self.folder, self._description, self._settings = folder, description, experiment.run
        self._orders, self._pool, self._progress = orders, pool, progress
        self._stored = {trial.name: trial for trial in folder.read_all()}

    def so_far(self) -> Run:
        return Run.of(self.folder, self._description, self._stored.values())

    def fly(self, tasks: Sequence[Task], total: int | None = None) -> list[StoredTrial]:
        """`total` is how many the progress bar should expect, if more calls will follow."""
        needed = [
            task
            for task in tasks
            if task.name not in self._stored or self._stored[task.name].outcome == "error"
        ]
        self._progress.expect(total or len(tasks), skipped=len(tasks) - len(needed))
        if needed:
            for stale in (store.SUMMARY_FILE, store.REPORT_FILE):
                (self.folder.path / stale).unlink(missing_ok=True)
            written_s = time.monotonic()
            with contextlib.closing(self._launch(needed)) as names:
                for name in names:
                    self._progress.beat(self._pool.pulse)
                    if name is None:
                        continue
                    self._stored[name] = self.folder.read(name)
                    self._progress.finished(self._stored[name])
                    if time.monotonic() - written_s > TABLE_PERIOD_S + len(self._stored) / 1000:
                        self.write_table()
                        written_s = time.monotonic()
        return [self._stored[task.name] for task in tasks]

    def write_table(self) -> None:
        write_whole(self.folder.path / store.TABLE_FILE, self.so_far().table())

    def salvage(self) -> None:
        """After an interruption, list the trials that did finish."""
        with contextlib.suppress(OSError):
            for name in set(self.folder.names()) - set(self._stored):
                self._stored[name] = self.folder.read(name)
            self.folder.clear_unfinished()
            self.write_table()

    def _launch(self, tasks: Sequence[Task]) -> Generator[str | None, None, None]:
        if self._settings.launcher.name == "local":
            return self._pool.fly(tasks)
        from .slurm import fly_on_cluster

        return fly_on_cluster(self._orders, tasks, self._settings.launcher, self._settings.jobs)


@contextlib.contextmanager
def open_run(
    experiment: Experiment, progress: Progress, limits: dict[str, Any] | None = None
) -> Iterator[OpenRun]:
    """Check all that can be checked, lock the folder, and on leaving write its reports."""
    settings = experiment.run
    if settings.launcher.name == "slurm":
        from .slurm import check_cluster

        check_cluster(settings.launcher)
    # Without plug-ins, a user's random.py or code.py must not stand in for Python's.
    plugged = any(identity.plugin_targets(cell.settings) for cell in experiment.cells)
    entries = (*experiment.folders, *sys.path) if plugged else sys.path
    search_path = tuple(dict.fromkeys(str(Path(entry).absolute()) for entry in entries))
    fingerprints = identity.fingerprints([cell.settings for cell in experiment.cells], search_path)
    description = manifest.describe(experiment, fingerprints, limits)
    out = Path(settings.out).expanduser() if settings.out else _new_folder()
    folder = RunFolder(out)
    jobs, hang_s = _patience(experiment)
    orders = Orders(out.absolute(), FLY, search_path, fingerprints, hang_s)
    try:
        _refuse_occupied(folder, description)
        with Pool(orders, jobs) as pool:
            for cell in experiment.cells:
                if needs_preflight(cell.settings):
                    pool.check(cell.settings)
            with _locked(out, progress), progress:
                _refuse_occupied(folder, description)
                description = _adopt(folder, description)
                run = OpenRun(folder, description, experiment, orders, pool, progress)
                progress.say(f"{'Resuming' if folder.names() else 'Flying into'} {out}")
                try:
                    yield run
                except BaseException:
                    pool.close()
                    run.salvage()
                    raise
                pool.halt()
                _publish(run)
    except OSError as error:
        raise unwritable(out, error) from error


def _patience(experiment: Experiment) -> tuple[int, float]:
    """Workers and `hang_s`. An external controller has one port, and may be started by hand."""
    settings = experiment.run
    waits_s = [
        controller.wait_s
        for controller in (cell.settings.controller for cell in experiment.cells)
        if not isinstance(controller, Plugin) and controller.name == "external"
    ]
    if waits_s and settings.launcher.name != "local":
        raise InputError("controller=external listens on loopback, so it needs launcher=local")
    if waits_s:
        return 1, settings.hang_s + max(waits_s)
    if any(cell.settings.renderer.name == "airsim" for cell in experiment.cells):
        if settings.launcher.name != "local":
            raise InputError("renderer=airsim has one server, so it needs launcher=local")
        return 1, settings.hang_s + max(c.settings.renderer.timeout_s for c in experiment.cells)
    return settings.jobs or usable_cores(), settings.hang_s


def _publish(run: OpenRun) -> None:
    from ..results.report import publish

    publish(run.so_far())


def _new_folder() -> Path:
    """The random part keeps apart two runs that start in the same second."""
    return Path("runs") / f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{uuid.uuid4().hex[:4]}"


def _refuse_occupied(folder: RunFolder, description: dict[str, Any]) -> None:
    if not folder.path.exists():
        return
    visible = sorted(path.name for path in folder.path.iterdir() if not path.name.startswith("."))
    if visible and store.RUN_FILE not in visible:
        raise InputError(
            f"out: {folder.path} is not a run folder and is not empty (it holds {visible[0]});"
            " choose a new out"
        )
    if visible:
        folder.manifest()  # somebody else's run.json is not ours to replace
    if folder.names():
        manifest.refuse_another(folder, description)


def _adopt(folder: RunFolder, description: dict[str, Any]) -> dict[str, Any]:
    if folder.names():
        stored = folder.manifest()
        sizes = (stored["trials_each"], description["trials_each"])
        description = stored | {"trials_each": max(sizes) if all(sizes) else None}
    write_whole(folder.path / store.RUN_FILE, store.document_bytes(description))
    folder.trials.mkdir(exist_ok=True)
    folder.clear_unfinished()
    return description


@contextlib.contextmanager
def _locked(out: Path, progress: Progress) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        progress.say(f"Waiting for another run that is using {out}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
