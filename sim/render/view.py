"""Where things are as one camera sees them, and which of them it can see at all."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.geometry import rotation_vector_to_matrix
from ...core.jit import kernel, shader
from ...core.truth import BodyState
from ..vectors import Vector, cross, dot, length, moved, put, row, scaled, turned, turned_back
from .lanes import Table
from .lens import Bounds, Lens, ray_bounds

# A pose is 6 x 3: a rotation, then these rows. In camera axes, a body's point p moves at
# velocity + spin x p; in world axes the velocity is that of the body's origin.
ORIGIN, VELOCITY, SPIN = 3, 4, 5
# The columns of a placement: a `meshes.Stored`, then these.
PLACEMENT = WHOLE, STOP, POSE, OBJECT_ID, SHADOW_KEY = range(5)
WORLD_POSE = 0

_LEAST_FAR_M, _FAR_PER_HEIGHT, _MOST_FAR_M = 160.0, 3.5, 800.0
_VIEW_MARGIN = 0.03  # in ray units: what blur may bring into the picture


class View(NamedTuple):
    lens: Lens
    poses: Table
    """Of the world, then of each mover, in camera axes."""
    placements: Table
    """The tiles, then the movers."""
    far_m: float
    deepest_m: float


class Extent(NamedTuple):
    """A scene's sizes; see `Scene`."""

    tile_m: float
    tallest_m: float
    deepest_m: float
    overhang_m: float


def pose_rows(state: BodyState) -> tuple[Floats, ...]:
    return (
        state.rotation.ravel(),
        state.position_m,
        state.velocity_mps,
        state.angular_velocity_radps,
    )


def pose_of(state: BodyState) -> Floats:
    return np.concatenate(pose_rows(state), dtype=float).reshape(6, 3)


@kernel
def mount_camera(body: Floats, rotation: Floats, position_m: Floats) -> Floats:
    """The pose in world axes of a camera that is fixed to a body."""
    camera = body.copy()
    for axis in range(3):
        put(camera, axis, turned_back(rotation, row(body, axis)))
    arm = turned(body, (position_m[0], position_m[1], position_m[2]))
    put(camera, ORIGIN, moved(row(body, ORIGIN), arm, 1.0))
    put(camera, VELOCITY, moved(row(body, VELOCITY), cross(row(body, SPIN), arm), 1.0))
    return camera


@kernel
def earlier(pose: Floats, delay_s: float) -> Floats:
    before = pose.copy()
    turn = rotation_vector_to_matrix(np.array(scaled(row(pose, SPIN), -delay_s)))
    for axis in range(3):
        put(before, axis, turned_back(pose, row(turn, axis)))
    put(before, ORIGIN, moved(row(pose, ORIGIN), row(pose, VELOCITY), -delay_s))
    return before


@kernel
def relative_poses(camera_now: Floats, bodies: Floats, delay_s: float) -> Floats:
    """Bodies' poses, from world axes into a camera's, as they were `delay_s` ago."""
    camera = earlier(camera_now, delay_s)
    poses = np.empty_like(bodies)
    for index in range(len(bodies)):
        body, pose = earlier(bodies[index], delay_s), poses[index]
        for axis in range(3):
            put(pose, axis, turned_back(body, (camera[0, axis], camera[1, axis], camera[2, axis])))
        offset = moved(row(body, ORIGIN), row(camera, ORIGIN), -1.0)
        velocity = moved(row(body, VELOCITY), row(camera, VELOCITY), -1.0)
        velocity = moved(velocity, cross(row(body, SPIN), offset), -1.0)
        put(pose, ORIGIN, turned_back(camera, offset))
        put(pose, VELOCITY, turned_back(camera, velocity))
        put(pose, SPIN, turned_back(camera, moved(row(body, SPIN), row(camera, SPIN), -1.0)))
    return poses


@kernel
def whole_bounds(lens: Lens, width: int, height: int) -> Bounds:
    x0, x1, y0, y1 = ray_bounds(lens, 0, 0, width - 1, height - 1)
    return x0 - _VIEW_MARGIN, x1 + _VIEW_MARGIN, y0 - _VIEW_MARGIN, y1 + _VIEW_MARGIN


