"""The 500 Hz loop: the autopilot's step, then the plant's."""

from ....core.arrays import Floats
from ....core.jit import kernel
from ..dynamics import Arrays, step_plant
from ..vectors import Record, get, get4, layout, put
from .control import CONTROL, SETPOINT, run_control
from .estimator import ESTIMATOR, estimate
from .land_detector import CONTACT, LAND_DETECTOR, detect_landing

AUTOPILOT = layout(
    armed="?",
    estimator=ESTIMATOR,
    setpoint=SETPOINT,
    control=CONTROL,
    land_detector=LAND_DETECTOR,
)

# Telemetry is made from a ring with a row for each step. It outlasts a run of MAX_STEPS.
LOG_ROWS = 64
LOG_ATTITUDE, LOG_RATES, LOG_FORCE, LOG_GYRO, LOG_FIELD = 0, 4, 7, 10, 13
LOG_ALTITUDE, LOG_RANGE, LOG_POSITION, LOG_VELOCITY, LOG_WIDTH = 16, 17, 18, 21, 24


@kernel
def run_steps(autopilot: Record, plant: Record, arrays: Arrays, log: Floats, steps: int) -> None:
    readings, control, detector = plant.sensors.readings, autopilot.control, autopilot.land_detector
    estimator, setpoint = autopilot.estimator, autopilot.setpoint
    for _ in range(steps):
        run_control(control, setpoint, estimator, detector.stage >= CONTACT or not autopilot.armed)
        for motor in range(4):
            plant.propulsion.commands[motor] = control.outputs[motor] if autopilot.armed else 0.0
        earlier_force = get(readings.specific_force_mps2, 0)
        step_plant(plant, arrays)
        row = log[plant.step % LOG_ROWS]
        observe(autopilot, readings, plant.step, row)
        for axis in range(3):  # PX4 reports its last 4 ms
            row[LOG_FORCE + axis] = (row[LOG_FORCE + axis] + earlier_force[axis]) / 2
        if autopilot.armed:
            detect_landing(detector, estimator, control, setpoint.thrust, readings.range_m)


@kernel
def observe(autopilot: Record, readings: Record, step: int, row: Floats) -> None:
    estimator = autopilot.estimator
    estimate(estimator, readings, step)
    put(row, LOG_ATTITUDE, get4(estimator.attitude, 0))
    put(row, LOG_RATES, get(autopilot.control.rates_radps, 0))
    put(row, LOG_FORCE, get(readings.specific_force_mps2, 0))
    put(row, LOG_GYRO, get(estimator.rates_radps, 0))
    put(row, LOG_FIELD, get(readings.field_gauss, 0))
    row[LOG_ALTITUDE], row[LOG_RANGE] = readings.pressure_altitude_m, readings.range_m
    put(row, LOG_POSITION, get(estimator.position_m, 0))
    put(row, LOG_VELOCITY, get(estimator.velocity_mps, 0))
