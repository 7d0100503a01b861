"""pydantic's errors as one line that names the key, the cause and the file."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .config_files import Layer


def complaint(
    error: ValidationError, tree: dict[str, Any], known_keys: list[str], layers: Sequence[Layer]
) -> str:
    problem = max(error.errors(), key=lambda problem: len(_path(problem, tree)))
    path = _path(problem, tree)
    key = ".".join(map(str, path))
    if problem["type"] == "extra_forbidden":
        key, cause = _unknown(key, problem["input"], known_keys)
    elif problem["type"] == "missing":
        cause = "is needed"
    elif problem["type"] == "value_error":
        cause = problem["msg"].removeprefix("Value error, ")
        key = "" if cause.startswith(f"{key}.") else key
    elif problem["type"] == "model_type":
        cause = _not_settings(key, problem["input"])
    else:
        cause = f"{problem['msg'].removeprefix('Input ')}, not {problem['input']!r:.80}"
    file = next((layer.file for layer in reversed(layers) if _holds(layer.values, path)), None)
    return ": ".join(str(part) for part in (file, key, " ".join(cause.split())) if part)


def _path(problem: ErrorDetails, tree: dict[str, Any]) -> list[str | int]:
    """The problem's location, without the names of union members that pydantic puts into it."""
    path: list[str | int] = []
    for step in problem["loc"]:
        if _holds(tree, [*path, step]):
            path.append(step)
    return [*path, problem["loc"][-1]] if problem["type"] == "missing" else path


def _holds(node: Any, path: Sequence[str | int]) -> bool:
    for step in path:
        members: Any = dict(enumerate(node)) if isinstance(node, list) else node
        if not isinstance(members, Mapping) or step not in members:
            return False
        node = members[step]
    return True


def _not_settings(key: str, value: Any) -> str:
    if value is None:
        return "has no settings under it; in a file, indent them"
    cause = f"should hold settings, not {value!r:.80}"
    if value in ("None", "none", False):
        return f"{cause}; null leaves it out"
    if key == "perception.detector" and str(value).endswith(".onnx"):
        return f"{cause}; an ONNX file goes in perception.detection.weights"
    return f"{cause}; a class goes in {key}._target_" if key == "perception.detector" else cause


def _unknown(key: str, value: Any, known_keys: list[str]) -> tuple[str, str]:
    if "." in key and key in known_keys and isinstance(value, str | int | float):
        return key, "no such setting here; in a file, nest the parts of a dotted key"
    while isinstance(value, Mapping) and value:
        name, value = next(iter(value.items()))
        key = f"{key}.{name}"
    group, _, within = key.partition(".")
    if within.startswith(f"{group}."):
        return key, f"no such setting; a file in {group}/ holds its keys without `{group}:` above"
    name = key.rpartition(".")[2]
    similar = [known for known in known_keys if _is_like(name, known.rpartition(".")[2])]
    alike = difflib.get_close_matches(key, similar, 1, cutoff=0)
    hint = f"did you mean {alike[0]}?" if alike else "`landbench run --cfg job` lists them"
    return key, f"no such setting; {hint}"


def _is_like(typed: str, name: str) -> bool:
    """Misspelt, or without its unit."""
    return name.startswith(f"{typed}_") or difflib.SequenceMatcher(a=typed, b=name).ratio() >= 0.7
