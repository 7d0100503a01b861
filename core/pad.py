"""The pad's markers, and the pattern that they make.

Pad axes start at the centre of its face: x forward, y to the right, z down. Pictures of it are seen
from above, with +x at the top and +y to the right.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Mask
from .errors import InputError
from .pad_settings import MarkerPlace, PadDrawing

QUIET_CELLS = 0.5  # the plain margin that a marker needs around it, in its own cells
MOST_COVERED = 0.3  # the share of a cell that nested markers may hide, leaving it readable

NESTED_DICTIONARY = "4X4_250"
NESTED_SIZE_M = 1.5
# Any two differ in 4 bits or more, turned or inverted. The first two have a plain middle.
_NESTED_IDS = (138, 131, 45, 169, 219, 153, 23, 176, 175, 211, 148, 48, 249, 9, 98, 188, 179, 232,
               112, 226, 139, 187, 114)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Marker:
    id: int
    size_m: float
    x_m: float
    y_m: float
    quarter_turns: int
    cells: Mask
    """As drawn on the pad, border included; True is bright."""

    @property
    def inverted(self) -> bool:
        return bool(self.cells[0, 0])

    @property
    def cell_m(self) -> float:
        return self.size_m / len(self.cells)

    @property
    def corners_m(self) -> Floats:
        """4 x 3, in OpenCV's order: clockwise from the marker's own top left."""
        square = np.array([[1.0, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]]) * self.size_m / 2
        return np.roll(square, -self.quarter_turns, axis=0) + np.array([self.x_m, self.y_m, 0])

    def overlap_m2(self, x_edges_m: Floats, y_edges_m: Floats, values: NDArray) -> Floats:
        """The integral of one value per cell over each box of a grid, whose x falls and y rises."""
        steps_m = np.linspace(-self.size_m / 2, self.size_m / 2, len(self.cells) + 1)
        rows = _shared_lengths(-x_edges_m, steps_m - self.x_m)
        return rows @ values @ _shared_lengths(y_edges_m, steps_m + self.y_m).T


@dataclass(frozen=True, eq=False)
class Pad:
    size_m: float
    dictionary: str
    markers: tuple[Marker, ...]
    """Largest first."""

    @staticmethod
    def of(drawing: PadDrawing) -> "Pad":
        """The same object for the same drawing. Raises InputError if it cannot be drawn."""
        return _lay_out(drawing.size_m, drawing.dictionary, drawing.markers)

    @cached_property
    def corners_m(self) -> Floats:
        """4 x 3, clockwise from the front left."""
        return np.array([[1.0, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]]) * self.size_m / 2

    def pattern(self, pixels: int) -> NDArray[np.uint8]:
        """A square picture that spans exactly the pad: each pixel is its bright share of 255."""
        edges_m = np.linspace(-self.size_m / 2, self.size_m / 2, pixels + 1)
        pixel_m = self.size_m / pixels
        bright = np.ones((pixels, pixels), np.float32)
        for marker in self.markers:
            top, bottom = _pixels_under(edges_m, -marker.x_m, marker.size_m)
            left, right = _pixels_under(edges_m, marker.y_m, marker.size_m)
            change = marker.cells - float(not marker.inverted)
            for start in range(top, bottom, 128):  # in bands, to keep the temporaries small
                stop = min(start + 128, bottom)
                x_edges_m, y_edges_m = -edges_m[start : stop + 1], edges_m[left : right + 1]
                area_m2 = marker.overlap_m2(x_edges_m, y_edges_m, change)
                bright[start:stop, left:right] += area_m2 / pixel_m**2
        bright *= 255  # in place: copies of a large pattern would stay on a worker's heap
        return np.rint(bright, out=bright).clip(0, 255, out=bright).astype(np.uint8)


def _pixels_under(edges_m: Floats, centre_m: float, size_m: float) -> tuple[int, int]:
    first, last = np.searchsorted(edges_m, [centre_m - size_m / 2, centre_m + size_m / 2])
    return max(int(first) - 1, 0), min(int(last), len(edges_m) - 1)


def _shared_lengths(edges: Floats, other_edges: Floats) -> Floats:
    ends = np.minimum.outer(edges[1:], other_edges[1:])
    return (ends - np.maximum.outer(edges[:-1], other_edges[:-1])).clip(0)


def _nested_layout(size_m: float) -> tuple[MarkerPlace, ...]:
    """One marker for far away, holding ever smaller ones in its cells for each lower height."""
    ring = [(x, y) for x in (1, 0, -1) for y in (-1, 0, 1) if x or y]
    rim = [(x, y) for x in (3, 1, -1, -3) for y in (-3, -1, 1, 3) if 3 in (abs(x), abs(y))]
    places = [(1.2, 0.0, 0.0), (0.18, 0.0, 0.0), (0.03, 0.0, 0.0)]
    places += [(0.036, 0.13 * x, 0.13 * y) for x, y in ring]
    places += [(0.072, 0.1 * x, 0.1 * y) for x, y in rim]
    scale = size_m / NESTED_SIZE_M
    return tuple(
        MarkerPlace(id=number, size_m=size * scale, x_m=x * scale, y_m=y * scale)
        for number, (size, x, y) in zip(_NESTED_IDS, places, strict=True)
    )


@lru_cache(maxsize=16)
def _lay_out(size_m: float, dictionary: str, places: tuple[MarkerPlace, ...] | None) -> Pad:
    if places is None and dictionary != NESTED_DICTIONARY:
        raise InputError(
            f"pad.markers: needed with dictionary {dictionary}; "
            f"the default layout is drawn from {NESTED_DICTIONARY}"
        )
    codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{dictionary}"))
    markers: list[Marker] = []
    for place in sorted(places or _nested_layout(size_m), key=lambda place: -place.size_m):
        name = f"pad.markers: marker {place.id}"
        if place.id >= len(codes.bytesList):
            raise InputError(f"{name} is not in {dictionary} (0 to {len(codes.bytesList) - 1})")
        if any(marker.id == place.id for marker in markers):
            raise InputError(f"{name} is used twice")
        turns = place.yaw_deg // 90
        cells = np.rot90(codes.generateImageMarker(place.id, codes.markerSize + 2) > 0, -turns)
        if np.array_equal(cells, np.rot90(cells, 2)):
            raise InputError(f"{name} looks the same upside down, so it cannot give a heading")
        reach_m = place.size_m * (0.5 + QUIET_CELLS / len(cells))
        if max(abs(place.x_m), abs(place.y_m)) + reach_m > size_m / 2 + 1e-9:
            raise InputError(f"{name} and half a cell around it do not fit on a {size_m:g} m pad")
        cells = cells ^ _lies_on_dark(place, reach_m, markers)
        markers.append(Marker(place.id, place.size_m, place.x_m, place.y_m, turns, cells))
    for index, host in enumerate(markers):
        _check_not_hidden(host, markers[index + 1 :])
    return Pad(size_m, dictionary, tuple(markers))


def _lies_on_dark(place: MarkerPlace, reach_m: float, larger: list[Marker]) -> bool:
    span_m = np.array([-reach_m, reach_m])
    dark = False
    for host in larger:
        if max(abs(host.x_m - place.x_m), abs(host.y_m - place.y_m)) >= host.size_m / 2 + reach_m:
            continue
        unlike_surround = (host.cells == host.inverted).astype(float)
        area_m2 = host.overlap_m2(place.x_m - span_m, place.y_m + span_m, unlike_surround).item()
        share = area_m2 / (2 * reach_m) ** 2
        if 1e-6 < share < 1 - 1e-6:
            raise InputError(
                f"pad.markers: marker {place.id} and half a cell around it cross an edge of "
                f"marker {host.id}"
            )
        dark ^= share > 0.5
    return dark


def _check_not_hidden(host: Marker, smaller: list[Marker]) -> None:
    steps_m = np.linspace(-host.size_m / 2, host.size_m / 2, len(host.cells) + 1)
    hidden_m2 = np.zeros(host.cells.shape)
    for marker in smaller:
        whole = np.ones(marker.cells.shape)
        hidden_m2 += marker.overlap_m2(host.x_m - steps_m, host.y_m + steps_m, whole)
    if hidden_m2.max() > MOST_COVERED * host.cell_m**2:
        raise InputError(
            f"pad.markers: smaller markers hide over {MOST_COVERED:.0%} of a cell of "
            f"marker {host.id}"
        )
