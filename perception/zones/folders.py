"""A folder of images with safe masks: one from `landbench export`, or a user's own."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
import PIL.Image
from pydantic import BaseModel, Field

from ...core.arrays import Image
from ...core.calibration import read_camera
from ...core.camera import Band
from ...core.dataset import Split, decode_depth_m, decode_normals, read_meta
from ...core.errors import InputError
from ...core.image_files import IMAGE_SUFFIXES, as_thermal, read_image
from ...core.settings import Triple
from .views import Example

_ASSUMED_FOCAL_WIDTHS = 0.5 / math.tan(math.radians(70) / 2)
_DARK_LUX = 0.5  # below this a visible frame is noise, and only the thermal one is used
_LAYERS = ("images", "thermal", "masks", "safe", "objects", "depth", "normals", "meta")


class _Light(BaseModel):
    light_lux: float = math.inf


class _Meta(BaseModel):
    condition: str = ""
    weather: _Light = _Light()
    height_m: Annotated[float, Field(allow_inf_nan=False)] | None = None
    down: Triple | None = None


class Folder:
    """Each layer is `LAYER/SPLIT/NAME.*`, or `LAYER/NAME.*` where there are no splits."""

    def __init__(self, root: Path, split: Split) -> None:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder")
        self.root = root
        has_splits = any((root / layer / split).is_dir() for layer in _LAYERS)
        self._files = {
            layer: _by_name(root / layer / (split if has_splits else ""), layer == "meta")
            for layer in _LAYERS
        }
        self._masks = self._files["masks"] | self._files["safe"]
        self.names = sorted(self._files["images"] | self._files["thermal"])
        if not self.names:
            raise InputError(f"{root}: no images in images/ or images/{split}/")
        if stray := sorted(self._masks.keys() - set(self.names)):
            raise InputError(f"{self._masks[stray[0]]}: no image has this mask's name")
        self.unmasked = [name for name in self.names if name not in self._masks]
        self.has_depth = bool(self._files["depth"])
        calibration = root / "calibration.yaml"
        self.camera = read_camera(calibration) if calibration.exists() else None

    def read(self, name: str) -> Example:
        paths = {layer: files[name] for layer, files in self._files.items() if name in files}
        meta = read_meta(paths.pop("meta"), _Meta) if "meta" in paths else _Meta()
        layers = {layer: read_image(path) for layer, path in paths.items()}
        height, width = next(iter(layers.values())).shape[:2]
        for layer, picture in layers.items():
            rows, columns = picture.shape[:2]
            if abs(rows - columns * height / width) > max(2, rows / 50):
                raise InputError(
                    f"{paths[layer]}: {columns}x{rows} has not its image's shape, {width}x{height}"
                )
        images: dict[Band, Image] = {}
        if "images" in layers and (meta.weather.light_lux >= _DARK_LUX or "thermal" not in layers):
            images["rgb"] = layers["images"]
        if "thermal" in layers:
            images["ir"] = as_thermal(layers["thermal"], paths["thermal"])
        mask = "safe" if "safe" in layers else "masks"
        return Example(
            images,
            self.camera.fx / self.camera.width if self.camera else _ASSUMED_FOCAL_WIDTHS,
            _safe(layers[mask], paths[mask]) if mask in layers else None,
            _grey(layers["objects"], paths["objects"]) > 0 if "objects" in layers else None,
            _depth_m(layers["depth"], paths["depth"]) if "depth" in layers else None,
            _normals(layers["normals"], paths["normals"]) if "normals" in layers else None,
            meta.condition,
            meta.height_m,
            None if meta.down is None else np.array(meta.down),
        )


def _by_name(folder: Path, is_json: bool) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        wanted = path.suffix.lower() in ((".json",) if is_json else IMAGE_SUFFIXES)
        if wanted and files.setdefault(path.stem, path) != path:
            raise InputError(f"{path}: {files[path.stem].name} beside it has the same name")
    return files


def _grey(picture: Image, path: Path) -> Image:
    if picture.ndim == 3 and (picture[..., 1:] != picture[..., :1]).any():
        raise InputError(f"{path}: in colour, where one grey channel is needed")
    return picture[..., 0] if picture.ndim == 3 else picture


def _safe(picture: Image, path: Path) -> Image:
    mask = _grey(picture, path)
    with PIL.Image.open(path) as saved:  # what is see-through was read as white, which is safe
        if saved.has_transparency_data and np.array(saved.convert("RGBA"))[..., 3].min() < 255:
            raise InputError(f"{path}: partly see-through; save a mask without transparency")
    if mask.dtype != np.uint8 or 0 < mask.max() < 64:
        # Guessing could turn the map inside out: VisLanding's own masks use 1 for unsafe.
        raise InputError(
            f"{path}: its largest value is {mask.max()}; a mask is 8-bit, with 255 for safe, "
            "0 for unsafe and 128 for unlabelled"
        )
    return np.repeat(np.array([0, np.nan, np.nan, 1], np.float32), 64)[mask]


def _depth_m(picture: Image, path: Path) -> Image:
    depth = _grey(picture, path)
    if depth.dtype == np.uint8:
        raise InputError(f"{path}: 8-bit; depth is 16-bit centimetres, or float metres")
    if depth.dtype == np.uint16:
        return decode_depth_m(depth)
    return np.nan_to_num(depth.astype(np.float32), posinf=0, neginf=0)


def _normals(picture: Image, path: Path) -> Image:
    if picture.dtype != np.uint8 or picture.ndim != 3:
        raise InputError(f"{path}: normals are 8-bit RGB")
    return decode_normals(picture)
