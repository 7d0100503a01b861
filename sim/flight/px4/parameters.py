"""The PX4 parameters that describe the aircraft and let it fly without GNSS or a radio."""

from ..airframe import ROTORS, rate_gain_scales
from ..settings import AircraftSettings, AutopilotSettings


def px4_parameters(aircraft: AircraftSettings, settings: AutopilotSettings) -> dict[str, float]:
    parameters: dict[str, float] = {
        "SYS_HAS_GPS": 0,
        "EKF2_GPS_CTRL": 0,
        "EKF2_HGT_REF": 0,  # the barometer
        "EKF2_RNG_CTRL": 0,  # a deck that comes and goes below is no height reference
        "EKF2_MULTI_IMU": 1,
        "COM_RC_IN_MODE": 4,  # no sticks
        "COM_OF_LOSS_T": settings.offboard_loss_s,
        "THR_MDL_FAC": 1,  # thrust grows with the square of a motor's output
        "MPC_THR_HOVER": 1 / aircraft.thrust_to_weight,
        "SDLOG_MODE": 0,  # log while armed
        "SDLOG_PROFILE": 1,
    }
    if settings.aided:
        parameters |= {"EKF2_EV_CTRL": 3, "EKF2_HGT_REF": 3}  # position and height from odometry
    for axis, scale in zip(("ROLL", "PITCH", "YAW"), rate_gain_scales(aircraft), strict=True):
        parameters[f"MC_{axis}RATE_K"] = scale
    for index, (forward, right, turning) in enumerate(ROTORS):
        parameters[f"CA_ROTOR{index}_PX"] = forward * aircraft.rotor_offset_m
        parameters[f"CA_ROTOR{index}_PY"] = right * aircraft.rotor_offset_m
        parameters[f"CA_ROTOR{index}_KM"] = turning * aircraft.yaw_torque_m
    return parameters | settings.parameters
