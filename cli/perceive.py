"""`landbench perceive`."""

import argparse
import os
import re
import sys
from pathlib import Path

from ..core.errors import InputError
from .run import add_settings_arguments

# A trial's pad must fit its deck, and a picture has no deck.
LARGEST_DECK = ("ugv.deck_length_m=20", "ugv.deck_width_m=6")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: landbench perceive --rgb photos --ir thermal --calibration camchain.yaml"
        " --out found pad.size_m=1.0"
    )
    for band, name in (("rgb", "visible"), ("ir", "thermal")):
        parser.add_argument(
            f"--{band}", type=Path, metavar="PATH", help=f"a {name} image, folder or video"
        )
    parser.add_argument(
        "--calibration",
        type=Path,
        metavar="FILE",
        help="OpenCV, ROS or Kalibr cameras, or a homography between the bands",
    )
    parser.add_argument(
        "--stages",
        type=lambda text: [stage.strip() for stage in text.split(",")],
        metavar="LIST",
        help="of fuse,detect,pose,slz (default: all that the inputs allow)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="a new folder")
    parser.add_argument(
        "--height-m",
        type=float,
        metavar="METRES",
        help="the camera's height above the ground, for zones' areas and for parallax",
    )
    parser.add_argument(
        "--rescale", action="store_true", help="the images were resized since the calibration"
    )
    add_settings_arguments(
        parser, "pad.size_m=1.0, pad=mine or perception.detection.weights=my.onnx"
    )


def run(arguments: argparse.Namespace) -> int:
    for override in arguments.overrides:
        if not re.match(r"[+~]*(pad|perception)[.=/]", override):
            raise InputError(f"{override}: only pad and perception settings apply to your images")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # a bad file gets one message: ours
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")

    from ..scenarios.bars import progress_bar
    from ..scenarios.perceive import FRAMES_FILE, perceive

    settings = None
    if arguments.overrides or arguments.config_dir:
        from ..scenarios.compose import trial_settings

        settings = trial_settings([*LARGEST_DECK, *arguments.overrides], arguments.config_dir)
    with progress_bar() as bar:
        task = bar.add_task("perceiving", total=None)
        summary = perceive(
            arguments.out,
            arguments.rgb,
            arguments.ir,
            arguments.calibration,
            arguments.stages,
            settings,
            height_m=arguments.height_m,
            rescale=arguments.rescale,
            on_frame=lambda done, total: bar.update(task, completed=done, total=total or None),
        )
    for kind, messages in (("warning", summary.notes), ("error", summary.problems)):
        for message in messages:
            print(f"{kind}: {message}", file=sys.stderr)
    frames = f"{summary.frames} frame{'s' * (summary.frames != 1)}"
    pads = f", {summary.pads} with the pad's pose" if "pose" in summary.stages else ""
    print(f"{', '.join(summary.stages)}: {frames}{pads}; see {arguments.out / FRAMES_FILE}")
    return 1 if summary.problems else 0
