"""Camera calibrations as OpenCV, ROS and Kalibr write them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from .arrays import Floats
from .calibration_files import load_document
from .camera import LOOKING_DOWN, Band, Camera, Rig
from .errors import InputError

Size = tuple[int, int]
Section = Mapping[str, Any]

# Keys are compared in lower case, without punctuation.
MATRIX_KEYS = ("cameramatrix", "intrinsics", "intrinsicmatrix", "intrinsic", "mtx", "k", "m")
DISTORTION_KEYS = (
    *("distortioncoefficients", "distortioncoeffs", "distortion"),
    *("distcoeffs", "distcoeff", "distcoefs", "dist", "d"),
)
SIZE_KEYS = ("resolution", "cameraresolution", "imagesize", "size")
SIDE_KEYS = (("imagewidth", "imageheight"), ("width", "height"))
MODEL_KEYS = ("cameramodel", "distortionmodel", "model")
STANDARD_MODELS = {"plumbbob", "radtan", "radialtangential", "rationalpolynomial", "rational"}
EQUIDISTANT_MODELS = {"equidistant", "equi", "fisheye"}
VISIBLE, THERMAL = "rgb|visible|vis|colou?r|eo", "thermal|lwir|infrared|ir|boson|lepton"
LONGEST_BASELINE_M = 2.0


@dataclass(frozen=True)
class Calibration:
    path: Path
    cameras: tuple[Camera, ...]
    """In the file's order, each 0 x 0 where it gives no size. The first looks down from zero."""
    bands: tuple[Band | None, ...]
    """What the file's names and topics say of each camera."""
    placed: bool
    """The file says where the second camera is, relative to the first."""
    thermal_to_visible: Floats | None
    """A homography between the bands' pixels."""
    direction_stated: bool
    """False when that homography's key does not say which way it maps."""

    def rig(self, rgb: Size | None, ir: Size | None, rescale: bool = False) -> Rig:
        """The cameras for images of these sizes; None for a band that the file does not cover.

        One band takes the first camera, unless another is named for it. A pair takes the visible
        camera first, unless names or sizes say otherwise.
        """
        order = list(range(len(self.cameras)))
        if not (rgb and ir):
            band: Band = "rgb" if rgb else "ir"
            order = [self.bands.index(band)] if band in self.bands else order[:1]
            rgb_index, ir_index = (order, []) if rgb else ([], order)
        elif self._thermal_first(rgb, ir):
            rgb_index, ir_index = order[1:2], order[:1]
        else:
            rgb_index, ir_index = order[:1], order[1:2]
        return Rig(
            *(
                self._for_size(self.cameras[index[0]], size, rescale) if index and size else None
                for index, size in ((rgb_index, rgb), (ir_index, ir))
            )
        )

    def _thermal_first(self, rgb: Size, ir: Size) -> bool:
        if "ir" in self.bands[:2] or "rgb" in self.bands[:2]:
            return self.bands[0] == "ir" or self.bands[1:2] == ("rgb",)
        return rgb != ir and [(c.width, c.height) for c in self.cameras[:2]] == [ir, rgb]

    def _for_size(self, camera: Camera, size: Size, rescale: bool) -> Camera:
        width, height = size
        if not camera.width:
            if max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) > 0.12:
                raise InputError(
                    f"{self.path}: its principal point ({camera.cx:.0f}, {camera.cy:.0f}) is far "
                    f"from the centre of a {width}x{height} image; add image_width and image_height"
                )
            return replace(camera, width=width, height=height)
        if size == (camera.width, camera.height):
            return camera
        x, y = width / camera.width, height / camera.height
        same_shape = abs(x / y - 1) < 0.005
        if not (rescale and same_shape):
            advice = "; if it was resized and not cropped, pass --rescale" if same_shape else ""
            raise InputError(
                f"{self.path}: calibrated at {camera.width}x{camera.height}, "
                f"but the image is {width}x{height}{advice}"
            )
        cx, cy = (camera.cx + 0.5) * x - 0.5, (camera.cy + 0.5) * y - 0.5
        return replace(
            camera, width=width, height=height, fx=camera.fx * x, fy=camera.fy * y, cx=cx, cy=cy
        )


def read_calibration(path: Path) -> Calibration:
    document = load_document(path)
    try:
        return _understand(path, _plain_keys(document))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def read_camera(path: Path) -> Camera:
    """A file's first camera, which must have a size."""
    cameras = read_calibration(path).cameras
    if not cameras:
        raise InputError(f"{path}: holds a homography but no camera")
    if not cameras[0].width:
        raise InputError(f"{path}: gives no image size; add image_width and image_height")
    return cameras[0]


