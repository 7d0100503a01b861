import math

import cv2
import numpy as np
import pytest

from landbench.cli.main import main
from landbench.core.camera import Camera
from landbench.perception.zones.folders import Folder
from landbench.perception.zones.models import Maps
from landbench.perception.zones.regions import Surface
from landbench.scenarios.evaluate_slz import area_error

BLACK = np.zeros((60, 80, 3), np.uint8)
MASK = np.repeat(np.array([255, 128, 0, 0], np.uint8), 20) * np.ones((60, 1), np.uint8)


def folder_of(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            (root / name).write_bytes(content)
        else:
            cv2.imwrite(str(root / name), content)
    return root


def test_unlabelled_pixels_are_not_scored(tmp_path, capsys):
    folder_of(tmp_path, {"images/a.JPG": BLACK, "masks/a.png": MASK, "images/Thumbs.db": b""})
    assert main(["evaluate", "slz", str(tmp_path)]) == 0
    lines = dict(
        line.split() for line in capsys.readouterr().out.splitlines() if len(line.split()) == 2
    )
    assert (lines["aAcc"], lines["mIoU"], lines["depth_error"]) == ("66.7", "33.3", "-")


@pytest.mark.parametrize("mask", [MASK, np.dstack([MASK] * 3), MASK[::2, ::2]])
def test_masks_are_read_however_they_were_saved(tmp_path, mask):
    example = Folder(folder_of(tmp_path, {"images/a.png": BLACK, "safe/a.png": mask}), "val").read(
        "a"
    )
    assert np.nanmean(example.safe) == pytest.approx(1 / 3)


def test_depth_is_centimetres_or_float_metres(tmp_path):
    depths = {
        "depth/a.png": np.full((30, 40), 1250, np.uint16),
        "depth/b.tif": np.full((30, 40), 12.5, "f"),
    }
    folder = Folder(
        folder_of(tmp_path, {"images/a.png": BLACK, "images/b.png": BLACK} | depths), "val"
    )
    assert folder.read("a").depth_m == pytest.approx(folder.read("b").depth_m)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({}, "no mask"),
        ({"masks/a.png": MASK // 255}, "largest value is 1"),
        ({"masks/a.png": np.dstack([MASK, 0 * MASK, MASK])}, "in colour"),
        ({"masks/a.png": MASK.T}, "not its image's shape"),
        ({"masks/a.png": np.dstack([MASK] * 4)}, "see-through"),
        ({"masks/a.png": b"text"}, "a.png"),
        ({"masks/a_mask.png": MASK}, "no image has this mask's name"),
        ({"masks/a.png": MASK, "images/a.jpg": BLACK}, "same name"),
        ({"masks/a.png": MASK, "depth/a.png": MASK}, "16-bit centimetres"),
        ({"masks/a.png": MASK, "meta/a.json": b'{"height_m": "high"}'}, "height_m"),
    ],
)
def test_a_folder_that_could_be_misread_is_refused(tmp_path, capsys, files, complaint):
    folder_of(tmp_path, {"images/a.png": BLACK} | files)
    assert main(["evaluate", "slz", str(tmp_path)]) == 2
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize(
    ("called", "error"), [(slice(0, 24), 0.25), (slice(40, 60), math.inf), (slice(0, 0), math.inf)]
)
def test_area_error_does_not_improve_by_saying_less(called, error):
    normals = np.broadcast_to([0.0, 0, -1], (48, 64, 3))
    ground = Surface(Camera(640, 480, 400, 400, 319.5, 239.5), np.full((48, 64), 20.0), normals)
    truly_safe, logits = np.zeros((48, 64), bool), np.full((48, 64), -5.0)
    truly_safe[:, :32], logits[:, called] = True, 5
    assert area_error(Maps(logits, logits, normals), ground, truly_safe, ground) == pytest.approx(
        error
    )
