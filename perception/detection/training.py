"""Fit the detector. The same settings and folder resume an interrupted run where it stopped."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ...core.errors import InputError
from ...core.files import write_whole
from ...core.percepts import LABELS
from .classes import BACKGROUND, IGNORE
from .crops import Crops
from .detector import SHIPPED_WEIGHTS
from .examples import Examples
from .export import to_onnx
from .loss import Targets, detection_loss, worst_false_alarms
from .network import Network
from .optimiser import Optimiser
from .settings import TrainingSettings
from .yolo import DataSet, LabelledImage, check_renamed

ONNX, WEIGHTS = "detector.onnx", "detector.safetensors"
SHIPPED = SHIPPED_WEIGHTS.with_name(WEIGHTS)
_RECORD, _CHECKPOINT, _LOCK = "training.json", "checkpoint.safetensors", ".lock"
_CHECKPOINT_PERIOD_S = 20.0
_WARM_UP_STEPS = 100
_DECAYING_SHARE = 0.7

Progress = Callable[[str, int, int, float | None], None]
"""Told the stage, how much of it is done, its total, and the latest loss."""


def choose_device(name: str | None = None) -> torch.device:
    """The one named, or else a GPU when there is one."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name and not present[name]:
        raise InputError(f"--device: torch finds no {name} device here")
    return torch.device(name or next(filter(present.get, present)))


def train(
    settings: TrainingSettings,
    out: Path,
    device: torch.device,
    progress: Progress = lambda *_: None,
) -> Path:
    """Write `detector.onnx` to fly, which is returned, and `detector.safetensors` to train on."""
    sets = [DataSet.open(path) for path in settings.data]
    check_renamed(settings.classes, sets)
    splits = [each.read("train") for each in sets]
    labelled = [
        each.meanings(settings.classes)[number]
        for each, images in zip(sets, splits, strict=True)
        for number in sorted({number for image in images for number in image.classes.tolist()})
    ]
    names = [n for n in dict.fromkeys([*LABELS, *labelled]) if n not in (BACKGROUND, IGNORE)]
    numbers = [each.numbers(settings.classes, names) for each in sets]
    if not set(labelled) & set(names):
        raise InputError(f"{settings.data[0]}: the training labels hold no object to learn")

    torch.manual_seed(settings.seed)
    network = Network(settings.architecture, len(names))
    if settings.start_from:
        _start_from(settings.start_from, network, names, settings)
    record = settings.model_dump(mode="json") | {
        "data": [_fingerprint(images) for images in splits],
        "start_from": settings.start_from and _digest(settings.start_from.read_bytes()),
        "classes": numbers,
        "names": names,
    }
    _check_folder(out, record)
    if (out / ONNX).exists():
        return out / ONNX

    total = sum(map(len, splits))
    loaded = iter(range(1, total + 1))
    examples = Examples(
        settings.architecture.colour, lambda: progress("reading", next(loaded), total, None)
    )
    crops = Crops(
        [examples.load(images, new) for images, new in zip(splits, numbers, strict=True)],
        settings.shares or list(map(len, splits)),
        settings.batch,
        settings.seed,
    )
    with _held(out):
        _check_folder(out, record)
        write_whole(out / _RECORD, json.dumps(record, indent=1).encode())
        _fit(network, crops, settings, out / _CHECKPOINT, device, progress)
        about = {
            "names": json.dumps(names),
            "architecture": settings.architecture.model_dump_json(),
        }
        write_whole(out / WEIGHTS, _packed(network.state_dict(), about))
        write_whole(out / ONNX, to_onnx(network, names, settings.architecture.colour))
        (out / _CHECKPOINT).unlink(missing_ok=True)
    return out / ONNX


