"""Seamless pictures of surfaces, painted from noise.

A painter returns linear albedo (n x n x 3) and a heat field of about unit spread. Surfaces that
come in any colour are painted around `NEUTRAL` grey, and tinted where they are used.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEUTRAL = 0.5
Field = NDArray[Any]
Colour = tuple[float, float, float]


class Canvas:
    """Fields over one square repeat of a texture. Lengths are in metres."""

    def __init__(self, pixels: int, size_m: float, chance: np.random.Generator) -> None:
        self.pixels, self.size_m, self.chance = pixels, size_m, chance
        self.texel_m = size_m / pixels
        centres = (np.arange(pixels, dtype=np.float32) + 0.5) * self.texel_m
        self.across, self.down = np.meshgrid(centres, centres)

    def noise(self, finest_m: float, coarsest_m: float, stretch: float = 1.0) -> Field:
        """Unit spread, the same in each octave between two wavelengths; `stretch` draws it down."""
        down = np.fft.fftfreq(self.pixels, self.texel_m)[:, None] * stretch
        per_m = np.hypot(down, np.fft.rfftfreq(self.pixels, self.texel_m)).astype(np.float32) + 1e-6
        gain = np.exp(-((per_m * finest_m) ** 2)) * (1 - np.exp(-((per_m * coarsest_m) ** 2)))
        white = self.chance.standard_normal((*per_m.shape, 2), np.float32).view(np.complex64)
        field = np.fft.irfft2(white[..., 0] * (gain / per_m))
        return (field - field.mean()) / field.std()

    def cells(self, size_m: float) -> tuple[Field, Field]:
        """Rounded lumps: the distance to the nearest centre in cell widths, and its own value."""
        count = max(round(self.size_m / size_m), 2)
        jitter = self.chance.random((2, count, count), np.float32)
        values = self.chance.standard_normal((count, count), np.float32)
        place = self.across[0] * (count / self.size_m)
        nearest, value = np.full_like(self.across, 9), np.zeros_like(self.across)
        for rows in (np.floor(place) + shift for shift in (-1, 0, 1)):
            for columns in (np.floor(place) + shift for shift in (-1, 0, 1)):
                cell = np.ix_(rows.astype(int) % count, columns.astype(int) % count)
                down = (rows - place)[:, None] + jitter[0][cell]
                distance = np.hypot(down, columns - place + jitter[1][cell])
                value = np.where(distance < nearest, values[cell], value)
                nearest = np.minimum(nearest, distance)
        return nearest, value

    def blocks(
        self, width_m: float, height_m: float, joint_m: float, stagger: float = 0.0
    ) -> tuple[Field, Field]:
        """Courses of blocks: 1 in the joints, and a value for each block."""
        columns, rows = (max(round(self.size_m / side), 1) for side in (width_m, height_m))
        row, in_row = np.divmod(self.down * (rows / self.size_m), 1)
        column, in_column = np.divmod(self.across * (columns / self.size_m) + stagger * row, 1)
        gap_m = np.minimum(in_column * width_m, in_row * height_m)
        values = self.chance.standard_normal((rows, columns), np.float32)
        joints = np.clip((joint_m - gap_m) / self.texel_m + 0.5, 0, 1)
        return joints, values[row.astype(int), column.astype(int) % columns]

    def rows(self, period_m: float, waver_m: float = 0.0) -> Field:
        """A wave from -1 to 1 whose crests run down the picture."""
        across = self.across + waver_m * self.noise(1.5, 8) if waver_m else self.across
        return np.sin(across * (2 * np.pi * round(self.size_m / period_m) / self.size_m))

    def cracks(self, spacing_m: float, width_m: float) -> Field:
        field = self.noise(spacing_m, 2 * spacing_m) + 0.06 * self.noise(0.1, 1)
        line = np.clip(1.2 - np.abs(field) * spacing_m / (5 * width_m), 0, 1)
        return line * above(self.noise(spacing_m, 2 * spacing_m), 0.5)


Painter = Callable[[Canvas], tuple[Field, Field]]


def above(field: Field, level: float, softness: float = 0.3) -> Field:
    return np.clip((field - level) / (2 * softness) + 0.5, 0, 1)


def mix(under: Colour | Field, over: Colour | Field, share: Field) -> Field:
    under, over = np.asarray(under, np.float32), np.asarray(over, np.float32)
    return under + (over - under) * share[..., None]


def shade(colour: Colour | Field | float, log_gain: Field) -> Field:
    return np.asarray(colour, np.float32) * np.exp(log_gain)[..., None] * np.ones(3, np.float32)


def grass(wear: float, tufts: float = 0.0, stripes: float = 0.0) -> Painter:
    """`wear` from 0 to 1 dries and bares it; `tufts` leaves it unmown."""

    def paint(canvas: Canvas) -> tuple[Field, Field]:
        blades, clumps = canvas.noise(0.02, 0.15), canvas.noise(0.2, 1.2)
        dryness = canvas.noise(0.6, 14) + 0.3 * blades
        colour = mix((0.075, 0.14, 0.035), (0.17, 0.19, 0.06), above(dryness, 1.2 - 1.5 * wear, 2))
        clover = above(canvas.noise(0.3, 3) + 0.3 * blades, 1.5, 0.6)
        colour = mix(colour, (0.045, 0.105, 0.035), 0.7 * clover)
        bare = above(dryness + 0.4 * clumps, 3.4 - 2 * wear, 0.5)
        colour = mix(colour, (0.24, 0.2, 0.13), bare)
        relief = (0.16 + 0.1 * tufts) * blades + (0.06 + 0.16 * tufts) * clumps
        if stripes:
            relief += stripes * np.tanh(2 * canvas.rows(1.6, 0.05))
        return shade(colour, relief), 0.5 * dryness + 0.5 * clumps + 0.5 * blades + 2 * bare

    return paint


def field(row_m: float, growth: float, crop: Colour = (0.06, 0.14, 0.03)) -> Painter:
    """Furrows, with a crop over the share `growth` of them."""

    def paint(canvas: Canvas) -> tuple[Field, Field]:
        clods, damp = canvas.noise(0.03, 0.4), canvas.noise(1, 16)
        furrows, passes = canvas.rows(row_m, 0.015), canvas.noise(0.3, 3, stretch=12)
        soil = shade((0.17, 0.125, 0.08), 0.2 * clods - 0.1 * damp + 0.12 * furrows + 0.06 * passes)
        leaves = canvas.noise(0.04, 0.3)
        wheelings = np.exp(-(((np.abs(canvas.across - canvas.size_m / 2) - 0.9) / 0.2) ** 2))
        vigour = furrows + 0.35 * leaves + 0.2 * damp - 1.5 * wheelings
        cover = above(vigour, 2.2 - 4 * growth, 0.5)
        colour = mix(soil, shade(crop, 0.2 * leaves + 0.07 * passes + 0.08 * furrows), cover)
        return colour, 0.5 * clods - 0.5 * damp + 0.3 * passes - 1.5 * (cover - cover.mean())

    return paint


def earth(colour: Colour, stones: float, weeds: float) -> Painter:
    def paint(canvas: Canvas) -> tuple[Field, Field]:
        grit, damp = canvas.noise(0.015, 0.1), canvas.noise(0.3, 10)
        ruts = canvas.noise(0.15, 1.5, stretch=8)
        ground = shade(colour, stones * grit - 0.1 * damp + 0.05 * ruts)
        green = above(canvas.noise(0.1, 5) + 0.4 * grit, 3 - 2.5 * weeds, 0.5)
        return mix(ground, shade((0.07, 0.11, 0.035), 0.25 * grit), green), (
            0.6 * grit - 0.7 * damp - green
        )

    return paint


def asphalt(age: float, traffic: float = 0.0) -> Painter:
    """`traffic` wears wheel tracks down the picture."""

    def paint(canvas: Canvas) -> tuple[Field, Field]:
        grit, stains = canvas.noise(0.012, 0.08), canvas.noise(0.15, 8)
        streaks, cracks = canvas.noise(0.2, 2, stretch=10), canvas.cracks(2.5, 0.025)
        repairs = canvas.blocks(1.7, 3, 0, stagger=0.37)[1] > 1.6
        oil = above(canvas.noise(0.15, 0.8), 2.6, 0.6)
        darkness = 0.13 * grit + 0.06 * stains + 0.04 * streaks + 0.3 * oil
        darkness += age * (0.7 * cracks + 0.25 * repairs + 0.04 * stains)
        tracks = traffic * (canvas.rows(1.6, 0.04) + 0.5 * streaks)
        darkness += 0.1 * tracks
        heat = (
            0.7 * tracks
            + 0.5 * grit
            + 0.7 * stains
            + 0.3 * streaks
            + age * (repairs - 2.5 * cracks)
        )
        return shade(NEUTRAL, -darkness), heat

    return paint


def masonry(
    width_m: float, height_m: float, joint_m: float, variety: float, stagger: float = 0.5
) -> Painter:
    """Slabs, setts, planks or shingles."""

    def paint(canvas: Canvas) -> tuple[Field, Field]:
        joints, blocks = canvas.blocks(width_m, height_m, joint_m, stagger)
        grit, stains = canvas.noise(0.015, 0.1), canvas.noise(0.2, 6)
        colour = shade(NEUTRAL, variety * blocks + 0.06 * grit - 0.08 * stains - 0.7 * joints)
        colour = mix(colour, colour * np.array([0.75, 0.8, 0.6]), above(stains, 1.3, 0.8))
        return colour, 0.4 * blocks + 0.6 * stains + 0.35 * grit - 1.5 * joints

    return paint


def water(canvas: Canvas) -> tuple[Field, Field]:
    ripples, depth = canvas.noise(0.08, 0.5, stretch=2.5), canvas.noise(2, 12)
    ruffled = above(canvas.noise(2, 8), 0, 1)
    return shade(NEUTRAL, (0.04 + 0.1 * ruffled) * ripples + 0.1 * depth), 0.3 * ripples + depth


def foliage(spray_m: float, bough_m: float) -> Painter:
    """Lit sprays on boughs, with dark gaps between them."""

    def paint(canvas: Canvas) -> tuple[Field, Field]:
        (to_spray, spray), (to_bough, bough) = canvas.cells(spray_m), canvas.cells(bough_m)
        leaves = canvas.noise(0.03, 0.2)
        gaps = above(to_bough + 0.45 * to_spray + 0.09 * leaves, 0.9, 0.25)
        light = 0.5 - 0.8 * to_spray + 0.2 * spray + 0.13 * bough + 0.25 * leaves - 1.3 * gaps
        colour = mix((0.05, 0.105, 0.028), (0.1, 0.15, 0.03), above(light, 0.3, 0.6))
        return shade(colour, light), (light - light.mean()) / light.std()

    return paint


def roof_tiles(canvas: Canvas) -> tuple[Field, Field]:
    joints, tiles = canvas.blocks(0.25, 0.35, 0.04)
    weathering, runs = canvas.noise(0.3, 5), canvas.noise(0.1, 1, stretch=6)
    light = 0.08 * tiles + 0.15 * canvas.rows(0.25) - 0.5 * joints - 0.08 * weathering - 0.05 * runs
    return shade(NEUTRAL, light + 0.1), 0.3 * tiles + 0.6 * weathering - joints


def roof_sheets(canvas: Canvas) -> tuple[Field, Field]:
    seams, sheets = canvas.blocks(0.5, canvas.size_m, 0.05)
    runs = canvas.noise(0.1, 3, stretch=5)
    colour = shade(NEUTRAL, 0.04 * sheets - 0.4 * seams - 0.05 * runs)
    return mix(colour, (0.35, 0.22, 0.14), 0.6 * above(runs, 2, 0.7)), 0.5 * runs + 2 * seams


def solar_panels(canvas: Canvas) -> tuple[Field, Field]:
    (frames, panels), wires = canvas.blocks(1, 2, 0.05), canvas.blocks(0.167, 0.167, 0.012)[0]
    colour = shade((0.018, 0.028, 0.07), 0.12 * panels + 0.9 * wires)
    return mix(colour, (0.5, 0.52, 0.55), frames), 0.3 * panels + 1 - 4 * frames


def facade(canvas: Canvas) -> tuple[Field, Field]:
    """Two storeys of windows."""
    across, down = np.abs(canvas.across % 3 - 1.5), np.abs(canvas.down % 3 - 1.3)
    frames, panes = (across < 0.65) & (down < 0.7), (across < 0.57) & (down < 0.62)
    grime = canvas.noise(0.1, 3, stretch=4)
    colour = mix(shade(NEUTRAL, 0.04 * grime), (0.6, 0.6, 0.6), frames)
    return mix(colour, (0.03, 0.04, 0.05), panes & (across > 0.03)), 0.3 * grime - 1 + 3 * panes


def mottled(contrast: float) -> Painter:
    def paint(canvas: Canvas) -> tuple[Field, Field]:
        blotches = canvas.noise(2 * canvas.texel_m, canvas.size_m / 2)
        return shade(NEUTRAL, contrast * blotches), blotches

    return paint


def grille(canvas: Canvas) -> tuple[Field, Field]:
    slats = np.tanh(3 * canvas.rows(0.06))
    return shade(0.06, 0.8 * slats), -1.5 * slats
