"""Sun shadows. Each object has a small height map as the sun sees it, drawn when first needed."""

import math

import numpy as np

from .atmosphere import Light
from .lanes import (
    LANES,
    Lanes,
    Record,
    Table,
    at_most,
    clamp,
    fetch_two,
    floor,
    lane_numbers,
    load,
    mix,
    on_plane,
    shader,
    spread,
    store,
    to_float,
    to_int,
    where,
    which,
)
from .lens import Bounds
from .meshes import Tables
from .vectors import Vector, cross, dot, length, moved, put, row, scaled, turned, turned_back
from .view import (
    FIRST_OBJECT,
    ORIGIN,
    POSE,
    SHADOW_KEY,
    STOP,
    WHOLE,
    WORLD_POSE,
    View,
    outside,
    placed,
    sides_of,
)
from .workspace import SHADOW_MAPS, SHADOW_SIDE, Workspace

_SMALL_RADIUS_M = 3.0  # smaller objects have maps of half the side
_NOTHING = -1e30


@shader
def list_casters(tables: Tables, view: View, light: Light, rays: Bounds, work: Workspace) -> int:
    """List the objects whose shadows may fall within `rays`, and count them."""
    world, sides, count = view.poses[WORLD_POSE], sides_of(rays), 0
    to_sun = turned(world, light.to_sun)
    level = cross(light.to_sun, (1e-6, 0.0, 1.0))
    across = turned(world, scaled(level, 1 / length(level)))
    axes = (across, cross(to_sun, across), to_sun)
    for placement in view.placements:
        pose, moves = view.poses[placement[POSE]], placement[POSE] != WORLD_POSE
        if moves and light.thermal:  # a passing shadow has no time to cool the ground
            continue
        first = placement[WHOLE] if moves else placement[FIRST_OBJECT]
        for index in range(first, first + 1 if moves else placement[STOP]):
            sphere = tables.groups[index].sphere
            centre, radius = placed(pose, row(sphere, 0)), 1.1 * sphere[0, 3]
            down_m = turned_back(world, moved(centre, row(world, ORIGIN), -1.0))[2]
            tip = moved(centre, to_sun, (view.deepest_m - down_m) / light.to_sun[2])
            spread_m = radius / -light.to_sun[2]  # a sphere's shadow is longer than it is wide
            if outside(sides, centre, radius) & outside(sides, tip, spread_m):
                continue
            _bound(work.caster_list.bounds[count], centre, radius, tip, spread_m)
            caster = work.casters[count]
            caster.key = (placement[SHADOW_KEY] << 24) + index - placement[WHOLE]
            caster.group, caster.pose, caster.map = index, placement[POSE], 0
            caster.side = SHADOW_SIDE if radius > _SMALL_RADIUS_M else SHADOW_SIDE // 2
            for axis in range(3):
                per_m = scaled(axes[axis], (caster.side - 1) / (2 * radius))
                put(caster.axes, axis, per_m)
                caster.axes[3, axis] = (caster.side - 1) / 2 - dot(per_m, centre)
            count += 1
    return count


@shader
def _bound(bounds: Table, start: Vector, start_m: float, end: Vector, end_m: float) -> None:
    """The `Bounds` of the rays that meet two spheres or what lies between them."""
    for axis in range(2):
        low, high = np.inf, -np.inf
        for centre, radius in ((start, start_m), (end, end_m)):
            near, far = centre[2] - radius, centre[2] + radius
            before, after = centre[axis] - radius, centre[axis] + radius
            low = min(low, before / near, before / far) if near > 0 else -np.inf
            high = max(high, after / near, after / far) if near > 0 else np.inf
        bounds[2 * axis], bounds[2 * axis + 1] = low, high


