import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landbench.core.errors import InputError
from landbench.core.metrics.detection import IGNORED, iou
from landbench.perception.detection import examples
from landbench.perception.detection.crops import Crops, Example
from landbench.perception.detection.yolo import DataSet

LABEL = "1 0.5 0.25 0.2 0.1\n"
BOX = [0.4, 0.2, 0.6, 0.3]
NAMES = "names: [person, car]\n"
PICTURE = cv2.imencode(".png", np.zeros((40, 40), np.uint8))[1].tobytes()
USUAL = {"images/train/a.png": PICTURE, "labels/train/a.txt": LABEL}
FORMS = {
    "ultralytics": USUAL | {"data.yaml": "train: images/train\nnames:\n  1: car\n  0: person\n"},
    "moved": USUAL | {"set.yml": "path: /content/gone\ntrain: images/train\n" + NAMES},
    "absolute": USUAL | {"data.yaml": "train: C:\\Users\\me\\set\\images\\train\n" + NAMES},
    "no splits": USUAL | {"data.yaml": NAMES, "images/train/._a.png": b"resource fork"},
    "list": USUAL
    | {"data.yaml": "train: [all.txt]\n" + NAMES, "all.txt": "./images/train/a.png\r\n\r\n"},
    "roboflow": {
        "data.yaml": "train: ../train/images\nval: ../valid/images\nnc: 2\n" + NAMES,
        "train/images/a.rf.1.JPG": PICTURE,
        "train/labels/a.rf.1.txt": LABEL,
    },
    "cvat": {
        "obj.names": "person\ncar\n",
        "train.txt": "data/obj_train_data/a.png\n",
        "obj_train_data/a.png": PICTURE,
        "obj_train_data/a.txt": LABEL,
    },
    "flat": {"classes.txt": "\ufeffperson\r\ncar\r\n\r\n", "a.png": PICTURE, "a.txt": LABEL},
}


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def with_label(folder, text):
    files = FORMS["ultralytics"] | {"labels/train/a.txt": text}
    return DataSet.open(written(folder, files)).read("train")[0]


@pytest.mark.parametrize("form", FORMS)
def test_every_tools_layout_reads_the_same(tmp_path, form):
    data_set = DataSet.open(written(tmp_path, FORMS[form]))
    (image,) = data_set.read("train")
    assert data_set.meanings({}) == ["person", "vehicle"]
    assert image.classes.tolist() == [1]
    np.testing.assert_allclose(image.boxes, [BOX])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1 0.5 0.25 0.2 0.1\r\n\r\n",
        "1.0\t5e-1  .25 0.2 0.1 # checked",
        LABEL * 2 + "0 0.5 0.5 0 0\n",
        "1 0.5 0.25 0.2 0.1 37",
        "1 0.4 0.2 0.6 0.25 0.5 0.3",
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    np.testing.assert_allclose(with_label(tmp_path, text).boxes, [BOX])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 320 120 128 48", "fractions"),
        ("1 0,5 0,25 0,2 0,1", "decimal points"),
        ("car 0.5 0.25 0.2 0.1", "class cx cy w h"),
        ("1 0.5 0.25 0.2", "not 4 values"),
        ("2 0.5 0.25 0.2 0.1", "class 2 is not one of 0 to 1"),
        ("1 nan 0.25 0.2 0.1", "fractions"),
        ("1 0.5 0.25 -0.2 0.1", "negative"),
    ],
)
def test_a_bad_label_is_refused_by_file_and_line(tmp_path, line, cause):
    with pytest.raises(InputError, match=rf"a\.txt, line 2: .*{cause}"):
        with_label(tmp_path, LABEL + line)


