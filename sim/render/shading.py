"""The radiance that reaches the lens along each ray."""

import math

import numpy as np

from .atmosphere import Light, emitted, through_fog
from .lanes import (
    Lanes,
    Record,
    Table,
    at_least,
    bits_of,
    clamp,
    fetch_four,
    first,
    floor,
    load,
    mix,
    on_plane,
    shader,
    spread,
    sqrt,
    store,
    where,
    which,
)
from .meshes import Tables
from .sensors import Blur
from .shadows import sunlit
from .textures import Colour, choose_levels, look_up
from .vectors import Vector, combined, cross, dot, length, put, row, scaled, turned, turned_back
from .view import SPIN, VELOCITY, WORLD_POSE, View
from .workspace import (
    INVERSE_DEPTH,
    LOOK_ROWS,
    MOTION,
    PAINT,
    SAMPLES,
    SUN,
    TEXTURE_U,
    TEXTURE_V,
    TURNING,
    Workspace,
)

_TAP_SPACING_PX, _MOST_TAPS = 1.5, 6.0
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
def shade_packet(
    tables: Tables, view: View, light: Light, blur: Blur, work: Workspace, casters: int, packet: int
) -> None:
    """Shade each surface that a pixel's samples see once, and weigh it by their number."""
    block, slot = work.block[0], packet * SAMPLES
    ray = load(block.x, packet), load(block.y, packet), load(block.width, packet)
    red = green = blue = spread(0.0)
    facet, surface = load(block.facet, slot), load(block.surface, slot)
    pending = True
    while pending:
        weight, next_facet, next_surface = spread(0.0), facet, spread(-2)
        for sample in range(slot, slot + SAMPLES):
            seen = load(block.surface, sample)
            weight += where(seen == surface, 1 / SAMPLES, 0.0)
            seen = where(seen == surface, -1, seen)
            store(block.surface, sample, seen)
            next_facet = where(seen >= 0, load(block.facet, sample), next_facet)
            next_surface = where(seen >= 0, seen, next_surface)
        part = _radiance(tables, view, light, blur, work, casters, facet, ray)
        red, green, blue = red + part[0] * weight, green + part[1] * weight, blue + part[2] * weight
        facet, surface = next_facet, next_surface
        pending = which(surface >= 0) != 0
    store(block.red, packet, red)
    store(block.green, packet, green)
    store(block.blue, packet, blue)


@shader
def _rows(looks: Table, facet: Lanes) -> tuple[Lanes, ...]:
    index = first(facet)
    if which(facet != index):
        start = facet * (4 * LOOK_ROWS)
        return (
            fetch_four(looks, start + 4 * INVERSE_DEPTH),
            fetch_four(looks, start + 4 * TEXTURE_U),
            fetch_four(looks, start + 4 * TEXTURE_V),
            fetch_four(looks, start + 4 * SUN),
            fetch_four(looks, start + 4 * MOTION),
            fetch_four(looks, start + 4 * TURNING),
            fetch_four(looks, start + 4 * PAINT),
        )
    look = looks[np.uint32(index)]
    return (
        _shared(look, INVERSE_DEPTH),
        _shared(look, TEXTURE_U),
        _shared(look, TEXTURE_V),
        _shared(look, SUN),
        _shared(look, MOTION),
        _shared(look, TURNING),
        _shared(look, PAINT),
    )