@shader
def sunlit(
    tables: Tables, view: View, work: Workspace, casters: int, point: Lanes, slope: Lanes
) -> Lanes:
    """The share of the sun that reaches points, each given as its ray's x and y and its depth."""
    x, y, depth = point
    lit = spread(1.0)
    for candidate in range(casters):
        caster = work.casters[work.caster_list.in_block[candidate]]
        u = on_plane(row(caster.axes, 0), x, y) * depth + caster.axes[3, 0]
        v = on_plane(row(caster.axes, 1), x, y) * depth + caster.axes[3, 1]
        last = caster.side - 1.001
        on_map = (u > 0.0) & (u < last) & (v > 0.0) & (v < last)
        if not which(on_map):
            continue
        if work.shadow_keys[caster.map] != caster.key:
            _find_map(tables, view, work, caster)
        height = on_plane(row(caster.axes, 2), x, y) * depth + caster.axes[3, 2]
        height += 0.7 + 1.5 * slope  # in texels, so that a surface does not shade itself
        u, v = clamp(u, 0.0, last), clamp(v, 0.0, last)
        left, top = floor(u), floor(v)
        texel = to_int(top * caster.side + left)
        upper = _clear(work.shadow_maps[caster.map], texel, height, u - left)
        lower = _clear(work.shadow_maps[caster.map], texel + caster.side, height, u - left)
        lit = where(on_map, at_most(lit, mix(upper, lower, v - top)), lit)
    return lit


@shader
def _clear(heights: Table, texel: Lanes, height: Lanes, across: Lanes) -> Lanes:
    left, right = fetch_two(heights, texel)
    return mix(where(height > left, 1.0, 0.0), where(height > right, 1.0, 0.0), across)


@shader
def _find_map(tables: Tables, view: View, work: Workspace, caster: Record) -> None:
    keys = work.shadow_keys
    for index in range(SHADOW_MAPS):
        if keys[index] == caster.key:
            caster.map = index
            return
    caster.map, keys[-1] = keys[-1], (keys[-1] + 1) % SHADOW_MAPS
    keys[caster.map] = caster.key
    heights, pose = work.shadow_maps[caster.map], view.poses[caster.pose]
    for index in range(caster.side**2 // LANES):
        store(heights, index, spread(_NOTHING))
    group = tables.groups[caster.group]
    for index in range(group.start, group.stop):
        corners = tables.triangles[index].corners
        a, b = _on_map(caster, pose, row(corners, 0)), _on_map(caster, pose, row(corners, 1))
        _raise(heights, caster.side, a, b, _on_map(caster, pose, row(corners, 2)))


@shader
def _on_map(caster: Record, pose: Table, point: Vector) -> Vector:
    """Rounded, so that a map comes out the same whichever view first asked for it."""
    u, v, height = placed(caster.axes, placed(pose, point))
    return np.rint(u * 64) / 64, np.rint(v * 64) / 64, np.rint(height * 64) / 64


@shader
def _raise(heights: Table, side: int, a: Vector, b: Vector, c: Vector) -> None:
    normal = cross(moved(b, a, -1.0), moved(c, a, -1.0))
    if not normal[2] > 0:
        return
    plane = scaled((-normal[0], -normal[1], dot(normal, a)), 1 / normal[2])
    p, q, r = (a[0], a[1], 1.0), (b[0], b[1], 1.0), (c[0], c[1], 1.0)
    first, second, third = cross(p, q), cross(q, r), cross(r, p)
    left, right = max(int(min(a[0], b[0], c[0])), 0), min(int(max(a[0], b[0], c[0])), side - 1)
    top, bottom = math.ceil(min(a[1], b[1], c[1])), int(max(a[1], b[1], c[1]))
    for line in range(max(top, 0), min(bottom, side - 1) + 1):
        for part in range(left // LANES, right // LANES + 1):
            u, v = to_float(lane_numbers() + part * LANES), spread(1.0 * line)
            inside = at_most(
                at_most(on_plane(first, u, v), on_plane(second, u, v)), on_plane(third, u, v)
            )
            index, height = line * side // LANES + part, on_plane(plane, u, v)
            before = load(heights, index)
            store(heights, index, where((inside >= 0.0) & (height > before), height, before))
