"""Which triangle each sample of each pixel sees.

Edges are planes through the camera's centre, tested against rays. So nothing is clipped, and a
pixel's answer does not depend on which other pixels are drawn.
"""

import math

import numpy as np

from ...core.jit import shader
from ..vectors import Vector, cross, dot, length, moved, put, row, scaled
from .atmosphere import Light
from .lanes import (
    LANES,
    Lanes,
    Record,
    Table,
    at_least,
    at_most,
    load,
    lowest_bit,
    on_plane,
    spread,
    sqrt,
    store,
    where,
    which,
)
from .lens import Bounds
from .meshes import BATCH_TRIANGLES, Tables
from .sensors import Blur
from .shading import describe_facet
from .view import POSE, SPIN, VELOCITY, WHOLE, Cone, View, cone_in, placed, sides_of, velocity_at
from .workspace import SAMPLES, Workspace

ROUNDING = 1e-4  # in ray units: culling errs on the side of drawing
# A rotated grid of unit variance, and each sample's place in the exposure.
_SAMPLE_X = tuple(step / math.sqrt(5) for step in (-3, -1, 1, 3))
_SAMPLE_Y = tuple(step / math.sqrt(5) for step in (1, -3, 3, -1))
_SAMPLE_TIME = (-0.125, 0.375, 0.125, -0.375)
_MEAN_SQUARED_TIME = 5 / 64

Corners = tuple[Vector, Vector, Vector]
Points = tuple[Lanes, Lanes, Lanes]