def write_calibration(rig: Rig, path: Path) -> None:
    """In Kalibr's layout, visible first. `T_cam_imu` takes body axes to the camera's."""
    document = {}
    for index, (band, camera) in enumerate(rig.cameras.items()):
        from_body = np.eye(4)
        from_body[:3] = camera.rotation.T @ np.column_stack([np.eye(3), -camera.position_m])
        count = next(n for n in (4, 5, 8) if n >= len(camera.distortion))
        standard = "rational_polynomial" if count == 8 else "radtan"
        document[f"cam{index}"] = {
            "rostopic": f"/{band}/image_raw",
            "resolution": [camera.width, camera.height],
            "camera_model": "pinhole",
            "intrinsics": camera.lens[:4].tolist(),
            "distortion_model": "equidistant" if camera.equidistant else standard,
            "distortion_coeffs": camera.lens[4 : 4 + count].tolist(),
            "T_cam_imu": from_body.tolist(),
        }
    path.write_text(yaml.safe_dump(document, sort_keys=False, default_flow_style=None))


def _understand(path: Path, document: Section) -> Calibration:
    homography, direction_stated = _homography(document)
    sections = _camera_sections(document)
    if not sections and homography is None:
        raise ValueError(
            "no camera_matrix (OpenCV, ROS), intrinsics (Kalibr) or homography among its keys: "
            + (", ".join(document)[:120] or "none")
        )
    cameras = [_camera(section) for section in sections.values()]
    bands: tuple[Band | None, ...] = tuple(
        _band(name, section) for name, section in sections.items()
    )
    placing = _first_to_second(document, *list(sections.values())[:2]) if cameras[1:] else None
    if placing is not None:
        rotation = LOOKING_DOWN @ placing[:3, :3].T
        cameras[1] = replace(cameras[1], rotation=rotation, position_m=-rotation @ placing[:3, 3])
    placed = placing is not None
    return Calibration(path, tuple(cameras[:2]), bands[:2], placed, homography, direction_stated)


def _plain(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())


def _plain_keys(section: Section) -> Section:
    return {_plain(key): value for key, value in section.items()}


def _first_key(section: Section, keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if key in section), None)


def _numbers(section: Section, key: str, *counts: int) -> Floats:
    """A matrix, a list or a number, flattened, with one of `counts` values."""
    value = section[key]
    value = value.get("data", list(value.values())) if isinstance(value, dict) else value
    rows = value[:17] if isinstance(value, list) else [value]
    items = [item for row in rows for item in (row[:17] if isinstance(row, list) else [row])]
    if len(items) not in counts:
        raise ValueError(f"{key} must have {' or '.join(map(str, counts))} values")
    try:
        numbers = np.array([float(item) for item in items])
    except (TypeError, ValueError):
        raise ValueError(f"{key} holds something that is not a number") from None
    if not np.isfinite(numbers).all():
        raise ValueError(f"{key} holds a value that is not finite")
    return numbers


def _camera_sections(document: Section) -> dict[str, Section]:
    """Each camera's own keys: the whole file, its sections (cam0), or marked keys (K1, ir_dist)."""
    if _first_key(document, MATRIX_KEYS):
        return {"": document}
    nested = {name: _plain_keys(part) for name, part in document.items() if isinstance(part, dict)}
    sections = {name: part for name, part in nested.items() if _first_key(part, MATRIX_KEYS)}
    if sections:
        numbered = all(re.fullmatch(r"cam\d", name) for name in sections)
        return dict(sorted(sections.items())) if numbered else sections
    for mark in ("1", "2", "left", "right", "rgb", "visible", "color", "ir", "thermal"):
        own = {
            key.removeprefix(mark).removesuffix(mark): value
            for key, value in document.items()
            if key.startswith(mark) or key.endswith(mark)
        }
        if (key := _first_key(own, MATRIX_KEYS)) and isinstance(own[key], dict | list):
            sections[mark] = {**document, **own}
    return sections


def _band(name: str, section: Section) -> Band | None:
    label = f"{name} {section.get('rostopic', '')} {section.get('cameraname', '')}".lower()
    words = re.findall(r"[a-z]+", label)
    thermal, visible = (
        any(re.fullmatch(f"(?:cam|camera)?(?:{names})(?:cam|camera)?", word) for word in words)
        for names in (THERMAL, VISIBLE)
    )
    return None if thermal == visible else "ir" if thermal else "rgb"


def _camera(section: Section) -> Camera:
    distortion, equidistant = _distortion(section)
    key = _first_key(section, MATRIX_KEYS) or ""
    values = _numbers(section, key, 4, 9)
    if len(values) == 9:
        if values[[3, 6, 7, 8]].tolist() != [0, 0, 0, 1]:
            raise ValueError(f"{key} must end in the row 0 0 1 (MATLAB's needs transposing)")
        if abs(values[1]) > 1e-3 * abs(values[0]):
            raise ValueError(f"{key} has a skew of {values[1]:g}, which is not supported")
        values = values[[0, 4, 2, 5]]
    fx, fy, cx, cy = values.tolist()
    if min(fx, fy) < 10:
        raise ValueError(f"{key} has a focal length of {min(fx, fy):g}; it must be in pixels")
    width, height = _size(section)
    if width and not (0 < cx < width and 0 < cy < height):
        raise ValueError(f"its principal point ({cx:g}, {cy:g}) is outside {width}x{height}")
    return Camera(width, height, fx, fy, cx, cy, distortion, equidistant)


