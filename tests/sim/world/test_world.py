import math
from itertools import combinations, product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from landbench.core.pad import Pad
from landbench.sim.scene import GROUND_ID, PLATFORM_ID
from landbench.sim.world import footprints
from landbench.sim.world.drive import Drive
from landbench.sim.world.platform import LOOKALIKE_PATTERNS, lookalike_material, pad_material
from landbench.sim.world.settings import PadSettings, UgvSettings, WorldSettings
from landbench.sim.world.world import World

KINDS = ("mixed", "countryside", "suburb", "town", "village")
AROUND_ORIGIN = list(product((-1, 0), repeat=2))


def make(seed, kind="mixed", present=True, lookalikes=0, density=1.0, **ugv):
    ugv = UgvSettings(**ugv)
    drive = Drive(ugv, seed)
    settings = WorldSettings(kind=kind, lookalikes=lookalikes, density=density)
    return World(settings, ugv, PadSettings(present=present), drive, seed), drive


def corners(world, tiles, ground):
    """The drawn triangles (n x 3 x 3) of the ground, or of what stands on it."""
    meshes = [world.tile(*tile) for tile in tiles]
    return np.concatenate(
        [
            mesh.vertices_m[mesh.triangles[(mesh.object_id == GROUND_ID) == ground]]
            for mesh in meshes
        ]
    ).astype(float)


def grid(centre, half_m, step_m):
    axis = np.arange(-half_m, half_m, step_m)
    return np.stack(np.meshgrid(axis, axis, [0.0]), axis=-1).reshape(-1, 3) + centre


@pytest.mark.parametrize("seed", range(30))
def test_what_is_drawn_keeps_clear_of_the_path(seed):
    path = ("straight", "figure_eight")[seed % 2]
    world, drive = make(seed, KINDS[seed % 5], lookalikes=3 * (seed % 3 == 0), path=path)
    driven = KDTree(drive.table[::5, :2])
    triangles = corners(world, list(product(range(-2, 2), repeat=2)), ground=False)
    points = np.concatenate((triangles.reshape(-1, 3), triangles.mean(axis=1)))
    distances = driven.query(points[:, :2], distance_upper_bound=16)[0]
    assert 4 <= distances.min() < 16
    assert -points[distances < 15, 2].min(initial=0) <= 10
    for north, east in drive.table[:3000:50, :2]:
        assert world.ground_at(north + 2, east - 2)[0] == 0
        assert world.site(north, east, 100.0).cover == "road"


@pytest.mark.parametrize("seed", range(10))
def test_nothing_that_moves_comes_near_the_platform(seed):
    path = ("straight", "figure_eight")[seed % 2]
    world, drive = make(seed, "town", lookalikes=3 * (seed % 3 == 0), density=3, path=path)
    for time_s in np.arange(0, 60, 0.25):
        near = world.movers(time_s, drive.deck_at(time_s).position_m, 1.6)
        assert [mover.object_id for mover in near] == [PLATFORM_ID]


@pytest.mark.parametrize(
    "ugv", [{}, {"path": "figure_eight"}, {"stop_and_go": True}, {"speed_mps": 14}]
)
def test_lookalikes_stay_within_15_m_and_never_touch(ugv):
    for seed in range(5):
        world, drive = make(seed, "suburb", lookalikes=3, **ugv)
        assert len(world.start_targets()) == 4
        for time_s in np.arange(0, 40, 0.5):
            deck = drive.deck_at(time_s).position_m
            convoy = [m for m in world.movers(time_s, deck, 14) if m.object_id <= PLATFORM_ID + 3]
            places = [mover.state.position_m for mover in convoy]
            assert len(places) == 4 and max(math.dist(deck, place) for place in places) <= 15
            assert min(math.dist(*pair) for pair in combinations(places, 2)) > math.hypot(2.2, 1.6)
            assert {world.obstacle_at(place, 0.3, time_s) for place in places[1:]} == {"lookalike"}
            assert world.obstacle_at(deck, 0.3, time_s) is None
        assert [world.label_of(mover.object_id) for mover in convoy] == ["platform"] + [
            "vehicle"
        ] * 3


def test_a_tile_is_the_same_whatever_was_asked_before():
    (first, _), (second, _), (other, _) = make(5, "suburb"), make(5, "suburb"), make(6, "suburb")
    for tile in [(3, -2), (0, 1), (-1, 0), (40, 7)]:
        second.tile(*tile)
    second.safe_at(grid(0, 60, 5), 3.0)
    for name in ("vertices_m", "normals", "uv", "triangles", "material", "tint", "object_id"):
        assert np.array_equal(getattr(first.tile(0, 0), name), getattr(second.tile(0, 0), name))
    assert not np.array_equal(first.tile(0, 0).vertices_m, other.tile(0, 0).vertices_m)