@shader
def list_facets(
    tables: Tables, view: View, light: Light, blur: Blur, spot: float, rays: Bounds, work: Workspace
) -> int:
    """Set up the triangles that may show within `rays`, and return one past the last facet.

    `spot` is the spread of a pixel's samples, in ray units.
    """
    margin = 1.4 * spot + ROUNDING
    sides = sides_of((rays[0] - margin, rays[1] + margin, rays[2] - margin, rays[3] + margin))
    longest_s = 0.375 * abs(blur.span_s) + 0.0625 * abs(blur.skew_s)
    count = 1
    for placement in range(len(view.placements)):
        pose = view.poses[view.placements[placement, POSE]]
        mesh = tables.objects[view.placements[placement, WHOLE]]
        cone = cone_in(pose, sides)
        # Points move by up to `slack_m`, and `slack` of their distance, during the exposure.
        slack_m = longest_s * length(row(pose, VELOCITY)) + 1e-6 * length(cone.eye) + 1e-4
        slack = longest_s * length(row(pose, SPIN)) + 1e-6
        centre, radius = row(mesh.sphere, 0), mesh.sphere[0, 3]
        if not _spheres_in(cone, _each(centre), spread(radius), slack_m, slack):
            continue
        for start in range(mesh.start, mesh.stop, BATCH_TRIANGLES):
            batch = tables.batches[start // BATCH_TRIANGLES]
            runs = _spheres_in(
                cone, _points(batch.spheres, 0), load(batch.spheres, 3), slack_m, slack
            )
            while runs:
                run, runs = lowest_bit(runs), runs & (runs - 1)
                seen = _triangles_in(cone, batch.corners[run], slack_m, slack)
                while seen:
                    index, seen = start + run * LANES + lowest_bit(seen), seen & (seen - 1)
                    triangle = tables.triangles[index]
                    a = placed(pose, row(triangle.corners, 0))
                    b = placed(pose, row(triangle.corners, 1))
                    c = placed(pose, row(triangle.corners, 2))
                    if not dot(cross(c, b), a) > 1e-14:  # it faces away
                        continue
                    facet = work.facets[count]
                    facet.triangle, facet.placement = index, placement
                    facet.surface = triangle.surface
                    _set_samples(facet, work.facet_list.bounds[count], (a, b, c), pose, blur, spot)
                    material, look = tables.materials[triangle.material], work.looks[count]
                    describe_facet(look, triangle, material, (a, b, c), pose, view, light)
                    count += 1
    return count


@shader
def _each(point: Vector) -> Points:
    return spread(point[0]), spread(point[1]), spread(point[2])


@shader
def _points(table: Table, first_row: int) -> Points:
    return load(table, first_row), load(table, first_row + 1), load(table, first_row + 2)


@shader
def _spheres_in(cone: Cone, centres: Points, radii: Lanes, slack_m: float, slack: float) -> int:
    offsets = moved(centres, cone.eye, -1.0)
    reach = radii + slack_m + (sqrt(dot(offsets, offsets)) + radii) * slack
    seen = -1
    for side in cone.sides:
        seen &= which(dot(offsets, side) + reach > 0.0)
    return seen


@shader
def _triangles_in(cone: Cone, corners: Table, slack_m: float, slack: float) -> int:
    a = moved(_points(corners, 0), cone.eye, -1.0)
    b = moved(_points(corners, 3), cone.eye, -1.0)
    c = moved(_points(corners, 6), cone.eye, -1.0)
    reach = slack_m + sqrt(at_least(at_least(dot(a, a), dot(b, b)), dot(c, c))) * slack
    seen = -1
    for side in cone.sides:
        seen &= which(at_least(at_least(dot(a, side), dot(b, side)), dot(c, side)) + reach > 0.0)
    return seen


@shader
def _set_samples(
    facet: Record, bounds: Table, corners: Corners, pose: Table, blur: Blur, spot: float
) -> None:
    """Give each sample its own edges: those of the triangle at that sample's time and offset."""
    x0 = y0 = np.inf
    x1 = y1 = -np.inf
    for sample in range(SAMPLES):
        share = _SAMPLE_TIME[sample]
        time_s = blur.span_s * share + blur.skew_s * (share * share - _MEAN_SQUARED_TIME)
        shift = (_SAMPLE_X[sample] * spot, _SAMPLE_Y[sample] * spot, 0.0)
        a = _sampled(corners[0], pose, time_s, shift)
        b = _sampled(corners[1], pose, time_s, shift)
        c = _sampled(corners[2], pose, time_s, shift)
        edges = (cross(c, b), cross(a, c), cross(b, a))
        for edge in range(3):
            put(facet.planes, 4 * sample + edge, edges[edge])
        total = moved(moved(edges[0], edges[1], 1.0), edges[2], 1.0)
        put(facet.planes, 4 * sample + 3, scaled(total, 1 / dot(edges[0], a)))
        for x, y, z in (a, b, c):
            if z > 1e-6:
                x0, x1, y0, y1 = min(x0, x / z), max(x1, x / z), min(y0, y / z), max(y1, y / z)
            else:
                x0, x1, y0, y1 = -np.inf, np.inf, -np.inf, np.inf
    bounds[0], bounds[1] = x0 - ROUNDING, x1 + ROUNDING
    bounds[2], bounds[3] = y0 - ROUNDING, y1 + ROUNDING


@shader
def _sampled(point: Vector, pose: Table, time_s: float, shift: Vector) -> Vector:
    then = moved(point, velocity_at(pose, point), time_s)
    return moved(then, shift, then[2])


@shader
def cover_block(work: Workspace, candidates: int, packets: int, far_m: float) -> None:
    """Find the nearest facet at every sample of the packets whose bits are set."""
    block = work.block[0]
    for index in range(LANES * SAMPLES):
        if packets >> (index // SAMPLES) & 1:
            store(block.inverse_depth, index, spread(1 / far_m))
            store(block.facet, index, spread(0))
            store(block.surface, index, spread(0))
    x0, x1 = load(block.extents, 0) - ROUNDING, load(block.extents, 1) + ROUNDING
    y0, y1 = load(block.extents, 2) - ROUNDING, load(block.extents, 3) + ROUNDING
    for candidate in range(candidates):
        index = work.facet_list.in_block[candidate]
        box, facet = work.facet_list.bounds[index], work.facets[index]
        near = packets & which((x1 >= box[0]) & (x0 <= box[1]) & (y1 >= box[2]) & (y0 <= box[3]))
        touched = 0
        for sample in range(SAMPLES):
            reach = spread(np.inf)
            for edge in range(4 * sample, 4 * sample + 3):
                a, b, c = _plane(facet, edge)
                reach = at_most(reach, at_least(x0 * a, x1 * a) + at_least(y0 * b, y1 * b) + c)
            touched |= which(reach >= 0.0) & near
        while touched:
            _cover_packet(block, facet, index, lowest_bit(touched))
            touched &= touched - 1


@shader
def _cover_packet(block: Record, facet: Record, index: int, packet: int) -> None:
    x, y, surface = load(block.x, packet), load(block.y, packet), facet.surface
    for sample in range(SAMPLES):
        planes, slot = 4 * sample, packet * SAMPLES + sample
        inside = on_plane(_plane(facet, planes), x, y)
        inside = at_most(inside, on_plane(_plane(facet, planes + 1), x, y))
        inside = at_most(inside, on_plane(_plane(facet, planes + 2), x, y))
        inverse_depth = on_plane(_plane(facet, planes + 3), x, y)
        before = load(block.inverse_depth, slot)
        wins = (inside >= 0.0) & (inverse_depth > before)
        store(block.inverse_depth, slot, where(wins, inverse_depth, before))
        store(block.facet, slot, where(wins, index, load(block.facet, slot)))
        store(block.surface, slot, where(wins, surface, load(block.surface, slot)))


@shader
def _plane(facet: Record, index: int) -> Vector:
    return facet.planes[index, 0], facet.planes[index, 1], facet.planes[index, 2]
