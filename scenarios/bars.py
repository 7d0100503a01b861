"""Progress bars on stderr that vanish when done, and stay out of a pipe or a log."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")


def progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def tracked(description: str, items: Iterable[Item], count: int | None = None) -> Iterator[Item]:
    """`count` is for items that have no length."""
    with progress_bar() as bar:
        yield from bar.track(items, count, description=description)
