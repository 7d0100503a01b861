"""A stored trial's flight, and the world around it, built again with none of the user's code."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..core.arrays import Floats, Image
from ..core.errors import InputError
from ..core.geometry import euler_to_matrix
from ..core.percept_log import decode_percept
from ..core.truth import BodyState
from ..results.sheets import read_columns
from ..results.store import STEPS_FILE, TRIAL_FILE, calibration_copy, read_document
from ..sim.flight.settings import AircraftSettings
from ..sim.render.renderer import Renderer
from ..sim.render.rig import pinhole
from ..sim.scene import PLATFORM_ID, Mesh, Mover
from ..sim.weather import Weather
from ..sim.world.drive import Drive
from ..sim.world.materials import coloured
from ..sim.world.route import Route
from ..sim.world.settings import BUILT_IN_PATHS
from ..sim.world.shapes import Modeller, alone, circle, rectangle
from ..sim.world.world import World
from .flight_log import BODY_COLUMNS, body_of
from .settings import TrialSettings

AIRCRAFT_ID = 2**31 - 1
CHASE_HEIGHT_FOV_DEG = 46.0


class StoredFlight:
    def __init__(self, folder: Path) -> None:
        if not (folder / TRIAL_FILE).is_file():
            example = next((folder / "trials").glob(f"[!.]*/{TRIAL_FILE}"), None)
            hint = f"; try {example.parent}" if example else ""
            raise InputError(f"{folder}: not a trial's folder (it has no {TRIAL_FILE}){hint}")
        document = read_document(folder / TRIAL_FILE)
        try:
            self.name, self.seed = folder.resolve().name, document["seed"]
            self.result = document["result"]
            if self.result["outcome"] == "error":
                raise InputError(f"{folder}: ended in error, so it holds a traceback and no flight")
            self.settings = _visible_settings(document["settings"], folder)
            steps = read_columns(folder / STEPS_FILE)
            self.phases = steps["phase"]
            self.frames = [int(frame) for frame in steps["frame"]]
            self.times_s = [float(time_s) for time_s in steps["time_s"]]
            self.armed = [armed == "1" for armed in steps["armed"]]
            self.aircraft, self.deck = (
                list(
                    map(body_of, np.array([steps[part + c] for c in BODY_COLUMNS], float).T.copy())
                )
                for part in ("", "deck_")
            )
            lines = (folder / "percepts.jsonl").read_text(encoding="utf-8").splitlines()
            self.percepts = dict(map(decode_percept, lines))
            own_route = document["settings"]["ugv"]["path"] != self.settings.ugv.path
            self.route = Route.restored(np.load(folder / "route.npy")) if own_route else None
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error
        except (KeyError, ValueError) as error:
            raise InputError(f"{folder}: damaged: {' '.join(repr(error).split())}") from error


def _visible_settings(stored: dict[str, Any], folder: Path) -> TrialSettings:
    """Those that decide the pictures, with every file and plug-in of the user's taken out."""
    kept = {key: stored[key] for key in ("weather", "ugv", "pad", "world", "aircraft", "cameras")}
    if kept["ugv"]["path"] not in BUILT_IN_PATHS:
        kept["ugv"] = kept["ugv"] | {"path": "straight"}
    for band in ("rgb", "ir"):
        if (camera := kept["cameras"][band]) and camera["calibration"]:
            camera["calibration"] = str(folder / calibration_copy(band, camera["calibration"]))
    return TrialSettings.model_validate(kept)


