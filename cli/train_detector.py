"""`landbench train detector`."""

import argparse
from pathlib import Path

from ..core.options import checked_options
from ..perception.detection.settings import Architecture, DetectorSettings, TrainingSettings
from .class_names import add_classes_argument, pairs
from .evaluate_detector import show

_NUMBERS = {"steps": int, "batch": int, "learning_rate": float, "seed": int}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, fields = parser.add_argument, TrainingSettings.model_fields
    add(
        "--data",
        type=Path,
        nargs="+",
        action="extend",
        required=True,
        help=fields["data"].description,
    )
    add("--out", type=Path, required=True, help="The run's folder. The same command resumes it.")
    add(
        "--shares",
        type=float,
        nargs="+",
        help="How often each data set is drawn (default: by size).",
    )
    add_classes_argument(parser)
    add("--start-from", help="An earlier run's folder or safetensors file, or `shipped`.")
    for name, kind in _NUMBERS.items():
        field = fields[name]
        option, about = (
            f"--{name.replace('_', '-')}",
            f"{field.description} Default: {field.default}.",
        )
        add(option, type=kind, default=field.default, help=about)
    add("--size", choices=("realtime", "paper"), default="realtime", help="Default: realtime.")
    for name, field in Architecture.model_fields.items():
        if field.annotation is bool:
            add(
                f"--{name.replace('_', '-')}",
                action=argparse.BooleanOptionalAction,
                default=field.default,
                help=f"{field.description} Default: {'on' if field.default else 'off'}.",
            )
    add("--device", choices=("cpu", "cuda", "mps"), help="Default: a GPU when there is one.")


def run(arguments: argparse.Namespace) -> int:
    from ..perception.detection.training import SHIPPED, WEIGHTS, choose_device, train
    from ..perception.detection.yolo import DataSet
    from ..scenarios.bars import progress_bar

    given = vars(arguments)
    start = arguments.start_from and Path(arguments.start_from).expanduser()
    if start and start.is_dir():
        start /= WEIGHTS
    settings = checked_options(
        TrainingSettings,
        data=arguments.data,
        shares=arguments.shares,
        classes=pairs(arguments.classes, "--classes"),
        architecture={name: given[name] for name in Architecture.model_fields},
        start_from=SHIPPED if arguments.start_from == "shipped" else start,
        **{name: given[name] for name in _NUMBERS},
    )
    device = choose_device(arguments.device)
    scored = []
    for data_set in map(DataSet.open, settings.data):
        meanings = zip(data_set.names, data_set.meanings(settings.classes), strict=True)
        print(f"{data_set.file}: " + ", ".join(f"{name} -> {new}" for name, new in meanings))
        # Read now, so that a bad label is reported before the training and not after it.
        if data_set.has("val") and any(len(image.classes) for image in data_set.read("val")):
            scored.append(data_set)

    with progress_bar() as bar:
        task = bar.add_task("reading")

        def report(stage: str, done: int, total: int, loss: float | None) -> None:
            about = stage if loss is None else f"{stage} on {device.type}, loss {loss:.2f}"
            bar.update(task, description=about, completed=done, total=total)
            if loss is not None and done % max(total // 20, 1) == 0:
                print(f"step {done} of {total}: loss {loss:.3f}", flush=True)

        weights = train(settings, arguments.out.expanduser(), device, report)
    print(f"The detector is {weights}. Fly it with perception.detection.weights={weights}")
    for data_set in scored:
        own = {old: new for old, new in settings.classes.items() if old in data_set.keys}
        show(data_set.file, DetectorSettings(weights=weights), "val", own)
    return 0
