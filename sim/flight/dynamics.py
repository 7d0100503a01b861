"""One 2 ms step of everything outside the autopilot: wind, motors, bodies, contact and sensors."""

import math

from ...core.arrays import Floats
from ...core.geometry import GRAVITY_MPS2
from ...core.jit import kernel
from ...core.settings import Triple
from ..vectors import cross, dot, moved, scaled
from ..world.drive import interpolate_deck
from .airframe import ROTORS
from .bodies import DECK_INERTIA, mj_step
from .rotors import PROPULSION, spin, wrench
from .sensors import SENSORS, sense_motion, sense_place
from .vectors import (
    SCALAR,
    STEP_S,
    STEPS_AT_50_HZ,
    VECTOR,
    Record,
    clamp,
    facing,
    get,
    get4,
    inverse,
    layout,
    put,
    rotate,
    turned,
)
from .wind import WIND, blow

MAX_STEPS = 50  # in one call of a kernel
DOWN = (0.0, 0.0, 1.0)
ZERO = (0.0, 0.0, 0.0)
BURIED_M = 1e4  # where MuJoCo keeps a deck that is not there

PLANT = layout(
    step="i8",
    model="i8",  # with `data`, the addresses of MuJoCo's structures
    data="i8",
    mass_kg=SCALAR,
    inertia_kgm2=VECTOR,
    reach_m=SCALAR,  # no part of the aircraft is further from its centre
    position_m=VECTOR,
    attitude=("f8", 4),
    velocity_mps=VECTOR,
    rates_radps=VECTOR,  # in body axes
    has_deck="?",
    deck=("f8", 13),  # a row of the drive's table
    next_deck=("f8", 13),
    deck_step_s=SCALAR,
    deck_half_m=("f8", 2),
    ground_point_m=VECTOR,
    ground_up=VECTOR,
    touching=("u1", 4),  # in the order of `bodies.CONTACTS`
    impact_count="i8",
    impacts=("f8", (2 * MAX_STEPS + 4, 4)),  # time, contact, speed into, speed along
    propulsion=PROPULSION,
    wind=WIND,
    sensors=SENSORS,
)
# The drive's table, then MuJoCo's qpos, qvel, qfrc_applied and sensordata.
Arrays = tuple[Floats, Floats, Floats, Floats, Floats]


@kernel
def step_plant(plant: Record, arrays: Arrays) -> None:
    position, attitude = get(plant.position_m, 0), get4(plant.attitude, 0)
    velocity = get(plant.velocity_mps, 0)
    blow(plant.wind, plant.step, plant.ground_point_m[2] - position[2], velocity)
    spin(plant.propulsion)
    airspeed = rotate(inverse(attitude), moved(velocity, get(plant.wind.velocity_mps, 0), -1.0))
    force, torque = wrench(plant.propulsion, airspeed, _distance_to_surface(plant, DOWN))
    interpolate_deck(arrays[0], plant.deck_step_s, (plant.step + 1) * STEP_S, plant.next_deck)
    if _could_touch(plant):
        _step_bodies(plant, arrays, rotate(attitude, force), torque)
    else:
        _step_freely(plant, rotate(attitude, force), torque)
    plant.step += 1
    for column in range(13):
        plant.deck[column] = plant.next_deck[column]
    _sense(plant, scaled(moved(get(plant.velocity_mps, 0), velocity, -1.0), 1 / STEP_S))


@kernel
def trim(plant: Record, yaw_rad: float, flying: bool) -> None:
    """Set the attitude and motor speeds that hold the present velocity, or stand at rest."""
    propulsion, velocity = plant.propulsion, get(plant.velocity_mps, 0)
    blow(plant.wind, 0, plant.ground_point_m[2] - plant.position_m[2], velocity)
    air = moved(velocity, get(plant.wind.velocity_mps, 0), -1.0)
    clearance_m = _distance_to_surface(plant, DOWN)
    attitude, weight = facing(DOWN, yaw_rad), plant.mass_kg * GRAVITY_MPS2
    for _ in range(60 if flying else 0):
        force, torque = wrench(propulsion, rotate(inverse(attitude), air), clearance_m)
        excess = moved(force, rotate(inverse(attitude), DOWN), weight)
        thrust = max(abs(force[2]), weight)
        down = rotate(attitude, (0.5 * excess[0] / thrust, 0.5 * excess[1] / thrust, 1.0))
        attitude = facing(down, yaw_rad)
        for motor in range(4):
            forward, right, _ = ROTORS[motor]
            push = excess[2] + (right * torque[0] - forward * torque[1]) / propulsion.offset_m
            share = propulsion.speeds[motor] ** 2 + push / (8 * propulsion.rotor_thrust_n)
            propulsion.speeds[motor] = math.sqrt(clamp(share, 0.0, 1.0))
            propulsion.commands[motor] = propulsion.speeds[motor]
    put(plant.attitude, 0, attitude)
    _sense(plant, ZERO)


@kernel
def _could_touch(plant: Record) -> bool:
    position = get(plant.position_m, 0)
    height = dot(moved(position, get(plant.ground_point_m, 0), -1.0), get(plant.ground_up, 0))
    x, y, z = rotate(inverse(get4(plant.deck, 3)), moved(position, get(plant.deck, 0), -1.0))
    gap = max(abs(x) - plant.deck_half_m[0], abs(y) - plant.deck_half_m[1], -z)
    return height < plant.reach_m or (plant.has_deck and gap < plant.reach_m)