class Restaged:
    """The cameras' renderer, and a chase camera that also sees the aircraft."""

    def __init__(self, flight: StoredFlight) -> None:
        settings, seed = flight.settings, flight.seed
        weather = Weather.draw(settings.weather, seed)
        drive = Drive(settings.ugv, seed, flight.route)
        self._world = World(settings.world, settings.ugv, settings.pad, drive, seed)
        self._flight = flight
        self._span_m = 2 * (settings.aircraft.rotor_offset_m + settings.aircraft.rotor_radius_m)
        onboard, outside = (
            _StoredScene(self._world, flight, mesh)
            for mesh in (None, _aircraft_mesh(settings.aircraft))
        )
        self.cameras = Renderer(settings.cameras, weather, onboard, seed)
        self._chase = Renderer(settings.cameras, weather, outside, seed)

    def target_m(self, row: int) -> Floats:
        """The pad's centre, or the ground below once that is where the aircraft is going."""
        flight = self._flight
        north, east, _ = position = flight.aircraft[row].position_m
        ground = np.array([north, east, self._world.ground_at(north, east)[0]])
        if not flight.settings.pad.present:
            return ground
        pad = flight.deck[row].position_m
        away = np.clip(math.dist(pad[:2], position[:2]) / 20 - 1, 0, 1)
        return pad + away * (ground - pad)

    def chase_view(self, row: int, width: int, height: int) -> Image:
        """From behind and above, and more steeply the higher it is, so that the target shows."""
        aircraft, target = self._flight.aircraft[row].position_m, self.target_m(row)
        forward = self._flight.deck[row].rotation[:, 0]
        yaw = math.atan2(forward[1], forward[0]) + math.radians(30)
        steepness = math.radians(24 + 46 * (1 - math.exp(-max(target[2] - aircraft[2], 0) / 3.5)))
        to_aircraft = euler_to_matrix(0.0, -steepness, yaw)[:, 0]
        position = aircraft - 5.5 * self._span_m * to_aircraft
        aside = _unit(target - position) - to_aircraft
        north, east, down = to_aircraft + aside * min(0.5, 0.22 / (np.linalg.norm(aside) + 1e-9))
        ahead = north * math.cos(yaw) + east * math.sin(yaw)
        right = east * math.cos(yaw) - north * math.sin(yaw)
        pitch, roll = math.atan2(ahead, down), -math.atan2(right, math.hypot(ahead, down))
        across = math.atan(math.tan(math.radians(CHASE_HEIGHT_FOV_DEG / 2)) * width / height)
        camera = pinhole(
            2 * width, 2 * height, 2 * math.degrees(across)
        )  # halved, for smooth edges
        mount = BodyState(position, euler_to_matrix(roll, pitch, yaw), np.zeros(3), np.zeros(3))
        picture = self._chase.view(camera, self._flight.times_s[row], mount)
        return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)


class _StoredScene:
    """The world, with the vehicle and the aircraft where the stored states put them."""

    def __init__(self, world: World, flight: StoredFlight, aircraft: Mesh | None) -> None:
        self._world, self._flight, self._aircraft = world, flight, aircraft
        self._rows = {time_s: row for row, time_s in enumerate(flight.times_s)}
        self.tile_m, self.overhang_m = world.tile_m, world.overhang_m
        self.tallest_m, self.deepest_m = world.tallest_m, world.deepest_m

    def tile(self, north: int, east: int) -> Mesh:
        return self._world.tile(north, east)

    def movers(self, time_s: float, centre_m: Floats, radius_m: float) -> Sequence[Mover]:
        row = self._rows[time_s]
        movers = [
            replace(mover, state=self._flight.deck[row])
            if mover.object_id == PLATFORM_ID
            else mover
            for mover in self._world.movers(time_s, centre_m, radius_m)
        ]
        if self._aircraft:
            movers.append(Mover(self._aircraft, self._flight.aircraft[row], AIRCRAFT_ID))
        return movers


def _aircraft_mesh(aircraft: AircraftSettings) -> Mesh:
    """Orange rotors in front, blue ones behind."""
    dark, orange, blue = (
        ("paint", coloured(colour))
        for colour in ((0.03, 0.03, 0.035), (0.9, 0.2, 0.01), (0.02, 0.35, 0.95))
    )
    body, hub_m, foot_m = aircraft.body_radius_m, aircraft.rotor_offset_m, aircraft.foot_offset_m
    level, rod = aircraft.rotor_height_m, body / 8
    model = Modeller().box((0, 0, 0), (body, 0.7 * body, 0.4 * body), dark)
    model.box((0, 0, 0.5 * body), (0.7 * body, 0.45 * body, 0.15 * body), orange)
    for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1)):
        root, hub = rectangle(rod, rod, -rod), rectangle(rod, rod, level, x * hub_m, y * hub_m)
        foot = rectangle(rod, rod, -aircraft.gear_height_m, x * foot_m, y * foot_m)
        hip = rectangle(rod, rod, 0, x * body / 2, y * body / 2)
        model.loft([root, hub], dark).loft([foot, hip], dark)
        model.box((x * hub_m, y * hub_m, level), (1.6 * rod, 1.6 * rod, 1.6 * rod), dark)
        outer, inner = (
            [(x * hub_m + a, y * hub_m + b, level) for a, b, _ in circle(radius, 0, 20)]
            for radius in (aircraft.rotor_radius_m, 0.78 * aircraft.rotor_radius_m)
        )
        model.loft([outer, inner], orange if x > 0 else blue, None)
    return alone(model.shape())
