"""PX4's cascade with its default gains: position, velocity, attitude, rates, then the mixer."""

import math

import numpy as np

from ....core.geometry import GRAVITY_MPS2
from ....core.jit import kernel
from ....core.settings import Triple
from ...vectors import moved, scaled
from ..airframe import ROTORS, TILT_MIX, rate_gain_scales
from ..settings import AircraftSettings
from ..vectors import (
    FOUR,
    SCALAR,
    STEP_S,
    VECTOR,
    Quaternion,
    Record,
    clamp,
    facing,
    fill,
    get,
    get4,
    inverse,
    layout,
    product,
    put,
    rotate,
    turned,
)

RATES, ATTITUDE, LOCAL = range(3)  # the outermost loop that runs

POSITION_P = (0.95, 0.95, 1.0)
VELOCITY_P, VELOCITY_I, VELOCITY_D = (1.8, 1.8, 4.0), (0.4, 0.4, 2.0), (0.2, 0.2, 0.0)
MAX_SPEED_MPS, MAX_CLIMB_MPS, MAX_SINK_MPS = 12.0, 3.0, 1.5
MAX_LEVEL_ACCELERATION_MPS2 = GRAVITY_MPS2  # a tilt of 45 degrees
MIN_THRUST, LEVEL_THRUST_MARGIN = 0.12, 0.3
SMOOTHING_RADPS = 50.0
ATTITUDE_P, YAW_WEIGHT = (4.0, 4.0, 2.8), 0.4
MAX_RATES_RADPS = (math.radians(220), math.radians(220), math.radians(200))
RATE_P, RATE_I, RATE_D = (0.15, 0.15, 0.2), (0.2, 0.2, 0.1), (0.003, 0.003, 0.0)
MAX_RATE_INTEGRAL = 0.3
YAW_MARGIN = 0.15  # of thrust, given up at full throttle to keep some yaw control


def _low_pass_share(cutoff_hz: float) -> float:
    return -math.expm1(-2 * math.pi * cutoff_hz * STEP_S)


GYRO_SHARE = _low_pass_share(40 / math.sqrt(2))  # the delay of PX4's second-order 40 Hz filter
RATE_D_SHARE, VELOCITY_D_SHARE, YAW_TORQUE_SHARE = map(_low_pass_share, (20, 5, 2))

SETPOINT = layout(
    loop="i8",
    attitude=FOUR,
    rates_radps=VECTOR,
    thrust=SCALAR,
    position_m=VECTOR,  # here and in the next two, NaN leaves an axis out
    velocity_mps=VECTOR,
    acceleration_mps2=VECTOR,
    yaw_rad=SCALAR,
    yaw_rate_radps=SCALAR,
)
CONTROL = layout(
    hover_thrust=SCALAR,
    gain_scales=VECTOR,
    sink_demand_mps=SCALAR,  # NaN unless the climb rate is controlled
    velocity_integral=VECTOR,
    acceleration_mps2=VECTOR,
    reference=FOUR,
    reference_rates_radps=VECTOR,
    rates_radps=VECTOR,
    angular_acceleration_radps2=VECTOR,
    rate_integral=VECTOR,
    torque=VECTOR,
    thrusts=FOUR,  # the last four steps' setpoints: PX4's acts up to 8 ms late
    outputs=FOUR,  # shares of full speed
)


def start_control(
    control: Record, setpoint: Record, aircraft: AircraftSettings, attitude: Record, speeds: Record
) -> None:
    """Hold the estimated `attitude`, with the integrators where the motors' `speeds` need them."""
    thrusts = speeds**2
    forward, right, _ = thrusts @ np.array(ROTORS) / (4 * TILT_MIX)
    fill(
        control,
        hover_thrust=1 / aircraft.thrust_to_weight,
        gain_scales=rate_gain_scales(aircraft),
        reference=attitude,
        thrusts=thrusts.mean(),
        rate_integral=(-right, forward, 0),
    )
    fill(setpoint, loop=ATTITUDE, attitude=attitude, thrust=thrusts.mean())


