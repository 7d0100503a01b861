"""`landbench replay`."""

import argparse
from functools import partial
from pathlib import Path

from ..core.errors import InputError

VIDEO, STILLS = (".mp4",), (".png", ".jpg", ".jpeg")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trial", type=Path, metavar="TRIAL", help="a folder in a run's trials/")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help=".mp4 for a video, .png or .jpg for a strip of stills (default: TRIAL/replay.mp4)",
    )


def run(arguments: argparse.Namespace) -> int:
    file = arguments.out or arguments.trial / "replay.mp4"
    if file.suffix.lower() not in VIDEO + STILLS:
        raise InputError(f"--out {file}: should end in {', '.join(VIDEO + STILLS)}")

    from ..scenarios.bars import tracked
    from ..scenarios.replay import write_stills, write_video
    from ..scenarios.replay_scene import StoredFlight

    flight = StoredFlight(arguments.trial)
    if file.suffix.lower() in STILLS:
        write_stills(flight, file)
    else:
        write_video(flight, file, partial(tracked, "drawing"))
    print(f"Replay: {file}")
    return 0
