"""Users' ONNX files, here small graphs that box whatever is red in their input."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.core.errors import InputError, PluginError
from landbench.perception.detection.detector import load_detector
from landbench.perception.detection.settings import DetectorSettings, ThresholdSettings
from landbench.perception.detection.threshold import confidence_threshold

onnx = pytest.importorskip("onnx")

NAMES = "{0: 'dog', 1: 'car', 2: 'person'}"
# What each layout makes of the corners x0, y0, x1, y1: a mixing matrix, and the constant rest.
CENTRED = [[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]]
ROWS = {
    "v5": (CENTRED, 0, [0.9, 0.02, 0.8, 0.01]),
    "v8": (CENTRED, 0, [0.02, 0.72, 0.01]),
    "v8_rows": (CENTRED, 0, [0.02, 0.72, 0.01]),
    "end_to_end": (np.eye(4), 0, [0.72, 1]),
    "v7": (np.eye(4), 1, [1, 0.72]),
}


def red_finder(
    path, layout, size=None, names=NAMES, *, rest=None, rows=None, relative=False, **more
):
    """`size` is width and height, or None for any. Two rows hold the box; the rest are empty."""
    mixing, first, usual = ROWS[layout]
    rest = usual if rest is None else rest
    width, height = size or (320, 320)
    cells = sum((width // stride) * (height // stride) for stride in (8, 16, 32))
    rows = rows or {"v5": 3 * cells, "end_to_end": 300, "v7": 2}.get(layout, cells)
    mixing = np.pad(mixing, ((0, 0), (first, len(rest)))) / (width if relative else 1)
    constants = {
        "mixing": mixing,
        "rest": [0] * (first + 4) + rest,
        "used": np.arange(rows).reshape((-1, 1) if layout == "v7" else (1, -1, 1)) < 2,
        "bright": 0.9,
    }
    shape = f"{height},{width}" if size else "h,w"
    edges = "".join(
        f"""
        {axis}_any = ReduceMax<axes=[0,{other}], keepdims=0>(hot)
        {axis}_first = ArgMax({axis}_any)
        {axis}_last = ArgMax<select_last_index=1>({axis}_any)
        {axis}_end = Add({axis}_last, one)"""
        for axis, other in (("x", 1), ("y", 2))
    )
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        finder (float[1,3,{shape}] images) => (float[] output0) {{
            zero = Constant<value_int=0>()
            one = Constant<value_int=1>()
            red = Gather<axis=1>(images, zero)
            is_hot = Greater(red, bright)
            hot = Cast<to=1>(is_hot){edges}
            whole = Concat<axis=0>(x_first, y_first, x_end, y_end)
            corners = Cast<to=1>(whole)
            box = MatMul(corners, mixing)
            row = Add(box, rest)
            table = Mul(row, used)
            output0 = {"Transpose<perm=[0,2,1]>" if layout == "v8" else "Identity"}(table)
        }}""")
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(value, "f"), name))
    onnx.helper.set_model_props(model, ({"names": names} if names else {}) | more)
    onnx.save(model, path)
    return path


