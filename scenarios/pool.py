"""Trials on this machine, in spawned workers of one thread each."""

import multiprocessing
import signal
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import partial
from pathlib import Path
from typing import Any, Self

from pebble import ProcessExpired, ProcessPool

from ..core.errors import InputError
from ..core.files import unfinished
from . import worker
from .settings import TrialSettings
from .spawn import one_thread_pool
from .worker import Orders, Pulse, Task

TICK_S = 0.1


class Pool:
    """Workers start when first needed, and stay warm until the pool is closed."""

    def __init__(self, orders: Orders, jobs: int) -> None:
        self._orders = orders
        self._lanes = [_Lane(orders) for _ in range(jobs)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def halt(self) -> None:
        """Tell the workers to end, without waiting for them."""
        for lane in self._lanes:
            lane.halt()

    def close(self) -> None:
        self.halt()
        for lane in self._lanes:
            lane.close()

    @property
    def pulse(self) -> Pulse:
        """Of a worker that is compiling, or else of the first."""
        return max((lane.pulse for lane in self._lanes), key=lambda pulse: pulse.compiling)

    def check(self, settings: TrialSettings) -> None:
        """Raise `InputError` if a plug-in or a file is unusable. Users' code stays in workers."""
        lane = self._lanes[0]
        lane.submit(worker.check, settings)
        while not lane.is_over():
            wait([lane.future], TICK_S)
        if fault := lane.fault():
            raise InputError(f"while the plug-ins and files were being checked, {fault}")

    def fly(self, tasks: Iterable[Task]) -> Generator[str | None, None, None]:
        """Yields the name of each trial once it is stored, and None now and then in between."""
        waiting = iter(tasks)
        flying: dict[_Lane, tuple[Task, Path]] = {}

        def launch(lane: _Lane) -> None:
            if task := next(waiting, None):
                flying[lane] = task, unfinished(self._orders.out / "trials" / task.name)
                lane.submit(worker.fly, *flying[lane])

        try:
            for lane in self._lanes:
                launch(lane)
            while flying:
                wait([lane.future for lane in flying], TICK_S, FIRST_COMPLETED)
                for lane in [lane for lane in flying if lane.is_over()]:
                    task, last_words = flying[lane]
                    if fault := lane.fault():
                        stack = (
                            last_words.read_text(errors="replace") if last_words.exists() else ""
                        )
                        worker.store_error(self._orders, task, fault, f"{fault}\n\n{stack}")
                    last_words.unlink(missing_ok=True)
                    del flying[lane]
                    launch(lane)
                    yield task.name
                yield None
        except OSError as error:
            raise worker.unwritable(self._orders.out, error) from error


class _Lane:
    """One worker with a pool to itself, so that killing it can disturb no other."""

    future: Future

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._pool: ProcessPool | None = None
        self.pulse: Pulse = multiprocessing.get_context("spawn").RawValue(Pulse)

    def submit(self, function: Callable[..., None], *arguments: Any) -> None:
        if self._pool is None or not self._pool.active:
            self.close()
            self._pool = one_thread_pool(1, partial(worker.start, self._orders, self.pulse))
        self.pulse.at_s, self.pulse.compiling, self.pulse.time_s = 0.0, False, 0.0
        self.future = self._pool.schedule(function, arguments)

    def is_over(self) -> bool:
        watched = self.pulse.at_s and not self.pulse.compiling
        hung = watched and time.monotonic() - self.pulse.at_s > self._orders.hang_s
        return self.future.done() or bool(hung)

    def fault(self) -> str | None:
        """How the worker failed, if it did. What it raised on purpose is raised again."""
        if not self.future.done():
            self.close()
            return f"the worker hung: no step for {self._orders.hang_s:g} s (hang_s)"
        try:
            self.future.result()
        except (ProcessExpired, BrokenExecutor) as error:
            self.close()
            code = getattr(error, "exitcode", 1)
            cause = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"status {code}"
            return f"the worker died ({cause})"
        return None

    def halt(self) -> None:
        if self._pool is not None:
            self._pool.stop()

    def close(self) -> None:
        if self._pool is not None:
            self._pool.stop()
            self._pool.join()
            self._pool = None
