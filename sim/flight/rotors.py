"""Motors, rotors and drag: the force and torque on the airframe."""

import math

from ...core.jit import kernel
from ...core.settings import Triple
from ..vectors import dot, moved
from .airframe import AIR_DENSITY_KGPM3, ROTORS, full_thrust_n
from .settings import AircraftSettings
from .vectors import FOUR, SCALAR, STEP_S, Record, clamp, fill, layout

PROPULSION = layout(
    commands=FOUR,  # shares of full speed, as are `speeds`
    speeds=FOUR,
    rising_share=SCALAR,
    falling_share=SCALAR,
    rotor_thrust_n=SCALAR,
    rotor_drag_n_per_mps=SCALAR,  # of one rotor at full speed
    body_drag_kg_per_m=SCALAR,
    offset_m=SCALAR,
    radius_m=SCALAR,
    height_m=SCALAR,
    yaw_torque_m=SCALAR,
    ground_effect=SCALAR,
)


def start_propulsion(propulsion: Record, aircraft: AircraftSettings) -> None:
    hover_speed = aircraft.thrust_to_weight**-0.5
    fill(
        propulsion,
        rising_share=-math.expm1(-STEP_S / aircraft.motor_lag_up_s),
        falling_share=-math.expm1(-STEP_S / aircraft.motor_lag_down_s),
        rotor_thrust_n=full_thrust_n(aircraft) / 4,
        rotor_drag_n_per_mps=aircraft.rotor_drag_n_per_mps / (4 * hover_speed),
        body_drag_kg_per_m=0.5 * AIR_DENSITY_KGPM3 * aircraft.drag_area_m2,
        offset_m=aircraft.rotor_offset_m,
        radius_m=aircraft.rotor_radius_m,
        height_m=aircraft.rotor_height_m,
        yaw_torque_m=aircraft.yaw_torque_m,
        ground_effect=aircraft.ground_effect,
    )


@kernel
def spin(propulsion: Record) -> None:
    for motor in range(4):
        gap = clamp(propulsion.commands[motor], 0.0, 1.0) - propulsion.speeds[motor]
        share = propulsion.rising_share if gap > 0 else propulsion.falling_share
        propulsion.speeds[motor] += share * gap


@kernel
def wrench(propulsion: Record, airspeed_mps: Triple, clearance_m: float) -> tuple[Triple, Triple]:
    """Force and torque in body axes, for the body's velocity through the air in those axes."""
    rotor_height_m = max(clearance_m + propulsion.height_m, propulsion.radius_m / 2)
    cushion = 1 / (1 - propulsion.ground_effect * (propulsion.radius_m / (4 * rotor_height_m)) ** 2)
    thrust = roll = pitch = yaw = drag = 0.0
    for motor in range(4):
        forward, right, turning = ROTORS[motor]
        push = propulsion.rotor_thrust_n * propulsion.speeds[motor] ** 2
        thrust += cushion * push
        roll -= cushion * push * right * propulsion.offset_m
        pitch += cushion * push * forward * propulsion.offset_m
        yaw += push * turning * propulsion.yaw_torque_m
        drag += propulsion.rotor_drag_n_per_mps * propulsion.speeds[motor]
    rotors = (-drag * airspeed_mps[0], -drag * airspeed_mps[1], -thrust)
    body_drag = propulsion.body_drag_kg_per_m * math.sqrt(dot(airspeed_mps, airspeed_mps))
    lever = propulsion.height_m
    torque = (roll + lever * rotors[1], pitch - lever * rotors[0], yaw)
    return moved(rotors, airspeed_mps, -body_drag), torque
