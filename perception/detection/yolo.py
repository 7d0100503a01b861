"""YOLO-format data sets, as Ultralytics, Roboflow, CVAT, Darknet and landbench write them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.files import read_text
from ...core.image_files import IMAGE_SUFFIXES
from ...core.metrics.detection import IGNORED
from .classes import IGNORE, meaning_of

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "labels/classes.txt")
_SPLIT_SPELLINGS = {"val": ("val", "valid", "validation")}
_LARGEST_TEXT_MB = 64
# Labelling tools let a box stray a little over the image's edge.
_STRAY = 0.5


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    classes: NDArray[np.int64]
    """The data set's own class numbers."""
    boxes: Floats
    """x0, y0, x1, y1 as fractions of the image's size."""

    def relabelled(self, numbers: Sequence[int | None]) -> tuple[NDArray[np.int64], Floats]:
        """Classes and boxes under new class numbers. None drops a class."""
        new = [numbers[old] for old in self.classes]
        kept = np.array([number is not None for number in new], bool)
        return np.array([n for n in new if n is not None], np.int64), self.boxes[kept]


@dataclass(frozen=True)
class DataSet:
    file: Path
    """Its data.yaml, or its list of class names."""
    names: tuple[str, ...]
    entries: Mapping[str, Any]

    @classmethod
    def open(cls, path: Path) -> "DataSet":
        file = _description(path.expanduser().absolute())
        if file.suffix.lower() not in (".yaml", ".yml"):
            names = [
                line.strip() for line in read_text(file, _LARGEST_TEXT_MB).strip().splitlines()
            ]
            root = file.parent.parent if file.parent.name == "labels" else file.parent
            return cls(file, tuple(names), {"path": root})
        try:
            # Every value as text: a class may be called `no`, `1.50` or `null`.
            entries = yaml.load(read_text(file, _LARGEST_TEXT_MB), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise InputError(f"{file} is not YAML: {' '.join(str(error).split())}") from error
        if not isinstance(entries, dict):
            raise InputError(f"{file} does not describe a YOLO data set: it has no `names`")
        return cls(file, _class_names(file, entries), entries)

    @property
    def keys(self) -> set[str]:
        """What a user may call its classes: their names and their numbers."""
        return {*self.names, *map(str, range(len(self.names)))}

    def meanings(self, renamed: Mapping[str, str]) -> list[str]:
        return [
            renamed.get(str(number)) or meaning_of(name, renamed)
            for number, name in enumerate(self.names)
        ]

    def numbers(self, renamed: Mapping[str, str], classes: Sequence[str]) -> list[int | None]:
        """For each class here, its place in `classes`, IGNORED, or None for background."""
        places = {name: place for place, name in enumerate(classes)}
        places[IGNORE] = IGNORED
        return [places.get(name) for name in self.meanings(renamed)]

    def has(self, split: str) -> bool:
        return bool(self._sources(split))

    def read(self, split: str) -> list[LabelledImage]:
        paths = [image for source in self._sources(split) for image in self._images(source)]
        if not paths:
            raise InputError(f"{self.file}: found no images for the split `{split}`")
        labels = [_label_file(path) for path in paths]
        if not any(labels):
            raise InputError(
                f"{self.file}: no image has a label file, such as {_label_places(paths[0])[0]}"
            )
        return [
            LabelledImage(path, *_read_labels(file, len(self.names)))
            for path, file in zip(paths, labels, strict=True)
        ]

    def _sources(self, split: str) -> list[Path]:
        """The folders and lists of a split: those named, or else the usual places."""
        spellings = _SPLIT_SPELLINGS.get(split, (split,))
        for spelling in spellings:
            if (named := self.entries.get(spelling)) not in (None, "", "null", "~"):
                listed = named if isinstance(named, list) else [named]
                return [self._locate(str(entry), f"{self.file}: {spelling}") for entry in listed]
        usual = [form.format(s) for s in spellings for form in ("images/{}", "{}", "{}.txt")]
        usual += ["."] if split == "train" else []
        return [root / p for root in self._roots() for p in usual if (root / p).exists()][:1]

    def _roots(self) -> list[Path]:
        stated = Path(str(self.entries.get("path") or ".").replace("\\", "/")).expanduser()
        return [self.file.parent / stated, self.file.parent]

    def _locate(self, entry: str, where: str, *nearer: Path) -> Path:
        """Data sets get moved, and Roboflow writes `../` for its own folder: try shorter tails."""
        path = Path(entry.replace("\\", "/")).expanduser()
        tails = [Path(*path.parts[first:]) for first in range(max(len(path.parts) - 1, 1))]
        if path.parts[:1] == ("..",):
            # Roboflow's meaning first: the folder above may hold some other data set.
            tails.insert(0, Path(*path.parts[1:]))
        for tail in tails:
            for root in (*nearer, *self._roots()):
                if (root / tail).exists():
                    return Path(os.path.normpath(root / tail))
        raise InputError(f"{where}: {entry} does not exist")

    def _images(self, source: Path) -> list[Path]:
        if source.is_file():
            lines = filter(None, map(str.strip, read_text(source, _LARGEST_TEXT_MB).splitlines()))
            return [self._locate(line, str(source), source.parent) for line in lines]
        # Beside images/, an export has folders of other pictures.
        folder = source / "images" if (source / "images").is_dir() else source
        return sorted(
            path
            for path in folder.rglob("*")
            if path.suffix.lower() in IMAGE_SUFFIXES
            and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        )


def check_renamed(renamed: Mapping[str, str], sets: Sequence[DataSet]) -> None:
    names = list(dict.fromkeys(name for each in sets for name in each.names))
    if unknown := set(renamed).difference(*(each.keys for each in sets)):
        raise InputError(f"--classes: no class is {min(unknown)}; choose from {', '.join(names)}")


def sibling(image: Path, layer: str, suffix: str) -> Path:
    """The file of the same name in the folder that stands beside the last `images` on its path."""
    parts = list(image.with_suffix(suffix).parts)
    places = [place for place, part in enumerate(parts[:-1]) if part.lower() == "images"]
    parts[places[-1] if places else -2] = layer
    return Path(*parts)


def _description(path: Path) -> Path:
    if path.is_file():
        return path
    if not path.is_dir():
        raise InputError(f"{path}: no such data set")
    for patterns in (("data.y*ml",), ("dataset.y*ml",), ("*.yaml", "*.yml"), _NAME_LISTS):
        files = sorted(file for pattern in patterns for file in path.glob(pattern))
        if len(files) > 1 and patterns != _NAME_LISTS:
            raise InputError(f"{path} holds {files[0].name} and {files[1].name}: name one")
        if files:
            return files[0]
    raise InputError(f"{path} has neither a data.yaml nor a classes.txt")


def _class_names(file: Path, entries: Mapping[str, Any]) -> tuple[str, ...]:
    names = entries.get("names")
    if isinstance(names, dict):
        names = [names.get(str(number), "") for number in range(len(names))]
    if not names or not isinstance(names, list) or not all(n and isinstance(n, str) for n in names):
        raise InputError(f"{file}: `names` must list the classes, or number them from 0")
    return tuple(names)


def _label_places(image: Path) -> list[Path]:
    places = (sibling(image, "labels", ".txt"), image)
    return [place.with_suffix(suffix) for suffix in (".txt", ".TXT") for place in places]


def _label_file(image: Path) -> Path | None:
    """None for an image without one, which by YOLO's convention shows only background."""
    return next(filter(Path.is_file, _label_places(image)), None)


def _read_labels(file: Path | None, classes: int) -> tuple[NDArray[np.int64], Floats]:
    rows = []
    for number, line in enumerate(
        read_text(file, _LARGEST_TEXT_MB).splitlines() if file else [], 1
    ):
        if words := line.partition("#")[0].split():
            try:
                rows.append(_parse_label(words, classes))
            except ValueError as error:
                raise InputError(f"{file}, line {number}: {error}") from error
    # A line written twice is one object, and a box of no area is none.
    table = np.array(list(dict.fromkeys(rows))).reshape(-1, 5)
    table[:, 1:] = table[:, 1:].clip(0, 1)
    table = table[(table[:, 3:] > table[:, 1:3]).all(1)]
    return table[:, 0].astype(np.int64), table[:, 1:]


def _parse_label(words: list[str], classes: int) -> tuple[float, ...]:
    """`class cx cy w h`, with or without a score or track number, or a class and a polygon."""
    form = "expected `class cx cy w h` with spaces between and decimal points"
    try:
        label, *values = map(float, words)
    except ValueError:
        raise ValueError(f"{form}, not `{' '.join(words)[:60]}`") from None
    if len(values) in (4, 5):
        x, y, width, height = values = values[:4]
        box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        if min(width, height) < 0:
            raise ValueError("a box's width or height is negative")
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    else:
        raise ValueError(f"{form}, not {len(words)} values")
    if not (label.is_integer() and 0 <= label < classes):
        raise ValueError(f"class {words[0]} is not one of 0 to {classes - 1}")
    if not all(-_STRAY <= value <= 1 + _STRAY for value in values):
        raise ValueError("coordinates must be fractions of the image's size, from 0 to 1")
    return label, *box
