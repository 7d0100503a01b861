"""Numba compilation, cached in the user's folder.

Numba's own cache misses an edit to a callee in another file, and fails in a read-only install.
Here each module's cache is keyed by its source and by that of every landbench module it imports.
"""

import contextlib
import hashlib
import inspect
import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import config
from platformdirs import user_cache_path

from .errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_folder() -> Path:
    """Where landbench keeps whatever it can make again. `LANDBENCH_CACHE` moves it."""
    folder = Path(os.environ.get("LANDBENCH_CACHE") or user_cache_path("landbench"))
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (os.access(folder, os.W_OK) and folder.is_dir()):
        raise InputError(
            f"{folder}: compiled code cannot be kept there; set LANDBENCH_CACHE to a folder that"
            " you can write to"
        )
    return folder


def kernel(function: Function) -> Function:
    """Compile `function` at its first call. No fastmath, so results repeat bit for bit."""
    folder = cache_folder() / "kernels" / _source_key(Path(inspect.getfile(function)))
    numba_config = cast(Any, config)
    users_folder, numba_config.CACHE_DIR = numba_config.CACHE_DIR, str(folder)
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
    finally:
        numba_config.CACHE_DIR = users_folder


def inlined(function: Function) -> Function:
    """A piece of a kernel, pasted into its callers so that their loops still vectorise."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def shader(function: Function) -> Function:
    """A part of a kernel that allocates nothing, and so need not count references to arrays."""
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", **options)(function))


@cache
def _source_key(module: Path) -> str:
    sources: dict[Path, bytes] = {}
    pending = [module]
    while pending:
        path = pending.pop()
        if path not in sources:
            sources[path] = path.read_bytes()
            pending.extend(_imported_files(path, sources[path]))
    return hashlib.sha256(b"".join(sources.values())).hexdigest()[:16]


def _imported_files(path: Path, source: bytes) -> Iterator[Path]:
    for dots, module, names in _RELATIVE_IMPORT.findall(source):
        base = path.parents[len(dots) - 1].joinpath(*module.decode().split("."))
        candidates = [base, *(base / name for name in re.findall(r"\w+", names.decode()))]
        yield from filter(Path.is_file, (stem.with_suffix(".py") for stem in candidates))