@kernel
def run_control(control: Record, setpoint: Record, estimator: Record, grounded: bool) -> None:
    """Each loop writes the next one's setpoint. On the ground the integrators are held empty."""
    control.sink_demand_mps = math.nan
    if setpoint.loop == LOCAL:
        _follow_position(control, setpoint, estimator, grounded)
    if setpoint.loop == RATES:
        put(control.reference, 0, get4(estimator.attitude, 0))
    else:
        _follow_attitude(control, setpoint, get4(estimator.attitude, 0))
    _follow_rates(control, setpoint, get(estimator.rates_radps, 0), grounded)
    oldest, second, third, newest = get4(control.thrusts, 0)
    put(control.thrusts, 0, (second, third, newest, setpoint.thrust))
    _mix(control, oldest)


@kernel
def _follow_position(control: Record, setpoint: Record, estimator: Record, grounded: bool) -> None:
    north, east, down = (
        _velocity_demand(setpoint, estimator, 0),
        _velocity_demand(setpoint, estimator, 1),
        _velocity_demand(setpoint, estimator, 2),
    )
    speed = math.hypot(north, east)
    if speed > MAX_SPEED_MPS:
        north, east = north * MAX_SPEED_MPS / speed, east * MAX_SPEED_MPS / speed
    if not math.isnan(down):
        down = control.sink_demand_mps = clamp(down, -MAX_CLIMB_MPS, MAX_SINK_MPS)
    north = _acceleration_demand(control, setpoint, estimator, 0, north)
    east = _acceleration_demand(control, setpoint, estimator, 1, east)
    down = _acceleration_demand(control, setpoint, estimator, 2, down)
    if grounded and not (control.sink_demand_mps < 0 or setpoint.acceleration_mps2[2] < 0):
        north, east, down = 0.0, 0.0, GRAVITY_MPS2
        put(control.velocity_integral, 0, (0.0, 0.0, 0.0))

    lift = clamp(control.hover_thrust * (1 - down / GRAVITY_MPS2), MIN_THRUST, 1.0)
    slope = min(math.hypot(north, east), MAX_LEVEL_ACCELERATION_MPS2) / GRAVITY_MPS2
    lift = min(lift, math.sqrt(1 - min(lift * slope, LEVEL_THRUST_MARGIN) ** 2))
    push = min(lift * slope, math.sqrt(1 - lift**2))
    bearing = math.atan2(east, north)
    body_down = (-push * math.cos(bearing), -push * math.sin(bearing), lift)
    setpoint.yaw_rad += setpoint.yaw_rate_radps * STEP_S
    put(setpoint.attitude, 0, facing(body_down, setpoint.yaw_rad))
    setpoint.thrust = math.hypot(lift, push)


@kernel
def _velocity_demand(setpoint: Record, estimator: Record, axis: int) -> float:
    pull = POSITION_P[axis] * (setpoint.position_m[axis] - estimator.position_m[axis])
    return _sum_of_given(pull, setpoint.velocity_mps[axis])


@kernel
def _acceleration_demand(
    control: Record, setpoint: Record, estimator: Record, axis: int, velocity_mps: float
) -> float:
    change = estimator.acceleration_mps2[axis] - control.acceleration_mps2[axis]
    control.acceleration_mps2[axis] += VELOCITY_D_SHARE * change
    miss = velocity_mps - estimator.velocity_mps[axis]
    push = VELOCITY_P[axis] * miss + control.velocity_integral[axis]
    push -= VELOCITY_D[axis] * control.acceleration_mps2[axis]
    if abs(push) < GRAVITY_MPS2 or push * miss < 0:  # no winding up in saturation, or on NaN
        control.velocity_integral[axis] += VELOCITY_I[axis] * miss * STEP_S
    return _sum_of_given(push, setpoint.acceleration_mps2[axis])


