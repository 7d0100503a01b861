"""Checks that need a user's code or a heavy library. A worker runs them before any trial flies."""

import inspect
import logging
from operator import attrgetter
from typing import Any

from ..core.errors import InputError
from ..core.settings import Plugin
from ..perception.settings import PerceptionSettings
from . import identity
from .settings import TrialSettings

# For each socket: the method that it calls, and the arguments that landbench itself offers.
SOCKETS = {
    "perception": ("perceive", {"onboard"}),
    "perception.detector": ("detect", {"onboard"}),
    "controller": ("command", {"onboard"}),
    "ugv.path": ("point_at", {"seed"}),
}


def needs_preflight(settings: TrialSettings) -> bool:
    """Shipped parts with no file of the user's were checked in full with the settings."""
    return (
        bool(identity.plugin_targets(settings))
        or settings.autopilot.name == "px4"
        or settings.renderer.name == "airsim"
        or _names_calibration(settings)
        or _names_network(settings)
    )


def preflight(settings: TrialSettings) -> None:
    for key, target in identity.plugin_targets(settings).items():
        constructor = _imported(key, target)
        if key in SOCKETS:
            _check_fit(key, attrgetter(key)(settings), constructor)
        if key == "perception.detector":
            _check_band(settings, target, getattr(constructor, "band", None))
    if settings.autopilot.name == "px4":
        from ..sim.flight.px4.process import check_px4

        check_px4(settings.autopilot)
    if settings.renderer.name == "airsim":
        from .stage import Stage

        Stage(settings, seed=0).renderer.close()
    if _names_calibration(settings):
        from ..sim.render.rig import build_rig

        build_rig(settings.cameras, believed=True)
    if _names_network(settings):
        from ..perception.pipeline import Pipeline
        from .crew import onboard_of

        assert isinstance(settings.perception, PerceptionSettings)
        Pipeline(onboard_of(settings), settings.perception)


def _names_calibration(settings: TrialSettings) -> bool:
    cameras = filter(None, (settings.cameras.rgb, settings.cameras.ir))
    return any(camera.calibration or camera.believed_calibration for camera in cameras)


def _names_network(settings: TrialSettings) -> bool:
    perception = settings.perception
    if isinstance(perception, Plugin) or perception.name == "oracle":
        return False
    return bool(
        {"detection", "zones", "fusion"} & set(perception.model_dump(exclude_defaults=True))
    )


def _imported(key: str, target: str) -> Any:
    from hydra.utils import get_object

    if target.startswith("__main__."):
        raise InputError(f"{key}: workers cannot import {target}; move it to a file of its own")
    logging.getLogger("hydra.utils").disabled = True  # it would print the error as well
    try:
        return get_object(target)
    except (Exception, SystemExit) as error:
        cause = error.__cause__ or error
        missing = isinstance(cause, ModuleNotFoundError) and cause.name == target.partition(".")[0]
        hint = "; put it in the working folder or under --config-dir" if missing else ""
        detail = " ".join(f"{type(cause).__name__}: {cause}".split())
        raise InputError(f"{key}: cannot import {target}: {detail}{hint}") from None


def _check_band(settings: TrialSettings, target: str, band: object) -> None:
    assert isinstance(settings.perception, PerceptionSettings)
    name = settings.perception.name
    if name == "oracle" or not isinstance(band, str) or band not in ("rgb", "ir"):
        return
    if getattr(settings.cameras, band) is None or name not in ("full", band):
        cause = f"cameras.{band} is null" if name == "full" else f"perception={name}"
        raise InputError(f"perception.detector: {target} needs the {band} camera, but {cause}")


def _check_fit(key: str, plugin: Plugin, constructor: Any) -> None:
    method, offered = SOCKETS[key]
    if inspect.isclass(constructor) and not hasattr(constructor, method):
        raise InputError(f"{key}: {plugin.target} has no method {method}()")
    try:
        signature = inspect.signature(constructor)
        signature.bind(**dict.fromkeys(offered & set(signature.parameters)), **plugin.arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"{key}: {plugin.target} cannot be built: {error}") from None
