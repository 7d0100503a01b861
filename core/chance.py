"""One random stream for each source of chance, so that changing one leaves the others alone."""

import math
import zlib

import numpy as np


def stream(seed: int, source: str, *keys: int) -> np.random.Generator:
    """The stream named `source` of a trial. `keys` (a tile, a frame) may be negative."""
    spawn_key = (zlib.crc32(source.encode()), *(key % 2**32 for key in keys))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=spawn_key))


def log_uniform(chance: np.random.Generator, low: float, high: float) -> float:
    return math.exp(chance.uniform(math.log(low), math.log(high)))
