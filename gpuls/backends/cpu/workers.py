"""Threads that help a kernel along.

Kernels release the GIL and take their work from shared queues, so the caller starts at once and
helpers join as they wake. Numba's `parallel=True` would abort the process when two Python threads
use it together, and `concurrent.futures` costs as much as a small kernel does.
"""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue

Task = Callable[[], bool]
"""Does what is left of the work, and says whether all of it is now done."""


class _Helpers:
    def __init__(self) -> None:
        self.offers: SimpleQueue[tuple[threading.Lock, list[Task]]] = SimpleQueue()
        self.count = 0

    def hire(self, count: int) -> None:
        while self.count < count:
            self.count += 1
            threading.Thread(target=self._serve, name="gpuls", daemon=True).start()

    def _serve(self) -> None:
        while True:
            busy, offer = self.offers.get()
            with busy:
                _try(offer)


def _try(offer: list[Task]) -> None:
    for task in offer:
        task()


_helpers = cache(_Helpers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.cache_clear)


def work_together(tasks: Sequence[Task]) -> None:
    """Run the first task here, and each other one if a helper starts it in time.

    A task must hold on to all the memory that it uses, since a helper may outlast this call.
    """
    helpers = _helpers()
    helpers.hire(len(tasks) - 1)
    offers = [(threading.Lock(), [task]) for task in tasks[1:]]
    for offer in offers:
        helpers.offers.put(offer)
    done = tasks[0]()
    for busy, task in offers:
        task.clear()
        if not done:
            with busy:
                pass
