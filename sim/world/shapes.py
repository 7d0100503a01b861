"""Small meshes to be placed many times, and the kernel that places them into one mesh.

Shapes are modelled with x forward, y to the right and height upward.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.jit import kernel
from ..scene import GROUND_ID, Mesh
from .materials import INDEX, NAMES, PLAIN, REPEAT_M, Tint, material

Point = tuple[float, float, float]
Finish = tuple[str | None, Tint]
"""A material and its tint. With None, the part that places the shape chooses, and tints again."""
ANY: Finish = (None, PLAIN)

# A part is one row: where a shape goes, how large it is and what it is made of.
NORTH, EAST, HEIGHT, YAW, SCALE, MATERIAL, TINT, GRAIN_YAW, GRAIN, OBJECT = (
    0, 1, 2, 3, 4, 7, 8, 12, 13, 14,
)  # fmt: skip
PART_COLUMNS = 15


@dataclass(frozen=True, eq=False)
class Shape:
    vertices: Floats
    """Rows of position (z down), normal, texture place (NaN on flat faces) and material."""
    faces: Floats
    """Rows of three vertices, material (-1: the part's) and tint."""


class Modeller:
    def __init__(self) -> None:
        self._vertices: list[Sequence[float]] = []
        self._faces: list[Sequence[float]] = []

    def shape(self) -> Shape:
        return Shape(np.array(self._vertices, float), np.array(self._faces, float))

    def face(self, points: Sequence[Point], finish: Finish = ANY) -> "Modeller":
        """A flat, convex face, whose corners run anticlockwise as seen from outside."""
        corners = [(x, y, -height) for x, y, height in dict.fromkeys(points)]
        if len(corners) >= 3:
            first = len(self._vertices)
            normal, index = _normal(*corners[:3]), INDEX.get(finish[0] or "", -1)
            self._vertices += [(*corner, *normal, math.nan, 0, index) for corner in corners]
            fan = pairwise(range(first + 1, first + len(corners)))
            self._faces += [(first, *edge, index, *finish[1]) for edge in fan]
        return self

    def loft(
        self, rings: Sequence[Sequence[Point]], sides: Finish = ANY, top: Finish | None = ANY
    ) -> "Modeller":
        """Flat faces between rings that run anticlockwise from above, lowest first."""
        for lower, upper in pairwise(rings):
            for i in range(len(lower)):
                self.face([lower[i - 1], lower[i], upper[i], upper[i - 1]], sides)
        return self.face(rings[-1], top) if top else self

    def box(self, centre: Point, half: Point, finish: Finish = ANY) -> "Modeller":
        x, y, height = centre
        levels = (height - half[2], height + half[2])
        return self.loft([rectangle(half[0], half[1], at, x, y) for at in levels], finish, finish)

    def surface(
        self, points: Floats, normals: Floats, places: Floats, triangles: NDArray, finish: Finish
    ) -> "Modeller":
        """Smoothly shaded triangles. `places` lay the texture on, in the shape's own units."""
        first, index = len(self._vertices), INDEX.get(finish[0] or "", -1)
        flip = np.array([1, 1, -1])
        columns = (points * flip, normals * flip, places, np.full(len(points), index))
        self._vertices += np.column_stack(columns).tolist()
        self._faces += [(*corners, index, *finish[1]) for corners in (triangles + first).tolist()]
        return self

    def dome(self, centre: Point, radii: Floats, finish: Finish = ANY) -> "Modeller":
        """A rounded lump, open underneath. `radii` is rings x sides x 3, from the top ring down."""
        rings, sides = radii.shape[:2]
        polar = np.repeat(np.linspace(0, 1.95, rings + 1)[1:], sides)
        azimuth = (np.arange(sides) + np.arange(rings)[:, None] / 2).ravel() * -2 * np.pi / sides
        polar, azimuth = np.append(polar, 0), np.append(azimuth, 0)
        outward = np.column_stack((np.cos(azimuth), np.sin(azimuth)))
        normals = np.column_stack((outward * np.sin(polar)[:, None], np.cos(polar)))
        reach = np.vstack((radii.reshape(-1, 3), radii[0].mean(axis=0)))
        triangles = [(rings * sides, i, (i + 1) % sides) for i in range(sides)]
        for upper in range(0, (rings - 1) * sides, sides):
            for i in range(sides):
                after, lower = (i + 1) % sides, upper + sides
                triangles += [(upper + i, lower + i, upper + after)]
                triangles += [(upper + after, lower + i, lower + after)]
        places = outward * polar[:, None] * reach[:, :2].mean() * 0.85 + np.array(centre[:2]) * 3
        return self.surface(centre + normals * reach, normals, places, np.array(triangles), finish)


def rectangle(
    half_x: float, half_y: float, height: float, x: float = 0.0, y: float = 0.0
) -> list[Point]:
    return [
        (x + a * half_x, y + b * half_y, height) for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))
    ]


def circle(radius: float, height: float, sides: int = 12) -> list[Point]:
    angles = (-2 * math.pi * i / sides for i in range(sides))
    return [(radius * math.cos(angle), radius * math.sin(angle), height) for angle in angles]


