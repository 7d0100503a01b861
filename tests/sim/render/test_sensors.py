"""Fog, heat, noise and blur, against closed forms."""

import math

import cv2
import numpy as np
import pytest

EDGE = np.repeat([[0.0] * 512 + [1.0] * 512], 1024, axis=0)


def edge_profile(line):
    """The place and the standard deviation, in pixels, of the blur across a step."""
    slope = np.diff(line) / (line[-1] - line[0])
    places = np.arange(len(slope)) + 0.5
    centre = slope @ places
    return centre, math.sqrt(slope @ (places - centre) ** 2 - 1 / 12)


@pytest.mark.parametrize("band", ["rgb", "ir"])
@pytest.mark.parametrize("height_m", [2, 8, 15, 25])
def test_contrast_follows_koschmieder_along_the_slant_range(studio, band, height_m):
    studio.add(EDGE, 4 * height_m)
    aircraft = studio.state((0, -0.05 * (band == "ir"), -height_m - 0.05))

    def contrast(visibility_m, line):
        fog = {"visibility_m": visibility_m, "thermal_extinction_ratio": 0.6}
        renderer = studio.renderer(noise=True, **fog, **{band: {"distortion": ()}})
        frames = [studio.radiance(renderer, band, aircraft, i, 40.0 * i) for i in range(3)]
        strip = np.mean(frames, axis=0)[line - 10 : line + 10]
        dark, bright = strip[:, 296:316].mean(), strip[:, 324:344].mean()
        camera = renderer.rig.cameras[band]
        slant_m = height_m * math.hypot(1, (line - 0.5 - camera.cy) / camera.fy)
        return dark, bright, slant_m

    for line in (20, 240):
        dark, bright, slant_m = contrast(50, line)
        transmission = 0.05 ** (slant_m / 50 * (0.6 if band == "ir" else 1))
        if band == "ir":
            measured = (bright - dark) / ((298 / 288) ** 4 - 1)
        else:  # the exposure is unknown, but the bright half has the fog's own radiance
            measured = (1 - dark / bright) / (1 - (81 / 180) ** 2)
        assert measured == pytest.approx(transmission, rel=0.02)


def test_thermal_pixels_are_centikelvin_and_mirror_the_sky(studio):
    studio.add(1, 4, studio.state((3, 0, 0)), warmth_k=25)
    studio.add(0, 4, studio.state((-3, 0, 0)), emissivity=0.0)
    aircraft = studio.state((0, 0, -10))
    image = studio.renderer(air_temperature_k=280).capture(0, 0.0, aircraft).ir.read()
    assert image.dtype == np.uint16
    assert image[[110, 400, 256], 320].tolist() == pytest.approx([30500, 24000, 28000], abs=1)
    foggy = studio.renderer(visibility_m=30, thermal_extinction_ratio=1).capture(0, 0.0, aircraft)
    assert foggy.ir.read()[400, 320] == pytest.approx(28800, abs=10)


@pytest.mark.parametrize("netd_k", [0.05, 0.2])
def test_thermal_noise_is_the_netd_and_the_pattern_stays(studio, netd_k):
    renderer = studio.renderer(noise=True, ir={"netd_k": netd_k, "shutter_freeze_s": 0})
    aircraft = studio.state((0, 0, -10))
    frames = np.array([renderer.capture(i, 0.0, aircraft).ir.read() / 100 for i in range(8)])
    temporal = frames.var(axis=0, ddof=1).mean()
    assert math.sqrt(temporal) == pytest.approx(netd_k, rel=0.01)
    assert 0.019 <= math.sqrt(frames.mean(axis=0).var() - temporal / 8) <= 0.04
    change = frames[1] - frames[0]
    for other in (np.roll(change, 1, 0), np.roll(change, 1, 1), frames[3] - frames[2]):
        assert abs(np.corrcoef(change.ravel(), other.ravel())[0, 1]) < 0.01


