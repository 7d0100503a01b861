"""The radiance that reaches the lens along each ray."""

import math

import numpy as np

from ...core.jit import shader
from ..vectors import Vector, combined, cross, dot, length, put, row, scaled, turned, turned_back
from .atmosphere import Light, emitted, through_fog
from .lanes import (
    LANES,
    Lanes,
    Record,
    Table,
    accumulate,
    at_least,
    bits_of,
    clamp,
    copy_pair,
    fetch_shared,
    floor,
    load,
    lowest_bit,
    mix,
    on_plane,
    spread,
    sqrt,
    store,
    unzip,
    where,
    which,
)
from .meshes import Tables
from .sensors import Blur
from .shadows import cast_shadows
from .textures import Colour, blend, choose_levels, locate
from .view import SPIN, VELOCITY, WORLD_POSE, View
from .workspace import (
    INVERSE_DEPTH,
    LOOK_ROWS,
    MOST_TAPS,
    MOTION,
    PAINT,
    SAMPLES,
    SUN,
    TEXTURE_U,
    TEXTURE_V,
    TURNING,
    Workspace,
)

_LEAST_STREAK_PX, _TAP_SPACING_PX = 1.0, 2.0
_COUNTED, _NONE_LEFT = -1, -2  # in place of a surface
_HAZE_FROM = 0.75  # of the far limit: the ground fades into the horizon instead of ending


@shader
def describe_facet(
    look: Table,
    triangle: Record,
    material: Record,
    corners: tuple[Vector, Vector, Vector],
    pose: Table,
    view: View,
    light: Light,
) -> None:
    """Work out once what all of a triangle's pixels share; `workspace` names the rows."""
    a, b, c = corners
    scale = 1 / dot(cross(c, b), a)
    weights = (scaled(cross(c, b), scale), scaled(cross(a, c), scale), scaled(cross(b, a), scale))
    world = view.poses[WORLD_POSE]
    to_sun = turned(world, light.to_sun)
    inverse_depth = combined(weights, (1.0, 1.0, 1.0))
    put(look, INVERSE_DEPTH, inverse_depth)
    put(look, TEXTURE_U, combined(weights, row(triangle.uv, 0)))
    put(look, TEXTURE_V, combined(weights, row(triangle.uv, 1)))
    put(look, SUN, combined(weights, turned(triangle.normals, turned_back(pose, to_sun))))
    put(look, MOTION, row(pose, VELOCITY))
    put(look, TURNING, row(pose, SPIN))

    up = turned(triangle.normals, turned_back(pose, turned(world, (0.0, 0.0, -1.0))))
    sky_view = 0.5 + (up[0] + up[1] + up[2]) / 6
    facing = max(abs(dot(inverse_depth, to_sun)) / length(inverse_depth), 0.2)
    look[INVERSE_DEPTH, 3] = 1.05 / max(min(a[2], b[2], c[2]), 1e-3)
    look[TURNING, 3] = 0.95 / max(a[2], b[2], c[2], 1e-3)
    look[TEXTURE_U, 3] = np.int32(material.start).view(np.float32)
    look[TEXTURE_V, 3] = material.side
    look[SUN, 3] = sky_view
    look[MOTION, 3] = math.sqrt(max(1 - facing * facing, 0.0)) / facing
    for part in range(4):
        if light.thermal:
            sun = float(part >> 1)
            look[PAINT, part] = emitted(light, material, part & 1, triangle.tint[3], sun, sky_view)
        else:
            glow = min(material.glow_lux / light.lux, 1e25)
            look[PAINT, part] = triangle.tint[part] if part < 3 else glow


@shader
def shade_block(
    tables: Tables,
    view: View,
    light: Light,
    blur: Blur,
    work: Workspace,
    casters: int,
    packets: int,
) -> None:
    """Each stage is a short loop over the whole block, so that the CPU overlaps its rounds.

    Joining two stages is slower: a long chain of steps fills the CPU's queue while it waits.
    """
    block, layers, taps = work.block[0], _list_layers(work, packets), 0
    for layer in range(layers):
        _find_surface(work, blur, layer)
    for layer in range(layers):
        _plan_taps(work.layers[layer], blur)
    for layer in range(layers):
        taps = _list_taps(work, blur, layer, taps)
    for index in range(taps):
        tap = work.taps[index]
        for pair in range(2 * LANES):
            copy_pair(tables.texels, np.uint32(tap.addresses[pair]), tap.pairs, 2 * pair)
    for index in range(taps):
        tap, texture = work.taps[index], work.layers[np.uint32(block.tap_layers[index])].texture
        upper = unzip(load(tap.pairs, 0), load(tap.pairs, 1))
        lower = unzip(load(tap.pairs, 2), load(tap.pairs, 3))
        right, down, weight = load(tap.right, 0), load(tap.down, 0), load(tap.weight, 0)
        seen = blend(upper + lower, right, down, weight, light.thermal)
        accumulate(texture, 0, seen[0])
        if not light.thermal:
            accumulate(texture, 1, seen[1])
            accumulate(texture, 2, seen[2])
    cast_shadows(tables, view, work, casters, layers)
    for index in range(layers):
        layer = work.layers[index]
        packet, weight = layer.packet[0], load(layer.weight, 0)
        red, green, blue = _radiance(view, light, work, layer)
        accumulate(block.red, packet, red * weight)
        accumulate(block.green, packet, green * weight)
        accumulate(block.blue, packet, blue * weight)


