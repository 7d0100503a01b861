"""The usual YOLO output layouts, read into one form.

v5          1 x n x (5 + classes)   centre, size, objectness, class scores
v8          1 x (4 + classes) x n   centre, size, class scores; or the same transposed
end_to_end  1 x n x 6               corners, score, class
            n x 7                   image, corners, class, score (YOLOv7)
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Mask
from ...core.errors import InputError
from .settings import Layout

Output = NDArray[np.floating]
_STRIDE_SETS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))


class Found(NamedTuple):
    boxes: Floats
    """n x 4: x0, y0, x1, y1."""
    scores: Floats
    classes: NDArray[np.intp]

    @property
    def sides(self) -> Floats:
        """Each box's longer side."""
        return (self.boxes[:, 2:] - self.boxes[:, :2]).max(1)

    def where(self, chosen: Mask) -> "Found":
        return Found(self.boxes[chosen], self.scores[chosen], self.classes[chosen])


class Reader(NamedTuple):
    layout: Layout
    transposed: bool = False
    """Each column is a box, not each row."""
    classes: int | None = None
    """None where the output does not show how many there are."""
    relative: bool = False
    """Boxes are fractions of the input's size."""

    def read(self, output: Output, input_size: tuple[int, int], min_score: float) -> Found:
        if self.layout == "end_to_end":
            rows = output[0] if output.ndim == 3 else output[:, [1, 2, 3, 4, 6, 5]]
            rows = rows[rows[:, 4] >= min_score].astype(float)
            return Found(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.intp))
        columns = output[0] if self.transposed else output[0].T
        scores = columns[5:] * columns[4] if self.layout == "v5" else columns[4:]
        classes, which = np.divmod(np.flatnonzero(scores >= min_score), scores.shape[1])
        boxes = columns[:4, which].T.astype(float)
        if self.relative:
            boxes *= input_size * 2
        boxes[:, :2] -= boxes[:, 2:] / 2
        boxes[:, 2:] += boxes[:, :2]
        return Found(boxes, scores[classes, which].astype(float), classes)


def recognise(
    output: Output, input_size: tuple[int, int], classes: int | None, layout: Layout
) -> Reader:
    """How to read a model, from its output on one image and the number of classes it names."""
    shape = " x ".join(map(str, output.shape))
    if output.ndim == 2 and output.shape[1] == 7 and layout in ("auto", "end_to_end"):
        return Reader("end_to_end", classes=classes)
    if output.ndim != 3 or len(output) != 1:
        raise InputError(f"its output, {shape}, is in none of the layouts v5, v8 and end_to_end")
    fitting = [
        reader
        for reader in _readers(output)
        if layout in ("auto", reader.layout)
        and (classes is None or reader.classes in (None, classes))
    ]
    if len(fitting) > 1:
        fitting = [each for each in fitting if _on_grid(each, output, input_size)] or fitting
    if len(fitting) > 1:
        fitting = [each for each in fitting if each.layout == "end_to_end"] or fitting
    if len(fitting) > 1:  # Few exports transpose v8, and those that do lie on its grid.
        fitting = [each for each in fitting if each.layout != "v8" or each.transposed] or fitting
    if not fitting:
        wanted = "v5, v8 or end_to_end" if layout == "auto" else layout
        named = f" for {classes} classes" if classes else ""
        raise InputError(
            f"its output, {shape}, is not boxes and 0 to 1 scores in the layout {wanted}{named}"
        )
    if len(fitting) > 1:
        raise InputError(f"its output, {shape}, could be v5 or v8: set layout")
    reader = fitting[0]
    if reader.layout == "end_to_end":
        return reader._replace(classes=classes)
    boxes = output[0, :4] if reader.transposed else output[0, :, :4]
    return reader._replace(relative=bool(0 < boxes.max() <= 2))


def _readers(output: Output) -> list[Reader]:
    """Every layout in which the values would make sense."""
    table = output[0]
    rows, columns = table.shape
    readers = []
    if columns == 6 and _are_scores(table[:, 4]) and (table[:, 5] % 1 == 0).all():
        readers.append(Reader("end_to_end"))
    if columns > 5 and _are_scores(table[:, 4:]):
        readers.append(Reader("v5", False, columns - 5))
    if columns > 4 and _are_scores(table[:, 4:]):
        readers.append(Reader("v8", False, columns - 4))
    if rows > 4 and _are_scores(table[4:]):
        readers.append(Reader("v8", True, rows - 4))
    return readers


def _are_scores(values: Output) -> bool:
    # ONNX Runtime's sigmoid can stray a little outside 0 to 1.
    return bool(((values > -1e-3) & (values < 1.001)).all())


def _on_grid(reader: Reader, output: Output, input_size: tuple[int, int]) -> bool:
    """Whether there is a box for each cell (v8) or three for each (v5)."""
    if reader.layout == "end_to_end":
        return False
    width, height = input_size
    cells = [sum((width // s) * (height // s) for s in strides) for strides in _STRIDE_SETS]
    boxes = output.shape[2 if reader.transposed else 1]
    return boxes / (3 if reader.layout == "v5" else 1) in cells
