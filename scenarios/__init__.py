"""Whatever joins two folders: trials, sweeps and data sets."""

import gymnasium

# `gymnasium.make("landbench.scenarios:Landing-v0")` imports this package to find the name.
gymnasium.register("Landing-v0", "landbench.scenarios.environment:LandingEnv")