@shader
def _list_layers(work: Workspace, packets: int) -> int:
    """A pixel shades each surface that its samples see once, weighted by their number."""
    block, count = work.block[0], 0
    while packets:
        packet, packets = lowest_bit(packets), packets & (packets - 1)
        for colour in (block.red, block.green, block.blue):
            store(colour, packet, spread(0.0))
        slot = packet * SAMPLES
        facet, surface = load(block.facet, slot), load(block.surface, slot)
        same = (surface == load(block.surface, slot + 1)) & (
            surface == load(block.surface, slot + 2)
        )
        pending = which(same & (surface == load(block.surface, slot + 3))) != 0xFFFF
        if not pending:
            layer, count = work.layers[count], count + 1
            layer.packet[0] = packet
            store(layer.facet, 0, facet)
            store(layer.weight, 0, spread(1.0))
        while pending:
            layer, weight, current = work.layers[count], spread(0.0), surface
            layer.packet[0], surface, count = packet, spread(_NONE_LEFT), count + 1
            store(layer.facet, 0, facet)
            for sample in range(slot, slot + SAMPLES):
                seen = load(block.surface, sample)
                weight += where(seen == current, 1 / SAMPLES, 0.0)
                seen = where(seen == current, _COUNTED, seen)
                store(block.surface, sample, seen)
                facet = where(seen >= 0, load(block.facet, sample), facet)
                surface = where(seen >= 0, seen, surface)
            store(layer.weight, 0, weight)
            pending = which(surface >= 0) != 0
    return count


