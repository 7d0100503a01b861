"""The scratch memory of a read, and the layout of what the stages hand to each other.

A read is cut into blocks of 16 x 16 returned pixels, and a block into 16 packets of 4 x 4, each
one `Lanes`. A pixel has four samples, spread over its spot and its exposure.
"""

from typing import NamedTuple

import numpy as np

from .lanes import LANES, Table
from .pool import fresh_pages

PACKET, BLOCK = 4, 16
SAMPLES = 4
MOST_TAPS = 6
SHADOW_SIDE, SHADOW_MAPS = 128, 128

# A triangle in view. A plane is the a, b, c of a x + b y + c, for the ray (x, y, 1).
FACET = np.dtype(
    [
        ("planes", np.float32, (SAMPLES * 4, 3)),  # for each sample: three edges, then 1 / depth
        ("triangle", np.int32),
        ("placement", np.int32),
        ("surface", np.int32),
    ]
)
# What shading needs of a facet, as rows of four floats.
(
    INVERSE_DEPTH,  # its plane, and its greatest value on the triangle
    TEXTURE_U,  # the plane of u / depth, and the bits of the texture's start
    TEXTURE_V,  # the plane of v / depth, and the texture's side
    SUN,  # the plane of cos(angle to the sun) / depth, and the share of the sky in view
    MOTION,  # velocity, and the tangent of the angle to the sun
    TURNING,  # spin, and the least 1 / depth on the triangle
    PAINT,  # tint and glow; or radiance when cold and hot in shade, then cold and hot in sun
) = range(7)
LOOK_ROWS = 8

# An object whose shadow may fall in view.
CASTER = np.dtype(
    [
        ("axes", np.float64, (4, 3)),  # its map's axes in camera axes, and the camera on the map
        ("key", np.int64),
        ("object", np.int32),
        ("pose", np.int32),
        ("side", np.int32),
        ("map", np.int32),
    ]
)
_PIXELS = np.float32, LANES
# The lanes of a packet, each with one of the surfaces that its samples see.
LAYER = np.dtype(
    [
        ("facet", np.int32, LANES),
        ("weight", *_PIXELS),
        ("depth", *_PIXELS),
        ("slope", *_PIXELS),
        ("lit", *_PIXELS),
        ("start", np.int32, LANES),  # of the texture
        ("side", *_PIXELS),
        ("stretch", *_PIXELS),  # repeats squared of the texture in a pixel
        ("streak_px", *_PIXELS),
        ("taps", *_PIXELS),
        ("share", *_PIXELS),  # of the streak, for each tap
        ("level", np.int32, LANES),
        ("finer_share", *_PIXELS),
        ("uv", np.float32, (2, LANES)),
        ("uv_rate", np.float32, (2, LANES)),
        ("texture", np.float32, (3, LANES)),
        ("packet", np.int32, LANES),  # in the first lane
    ]
)
# One look-up in a texture. They are listed first and then done together, which hides their latency.
TAP = np.dtype(
    [
        ("addresses", np.int32, 2 * LANES),  # of each lane's upper pair of texels, then its lower
        ("pairs", np.int32, (4, LANES)),  # copied from there
        *((name, *_PIXELS) for name in ("right", "down", "weight")),
    ]
)
BLOCK_STATE = np.dtype(
    [
        *((name, np.float32, (LANES, LANES)) for name in ("x", "y", "width")),
        *((name, np.float32, (LANES, LANES)) for name in ("red", "green", "blue")),
        ("noise", np.float32, (LANES, 3, LANES)),
        ("extents", np.float32, (4, LANES)),  # the `Bounds` of each packet
        ("inverse_depth", np.float32, (LANES, SAMPLES, LANES)),
        ("facet", np.int32, (LANES, SAMPLES, LANES)),
        ("surface", np.int32, (LANES, SAMPLES, LANES)),
        ("tap_layers", np.int32, LANES * SAMPLES * MOST_TAPS),
    ]
)


class Shortlist(NamedTuple):
    """Things with their `Bounds`, narrowed down for a strip of blocks and then for one block."""

    bounds: Table
    in_strip: Table
    in_block: Table

    @classmethod
    def empty(cls, capacity: int) -> "Shortlist":
        return cls(fresh_pages(np.float32, capacity, 4), *fresh_pages(np.int32, 2, capacity))


class Workspace(NamedTuple):
    facets: Table
    looks: Table
    facet_list: Shortlist
    casters: Table
    caster_list: Shortlist
    shadow_maps: Table
    shadow_keys: Table
    """Whose shadow each map holds; then the map to use next."""
    block: Table
    layers: Table
    taps: Table

    @classmethod
    def empty(cls, capacity: int) -> "Workspace":
        """Room for `capacity` triangles in view. Facet 0 is the sky."""
        looks = fresh_pages(np.float32, capacity, LOOK_ROWS, 4)
        looks[0, INVERSE_DEPTH, 3] = looks[0, TURNING, 3] = looks[0, TEXTURE_V, 3] = 1.0
        return cls(
            fresh_pages(FACET, capacity),
            looks,
            Shortlist.empty(capacity),
            fresh_pages(CASTER, capacity),
            Shortlist.empty(capacity),
            fresh_pages(np.int32, SHADOW_MAPS, SHADOW_SIDE**2),
            np.zeros(SHADOW_MAPS + 1, np.int64),
            fresh_pages(BLOCK_STATE, 1),
            fresh_pages(LAYER, LANES * SAMPLES),
            fresh_pages(TAP, LANES * SAMPLES * MOST_TAPS),
        )
