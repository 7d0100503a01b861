"""Every material's texture in one array, with its smaller copies, and the filtered look-up.

A texel packs red, green and blue (as 255 sqrt(albedo)) and heat. Filtering is done on albedo, not
on its root, so that a black and white edge stays where it is at every distance.
"""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...core.jit import kernel, shader
from ..scene import Material
from .lanes import (
    Lanes,
    at_least,
    bits_of,
    clamp,
    floor,
    from_bits,
    spread,
    to_float,
    to_int,
    where,
)
from .pool import Pool

Colour = tuple[Lanes, Lanes, Lanes]

MATERIAL = np.dtype(
    [
        ("start", np.int32),
        ("side", np.float32),
        ("glow_lux", np.float32),
        *((pair, np.float32, 2) for pair in ("emissivity", "day_k", "night_k", "powered_k")),
    ]
)
# Variance in texels squared of a look-up: 1/4 from shrinking by (1 3 3 1) / 8, 1/6 from bilinear.
_LOOK_UP_VARIANCE = 1 / 4 + 1 / 6
_MOST_UNUSED_TEXELS = 4_000_000


class Atlas:
    """Levels run from 1 x 1 upwards. Each line repeats its first texel at its end."""

    def __init__(self) -> None:
        self.texels = Pool(np.empty(32_000_000, np.int32))  # NumPy asks for huge pages
        self.materials = Pool(np.empty(256, MATERIAL))
        self._indices: WeakKeyDictionary[Material, int] = WeakKeyDictionary()

    def index_of(self, material: Material) -> int:
        if material not in self._indices:
            start = self._start_of(material)
            index = self._indices[material] = self.materials.claim(1)
            pairs = material.emissivity, material.day_k, material.night_k, material.powered_k
            self.materials.array[index] = (start, len(material.colour), material.glow_lux, *pairs)
        return self._indices[material]

    @property
    def unused_texels(self) -> int:
        live = self.materials.array[list(self._indices.values())]
        sides = dict(zip(live["start"], live["side"], strict=True))
        return self.texels.used - sum(_stored_texels(int(side)) for side in sides.values())

    def _start_of(self, material: Material) -> int:
        for other, index in self._indices.items():
            if other.colour is material.colour and other.heat is material.heat:
                return self.materials.array[index]["start"]
        side = len(material.colour)
        if side & (side - 1) or (material.colour.shape, material.heat.shape) != (
            (side, side, 3),
            (side, side),
        ):
            raise ValueError(f"{material.name}: textures are square, a power of two wide")
        start = self.texels.claim(_stored_texels(side))
        level = np.dstack([material.colour, material.heat])
        while len(level):
            _store_level(level, self.texels.array[start + _stored_texels(len(level) // 2) :])
            level = _halved(level)
        return start


_shared: list[Atlas] = []


def shared_atlas() -> Atlas:
    """The process's atlas, begun afresh when much of it belongs to materials that are gone."""
    if not _shared or _shared[0].unused_texels > _MOST_UNUSED_TEXELS:
        _shared[:] = [Atlas()]
    return _shared[0]


def _stored_texels(side: int) -> int:
    return sum(2**level * (2**level + 1) for level in range(side.bit_length()))


def _store_level(level: Any, texels: Any) -> None:
    side = len(level)
    lines = texels[: side * (side + 1)].reshape(side, side + 1)
    lines[:, :-1] = level.view(np.int32)[..., 0]
    lines[:, -1] = lines[:, 0]


@kernel
def _halved(level: Any) -> Any:
    side = len(level)
    half = np.empty((side // 2, side // 2, 4), np.uint8)
    weights = (0.125, 0.375, 0.375, 0.125)
    for line in range(side // 2):
        for column in range(side // 2):
            red = green = blue = heat = 0.0
            for i in range(4):
                for j in range(4):
                    y, x = (2 * line + i - 1) & (side - 1), (2 * column + j - 1) & (side - 1)
                    weight = weights[i] * weights[j]
                    red += weight * level[y, x, 0] * level[y, x, 0]
                    green += weight * level[y, x, 1] * level[y, x, 1]
                    blue += weight * level[y, x, 2] * level[y, x, 2]
                    heat += weight * level[y, x, 3]
            for channel, value in enumerate((red**0.5, green**0.5, blue**0.5, heat)):
                half[line, column, channel] = int(value + 0.5)
    return half


@shader
def choose_levels(side: Lanes, variance: Lanes) -> tuple[Lanes, Lanes]:
    """A level (log2 of its side), and the share of the next finer one, that together blur a texture
    by `variance`, in repeats squared."""
    wanted = clamp(_LOOK_UP_VARIANCE / variance, 1.0, side * side)
    level = ((bits_of(wanted) >> 23) - 127) >> 1
    share = (1.0 - from_bits((level + level + 127) << 23) * variance * (1 / _LOOK_UP_VARIANCE)) * (
        4 / 3
    )
    return level, where(wanted < side * side, clamp(share, 0.0, 0.999), 0.0)


@shader
def locate(start: Lanes, level: Lanes, u: Lanes, v: Lanes) -> tuple[Lanes, ...]:
    """Where the upper and lower texels around (u, v) are, and how far right and down it lies."""
    side = spread(1) << level
    last = side - 1
    x = at_least(u - floor(u), 0.0) * to_float(side) - 0.5
    y = at_least(v - floor(v), 0.0) * to_float(side) - 0.5
    left, top = floor(x), floor(y)
    column, line = to_int(left) & last, to_int(top) & last
    smaller_levels = (((side << level) - 1) & 0x55555555) + last  # the sum of 4^k + 2^k
    first = start + smaller_levels + column
    below = (line + 1) & last
    return first + (line << level) + line, first + (below << level) + below, x - left, y - top


@shader
def blend(quad: Lanes, right: Lanes, down: Lanes, weight: Lanes, thermal: bool) -> Colour:
    """`weight` times the albedo among four texels; or times the heat, as the first part."""
    right_weight = weight * right
    left_weight = weight - right_weight
    lower_left, lower_right = left_weight * down, right_weight * down
    weights = (left_weight - lower_left, right_weight - lower_right, lower_left, lower_right)
    if thermal:
        return _heat(quad, weights), weight, weight
    return (
        _albedo(quad, weights, 0xFF),
        _albedo(quad, weights, 0xFF00),
        _albedo(quad, weights, 0xFF0000),
    )


@shader
def _albedo(quad: Lanes, weights: Lanes, channel: int) -> Lanes:
    a, b = to_float(quad[0] & channel), to_float(quad[1] & channel)
    c, d = to_float(quad[2] & channel), to_float(quad[3] & channel)
    total = a * a * weights[0] + b * b * weights[1] + (c * c * weights[2] + d * d * weights[3])
    return total * (1.0 / (channel * channel))


@shader
def _heat(quad: Lanes, weights: Lanes) -> Lanes:
    upper = to_float(quad[0] >> 24) * weights[0] + to_float(quad[1] >> 24) * weights[1]
    lower = to_float(quad[2] >> 24) * weights[2] + to_float(quad[3] >> 24) * weights[3]
    return (upper + lower) * (1 / 255)