def _normal(a: Point, b: Point, c: Point) -> Point:
    (ux, uy, uz), (vx, vy, vz) = ([q - p for p, q in zip(a, end, strict=True)] for end in (b, c))
    x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    length = math.hypot(x, y, z)
    return x / length, y / length, z / length


def alone(shape: Shape, finish: Finish = ("paint", PLAIN)) -> Mesh:
    """One shape as a mesh in its own axes, for something that moves."""
    part = (0, 0, 0, 0, 1, 1, 1, INDEX[finish[0] or "paint"], *finish[1], 0, 1, -1)
    return assemble([shape], np.array([part], float))


def assemble(shapes: Sequence[Shape], parts: Floats) -> Mesh:
    """The mesh of `shapes[i]` placed by `parts[i]`, for every i."""
    numbers = {shape: number for number, shape in enumerate(dict.fromkeys(shapes))}
    sizes = np.array([(0, 0), *((len(shape.vertices), len(shape.faces)) for shape in numbers)])
    starts, chosen = sizes.cumsum(axis=0), np.array([numbers[shape] for shape in shapes])
    vertex_count, face_count = sizes[chosen + 1].sum(axis=0)
    positions, normals, uv = (np.empty((vertex_count, n), np.float32) for n in (3, 3, 2))
    triangles, tints = np.empty((face_count, 3), np.int32), np.empty((face_count, 4), np.float32)
    materials, object_ids = np.empty((2, face_count), np.int32)
    vertices = np.concatenate([shape.vertices for shape in numbers])
    faces = np.concatenate([shape.faces for shape in numbers])
    _place_vertices(parts, chosen, starts, vertices, REPEAT_M, positions, normals, uv)
    _place_faces(parts, chosen, starts, faces, triangles, materials, tints, object_ids)
    used = np.bincount(materials) > 0
    renumbered = (used.cumsum() - 1).astype(np.int32)[materials]
    palette = [material(NAMES[index]) for index in np.flatnonzero(used)]
    return Mesh(positions, normals, uv, triangles, renumbered, tints, object_ids, palette)


@kernel
def _place_vertices(
    parts: Floats,
    chosen: NDArray,
    starts: NDArray,
    vertices: Floats,
    repeat_m: Floats,
    positions: NDArray,
    normals: NDArray,
    uv: NDArray,
) -> None:
    out = 0
    for i in range(len(parts)):
        part = parts[i]
        cos, sin = math.cos(part[YAW]), math.sin(part[YAW])
        grain_cos, grain_sin = math.cos(part[GRAIN_YAW]), math.sin(part[GRAIN_YAW])
        sx, sy, sz = part[SCALE], part[SCALE + 1], part[SCALE + 2]
        for row in range(starts[chosen[i], 0], starts[chosen[i] + 1, 0]):
            vertex = vertices[row]
            x, y, z = vertex[0] * sx, vertex[1] * sy, vertex[2] * sz
            nx, ny, nz = vertex[3] / sx, vertex[4] / sy, vertex[5] / sz
            length = math.sqrt(nx * nx + ny * ny + nz * nz)
            nx, ny, nz = nx / length, ny / length, nz / length
            north, east = part[NORTH] + cos * x - sin * y, part[EAST] + sin * x + cos * y
            level = math.sqrt(nx * nx + ny * ny)
            if part[OBJECT] == GROUND_ID:  # laid on in world axes, so that patches join up
                u, v = grain_cos * east - grain_sin * north, grain_cos * north + grain_sin * east
            elif not math.isnan(vertex[6]):
                u, v = vertex[6] * sx + part[EAST], vertex[7] * sy + part[NORTH]
            elif level < 1e-3:
                u, v = y, x
            else:  # columns along the face, rows down it
                u, v = (nx * y - ny * x) / level, level * z - nz * (nx * x + ny * y) / level
            size_m = repeat_m[int(part[MATERIAL] if vertex[8] < 0 else vertex[8])] * part[GRAIN]
            positions[out, 0], positions[out, 1], positions[out, 2] = north, east, z - part[HEIGHT]
            normals[out, 0], normals[out, 1] = cos * nx - sin * ny, sin * nx + cos * ny
            normals[out, 2] = nz
            uv[out, 0], uv[out, 1] = u / size_m, v / size_m
            out += 1


@kernel
def _place_faces(
    parts: Floats,
    chosen: NDArray,
    starts: NDArray,
    faces: Floats,
    triangles: NDArray,
    materials: NDArray,
    tints: NDArray,
    object_ids: NDArray,
) -> None:
    out = first_vertex = 0
    for i in range(len(parts)):
        for row in range(starts[chosen[i], 1], starts[chosen[i] + 1, 1]):
            own = faces[row, 3] >= 0
            materials[out] = faces[row, 3] if own else parts[i, MATERIAL]
            for k in range(3):
                triangles[out, k] = first_vertex + faces[row, k]
                tints[out, k] = faces[row, 4 + k] * (1.0 if own else parts[i, TINT + k])
            tints[out, 3] = faces[row, 7] + parts[i, TINT + 3]
            object_ids[out] = parts[i, OBJECT]
            out += 1
        first_vertex += starts[chosen[i] + 1, 0] - starts[chosen[i], 0]
