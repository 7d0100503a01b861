"""Whatever joins two folders: trials, sweeps and data sets."""
