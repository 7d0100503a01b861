"""The kernel that draws a window of a frame block by block, and one that reads truth off it."""

from typing import Any, NamedTuple

import numpy as np

from ...core.frames import Window
from ...core.jit import kernel, shader
from ..vectors import combined, dot, length, moved, row, scaled, turned, turned_back
from .atmosphere import Light, through_fog
from .lanes import (
    LANES,
    Lanes,
    Record,
    Table,
    at_most,
    four_minima,
    lane_numbers,
    load,
    lowest_bit,
    row_extremes,
    spread,
    store,
    store_square,
    where,
)
from .lens import Bounds, Lens, ray_bounds, rays_through
from .meshes import Tables
from .raster import cover_block, list_facets
from .sensors import THERMAL, TRIANGLE_INDEX, VISIBLE, Blur, Sensor, develop, draw_noise
from .shading import shade_block
from .shadows import list_casters
from .view import OBJECT_ID, ORIGIN, POSE, WORLD_POSE, View
from .workspace import BLOCK, PACKET, SAMPLES, Shortlist, Workspace

SKY_ID = -1
_SPARSE_STEP = 64  # pixels this far apart share so few triangles that each is culled for alone


class Grid(NamedTuple):
    """The pixels of a read."""

    left: int
    top: int
    columns: int
    lines: int
    step: int

    @classmethod
    def of(cls, window: Window, step: int) -> "Grid":
        x0, y0, x1, y1 = map(int, window)
        step = min(int(step), max(x1, y1))
        return cls(x0, y0, -((x0 - x1) // step), -((y0 - y1) // step), step)


@kernel
def draw(
    tables: Tables,
    view: View,
    light: Light,
    blur: Blur,
    spot: float,
    sensor: Sensor,
    grid: Grid,
    work: Workspace,
    canvas: Table,
) -> None:
    """Fill the top left of `canvas`, which is at least a packet wider and higher than the grid."""
    sparse = grid.step >= _SPARSE_STEP and sensor.kind != TRIANGLE_INDEX
    columns, lines = (1, 1) if sparse else (grid.columns, grid.lines)
    for line in range(0, grid.lines, lines):
        for column in range(0, grid.columns, columns):
            left, top = grid.left + column * grid.step, grid.top + line * grid.step
            piece, start = (
                Grid(left, top, columns, lines, grid.step),
                line * canvas.shape[1] + column,
            )
            _draw_piece(tables, view, light, blur, spot, sensor, piece, work, canvas, start)


@shader
def _draw_piece(
    tables: Tables,
    view: View,
    light: Light,
    blur: Blur,
    spot: float,
    sensor: Sensor,
    grid: Grid,
    work: Workspace,
    canvas: Table,
    start: int,
) -> None:
    block, stride = work.block[0], canvas.shape[1]
    rays = _rays_of(view.lens, grid, 0, grid.lines)
    facets = list_facets(tables, view, light, blur, spot, rays, work)
    shadows = light.shadows and sensor.kind in (VISIBLE, THERMAL)
    casters = list_casters(tables, view, light, rays, work) if shadows else 0
    for top in range(0, grid.lines, BLOCK):
        rays = _rays_of(view.lens, grid, top, min(top + BLOCK, grid.lines))
        strip_facets = _list_strip(work.facet_list, 1, facets, rays)
        strip_casters = _list_strip(work.caster_list, 0, casters, rays)
        for left in range(0, grid.columns, BLOCK):
            packets, rays = _cast_rays(view.lens, grid, left, top, block)
            cover_block(work, _list_block(work.facet_list, strip_facets, rays), packets, view.far_m)
            block_casters = _list_block(work.caster_list, strip_casters, rays)
            if sensor.kind != TRIANGLE_INDEX:
                shade_block(tables, view, light, blur, work, block_casters, packets)
                _list_noise(sensor, grid, left, top, block, packets)
            while packets:
                packet, packets = lowest_bit(packets), packets & (packets - 1)
                column, line = _corner(left, top, packet)
                values = _pixel_values(sensor, block, packet)
                store_square(canvas, start + line * stride + column, stride, values)


@shader
def _corner(left: int, top: int, packet: int) -> tuple[int, int]:
    """A packet's first column and line in the grid, given those of its block."""
    return left + (packet & 3) * PACKET, top + (packet >> 2) * PACKET


@shader
def _list_noise(
    sensor: Sensor, grid: Grid, left: int, top: int, block: Record, packets: int
) -> None:
    while packets:
        packet, packets = lowest_bit(packets), packets & (packets - 1)
        column, line = _corner(left, top, packet)
        columns, lines = _pixels(grid, column, line)
        noise = draw_noise(sensor, columns, lines)
        for channel in range(3):
            store(block.noise, 3 * packet + channel, noise[channel])


@shader
def _rays_of(lens: Lens, grid: Grid, first_line: int, stop_line: int) -> Bounds:
    top, bottom = grid.top + first_line * grid.step, grid.top + (stop_line - 1) * grid.step
    return ray_bounds(lens, grid.left, top, grid.left + (grid.columns - 1) * grid.step, bottom)


@shader
def _pixels(grid: Grid, column: int, line: int) -> tuple[Lanes, Lanes]:
    """A packet's columns and lines in the frame. Lanes past the grid's edge repeat the edge."""
    columns = at_most((lane_numbers() & 3) + column, grid.columns - 1)
    lines = at_most((lane_numbers() >> 2) + line, grid.lines - 1)
    return columns * grid.step + grid.left, lines * grid.step + grid.top


@shader
def _cast_rays(lens: Lens, grid: Grid, left: int, top: int, block: Record) -> tuple[int, Any]:
    """Store a block's rays. Return a bit for each packet within the grid, and the rays' bounds."""
    packets = 0
    for line in range(top, min(top + BLOCK, grid.lines), PACKET):
        for column in range(left, min(left + BLOCK, grid.columns), PACKET):
            packet = line - top + ((column - left) >> 2)
            columns, lines = _pixels(grid, column, line)
            x, y, width = rays_through(lens, columns, lines)
            imaged = width > 0.0
            store(block.x, packet, where(imaged, x, 0.0))
            store(block.y, packet, where(imaged, y, 0.0))
            store(block.width, packet, width)
            packets |= 1 << packet
    x0, x1 = row_extremes(block.x)
    y0, y1 = row_extremes(block.y)
    for side, extent in enumerate((x0, x1, y0, y1)):
        store(block.extents, side, extent)
    cast = (spread(packets) >> lane_numbers()) & 1 == 1
    least = four_minima(
        where(cast, x0, np.inf),
        where(cast, 0.0 - x1, np.inf),
        where(cast, y0, np.inf),
        where(cast, 0.0 - y1, np.inf),
    )
    return packets, (least[0], -least[1], least[2], -least[3])


@shader
def _list_strip(things: Shortlist, start: int, stop: int, rays: Bounds) -> int:
    count = 0
    for index in range(start, stop):
        things.in_strip[np.uint32(count)] = index
        count += (things.bounds[index, 2] <= rays[3]) & (things.bounds[index, 3] >= rays[2])
    return count


@shader
def _list_block(things: Shortlist, in_strip: int, rays: Bounds) -> int:
    count = 0
    for candidate in range(in_strip):
        index = np.uint32(things.in_strip[candidate])
        things.in_block[np.uint32(count)] = index
        count += (things.bounds[index, 0] <= rays[1]) & (things.bounds[index, 1] >= rays[0])
    return count


@shader
def _pixel_values(sensor: Sensor, block: Record, packet: int) -> Lanes:
    imaged = load(block.width, packet) > 0.0
    if sensor.kind == TRIANGLE_INDEX:
        return where(imaged, load(block.facet, packet * SAMPLES), 0)
    radiance = load(block.red, packet), load(block.green, packet), load(block.blue, packet)
    first = 3 * packet
    noise = load(block.noise, first), load(block.noise, first + 1), load(block.noise, first + 2)
    return where(imaged, develop(sensor, radiance, noise), 0)


@kernel
def develop_picture(
    light: Light, sensor: Sensor, grid: Grid, radiance: Table, range_m: Table, canvas: Table
) -> None:
    """Fog and a sensor for a picture drawn elsewhere. Lines are padded to whole `Lanes`."""
    parts = canvas.shape[1] // LANES
    for line in range(grid.lines):
        for part in range(parts):
            index = line * parts + part
            colour = load(radiance[0], index), load(radiance[1], index), load(radiance[2], index)
            columns = (lane_numbers() + part * LANES) * grid.step + grid.left
            seen = through_fog(light, colour, load(range_m, index))
            noise = draw_noise(sensor, columns, spread(grid.top + line * grid.step))
            store(canvas, index, develop(sensor, seen, noise))


@kernel
def read_truth(
    tables: Tables, view: View, facets: Table, seen: Table, rays: Table
) -> tuple[Table, Table, Table, Table]:
    """Depth, normals, object ids and world points, from the facets that `draw` last found."""
    lines, columns = rays.shape[:2]
    depths = np.full((lines, columns), np.inf, np.float32)
    normals = np.zeros((lines, columns, 3), np.float32)
    object_ids = np.full((lines, columns), SKY_ID, np.int32)
    points = np.full((lines, columns, 3), np.nan)
    world = view.poses[WORLD_POSE]
    for line in range(lines):
        for column in range(columns):
            if seen[line, column] == 0:
                continue
            facet = facets[seen[line, column]]
            triangle, pose = (
                tables.triangles[facet.triangle],
                view.placements[facet.placement, POSE],
            )
            ray = (rays[line, column, 0], rays[line, column, 1], 1.0)
            depth = 1 / dot(row(facet.planes, 3), ray)
            corners = (row(triangle.normals, 0), row(triangle.normals, 1), row(triangle.normals, 2))
            normal = turned(view.poses[pose], combined(corners, turned(facet.planes, ray)))
            normal = scaled(normal, 1 / length(normal))
            point = turned_back(world, moved(scaled(ray, depth), row(world, ORIGIN), -1.0))
            depths[line, column] = depth
            mover_id = view.placements[facet.placement, OBJECT_ID]
            object_ids[line, column] = triangle.object_id if pose == WORLD_POSE else mover_id
            for axis in range(3):
                normals[line, column, axis], points[line, column, axis] = normal[axis], point[axis]
    return depths, normals, object_ids, points
