"""The syntax of calibration files: YAML, JSON, OpenCV's XML and NumPy's, as plain nested data."""

import io
import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from .errors import InputError

MAX_BYTES = 8 * 2**20  # OpenCV's sample also stores every corner of every view


def load_document(path: Path) -> dict[str, Any]:
    """Mappings, lists and scalars, which may be text. A bare matrix is under the key `matrix`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"a calibration has at most {MAX_BYTES // 2**20} MB")
        document = _parse(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except (
        ValueError,
        EOFError,
        RecursionError,
        yaml.YAMLError,
        ElementTree.ParseError,
        zipfile.BadZipFile,
    ) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: cannot be read as a calibration: {cause}") from error
    if not isinstance(document, dict | list):
        raise InputError(f"{path}: holds neither a calibration's keys nor a plain 3 x 3 matrix")
    return document if isinstance(document, dict) else {"matrix": document}


def _parse(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle", ".p"):
        raise ValueError("a pickle can run code; save it with numpy.savez or cv2.FileStorage")
    if suffix == ".xml":
        return _from_xml(ElementTree.parse(path).getroot())
    if suffix in (".npz", ".npy"):
        loaded = np.load(io.BytesIO(path.read_bytes()), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded.tolist()
        small = [item for item in loaded.zip.infolist() if item.file_size < 4096]
        return {Path(item.filename).stem: loaded[item.filename].tolist() for item in small}
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if re.fullmatch(r"[-+\d\s.,;eE]+", text):
        return re.findall(r"[^\s,;]+", text)
    # OpenCV's directive is not YAML. The base loader ignores tags and leaves numbers as text.
    text = re.sub(r"^%YAML.*", "", text, flags=re.MULTILINE).replace("\t", " ")
    return next(filter(None, yaml.load_all(text, yaml.BaseLoader)), None)


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    words = (element.text or "").replace('"', "").split()
    return words[0] if len(words) == 1 else words
