"""`train slz`: the large model's two stages, then the student that it helps to teach."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from ...core.errors import InputError
from ...core.files import write_whole
from .encoder import Encoder
from .fitting import Report
from .folders import Folder
from .large import Head, trained_head
from .models import LARGE_FILE, SHIPPED, STUDENT_FILE
from .pretrained import pretrained_weights
from .settings import TrainingSettings
from .student import Student
from .train_large import Features, fit_geometry, fit_safety, taught
from .train_student import as_onnx, fit_student
from .views import SAFE, View, views_of

MOST_IMAGES = 20_000  # about 15 GB of views, with both bands
_MOST_CUTS_OF_A_PHOTOGRAPH, _MOST_CUTS_OF_A_FOLDER = 40, 4000


def train(
    roots: Sequence[Path], settings: TrainingSettings, out: Path, report: Report = print
) -> None:
    """Write both models into `out`. Every input is read and checked before the first step."""
    folders = [Folder(root, "train") for root in roots]
    _check(folders, out)
    rng = np.random.default_rng(settings.seed)
    torch.manual_seed(settings.seed)
    groups = read_views(folders, rng, report)
    try:
        student = Student(pretrained_weights(settings.backbone))
    except KeyError as error:
        raise InputError(f"{settings.backbone}: not timm's MobileNetV3-large") from error
    encoder = Encoder(settings.encoder)
    head = Head(encoder.channels) if settings.fresh else trained_head(SHIPPED / LARGE_FILE, encoder)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from error

    features = Features(encoder)
    cached = sample_groups(groups, settings.cached_views, rng)
    fit_geometry(head, features, cached, settings.geometry_steps, rng, report)
    fit_safety(head, features, cached, settings.safety_steps, rng, report)
    _write(out / LARGE_FILE, as_safetensors(head), report)

    report("the large model fills in missing labels")
    groups = [[taught(view, head, features) for view in group] for group in groups]
    del features
    fit_student(student, groups, settings.student_steps, rng, report)
    _write(out / STUDENT_FILE, as_onnx(student), report)


def _check(folders: Sequence[Folder], out: Path) -> None:
    for name in (LARGE_FILE, STUDENT_FILE):
        if (out / name).exists():
            raise InputError(f"{out / name} exists already; choose another --out")
    count = sum(len(folder.names) for folder in folders)
    if count > MOST_IMAGES:
        raise InputError(f"{count} images, and training holds at most {MOST_IMAGES} in memory")
    if all(len(folder.unmasked) == len(folder.names) for folder in folders):
        raise InputError(f"{folders[0].root}: no image has a mask of its name in masks/ or safe/")


def read_views(
    folders: Sequence[Folder], rng: np.random.Generator, report: Report
) -> list[list[View]]:
    """One group for each folder and band."""
    groups = []
    for folder in folders:
        cuts = min(_MOST_CUTS_OF_A_PHOTOGRAPH, _MOST_CUTS_OF_A_FOLDER // len(folder.names))
        views = [view for name in folder.names for view in views_of(folder.read(name), cuts, rng)]
        groups += [[view for view in views if view.band == band] for band in ("rgb", "ir")]
        report(
            f"{folder.root}: {len(folder.names)} images, {len(folder.unmasked)} without a mask; "
            f"{len(groups[-2])} visible and {len(groups[-1])} thermal views"
        )
        if folder.has_depth and folder.camera is None:
            report(f"{folder.root}: no calibration.yaml, so depth assumes a 70 degree lens")
    groups = [group for group in groups if group]
    if not any(view.knows(SAFE) for view in chain(*groups)):
        raise InputError(f"{folders[0].root}: no mask has a safe (255) or an unsafe (0) pixel")
    if all(group[0].band == "rgb" for group in groups):
        report("no thermal images: this student will be of no use at night")
    return groups


def sample_groups(
    groups: Sequence[Sequence[View]], count: int, rng: np.random.Generator
) -> list[list[View]]:
    """At most `count` views, as evenly from the groups as their sizes allow."""
    shuffled = [[group[i] for i in rng.permutation(len(group))] for group in groups]
    in_turn = list(filter(None, chain(*zip_longest(*shuffled))))
    labelled = (view for view in in_turn if view.knows(SAFE))
    chosen = {*islice(labelled, 1), *in_turn[: count - 1]}
    return [kept for group in shuffled if (kept := [view for view in group if view in chosen])]


def as_safetensors(head: Head) -> bytes:
    return safetensors.torch.save(
        {name: weights.half().contiguous() for name, weights in head.state_dict().items()}
    )


def _write(path: Path, content: bytes, report: Report) -> None:
    write_whole(path, content)
    report(f"wrote {path}")
