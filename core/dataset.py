"""The format of labelled data sets. It extends YOLO's, so YOLO tools read it unchanged.

`data.yaml` and `calibration.yaml` lie at the top. Each layer is `LAYER/SPLIT/NAME.*`, and every
picture spans the same view. docs/datasets.md gives each layer's encoding.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import cv2
import numpy as np
import yaml
from pydantic import BaseModel, ValidationError

from .arrays import Image, Mask
from .calibration import write_calibration
from .camera import Camera, Rig
from .errors import InputError
from .files import appearing_whole
from .percepts import LABELS, Box, Label

Split = Literal["train", "val"]
Meta = TypeVar("Meta", bound=BaseModel)
DEPTH_UNIT_M = 0.01
_QUICK = {
    ".jpg": [cv2.IMWRITE_JPEG_QUALITY, 95],
    ".png": [],  # OpenCV's default is its fastest setting
}


@dataclass(frozen=True)
class Sample:
    image: Image
    thermal: Image | None
    """uint16 centikelvin, on `image`'s pixels."""
    boxes: Sequence[tuple[Label, Box]]
    depth_m: Image
    """Along the optical axis; not finite for sky. This and the layers below may be coarser."""
    normals: Image
    """Unit vectors in camera axes."""
    safe: Mask
    objects: Mask
    """Where something other than ground shows."""
    meta: dict[str, Any]


def layer_path(root: Path, layer: str, split: str, name: str, suffix: str = ".png") -> Path:
    return root / layer / split / f"{name}{suffix}"


def write_description(root: Path, camera: Camera, splits: Sequence[Split]) -> None:
    folders = {split: f"images/{split}" for split in splits}
    description = folders | {"names": dict(enumerate(LABELS))}
    _put(root / "data.yaml", yaml.safe_dump(description, sort_keys=False).encode())
    write_calibration(Rig(camera, None), root / "calibration.yaml")


def write_sample(root: Path, split: Split, name: str, sample: Sample, image_suffix: str) -> None:
    """The image comes last, so a sample whose image exists is whole."""
    height, width = sample.image.shape[:2]
    depth = np.nan_to_num(sample.depth_m / DEPTH_UNIT_M, nan=0, posinf=0)
    layers = {
        "thermal": sample.thermal,
        "depth": np.rint(depth * (depth < 65535)).astype(np.uint16),
        "normals": np.rint(127.5 * (np.nan_to_num(sample.normals) + 1)).astype(np.uint8),
        "safe": sample.safe * np.uint8(255),
        "objects": sample.objects * np.uint8(255),
    }
    for layer, picture in layers.items():
        if picture is not None:
            _put_picture(layer_path(root, layer, split, name), picture)
    lines = (
        f"{LABELS.index(label)} {(x0 + x1) / 2 / width:.6f} {(y0 + y1) / 2 / height:.6f} "
        f"{(x1 - x0) / width:.6f} {(y1 - y0) / height:.6f}\n"
        for label, (x0, y0, x1, y1) in sample.boxes
    )
    _put(layer_path(root, "labels", split, name, ".txt"), "".join(lines).encode())
    _put(layer_path(root, "meta", split, name, ".json"), json.dumps(sample.meta).encode())
    _put_picture(layer_path(root, "images", split, name, image_suffix), sample.image)


def read_meta(path: Path, wanted: type[Meta]) -> Meta:
    """The part of a frame's `meta` file that `wanted` describes."""
    try:
        return wanted.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])) or "the top level"
        raise InputError(f"{path}: {key}: {first['msg']}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}") from error


def decode_depth_m(stored: Image) -> Image:
    """0 where it is unknown."""
    return stored.astype(np.float32) * DEPTH_UNIT_M


def decode_normals(stored_rgb: Image) -> Image:
    return stored_rgb.astype(np.float32) / 127.5 - 1


def _put_picture(path: Path, picture: Image) -> None:
    if picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    _put(path, cv2.imencode(path.suffix, picture, _QUICK[path.suffix])[1].tobytes())


def _put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with appearing_whole(path) as staged:
        staged.write_bytes(content)
