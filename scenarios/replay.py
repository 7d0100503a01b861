"""A stored trial as a video, or as a strip of stills."""

import contextlib
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import IO

import cv2
import imageio_ffmpeg
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont, PngImagePlugin

from ..core.arrays import Image
from ..core.camera import Band
from ..core.files import replacing_own
from ..core.frames import Capture, Frame
from ..core.images import to_8bit, to_rgb
from ..core.percepts import Percept
from ..perception.fusion.fuse import fuse
from ..perception.fusion.register import Registration
from ..perception.overlay import draw_detections, draw_pad
from ..perception.zones.overlay import draw_safety
from .replay_scene import Restaged, StoredFlight

SIGNATURE = "landbench replay"
PANEL, STILL = (432, 324), (320, 240)
BAR_PX, GAP_PX = 40, 4
STILLS = 5
HIGHEST_RATE_HZ = 30.0
BACKGROUND = (16, 20, 26)
# Inferno on a square root, so that the ground still shows beside an engine.
_ROOTS = np.sqrt(255.0 * np.arange(256)).astype(np.uint8)
HEAT_COLOURS = cv2.cvtColor(cv2.applyColorMap(_ROOTS, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
VIEWS = ("visible", "thermal", "fused")
BAND_NAMES: dict[Band, str] = {"rgb": "visible", "ir": "thermal"}


@dataclass(frozen=True)
class Moment:
    row: int
    capture: Capture
    percept: Percept | None
    assessed: tuple[Capture, Percept] | None
    """The latest frame in which safe ground was looked for."""


class Painter:
    def __init__(self, flight: StoredFlight) -> None:
        self.flight = flight
        self._stage = Restaged(flight)
        self._rig = rig = self._stage.cameras.rig
        self._registration = Registration(rig) if rig.rgb and rig.ir else None
        self._zones: tuple[float, Image] | None = None

    def moments(self, rows: Iterable[int]) -> Iterator[Moment]:
        """Every frame is captured, which costs nothing, so that a frozen camera stays frozen."""
        flight, wanted, assessed = self.flight, set(rows), None
        for row, frame in enumerate(flight.frames):
            capture = self._stage.cameras.capture(frame, flight.times_s[row], flight.aircraft[row])
            percept = flight.percepts.get(frame)
            if percept and percept.safety:
                assessed = capture, percept
            if row in wanted:
                yield Moment(row, capture, percept, assessed)

    def height_m(self, row: int) -> float:
        """Of the feet, above the pad or the ground."""
        centre_m = self._stage.target_m(row)[2] - self.flight.aircraft[row].position_m[2]
        return max(float(centre_m) - self.flight.settings.aircraft.gear_height_m, 0.0)

    def status(self, row: int) -> str:
        flight = self.flight
        phase = flight.phases[row] if flight.armed[row] else "disarmed"
        return f"{flight.times_s[row]:.1f} s    {self.height_m(row):.1f} m up    {phase}"

    def chase(self, moment: Moment, size: tuple[int, int]) -> Image:
        return _labelled(self._stage.chase_view(moment.row, *size), "chase view, in clear daylight")

    def cameras(self, moment: Moment, size: tuple[int, int]) -> dict[str, Image]:
        """Those of `VIEWS` that the rig gives. What perception found is drawn on the last."""
        raw: dict[Band, Image] = {
            band: getattr(moment.capture, band).read() for band in self._rig.cameras
        }
        views: dict[str, tuple[Band, Image]] = {
            BAND_NAMES[band]: (band, to_8bit(image)) for band, image in raw.items()
        }
        if self._registration and self._rig.rgb:
            height_m = self.height_m(moment.row) + self.flight.settings.aircraft.gear_height_m
            height_m = max(height_m - self._rig.rgb.position_m[2], 0.05)
            thermal = self._registration.thermal_on_visible(
                Frame.of(raw["ir"]), Frame.of(raw["rgb"]).whole, height_m
            )
            views["fused"] = "rgb", fuse(raw["rgb"], thermal)
        panels = {}
        for name, (band, image) in views.items():
            canvas, scale = _shrunk(image, size)
            if name == "thermal":
                canvas = cv2.LUT(canvas, HEAT_COLOURS)
            percept = moment.percept
            if percept and percept.band == band and (name != "visible" or "fused" not in views):
                draw_detections(canvas, percept.detections, scale)
            if percept and percept.pad and name == list(views)[-1]:
                pad_m = self.flight.settings.pad.size_m
                draw_pad(canvas, self._rig.cameras[band], percept.pad, pad_m, scale)
            panels[name] = _labelled(_centred(canvas, size), name)
        return panels

    def zones(self, moment: Moment, size: tuple[int, int]) -> Image:
        if moment.assessed is None or (safety := moment.assessed[1].safety) is None:
            return _labelled(_blank(size), "safe zones: none assessed")
        capture = moment.assessed[0]
        if self._zones is None or self._zones[0] != capture.time_s:
            canvas, scale = _shrunk(to_8bit(getattr(capture, safety.band).read()), size)
            draw_safety(canvas, safety, scale)
            label = f"safe zones at {capture.time_s:.1f} s"
            self._zones = capture.time_s, _labelled(_centred(canvas, size), label)
        return self._zones[1]


def write_video(
    flight: StoredFlight,
    file: Path,
    watched: Callable[[Sequence[int]], Iterable[int]] = lambda rows: rows,
) -> None:
    """H.264 in MP4, in real time. `watched` may wrap the rows in a progress bar."""
    stride = int(np.ceil(flight.settings.cameras.rate_hz / HIGHEST_RATE_HZ))
    rows = range(0, len(flight.frames), stride)
    width, height = PANEL
    rate_hz = flight.settings.cameras.rate_hz / stride
    absent = {name: _labelled(_blank(PANEL), f"no {name} image") for name in VIEWS}
    with replacing_own(file, SIGNATURE) as staged:
        painter = Painter(flight)
        with _encoder(staged, 3 * width, 2 * height + BAR_PX, rate_hz) as frames:
            for _, moment in zip(watched(rows), painter.moments(rows), strict=True):
                bar = _bar(3 * width, painter.status(moment.row), _verdict(flight))
                top = [painter.chase(moment, (2 * width, height)), painter.zones(moment, PANEL)]
                bottom = list((absent | painter.cameras(moment, PANEL)).values())
                picture = np.vstack([bar, np.hstack(top), np.hstack(bottom)])
                frames.write(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420).data)


@contextlib.contextmanager
def _encoder(file: Path, width: int, height: int, rate_hz: float) -> Iterator[IO[bytes]]:
    """Not imageio-ffmpeg's writer, which ignores ffmpeg's exit status and so a full disk."""
    source = f"-f rawvideo -pix_fmt yuv420p -s {width}x{height} -r {rate_hz} -i -"
    output = "-c:v libx264 -preset superfast -crf 27 -colorspace smpte170m -movflags +faststart"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source.split(), *output.split()]
    command += ["-metadata", f"comment={SIGNATURE}", "-f", "mp4", "-y", str(file.absolute())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin
        with contextlib.suppress(BrokenPipeError):
            yield ffmpeg.stdin
        _, complaint = ffmpeg.communicate()
    if ffmpeg.returncode:
        raise OSError(f"ffmpeg failed: {complaint.decode(errors='replace')}")


def write_stills(flight: StoredFlight, file: Path) -> None:
    """A column for each of a few moments, as PNG or JPEG."""
    with replacing_own(file, SIGNATURE) as staged:
        painter, columns = Painter(flight), []
        for moment in painter.moments(_telling_rows(painter)):
            panels = [painter.chase(moment, STILL), *painter.cameras(moment, STILL).values()]
            if flight.result["outcome"] != "landed":
                panels.append(painter.zones(moment, STILL))
            column = [_bar(STILL[0], painter.status(moment.row))]
            columns.append(np.vstack(column + [_spaced(panel, 0) for panel in panels]))
        strip = np.hstack([_spaced(column, 1) for column in columns])[:, :-GAP_PX]
        picture = Pillow.fromarray(np.vstack([strip, _bar(strip.shape[1], _verdict(flight))]))
        if file.suffix.lower() == ".png":
            notes = PngImagePlugin.PngInfo()
            notes.add_text("Software", SIGNATURE)
            picture.save(staged, "PNG", pnginfo=notes, compress_level=3)
        else:
            picture.save(staged, "JPEG", quality=85, comment=SIGNATURE)


def _telling_rows(painter: Painter) -> list[int]:
    """Down a descent, at heights in equal ratios; over any other flight, at equal times."""
    armed = painter.flight.armed
    last = armed.index(False) if False in armed else len(armed) - 1
    first = last // 20  # by then perception has begun
    if painter.flight.result["outcome"] == "diverted" and "divert" in painter.flight.phases:
        first = painter.flight.phases.index("divert")
    heights_m = np.array([painter.height_m(row) for row in range(last + 1)])
    if painter.flight.result["outcome"] in ("landed", "diverted") and heights_m[first] > 2:
        marks_m = np.geomspace(heights_m[first], 1.0, STILLS - 1)[1:]
        return [first, *(int(np.flatnonzero(heights_m >= mark)[-1]) for mark in marks_m), last]
    return np.linspace(first, last, STILLS).round().astype(int).tolist()


def _verdict(flight: StoredFlight) -> str:
    result = flight.result
    detail = (
        result["reason"] or f"{100 * (result['touchdown_error_m'] or 0):.1f} cm from the centre"
    )
    return f"{flight.name}: {result['outcome']}, {detail}"


def _blank(size: tuple[int, int]) -> Image:
    return np.full((size[1], size[0], 3), BACKGROUND, np.uint8)


def _shrunk(image: Image, size: tuple[int, int]) -> tuple[Image, float]:
    """In colour, as large as fits, and the scale."""
    scale = min(size[0] / image.shape[1], size[1] / image.shape[0])
    fitted = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    image = cv2.resize(
        image, fitted, interpolation=cv2.INTER_AREA if scale <= 0.5 else cv2.INTER_LINEAR
    )
    return to_rgb(image), scale


def _centred(image: Image, size: tuple[int, int]) -> Image:
    rows, columns = size[1] - image.shape[0], size[0] - image.shape[1]
    margins = (rows // 2, rows - rows // 2, columns // 2, columns - columns // 2)
    return cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT, value=BACKGROUND)


def _spaced(image: Image, axis: int) -> Image:
    below, beside = (GAP_PX, 0) if axis == 0 else (0, GAP_PX)
    return cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=BACKGROUND)


def _labelled(panel: Image, text: str) -> Image:
    label = _lettered(text, 13, 20)[:, : panel.shape[1]]
    panel[: label.shape[0], : label.shape[1]] = label
    return panel


def _bar(width: int, left: str, right: str = "") -> Image:
    bar = np.zeros((BAR_PX, width, 3), np.uint8)
    cv2.rectangle(bar, (0, 0), (width, BAR_PX), BACKGROUND, cv2.FILLED)
    start = _lettered(left, 18, BAR_PX)[:, :width]
    end = _lettered(right, 18, BAR_PX)[:, : width - start.shape[1]]
    bar[:, : start.shape[1]], bar[:, width - end.shape[1] :] = start, end
    return bar


@lru_cache(maxsize=32)
def _lettered(text: str, size_px: int, height_px: int) -> Image:
    font = _font(size_px)
    picture = Pillow.new("RGB", (round(font.getlength(text)) + 12, height_px), BACKGROUND)
    ImageDraw.Draw(picture).text((6, height_px / 2), text, "white", font, anchor="lm")
    return np.asarray(picture)


_font = cache(ImageFont.load_default)