@pytest.mark.parametrize("kind", KINDS)
def test_meshes_keep_the_scenes_promises(kind):
    for seed, (north, east) in product(range(6), [*AROUND_ORIGIN, (500, -731)]):
        world, _ = make(seed, kind, lookalikes=seed % 2)
        mesh = world.tile(north, east)
        from_middle = mesh.vertices_m[:, :2] - (np.array([north, east]) + 0.5) * world.tile_m
        assert np.abs(from_middle).max() <= world.tile_m / 2 + world.overhang_m
        assert -world.tallest_m <= mesh.vertices_m[:, 2].min()
        assert mesh.vertices_m[:, 2].max() <= world.deepest_m
        assert np.isfinite(mesh.uv).all() and mesh.material.max() < len(mesh.materials)
        if abs(north) < 2:
            a, b, c = mesh.vertices_m[mesh.triangles].transpose(1, 0, 2)
            facing = np.sum(np.cross(b - a, c - a) * mesh.normals[mesh.triangles].sum(1), axis=1)
            assert np.mean(facing > 0) > 0.995


@pytest.mark.parametrize("seed", range(20))
def test_a_village_has_20_to_40_percent_safe_ground(seed):
    world, _ = make(seed, "village", present=False)
    (start,) = world.start_targets()
    assert 0.2 <= world.safe_at(grid(start.position_m, 64, 1.0), 0.0).mean() <= 0.4
    assert PLATFORM_ID not in {mover.object_id for mover in world.movers(0.0, np.zeros(3), 64)}


def test_villagers_walk_on_lawns_and_on_paving():
    covers = []
    for seed in range(5):
        world, _ = make(seed, "village", present=False)
        for mover in world.movers(0.0, np.zeros(3), 50):
            if world.label_of(mover.object_id) == "person":
                covers.append(world.site(*mover.state.position_m[:2], 0.0).cover)
    assert covers.count("grass") >= 10 and covers.count("paving") >= 10 and "water" not in covers


def test_sites_and_masks_agree_and_every_hazard_occurs():
    reasons = set()
    for seed, kind in product(range(4), ("village", "countryside")):
        world, _ = make(seed, kind)
        points = np.random.default_rng(seed).uniform(-60, 60, (200, 3))
        for (north, east, _), safe in zip(points, world.safe_at(points, 7.0), strict=True):
            site = world.site(north, east, 7.0)
            by_definition = site.slope_deg < 10 and site.clearance_m >= 2
            by_definition &= site.cover not in ("water", "road")
            assert safe == by_definition == (site.unsafe_because is None)
            reasons.update((site.unsafe_because or "safe").split())
    assert reasons >= {"safe", "water", "road", "slope", "tree", "building", "vehicle"}


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_drawn_near_safe_ground(kind):
    world, _ = make(1, kind)
    points = grid(0, 50, 0.5)
    safe = points[world.safe_at(points, 0.0), :2]
    drawn = corners(world, AROUND_ORIGIN, ground=False).reshape(-1, 3)
    assert 1.5 < KDTree(drawn[:, :2]).query(safe)[0].min() < 2.1


def test_ground_at_lies_on_the_drawn_hills():
    checked = 0
    for seed in range(12):
        world, _ = make(seed, "countryside", present=False)
        triangles = corners(world, AROUND_ORIGIN, ground=True)
        for a, b, c in triangles[triangles[..., 2].max(axis=1) < -0.1][::7]:
            north, east, down = (a + b + c) / 3
            z, normal = world.ground_at(north, east)
            facet = np.cross(b - a, c - a)
            assert z == pytest.approx(down, abs=1e-4)
            assert normal == pytest.approx(facet / np.linalg.norm(facet), abs=1e-4)
            checked += 1
    assert checked > 100


def test_a_sphere_hits_what_is_drawn_and_nothing_above_it():
    world, _ = make(2, "suburb")
    middles = corners(world, [(0, 0)], ground=False).mean(axis=1)[::7]
    hit = [world.obstacle_at(point, 0.4, 0.0) for point in middles]
    assert None not in hit and {"tree", "building", "hedge"} <= set(hit)
    assert not any(world.obstacle_at(point * (1, 1, 0) - (0, 0, 16), 0.4, 0.0) for point in middles)


