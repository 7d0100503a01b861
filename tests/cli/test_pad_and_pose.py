import json
import re

import cv2
import numpy as np
import pytest
from PIL import Image

from landbench.cli.main import main
from landbench.core.camera import Camera
from landbench.core.dataset import layer_path, write_description
from landbench.core.pad import Pad
from landbench.core.pad_settings import PadDrawing

PAD = Pad.of(PadDrawing())


def test_the_png_spans_the_pad_and_knows_its_size(tmp_path):
    assert main(["pad", "--out", str(tmp_path / "pad.png"), "--pixels", "600"]) == 0
    with Image.open(tmp_path / "pad.png") as picture:
        assert np.array_equal(picture, PAD.pattern(600))
        assert 600 / picture.info["dpi"][0] * 0.0254 == pytest.approx(1.5, rel=1e-3)


def test_the_pdf_page_is_the_size_of_the_overridden_pad(tmp_path):
    assert main(["pad", "--out", str(tmp_path / "pad.pdf"), "pad.size_m=0.8"]) == 0
    page = re.search(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", (tmp_path / "pad.pdf").read_bytes())
    assert [float(side) / 72 * 0.0254 for side in page.groups()] == pytest.approx([0.8, 0.8])


def test_another_pad_is_never_written_over_a_file(tmp_path, capsys):
    command = ["pad", "--out", str(tmp_path / "pad.pdf")]
    assert main(command) == main(command) == 0
    before = (tmp_path / "pad.pdf").read_bytes()
    assert main([*command, "pad.size_m=1"]) == 2
    assert "pad.pdf" in capsys.readouterr().err
    assert (tmp_path / "pad.pdf").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("pad --out pad.gif", ".pdf or .png"),
        ("pad --out pad.png --pixels 0", "--pixels"),
        ("pad --out pad.png pad.markers=[{id:1,size_m:2}]", "do not fit"),
        ("evaluate pose --noise nan", "--noise"),
        ("evaluate pose --data nowhere", "no images"),
    ],
)
def test_bad_input_is_refused(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_orthogonal_iteration_reaches_the_bound_in_every_layout(capsys):
    assert main(["evaluate", "pose", "--draws", "200", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert len(rows) == 15
    ours = [row for row in rows if row["solver"] == "orthogonal iteration"]
    assert [row["over_bound"] for row in ours] == pytest.approx([1, 1, 1], abs=0.15)


def test_a_data_set_is_scored_with_its_misses(tmp_path, capsys):
    write_description(tmp_path, Camera(200, 200, 400.0, 400.0, 99.5, 99.5), ["val"])
    upright = [[0, 1, 0], [-1, 0, 0], [0, 0, 1]]
    pictures = {4: np.pad(PAD.pattern(150), 25), 15: np.zeros((200, 200), np.uint8)}
    for range_m, picture in pictures.items():
        image = layer_path(tmp_path, "images", "val", str(range_m))
        meta = layer_path(tmp_path, "meta", "val", str(range_m), ".json")
        for path in (image, meta):
            path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(image), picture)
        meta.write_text(json.dumps({"pad": {"position_m": [0, 0, range_m], "rotation": upright}}))
    assert main(["evaluate", "pose", "--data", str(tmp_path), "--json"]) == 0
    near, far = json.loads(capsys.readouterr().out)
    assert near["median_error_m"] < 0.005
    assert near["median_error_deg"] < 2
    assert (far["with_pose"], far["median_error_m"]) == (0, None)