@shader
def _shared(look: Table, index: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    values = look[index]
    return spread(values[0]), spread(values[1]), spread(values[2]), spread(values[3])


@shader
def _radiance(
    tables: Tables,
    view: View,
    light: Light,
    blur: Blur,
    work: Workspace,
    casters: int,
    facet: Lanes,
    ray: tuple[Lanes, Lanes, Lanes],
) -> Colour:
    x, y, _ = ray
    plane, along_u, along_v, sun, motion, turning, paint = _rows(work.looks, facet)
    inverse_depth = clamp(on_plane(plane, x, y), turning[3], plane[3])
    depth = 1.0 / inverse_depth
    flow = image_flow(motion, turning, x, y, inverse_depth)
    texture = _texture(
        tables.texels, light.thermal, blur, plane, along_u, along_v, ray, depth, flow
    )

    sunshine = clamp(on_plane(sun, x, y) * depth, 0.0, 1.0)
    if casters:
        sunshine *= sunlit(tables, view, work, casters, (x, y, depth), motion[3])
    if light.thermal:
        warmed = clamp(sunshine * light.direct[0] + light.diffuse[0], 0.0, 1.2)
        glow = mix(mix(paint[0], paint[2], warmed), mix(paint[1], paint[3], warmed), texture[0])
        surface = (glow, glow, glow)
    else:
        sky = 0.25 + 0.75 * sun[3]  # the ground sends some light back up
        surface = (
            texture[0]
            * paint[0]
            * (sunshine * light.direct[0] + sky * light.diffuse[0] + paint[3]),
            texture[1]
            * paint[1]
            * (sunshine * light.direct[1] + sky * light.diffuse[1] + paint[3]),
            texture[2]
            * paint[2]
            * (sunshine * light.direct[2] + sky * light.diffuse[2] + paint[3]),
        )

    slant = sqrt(x * x + y * y + 1.0)
    range_m = where(facet == 0, view.far_m, depth * slant)
    radiance = through_fog(light, surface, range_m)
    if which(range_m > _HAZE_FROM * view.far_m):
        return _with_horizon(view, light, radiance, range_m, x, y, slant)
    return radiance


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
def _texture(
    texels: Table,
    thermal: bool,
    blur: Blur,
    plane: Lanes,
    along_u: Lanes,
    along_v: Lanes,
    ray: tuple[Lanes, Lanes, Lanes],
    depth: Lanes,
    flow: tuple[Lanes, Lanes],
) -> Colour:
    """The texture, averaged over the pixel's spot and along the streak of its exposure."""
    x, y, width = ray
    u, v = on_plane(along_u, x, y) * depth, on_plane(along_v, x, y) * depth
    u_x, u_y = (along_u[0] - u * plane[0]) * depth, (along_u[1] - u * plane[1]) * depth
    v_x, v_y = (along_v[0] - v * plane[0]) * depth, (along_v[1] - v * plane[1]) * depth
    stretch = (u_x * u_x + u_y * u_y + v_x * v_x + v_y * v_y) * 0.5
    streak_squared = (flow[0] * flow[0] + flow[1] * flow[1]) * blur.span_s**2
    taps = share = spread(1.0)
    if which(streak_squared > width * width * _TAP_SPACING_PX**2):
        wanted = floor(sqrt(streak_squared) / (width * _TAP_SPACING_PX)) + 1.0
        long = streak_squared > width * width * _TAP_SPACING_PX**2
        taps = where(long, clamp(wanted, 1.0, _MOST_TAPS), 1.0)
        share = 1.0 / taps
    # A wider look-up fills the gaps between taps.
    variance = width * width * blur.spot_px**2 + streak_squared * share * share * (1 / 12)
    levels = choose_levels(along_v[3], variance * stretch)
    u_rate, v_rate = u_x * flow[0] + u_y * flow[1], v_x * flow[0] + v_y * flow[1]
    mean_square = (1.0 - share * share) * (1 / 12)
    total, tap = (spread(0.0), spread(0.0), spread(0.0)), 0.5
    while which(taps > tap):
        place = share * tap - 0.5
        time_s = place * blur.span_s + (place * place - mean_square) * blur.skew_s
        weight = where(taps > tap, share, 0.0)
        tap_u, tap_v = u - u_rate * time_s, v - v_rate * time_s
        total = look_up(texels, bits_of(along_u[3]), levels, tap_u, tap_v, weight, thermal, total)
        tap += 1.0
    return total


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
