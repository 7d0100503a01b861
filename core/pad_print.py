"""The pad as a file that prints at true scale."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from PIL import Image

from .errors import InputError
from .pad import Pad

INCH_M = 0.0254
LARGEST_PAGE_M = 200 * INCH_M  # PDF's limit
PIXELS = range(16, 10_001)


def write_pad(pad: Pad, path: Path, pixels: int) -> None:
    """A PDF or, `pixels` a side, a PNG. Either spans exactly the pad, its front at the top."""
    suffix = path.suffix.lower()
    if suffix not in (".pdf", ".png"):
        raise InputError(f"{path}: the name must end in .pdf or .png")
    content = _pdf(pad) if suffix == ".pdf" else _png(pad, pixels)
    try:
        if path.is_file() and path.read_bytes() == content:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"{path}: not written: {error.strerror}") from error


def _png(pad: Pad, pixels: int) -> bytes:
    if pixels not in PIXELS:
        raise InputError(f"--pixels: {pixels} is not from {PIXELS[0]} to {PIXELS[-1]}")
    content, dots_per_inch = io.BytesIO(), pixels * INCH_M / pad.size_m
    Image.fromarray(pad.pattern(pixels)).save(content, "PNG", dpi=(dots_per_inch, dots_per_inch))
    return content.getvalue()


def _pdf(pad: Pad) -> bytes:
    if pad.size_m > LARGEST_PAGE_M:
        raise InputError(f"pad.size_m: a PDF page is at most {LARGEST_PAGE_M:g} m; write a PNG")
    half_m = pad.size_m / 2
    figure = Figure(figsize=(pad.size_m / INCH_M, pad.size_m / INCH_M))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-half_m, half_m), ylim=(-half_m, half_m))
    axes.set_axis_off()
    square = np.array([(0, 0), (1, 0), (1, -1), (0, -1), (0, 0)])
    for marker in pad.markers:
        top_left_m = (marker.y_m - marker.size_m / 2, marker.x_m + marker.size_m / 2)
        cells = [
            Outline((square + np.array((column, -row))) * marker.cell_m + top_left_m, closed=True)
            for row, column in np.argwhere(marker.cells == marker.inverted)
        ]
        # One path for all of a marker's cells leaves no hairlines between them.
        outline, ink = Outline.make_compound_path(*cells), "white" if marker.inverted else "black"
        axes.add_patch(PathPatch(outline, facecolor=ink, linewidth=0, snap=False))
    content = io.BytesIO()
    figure.savefig(content, format="pdf", metadata={"CreationDate": None})
    return content.getvalue()
