"""Labelled synthetic data sets, drawn on all cores."""

import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from filelock import FileLock, Timeout
from pydantic import Field, field_validator

from ..core.errors import InputError, PluginError
from ..core.options import checked_options
from ..core.settings import Settings
from ..results.differences import differences, leaves
from . import identity
from .bars import progress_bar
from .compose import Composer
from .preflight import preflight
from .settings import TrialSettings

if TYPE_CHECKING:
    from ..core.dataset import Split

RECORD_FILE = "export.json"
MAX_FRAMES = 1_000_000
SCENE_GROUPS = {"weather", "ugv", "pad", "world", "cameras", "renderer"}
Height = Annotated[float, Field(ge=0.5, le=200)]


class ExportOptions(Settings):
    frames: int = Field(default=200, ge=0, le=MAX_FRAMES)
    """For training."""
    val_frames: int | None = Field(None, ge=0, le=MAX_FRAMES)
    """For validation, from other worlds; null is a fifth of `frames`."""
    frames_per_world: int = Field(default=3, ge=1, le=1000)
    """Views that share a world and its weather."""
    heights_m: tuple[Height, Height] = (2.0, 80.0)
    """The lowest and highest, above what the camera is aimed at."""
    truth_step: int = Field(default=1, ge=1, le=16)
    """Depth, normals and masks are stored at every so-many-th pixel."""
    image_format: Literal["jpg", "png"] = "jpg"
    """Of the visible images."""

    @field_validator("heights_m")
    @classmethod
    def _lowest_first(cls, heights_m: tuple[float, float]) -> tuple[float, float]:
        if heights_m[0] > heights_m[1]:
            raise ValueError("the lowest height comes first")
        return heights_m

    @property
    def counts(self) -> "dict[Split, int]":
        val = -(-self.frames // 5) if self.val_frames is None else self.val_frames
        return {"train": self.frames, "val": val}


@dataclass(frozen=True)
class Export:
    settings: TrialSettings
    fixed: frozenset[str]
    """Keys that the user chose, which are not drawn for each world."""
    options: ExportOptions
    seed: int
    out: Path
    jobs: int | None
    folders: tuple[Path, ...]
    """Where plug-ins are looked for."""

    def world_seed(self, split: "Split", world: int) -> int:
        """No two splits or seeds share a world, and trials' seeds lie far below these."""
        return MAX_FRAMES * (2 * self.seed + 1 + (split == "val")) + world


@dataclass(frozen=True)
class _Batch:
    """The frames still to be drawn of one world."""

    split: "Split"
    world: int
    frames: tuple[int, ...]


def plan_export(
    overrides: Sequence[str] = (),
    config_dir: str | Path | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Export:
    experiment = Composer(config_dir).experiment(overrides, multirun=False)
    checked = checked_options(ExportOptions, **options)
    if not any(checked.counts.values()):
        raise InputError("--frames: there is nothing to export")
    settings, run = experiment.cells[0].settings, experiment.run
    typed = {override.partition("=")[0].lstrip("+") for override in overrides}
    if "trials" in typed:
        raise InputError("trials: an export's size is set by --frames and --val-frames")
    fixed = set(experiment.cells[0].given)
    if "scenario" in typed:  # a scenario's weather and pad hold even where they are the default's
        fixed |= {"weather.light_lux", "weather.visibility_m", "pad.present", "pad.kind"}
    known = dict(leaves(TrialSettings().model_dump()))
    fixed = {key for key in known if any(f"{chosen}.".startswith(f"{key}.") for chosen in fixed)}
    folder = Path(out or run.out or f"runs/export_{datetime.now():%Y-%m-%d_%H-%M-%S}").expanduser()
    return Export(
        settings, frozenset(fixed), checked, run.seed, folder, run.jobs, experiment.folders
    )


def export(plan: Export) -> int:
    """Write the frames that `plan.out` still lacks, and return how many those were."""
    from ..core.dataset import write_description
    from ..sim.render.rig import build_rig

    if identity.plugin_targets(plan.settings):  # spawned workers inherit the path
        sys.path[:0] = [str(folder) for folder in plan.folders if str(folder) not in sys.path]
    preflight(TrialSettings(**{group: getattr(plan.settings, group) for group in SCENE_GROUPS}))
    camera = next(iter(build_rig(plan.settings.cameras).cameras.values()))
    record = _record(plan)
    try:
        _refuse_other_contents(plan.out, record)
        plan.out.mkdir(parents=True, exist_ok=True)
        with FileLock(plan.out / ".lock", timeout=0):
            _refuse_other_contents(plan.out, record)
            batches = list(_missing(plan))
            splits: list[Split] = [
                split
                for split, count in plan.options.counts.items()
                if count or (plan.out / "images" / split).exists()
            ]
            if not any(plan.out.glob("*/*/*")):
                (plan.out / RECORD_FILE).write_text(json.dumps(record, indent=1))
            write_description(plan.out, camera, splits)
            total = sum(len(batch.frames) for batch in batches)
            with progress_bar() as bar:
                task = bar.add_task(f"{total} frames", total=total)
                for written in _draw_all(plan, batches):
                    bar.advance(task, written)
    except Timeout:
        raise InputError(f"out: another export is writing to {plan.out}") from None
    except OSError as error:
        raise InputError(f"out: cannot write to {plan.out}: {error.strerror}") from error
    except PluginError as error:
        raise InputError(str(error)) from error
    return total


def _record(plan: Export) -> dict[str, Any]:
    """All that decides a frame's contents."""
    found = identity.fingerprints([plan.settings], sys.path)
    drawing = ("sim/world/", "sim/render/", "core/dataset", "scenarios/snapshots")
    return {
        "seed": plan.seed,
        "options": plan.options.model_dump(mode="json", exclude={"frames", "val_frames"}),
        "settings": plan.settings.model_dump(mode="json", include=SCENE_GROUPS),
        "fixed": sorted(key for key in plan.fixed if key.partition(".")[0] in SCENE_GROUPS),
        "plugins": found["plugins"],
        "files": found["files"],
        "code": {name: hash for name, hash in found["code"].items() if name.startswith(drawing)},
    }


def _refuse_other_contents(out: Path, record: dict[str, Any]) -> None:
    if not out.exists() or all(path.name.startswith(".") for path in out.iterdir()):
        return
    try:
        stored = dict(json.loads((out / RECORD_FILE).read_text()))
    except (FileNotFoundError, ValueError, TypeError):
        raise InputError(f"out: {out} is not empty and holds no export; choose another") from None
    if (unlike := differences(stored, record)) and any(out.glob("*/*/*")):
        key, was, now = unlike[0]
        raise InputError(f"out: {out} holds another export: {key} was {was}, and is now {now}")


def _frame_name(split: str, frame: int) -> str:
    return f"{split}_{frame:06d}"


def _missing(plan: Export) -> Iterator[_Batch]:
    each = plan.options.frames_per_world
    for split, count in plan.options.counts.items():
        stored = {path.stem for path in (plan.out / "images" / split).glob("*")}
        for first in range(0, count, each):
            frames = range(first, min(first + each, count))
            if lacking := tuple(i for i in frames if _frame_name(split, i) not in stored):
                yield _Batch(split, first // each, lacking)


def _draw_all(plan: Export, batches: Sequence[_Batch]) -> Iterator[int]:
    from .spawn import one_thread_pool, usable_cores

    jobs = min(plan.jobs or usable_cores(), len(batches))
    if batches:  # the first is drawn here, so that kernels compile once and faults show at once
        yield _draw(plan, batches[0])
    if jobs <= 1:
        yield from (_draw(plan, batch) for batch in batches[1:])
        return
    pool = one_thread_pool(jobs)
    try:
        for first in range(1, len(batches), 1000):
            futures: list[Any] = [
                pool.schedule(_draw, [plan, batch]) for batch in batches[first : first + 1000]
            ]
            yield from (future.result() for future in as_completed(futures))
    finally:
        pool.stop()
        pool.join()


def _draw(plan: Export, batch: _Batch) -> int:
    from ..core.dataset import write_sample
    from .snapshots import snapshot, varied
    from .stage import Stage

    options, seed = plan.options, plan.world_seed(batch.split, batch.world)
    stage = Stage(varied(plan.settings, plan.fixed, seed), seed)
    try:
        for frame in batch.frames:
            index = frame % options.frames_per_world
            sample = snapshot(stage, index, options.heights_m, options.truth_step)
            name = _frame_name(batch.split, frame)
            write_sample(plan.out, batch.split, name, sample, f".{options.image_format}")
    finally:
        stage.close()
    return len(batch.frames)
