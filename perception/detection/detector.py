"""Any YOLO-style ONNX file as a detector, on one thread of ONNX Runtime."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import yaml

from ...core.arrays import Image
from ...core.errors import InputError, PluginError
from ...core.percepts import LABELS, Detection, Label
from ..onnx_session import open_session
from .classes import meaning_of
from .layouts import Found, Output, recognise
from .settings import DetectorSettings, ImageBand, Layout

SHIPPED_WEIGHTS = Path(__file__).parents[1] / "weights" / "detector.onnx"
PADDING_GREY = 114
# Larger images are shrunk to this, in training too.
LONGEST_SIDE_PX = 1920
# landbench's networks learn from small crops, so they size only small objects well. Larger ones
# are found by searching the image again, smaller each time, until it is no larger than a crop.
_PYRAMID_FACTOR = 3
_LARGEST_OBJECT_PX = 140
_LEAST_COARSE_OBJECT_PX = 36
_LARGEST_CROP_PX = 256
# A tracking window blown up to a fixed input would show objects far larger than a frame does.
_MOST_ENLARGEMENT = 2.0
_SAME_OBJECT_IOU = 0.5
_MOST_CANDIDATES = 10_000
_MOST_DETECTIONS = 1000
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class OnnxModel:
    """The file's own classes, found in an 8-bit image of any size."""

    def __init__(self, path: Path, layout: Layout = "auto") -> None:
        self.path = path
        try:
            self._session = open_session(path)
            self._read_input()
            self._read_metadata()
            size = self._fixed_size or (320, 320)
            output = self._run(np.full(size[::-1], PADDING_GREY, np.uint8))
            self._reader = recognise(output, size, len(self.names) or None, layout)
        except Exception as error:  # ONNX Runtime's errors share no other base.
            cause = " ".join(str(error).split())
            raise InputError(f"{path} cannot be used as a detector: {cause}") from error
        self.classes = self._reader.classes

    def _read_input(self) -> None:
        given, *others = self._session.get_inputs()
        shape = [side if isinstance(side, int) and side > 0 else None for side in given.shape]
        if (
            others
            or given.type not in _INPUT_TYPES
            or len(shape) != 4
            or shape[0] not in (None, 1)
            or not {shape[1], shape[3]} & {1, 3}
        ):
            takes = ", ".join(f"{each.type} {each.shape}" for each in (given, *others))
            raise InputError(f"it takes {takes}, not one float image with 1 or 3 channels")
        self._input, self._type = given.name, _INPUT_TYPES[given.type]
        self._channels_last = shape[1] not in (1, 3)
        height, width, self._channels = shape[1:] if self._channels_last else (*shape[2:], shape[1])
        self._fixed_size = (width, height) if width and height else None
        self._outputs = [self._session.get_outputs()[0].name]

    def _read_metadata(self) -> None:
        """The keys that YOLOv5 and Ultralytics write, whose values are also valid YAML."""
        metadata = self._session.get_modelmeta().custom_metadata_map
        if metadata.get("task", "detect") != "detect":
            raise InputError(f"it was exported for the task {metadata['task']}, not detect")
        names = yaml.safe_load(metadata.get("names", "[]"))
        names = [names[key] for key in sorted(names, key=int)] if isinstance(names, dict) else names
        self.names: list[str] = [str(name) for name in names]
        self.band: ImageBand = "fused" if metadata.get("band") == "fused" else "rgb"
        self._stride = max(int(metadata.get("stride", 32)), 32)
        self._trained_side = int(np.max(yaml.safe_load(metadata.get("imgsz", "640"))))
        self._crop_trained = metadata.get("trained_on") == "crops"

    def find(self, image: Image, min_score: float, groups: Sequence[int]) -> Found:
        """Objects, best first. Class c is reported as `groups[c]`, or dropped where that is -1."""
        if image.dtype != np.uint8 or image.shape[2:] not in ((), (1,), (3,)) or not image.size:
            raise ValueError(f"a detector takes 8-bit grey or RGB, not {image.dtype} {image.shape}")
        height, width = image.shape[:2]
        side = max(height, width)
        if self._fixed_size:
            fitting = min(self._fixed_size[0] / width, self._fixed_size[1] / height)
            found = self._search(image, min(fitting, _MOST_ENLARGEMENT), min_score)
        elif self._crop_trained:
            found = self._search_pyramid(image, min_score)
        else:
            found = self._search(image, min(1.0, self._trained_side / side), min_score)
        return _distinct(found, groups, width, height)

    def _search_pyramid(self, image: Image, min_score: float) -> Found:
        side = max(image.shape)
        scale = min(1.0, LONGEST_SIDE_PX / side)
        found = self._search(image, scale, min_score)
        while side * scale > _LARGEST_CROP_PX:
            fine = found.where(found.sides * scale < _LARGEST_OBJECT_PX)
            scale /= _PYRAMID_FACTOR
            coarse = self._search(image, scale, min_score)
            found = _joined(fine, coarse.where(coarse.sides * scale > _LEAST_COARSE_OBJECT_PX))
        return found

    def _search(self, image: Image, scale: float, min_score: float) -> Found:
        original = image.shape[1::-1]
        width, height = (max(1, round(side * scale)) for side in original)
        if scale != 1:
            image = _resized(image, width, height)
        if self._fixed_size:
            size = self._fixed_size
            left, top = (size[0] - width) // 2, (size[1] - height) // 2
        else:
            size, left, top = (width + -width % self._stride, height + -height % self._stride), 0, 0
        if size != (width, height):
            borders = top, size[1] - height - top, left, size[0] - width - left
            image = cv2.copyMakeBorder(
                image, *borders, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3
            )
        output = self._run(image)
        if np.isnan(output.max(initial=0)):
            raise PluginError(f"the detector {self.path} returned NaN")
        found = self._reader.read(output, size, min_score)
        if scale == 1 and left == top == 0:
            return found
        stretch = (original[0] / width, original[1] / height)
        return found._replace(boxes=(found.boxes - (left, top) * 2) * (stretch * 2))

    def _run(self, image: Image) -> Output:
        if image.shape[2:] == (3,) and self._channels == 1:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        elif image.shape[2:] != (3,) and self._channels == 3:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        image = image.reshape(1, *image.shape[:2], -1)
        tensor = (image if self._channels_last else image.transpose(0, 3, 1, 2)).astype(
            self._type, "C"
        )
        tensor *= 1 / 255
        return cast(Output, self._session.run(self._outputs, {self._input: tensor})[0])