@shader
def _looks(work: Workspace, facet: Lanes, index: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return fetch_shared(work.looks, facet * (4 * LOOK_ROWS) + 4 * index)


@shader
def image_flow(
    velocity: Lanes, spin: Lanes, x: Lanes, y: Lanes, inverse_depth: Lanes
) -> tuple[Lanes, Lanes]:
    """How fast the ray to a moving point changes, per second."""
    closing = velocity[2] * inverse_depth + spin[0] * y - spin[1] * x
    return (
        velocity[0] * inverse_depth + spin[1] - spin[2] * y - x * closing,
        velocity[1] * inverse_depth + spin[2] * x - spin[0] - y * closing,
    )


@shader
def _find_surface(work: Workspace, blur: Blur, index: int) -> None:
    """Where a layer's rays meet their facets, in space and in the texture, and how that moves."""
    block, layer = work.block[0], work.layers[index]
    facet, packet = load(layer.facet, 0), layer.packet[0]
    x, y, width = load(block.x, packet), load(block.y, packet), load(block.width, packet)
    plane, motion = _looks(work, facet, INVERSE_DEPTH), _looks(work, facet, MOTION)
    along_u, along_v = _looks(work, facet, TEXTURE_U), _looks(work, facet, TEXTURE_V)
    turning = _looks(work, facet, TURNING)
    inverse_depth = clamp(on_plane(plane, x, y), turning[3], plane[3])
    depth = 1.0 / inverse_depth
    flow_x, flow_y = image_flow(motion, turning, x, y, inverse_depth)
    u, v = on_plane(along_u, x, y) * depth, on_plane(along_v, x, y) * depth
    u_x, u_y = (along_u[0] - u * plane[0]) * depth, (along_u[1] - u * plane[1]) * depth
    v_x, v_y = (along_v[0] - v * plane[0]) * depth, (along_v[1] - v * plane[1]) * depth
    stretch = (u_x * u_x + u_y * u_y + v_x * v_x + v_y * v_y) * (0.5 * width * width)
    store(layer.depth, 0, depth)
    store(layer.slope, 0, motion[3])
    store(layer.lit, 0, spread(1.0))
    store(layer.start, 0, bits_of(along_u[3]))
    store(layer.side, 0, along_v[3])
    store(layer.stretch, 0, stretch)
    store(layer.streak_px, 0, sqrt(flow_x * flow_x + flow_y * flow_y) * (blur.span_s / width))
    store(layer.uv, 0, u)
    store(layer.uv, 1, v)
    store(layer.uv_rate, 0, u_x * flow_x + u_y * flow_y)
    store(layer.uv_rate, 1, v_x * flow_x + v_y * flow_y)
    for channel in range(3):
        store(layer.texture, channel, spread(0.0))


@shader
def _plan_taps(layer: Record, blur: Blur) -> None:
    """The look-ups that average a texture over a pixel's spot and along its exposure's streak.

    A pixel at rest blends two levels at one place. In a streak, each place takes one of the two.
    """
    streak_px = load(layer.streak_px, 0)
    moving = streak_px > _LEAST_STREAK_PX
    taps, share = spread(2.0), spread(1.0)
    if which(moving):
        taps = clamp(floor(streak_px * (1 / _TAP_SPACING_PX)) + 1.0, 2.0, MOST_TAPS)
        share = where(moving, 1.0 / taps, 1.0)
    gap_px = streak_px * share  # a wider look-up fills the gaps between places
    variance = blur.spot_px**2 + gap_px * gap_px * (1 / 12 - share * (1 / 24))
    level, finer_share = choose_levels(load(layer.side, 0), variance * load(layer.stretch, 0))
    store(layer.taps, 0, taps)
    store(layer.share, 0, share)
    store(layer.level, 0, level)
    store(layer.finer_share, 0, finer_share)


@shader
def _list_taps(work: Workspace, blur: Blur, index: int, count: int) -> int:
    """Append a layer's look-ups to the `count` that are listed, and return the new count."""
    layer = work.layers[index]
    taps, share = load(layer.taps, 0), load(layer.share, 0)
    level, finer_share = load(layer.level, 0), load(layer.finer_share, 0)
    moving = share < 1.0
    mean_square = (1.0 - share * share) * (1 / 12)
    for number in range(MOST_TAPS):
        at_rest = finer_share if number else 1.0 - finer_share
        weight = where(taps > number, where(moving, share, at_rest), 0.0)
        if not which(weight > 0.0):
            break
        place = where(moving, share * (number + 0.5) - 0.5, 0.0)
        time_s = place * blur.span_s + (place * place - mean_square) * blur.skew_s
        finer = finer_share > where(moving, place + 0.5, 1.0 - number)
        u = load(layer.uv, 0) - load(layer.uv_rate, 0) * time_s
        v = load(layer.uv, 1) - load(layer.uv_rate, 1) * time_s
        finer = finer & (weight > 0.0)
        upper, lower, right, down = locate(
            load(layer.start, 0), where(finer, level + 1, level), u, v
        )
        tap, work.block[0].tap_layers[count], count = work.taps[count], index, count + 1
        store(tap.addresses, 0, upper)
        store(tap.addresses, 1, lower)
        store(tap.right, 0, right)
        store(tap.down, 0, down)
        store(tap.weight, 0, weight)
    return count


@shader
def _radiance(view: View, light: Light, work: Workspace, layer: Record) -> Colour:
    block, facet, depth = work.block[0], load(layer.facet, 0), load(layer.depth, 0)
    x, y = load(block.x, layer.packet[0]), load(block.y, layer.packet[0])
    sun, paint = _looks(work, facet, SUN), _looks(work, facet, PAINT)
    sunshine = clamp(on_plane(sun, x, y) * depth, 0.0, 1.0) * load(layer.lit, 0)
    if light.thermal:
        warmed = clamp(sunshine * light.direct[0] + light.diffuse[0], 0.0, 1.2)
        cold, hot = mix(paint[0], paint[2], warmed), mix(paint[1], paint[3], warmed)
        red = green = blue = mix(cold, hot, load(layer.texture, 0))
    else:
        sky, glow = 0.25 + 0.75 * sun[3], paint[3]  # the ground sends some light back up
        red = (sunshine * light.direct[0] + sky * light.diffuse[0] + glow) * paint[0]
        green = (sunshine * light.direct[1] + sky * light.diffuse[1] + glow) * paint[1]
        blue = (sunshine * light.direct[2] + sky * light.diffuse[2] + glow) * paint[2]
        red, green = red * load(layer.texture, 0), green * load(layer.texture, 1)
        blue *= load(layer.texture, 2)
    slant = sqrt(x * x + y * y + 1.0)
    range_m = where(facet == 0, view.far_m, depth * slant)
    radiance = through_fog(light, (red, green, blue), range_m)
    if which(range_m > _HAZE_FROM * view.far_m):
        return _with_horizon(view, light, radiance, range_m, x, y, slant)
    return radiance


@shader
def _with_horizon(
    view: View, light: Light, radiance: Colour, range_m: Lanes, x: Lanes, y: Lanes, slant: Lanes
) -> Colour:
    up = turned(view.poses[WORLD_POSE], (0.0, 0.0, -1.0))
    height = sqrt(at_least(on_plane(up, x, y) / slant, 0.0))
    faded = clamp((range_m * (1 / view.far_m) - _HAZE_FROM) * (1 / (1 - _HAZE_FROM)), 0.0, 1.0)
    faded = where(range_m > _HAZE_FROM * view.far_m, faded, 0.0)
    return (
        mix(radiance[0], mix(light.airlight[0], light.zenith[0], height), faded),
        mix(radiance[1], mix(light.airlight[1], light.zenith[1], height), faded),
        mix(radiance[2], mix(light.airlight[2], light.zenith[2], height), faded),
    )
