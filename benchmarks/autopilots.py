"""The embedded autopilot beside real PX4: step responses, estimator errors and speed.

    PX4_BINARY=.../bin/px4 python benchmarks/autopilots.py [--seeds 5] [--plot FILE]

Both fly the same aircraft, sensors and seeds, on the same open-loop attitude setpoints.
"""

import argparse
import math
import os
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from landbench.core.geometry import (
    euler_to_matrix,
    matrix_to_euler,
    matrix_to_quaternion,
    matrix_to_rotation_vector,
)
from landbench.core.mavlink import IGNORE_BODY_RATES, OFFBOARD_MAIN_MODE, Codec, mavlink
from landbench.core.telemetry import Telemetry
from landbench.sim.flight.flight import Flight
from landbench.sim.flight.settings import AircraftSettings, AutopilotSettings, SensorSettings
from landbench.sim.start import Start
from landbench.sim.weather import Weather, WeatherSettings

AIRCRAFT = AircraftSettings()
# Roll, pitch and yaw in degrees, and thrust over hover thrust, as a function of time.
Manoeuvre = Callable[[float], tuple[float, float, float, float]]
STEP_AT_S = 3.0
STEPS: dict[str, tuple[float, float, float, float]] = {
    "roll_deg": (10, 0, 0, 1),
    "yaw_deg": (0, 0, 30, 1),
    "lift_mps2": (0, 0, 0, 1.2),
}
CHASES: dict[str, Manoeuvre] = {
    "hover": lambda t: (0, 0, 0, 1),
    "stop and go": lambda t: (0, (-14, -7, 8, 0)[int(t / 3) % 4], 0, 1.01),
    "circling": lambda t: (7 * math.sin(0.27 * t), -7 * math.cos(0.27 * t), 0, 1.01),
}


def fly(name: str, manoeuvre: Manoeuvre, seconds: float, seed: int, step_s: float) -> pd.DataFrame:
    flight = Flight(
        AIRCRAFT,
        SensorSettings(),
        AutopilotSettings.model_validate({"name": name}),
        Weather.draw(WeatherSettings(wind_mps=0), seed),
        None,
        lambda north, east: (0.0, (0.0, 0.0, -1.0)),
        Start(np.array([0.0, 0.0, -25.0]), np.zeros(3), 0.0),
        seed,
    )
    codec, telemetry, rows, truths = Codec(), Telemetry(flight.boot_offset_s), [], []
    offboard = mavlink.MAVLink_command_long_message(
        1, 1, mavlink.MAV_CMD_DO_SET_MODE, 0, 1, OFFBOARD_MAIN_MODE, *[0] * 5
    )
    climb_mps, flying_s = 0.0, 0.0
    try:
        for index in range(round(seconds / step_s)):
            *angles_deg, thrust = manoeuvre(index * step_s)
            attitude = list(matrix_to_quaternion(euler_to_matrix(*np.radians(angles_deg))))
            setpoint = mavlink.MAVLink_set_attitude_target_message(
                0, 1, 1, IGNORE_BODY_RATES, attitude, 0, 0, 0, thrust / AIRCRAFT.thrust_to_weight
            )
            commands = codec.encode(setpoint) + (b"" if index else codec.encode(offboard))
            began_s = time.perf_counter()
            data = flight.advance((index + 1) * step_s, commands)
            flying_s += time.perf_counter() - began_s
            telemetry.feed(data)
            truth = flight.truth()
            roll, _, yaw = np.degrees(matrix_to_euler(truth.aircraft.rotation))
            before_mps, climb_mps = climb_mps, -truth.aircraft.velocity_mps[2]
            row = {"time_s": truth.time_s, "roll_deg": roll, "yaw_deg": yaw}
            row["lift_mps2"] = (climb_mps - before_mps) / step_s
            if telemetry.inertial:
                row["age_ms"] = 1000 * (truth.time_s - telemetry.inertial[-1].time_s)
            truths.append(truth)
            if index >= 2:  # by now the telemetry for that moment has come
                estimate = telemetry.attitude_at(truths[-3].time_s)
                error = matrix_to_rotation_vector(estimate @ truths[-3].aircraft.rotation.T)
                row["north_deg"], row["east_deg"], row["heading_deg"] = np.degrees(error)
            rows.append(row)
    finally:
        flight.close()
    return pd.DataFrame(rows).assign(speed=seconds / flying_s)


def step_response(name: str, column: str) -> pd.Series:
    flown = fly(name, lambda t: STEPS[column] if t >= STEP_AT_S else (0, 0, 0, 1), 7, 0, 0.004)
    response = flown.set_index(flown.time_s - STEP_AT_S)[column]
    size = 0.2 * 9.80665 if column == "lift_mps2" else max(STEPS[column])
    return (response.loc[0:] - response.loc[-0.1:0].mean()) / size


def estimator_errors(flown: pd.DataFrame) -> dict[str, float]:
    tilt = flown[["north_deg", "east_deg"]]
    return {
        "tilt RMS, deg": math.sqrt((tilt**2).sum(axis=1).mean()),
        "tilt max, deg": math.sqrt((tilt**2).sum(axis=1).max()),
        "tilt change in 1 s, deg": math.sqrt((tilt.diff(20) ** 2).sum(axis=1).mean()),
        "heading RMS, deg": math.sqrt((flown.heading_deg**2).mean()),
        "heading change in 1 s, deg": math.sqrt((flown.heading_deg.diff(20) ** 2).mean()),
        "IMU age, ms": flown.age_ms.mean(),
        "times real time": flown.speed.iloc[0],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="The embedded autopilot beside real PX4.")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--plot", help="save the step responses as a picture")
    arguments = parser.parse_args()
    names = ["embedded", "px4"] if os.environ.get("PX4_BINARY") else ["embedded"]

    responses = {(column, name): step_response(name, column) for column in STEPS for name in names}
    steps = {
        key: {
            f"{share:.0%} after, ms": 1000 * (response >= share).idxmax()
            for share in (0.1, 0.5, 0.9)
        }
        | {"peak, %": 100 * response.max()}
        for key, response in responses.items()
    }
    print(pd.DataFrame(steps).round(0).to_string(), end="\n\n")
    errors = {
        (chase, name): pd.DataFrame(
            estimator_errors(fly(name, manoeuvre, 30, seed, 0.05))
            for seed in range(arguments.seeds)
        ).mean()
        for chase, manoeuvre in CHASES.items()
        for name in names
    }
    print(pd.DataFrame(errors).round(2).to_string())
    if arguments.plot:
        plot(responses, arguments.plot)


def plot(responses: dict[tuple[str, str], pd.Series], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 2.6), layout="constrained")
    titles = ("Roll, 10°", "Yaw, 30°", "Thrust, +20%")
    panels = zip(figure.subplots(1, 3, sharey=True), STEPS, titles, (1.5, 4, 0.15), strict=True)
    for axes, column, title, seconds in panels:
        for (flown, name), response in responses.items():
            if flown == column:
                axes.plot(response.loc[:seconds], "--" if name == "px4" else "-", label=name)
        axes.set(title=title, xlabel="seconds")
    figure.axes[0].set_ylabel("share of the step")
    figure.axes[0].legend()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main()