def _size(section: Section) -> Size:
    if sides := next((keys for keys in SIDE_KEYS if all(key in section for key in keys)), None):
        size = np.concatenate([_numbers(section, key, 1) for key in sides])
    elif key := _first_key(section, SIZE_KEYS):
        size = _numbers(section, key, 2)
    else:
        return 0, 0
    if size.min() < 1 or (size % 1).any():
        raise ValueError(f"{size[0]:g}x{size[1]:g} is not an image size")
    return int(size[0]), int(size[1])


def _distortion(section: Section) -> tuple[tuple[float, ...], bool]:
    """The coefficients, and whether they are the equidistant model's."""
    models = {_plain(section[key]) for key in MODEL_KEYS if key in section} - {"pinhole", ""}
    if flag := _first_key(section, ("fisheyemodel", "fisheye", "isfisheye")):
        models.add("fisheye" if _plain(section[flag]) in ("1", "true") else "radtan")
    if unknown := models - STANDARD_MODELS - EQUIDISTANT_MODELS - {"none"}:
        raise ValueError(
            f"the lens model {min(unknown)!r} is not supported; "
            "pinhole, radtan, rational and equidistant are"
        )
    key = _first_key(section, DISTORTION_KEYS)
    if key is None:
        others = [name for name in section if re.search("dist|coef", name)]
        if models - {"none"} or set(others) - {"distortionmodel"}:
            raise ValueError("no distortion coefficients found; name them distortion_coefficients")
        return (), False
    if models & EQUIDISTANT_MODELS:
        return tuple(_numbers(section, key, 4).tolist()), True
    values = _numbers(section, key, 0, 4, 5, 8, 12, 14)
    if values[8:].any():
        raise ValueError(f"{key} has thin-prism or tilt terms, which are not supported")
    if len(values) == 4 and not models and abs(values[2:]).max() > 0.003:
        raise ValueError(
            f"the four values of {key} could be a fisheye's; "
            "add `distortion_model: equidistant` or `distortion_model: radtan`"
        )
    return tuple(values[:8].tolist()), False


def _first_to_second(document: Section, first: Section, second: Section) -> Floats | None:
    """The 4 x 4 transform from the first camera's axes to the second's."""
    if "tcncnm1" in second:
        transform = _numbers(second, "tcncnm1", 16).reshape(4, 4)
    elif "tcamimu" in first and "tcamimu" in second:
        to_first, to_second = (_numbers(c, "tcamimu", 16).reshape(4, 4) for c in (first, second))
        transform = to_second @ np.linalg.inv(to_first)
    elif "timucam" in first and "timucam" in second:
        of_first, of_second = (_numbers(c, "timucam", 16).reshape(4, 4) for c in (first, second))
        transform = np.linalg.inv(of_second) @ of_first
    elif "r" in document and "t" in document:  # as cv2.stereoCalibrate returns them
        transform = np.eye(4)
        transform[:3, :3] = _numbers(document, "r", 9).reshape(3, 3)
        transform[:3, 3] = _numbers(document, "t", 3)
    else:
        return None
    rotation = transform[:3, :3]
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-2) or np.linalg.det(rotation) < 0:
        raise ValueError("the transform between its cameras does not hold a rotation")
    if (baseline := np.linalg.norm(transform[:3, 3])) > LONGEST_BASELINE_M:
        raise ValueError(f"its cameras are {baseline:.3g} apart; give the translation in metres")
    return transform


def _homography(document: Section) -> tuple[Floats | None, bool]:
    """Thermal to visible pixels, and whether the key says so."""
    name = "(?:h|homography)?(?:matrix)?"
    for key in document:
        forward, backward = (
            re.fullmatch(f"{name}(?:{source})(?:to|2)(?:{target}){name}", key)
            for source, target in ((THERMAL, VISIBLE), (VISIBLE, THERMAL))
        )
        if not (forward or backward or (re.fullmatch(name, key) and _is_matrix(document[key]))):
            continue
        matrix = _numbers(document, key, 9).reshape(3, 3)
        if abs(np.linalg.det(matrix)) < 1e-12 * abs(matrix[2, 2]) ** 3 or not matrix[2, 2]:
            raise ValueError(f"{key} is not a homography: it cannot be inverted")
        if key == "matrix" and matrix[0, 0] > 50 * abs(matrix[2, 2]):
            raise ValueError("a bare camera matrix has no distortion or size; save all three")
        return np.linalg.inv(matrix).astype(float) if backward else matrix, bool(
            forward or backward
        )
    return None, False


def _is_matrix(value: Any) -> bool:
    return isinstance(value, dict | list)
