import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from landbench.core.pad import Pad
from landbench.core.pad_settings import PadDrawing

NESTED = Pad.of(PadDrawing())


def read_with_opencv(pad, pixels):
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{pad.dictionary}"))
    corners, ids, _ = cv2.aruco.ArucoDetector(codes, parameters).detectMarkers(pad.pattern(pixels))
    return {int(i): c.reshape(4, 2) for i, c in zip(np.ravel(ids), corners, strict=True)}


@pytest.mark.parametrize("dictionary", ["5X5_50", "APRILTAG_36h11"])
@pytest.mark.parametrize("yaw_deg", [0, 90, 180, 270])
def test_opencv_finds_the_corners_where_the_pad_says(dictionary, yaw_deg):
    place = {"id": 7, "size_m": 0.56, "x_m": 0.3, "y_m": -0.2, "yaw_deg": yaw_deg}
    pad = Pad.of(PadDrawing(dictionary=dictionary, markers=[place]))
    x_m, y_m, _ = pad.markers[0].corners_m.T
    expected_px = np.column_stack([0.75 + y_m, 0.75 - x_m]) * 400 - 0.5
    assert np.allclose(read_with_opencv(pad, 600)[7], expected_px, atol=0.3)


def test_opencv_reads_the_outer_marker_despite_those_in_it():
    assert NESTED.markers[0].id in read_with_opencv(NESTED, 30)


@given(st.integers(5, 300))
def test_the_pattern_keeps_its_ink_at_any_resolution(pixels):
    assert NESTED.pattern(pixels).mean() == pytest.approx(NESTED.pattern(500).mean(), abs=0.3)


def test_no_nested_marker_passes_for_another_turned_or_inverted():
    codes = [np.rot90(m.cells[1:-1, 1:-1], k) for m in NESTED.markers for k in range(4)]
    differences = np.array([[np.sum(a != b) for a in codes] for b in codes])
    apart = np.minimum(differences, 16 - differences)
    assert apart[~np.eye(len(codes), dtype=bool)].min() >= 4


def test_the_nested_layout_scales_with_the_pad():
    assert np.allclose(Pad.of(PadDrawing(size_m=0.6)).pattern(200), NESTED.pattern(200), atol=1)


@pytest.mark.parametrize(
    ("markers", "message"),
    [
        ([{"id": 250, "size_m": 1}], "not in 4X4_250"),
        ([{"id": 1, "size_m": 1.45}], "do not fit"),
        ([{"id": 1, "size_m": 0.3}, {"id": 1, "size_m": 0.3, "x_m": 0.5}], "used twice"),
        ([{"id": 1, "size_m": 0.4}, {"id": 2, "size_m": 0.4, "x_m": 0.3}], "cross an edge"),
        ([{"id": 138, "size_m": 1.2}, {"id": 2, "size_m": 0.3}], "hide over 30%"),
    ],
)
def test_impossible_layouts_are_refused(markers, message):
    with pytest.raises(ValidationError, match=re.escape(message)):
        PadDrawing(markers=markers)


def test_another_dictionary_needs_its_own_layout():
    with pytest.raises(ValidationError, match="needed with dictionary"):
        PadDrawing(dictionary="APRILTAG_36h11")
