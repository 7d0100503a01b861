"""Where things appear, against OpenCV and closed forms."""

import cv2
import numpy as np
import pytest

from landbench.core.errors import InputError
from landbench.sim.render.rig import build_rig
from landbench.sim.render.settings import CamerasSettings

BOARD = np.kron(np.indices((8, 8)).sum(axis=0) % 2, np.ones((64, 64)))
WIDE = {"fov_deg": 90, "distortion": (-0.2, 0.05, 0.002, -0.001, 0.0, 0.05)}


def opencv_pixels(camera, aircraft, points_m):
    seen = (
        (points_m - aircraft.position_m) @ aircraft.rotation - camera.position_m
    ) @ camera.rotation
    coefficients = np.zeros(4 if camera.equidistant else 8)
    coefficients[: len(camera.distortion)] = camera.distortion
    project = cv2.fisheye.projectPoints if camera.equidistant else cv2.projectPoints
    return project(seen[None], np.zeros(3), np.zeros(3), camera.matrix, coefficients)[0].reshape(
        -1, 2
    )


def corner_errors_px(studio, band, height_m, lens):
    side_m = 0.7 * height_m
    studio.add(BOARD, side_m)
    renderer = studio.renderer(**{band: lens})
    camera = renderer.rig.cameras[band]
    aircraft = studio.state((0.04 * height_m, 0, -height_m), (0.08, -0.12, 0.6))
    aircraft.position_m[:] -= aircraft.rotation @ camera.position_m
    steps = np.arange(-3, 4) * side_m / 8
    expected = opencv_pixels(camera, aircraft, np.array([(n, e, 0) for n in steps for e in steps]))
    expected = expected[camera.contains(expected - 12) & camera.contains(expected + 12)]
    assert len(expected) > 30
    image = cv2.normalize(studio.radiance(renderer, band, aircraft), None, 0, 255, cv2.NORM_MINMAX)
    guesses = np.float32(np.rint(expected) + 1)
    smooth = cv2.GaussianBlur(np.float32(image), (0, 0), 1.0)
    found = cv2.cornerSubPix(smooth, guesses, (6, 6), (-1, -1), (cv2.TERM_CRITERIA_COUNT, 30, 0))
    return np.linalg.norm(found - expected, axis=1)


@pytest.mark.parametrize("band", ["rgb", "ir"])
@pytest.mark.parametrize("height_m", [0.15, 2, 25, 80])
def test_corners_are_where_opencv_projects_them(studio, band, height_m):
    assert corner_errors_px(studio, band, height_m, {}).max() < 0.1


@pytest.mark.parametrize(
    "lens", [WIDE, {"width": 1920, "height": 1080}, {"mount_deg": (4, -6, 90), "width": 501}]
)
def test_other_lenses_sizes_and_mounts_are_as_exact(studio, lens):
    assert corner_errors_px(studio, "rgb", 5, lens).max() < 0.1


@pytest.fixture
def fisheye(tmp_path):
    file = tmp_path / "camchain.yaml"
    file.write_text(
        "cam0:\n  camera_model: pinhole\n  intrinsics: [220, 221, 322, 236]\n"
        "  distortion_model: equidistant\n  distortion_coeffs: [0.01, -0.004, 0.001, 0]\n"
        "  resolution: [640, 480]\n"
    )
    return {"calibration": str(file)}


def test_a_fisheye_from_a_file_is_exact_and_black_outside_its_circle(studio, fisheye):
    assert corner_errors_px(studio, "rgb", 5, fisheye).max() < 0.1
    image = studio.radiance(studio.renderer(rgb=fisheye), "rgb", studio.state((0, 0, -5)))
    assert image[0, 0] == 0 < image[240, 20]


@pytest.mark.parametrize("height_m", [3, 11, 20, 37, 80])
def test_a_small_marker_keeps_its_place_and_its_area_at_any_distance(studio, height_m):
    studio.add(np.pad(np.ones((256, 256)), 384), 4.0)
    renderer = studio.renderer(ir={"distortion": ()})
    aircraft = studio.state((0.013 * height_m, 0.021 * height_m, -height_m - 0.05), (0, 0, 0.4))
    excess = studio.radiance(renderer, "ir", aircraft) - 1
    moments, camera = cv2.moments(excess / ((298 / 288) ** 4 - 1)), renderer.rig.ir
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    assert centre == pytest.approx(opencv_pixels(camera, aircraft, np.zeros((1, 3)))[0], abs=0.05)
    assert np.sqrt(moments["m00"]) == pytest.approx(camera.fx / height_m, abs=0.05)


