import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from landbench.core.camera import Camera
from landbench.core.errors import InputError
from landbench.core.frames import Frame
from landbench.core.percepts import Detection, Safety
from landbench.perception.zones import inputs
from landbench.perception.zones.assess import ZoneAssessor, safe_mask, safe_probability, surface_of
from landbench.perception.zones.models import SHIPPED, Hazards, Maps
from landbench.perception.zones.overlay import draw_safety
from landbench.perception.zones.regions import Surface, cell_rays, find_zones, veto
from landbench.perception.zones.settings import ZoneSettings

SIZE = (640, 480)
CAMERA = Camera(*SIZE, 400, 400, 319.5, 239.5)
DOWN = np.array([0.0, 0, 1])


def flat_ground(camera=CAMERA, depth_m=20.0, height_m=None, down=DOWN, cells=(48, 64)):
    rays, _ = cell_rays(camera, *cells)
    return Surface(
        camera, depth_m / (rays @ down), np.broadcast_to(-down, rays.shape), height_m, down
    )


def patch(rows, columns):
    safe = np.zeros((48, 64), bool)
    safe[rows, columns] = True
    return safe


@pytest.fixture(scope="module")
def assessor():
    return ZoneAssessor(ZoneSettings())


def test_a_rectangle_has_its_area_box_and_circle():
    [(zone, _)] = find_zones(patch(slice(10, 21), slice(20, 50)), SIZE, flat_ground(), 5)
    assert zone.area_m2 == pytest.approx(5.5 * 15)
    assert zone.box == (200, 100, 500, 210)
    assert (zone.radius_m, zone.radius_px) == pytest.approx((2.75, 55))
    assert zone.centre_px[1] == 154.5


def test_a_measured_height_overrides_the_networks_scale():
    surface = flat_ground(depth_m=7, height_m=20)
    [(zone, _)] = find_zones(patch(slice(10, 21), slice(20, 50)), SIZE, surface, 5)
    assert (zone.area_m2, zone.radius_m) == pytest.approx((82.5, 2.75))


@pytest.mark.parametrize("tilt_deg", [0, 15, 30])
def test_a_square_projected_by_opencv_through_a_real_lens_keeps_its_area(tilt_deg):
    camera = Camera(*SIZE, 400, 400, 319.5, 239.5, (-0.2, 0.05, 0, 0, 0))
    turn = np.array([math.radians(tilt_deg), 0, 0])
    down = cv2.Rodrigues(turn)[0][:, 2]
    along = np.linspace(-4, 4, 600)
    square = np.stack(np.meshgrid(along + 5, along, [0.0]), -1).reshape(-1, 3)
    pixels, _ = cv2.projectPoints(square, turn, 20 * DOWN, camera.matrix, camera.lens[4:9])
    safe = np.zeros(SIZE[::-1], bool)
    safe[tuple(np.rint(pixels[:, 0, ::-1]).astype(int).T)] = True
    surface = flat_ground(camera, 3, 20 * down[2], down, safe.shape)
    [(zone, _)] = find_zones(safe, SIZE, surface, 5)
    assert zone.area_m2 == pytest.approx(64, rel=0.04)


@given(arrays(bool, (6, 8)))
def test_zones_come_largest_first_and_their_circles_are_clear_and_in_view(blocks):
    safe = np.kron(blocks, np.ones((8, 8), bool))
    zones = [zone for zone, _ in find_zones(safe, SIZE, flat_ground(), 5)]
    patches = cv2.connectedComponents(blocks.astype(np.uint8), connectivity=4)[0] - 1
    assert len(zones) == min(5, patches)
    assert [zone.area_m2 for zone in zones] == sorted((z.area_m2 for z in zones), reverse=True)
    unsafe_px = np.argwhere(~np.pad(safe, 1))[:, ::-1] * 10 - 5.5
    for zone in zones:
        nearest_px = np.linalg.norm(unsafe_px - zone.centre_px, axis=1).min()
        assert zone.radius_px == pytest.approx(nearest_px - 5)


def test_a_veto_clears_the_margin_in_metres_and_no_more():
    probability = np.full((48, 64), 255, np.uint8)
    veto(probability, SIZE, [(300, 200, 320, 220)], flat_ground(depth_m=5, height_m=20), 2.0)
    assert np.flatnonzero(probability[21] == 0).tolist() == list(range(26, 36))


@given(st.integers(1, 20_000), st.integers(1, 20_000), st.sampled_from([28, 32]))
def test_any_image_is_assessed_at_a_bounded_size(width, height, multiple):
    columns, rows = inputs.working_size(width, height, multiple)
    assert columns % multiple == rows % multiple == 0
    assert 0.5 * inputs.SMALLEST_PIXELS < columns * rows < 1.5 * inputs.LARGEST_PIXELS


