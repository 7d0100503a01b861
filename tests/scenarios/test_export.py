import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from landbench.cli.main import main
from landbench.core.calibration import read_camera
from landbench.core.dataset import decode_depth_m, decode_normals, layer_path
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.export import plan_export
from landbench.scenarios.snapshots import FEWEST_PIXELS, object_boxes, varied
from landbench.scenarios.stage import Stage

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = [f"cameras.{band}.{side}=96" for band in ("rgb", "ir") for side in ("width", "height")]


def export(out, *words, frames=2, val_frames=0, jobs=1):
    sizes = ["--frames", str(frames), "--val-frames", str(val_frames)]
    return main(["export", *sizes, f"out={out}", f"jobs={jobs}", *words])


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*/*")}


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    out = tmp_path_factory.mktemp("export")
    words = ["scenario=day", "--heights-m", "4", "12", "--image-format", "png"]
    assert export(out, *words, frames=6) == 0
    assert yaml.safe_load((out / "data.yaml").read_text()) == {
        "train": "images/train",
        "names": {0: "platform", 1: "vehicle", 2: "person"},
    }
    camera = read_camera(out / "calibration.yaml")
    found = []
    for name in sorted(path.stem for path in (out / "images/train").iterdir()):
        frame = json.loads(layer_path(out, "meta", "train", name, ".json").read_text())
        for layer in ("images", "thermal", "depth", "normals", "safe", "objects"):
            frame[layer] = cv2.imread(layer_path(out, layer, "train", name), cv2.IMREAD_UNCHANGED)
        lines = layer_path(out, "labels", "train", name, ".txt").read_text().splitlines()
        frame["labels"] = np.array([line.split() for line in lines], float).reshape(-1, 5)

        def project(points, pad=frame["pad"]):
            turn, shift = cv2.Rodrigues(np.array(pad["rotation"]))[0], np.array(pad["position_m"])
            distortion = np.array(camera.distortion)
            return cv2.projectPoints(np.array(points), turn, shift, camera.matrix, distortion)[0][
                :, 0
            ]

        frame["pad_px"] = project([(x, y, 0) for x in (-0.75, 0.75) for y in (-0.75, 0.75)])
        frame["centre_px"] = project([(0.0, 0, 0)])[0]
        found.append(frame)
    whole = [frame for frame in found if camera.contains(frame["pad_px"]).all()]
    assert len(found) == 6 and len(whole) >= 2
    return whole


def test_the_box_and_the_depth_agree_with_the_stored_pose(frames):
    for frame in frames:
        ((_, x, y, width, height),) = frame["labels"][frame["labels"][:, 0] == 0]
        from_middle = np.abs(frame["pad_px"] + 0.5 - (640 * x, 480 * y)).max(axis=0)
        assert (from_middle <= (320 * width, 240 * height)).all()
        assert (from_middle > (0.55 * 320 * width, 0.55 * 240 * height)).all()
        column, row = np.rint(frame["centre_px"]).astype(int)
        depth_m = decode_depth_m(frame["depth"])[row, column]
        assert depth_m == pytest.approx(frame["pad"]["position_m"][2], abs=0.03)
        assert frame["objects"][row, column] == 255 and frame["safe"][row, column] == 0


def test_safe_ground_is_level(frames):
    normals = [decode_normals(f["normals"][f["safe"] == 255][:, ::-1]) @ f["down"] for f in frames]
    assert np.percentile(np.concatenate(normals), 99) < -np.cos(np.radians(10))


def test_the_heated_pad_shows_on_the_same_pixels_in_both_bands(frames):
    for frame in frames:
        on_pad = np.zeros((480, 640), np.uint8)
        cv2.fillConvexPoly(on_pad, cv2.convexHull(frame["pad_px"].astype(np.int32)), 1)
        visible, thermal = frame["images"][..., 1][on_pad > 0], frame["thermal"][on_pad > 0]
        assert np.corrcoef(visible, thermal)[0, 1] > 0.8


@given(arrays(np.int32, (7, 9), elements=st.sampled_from([0, 0, 0, 1, 6, 2**30])))
def test_boxes_are_opencvs_bounding_rectangles(ids):
    expected = {}
    for number in (1, 6, 2**30):
        if np.count_nonzero(ids == number) >= FEWEST_PIXELS:
            x, y, width, height = cv2.boundingRect((ids == number).astype(np.uint8))
            expected[number] = (x, y, x + width, y + height)
    assert object_boxes(ids) == expected


def test_an_export_resumes_to_the_same_files_with_any_jobs(tmp_path):
    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    assert export(whole, *SMALL, frames=5, val_frames=1, jobs=2) == 0
    assert export(resumed, *SMALL, frames=2) == 0
    (resumed / "images/train/train_000000.jpg").unlink()
    kept = (resumed / "images/train/train_000001.jpg").stat().st_mtime_ns
    assert export(resumed, *SMALL, frames=5, val_frames=1) == 0
    assert contents(resumed) == contents(whole) and len(contents(whole)) == 6 * 8
    assert (resumed / "images/train/train_000001.jpg").stat().st_mtime_ns == kept


def test_what_the_user_sets_is_kept_and_the_rest_is_drawn():
    plan = plan_export(["pad.kind=heated", "weather.visibility_m=40", "pad.size_m=1"])
    drawn = [varied(plan.settings, plan.fixed, seed) for seed in range(60)]
    assert {(s.pad.kind, s.weather.visibility_m, s.pad.size_m) for s in drawn} == {
        ("heated", 40, 1)
    }
    assert len({s.world.kind for s in drawn}) == 5
    assert (
        min(s.weather.light_lux for s in drawn)
        < 0.01
        < 1e4
        < max(s.weather.light_lux for s in drawn)
    )
    assert plan.world_seed("train", 999_999) < plan.world_seed("val", 0)


@pytest.mark.parametrize("missing", ["rgb", "ir"])
def test_a_rig_with_one_camera_exports_that_band(tmp_path, missing):
    words = [word for word in SMALL if missing not in word]
    assert export(tmp_path, *words, f"cameras.{missing}=null", frames=1) == 0
    assert cv2.imread(tmp_path / "images/train/train_000000.jpg").shape == (96, 96, 3)
    assert (tmp_path / "thermal").exists() == (missing == "rgb")


def test_another_export_or_other_files_are_never_overwritten(tmp_path, capsys):
    assert export(tmp_path / "set", *SMALL, frames=1) == 0
    before = contents(tmp_path / "set")
    assert export(tmp_path / "set", *SMALL, "pad.size_m=1") == 2
    assert "pad.size_m was 1.5, and is now 1" in capsys.readouterr().err
    assert export(tmp_path, *SMALL) == 2
    assert "not empty" in capsys.readouterr().err
    assert contents(tmp_path / "set") == before and [p.name for p in tmp_path.iterdir()] == ["set"]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--heights-m", "9", "3"], "--heights-m"),
        (["--frames", "-1"], "--frames"),
        (["pad.knid=lit"], "pad.kind"),
        (["trials=5"], "--frames"),
        (["+ugv.path._target_=nowhere.Path"], "ugv.path: cannot import"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, capsys, words, named):
    assert export(tmp_path / "set", *words) == 2
    assert named in capsys.readouterr().err and not (tmp_path / "set").exists()


def test_the_example_paths_drive(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    words = ["+ugv.path._target_=slalom_path.Slalom", "+ugv.path.swing_m=4"]
    slalom = Stage(trial_settings(words, EXAMPLES), 0).drive.table
    assert np.abs(slalom[:, 1]).max() == pytest.approx(4, abs=0.05)
    circuit = Stage(trial_settings([f"ugv.path={EXAMPLES / 'circuit.csv'}"]), 0).drive.table
    assert np.ptp(circuit[:, :2], axis=0) == pytest.approx((84, 40), abs=2)


def test_a_default_that_a_users_file_states_is_kept(tmp_path):
    (tmp_path / "pad").mkdir()
    (tmp_path / "pad" / "mine.yaml").write_text("kind: heated\n")
    plan = plan_export(["pad=mine"], tmp_path)
    assert {varied(plan.settings, plan.fixed, seed).pad.kind for seed in range(60)} == {"heated"}
