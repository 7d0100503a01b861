"""The reference scene through landbench's visible camera, with every effect on."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import reference_scene as reference
from reference_scene import Solid

from landbench.core.arrays import Floats, Image
from landbench.core.truth import BodyState
from landbench.sim.render.renderer import Renderer
from landbench.sim.render.settings import CamerasSettings, VisibleSettings
from landbench.sim.scene import GROUND_ID, PLATFORM_ID, Material, Mesh, Mover
from landbench.sim.weather import Weather, WeatherSettings

TO_NED = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
SQUARE = np.array([[-1.0, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]])  # the top of a cube
PLAIN, GROUND, PAD = range(3)

# Quads (n x 4 x 3, anticlockwise from outside), their normals, material, colour and object id.
Piece = tuple[Floats, Floats, int, reference.Triple, int]


def unit_shape(shape: str) -> tuple[Floats, Floats]:
    if shape == "box":
        faces = [np.roll(SQUARE, turn, axis=1) for turn in range(3)]
        quads = np.array(faces + [-face[::-1] for face in faces])
        return quads, np.repeat(quads.mean(axis=1, keepdims=True), 4, axis=1)
    if shape == "sphere":
        latitude = np.linspace(-np.pi / 2, np.pi / 2, reference.STACKS + 1)
        radius, height = np.cos(latitude), np.sin(latitude)
    else:
        radius, height = np.array([0.0, 1, 1, 0]), np.array([-1.0, -1, 1, 1])
    around = np.linspace(0, 2 * np.pi, reference.SLICES + 1)
    x, y = np.outer(radius, np.cos(around)), np.outer(radius, np.sin(around))
    grid = np.dstack([x, y, np.broadcast_to(height[:, None], x.shape)])
    corners = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    quads = np.stack(corners, axis=2).reshape(-1, 4, 3)
    return quads, quads / np.linalg.norm(quads, axis=2, keepdims=True)


def solid_piece(solid: Solid, object_id: int) -> Piece:
    quads, normals = unit_shape(solid.shape)
    return quads * solid.half_m + solid.centre_m, normals, PLAIN, solid.colour, object_id


def level_piece(side_m: float, centre_m: reference.Triple, material: int, object_id: int) -> Piece:
    quad = SQUARE * (side_m / 2, side_m / 2, 0) + centre_m
    return quad[None], np.tile([0.0, 0, 1], (1, 4, 1)), material, (1, 1, 1), object_id


@cache
def materials() -> list[Material]:
    white = np.full((1, 1, 3), 255, np.uint8)
    pictures = white, reference.ground_picture(), reference.pad_picture(512)
    return [
        Material(name, picture, picture[..., 0], (0.95, 0.95), (0, 5), (0, 1))
        for name, picture in zip(("plain", "ground", "pad"), pictures, strict=True)
    ]


def mesh_of(pieces: list[Piece]) -> Mesh:
    quads, normals, material, colour, object_id = zip(*pieces, strict=True)
    counts = [2 * len(part) for part in quads]
    points = np.concatenate(quads).reshape(-1, 3)
    material = np.repeat(material, counts).astype(np.int32)
    repeat_m = np.where(np.repeat(material, 2) == PAD, reference.PAD_M, reference.GROUND_REPEAT_M)
    first_corners = np.arange(0, len(points), 4)[:, None]
    return Mesh(
        (points @ TO_NED).astype(np.float32),
        (np.concatenate(normals).reshape(-1, 3) @ TO_NED).astype(np.float32),
        (points[:, :2] * (1, -1) / repeat_m[:, None] + 0.5).astype(np.float32),
        (first_corners + np.array([0, 1, 2, 0, 2, 3])).reshape(-1, 3).astype(np.int32),
        material,
        np.pad(np.repeat(colour, counts, axis=0) ** 2, ((0, 0), (0, 1))).astype(np.float32),
        np.repeat(object_id, counts).astype(np.int32),
        materials(),
    )


def moving_along(path: Callable[[float], reference.Triple], time_s: float) -> BodyState:
    now, later = TO_NED @ path(time_s), TO_NED @ path(time_s + 1)
    return BodyState(now, np.eye(3), later - now, np.zeros(3))


class ReferenceScene:
    tile_m, tallest_m, deepest_m, overhang_m = reference.GROUND_M / 2, 12.0, 0.0, 5.0

    def __init__(self) -> None:
        self._solids = reference.scenery()
        half = (np.array(reference.VEHICLE_SIZE_M) / 2).tolist()
        body = Solid("box", (0, 0, 0), tuple(half), reference.VEHICLE_COLOUR)
        pad = level_piece(reference.PAD_M, (0, 0, reference.PAD_TOP_M - half[2]), PAD, PLATFORM_ID)
        self._vehicle = mesh_of([solid_piece(body, PLATFORM_ID), pad])

    def tile(self, north: int, east: int) -> Mesh:
        centre = ((east + 0.5) * self.tile_m, (north + 0.5) * self.tile_m, 0)
        standing = [
            solid_piece(solid, object_id)
            for object_id, solid in enumerate(self._solids, PLATFORM_ID + 1)
            if (solid.centre_m[0] // self.tile_m, solid.centre_m[1] // self.tile_m) == (east, north)
        ]
        return mesh_of([level_piece(self.tile_m, centre, GROUND, GROUND_ID), *standing])

    def movers(self, time_s: float, centre_m: Floats, radius_m: float) -> list[Mover]:
        return [Mover(self._vehicle, moving_along(reference.vehicle_at, time_s), PLATFORM_ID)]


def frame_drawer(
    width: int = reference.WIDTH, height: int = reference.HEIGHT
) -> Callable[[float], Image]:
    weather = Weather.draw(WeatherSettings(), reference.SEED)
    weather = replace(weather, to_sun=tuple((TO_NED @ reference.TO_SUN).tolist()))
    cameras = CamerasSettings(
        rgb=VisibleSettings(width=width, height=height, position_m=(0, 0, 0)), ir=None
    )
    renderer = Renderer(cameras, weather, ReferenceScene(), reference.SEED)

    def draw(time_s: float) -> Image:
        aircraft = moving_along(reference.camera_at, time_s)
        frame = renderer.capture(round(time_s * cameras.rate_hz), time_s, aircraft).rgb
        assert frame is not None
        return frame.read()

    return draw