def test_people_walk_at_their_stated_velocity_and_are_obstacles():
    world, _ = make(3, "village", present=False)
    later = {mover.object_id: mover.state for mover in world.movers(5.01, np.zeros(3), 60)}
    people = [
        m for m in world.movers(5.0, np.zeros(3), 50) if world.label_of(m.object_id) == "person"
    ]
    assert len(people) > 3
    for person in people:
        place = person.state.position_m
        moved = later[person.object_id].position_m - place
        assert moved / 0.01 == pytest.approx(person.state.velocity_mps, abs=0.1)
        assert world.nearest_person_m(place, 5.0) == 0
        assert world.obstacle_at(place - (0, 0, 1), 0.01, 5.0) in ("person", "tree")
        assert not world.safe_at(np.array([place + np.array([1.9, 0, 0])]), 5.0)[0]


def test_points_far_apart_or_unknown_are_judged_like_any_other():
    world, _ = make(0, "countryside")
    points = np.array([(0, 0, 0), (9e3, 20, 0), (math.nan, 0, 0), (-7e3, 5e4, 0), (30, 30, 0)])
    alone = [bool(world.safe_at(point[None], 0.0)[0]) for point in points]
    assert world.safe_at(points, 0.0).tolist() == alone and not alone[2]


def test_density_multiplies_the_objects():
    def objects(density):
        world, _ = make(1, "countryside", density=density)
        return sum(len(np.unique(world.tile(*tile).object_id)) for tile in AROUND_ORIGIN)

    assert objects(10) > 4 * objects(1)


@given(*[st.floats(-20, 20)] * 2, st.floats(0, 7), *[st.floats(0.1, 8)] * 2)
def test_gap_is_opencvs_distance_to_the_rectangle(north, east, yaw, half_x, half_y):
    row = np.array([[1, 2, math.cos(yaw), math.sin(yaw), half_x, half_y, 0, 0, 1, 0, 0]])
    outline = cv2.boxPoints(((1, 2), (2 * half_x, 2 * half_y), math.degrees(yaw)))
    expected = max(-cv2.pointPolygonTest(outline, (north, east), True), 0)
    assert footprints.gap(row, 0, north, east) == pytest.approx(expected, abs=1e-4)


def markers_in(picture):
    detector = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_250))
    found, ids, _ = detector.detectMarkers(
        cv2.resize(picture, (300, 300), interpolation=cv2.INTER_AREA)
    )
    return {} if ids is None else dict(zip(ids.ravel().tolist(), found, strict=True))


def test_the_pad_lies_on_the_deck_the_way_its_drawing_says():
    world, drive = make(0)
    (platform,) = world.movers(0.0, drive.deck_at(0).position_m, 0.1)
    mesh, drawn = platform.mesh, {marker.id: marker for marker in Pad.of(PadSettings()).markers}
    face = np.unique(mesh.triangles[mesh.material == len(mesh.materials) - 1])
    to_pad = np.linalg.lstsq(np.c_[mesh.uv[face], np.ones(4)], mesh.vertices_m[face])[0]
    seen = markers_in(mesh.materials[-1].colour)
    assert len(seen) >= 4
    for number, pixels in seen.items():
        on_pad = np.c_[(pixels[0] + 0.5) / 300, np.ones(4)] @ to_pad
        assert on_pad == pytest.approx(drawn[number].corners_m, abs=0.01)
    assert world.platform_points_m[:, 2].min() == 0
    assert world.platform_points_m[:, 2].max() == pytest.approx(0.6, abs=0.02)


def test_no_lookalike_carries_a_marker():
    for pattern in range(LOOKALIKE_PATTERNS):
        picture = lookalike_material(pattern).heat
        assert picture.std() > 80 and not markers_in(picture) and not markers_in(255 - picture)


def test_each_kind_of_pad_differs_as_documented():
    heated, printed, passive, lit = (
        pad_material(PadSettings(kind=kind)) for kind in ("heated", "printed", "passive", "lit")
    )
    assert heated.powered_k == (0, 10) and heated.glow_lux == 0
    for blank in (printed, lit):
        pairs = (blank.emissivity, blank.day_k, blank.night_k, blank.powered_k)
        assert all(dark == bright for dark, bright in pairs)
    assert passive.emissivity[0] < 0.1 < 0.9 < passive.emissivity[1] and lit.glow_lux > 0