@kernel
def _sum_of_given(a: float, b: float) -> float:
    return b if math.isnan(a) else a if math.isnan(b) else a + b


@kernel
def _follow_attitude(control: Record, setpoint: Record, attitude: Quaternion) -> None:
    reference, rates = get4(control.reference, 0), get(control.reference_rates_radps, 0)
    gap = _angles(product(inverse(reference), get4(setpoint.attitude, 0)))
    rates = moved(scaled(rates, 1 - 2 * SMOOTHING_RADPS * STEP_S), gap, SMOOTHING_RADPS**2 * STEP_S)
    reference = turned(reference, scaled(rates, STEP_S))
    put(control.reference, 0, reference)
    put(control.reference_rates_radps, 0, rates)

    # Tilt comes first: only part of the heading error is left in.
    error = product(inverse(attitude), reference)
    half_dropped = (YAW_WEIGHT - 1) * math.atan2(
        math.copysign(1.0, error[0]) * error[3], abs(error[0])
    )
    x, y, z = _angles(product(error, (math.cos(half_dropped), 0.0, 0.0, math.sin(half_dropped))))
    demand = (ATTITUDE_P[0] * x, ATTITUDE_P[1] * y, ATTITUDE_P[2] / YAW_WEIGHT * z)
    demand = moved(demand, rotate(inverse(attitude), (0.0, 0.0, 1.0)), setpoint.yaw_rate_radps)
    for axis in range(3):
        limit = MAX_RATES_RADPS[axis]
        setpoint.rates_radps[axis] = clamp(demand[axis], -limit, limit)


@kernel
def _angles(error: Quaternion) -> Triple:
    return scaled((error[1], error[2], error[3]), math.copysign(2.0, error[0]))


@kernel
def _follow_rates(control: Record, setpoint: Record, gyro_radps: Triple, grounded: bool) -> None:
    for axis in range(3):
        change = GYRO_SHARE * (gyro_radps[axis] - control.rates_radps[axis])
        control.rates_radps[axis] += change
        slope = control.angular_acceleration_radps2[axis]
        slope += RATE_D_SHARE * (change / STEP_S - slope)
        control.angular_acceleration_radps2[axis] = slope
        miss = setpoint.rates_radps[axis] - control.rates_radps[axis]
        gain = control.gain_scales[axis]
        integral = 0.0 if grounded else control.rate_integral[axis]
        torque = gain * (RATE_P[axis] * miss - RATE_D[axis] * slope) + integral
        integral += gain * RATE_I[axis] * miss * STEP_S
        control.rate_integral[axis] = clamp(integral, -MAX_RATE_INTEGRAL, MAX_RATE_INTEGRAL)
        share = YAW_TORQUE_SHARE if axis == 2 else 1.0
        control.torque[axis] += share * (torque - control.torque[axis])


@kernel
def _mix(control: Record, thrust: float) -> None:
    """Thrust is lowered to make room for tilt but never raised, and yaw takes what is left."""
    roll, pitch, yaw = get(control.torque, 0)
    spread = TILT_MIX * (abs(roll) + abs(pitch))
    thrust = min(thrust, max(1 - spread, 0.5))
    kept = TILT_MIX * min(1.0, min(thrust, 1 - thrust) / spread) if spread > 0 else 0.0
    outputs = control.outputs
    for motor in range(4):
        forward, right, turning = ROTORS[motor]
        outputs[motor] = thrust + kept * (forward * pitch - right * roll)
        yaw = turning * clamp(turning * yaw, -outputs[motor], 1 + YAW_MARGIN - outputs[motor])
    excess = 0.0
    for motor in range(4):
        outputs[motor] += ROTORS[motor][2] * yaw
        excess = max(excess, outputs[motor] - 1)
    for motor in range(4):
        outputs[motor] = math.sqrt(max(outputs[motor] - excess, 0.0))  # THR_MDL_FAC = 1