@given(st.lists(st.sampled_from(["0", "1", "0.5", "0.99", "1.2", "-0.1", "inf", "x", "\n"])))
def test_any_label_text_gives_sound_boxes_or_a_refusal(tmp_path_factory, words):
    try:
        boxes = with_label(tmp_path_factory.mktemp("set"), " ".join(words)).boxes
    except InputError as refusal:
        assert "a.txt, line" in str(refusal)
    else:
        assert ((boxes >= 0) & (boxes <= 1)).all() and (boxes[:, 2:] > boxes[:, :2]).all()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (USUAL, "neither a data.yaml"),
        (USUAL | {"data.yaml": "train: images/train\n"}, "`names`"),
        (USUAL | {"data.yaml": "train: elsewhere\n" + NAMES}, "elsewhere does not exist"),
        ({"data.yaml": NAMES, "images/train/a.png": PICTURE}, "no image has a label file"),
    ],
)
def test_a_broken_data_set_is_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        DataSet.open(written(tmp_path, files)).read("train")


def test_hit_uav_has_its_published_counts_and_usual_meanings(public_data):
    data_set = DataSet.open(public_data / "hit-uav")
    numbers = data_set.numbers({}, ["vehicle", "person"])
    labels = np.concatenate([image.relabelled(numbers)[0] for image in data_set.read("val")])
    assert [np.sum(labels == label) for label in (0, 1, IGNORED)] == [719 + 12, 1168, 7]


def disc():
    image = np.zeros((300, 400), np.uint8)
    cv2.ellipse(image, (200, 150), (22, 12), 0, 0, 360, 255, -1)
    box = np.array([[178 / 400, 138 / 300, 223 / 400, 163 / 300]])
    return Example(lambda region, alone: image[region], (400, 300), np.array([0]), box)


@given(st.integers(0, 10_000))
def test_boxes_follow_their_objects_through_every_augmentation(step):
    batch = Crops([[disc()]], [1], 4, seed=0).batch(step)
    for index, label, *box in batch.rows:
        image = batch.images[int(index)]
        if label == 0 and min(box) > 0 and max(box) < len(image):
            x0, y0, x1, y1 = np.round(box).astype(int)
            level = (int(image[(y0 + y1) // 2, (x0 + x1) // 2, 0]) + np.median(image)) / 2
            _, parts, stats, _ = cv2.connectedComponentsWithStats((image > level).astype(np.uint8))
            x, y, width, height, _ = stats[parts[(y0 + y1) // 2, (x0 + x1) // 2]]
            assert iou(box, (x, y, x + width, y + height)) > 0.8


def test_a_false_alarm_is_remembered_at_its_place_in_the_source():
    crops = Crops([[disc()]], [1], 16, seed=0)
    batch = crops.batch(0)
    whole = batch.rows[(batch.rows[:, 2:].min(1) > 0) & (batch.rows[:, 2:].max(1) < 128)]
    scores, places = np.zeros(16), np.zeros((16, 2))
    scores[whole[:, 0].astype(int)] = 0.9
    places[whole[:, 0].astype(int)] = (whole[:, 2:4] + whole[:, 4:]) / 2
    crops.remember(0, batch, scores, places)
    kept = crops.mistakes[crops.mistakes[:, 2] > 0]
    assert len(kept) == len(whole) > 0
    np.testing.assert_allclose(kept[:, 3:], [[200.5, 150.5]] * len(kept))


@pytest.mark.parametrize("memory_bytes", [0, 1 << 30])
def test_an_object_is_not_taught_in_a_band_that_cannot_see_it(tmp_path, monkeypatch, memory_bytes):
    monkeypatch.setattr(examples, "_MEMORY_BYTES", memory_bytes)
    chance = np.random.default_rng(0)
    dark = chance.normal(30, 8, (200, 200)).astype(np.uint8)
    thermal = chance.normal(28_000, 5, (200, 200)).astype(np.uint16)
    thermal[40:60, 80:120] += 500
    pictures = {"images/train/a.png": dark, "thermal/train/a.png": thermal}
    files = {name: cv2.imencode(".png", image)[1].tobytes() for name, image in pictures.items()}
    images = DataSet.open(written(tmp_path, FORMS["ultralytics"] | files)).read("train")
    visible, warm, fused, _ = examples.Examples(False, lambda: None).load(images, [0, 1])
    assert [each.labels.tolist() for each in (visible, warm, fused)] == [[IGNORED], [1], [1]]
    for alone in (False, True):
        window = fused.read((slice(20, 84), slice(70, 134)), alone)
        assert window[20:40, 10:50].mean() > window[45:].mean() + 50
