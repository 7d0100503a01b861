"""A user's image, folder or video in one band or two, as a sequence of named shots."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import cast

import cv2
import imageio_ffmpeg

from .arrays import Image
from .errors import InputError
from .image_files import (
    IMAGE_SUFFIXES,
    as_thermal,
    as_visible,
    check_size,
    count_pages,
    read_image,
    read_pages,
)

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".ts"}
# Pictures that cannot be read. In a folder they are reported, where notes and labels are not.
UNSUPPORTED_SUFFIXES = {".heic", ".heif", ".avif", ".dng", ".raw", ".exr", ".fff", ".seq", ".csq"}
_BAND_WORD = re.compile(
    r"(?<![a-z])(rgb|visible|vis|vi|colou?r|eo|thermal|lwir|infrared|ir|[tvw])(?![a-z])"
)
_GREY_16 = int.from_bytes(b"Y1\x00\x10", "little")


@dataclass(frozen=True)
class Shot:
    name: str
    source: str
    """The file, or the file and frame, for messages."""
    read: Callable[[], tuple[Image | None, Image | None]]
    """The 8-bit visible image and the one-channel thermal one. Raises `InputError`."""


@dataclass(frozen=True)
class Footage:
    shots: Iterator[Shot]
    count: int
    """For a video, what its header says."""
    is_sequence: bool
    """The shots are frames of one file, so what is wrong with one is wrong with the next."""
    left_out: list[str]
    """A message for each file that has no shot."""


def open_footage(rgb: Path | None, ir: Path | None) -> Footage:
    paths = [path for path in (rgb, ir) if path]
    kinds = [_kind(path) for path in paths]
    if len(set(kinds)) > 1:
        raise InputError(f"{rgb} is {kinds[0]} but {ir} is {kinds[1]}; give two of a kind")
    if kinds[0] == "a folder":
        return _folders(rgb, ir)
    if kinds[0] == "a video":
        return _videos(rgb, ir)
    return Footage(iter([_still(rgb, ir)]), 1, False, [])


def images_in(folder: Path, left_out: list[str]) -> dict[str, Path]:
    """A folder's own images by stem, in natural order. Unreadable kinds go into `left_out`."""
    try:
        files = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    found: dict[str, Path] = {}
    for path in sorted(files, key=_natural_order):
        if path.suffix.lower() in VIDEO_SUFFIXES | UNSUPPORTED_SUFFIXES:
            left_out.append(f"{path}: {path.suffix} files are not read from a folder")
        elif path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir():
            # Without case, as the outputs may go to a disk that ignores it.
            first = found.setdefault(path.stem.casefold(), path)
            if first != path:
                raise InputError(f"{first} and {path} would have the same outputs; rename one")
    if not found:
        raise InputError(f"{folder}: holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return found


def _kind(path: Path) -> str:
    if os.path.isdir(path):  # noqa: PTH112 (Path raises where it may not look)
        return "a folder"
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"{path}: no such file or folder")
    return (
        "a video" if path.suffix.lower() in VIDEO_SUFFIXES or count_pages(path) > 1 else "an image"
    )


def _natural_order(path: Path) -> list[tuple[int, str]]:
    parts = re.split(r"([0-9]+)", path.name)
    return [(int(part) if index % 2 else 0, part) for index, part in enumerate(parts)]


def _converted(
    visible: Image | None, thermal: Image | None, thermal_source: object
) -> tuple[Image | None, Image | None]:
    return (
        None if visible is None else as_visible(visible),
        None if thermal is None else as_thermal(thermal, thermal_source),
    )


def _still(rgb: Path | None, ir: Path | None) -> Shot:
    main = rgb or ir
    assert main
    return Shot(
        main.stem, str(main), lambda: _converted(rgb and read_image(rgb), ir and read_image(ir), ir)
    )


