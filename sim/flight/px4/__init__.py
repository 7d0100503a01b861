"""landbench as the lockstep simulator of a PX4 SITL that the user has built."""
