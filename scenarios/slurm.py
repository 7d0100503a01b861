"""Trials on a cluster: a job array whose jobs each store their share in the run folder."""

import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError

from ..core.errors import InputError
from ..results.store import TRIAL_FILE, RunFolder
from . import worker
from .pool import Pool
from .run_settings import LauncherSettings
from .worker import Orders, Task

DEFAULT_JOBS = 32
POLL_S = 0.5
QUEUE_POLL_S = 10.0  # the scheduler is shared, so it is asked far less often than the folder


def check_cluster(launcher: LauncherSettings) -> None:
    if launcher.executor == "slurm" and not (shutil.which("sbatch") and shutil.which("srun")):
        raise InputError("launcher=slurm: sbatch and srun are not on PATH; run on a login node")


def fly_on_cluster(
    orders: Orders, tasks: Iterable[Task], launcher: LauncherSettings, jobs: int | None
) -> Generator[str | None, None, None]:
    """Yields the name of each trial once it is stored, and None now and then in between."""
    tasks = list(tasks)
    count = min(jobs or DEFAULT_JOBS, len(tasks))
    shares = [tasks[len(tasks) * i // count : len(tasks) * (i + 1) // count] for i in range(count)]
    folder = RunFolder(orders.out)
    earlier = {task.name: _stamp(folder, task) for task in tasks}  # errors, to be replaced
    try:
        submitted = _executor(launcher, orders.out, count).map_array(
            _fly_share, [orders] * count, shares
        )
    except FailedJobError as error:
        raise InputError(f"launcher=slurm: {' '.join(str(error).split())}") from error
    pending = {job: list(share) for job, share in zip(submitted, shares, strict=True)}
    asked_s = time.monotonic()
    try:
        while pending:
            time.sleep(POLL_S)
            ended = {job for job in pending if job.paths.result_pickle.exists()}
            if time.monotonic() - asked_s > QUEUE_POLL_S:
                asked_s = time.monotonic()
                ended |= _left_the_queue(list(pending), launcher)
            for job, share in list(pending.items()):
                while share and _stamp(folder, share[0]) != earlier[share[0].name]:
                    yield share.pop(0).name
                if job in ended:
                    yield from _account_for(job, pending.pop(job), orders)
            yield None
    finally:
        for job in pending:
            job.cancel(check=False)


def _executor(launcher: LauncherSettings, out: Path, count: int) -> submitit.Executor:
    logs = out / "slurm" / uuid.uuid4().hex[:8]  # job numbers come round again, so not by those
    if launcher.executor == "local":
        local = submitit.LocalExecutor(logs)
        local.update_parameters(timeout_min=launcher.time_min)
        return local
    cluster = submitit.SlurmExecutor(logs, max_num_timeout=0)
    named = {"partition": launcher.partition, "account": launcher.account}
    cluster.update_parameters(
        job_name="landbench",
        time=launcher.time_min,
        mem=f"{launcher.memory_mb}M",
        cpus_per_task=1,
        array_parallelism=count,
        additional_parameters=dict(launcher.sbatch),
        **{key: value for key, value in named.items() if value},
    )
    return cluster


def _fly_share(orders: Orders, tasks: list[Task]) -> str | None:
    """The whole of one job. Returns the message of bad input, which ends the run."""
    try:
        with Pool(orders, jobs=1) as pool:
            for name in filter(None, pool.fly(tasks)):
                print(name, file=sys.stderr, flush=True)
    except InputError as error:
        return str(error)
    return None


def _stamp(folder: RunFolder, task: Task) -> tuple[int, int] | None:
    try:
        status = (folder.trials / task.name / TRIAL_FILE).stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns


def _left_the_queue(jobs: list[submitit.Job], launcher: LauncherSettings) -> set[submitit.Job]:
    """submitit asks `sacct`, which knows nothing on a cluster without accounting; `squeue` does."""
    if launcher.executor == "local":
        return {job for job in jobs if job.done()}
    listing = subprocess.run(
        ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"],
        capture_output=True,
        text=True,
        check=False,
    )
    queued = listing.stdout.split()
    return {job for job in jobs if listing.returncode == 0 and job.job_id not in queued}


def _account_for(job: submitit.Job, unseen: list[Task], orders: Orders) -> Iterator[str]:
    if job.paths.result_pickle.exists() and job.exception() is None and job.result():
        raise InputError(job.result())
    for task in unseen:
        reason = f"Slurm job {job.job_id} ended before this trial did; see {job.paths.stderr}"
        worker.store_error(orders, task, reason, job.stderr() or "")
        yield task.name
