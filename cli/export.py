"""`landbench export`."""

import argparse

from .run import add_settings_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Example: landbench export --frames 2000 --val-frames 300 out=data/sim pad.size_m=1."
        " Light, fog, world, look-alikes and pad kind are drawn for each world unless you set them."
        " The same command finishes an interrupted export, and more frames extend it."
    )
    parser.add_argument("--out", metavar="DIR", help="the same as out=DIR")
    parser.add_argument("--frames", type=int, default=200, help="for training (default: 200)")
    parser.add_argument(
        "--val-frames", type=int, help="from other worlds (default: a fifth of --frames)"
    )
    parser.add_argument("--frames-per-world", type=int, default=3, help="(default: 3)")
    parser.add_argument(
        "--heights-m",
        type=float,
        nargs=2,
        default=(2.0, 80.0),
        metavar=("LOW", "HIGH"),
        help="above what the camera is aimed at (default: 2 80)",
    )
    parser.add_argument(
        "--truth-step",
        type=int,
        default=1,
        metavar="N",
        help="store depth, normals and masks at every Nth pixel (default: 1)",
    )
    parser.add_argument(
        "--image-format", choices=("jpg", "png"), default="jpg", help="(default: jpg)"
    )
    add_settings_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..scenarios.export import export, plan_export

    options = (
        "frames",
        "val_frames",
        "frames_per_world",
        "heights_m",
        "truth_step",
        "image_format",
    )
    chosen = {name: getattr(arguments, name) for name in options}
    plan = plan_export(arguments.overrides, arguments.config_dir, arguments.out, **chosen)
    written = export(plan)
    counts = " and ".join(f"{count} {split}" for split, count in plan.options.counts.items())
    print(f"{counts} frames ({written} new): {plan.out / 'data.yaml'}")
    return 0
