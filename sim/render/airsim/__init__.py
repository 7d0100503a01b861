"""AirSim draws the scene; landbench flies it and adds heat, fog and the sensors."""
