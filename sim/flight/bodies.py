"""The MuJoCo model: an aircraft, a deck and a ground plane, in world axes (z is down)."""

import math
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

import llvmlite.binding
import mujoco as mujoco_module
from numba import types

from ...core.geometry import GRAVITY_MPS2
from ...core.settings import Triple
from .airframe import ROTORS, inertia_kgm2
from .settings import AircraftSettings
from .vectors import STEP_S

mujoco: Any = mujoco_module

FOOT_RADIUS_M = 0.01
DECK_INERTIA = 1e6  # in kg, and in kg m2 about every axis
# The model's contact sensors in order: the surface, and whether the gear is what touches it.
CONTACTS: tuple[tuple[Literal["deck", "ground"], bool], ...] = (
    ("deck", True),
    ("ground", True),
    ("deck", False),
    ("ground", False),
)
# Kernels call this by name with the addresses of a model and its data, so they can be cached.
mj_step: Any = types.ExternalFunction("mj_step", types.void(types.intp, types.intp))


def build_model(aircraft: AircraftSettings, deck_m: Triple) -> Any:
    """`deck_m` is length, width and height. The deck is so heavy that no landing moves it."""
    foot, hub = aircraft.foot_offset_m, aircraft.rotor_offset_m
    sole = aircraft.gear_height_m - FOOT_RADIUS_M
    feet = "".join(
        f'<geom size="{FOOT_RADIUS_M}" pos="{x * foot} {y * foot} {sole}"/>' for x, y, _ in ROTORS
    )
    discs = "".join(
        f'<geom type="cylinder" size="{aircraft.rotor_radius_m} 0.005"'
        f' pos="{x * hub} {y * hub} {-aircraft.rotor_height_m}"/>'
        for x, y, _ in ROTORS
    )
    sensors = "".join(
        f'<contact body1="{"gear" if gear else "aircraft"}" body2="{surface}" data="found"/>'
        for surface, gear in CONTACTS
    )
    length, width, height = deck_m
    roll, pitch, yaw = inertia_kgm2(aircraft)
    return _compile(f"""
    <mujoco>
      <compiler inertiafromgeom="false"/>
      <size memory="256K"/>
      <option timestep="{STEP_S}" gravity="0 0 {GRAVITY_MPS2}" cone="elliptic"/>
      <default>
        <geom contype="1" conaffinity="0" friction="{aircraft.foot_friction}"
              solref="{aircraft.contact_time_s} {aircraft.contact_damping}"/>
      </default>
      <worldbody>
        <body name="aircraft">
          <freejoint/>
          <inertial pos="0 0 0" mass="{aircraft.mass_kg}" diaginertia="{roll} {pitch} {yaw}"/>
          <geom size="{aircraft.body_radius_m}"/>{discs}
          <body name="gear">{feet}</body>
        </body>
        <body name="deck" gravcomp="1">
          <freejoint/>
          <inertial pos="0 0 0" mass="{DECK_INERTIA}" diaginertia="{f"{DECK_INERTIA} " * 3}"/>
          <geom type="box" size="{length / 2} {width / 2} {height / 2}" pos="0 0 {height / 2}"
                contype="0" conaffinity="1"/>
        </body>
        <body name="ground" mocap="true">
          <geom type="plane" size="0 0 1" quat="0 1 0 0" contype="0" conaffinity="1"/>
        </body>
      </worldbody>
      <sensor>{sensors}</sensor>
    </mujoco>""")


def reach_m(aircraft: AircraftSettings) -> float:
    """The radius of a sphere about the centre that holds all of the model's aircraft."""
    foot, hub = aircraft.foot_offset_m, aircraft.rotor_offset_m
    disc = math.hypot(hub, hub, aircraft.rotor_height_m) + aircraft.rotor_radius_m
    return max(math.hypot(foot, foot, aircraft.gear_height_m), disc) + FOOT_RADIUS_M


@lru_cache(maxsize=16)
def _compile(xml: str) -> Any:
    _expose_library()
    return mujoco.MjModel.from_xml_string(xml)


@cache
def _expose_library() -> None:
    folder = Path(mujoco.__file__).parent
    library = next(
        path
        for pattern in ("libmujoco.so*", "libmujoco.*dylib", "mujoco.dll")
        for path in folder.glob(pattern)
    )
    llvmlite.binding.load_library_permanently(str(library))