def scene(width, height):
    image = np.zeros((height, width, 3), np.uint8)
    box = (width // 2, height // 4, width * 7 // 8, height // 2)
    image[box[1] : box[3], box[0] : box[2], 0] = 255
    image[:10, :10, 2] = 255
    return image, box


@pytest.mark.parametrize("layout", ROWS)
@pytest.mark.parametrize("size", [None, (320, 320), (416, 256)])
@pytest.mark.parametrize("names", [NAMES, None])
def test_every_layout_gives_boxes_in_the_images_own_pixels(tmp_path, layout, size, names):
    path = red_finder(tmp_path / "model.onnx", layout, size, names)
    detector = load_detector(
        DetectorSettings(weights=path, classes=None if names else {1: "vehicle"})
    )
    assert detector.band == "rgb"
    for width, height in ((640, 480), (96, 96), (101, 333)):
        image, box = scene(width, height)
        (found,) = detector.detect(image)
        assert (found.label, found.score) == ("vehicle", pytest.approx(0.72))
        assert found.box == pytest.approx(box, abs=2.5)


@pytest.mark.parametrize("more", [{}, {"imgsz": "[960, 960]"}, {"trained_on": "crops"}])
def test_a_large_photo_gives_one_box_in_its_own_pixels(tmp_path, more):
    path = red_finder(tmp_path / "model.onnx", "v8", **more)
    image, box = scene(4000, 2250)
    (found,) = load_detector(DetectorSettings(weights=path)).detect(image)
    assert found.box == pytest.approx(box, abs=20 if "trained_on" in more else 7)


def test_boxes_given_as_fractions_are_scaled(tmp_path):
    path = red_finder(tmp_path / "model.onnx", "v8", (320, 320), relative=True)
    image, box = scene(320, 240)
    (found,) = load_detector(DetectorSettings(weights=path)).detect(image)
    assert found.box == pytest.approx(box, abs=0.01)


@pytest.mark.parametrize(
    ("layout", "rest"), [("v5", [0.72, 1.0]), ("end_to_end", [0.72, 0]), ("v8", [0.72])]
)
@pytest.mark.parametrize("names", ["['pad']", None])
def test_one_class_models_with_six_columns_are_told_apart(tmp_path, layout, rest, names):
    path = red_finder(tmp_path / "model.onnx", layout, (320, 320), names, rest=rest)
    image, box = scene(320, 320)
    (found,) = load_detector(DetectorSettings(weights=path, classes={0: "platform"})).detect(image)
    assert (found.label, found.score) == ("platform", pytest.approx(0.72))
    assert found.box == pytest.approx(box)


@pytest.mark.parametrize("key", ["car", 1, "1"])
def test_the_class_map_and_band_are_the_users(tmp_path, key):
    path = red_finder(tmp_path / "model.onnx", "v8")
    detector = load_detector(DetectorSettings(weights=path, band="ir", classes={key: "platform"}))
    image, box = scene(64, 64)
    assert detector.band == "ir"
    assert [(each.label, each.box) for each in detector.detect(image[..., 0])] == [
        ("platform", box)
    ]


def test_classes_left_out_of_the_map_are_dropped(tmp_path):
    path = red_finder(tmp_path / "model.onnx", "end_to_end")
    detector = load_detector(DetectorSettings(weights=path, classes={"dog": "person"}))
    assert detector.detect(scene(64, 64)[0]) == []


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        ({"names": None}, {}, "set the detector's classes"),
        ({"names": "['a', 'b', 'c']"}, {}, r"\(a, b, c\)"),
        ({}, {"classes": {"tank": "vehicle"}}, "no class tank"),
        ({}, {"classes": {3: "vehicle"}}, "no class 3"),
        ({}, {"layout": "end_to_end"}, "layout end_to_end"),
        ({"rest": [-4.0, 2.5, -3.0]}, {}, "0 to 1 scores"),
        ({"rest": [math.nan] * 3}, {}, "0 to 1 scores"),
        ({"task": "segment"}, {}, "task segment"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(tmp_path, model, settings, cause):
    path = red_finder(tmp_path / "model.onnx", "v8", **model)
    with pytest.raises(InputError, match=cause) as refusal:
        load_detector(DetectorSettings(weights=path, **settings))
    assert "model.onnx" in str(refusal.value)


def test_a_missing_or_damaged_file_is_refused_and_a_replaced_one_is_read_again(tmp_path):
    settings = DetectorSettings(weights=tmp_path / "model.onnx")
    with pytest.raises(InputError, match="no such ONNX file"):
        load_detector(settings)
    red_finder(settings.weights, "v8")
    assert load_detector(settings).detect(scene(64, 64)[0])
    settings.weights.write_bytes(b"not a model")
    with pytest.raises(InputError, match=r"model\.onnx cannot be used"):
        load_detector(settings)


def test_nan_in_flight_names_the_model(tmp_path):
    path = red_finder(tmp_path / "model.onnx", "v8")
    model = onnx.load(path)
    # The root of 400 less the box: fine on the blank trial image, NaN on a wide one.
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(400), "limit"))
    model.graph.node[-1].output[0] = "sound"
    steps = [("Sub", ["limit", "sound"], "room"), ("Sqrt", ["room"], "root")]
    steps += [("Sub", ["root", "root"], "nought"), ("Add", ["sound", "nought"], "output0")]
    model.graph.node.extend(onnx.helper.make_node(op, given, [made]) for op, given, made in steps)
    onnx.save(model, path)
    detector = load_detector(DetectorSettings(weights=path))
    with pytest.raises(PluginError, match=r"model\.onnx returned NaN"):
        detector.detect(scene(640, 480)[0])


@given(st.floats(0, 500), st.floats(0, 500))
def test_the_threshold_never_falls_as_the_vehicle_nears(first_m, second_m):
    near, far = map(confidence_threshold, sorted((first_m, second_m)))
    assert ThresholdSettings().far_score <= far <= near <= ThresholdSettings().near_score + 1e-12


def test_the_threshold_follows_the_log_of_the_range():
    settings = ThresholdSettings(near_m=1, near_score=0.9, far_m=100, far_score=0.3)
    thresholds = [confidence_threshold(range_m, settings) for range_m in (0, 1, 10, 100, None)]
    assert thresholds == pytest.approx([0.9, 0.9, 0.6, 0.3, 0.3])