def test_detail_finer_than_a_pixel_is_its_mean_not_a_moire(studio):
    studio.add(np.indices((512, 512)).sum(axis=0) // 2 % 2, 10)
    image = studio.radiance(studio.renderer(), "rgb", studio.state((0, 0, -60), (0, 0, 0.1)))
    card, ground = image[220:260, 300:340], image[:40, :40].mean()
    assert card.std() < 0.01 * card.mean()
    assert card.mean() / ground == pytest.approx(3, rel=0.03)


def test_silhouettes_are_anti_aliased(studio):
    studio.add(1, 2, studio.state((0, 0, -1)))
    heat = studio.radiance(studio.renderer(), "ir", studio.state((0, 0, -10), (0, 0, 0.2)))
    shares = np.unique(np.round((heat - heat.min()) / np.ptp(heat) * 4))
    assert shares.tolist() == [0, 1, 2, 3, 4]


def test_a_shadow_falls_away_from_the_sun(studio):
    studio.add(0, 2, studio.state((0, 0, -3)))
    renderer, aircraft = studio.renderer(light_lux=50_000), studio.state((0, 0, -25))
    image = studio.radiance(renderer, "rgb", aircraft)
    lines, columns = np.nonzero(image < 0.64 * image.max())
    sun = np.array(studio.weather.to_sun)
    expected = opencv_pixels(renderer.rig.rgb, aircraft, (sun * 3 / sun[2] - (0, 0, 3))[None])
    assert (columns.mean(), lines.mean()) == pytest.approx(expected[0], abs=1)
    assert len(lines) == pytest.approx((2 * renderer.rig.rgb.fx / 25) ** 2, rel=0.1)
    assert np.ptp(studio.radiance(studio.renderer(light_lux=1000), "rgb", aircraft)) < 0.01


def test_truth_gives_depth_normals_ids_and_points(studio):
    studio.add(1, 2, studio.state((1, 0, -2)))
    renderer, aircraft = studio.renderer(), studio.state((0, 0, -12), (0.2, -0.1, 1))
    truth, camera = renderer.geometry("ir", 0.0, aircraft, step=4), renderer.rig.ir
    points = truth.points_m.reshape(-1, 3)
    on_card = truth.object_id.ravel() == 1
    assert on_card.sum() > 100
    assert points[:, 2] == pytest.approx(np.where(on_card, -2, 0.01), abs=1e-3)
    assert np.abs(points[on_card, :2] - (1, 0)).max() == pytest.approx(1, abs=0.02)
    grid = np.dstack(np.meshgrid(range(0, 640, 4), range(0, 512, 4))).reshape(-1, 2)
    assert np.abs(opencv_pixels(camera, aircraft, points) - grid).max() < 0.01
    to_camera = aircraft.rotation @ camera.rotation
    eye = aircraft.position_m + aircraft.rotation @ camera.position_m
    assert np.allclose(truth.depth_m.ravel(), (points - eye) @ to_camera[:, 2], atol=1e-3)
    assert np.allclose(truth.normals, -to_camera[2], atol=1e-4)


def test_a_camera_that_looks_ahead_sees_sky_above_the_horizon(studio):
    renderer, aircraft = studio.renderer(ir={"mount_deg": (0, 90, 0)}), studio.state((0, 0, -5))
    truth = renderer.geometry("ir", 0.0, aircraft, step=8)
    assert (truth.object_id[:31] == -1).all() and (truth.object_id[36:] == 0).all()
    assert np.isinf(truth.depth_m[:31]).all()
    heat = studio.radiance(renderer, "ir", aircraft)
    assert heat[0].mean() < 0.8 < heat[-1].mean()


def test_the_believed_calibration_differs_only_as_asked(fisheye):
    error = {"focal_scale": 1.02, "centre_px": (2, -1), "mount_deg": (0, 1, 0)}
    cameras = CamerasSettings(rgb={"believed_error": error}, ir=None)
    true, believed = build_rig(cameras).rgb, build_rig(cameras, believed=True).rgb
    assert (believed.fx / true.fx, believed.cx - true.cx) == pytest.approx((1.02, 2))
    assert believed.rotation[:, 2] == pytest.approx((np.sin(np.radians(1)), 0, 1), abs=1e-3)
    with pytest.raises(InputError, match="640x480"):
        build_rig(CamerasSettings(ir={"believed_calibration": fisheye["calibration"]}), True)
