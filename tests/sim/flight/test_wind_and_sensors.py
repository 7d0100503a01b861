import math

import numba
import numpy as np
import pytest
from scipy import signal, stats

from landbench.sim.flight.noise import normals
from landbench.sim.flight.sensors import reach_in_fog_m
from landbench.sim.flight.wind import WIND, blow, start_wind
from landbench.sim.weather import Weather, WeatherSettings
from landbench.sim.world.drive import Drive
from landbench.sim.world.settings import UgvSettings


@numba.njit
def _record(wind, height_m, velocity_mps, samples):
    for step in range(1, 10 * len(samples) + 1):
        blow(wind, step, height_m, velocity_mps)
        for axis in range(3):
            samples[(step - 1) // 10, axis] = wind.velocity_mps[axis]


def south_wind(height_m, seconds, north_mps=0.0, **weather):
    """Sampled at 50 Hz, so the columns are along, across and down."""
    wind, samples = np.zeros(1, WIND)[0], np.empty((50 * seconds, 3))
    start_wind(wind, Weather.draw(WeatherSettings(wind_from_deg=180, **weather), 1), 1)
    _record(wind, float(height_m), (north_mps, 0.0, 0.0), samples)
    return samples


@pytest.mark.parametrize(("height_m", "north_mps"), [(5, 0.0), (25, -8.0)])
def test_the_gust_spectrum_is_drydens(height_m, north_mps):
    samples = south_wind(height_m, 8000, north_mps, wind_mps=8)
    feet = height_m / 0.3048
    mean = 8 * max(math.log(feet / 0.15) / math.log(20 / 0.15), 1)
    assert samples.mean(axis=0) == pytest.approx((mean, 0, 0), abs=0.15)
    k, airspeed = 0.177 + 0.000823 * feet, mean - north_mps
    sigmas = 0.8 * np.array((k**-0.4, k**-0.4, 1))
    assert samples.std(axis=0) == pytest.approx(sigmas, rel=0.06)

    hertz, measured = signal.welch(samples, 50, nperseg=2**14, axis=0)
    times_s = height_m * np.array((k**-1.2, k**-1.2, 1)) / airspeed
    x = (2 * math.pi * hertz[:, None] * times_s) ** 2
    shape = np.where([True, False, False], 2 / (1 + x), (1 + 3 * x) / (1 + x) ** 2)
    ratio = measured / (2 * sigmas**2 * times_s * shape)
    for low, high in ((0.01, 0.1), (0.1, 1), (1, 4)):
        assert ratio[(hertz > low) & (hertz <= high)].mean(axis=0) == pytest.approx(1, rel=0.12)


def test_gusts_still_change_for_an_aircraft_that_drifts_with_the_wind():
    assert south_wind(5, 100, 2.0, wind_mps=2)[:, 2].std() > 0.1


def test_noise_is_normal_and_white():
    draws = np.array([normals(12345, step) for step in range(-5000, 5000)])
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    neighbours = np.hstack((draws[1:], draws[:-1]))
    assert np.corrcoef(neighbours.T) == pytest.approx(np.eye(6), abs=0.04)


def test_noise_is_as_set_and_biases_differ_between_trials(bench):
    means = []
    for seed in (1, 2):
        b = bench((0, 0, -0.23), seed=seed)
        b.kill(wait_s=1)
        b.heard.clear()
        b.send(wait_s=20)
        imu = np.array([(m.zacc, m.xmag, m.pressure_alt) for m in b.all("HIGHRES_IMU")])
        assert np.diff(imu, axis=0).std(axis=0) / 2**0.5 == pytest.approx((0.1, 0.003, 0.15), 0.1)
        assert imu[:, 0].mean() == pytest.approx(-9.81, abs=0.2)
        means.append(imu.mean(axis=0))
    assert (abs(means[0] - means[1]) > (0.005, 0.0005, 3)).all()


def test_perfect_sensors_read_the_truth(bench):
    low, high = (bench((0, 0, z), yaw=math.pi / 2, perfect=True) for z in (-5, -15))
    first, second = (b.telemetry.latest["HIGHRES_IMU"] for b in (low, high))
    assert (first.xacc, first.yacc, first.zacc) == pytest.approx((0, 0, -9.80665), abs=1e-4)
    assert (first.xmag, first.ymag, first.zmag) == pytest.approx((0, -0.215, 0.43), abs=1e-6)
    assert second.pressure_alt - first.pressure_alt == pytest.approx(10, abs=1e-3)
    assert first.abs_pressure - second.abs_pressure == pytest.approx(1.19, abs=0.03)
    assert (low.telemetry.range_m, high.telemetry.range_m) == (5, None)


def test_the_rangefinder_looks_along_the_body_and_sees_the_deck(bench):
    drive = Drive(UgvSettings(heading_deg=0, road_class="smooth"), 1)
    ranges = [
        bench((north, east, -5), perfect=True, drive=drive).telemetry.range_m
        for north, east in ((1.0, 0.7), (1.2, 0), (0, 0.9))
    ]
    assert ranges == [4.4, 5, 5]
    tilted = bench((0, 0, -5), (10, 0, 0), perfect=True)
    assert tilted.telemetry.range_m == pytest.approx(5 / tilted.body.rotation[2, 2], abs=0.01)


def test_fog_shortens_the_rangefinder(bench):
    reach = reach_in_fog_m(12, 0.1)
    assert math.exp(-0.2 * reach) / reach**2 == pytest.approx(1 / 144)
    fog = {"visibility_m": 30}
    assert bench((0, 0, 0.1 - reach), weather=fog).telemetry.range_m is not None
    assert bench((0, 0, -0.1 - reach), weather=fog).telemetry.range_m is None
    assert bench((0, 0, -1), weather={"visibility_m": 1e-9}).telemetry.range_m is None
