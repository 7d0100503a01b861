"""Users' pictures, read as a viewer would show them and at the depth they were saved with."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ExifTags, ImageOps, TiffImagePlugin

from .arrays import Image
from .errors import InputError
from .false_colour import heat_of
from .images import to_8bit

MAX_PIXELS = 120_000_000
SHORTEST_SIDE, LONGEST_SIDE = 16, 30_000
IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".gif"}
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM", "GIF")
_NO_DATA = 1e9  # mapping tools mark missing pixels with the largest float

# NumPy's default type. Pillow can unpack it, but leaves it out of its table of TIFF layouts.
TiffImagePlugin.OPEN_INFO.setdefault((b"II", 1, (3,), 1, (64,), ()), ("F", "F;64F"))


def read_image(path: Path) -> Image:
    """Grey or RGB; uint8, uint16 or finite float32. Upright by EXIF; on white if see-through."""
    with _opened(path) as picture:
        if (pages := _page_count(picture)) > 1:
            raise ValueError(f"it holds {pages} pictures, not one")
        return _decode(path, picture)


def count_pages(path: Path) -> int:
    """More than one for a TIFF stack or an animation."""
    with _opened(path) as picture:
        return _page_count(picture)


def read_pages(path: Path) -> Iterator[Image]:
    with _opened(path) as picture:
        for page in range(_page_count(picture)):
            picture.seek(page)
            check_size(*picture.size)
            yield _decode(path, picture)


def as_visible(image: Image) -> Image:
    """8 bits. A deep image that uses its range keeps its look; one that does not is stretched."""
    if image.dtype == np.uint16 and np.ptp(image[::4, ::4]) >= 2**14:
        return cv2.convertScaleAbs(image, alpha=1 / 257)
    return to_8bit(image)


def as_thermal(image: Image, source: object) -> Image:
    """One channel in which hot is bright. `source` names the image in a refusal."""
    if image.ndim == 2:
        return image
    if np.array_equal(image[..., 0], image[..., 1]) and np.array_equal(
        image[..., 0], image[..., 2]
    ):
        return np.ascontiguousarray(image[..., 0])
    heat = heat_of(as_visible(image))
    if heat is None:
        raise InputError(
            f"{source}: its colours are not those of a thermal palette that can be undone; "
            "export it as white-hot grey or as raw counts"
        )
    return heat


def check_size(width: int, height: int) -> None:
    shorter, longer = sorted((width, height))
    if width * height > MAX_PIXELS or longer > LONGEST_SIDE or shorter < SHORTEST_SIDE:
        raise ValueError(
            f"{width}x{height} is outside the limits: {SHORTEST_SIDE} to {LONGEST_SIDE:,} pixels "
            f"a side, and {MAX_PIXELS // 10**6} megapixels"
        )


def write_image(path: Path, image: Image) -> None:
    """Grey or RGB, in the format of the path's suffix."""
    ordered = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    path.write_bytes(cv2.imencode(path.suffix, ordered)[1].data)


@contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    """Pillow reads the size before the pixels, and refuses a cut-off file, which OpenCV pads."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of sizes that are checked below
            picture = PIL.Image.open(path, formats=_FORMATS)
        with picture:
            check_size(*picture.size)
            yield picture
    except PIL.Image.DecompressionBombError as error:
        raise InputError(
            f"{path}: is over the limit of {MAX_PIXELS // 10**6} megapixels"
        ) from error
    except PIL.UnidentifiedImageError as error:
        raise InputError(
            f"{path}: is damaged, or not a grey or RGB image in one of {', '.join(_FORMATS)}"
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, cv2.error) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{path}: cannot be read: {cause}") from error


def _page_count(picture: PIL.Image.Image) -> int:
    """Previews, which follow the picture in a drone's JPEG or a tiled TIFF, do not count."""
    pages, size = getattr(picture, "n_frames", 1), picture.size
    if pages == 1 or picture.format == "MPO":
        return 1
    picture.seek(1)
    stack = picture.size == size
    picture.seek(0)
    return pages if stack else 1


def _decode(path: Path, picture: PIL.Image.Image) -> Image:
    if _is_deep_colour(picture):
        return _decode_deep_colour(path, picture)
    picture.load()
    if picture.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I;16"):
        return np.array(picture).astype(np.uint16, copy=False)
    if picture.mode in ("I", "F"):
        return _finite(np.array(picture))
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        if picture.getchannel("A").getbbox():  # an alpha of zero throughout is only padding
            picture = PIL.Image.alpha_composite(
                PIL.Image.new("RGBA", picture.size, "white"), picture
            )
    return np.array(picture if picture.mode == mode else picture.convert(mode))


def _is_deep_colour(picture: PIL.Image.Image) -> bool:
    """Pillow would drop the low byte of these."""
    return picture.mode in ("RGB", "RGBA") and ";16" in str(getattr(picture, "tile", ""))


def _decode_deep_colour(path: Path, picture: PIL.Image.Image) -> Image:
    if picture.tell():
        raise ValueError("a stack of 16-bit colour pictures is not supported")
    picture.load()  # raises if the file is damaged
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if image is None:
        raise ValueError("its 16-bit colour cannot be decoded")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _finite(values: Image) -> Image:
    if values.dtype.kind == "i" and values.min() >= 0 and values.max() < 2**16:
        return values.astype(np.uint16)
    known = np.abs(values) < _NO_DATA
    if not known.any():
        raise ValueError("none of its pixels holds a number")
    return np.where(known, values, np.median(values[known])).astype(np.float32)
