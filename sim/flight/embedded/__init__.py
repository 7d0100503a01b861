"""An autopilot that speaks MAVLink 2 and behaves as PX4 does."""
