"""What differs between two nested records, by dotted key."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple


class Difference(NamedTuple):
    key: str
    first: str
    second: str


def leaves(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every dotted key under `node`, with its value. A list of plain values is one value."""
    if isinstance(node, list | tuple) and any(isinstance(item, dict) for item in node):
        node = dict(enumerate(node))
    if isinstance(node, dict) and (node or not key):
        for name, value in node.items():
            yield from leaves(value, f"{key}.{name}" if key else str(name))
    else:
        yield key, node


def differences(first: dict[str, Any], second: dict[str, Any]) -> list[Difference]:
    a, b = dict(leaves(first)), dict(leaves(second))
    # A section that is null on one side shows in its keys' own rows.
    sections = {key.rpartition(".")[0] for key in a | b}
    filled = {key for key in sections if a.get(key) is None and b.get(key) is None}
    return [
        Difference(key, *(as_text(side[key]) if key in side else "(none)" for side in (a, b)))
        for key in a | b
        if (key not in a or key not in b or a[key] != b[key]) and key not in filled
    ]


def as_text(value: Any) -> str:
    """A setting's value as it would be typed."""
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(as_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value)