@kernel
def _step_freely(plant: Record, force: Triple, torque: Triple) -> None:
    """MuJoCo's own semi-implicit Euler step, for one body alone, at a fraction of the cost."""
    rates, inertia = get(plant.rates_radps, 0), get(plant.inertia_kgm2, 0)
    momentum = (inertia[0] * rates[0], inertia[1] * rates[1], inertia[2] * rates[2])
    torque = moved(torque, cross(rates, momentum), -1.0)
    acceleration = moved(scaled(DOWN, GRAVITY_MPS2), force, 1 / plant.mass_kg)
    for axis in range(3):
        plant.rates_radps[axis] += torque[axis] / inertia[axis] * STEP_S
        plant.velocity_mps[axis] += acceleration[axis] * STEP_S
        plant.position_m[axis] += plant.velocity_mps[axis] * STEP_S
    put(
        plant.attitude,
        0,
        turned(get4(plant.attitude, 0), scaled(get(plant.rates_radps, 0), STEP_S)),
    )
    for contact in range(4):
        plant.touching[contact] = False


@kernel
def _step_bodies(plant: Record, arrays: Arrays, force: Triple, torque: Triple) -> None:
    _, qpos, qvel, applied, contacts = arrays
    deck_attitude = turned(get4(plant.deck, 3), ZERO)
    put(qpos, 0, get(plant.position_m, 0))
    put(qpos, 3, get4(plant.attitude, 0))
    put(qpos, 7, get(plant.deck, 0) if plant.has_deck else (0.0, 0.0, BURIED_M))
    put(qpos, 10, deck_attitude)
    put(qvel, 0, get(plant.velocity_mps, 0))
    put(qvel, 3, get(plant.rates_radps, 0))
    put(qvel, 6, get(plant.deck, 7))
    put(qvel, 9, rotate(inverse(deck_attitude), get(plant.deck, 10)))
    put(applied, 0, force)
    put(applied, 3, torque)
    # Pushed as it really accelerates; or else the feet creep by a centimetre for each m/s gained.
    gained = moved(get(plant.next_deck, 7), get(plant.deck, 7), -1.0)
    spun = rotate(
        inverse(deck_attitude), moved(get(plant.next_deck, 10), get(plant.deck, 10), -1.0)
    )
    put(applied, 6, scaled(gained, DECK_INERTIA / STEP_S))
    put(applied, 9, scaled(spun, DECK_INERTIA / STEP_S))
    mj_step(plant.model, plant.data)
    for contact in range(4):
        if contacts[contact] > 0 and not plant.touching[contact]:
            _note_impact(plant, contact)
        plant.touching[contact] = contacts[contact] > 0
    put(plant.position_m, 0, get(qpos, 0))
    put(plant.attitude, 0, get4(qpos, 3))
    put(plant.velocity_mps, 0, get(qvel, 0))
    put(plant.rates_radps, 0, get(qvel, 3))


@kernel
def _note_impact(plant: Record, contact: int) -> None:
    velocity, up = get(plant.velocity_mps, 0), get(plant.ground_up, 0)
    if contact % 2 == 0:
        lever = moved(get(plant.position_m, 0), get(plant.deck, 0), -1.0)
        carried = moved(get(plant.deck, 7), cross(get(plant.deck, 10), lever), 1.0)
        velocity, up = moved(velocity, carried, -1.0), rotate(get4(plant.deck, 3), (0.0, 0.0, -1.0))
    into = -dot(velocity, up)
    along = math.sqrt(max(dot(velocity, velocity) - into**2, 0.0))
    row = plant.impacts[plant.impact_count]
    row[0], row[1], row[2], row[3] = plant.step * STEP_S, contact, into, along
    plant.impact_count += 1


@kernel
def _sense(plant: Record, acceleration_mps2: Triple) -> None:
    attitude = get4(plant.attitude, 0)
    force = rotate(inverse(attitude), moved(acceleration_mps2, DOWN, -GRAVITY_MPS2))
    sense_motion(plant.sensors, plant.step, get(plant.rates_radps, 0), force)
    if plant.step % STEPS_AT_50_HZ == 0:
        range_m = _distance_to_surface(plant, rotate(attitude, DOWN))
        sense_place(plant.sensors, plant.step, get(plant.position_m, 0), attitude, range_m)


@kernel
def _distance_to_surface(plant: Record, direction: Triple) -> float:
    """From the aircraft's centre to the deck's top or the ground, whichever comes first."""
    position, up = get(plant.position_m, 0), get(plant.ground_up, 0)
    distance = math.inf
    if dot(direction, up) < 0:
        distance = dot(moved(get(plant.ground_point_m, 0), position, -1.0), up) / dot(direction, up)
    if plant.has_deck:
        to_deck = inverse(get4(plant.deck, 3))
        start = rotate(to_deck, moved(position, get(plant.deck, 0), -1.0))
        ray = rotate(to_deck, direction)
        if start[2] < 0 < ray[2]:
            reach = -start[2] / ray[2]
            x, y, _ = moved(start, ray, reach)
            if abs(x) <= plant.deck_half_m[0] and abs(y) <= plant.deck_half_m[1]:
                distance = min(distance, reach)
    return distance
