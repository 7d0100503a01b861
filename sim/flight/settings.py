"""The aircraft, its sensors and its autopilot. The defaults are an X500-class quadcopter."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from ...core.settings import Settings

Inertia = Annotated[float, Field(ge=1e-6, le=100)]
ParameterName = Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Z0-9_]{0,15}$")]


class AircraftSettings(Settings):
    """A quadcopter in X form. Values are those of PX4's x500 model unless marked as assumed."""

    mass_kg: float = Field(default=2.064, ge=0.2, le=100)
    """Take-off mass."""
    inertia_kgm2: tuple[Inertia, Inertia, Inertia] | None = None
    """About forward, right and down. Null scales the X500's by mass and rotor offset squared."""
    thrust_to_weight: float = Field(default=1.69, ge=1.1, le=8)
    """All four motors at full speed."""
    rotor_offset_m: float = Field(default=0.174, ge=0.04, le=2)
    """Each hub is this far from the centre, both forward and sideways."""
    rotor_radius_m: float = Field(default=0.14, ge=0.02, le=2)
    """Sets the ground effect, and the disc that can strike."""
    rotor_height_m: float = Field(default=0.06, ge=-0.5, le=0.5)
    """Of the hubs above the centre."""
    yaw_torque_m: float = Field(default=0.016, ge=0.002, le=0.2)
    """A rotor's drag torque over its thrust."""
    motor_lag_up_s: float = Field(default=0.0125, ge=0.002, le=0.15)
    """Time constant of a rotor that speeds up."""
    motor_lag_down_s: float = Field(default=0.025, ge=0.002, le=0.15)
    """Time constant of a rotor that slows down."""
    rotor_drag_n_per_mps: float = Field(default=0.25, ge=0, le=20)
    """Of all four rotors at hover speed, for air that crosses their discs."""
    drag_area_m2: float = Field(default=0.05, ge=0, le=5)
    """Drag coefficient times area of the body (assumed)."""
    ground_effect: float = Field(default=1.0, ge=0, le=3)
    """Scales the extra thrust near a surface: 1 is Cheeseman and Bennett's single rotor."""
    body_radius_m: float = Field(default=0.09, ge=0.01, le=1)
    """Of the sphere that stands for the body in a strike (assumed)."""
    foot_offset_m: float = Field(default=0.18, ge=0.03, le=2)
    """Each foot is this far from the centre, both forward and sideways (wider than the X500's)."""
    gear_height_m: float = Field(default=0.23, ge=0.03, le=2)
    """From the centre down to the soles."""
    foot_friction: float = Field(default=0.8, ge=0.01, le=3)
    """Coulomb friction on the deck and the ground (assumed)."""
    contact_time_s: float = Field(default=0.02, ge=0.004, le=0.2)
    """Softness of the gear: the time constant of MuJoCo's `solref`."""
    contact_damping: float = Field(default=1.0, ge=0.1, le=5)
    """The damping ratio of MuJoCo's `solref`; under 1 the gear bounces."""

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.gear_height_m <= max(self.body_radius_m, -self.rotor_height_m):
            raise ValueError("gear_height_m must reach below body_radius_m and the rotors")
        if self.inertia_kgm2 and 2 * max(self.inertia_kgm2) > sum(self.inertia_kgm2):
            raise ValueError("no moment in inertia_kgm2 can exceed the sum of the other two")
        return self


class SensorSettings(Settings):
    """Noises are standard deviations of one sample. Biases are drawn for each trial and axis."""

    latency_s: float = Field(default=0.08, ge=0, le=5)
    """From a frame's exposure to the command that uses it."""
    gyro_noise_radps: float = Field(default=0.005, ge=0, le=0.2)
    """At 250 Hz, with the rotors' vibration."""
    gyro_bias_radps: float = Field(default=0.001, ge=0, le=0.05)
    """What is left after calibration."""
    accelerometer_noise_mps2: float = Field(default=0.1, ge=0, le=5)
    """At 250 Hz, with the rotors' vibration."""
    accelerometer_bias_mps2: float = Field(default=0.05, ge=0, le=1)
    """What is left after calibration."""
    barometer_noise_m: float = Field(default=0.15, ge=0, le=5)
    """In pressure altitude, at 50 Hz."""
    barometer_drift_m: float = Field(default=0.5, ge=0, le=20)
    """A bias that wanders over minutes. The datum itself is unknown to within 300 m."""
    compass_noise_gauss: float = Field(default=0.003, ge=0, le=0.1)
    """At 50 Hz, in a field of 0.48 gauss."""
    compass_bias_gauss: float = Field(default=0.005, ge=0, le=0.1)
    """Hard iron that is left after calibration."""
    rangefinder_max_m: float = Field(default=12.0, ge=0.5, le=200)
    """In clear air."""
    rangefinder_noise_m: float = Field(default=0.02, ge=0, le=1)
    """At close range; it doubles at `rangefinder_max_m`."""
    rangefinder_bias_m: float = Field(default=0.01, ge=0, le=1)
    """A fixed offset."""
    odometry_noise_m: float = Field(default=0.02, ge=0, le=2)
    """Of the position source that `autopilot.aided` fits, at 50 Hz."""
    odometry_drift_m: float = Field(default=0.2, ge=0, le=20)
    """Its bias, which wanders over minutes."""


class AutopilotSettings(Settings):
    name: Literal["embedded", "px4"] = "embedded"
    """landbench's own autopilot, or a PX4 SITL that you have built."""
    aided: bool = False
    """Fit a source of position, which position and velocity setpoints need."""
    offboard_loss_s: float = Field(default=1.0, ge=0.1, le=60)
    """Offboard mode ends after this long without a setpoint (COM_OF_LOSS_T)."""
    tilt_error_deg: float = Field(default=1.5, ge=0, le=15)
    """Embedded only: RMS of the slow tilt error, on top of what the sensors cause."""
    yaw_error_deg: float = Field(default=5.0, ge=0, le=45)
    """Embedded only: RMS of the slow heading error, on top of what the sensors cause."""
    error_time_s: float = Field(default=30.0, ge=1, le=10_000)
    """Embedded only: the time over which those two errors change."""
    binary: str | None = None
    """PX4 only: the path of `bin/px4` in its build folder. Null reads `PX4_BINARY`."""
    parameters: dict[ParameterName, int | float] = Field(default_factory=dict, max_length=500)
    """PX4 only: parameters to set at boot, over landbench's."""
    timeout_s: float = Field(default=30.0, gt=0, le=3600)
    """PX4 only: a PX4 that is silent for this much wall time has hung."""
