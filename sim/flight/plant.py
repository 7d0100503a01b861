"""The aircraft as a thing in the world, whichever autopilot drives its motors."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.geometry import quaternion_to_matrix
from ...core.jit import kernel
from ...core.truth import BodyState, Impact, Truth
from ..start import Start
from ..weather import Weather
from ..world.drive import Drive
from .airframe import ROTORS, inertia_kgm2
from .bodies import CONTACTS, build_model, mujoco, reach_m
from .dynamics import PLANT, trim
from .rotors import start_propulsion
from .sensors import start_sensors
from .settings import AircraftSettings, SensorSettings
from .vectors import STEP_S, Record, fill, get, get4, put, rotate
from .wind import start_wind

GroundAt = Callable[[float, float], tuple[float, Any]]
"""For north and east: the ground's z and its upward normal."""

_NO_DRIVE = np.tile(np.eye(13)[3], (2, 1))  # at rest at the origin


class Plant:
    def __init__(
        self,
        aircraft: AircraftSettings,
        sensors: SensorSettings,
        weather: Weather,
        drive: Drive | None,
        ground_at: GroundAt,
        seed: int,
    ) -> None:
        self.aircraft, self.sensors = aircraft, sensors
        self.has_deck = drive is not None
        self._ground_at = ground_at
        deck_m = (*drive.deck_size_m, drive.deck_height_m) if drive else (1.0, 1.0, 1.0)
        table = drive.table if drive else _NO_DRIVE
        self._model = build_model(aircraft, deck_m)
        data = self._data = mujoco.MjData(self._model)
        self.arrays = (table, data.qpos, data.qvel, data.qfrc_applied, data.sensordata)
        state = self.state = np.zeros(1, PLANT)[0]
        fill(
            state,
            model=self._model._address,
            data=data._address,
            mass_kg=aircraft.mass_kg,
            inertia_kgm2=inertia_kgm2(aircraft),
            reach_m=reach_m(aircraft),
            has_deck=self.has_deck,
            deck=table[0],
            deck_step_s=drive.step_s if drive else 1.0,
            deck_half_m=(deck_m[0] / 2, deck_m[1] / 2),
        )
        start_propulsion(state["propulsion"], aircraft)
        start_wind(state["wind"], weather, seed)
        start_sensors(state["sensors"], sensors, weather.visible_extinction_per_m, seed)
        foot = aircraft.foot_offset_m
        self._feet_m = np.array(
            [(x * foot, y * foot, aircraft.gear_height_m) for x, y, _ in ROTORS]
        )
        self._position_m = state["position_m"]
        self._ground_point_m = (math.inf, 0.0, 0.0)
        self._impacts: list[Impact] = []

    @property
    def step(self) -> int:
        return int(self.state["step"])

    def place(self, start: Start, flying: bool = True) -> None:
        """In trim or, with `flying` false, level with its motors stopped."""
        fill(self.state, position_m=start.position_m, velocity_mps=start.velocity_mps)
        if flying:
            self.follow_ground()
        trim(self.state, float(start.yaw_rad), flying)

    def follow_ground(self) -> None:
        """Lay the plane tangent to the ground below: the lower the aircraft, the more often."""
        north, east, down = self._position_m.tolist()
        last_north, last_east, last_down = self._ground_point_m
        if math.hypot(north - last_north, east - last_east) > 0.1 * (last_down - down):
            ground_z, up = self._ground_at(north, east)
            self.lay_ground((north, east, float(ground_z)), up)

    def lay_ground(self, point_m: tuple[float, float, float], up: Sequence[float]) -> None:
        self._ground_point_m = point_m
        fill(self.state, ground_point_m=point_m, ground_up=up)
        self._data.mocap_pos[0] = point_m
        self._data.mocap_quat[0] = (1 - up[2], up[1], -up[0], 0)  # MuJoCo normalises it

    def collect_impacts(self) -> None:
        """Call after each run of a kernel, which has room for only its own."""
        if count := self.state["impact_count"]:
            for time_s, contact, into, along in self.state["impacts"][:count].tolist():
                surface, with_gear = CONTACTS[int(contact)]
                self._impacts.append(Impact(time_s, surface, into, along, with_gear))
            self.state["impact_count"] = 0

    def truth(self, armed: bool) -> Truth:
        vectors, rotation, deck_rotation = np.empty((10, 3)), np.empty((3, 3)), np.empty((3, 3))
        step, contact = _read_truth(self.state, self._feet_m, vectors, rotation, deck_rotation)
        impacts, self._impacts = tuple(self._impacts), []
        return Truth(
            round(step * STEP_S, 3),
            BodyState(vectors[0], rotation, vectors[1], vectors[2]),
            BodyState(vectors[3], deck_rotation, vectors[4], vectors[5]),
            armed,
            vectors[6:],
            None if contact < 0 else CONTACTS[contact][0],
            impacts,
        )


@kernel
def _read_truth(
    plant: Record, feet_m: Floats, vectors: Floats, rotation: Floats, deck_rotation: Floats
) -> tuple[int, int]:
    """Fill the arrays; return the step and the first contact that touches, or -1."""
    attitude = get4(plant.attitude, 0)
    matrix, deck_matrix = (
        quaternion_to_matrix(plant.attitude[:]),
        quaternion_to_matrix(plant.deck[3:7]),
    )
    put(vectors[2], 0, rotate(attitude, get(plant.rates_radps, 0)))
    for foot in range(4):
        put(vectors[6 + foot], 0, rotate(attitude, get(feet_m[foot], 0)))
    for axis in range(3):
        put(rotation[axis], 0, get(matrix[axis], 0))
        put(deck_rotation[axis], 0, get(deck_matrix[axis], 0))
        vectors[0, axis], vectors[1, axis] = plant.position_m[axis], plant.velocity_mps[axis]
        vectors[3, axis], vectors[4, axis] = plant.deck[axis], plant.deck[7 + axis]
        vectors[5, axis] = plant.deck[10 + axis]
        for foot in range(4):
            vectors[6 + foot, axis] += plant.position_m[axis]
    for contact in range(4):
        if plant.touching[contact]:
            return plant.step, contact
    return plant.step, -1
