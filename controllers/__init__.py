"""From percepts and telemetry to MAVLink commands."""
