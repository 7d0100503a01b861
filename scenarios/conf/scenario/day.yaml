# The reference world: a straight road at 3 m/s, in daylight, clear air and a light wind.