@kernel
def footprint(
    camera: Floats, bounds: Bounds, extent: Extent, sunward: Vector
) -> tuple[Bounds, float]:
    """The north and east limits of all that can show in a view or shade it, and how far it reaches.

    `sunward` leads towards the sun by one metre of height; it is zero when nothing casts shadows.
    """
    eye = row(camera, ORIGIN)
    far_m = min(max(_LEAST_FAR_M, _FAR_PER_HEIGHT * (extent.deepest_m - eye[2])), _MOST_FAR_M)
    south, north, west, east = np.inf, -np.inf, np.inf, -np.inf
    for corner in range(4):
        ray = turned(camera, (bounds[corner & 1], bounds[2 + (corner >> 1)], 1.0))
        if ray[2] < 1e-3:
            return (eye[0] - far_m, eye[0] + far_m, eye[1] - far_m, eye[1] + far_m), far_m
        top = moved(eye, ray, max(-extent.tallest_m - eye[2], 0.0) / ray[2])
        bottom = moved(eye, ray, max(extent.deepest_m - eye[2], 0.0) / ray[2])
        shading = moved(bottom, sunward, extent.tallest_m + extent.deepest_m)
        for point in (top, bottom, shading, moved(top, sunward, top[2] + extent.tallest_m)):
            south, north = min(south, point[0]), max(north, point[0])
            west, east = min(west, point[1]), max(east, point[1])
    south, north = max(south, eye[0] - far_m), min(north, eye[0] + far_m)
    return (south, north, max(west, eye[1] - far_m), min(east, eye[1] + far_m)), far_m


@kernel
def tiles_in_view(
    camera: Floats, bounds: Bounds, limits: Bounds, extent: Extent, sunward: Vector
) -> Table:
    """North and east indices (n x 2) of the tiles within a footprint that the view can need."""
    size, overhang = extent.tile_m, extent.overhang_m
    norths = range(
        math.floor((limits[0] - overhang) / size), math.floor((limits[1] + overhang) / size) + 1
    )
    easts = range(
        math.floor((limits[2] - overhang) / size), math.floor((limits[3] + overhang) / size) + 1
    )
    height = extent.tallest_m + extent.deepest_m
    tiles, count = np.empty((len(norths) * len(easts), 2), np.int64), 0
    for north in norths:
        for east in easts:
            centre = ((north + 0.5) * size, (east + 0.5) * size, extent.deepest_m - height / 2)
            offset, seen = moved(centre, row(camera, ORIGIN), -1.0), True
            for side in sides_of(bounds):
                inward = turned(camera, side)
                reach = (abs(inward[0]) + abs(inward[1])) * (size / 2 + overhang)
                reach += abs(inward[2]) * height / 2 + max(-dot(inward, sunward) * height, 0.0)
                seen &= dot(inward, offset) + reach > 0
            tiles[count, 0], tiles[count, 1] = north, east
            count += seen
    return tiles[:count]


Sides = tuple[Vector, Vector, Vector, Vector]


@shader
def sides_of(bounds: Bounds) -> Sides:
    """Unit normals, pointing inwards, of the four planes around some rays."""
    left, right = (1.0, 0.0, -bounds[0]), (-1.0, 0.0, bounds[1])
    top, bottom = (0.0, 1.0, -bounds[2]), (0.0, -1.0, bounds[3])
    return (
        scaled(left, 1 / length(left)),
        scaled(right, 1 / length(right)),
        scaled(top, 1 / length(top)),
        scaled(bottom, 1 / length(bottom)),
    )


class Cone(NamedTuple):
    """The rays of a read in a mesh's own axes, where its points need no turning to be culled."""

    eye: Vector
    sides: Sides


@shader
def cone_in(pose: Table, sides: Sides) -> Cone:
    left, right, top, bottom = sides
    turned_sides = (
        turned_back(pose, left),
        turned_back(pose, right),
        turned_back(pose, top),
        turned_back(pose, bottom),
    )
    return Cone(scaled(turned_back(pose, row(pose, ORIGIN)), -1.0), turned_sides)


@shader
def placed(pose: Table, point: Vector) -> Vector:
    return moved(row(pose, ORIGIN), turned(pose, point), 1.0)


@shader
def velocity_at(pose: Table, point: Vector) -> Vector:
    return moved(row(pose, VELOCITY), cross(row(pose, SPIN), point), 1.0)
