"""Sun shadows. Each object has a small height map as the sun sees it, drawn when first needed."""

import math

import numpy as np

from ...core.jit import shader
from ..vectors import Vector, cross, dot, length, moved, put, row, scaled, turned, turned_back
from .atmosphere import Light
from .lanes import (
    LANES,
    Lanes,
    Record,
    Table,
    at_least,
    at_most,
    clamp,
    fetch_four,
    floor,
    lane_numbers,
    load,
    mix,
    on_plane,
    spread,
    store,
    to_float,
    to_int,
    where,
    which,
)
from .lens import Bounds
from .meshes import Tables
from .view import (
    ORIGIN,
    POSE,
    SHADOW_KEY,
    STOP,
    WHOLE,
    WORLD_POSE,
    Cone,
    View,
    cone_in,
    placed,
    sides_of,
)
from .workspace import SHADOW_MAPS, SHADOW_SIDE, Workspace

_SMALL_RADIUS_M = 3.0  # smaller objects have maps of half the side
_MARGIN = 1.1  # of a map around its object's sphere
_STEPS = 64  # of height in a texel's width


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
        cone, whole = cone_in(pose, sides), placement[WHOLE]
        down = turned_back(pose, turned(world, (0.0, 0.0, 1.0)))
        drop_m = (
            view.deepest_m
            - turned_back(world, moved(row(pose, ORIGIN), row(world, ORIGIN), -1.0))[2]
        )
        fall = scaled(turned_back(pose, to_sun), 1 / light.to_sun[2])  # for each metre of height
        if not _shadow_in(cone, tables.objects[whole].sphere, down, drop_m, fall):
            continue
        for index in range(whole, whole + 1) if moves else range(whole + 1, placement[STOP]):
            sphere = tables.objects[index].sphere
            if not _shadow_in(cone, sphere, down, drop_m, fall):
                continue
            centre, radius = placed(pose, row(sphere, 0)), _MARGIN * sphere[0, 3] + 1e-3
            tip = moved(centre, turned(pose, fall), drop_m - dot(down, row(sphere, 0)))
            _bound(work.caster_list.bounds[count], centre, radius, tip, radius * length(fall))
            caster = work.casters[count]
            caster.key = (placement[SHADOW_KEY] << 24) + index - placement[WHOLE]
            caster.object, caster.pose, caster.map = index, placement[POSE], 0
            caster.side = SHADOW_SIDE if radius > _SMALL_RADIUS_M else SHADOW_SIDE // 2
            for axis in range(3):
                per_m = scaled(axes[axis], (caster.side - 1) / (2 * radius))
                put(caster.axes, axis, per_m)
                caster.axes[3, axis] = (caster.side - 1) / 2 - dot(per_m, centre)
            count += 1
    return count


@shader
def _shadow_in(cone: Cone, sphere: Table, down: Vector, drop_m: float, fall: Vector) -> bool:
    """Whether a sphere's shadow, down to the lowest ground, may meet a cone."""
    centre, radius = moved(row(sphere, 0), cone.eye, -1.0), _MARGIN * sphere[0, 3] + 1e-3
    tip = moved(centre, fall, drop_m - dot(down, row(sphere, 0)))
    tip_radius = radius * length(fall)  # it is longer than it is wide
    seen = True
    for side in cone.sides:
        seen &= max(dot(side, centre) + radius, dot(side, tip) + tip_radius) > 0
    return seen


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
def cast_shadows(tables: Tables, view: View, work: Workspace, casters: int, layers: int) -> None:
    """Lower each layer's `lit` to the share of the sun that gets past the block's casters."""
    block = work.block[0]
    for candidate in range(casters):
        caster = work.casters[work.caster_list.in_block[candidate]]
        across, along, sunward = row(caster.axes, 0), row(caster.axes, 1), row(caster.axes, 2)
        eye, side = row(caster.axes, 3), caster.side
        for index in range(layers):
            layer = work.layers[index]
            x, y = load(block.x, layer.packet[0]), load(block.y, layer.packet[0])
            depth, last = load(layer.depth, 0), side - 1.001
            u, v = on_plane(across, x, y) * depth + eye[0], on_plane(along, x, y) * depth + eye[1]
            on_map = (at_most(u, v) > 0.0) & (at_least(u, v) < last)
            if not which(on_map):
                continue
            if work.shadow_keys[caster.map] != caster.key:
                _find_map(tables, view, work, caster)
            bias = 0.7 + 1.2 * load(layer.slope, 0)  # so that a surface does not shade itself
            height = on_plane(sunward, x, y) * depth + eye[2] + bias
            u, v = clamp(u, 0.0, last), clamp(v, 0.0, last)
            clear = _clear(work.shadow_maps[caster.map], side, u, v, height)
            lit = load(layer.lit, 0)
            store(layer.lit, 0, where(on_map, at_most(lit, clear), lit))


@shader
def _clear(heights: Table, side: int, u: Lanes, v: Lanes, height: Lanes) -> Lanes:
    """The share of the four texels around (u, v) that are lower than `height`."""
    left, top = floor(u), floor(v)
    first, second, _, _ = fetch_four(heights, to_int(top * side + left))
    steps = to_int(clamp(height * _STEPS, 1.0, 65535.0))
    upper = mix(_above(steps, first & 0xFFFF), _above(steps, second & 0xFFFF), u - left)
    lower = mix(_above(steps, first >> 16), _above(steps, second >> 16), u - left)
    return mix(upper, lower, v - top)


@shader
def _above(height: Lanes, other: Lanes) -> Lanes:
    return where(height > other, 1.0, 0.0)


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
        store(heights, index, spread(0))
    thing = tables.objects[caster.object]
    for index in range(thing.start, thing.stop):
        corners = tables.triangles[index].corners
        a, b = _on_map(caster, pose, row(corners, 0)), _on_map(caster, pose, row(corners, 1))
        _raise(heights, caster.side, a, b, _on_map(caster, pose, row(corners, 2)))
    line = caster.side // LANES
    for index in range((caster.side - 1) * line):  # each texel also holds the one below it
        store(heights, index, load(heights, index) | (load(heights, index + line) << 16))


@shader
def _on_map(caster: Record, pose: Table, point: Vector) -> Vector:
    """Rounded, so that a map comes out the same whichever view first asked for it."""
    u, v, height = placed(caster.axes, placed(pose, point))
    return np.rint(u * _STEPS) / _STEPS, np.rint(v * _STEPS) / _STEPS, np.rint(height * _STEPS)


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
            index, height = (
                line * side // LANES + part,
                to_int(clamp(on_plane(plane, u, v), 0.0, 65535.0)),
            )
            before = load(heights, index)
            store(heights, index, where((inside >= 0.0) & (height > before), height, before))
