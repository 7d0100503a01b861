"""The bands of a labelled image: one for most data sets, three for `landbench export`'s."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from ...core.arrays import Image
from ...core.dataset import read_meta
from ...core.errors import InputError
from ...core.image_files import as_thermal, as_visible, read_image
from ...core.images import to_8bit
from ..fusion.fuse import fuse
from .yolo import sibling

Region = tuple[slice, slice]
_WHOLE = (slice(None), slice(None))


@dataclass(frozen=True)
class Bands:
    image: Image
    thermal: Image | None
    """As stored, on `image`'s pixels."""

    @classmethod
    def read(cls, path: Path) -> "Bands":
        image, thermal_path = as_visible(read_image(path)), sibling(path, "thermal", ".png")
        if thermal_path == path or not thermal_path.is_file():
            return cls(image, None)
        thermal = as_thermal(read_image(thermal_path), thermal_path)
        if thermal.shape[:2] != image.shape[:2]:
            raise InputError(f"{thermal_path} is not the size of {path}, so not registered onto it")
        return cls(image, thermal)

    @property
    def names(self) -> tuple[str, ...]:
        return ("image",) if self.thermal is None else ("visible", "thermal", "fused")

    def show(self, band: str, region: Region = _WHOLE) -> Image:
        """8 bits. A region is stretched and fused on its own, as a tracking window is."""
        if self.thermal is None or band == "visible":
            return self.image[region]
        if band == "thermal":
            return to_8bit(self.thermal[region])
        return fuse(self.image[region], self.thermal[region])


class _Meta(BaseModel, coerce_numbers_to_str=True):
    condition: str | None = None


def condition_of(image: Path) -> str | None:
    """`day`, `night`, `fog` and so on, for an exported image."""
    path = sibling(image, "meta", ".json")
    return read_meta(path, _Meta).condition if path.is_file() else None