def test_the_canonical_camera_makes_a_long_lens_from_afar_the_same_as_a_wide_one_nearby():
    near = inputs.canonical_log_depth(np.array(10.0), 200)
    assert inputs.canonical_log_depth(np.array(30.0), 600) == pytest.approx(near)
    assert inputs.metric_depth_m(near, 600) == pytest.approx(30)


def test_a_thermal_picture_ignores_the_airs_temperature_and_survives_a_fire():
    scene = np.random.default_rng(0).integers(28_000, 28_400, (192, 256)).astype(np.uint16)
    cold, warm = (inputs.picture(scene + rise, "ir", (256, 192)) for rise in (0, 3000))
    assert np.abs(cold.astype(int) - warm).max() <= 1
    scene[:8, :8] = 60_000
    assert np.abs(inputs.picture(scene, "ir", (256, 192)).astype(int) - cold)[20:].max() <= 2


@pytest.mark.parametrize(
    ("band", "image"),
    [
        ("rgb", np.zeros((480, 640, 3), np.uint8)),
        ("rgb", np.full((480, 640, 3), 255, np.uint8)),
        ("rgb", np.random.default_rng(0).integers(0, 60, (480, 640, 3), np.uint8)),
        ("ir", np.full((512, 640), 29_000, np.uint16)),
    ],
)
def test_a_camera_that_shows_nothing_shows_no_zone(assessor, band, image):
    assert assessor.assess(Frame.of(image), band).zones == ()


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 900, 3), (33, 47), (2000, 1500, 3)])
@pytest.mark.parametrize(
    ("band", "kind"), [("rgb", np.uint8), ("rgb", np.uint16), ("ir", np.uint8)]
)
def test_images_of_any_shape_and_depth_get_a_mask_of_their_size(assessor, shape, band, kind):
    safety = assessor.assess(Frame.of(np.ones(shape, kind)), band)
    assert safe_mask(safety.probability, shape[1], shape[0]).shape == shape[:2]


def test_on_a_real_lawn_a_person_moves_the_circle(assessor, public_data):
    photo = cv2.imread(str(public_data / "brighton-beach/images/DJI_0029.JPG"))[..., ::-1]
    frame = Frame.of(photo)
    best = assessor.assess(frame, "rgb").zones[0]
    assert best.area_m2 is None
    x, y = best.centre_px
    assert photo[int(y), int(x)].argmax() == 1  # green
    box = (x - 30, y - 30, x + 30, y + 30)
    assert (
        assessor.assess(frame, "rgb", detections=[Detection("person", 0.1, box)]).zones[0] == best
    )
    for zone in assessor.assess(frame, "rgb", detections=[Detection("person", 0.9, box)]).zones:
        assert math.dist(zone.centre_px, (x, y)) > zone.radius_px + 30


def test_a_real_forest_is_not_safe(assessor, public_data):
    photo = cv2.imread(str(public_data / "brighton-beach/images/DJI_0021.JPG"))[..., ::-1]
    assert (assessor.assess(Frame.of(photo[:, :2400]), "rgb").probability >= 128).mean() < 0.02


def test_the_overlay_tints_safe_ground_only():
    safe = patch(slice(10, 30), slice(20, 50))
    zones = tuple(zone for zone, _ in find_zones(safe, SIZE, flat_ground(), 5))
    canvas = np.full((240, 320, 3), 100, np.uint8)
    draw_safety(canvas, Safety("rgb", safe * np.uint8(255), zones), scale=0.5)
    assert (canvas[:45] == 100).all()
    assert canvas[55, 245].argmax() == 1
    assert canvas[50, 240].argmax() == 2


def test_wrong_weights_are_named(tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    for path in (tmp_path / "absent.onnx", tmp_path / "text.onnx", SHIPPED / "detector.onnx"):
        with pytest.raises(InputError, match=path.name):
            ZoneAssessor(ZoneSettings(weights=path))


def test_what_a_camera_did_not_see_is_not_safe(assessor, public_data):
    photo = cv2.imread(str(public_data / "brighton-beach/images/DJI_0029.JPG"))[::2, ::2, ::-1]
    seen = np.zeros(photo.shape[:2], bool)
    seen[:, :1000] = True
    whole, part = (assessor.assess(Frame.of(photo), "rgb", seen=s).zones for s in (None, seen))
    assert max(zone.box[2] for zone in part) <= 1000 < max(zone.box[2] for zone in whole)


@pytest.mark.parametrize("height_m", [10, 20])
def test_the_margin_around_an_object_is_two_metres_at_the_measured_height(height_m):
    sure, objects = np.full((48, 64), 20.0), np.full((48, 64), -20.0)
    objects[24, 32] = 20
    maps = Maps(sure, 0 * sure, flat_ground().normals, Hazards(objects, sure, 0 * sure))
    unsafe = safe_probability(maps, surface_of(maps, CAMERA, height_m, DOWN)) < 128
    cell_m = 10 * height_m / CAMERA.fx
    assert unsafe.sum() * cell_m**2 == pytest.approx(math.pi * 2**2, rel=0.12)
    assert (safe_probability(maps, None) == 255).all()
