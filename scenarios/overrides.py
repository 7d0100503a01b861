"""`KEY=VALUE` words, in Hydra's override grammar."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override
from hydra.errors import HydraException

from ..core.errors import InputError

MAX_CELLS = 10_000
RESET = object()  # the value of `~key`
# Names of files that the grammar wants quoted: with ~, accents, or the " (1)" of a second copy.
_NAME = r"([^][{}()'\",]|\(\d+\))+"
_NAMES = re.compile(rf"\+*[\w.]+={_NAME}(,{_NAME})*")


@dataclass(frozen=True)
class Assignment:
    key: str
    values: tuple[Any, ...]
    swept: bool = False


def parse(word: str, options: Callable[[str], list[str]]) -> Assignment:
    """`options(group)` lists the choices that `group=glob(...)` picks from."""
    key, equals, text = word.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f"{word}: expected KEY=VALUE")
    if key.lstrip("+") == "out" and text[:1] not in ("'", '"'):  # 2024_01 would be a number
        return Assignment("out", (text,))
    try:
        override = OverridesParser.create().parse_overrides([word])[0]
    except HydraException as error:
        if _NAMES.fullmatch(word):
            names = tuple(text.split(","))
            return Assignment(key.lstrip("+"), names, swept=len(names) > 1)
        raise InputError(
            f"{word}: not in Hydra's override grammar;"
            f" text with odd characters needs quotes, as in \"{key}='...'\""
        ) from error
    key = override.key_or_group
    if override.package is not None:
        raise InputError(f"{word}: a group cannot be moved to another package")
    if override.is_delete():
        return Assignment(key, (RESET,))
    if not override.is_sweep_override():
        return Assignment(key, (override.value(),))
    if override.is_interval_sweep():
        raise InputError(f"{word}: list the values, or use range(start,stop,step)")
    sweep = override.value()
    if isinstance(sweep, Glob):
        return Assignment(key, tuple(sweep.filter(options(key))), swept=True)
    try:
        values = list(itertools.islice(override.sweep_iterator(), MAX_CELLS + 1))
    except (ValueError, HydraException) as error:
        raise InputError(f"{word}: {error}") from error
    return Assignment(key, tuple(map(Override._convert_value, values)), swept=True)
