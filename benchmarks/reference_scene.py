"""The scene and the descent that landbench and MuJoCo both draw, as plain data.

Axes here are MuJoCo's: x east, y north, z up. The camera looks down with north at the top.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Triple = tuple[float, float, float]

SEED = 7
WIDTH, HEIGHT, FOV_DEG = 640, 480, 70.0
GROUND_M, GROUND_REPEAT_M = 200.0, 25.0
VEHICLE_SIZE_M, VEHICLE_COLOUR, VEHICLE_MPS = (2.2, 1.6, 0.6), (0.75, 0.45, 0.10), 3.0
PAD_M, PAD_TOP_M = 1.5, 0.62
TRUNK_RADIUS_M, TRUNK_COLOUR = 0.2, (0.35, 0.25, 0.15)
TO_SUN = (0.48, 0.36, 0.80)
SLICES, STACKS = 10, 6
DESCENT_S, FROM_M, TO_M = 10.0, 30.0, 1.0


class Solid(NamedTuple):
    shape: str
    """`box`, `sphere` or `cylinder`."""
    centre_m: Triple
    half_m: Triple
    colour: Triple


def scenery() -> list[Solid]:
    """40 buildings and 60 trees beside the road, denser near the flight."""
    chance = np.random.default_rng(SEED)
    plots = np.empty((0, 3))
    solids = []

    def free_plot(radius: float) -> tuple[float, float]:
        nonlocal plots
        while True:
            x, y = chance.normal(0, 32, 2)
            crowded = np.hypot(plots[:, 0] - x, plots[:, 1] - y) <= radius + plots[:, 2]
            inside = max(abs(x), abs(y)) + radius < GROUND_M / 2
            if inside and abs(y) > radius + 2 and not crowded.any():
                plots = np.vstack([plots, (x, y, radius)])
                return x, y

    for _ in range(40):
        half = chance.uniform((4, 4, 3), (10, 10, 12)) / 2
        x, y = free_plot(math.hypot(half[0], half[1]))
        colour = chance.uniform(0.45, 0.75) + chance.uniform(-0.06, 0.06, 3)
        solids.append(Solid("box", (x, y, half[2]), tuple(half), tuple(colour)))
    for _ in range(60):
        radius = chance.uniform(1.2, 2.5)
        x, y = free_plot(radius)
        colour = chance.uniform((0.12, 0.32, 0.08), (0.25, 0.48, 0.16))
        z = radius + chance.uniform(1.5, 3.0)
        solids.append(Solid("sphere", (x, y, z), (radius, radius, radius), tuple(colour)))
        trunk = (TRUNK_RADIUS_M, TRUNK_RADIUS_M, z / 2)
        solids.append(Solid("cylinder", (x, y, z / 2), trunk, TRUNK_COLOUR))
    return solids


def ground_picture(side: int = 1024) -> NDArray[np.uint8]:
    """Patches of soil in grass, from two fields of power-law noise."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(side), np.fft.fftfreq(side))) + 2 / side
    white = np.random.default_rng(SEED).normal(size=(2, side, side))
    fields = np.fft.irfft2(np.fft.rfft2(white) / frequency ** np.array([[[1.4]], [[0.7]]]))
    patches, grain = (((field - field.mean()) / field.std())[..., None] for field in fields)
    grass, soil = np.array([86, 116, 58]), np.array([146, 126, 92])
    colour = grass + (soil - grass) * np.clip(0.3 + 0.5 * patches, 0, 1)
    return np.clip(colour * (1 + 0.13 * grain), 0, 255).astype(np.uint8)


def pad_picture(side: int = 320) -> NDArray[np.uint8]:
    """6 x 6 random cells in a black border and a white margin."""
    cells = np.ones((10, 10), int)
    cells[1:-1, 1:-1] = 0
    cells[2:-2, 2:-2] = np.random.default_rng(SEED).integers(0, 2, (6, 6))
    cell_of = np.arange(side) * 10 // side
    return np.dstack([20 + 215 * cells[np.ix_(cell_of, cell_of)]] * 3).astype(np.uint8)


def vehicle_at(time_s: float) -> Triple:
    return VEHICLE_MPS * (time_s - DESCENT_S / 2), 0.0, VEHICLE_SIZE_M[2] / 2


def camera_at(time_s: float) -> Triple:
    """It closes in from 4 m behind and 2 m beside the pad."""
    to_go = 1 - time_s / DESCENT_S
    return vehicle_at(time_s)[0] - 4 * to_go, 2 * to_go, PAD_TOP_M + TO_M + (FROM_M - TO_M) * to_go
