"""The aircraft: dynamics, wind, sensors and autopilots."""
