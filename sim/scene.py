"""What a world hands to a renderer: triangle meshes of materials, placed in world axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.truth import BodyState

GROUND_ID = 0
PLATFORM_ID = 1


@dataclass(frozen=True, eq=False)
class Material:
    """Compared by identity: a renderer prepares each material once and keeps it."""

    name: str
    colour: NDArray[np.uint8]
    """n x n x 3 albedo, n a power of two, stored as 255 sqrt(albedo). It repeats."""
    heat: NDArray[np.uint8]
    """n x n: where each texel lies between the two values of each thermal pair below."""
    emissivity: tuple[float, float]
    day_k: tuple[float, float]
    """Offset from the air's temperature under a clear sky, in full sun."""
    night_k: tuple[float, float]
    powered_k: tuple[float, float] = (0.0, 0.0)
    """Heat of its own (an engine, a body, a heated pad), which fog does not flatten."""
    glow_lux: float = 0.0
    """Light of its own, as the illumination that would make it as bright."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles show the side to which (b - a) x (c - a) points. Compared by identity."""

    vertices_m: NDArray[np.float32]
    """n x 3."""
    normals: NDArray[np.float32]
    """n x 3, outward."""
    uv: NDArray[np.float32]
    """n x 2: a texture's column and row, in repeats."""
    triangles: NDArray[np.int32]
    """m x 3. Those of one object are consecutive, so that runs of them cull well."""
    material: NDArray[np.int32]
    """m indices into `materials`."""
    tint: NDArray[np.float32]
    """m x 4: factors on red, green and blue albedo, then an offset in kelvin."""
    object_id: NDArray[np.int32]
    """m. Ground, and what is painted just above it, is `GROUND_ID` and casts no shadow."""
    materials: Sequence[Material]


@dataclass(frozen=True, slots=True)
class Mover:
    """A mesh in its own axes, at its place for one instant."""

    mesh: Mesh
    state: BodyState
    object_id: int
    """Stands for the mesh's own ids."""


class Scene(Protocol):
    """Square tiles of still things, made when first asked for, and the things that move."""

    tile_m: float
    tallest_m: float
    """Nothing is higher above z = 0."""
    deepest_m: float
    """No ground is further below z = 0."""
    overhang_m: float
    """How far a tile's objects may reach beyond it."""

    def tile(self, north: int, east: int) -> Mesh:
        """The ground from `north * tile_m` and `east * tile_m` on, with what stands on it."""
        ...

    def movers(self, time_s: float, centre_m: Floats, radius_m: float) -> Sequence[Mover]:
        """All that moves and reaches within a horizontal distance, the platform included."""
        ...
