"""The scene's meshes, copied into a few flat tables with the spheres that cull them."""

from typing import NamedTuple

import numpy as np

from ...core.jit import kernel, shader
from ..scene import GROUND_ID, Mesh
from ..vectors import dot, moved, row, scaled
from .lanes import LANES, Table
from .pool import Pool, fresh_pages
from .textures import shared_atlas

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
OBJECT = np.dtype([("sphere", np.float32, (1, 4)), ("start", np.int32), ("stop", np.int32)])
# For culling, a run of 16 triangles is kept with one in each lane, and so are 16 runs' spheres.
BATCH = np.dtype([("spheres", np.float32, (4, LANES)), ("corners", np.float32, (LANES, 9, LANES))])
BATCH_TRIANGLES = LANES * LANES


class Tables(NamedTuple):
    triangles: Table
    batches: Table
    objects: Table
    materials: Table
    texels: Table


class Stored(NamedTuple):
    """Where a mesh lies in the table of objects: as a whole, then each thing that stands on it."""

    whole: int
    stop: int


class MeshStore:
    def __init__(self) -> None:
        self._atlas = shared_atlas()
        self._triangles = Pool(fresh_pages(TRIANGLE, 100_000))
        self._batches = Pool(fresh_pages(BATCH, 100_000 // BATCH_TRIANGLES))
        self._objects = Pool(fresh_pages(OBJECT, 20_000))

    @property
    def triangle_count(self) -> int:
        return self._triangles.used

    @property
    def tables(self) -> Tables:
        pools = self._triangles, self._batches, self._objects
        return Tables(*(pool.array for pool in (*pools, self._atlas.materials, self._atlas.texels)))

    def add(self, mesh: Mesh) -> Stored:
        count = len(mesh.triangles)
        materials = np.zeros(len(mesh.materials), np.int32)
        for used in np.flatnonzero(np.bincount(mesh.material)).tolist():
            materials[used] = self._atlas.index_of(mesh.materials[used])
        if count and not 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh.vertices_m):
            raise ValueError("a mesh's triangles name vertices that it does not have")
        batches = -(-count // BATCH_TRIANGLES)
        self._batches.claim(batches)
        start = self._triangles.claim(batches * BATCH_TRIANGLES)
        floats = (mesh.vertices_m, mesh.normals, mesh.uv, mesh.tint)
        whole_numbers = (mesh.triangles, materials[mesh.material], mesh.object_id)
        _copy_triangles(
            self._triangles.array[start:],
            *(np.ascontiguousarray(array, np.float32) for array in floats),
            *(np.ascontiguousarray(array, np.int32) for array in whole_numbers),
        )
        whole = self._objects.claim(count + 1)
        self._objects.used = _enclose_all(self.tables, start, start + count, whole)
        return Stored(whole, self._objects.used)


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
def _enclose_all(tables: Tables, start: int, stop: int, whole: int) -> int:
    """Fill a mesh's batches and objects, and return the next free object."""
    triangles = tables.triangles
    for begin in range(start, stop, LANES):
        batch, run = tables.batches[begin // BATCH_TRIANGLES], begin // LANES % LANES
        if run == 0:
            batch.spheres.fill(np.nan)
        for part, value in enumerate(_sphere(triangles, begin, min(begin + LANES, stop))):
            batch.spheres[part, run] = value
        for lane in range(LANES):
            for part in range(9):
                corner = triangles[begin + lane].corners[part // 3, part % 3]
                batch.corners[run, part, lane] = corner if begin + lane < stop else np.nan
    free, begin = _enclose(tables, start, stop, whole), start
    for end in range(start + 1, stop + 1):
        if end == stop or triangles[end].object_id != triangles[begin].object_id:
            if triangles[begin].object_id != GROUND_ID:
                free = _enclose(tables, begin, end, free)
            begin = end
    return free


@shader
def _enclose(tables: Tables, start: int, stop: int, index: int) -> int:
    thing = tables.objects[index]
    thing.start, thing.stop = start, stop
    for part, value in enumerate(_sphere(tables.triangles, start, stop)):
        thing.sphere[0, part] = value
    return index + 1


@shader
def _sphere(triangles: Table, start: int, stop: int) -> tuple[float, float, float, float]:
    """A centre and a radius."""
    low, high = (1e9, 1e9, 1e9), (-1e9, -1e9, -1e9)
    for index in range(start, stop):
        for corner in range(3):
            x, y, z = row(triangles[index].corners, corner)
            low = min(low[0], x), min(low[1], y), min(low[2], z)
            high = max(high[0], x), max(high[1], y), max(high[2], z)
    centre, squared = scaled(moved(low, high, 1.0), 0.5), 0.0
    for index in range(start, stop):
        for corner in range(3):
            offset = moved(row(triangles[index].corners, corner), centre, -1.0)
            squared = max(squared, dot(offset, offset))
    return centre[0], centre[1], centre[2], squared**0.5
