"""A vehicle's path as a CSV file of waypoints."""

import csv
import math
import re
from itertools import pairwise
from pathlib import Path

from ...core.errors import InputError
from ...core.files import read_text

MAX_FILE_MB = 10
MAX_LENGTH_M = 100_000.0
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_COLUMN_NAMES = (("north_m", "north"), ("east_m", "east"))


def read_waypoints(path: Path) -> list[tuple[float, float]]:
    """North and east in metres, from the columns of those names or from two unnamed ones."""
    rows, delimiter = _read_rows(path)
    header = next((i for i, (_, cells) in enumerate(rows[:20]) if _named_columns(cells)), None)
    columns, width = None, 2
    if header is not None:  # whatever stands above it is a title
        columns, width = _named_columns(rows[header][1]), len(rows[header][1])
        rows = rows[header + 1 :]
    # Spreadsheets that separate cells otherwise may write decimal commas.
    commas = delimiter != "," and any(_DECIMAL_COMMA.fullmatch(c) for _, row in rows for c in row)
    points: list[tuple[float, float]] = []
    for line, cells in rows:
        try:
            if len(cells) > width or (not columns and len(cells) < width):
                raise ValueError
            north, east = (_number(cells[column], commas) for column in columns or (0, 1))
        except (ValueError, IndexError):
            raise InputError(
                f"{path}, line {line}: expected a north_m and an east_m column of numbers, "
                f"found {delimiter.join(cells)[:60]!r}"
            ) from None
        if not points or math.dist(points[-1], (north, east)) > 0:
            points.append((north, east))
    if len(points) < 2:
        raise InputError(f"{path}: a path needs two different waypoints or more")
    length_m = sum(math.dist(*leg) for leg in pairwise(points))
    if not 1 <= length_m <= MAX_LENGTH_M:
        raise InputError(
            f"{path}: the path is {length_m:.3g} m long; it must be 1 to {MAX_LENGTH_M:.0f} m, "
            "with waypoints in metres and not in degrees"
        )
    return points


def _read_rows(path: Path) -> tuple[list[tuple[int, list[str]]], str]:
    """The rows that hold something, with their line numbers, and the delimiter."""
    lines = read_text(path, MAX_FILE_MB).splitlines()
    lines = ["" if line.lstrip().startswith(("# ", "sep=")) else line for line in lines]
    last = next((line for line in reversed(lines) if line.strip()), "")
    delimiter = next((mark for mark in ";\t" if mark in last), ",")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from None
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [row for row in rows if row[1]], delimiter


def _named_columns(header: list[str]) -> list[int] | None:
    names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in header]
    found = [[i for i, name in enumerate(names) if name in wanted] for wanted in _COLUMN_NAMES]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else None


def _number(cell: str, decimal_commas: bool) -> float:
    number = float(cell.replace(",", ".") if decimal_commas else cell)
    if not math.isfinite(number) or (decimal_commas and "." in cell):  # 1.200 might be 1200
        raise ValueError
    return number
