"""The two networks behind one call. Only the large one needs torch."""

from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ...core.arrays import Image
from ...core.errors import InputError
from ..onnx_session import open_session
from .settings import ZoneSettings

SHIPPED = Path(__file__).parents[1] / "weights"
STUDENT_FILE = "slz_student.onnx"
LARGE_FILE = "slz_large.safetensors"
OUTPUT_NAMES = ["safety", "log_depth", "normals"]


class Hazards(NamedTuple):
    """What the student adds when the scale is known, as logits."""

    objects: Image
    """Above 0 where something stands."""
    firm: Image
    """Below 0 on roads, water and slopes."""
    correction: Image
    """Added to the clearance, for what leans over the ground or stands outside the view."""


class Maps(NamedTuple):
    """A network's answer, at a quarter of its picture's size."""

    safety: Image
    """Logits: above 0 is safe."""
    log_depth: Image
    """In the canonical camera."""
    normals: Image
    """Rows x columns x 3, unit vectors in camera axes, towards the camera."""
    hazards: Hazards | None = None


class Model(Protocol):
    multiple: int
    """A picture's sides are a multiple of this."""

    def __call__(self, picture: Image) -> list[Maps]:
        """The answer after each iteration; the student has one."""
        ...


class StudentModel:
    multiple = 32

    def __init__(self, path: Path) -> None:
        try:
            self._session = open_session(path)
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise InputError(f"{path}: not a readable ONNX model ({error})") from error
        if [output.name for output in self._session.get_outputs()] != OUTPUT_NAMES:
            raise InputError(f"{path}: not a student from `landbench train slz`")

    def __call__(self, picture: Image) -> list[Maps]:
        batch = np.ascontiguousarray(picture.transpose(2, 0, 1)[None], np.float32)
        return [as_maps(*map(np.asarray, self._session.run(None, {"picture": batch})))]


def as_maps(safety: Image, log_depth: Image, normals: Image) -> Maps:
    """From a batch of one, channels first."""
    unit = normals[0] / np.sqrt(np.square(normals[0]).sum(0) + 1e-12)
    hazards = Hazards(*safety[0, 1:]) if safety.shape[1] > 1 else None
    return Maps(safety[0, 0], log_depth[0, 0], unit.transpose(1, 2, 0), hazards)


def load_model(settings: ZoneSettings) -> Model:
    """Kept for the life of the process, or until its file changes."""
    name = STUDENT_FILE if settings.model == "student" else LARGE_FILE
    path = settings.weights or SHIPPED / name
    if not path.is_file():
        raise InputError(f"{path}: no such file of safe-zone weights")
    return _load(
        settings.model, path, settings.encoder, settings.iterations, path.stat().st_mtime_ns
    )


@cache
def _load(model: str, path: Path, encoder: str, iterations: int, _changed_ns: int) -> Model:
    if model == "student":
        return StudentModel(path)
    try:
        from .large import LargeModel
    except ModuleNotFoundError as error:
        raise InputError(
            f"the large safe-zone model needs {error.name}: pip install 'landbench[train]'"
        ) from error
    return LargeModel(path, encoder, iterations)
