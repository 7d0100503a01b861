"""The pipeline on made-up flights, whose pictures come from OpenCV."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from landbench.core.camera import Rig
from landbench.core.errors import InputError, PluginError
from landbench.core.frames import Capture, Frame
from landbench.core.geometry import euler_to_matrix
from landbench.core.percepts import Detection, PadPose
from landbench.perception.pipeline import Pipeline
from landbench.perception.pose.tracker import combine
from landbench.perception.settings import PerceptionSettings

FRAME_S = 0.05
DECK_HEIGHT_M = 0.6
TEXEL_M = 0.04
GROUND = 0.35 + 0.04 * sum(
    cv2.resize(np.random.default_rng(n).standard_normal((n, n), np.float32), (1024, 1024))
    for n in (16, 64, 256)
)


class Blind:
    band = "fused"

    def detect(self, image):
        return []


class BrightBlobs:
    """Calls whatever is near white a platform."""

    band = "rgb"

    def __init__(self):
        self.pixels = []

    def detect(self, image):
        self.pixels.append(image.shape[0] * image.shape[1])
        boxes = cv2.connectedComponentsWithStats((image > 190).view(np.uint8))[2][1:].tolist()
        return [
            Detection("platform", 0.95, (x, y, x + w, y + h)) for x, y, w, h, n in boxes if n > 20
        ]


def attitude_at(time_s):
    return euler_to_matrix(0.1 * math.sin(5 * time_s), 0.1 * math.cos(4 * time_s), 0.3 * time_s)


class Flight:
    """A rocking, turning aircraft over the pad, both moving north over textured ground."""

    def __init__(self, studio, detector=None, thermal=False, **settings):
        self.studio, self.time_s, self.pixels_read = studio, -FRAME_S, 0
        rig = Rig(studio.camera, studio.camera if thermal else None)
        onboard = SimpleNamespace(rig=rig, pad=studio.pad)
        self.pipeline = Pipeline(onboard, PerceptionSettings(**settings), detector or Blind())

    def scene(self, height_m, north_m=0.0, pad=True):
        """The next frame's brightness. Sets `position_m` to the pad's, in body axes."""
        camera, to_body = self.studio.camera, attitude_at(self.time_s + FRAME_S).T
        origin_m = to_body @ [-north_m, 0, height_m + DECK_HEIGHT_M]
        warp = camera.matrix @ camera.rotation.T @ np.c_[to_body[:, :2] * TEXEL_M, origin_m]
        ground = cv2.warpPerspective(GROUND, warp, (640, 480), borderMode=cv2.BORDER_WRAP)
        self.position_m = to_body @ [0.15 * math.sin(2 * self.time_s), 0.1, height_m]
        if not pad:
            return ground
        return self.studio.brightness(to_body, self.position_m, around=ground)

    def see(self, rgb, ir=None):
        self.time_s += FRAME_S
        telemetry = SimpleNamespace(
            attitude_at=attitude_at, body_rates_radps=(0, 0, 0), range_m=None
        )
        frames = [None if image is None else self._counted(image) for image in (rgb, ir)]
        return self.pipeline.perceive(Capture(self.time_s, *frames), telemetry)

    def step(self, height_m, **scene):
        return self.see(self.studio.expose(self.scene(height_m, **scene)))

    def _counted(self, image):
        def draw(window, step):
            part = Frame.of(image).read(window, step)
            self.pixels_read += part.size
            return part

        return Frame(640, 480, draw)


def test_the_pose_is_kept_down_to_touchdown_from_a_small_share_of_the_pixels(studio):
    flight = Flight(studio, zone_period_s=100)
    for frame, height_m in enumerate(np.geomspace(25, 0.18, 70)):
        pose = flight.step(height_m, north_m=0.15 * frame).pad
        assert np.linalg.norm(pose.position_m - flight.position_m) < 0.002 + 0.005 * height_m
    assert flight.pixels_read < 0.2 * 70 * 640 * 480


@pytest.mark.parametrize("height_m", [0.2, 2, 15])
def test_a_hidden_pad_gives_no_pose_and_is_found_again_at_once(studio, height_m):
    flight = Flight(studio)
    seen = [flight.step(height_m, pad=not 3 <= frame < 9).pad is not None for frame in range(11)]
    assert seen == [True] * 3 + [False] * 6 + [True] * 2


def test_a_pad_that_leaves_by_its_tip_gives_no_pose_once_a_lone_corner_is_left(studio):
    camera, turned = studio.camera, euler_to_matrix(0, 0, math.pi / 4)
    flight = Flight(studio)
    level = SimpleNamespace(
        attitude_at=lambda _: np.eye(3), body_rates_radps=(0, 0, 0), range_m=None
    )
    edge_m = 3.0 * camera.cx / camera.fx + 0.6 * math.sqrt(2)
    for frame, tip_m in enumerate(np.arange(2.0, 0.05, -0.03)):
        position_m = np.array([0, edge_m - tip_m, 3.0])
        capture = Capture(frame * FRAME_S, Frame.of(studio.photo(turned, position_m)), None)
        pose = flight.pipeline.perceive(capture, level).pad
        if tip_m > 0.6:
            assert np.linalg.norm(pose.position_m - position_m) < 0.05
        elif tip_m < 0.25:
            assert pose is None


def test_a_frozen_camera_reports_nothing(studio):
    flight = Flight(studio, BrightBlobs())
    for _ in range(4):
        image = studio.expose(flight.scene(10))
        assert flight.see(image).pad
    for _ in range(25):
        percept = flight.see(image)
        assert not (percept.pad or percept.flow or percept.detections or percept.safety)


@pytest.mark.parametrize("fault", ["frozen", "blinded", "black"])
def test_the_other_band_takes_over_from_a_faulty_one(studio, fault):
    flight, flows = Flight(studio, thermal=True), 0
    for frame in range(24):
        brightness = flight.scene(12, north_m=0.15 * frame)
        if frame < 4:
            rgb = studio.expose(brightness)
        elif fault != "frozen":
            level = 250 if fault == "blinded" else 10
            rgb = studio.expose(brightness, level, level, noise=8)
        percept = flight.see(rgb, studio.expose(brightness, 28_800, 29_800, 5, np.uint16))
        assert np.linalg.norm(percept.pad.position_m - flight.position_m) < 0.06
        flows += frame >= 14 and percept.flow is not None
        if percept.safety and frame >= 4:
            assert percept.safety.band == "ir"
    assert flows >= 4


def test_noise_gives_no_pose_and_no_flow(studio):
    flight = Flight(studio)
    fixed_pattern = studio.chance.normal(0, 0.02, (480, 640)) + studio.chance.normal(0, 0.02, 640)
    for _ in range(30):
        percept = flight.see(studio.expose(0.3 + fixed_pattern, noise=7))
        assert percept.pad is None
        assert percept.flow is None


@pytest.mark.parametrize(("height_m", "top_speed_mps"), [(3, 17), (30, 10), (8, 0)])
def test_flow_is_the_motion_of_the_ground_and_not_of_the_platform(studio, height_m, top_speed_mps):
    flight, norths_m, flows = Flight(studio), [0.0], 0
    for frame in range(40):
        percept = flight.step(height_m, north_m=norths_m[-1])
        if flow := percept.flow:
            before = flow.before @ attitude_at(flow.since_s).T
            after = flow.after @ attitude_at(percept.time_s).T
            moved_m = norths_m[frame] - norths_m[round(flow.since_s / FRAME_S)]
            expected = (moved_m / (height_m + DECK_HEIGHT_M), 0, 0)
            miss_px = (before / before[:, 2:] - after / after[:, 2:] - expected) * 457
            assert np.abs(miss_px).max() < 1
            flows += frame >= 20
        norths_m.append(norths_m[-1] + min(top_speed_mps, 4 + 0.4 * frame) * FRAME_S)
    assert flows >= 10


def test_every_candidate_is_reported_in_every_frame_mostly_from_windows(studio):
    detector = BrightBlobs()
    flight = Flight(studio, detector)
    for frame in range(20):
        brightness = flight.scene(80, pad=False)
        roofs_m = np.array([(0.2 * frame, 0, 80), (12, 5, 80), (-9, 14, 80), (4, -8, 80)])
        pixels = studio.camera.project_from_body(roofs_m @ attitude_at(frame * FRAME_S))
        for x, y in pixels.round().astype(int):
            brightness[y - 6 : y + 7, x - 4 : x + 5] = 1
        boxes = np.array([found.box for found in flight.see(studio.expose(brightness)).detections])
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5
        assert np.allclose(np.sort(centres, axis=0), np.sort(pixels, axis=0), atol=0.51)
    assert detector.pixels.count(640 * 480) == 1


def test_a_read_marker_is_no_detection_if_the_detector_saw_nothing(studio):
    percept = Flight(studio).step(10)
    assert percept.pad
    assert percept.detections == ()


def test_a_detector_may_ask_for_whole_frames_and_take_time(studio):
    detector = BrightBlobs()
    detector.whole_frames = True
    flight = Flight(studio, detector)
    slow = PerceptionSettings(detector={"_target_": "mine.Slow", "compute_s": 0.12})
    onboard = SimpleNamespace(rig=Rig(studio.camera, None), pad=studio.pad)
    flight.pipeline = Pipeline(onboard, slow, detector)
    for _ in range(3):
        assert [found.label for found in flight.step(15).detections] == ["platform"]
        assert flight.pipeline.busy_s == 0.12
    assert detector.pixels == [640 * 480] * 3


@pytest.mark.parametrize(
    "answer",
    [
        lambda: 1 / 0,
        lambda: None,
        lambda: np.zeros((3, 6)),
        lambda: [Detection("platform", math.nan, (0, 0, 5, 5))],
        lambda: [Detection("platform", 0.5, (0, 0, math.inf, 5))],
        lambda: [Detection("platform", 0.5, (0, 0, 5))],
        lambda: [Detection("boat", 0.5, (0, 0, 5, 5))],
    ],
)
def test_a_faulty_detector_is_named(studio, answer):
    class Faulty(Blind):
        def detect(self, image):
            return answer()

    with pytest.raises(PluginError, match="Faulty"):
        Flight(studio, Faulty()).step(10)


def test_a_missing_camera_is_refused(studio):
    with pytest.raises(InputError, match="not fitted"):
        Flight(studio, name="ir")
    with pytest.raises(InputError, match="needs the rgb camera"):
        Flight(studio, BrightBlobs(), thermal=True, name="ir")


def test_two_bands_are_averaged_unless_they_disagree():
    def pose(range_m, variance):
        return PadPose(np.array([0, 0, range_m]), np.eye(3), variance * np.eye(6))

    both = combine(pose(20.0, 0.01), pose(20.2, 0.03))
    assert both.position_m[2] == pytest.approx(20.05)
    assert both.covariance[2, 2] == pytest.approx(0.0075)
    assert combine(pose(20.0, 0.01), pose(23.0, 0.03)).position_m[2] == 20
