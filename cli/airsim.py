"""`landbench airsim`: AirSim's settings file, a self-test, and a stand-in server."""

import argparse
import json

from ..core.errors import InputError
from .run import add_settings_arguments

JOBS = {
    "settings": "print the settings.json that AirSim needs",
    "test": "check a running AirSim",
    "stand-in": "serve a flat level without Unreal",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", choices=JOBS, help="; ".join(map(": ".join, JOBS.items())))
    parser.add_argument(
        "--dialect",
        choices=("airsim", "colosseum", "cosys"),
        default="airsim",
        help="for settings and stand-in (default airsim); a running server's is detected",
    )
    add_settings_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from ..scenarios.airsim_check import airsim_settings, check_airsim
    from ..scenarios.compose import trial_settings
    from ..sim.render.airsim.stand_in import Habits, StandIn

    settings = trial_settings(["renderer=airsim", *arguments.overrides], arguments.config_dir)
    if arguments.job == "test":
        failures = 0
        for passed, finding in check_airsim(settings):
            print("ok    " if passed else "FAILED", finding, flush=True)
            failures += not passed
        return 1 if failures else 0
    needed = airsim_settings(settings, cosys=arguments.dialect == "cosys")
    if arguments.job == "settings":
        print(json.dumps(needed, indent=2))
        return 0
    capture, port = needed["CameraDefaults"]["CaptureSettings"][0], settings.renderer.port
    try:
        server = StandIn(Habits(arguments.dialect, capture["Width"], capture["Height"]), port)
    except OSError as error:
        raise InputError(f"renderer.port: cannot listen on {port}: {error.strerror}") from None
    with server:
        print(f"A stand-in for AirSim listens on 127.0.0.1:{port}. Ctrl-C stops it.", flush=True)
        server.serve_forever()
    return 0
