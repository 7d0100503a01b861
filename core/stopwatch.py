"""CPU time, added up by stage."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.calls: Counter[str] = Counter()

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start_s = time.process_time()
        yield
        self.seconds[stage] += time.process_time() - start_s
        self.calls[stage] += 1