@pytest.mark.parametrize("lux", [30, 300])
def test_visible_noise_is_shot_and_read_noise(studio, lux):
    image = studio.radiance(
        studio.renderer(noise=True, light_lux=lux), "rgb", studio.state((0, 0, -9))
    )
    electrons = 4090 * lux * 0.1 * 0.9 * 3**2 * 0.015 * 0.6 / (4 * 2**2)
    assert image.mean() / image.std() == pytest.approx(
        electrons / math.sqrt(electrons + 9), rel=0.03
    )


def test_auto_exposure_holds_the_brightness_until_the_gain_runs_out(studio):
    aircraft = studio.state((0, 0, -9))
    means = [
        studio.radiance(studio.renderer(noise=True, light_lux=lux), "rgb", aircraft).mean()
        for lux in (1e30, 1500, 10, 0.1)
    ]
    assert means[:3] == pytest.approx([0.11] * 3, abs=0.02)
    assert means[3] < 0.04


def test_at_starless_light_only_the_thermal_camera_sees(studio):
    studio.add(EDGE, 40)
    renderer, aircraft = studio.renderer(noise=True, light_lux=1e-4), studio.state((0, 0, -10))
    for band, low, high in (("rgb", 0, 3), ("ir", 1000, math.inf)):
        image = studio.radiance(renderer, band, aircraft)
        dark, bright = image[:, :300], image[:, 340:]
        assert (
            low <= abs(bright.mean() - dark.mean()) / (dark.std() * math.sqrt(2 / dark.size)) < high
        )


@pytest.mark.parametrize("speed_mps", [1, 3, 8])
def test_motion_blur_is_as_long_as_the_exposure(studio, speed_mps):
    studio.add(EDGE, 4)
    renderer = studio.renderer(rgb={"f_number": 2, "distortion": ()})
    image = studio.radiance(
        renderer, "rgb", studio.state((0, 0, -4.05), velocity=(0, speed_mps, 0))
    )
    centre, sigma = edge_profile(image[40:440, 308:332].mean(axis=0))
    streak_px = renderer.rig.rgb.fx * speed_mps / 4 * 0.015
    assert centre == pytest.approx(11.5, abs=0.1)
    assert sigma == pytest.approx(math.sqrt(streak_px**2 / 12 + 0.4**2 + 1 / 12), rel=0.15)


def test_the_thermal_picture_lags_and_smears_by_its_time_constant(studio):
    studio.add(EDGE, 4)
    renderer = studio.renderer(ir={"distortion": (), "position_m": (0, 0, 0)})
    image = studio.radiance(renderer, "ir", studio.state((0, 0, -4), spin=(1.0, 0, 0)))
    centre, sigma = edge_profile(image[250:262, 280:360].mean(axis=0))
    lag_px = renderer.rig.ir.fx * 1.0 * 0.010
    assert centre - 39.5 == pytest.approx(-lag_px, rel=0.02)
    assert sigma == pytest.approx(lag_px, rel=0.15)


@pytest.mark.parametrize("blur_px", [0.4, 0.6, 1.0])
def test_what_moves_with_the_camera_has_only_the_optical_blur(studio, blur_px):
    studio.add(EDGE, 2, studio.state((0, 0, -1), (0, 0, 0.1), velocity=(0, 6, 0)))
    renderer = studio.renderer(ir={"optical_blur_px": blur_px, "position_m": (0, 0, 0)})
    image = studio.radiance(renderer, "ir", studio.state((0, 0, -12), velocity=(0, 6, 0)))
    sigmas = [edge_profile(line)[1] for line in image[236:276, 305:335]]
    assert np.mean(sigmas) == pytest.approx(math.sqrt(blur_px**2 + 1 / 12), rel=0.1)


def test_the_chase_view_is_clear_in_any_weather(studio):
    studio.add(EDGE, 40)
    renderer = studio.renderer(noise=True, light_lux=1e-4, visibility_m=1)
    grey = cv2.cvtColor(
        renderer.view(renderer.rig.rgb, 0.0, studio.state((0, 0, -9))), cv2.COLOR_RGB2GRAY
    )
    assert grey[:, :300].max() + 60 < grey[:, 340:].min()
