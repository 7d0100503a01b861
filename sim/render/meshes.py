"""The scene's meshes, copied into a few flat tables with the spheres that cull them."""

from typing import NamedTuple

import numpy as np

from ...core.jit import kernel
from ..scene import GROUND_ID, Mesh
from .lanes import Table, shader
from .pool import Pool
from .textures import shared_atlas
from .vectors import length, moved, row

TRIANGLE = np.dtype(
    [
        ("corners", np.float32, (3, 3)),
        ("normals", np.float32, (3, 3)),
        ("uv", np.float32, (2, 3)),
        ("tint", np.float32, 4),
        ("material", np.int32),
        ("object_id", np.int32),
        ("surface", np.int32),  # equal for triangles with no visible edge between them
    ]
)
# A run of triangles and a sphere around them.
GROUP = np.dtype([("sphere", np.float32, (1, 4)), ("start", np.int32), ("stop", np.int32)])
_RUN = 16


class Tables(NamedTuple):
    triangles: Table
    groups: Table
    materials: Table
    texels: Table


class Stored(NamedTuple):
    """Where a mesh lies in the table of groups: itself, its short runs, then its objects."""

    whole: int
    first_object: int
    stop: int


class MeshStore:
    def __init__(self) -> None:
        self._atlas = shared_atlas()
        self._triangles = Pool(TRIANGLE, 100_000)
        self._groups = Pool(GROUP, 20_000)

    @property
    def triangle_count(self) -> int:
        return self._triangles.used

    @property
    def tables(self) -> Tables:
        pools = self._triangles, self._groups, self._atlas.materials, self._atlas.texels
        return Tables(*(pool.array for pool in pools))

    def add(self, mesh: Mesh) -> Stored:
        count = len(mesh.triangles)
        materials = np.zeros(len(mesh.materials), np.int32)
        for used in np.flatnonzero(np.bincount(mesh.material)):
            materials[used] = self._atlas.index_of(mesh.materials[used])
        if count and not 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh.vertices_m):
            raise ValueError("a mesh's triangles name vertices that it does not have")
        start = self._triangles.claim(count)
        floats = (mesh.vertices_m, mesh.normals, mesh.uv, mesh.tint)
        whole_numbers = (mesh.triangles, materials[mesh.material], mesh.object_id)
        _copy_triangles(
            self._triangles.array[start:],
            *(np.ascontiguousarray(array, np.float32) for array in floats),
            *(np.ascontiguousarray(array, np.int32) for array in whole_numbers),
        )
        whole = self._groups.claim(2 * count + 1)
        stored = Stored(
            whole, *_group(self._triangles.array, start, start + count, self._groups.array, whole)
        )
        self._groups.used = stored.stop
        return stored


@kernel
def _copy_triangles(
    table: Table,
    vertices: Table,
    normals: Table,
    uv: Table,
    tints: Table,
    triangles: Table,
    materials: Table,
    object_ids: Table,
) -> None:
    for index in range(len(triangles)):
        triangle = table[index]
        flat = object_ids[index] != GROUND_ID
        for corner in range(3):
            vertex = triangles[index, corner]
            for axis in range(3):
                triangle.corners[corner, axis] = vertices[vertex, axis]
                triangle.normals[corner, axis] = normals[vertex, axis]
                flat &= normals[vertex, axis] == triangle.normals[0, axis]
            for axis in range(2):  # whole repeats would only cost precision
                repeats = np.floor(uv[triangles[index, 0], axis])
                triangle.uv[axis, corner] = uv[vertex, axis] - repeats
        triangle.material, triangle.object_id = materials[index], object_ids[index]
        surface = materials[index] * 8191 + object_ids[index]
        for channel in range(4):
            triangle.tint[channel] = tints[index, channel]
            surface = surface * 131 + int(tints[index, channel] * 32)
        for axis in range(3 if flat else 0):
            surface = surface * 131 + round(triangle.normals[0, axis] * 8)
        triangle.surface = surface % 0x7FFFFFFE + 1  # 0 is the sky


@kernel
def _group(triangles: Table, start: int, stop: int, groups: Table, whole: int) -> tuple[int, int]:
    free = _enclose(triangles, start, stop, groups, whole)
    first_object = free
    for objects in (False, True):
        first_object, begin = free, start
        for end in range(start + 1, stop + 1):
            object_id = triangles[begin].object_id
            full = not objects and end - begin == _RUN
            if end == stop or full or triangles[end].object_id != object_id:
                if not objects or object_id != GROUND_ID:
                    free = _enclose(triangles, begin, end, groups, free)
                begin = end
    return first_object, free


@shader
def _enclose(triangles: Table, start: int, stop: int, groups: Table, index: int) -> int:
    group = groups[index]
    group.start, group.stop = start, stop
    for axis in range(3):
        low, high = np.float32(1e30), np.float32(-1e30)
        for member in range(start, stop):
            for corner in range(3):
                value = triangles[member].corners[corner, axis]
                low, high = min(low, value), max(high, value)
        group.sphere[0, axis] = (low + high) / 2
    centre, radius = row(group.sphere, 0), 0.0
    for member in range(start, stop):
        for corner in range(3):
            radius = max(
                radius, length(moved(row(triangles[member].corners, corner), centre, -1.0))
            )
    group.sphere[0, 3] = radius + 1e-3
    return index + 1
