"""Stored runs: one kept from format version 1 (six frames of a night landing), and a real one."""

import json
import shutil
from pathlib import Path

import cv2
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from landbench.core.calibration import write_calibration
from landbench.core.camera import Rig
from landbench.scenarios import api, sweep
from landbench.scenarios.replay import BAR_PX, PANEL, STILL, STILLS, Painter
from landbench.scenarios.replay_scene import StoredFlight
from landbench.sim.render.rig import pinhole

TRIAL = "old/trials/night_fog-seed0"
PLUGINS = """
import math
from landbench.core.percepts import Percept

class Bend:
    def point_at(self, distance_m):
        return 30 * math.sin(distance_m / 30), 30 * (1 - math.cos(distance_m / 30))

class Witness:
    def __init__(self, folder):
        self.folder = folder

    def perceive(self, capture, telemetry):
        if capture.time_s == 0.5:
            capture.rgb.read().tofile(f"{self.folder}/rgb")
            capture.ir.read().tofile(f"{self.folder}/ir")
        return Percept(capture.time_s)

class Dropper:
    def command(self, time_s, percepts, telemetry):
        return b""
"""


@pytest.fixture
def old_run(desk):
    shutil.copytree(Path(__file__).with_name("format_1"), "old")


def test_a_run_of_format_1_still_opens(desk, old_run):
    assert list(api.load("old").outcome) == ["landed"]
    assert desk.landbench("report", "old") == 0
    assert "1/1 landed" in desk.out
    assert "Above the pad" in Path("old/report.html").read_text(encoding="utf-8")


def test_a_video_is_h264_with_every_frame_and_the_stored_pose_drawn(desk, old_run):
    assert desk.landbench("replay", TRIAL) == 0
    reader = imageio_ffmpeg.read_frames(f"{TRIAL}/replay.mp4")
    about = next(reader)
    frames = [np.frombuffer(raw, np.uint8).reshape(*about["size"][::-1], 3) for raw in reader]
    assert (about["codec"], about["pix_fmt"][:7], about["fps"]) == ("h264", "yuv420p", 20)
    assert len(frames) == 6
    fused = frames[3][BAR_PX + PANEL[1] :, 2 * PANEL[0] :].astype(int)
    assert (fused[..., 2] - fused[..., 0] > 60).sum() > 200  # the cyan outline, on a grey night


def test_stills_show_the_aircraft_and_replace_only_an_earlier_replay(desk, old_run):
    for name in ("strip.png", "strip.jpg", "strip.png", "strip.jpg"):
        assert desk.landbench("replay", TRIAL, "--out", name) == 0
    chase = np.asarray(Image.open("strip.png"))[BAR_PX : BAR_PX + STILL[1]]
    for still in np.array_split(chase, STILLS, axis=1):
        assert cv2.inRange(still.copy(), (180, 60, 0), (255, 150, 60)).any()  # its orange rotors
    photo = desk.write("photo.png", "mine")
    assert "did not write it" in desk.refusal("replay", TRIAL, "--out", photo)
    assert photo.read_text() == "mine"


def test_what_cannot_be_replayed_is_named(desk, old_run):
    assert f"try {TRIAL}" in desk.refusal("replay", "old")
    assert ".mp4" in desk.refusal("replay", TRIAL, "--out", "clip.avi")
    steps = Path(TRIAL, "steps.csv")
    steps.write_text(steps.read_text()[:-50])
    assert "damaged" in desk.refusal("replay", TRIAL)
    steps.unlink()
    assert "steps.csv" in desk.refusal("replay", TRIAL)


def test_a_replay_shows_the_frames_that_were_flown_once_the_users_files_are_gone(desk, monkeypatch):
    monkeypatch.setattr(sweep, "FLY", "landbench.scenarios.trial:fly")
    desk.write("mine/plugs.py", PLUGINS)
    write_calibration(Rig(pinhole(160, 120, 80), None), Path("mine/lens.yaml"))
    frame = api.run(
        ugv={"path": {"_target_": "plugs.Bend"}},
        perception={"_target_": "plugs.Witness", "folder": str(desk.folder)},
        controller={"_target_": "plugs.Dropper"},
        cameras={"rgb": {"calibration": "lens.yaml"}},
        start={"lowest_m": 4, "highest_m": 4},
        config_dir="mine",
        out="run",
    )
    assert frame.outcome[0] != "error", frame.reason[0]
    stored = json.loads(Path("run/trials/day-seed0/trial.json").read_text())
    assert list(stored["result"]) == list(frame.columns[3:])
    shutil.rmtree("mine")
    (moment,) = Painter(StoredFlight(Path("run/trials/day-seed0"))).moments([10])
    for band in ("rgb", "ir"):
        flown = np.frombuffer(Path(band).read_bytes(), np.uint8 if band == "rgb" else np.uint16)
        replayed = getattr(moment.capture, band).read().ravel()
        assert (flown != replayed).mean() < 0.01