def _resized(image: Image, width: int, height: int) -> Image:
    """Halving averages four pixels, so nothing aliases, and it is far quicker than INTER_AREA."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half = image.shape[1] // 2, image.shape[0] // 2
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def _joined(fine: Found, coarse: Found) -> Found:
    """Both, less the parts of a large object that pass for small ones of its class."""
    centres = (fine.boxes[:, None, :2] + fine.boxes[:, None, 2:]) / 2
    inside = ((centres > coarse.boxes[:, :2]) & (centres < coarse.boxes[:, 2:])).all(2)
    weaker = (fine.classes[:, None] == coarse.classes) & (fine.scores[:, None] < coarse.scores)
    small = 2 * fine.sides[:, None] < coarse.sides
    fine = fine.where(~(inside & weaker & small).any(1))
    return Found._make(map(np.concatenate, zip(fine, coarse, strict=True)))


def _distinct(found: Found, groups: Sequence[int], width: int, height: int) -> Found:
    """Clip to the image, regroup the classes, and keep the best of each object's boxes."""
    if not len(found.scores):
        return found
    boxes = np.minimum(np.maximum(found.boxes, 0), (width, height, width, height))
    sizes = boxes[:, 2:] - boxes[:, :2]
    classes = np.array([*groups, -1]).take(found.classes, mode="clip")
    order = np.argsort(-found.scores, kind="stable")
    order = order[((classes >= 0) & (sizes.min(1) > 0))[order]][:_MOST_CANDIDATES]
    rectangles = np.concatenate([boxes[:, :2], sizes], 1)[order]
    kept = cv2.dnn.NMSBoxesBatched(
        rectangles.tolist(),
        found.scores[order].tolist(),
        classes[order].tolist(),
        0,
        _SAME_OBJECT_IOU,
    )
    order = order[np.array(kept, np.intp)[:_MOST_DETECTIONS]]
    return Found(boxes[order], np.minimum(found.scores[order], 1), classes[order])


class OnnxDetector:
    """A model whose classes are mapped onto landbench's labels."""

    def __init__(self, settings: DetectorSettings) -> None:
        self._model = load_model(settings.weights, settings.layout)
        self.band: ImageBand = settings.band or self._model.band
        self._min_score = settings.min_score
        labels = labels_by_class(self._model, settings.classes)
        self._groups = [
            LABELS.index(labels[number]) if number in labels else -1
            for number in range(max(labels) + 1)
        ]

    def detect(self, image: Image) -> list[Detection]:
        found = self._model.find(image, self._min_score, self._groups)
        rows = zip(*(column.tolist() for column in found), strict=True)
        return [Detection(LABELS[label], score, tuple(box)) for box, score, label in rows]


def labels_by_class(model: OnnxModel, classes: dict[int | str, Label] | None) -> dict[int, Label]:
    known = ", ".join(model.names) or "not named in the file"
    if not classes:
        meanings = (meaning_of(name, {}) for name in model.names)
        labels = {number: meaning for number, meaning in enumerate(meanings) if meaning in LABELS}
        if not labels:
            raise InputError(
                f"{model.path}: its classes ({known}) are none of {', '.join(LABELS)}; "
                "set the detector's classes, such as {0: platform}"
            )
        return cast(dict[int, Label], labels)
    mapped: dict[int, Label] = {}
    for key, label in classes.items():
        if key in model.names:
            mapped[model.names.index(str(key))] = label
        elif str(key).isdecimal() and int(key) < (model.classes or 100_000):
            mapped[int(key)] = label
        else:
            raise InputError(f"classes: {model.path} has no class {key}; its classes are {known}")
    return mapped


def load_detector(settings: DetectorSettings) -> OnnxDetector:
    return OnnxDetector(settings)


def load_model(path: Path | None, layout: Layout = "auto") -> OnnxModel:
    """The file's model, or the shipped one. Loaded once a process, unless the file changes."""
    path = path.expanduser() if path else SHIPPED_WEIGHTS
    if not path.is_file():
        raise InputError(f"{path}: no such ONNX file")
    status = path.stat()
    return _loaded(path.resolve(), layout, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _loaded(path: Path, layout: Layout, _version: tuple[int, int]) -> OnnxModel:
    return OnnxModel(path, layout)