def _folders(rgb: Path | None, ir: Path | None) -> Footage:
    left_out: list[str] = []
    visible, thermal = (images_in(folder, left_out) if folder else {} for folder in (rgb, ir))
    if not (rgb and ir):
        shots = [_still(visible.get(key), thermal.get(key)) for key in visible | thermal]
        return Footage(iter(shots), len(shots), False, left_out)
    if rgb.samefile(ir):
        raise InputError(f"{rgb}: is given for both bands; put each band in a folder of its own")
    if visible.keys().isdisjoint(thermal):
        visible, thermal = _without_band_words(visible), _without_band_words(thermal)
    shots = [_still(visible[key], thermal[key]) for key in visible if key in thermal]
    if not shots:
        example = " and ".join(next(iter(band.values())).name for band in (visible, thermal))
        raise InputError(f"{rgb} and {ir}: images are paired by name, but none match ({example})")
    for own, other, folder in ((visible, thermal, ir), (thermal, visible, rgb)):
        left_out += [f"{own[key]}: has no partner in {folder}" for key in own if key not in other]
    return Footage(iter(shots), len(shots), False, left_out)


def _without_band_words(images: dict[str, Path]) -> dict[str, Path]:
    """So that VIS7 pairs with IR7, and DJI_0001_W with DJI_0001_T."""
    plain = {_BAND_WORD.sub("", key).strip("_- ."): path for key, path in images.items()}
    return plain if len(plain) == len(images) else images


@dataclass(frozen=True)
class _Video:
    frames: Iterator[Image]
    count: int
    rate_hz: float | None


def _videos(rgb: Path | None, ir: Path | None) -> Footage:
    visible, thermal = rgb and _open_video(rgb), ir and _open_video(ir)
    rates = [video.rate_hz for video in (visible, thermal) if video and video.rate_hz]
    if rates and max(rates) > 1.002 * min(rates):
        raise InputError(
            f"{rgb} has {rates[0]:.4g} frames a second and {ir} has {rates[1]:.4g}; "
            "frames are paired by number, so convert one to the other's rate"
        )

    def shots() -> Iterator[Shot]:
        streams = [video.frames if video else () for video in (visible, thermal)]
        for number, (seen, felt) in enumerate(zip_longest(*streams)):
            if rgb and ir and (seen is None or felt is None):
                shorter, longer = (rgb, ir) if seen is None else (ir, rgb)
                raise InputError(f"{shorter}: ends after {number} frames, before {longer} does")
            read = partial(_converted, seen, felt, f"{ir}, frame {number}")
            yield Shot(f"{number:06d}", f"{rgb or ir}, frame {number}", read)

    return Footage(shots(), min(video.count for video in (visible, thermal) if video), True, [])


def _open_video(path: Path) -> _Video:
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        return _Video(read_pages(path), count_pages(path), None)
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(f"{path}: is damaged, or not a video that FFmpeg reads")
    try:
        check_size(
            *(int(capture.get(s)) for s in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        )
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    if capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == _GREY_16:
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
    return _Video(_frames(path, capture, count), count, capture.get(cv2.CAP_PROP_FPS) or None)


def _frames(path: Path, capture: cv2.VideoCapture, expected: int) -> Iterator[Image]:
    count, last_s = 0, 0.0
    try:
        while (frame := capture.read()[1]) is not None:
            count, last_s = count + 1, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) if frame.ndim == 3 else frame
        # Some headers give only a duration, which holds fewer frames at an uneven rate.
        rate_hz = capture.get(cv2.CAP_PROP_FPS)
        reached = max(count, last_s * rate_hz + 1)
    finally:
        capture.release()
    if count and reached < expected - 2 and path.suffix.lower() in (".mp4", ".m4v", ".mov"):
        # A clip that was trimmed without re-encoding also counts the frames that it hides.
        with closing(imageio_ffmpeg.read_frames(path.absolute())) as reader:
            header = cast(dict[str, float], next(reader))
        expected = min(expected, round(header["duration"] * rate_hz))
    if not count or reached < 0.98 * expected - 2:
        raise InputError(f"{path}: is damaged; {count} of its {expected} frames could be read")