def _fit(
    network: Network,
    crops: Crops,
    settings: TrainingSettings,
    checkpoint: Path,
    device: torch.device,
    progress: Progress,
) -> None:
    network.to(device, memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]
    optimiser = Optimiser(network)
    state = network.state_dict() | {"mistakes": torch.from_numpy(crops.mistakes)}
    state |= {f"optimiser.{number}": tensor for number, tensor in enumerate(optimiser.state())}
    first = 0
    if checkpoint.exists():
        stored, about = _unpacked(checkpoint)
        for name, tensor in state.items():
            tensor.copy_(stored[name])
        first = int(about["steps"])

    precision = torch.bfloat16 if _has_bfloat16(device) else torch.float32
    class_weights = torch.from_numpy(crops.class_weights(network.classes)).float().to(device)
    saved_s = time.monotonic()
    for step in range(first, settings.steps):
        torch.manual_seed(settings.seed + step)
        batch = crops.batch(step)
        images = torch.from_numpy(batch.images).to(device).permute(0, 3, 1, 2) / 255
        rows = torch.from_numpy(batch.rows).float().to(device)
        targets = Targets(rows[:, 0].long(), rows[:, 1].long(), rows[:, 2:])
        with torch.autocast(device.type, torch.bfloat16, enabled=precision == torch.bfloat16):
            maps = network(images)
        loss = detection_loss(maps, network.strides, targets, class_weights)
        if not loss.isfinite():
            raise InputError(f"training diverged at step {step}: lower --learning-rate")
        network.zero_grad()
        loss.backward()
        optimiser.step(settings.learning_rate * _rate_share(step, settings.steps), precision)
        scores, places = worst_false_alarms(maps, network.strides, targets)
        crops.remember(step, batch, scores.numpy(), places.numpy())
        if time.monotonic() - saved_s >= _CHECKPOINT_PERIOD_S:
            write_whole(checkpoint, _packed(state, {"steps": str(step + 1)}))
            saved_s = time.monotonic()
        progress("training", step + 1, settings.steps, loss.item())


def _rate_share(step: int, steps: int) -> float:
    warm_up = min(_WARM_UP_STEPS, steps / 10)
    return min((step + 1) / warm_up, 1, (steps - step) / (_DECAYING_SHARE * steps))


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _start_from(
    path: Path, network: Network, names: Sequence[str], settings: TrainingSettings
) -> None:
    """Take an earlier run's weights. Classes that it did not have start afresh."""
    stored, about = _unpacked(path)
    wanted = settings.architecture.model_dump_json()
    if about.get("architecture") != wanted:
        found = about.get("architecture", "something else")
        raise InputError(f"{path} holds the weights of {found}, not of the detector {wanted}")
    old_names = json.loads(about["names"])
    shared = [name for name in names if name in old_names]
    new, old = ([0, 1, 2, 3, *(4 + row.index(n) for n in shared)] for row in (names, old_names))
    for name, tensor in network.state_dict().items():
        if name.startswith("heads."):
            tensor[new] = stored[name][old]
        else:
            tensor.copy_(stored[name])


def _check_folder(out: Path, record: dict[str, Any]) -> None:
    if (out / _RECORD).is_file():
        try:
            earlier = json.loads((out / _RECORD).read_bytes())
        except ValueError as error:
            raise InputError(f"{out / _RECORD} is damaged: choose another --out") from error
        if changed := [key for key in record if earlier.get(key) != record[key]]:
            raise InputError(
                f"{out} holds a run with other {', '.join(changed)}: choose another --out"
            )
    elif out.is_file() or any(not path.name.startswith(".") for path in out.glob("*")):
        raise InputError(f"{out} is not empty and holds no training run: choose another --out")


@contextmanager
def _held(out: Path) -> Iterator[None]:
    lock = FileLock(out / _LOCK, timeout=0)
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"{out} is in use by another training run") from error
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _fingerprint(images: Sequence[LabelledImage]) -> str:
    """Of the labels and the images' names and sizes, so a data set may move between machines."""
    return _digest(
        b"".join(
            f"{image.path.name} {image.path.stat().st_size}".encode(errors="replace")
            + image.classes.tobytes()
            + image.boxes.tobytes()
            for image in images
        )
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _packed(tensors: dict[str, Tensor], about: dict[str, str]) -> bytes:
    return save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, about)


def _unpacked(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} cannot be read as safetensors: {error}") from error
