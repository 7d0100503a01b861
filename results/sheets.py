"""CSV that a spreadsheet opens safely. What was not measured is empty."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def rows_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def columns_csv(columns: Mapping[str, Sequence[Any]]) -> str:
    """Long columns of numbers, to nine digits. One format call a row is what makes this quick."""
    formats, cells = [], []
    for values in columns.values():
        if isinstance(next((value for value in values if value is not None), None), str):
            quoted = {text: _quoted(text) for text in set(values)}
            formats.append("%s")
            cells.append([quoted[text] for text in values])
            continue
        numbers = np.asarray(values, dtype=float)
        if np.isnan(numbers).any():
            formats.append("%s")
            cells.append(
                [f"{number:.9g}" if number == number else "" for number in numbers.tolist()]
            )
        else:
            formats.append("%.9g")
            cells.append(numbers.tolist())
    line = ",".join(formats) + "\n"
    return rows_csv(list(columns), []) + "".join(line % row for row in zip(*cells, strict=True))


def read_columns(file: Path) -> dict[str, list[str]]:
    """Raises ValueError for a file with no rows, or with rows of unequal length."""
    with file.open(encoding="utf-8-sig", newline="") as stream:
        names, *rows = csv.reader(stream)
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def _quoted(text: str | None) -> str:
    return rows_csv([text], []).removesuffix("\n") if text else ""


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, str) and _FORMULA.match(value):
        return f"'{value}"
    return None if value != value else value
