"""Fingerprints of all that a trial's result depends on, besides its settings and seed."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..results.differences import leaves
from .settings import TrialSettings

PACKAGE = Path(__file__).parents[1]
FLYING_FOLDERS = ("core", "sim", "perception", "controllers", "results", "scenarios")
CODE_SUFFIXES, WEIGHT_SUFFIXES = (".py",), (".onnx", ".safetensors")
LOG_SUFFIX = ".log"  # marks a file that a plug-in writes rather than reads
LOG_HINT = f" (if a plug-in writes it, end its name in {LOG_SUFFIX})"
LIBRARIES = ("numpy", "scipy", "numba", "mujoco", "onnxruntime", "pymavlink")


def fingerprints(cells: Sequence[TrialSettings], search: Sequence[str]) -> dict[str, Any]:
    targets = sorted({target for cell in cells for target in plugin_targets(cell).values()})
    sources = (plugin_sources(target, search).items() for target in targets)
    return {
        "versions": versions(),
        "code": own_files(CODE_SUFFIXES),
        "weights": own_files(WEIGHT_SUFFIXES),
        "plugins": dict(item for items in sources for item in items),
        "files": dict(item for cell in cells for item in named_files(cell).items()),
    }


def own_files(suffixes: tuple[str, ...]) -> dict[str, str]:
    files = (file for folder in FLYING_FOLDERS for file in (PACKAGE / folder).rglob("*"))
    return {
        file.relative_to(PACKAGE).as_posix(): digest(file)
        for file in sorted(files)
        if file.suffix in suffixes
    }


def versions() -> dict[str, str]:
    python = ".".join(map(str, sys.version_info[:2]))
    return {"landbench": version("landbench"), "python": python} | {
        name: version(name) for name in LIBRARIES
    }


def named_files(settings: TrialSettings) -> dict[str, str]:
    """The files that settings name, plug-ins' arguments included, by path."""
    values = [value for _, value in leaves(settings.model_dump(mode="json"))]
    if settings.autopilot.name == "px4" and not settings.autopilot.binary:
        values.append(str(Path(os.getenv("PX4_BINARY", "")).expanduser().absolute()))
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    paths = (
        Path(item) for item in items if isinstance(item, str) and not item.endswith(LOG_SUFFIX)
    )
    return {
        str(path): digest(path)
        for path in paths
        if path.is_absolute() and os.path.isfile(path) and path.stat().st_size  # noqa: PTH113
    }


def plugin_targets(settings: TrialSettings) -> dict[str, str]:
    """Each plug-in's import path, by the key that it is plugged into."""
    return {
        key.removesuffix("._target_"): str(value)
        for key, value in leaves(settings.model_dump())
        if key.endswith("._target_")
    }


def plugin_sources(target: str, search: Sequence[str]) -> dict[str, str]:
    """The plug-in's module and whatever it imports from beside itself, by module name.

    Imports are followed in the source, so those inside functions count and no user's code runs.
    """
    own = [entry for entry in search if not _holds_libraries(entry)]
    sources: dict[str, str] = {}
    pending = [target]
    while pending:
        name = pending.pop()
        same_package = name.partition(".")[0] == target.partition(".")[0]
        for module, file in _modules_along(name, search if same_package else own):
            if module not in sources:
                sources[module] = digest(file)
                pending.extend(_imports(module, file))
    return sources


def digest(file: Path) -> str:
    try:
        status = file.stat()
        return _digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error


@cache
def _digest(file: Path, *_version: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def _holds_libraries(entry: str) -> bool:
    folder = Path(entry)
    return folder.name.endswith("-packages") or folder.is_relative_to(Path(os.__file__).parent)


def _modules_along(name: str, search: Sequence[str]) -> Iterator[tuple[str, Path]]:
    parts = name.split(".")
    if parts[0] == "landbench":
        return
    for length, part in enumerate(parts, 1):
        if (spec := PathFinder.find_spec(part, search)) is None:
            return
        if spec.origin:
            yield ".".join(parts[:length]), Path(spec.origin)
        search = list(spec.submodule_search_locations or [])


def _imports(module: str, file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # compiled, or broken: importing it will say which
        return
    package = module.split(".") if file.stem == "__init__" else module.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += [node.module] if node.module else []
            yield from (".".join([*base, alias.name]) for alias in node.names)
