"""Time and extra memory of one call, on the host or on a card."""

import ctypes
import re
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

TIME_BUDGET = 2.0
MOST_RUNS = 15


class Measurement(NamedTuple):
    result: Any
    seconds: float
    extra_bytes: float


def _host_memory(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


class Host:
    """Memory is the rise in the peak resident size, which sees C++ libraries too; Linux only."""

    def wait(self):
        pass

    def begin(self):
        if sys.platform == "linux":
            ctypes.CDLL(None).malloc_trim(0)
            Path("/proc/self/clear_refs").write_text("5")
            self.before = _host_memory("VmRSS")

    def peak(self):
        return _host_memory("VmHWM") - self.before if sys.platform == "linux" else float("nan")


class Card:
    """Memory is the growth of CuPy's pool."""

    def __init__(self, cupy):
        self.cupy, self.pool = cupy, cupy.get_default_memory_pool()

    def wait(self):
        self.cupy.cuda.Device().synchronize()

    def begin(self):
        self.pool.free_all_blocks()
        self.before = self.pool.total_bytes()

    def peak(self):
        return self.pool.total_bytes() - self.before


def measure(call, place, warm_up=None):
    """The median of up to 15 runs within two seconds; a slower call runs once."""
    (warm_up or call)()
    place.wait()
    place.begin()
    times, extra = [], None
    while not times or (len(times) < MOST_RUNS and sum(times) < TIME_BUDGET):
        result = None
        start = time.perf_counter()
        result = call()
        place.wait()
        times.append(time.perf_counter() - start)
        extra = place.peak() if extra is None else extra
    return Measurement(result, median(times), extra)
