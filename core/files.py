"""Reading the text that people type, and writing files that appear whole or not at all."""

import contextlib
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

from .errors import InputError

_UNFINISHED = re.compile(r"\..+\.[0-9a-f]{12}\.part")


def read_text(file: Path, most_mb: int) -> str:
    """UTF-8, with or without a BOM, and with any line endings."""
    try:
        if file.stat().st_size > most_mb * 10**6:
            raise InputError(f"{file}: larger than the limit of {most_mb} MB")
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error


@contextlib.contextmanager
def appearing_whole(file: Path) -> Iterator[Path]:
    """A path to write to, which becomes `file` if the block succeeds."""
    staged = unfinished(file)
    try:
        yield staged
        staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing_own(file: Path, signature: str) -> Iterator[Path]:
    """`appearing_whole` for a file that the user named. It replaces only one with `signature`."""
    try:
        if file.exists():
            with file.open("rb") as stream:
                if signature.encode() not in stream.read(1_000_000):
                    raise InputError(f"{file}: exists, and this command did not write it")
        file.parent.mkdir(parents=True, exist_ok=True)
        with appearing_whole(file) as staged:
            staged.touch()
            yield staged
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or str(error).splitlines()[0]}") from error


def write_whole(file: Path, content: str | bytes) -> None:
    with appearing_whole(file) as staged:
        text = isinstance(content, str)
        write_through(staged, content.encode(errors="replace") if text else content)


def unfinished(path: Path) -> Path:
    """A hidden name beside `path` that no other writer has."""
    return path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:12]}.part")


def is_unfinished(path: Path) -> bool:
    return bool(_UNFINISHED.fullmatch(path.name))


def write_through(file: Path, content: bytes) -> None:
    """Returns once the disk holds it."""
    with file.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
