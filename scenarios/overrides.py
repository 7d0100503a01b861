"""`KEY=VALUE` words, in Hydra's override grammar."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override
from hydra.errors import HydraException

from ..core.errors import InputError

MAX_CELLS = 10_000
RESET = object()  # the value of `~key`


@dataclass(frozen=True)
class Assignment:
    key: str
    values: tuple[Any, ...]
    swept: bool = False


def parse(word: str, options: Callable[[str], list[str]]) -> Assignment:
    """`options(group)` lists the choices that `group=glob(...)` picks from."""
    key, equals, text = word.partition("=")
    if key == "out" and text[:1] not in ("'", '"'):  # the grammar reads 2024_01 as a number
        return Assignment(key, (text,))
    if not equals and not key.startswith("~"):
        raise InputError(f"{word}: expected KEY=VALUE")
    try:
        override = OverridesParser.create().parse_overrides([word])[0]
    except HydraException as error:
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
    values = itertools.islice(override.sweep_iterator(), MAX_CELLS + 1)
    return Assignment(key, tuple(map(Override._convert_value, values)), swept=True)
