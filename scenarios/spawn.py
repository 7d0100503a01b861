"""Worker processes of one thread each, which end when their parent does."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import types
from collections.abc import Callable, Iterator
from multiprocessing.context import SpawnContext, SpawnProcess

from pebble import ProcessPool

ONE_THREAD: dict[str, str] = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ),
    "1",
)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def one_thread_pool(jobs: int, initializer: Callable[[], None] | None = None) -> ProcessPool:
    return ProcessPool(jobs, initializer=_start, initargs=(initializer,), context=_Context())


def _start(initializer: Callable[[], None] | None) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if initializer:
        initializer()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(2)
    os._exit(1)


class _Process(SpawnProcess):
    def start(self) -> None:
        with _workers_surroundings():
            super().start()


class _Context(SpawnContext):
    Process = _Process


_surroundings_lock = threading.Lock()


@contextlib.contextmanager
def _workers_surroundings() -> Iterator[None]:
    """One thread, and no `__main__`: a spawned process would run the user's script again."""
    with _surroundings_lock:
        main, before = sys.modules["__main__"], {name: os.getenv(name) for name in ONE_THREAD}
        sys.modules["__main__"] = types.ModuleType("__main__")
        os.environ.update(ONE_THREAD)
        try:
            yield
        finally:
            sys.modules["__main__"] = main
            for name, value in before.items():
                if value is None:
                    del os.environ[name]
                else:
                    os.environ[name] = value
