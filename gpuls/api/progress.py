"""What a `callback` is shown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

from gpuls.backends.interface import Array
from gpuls.solver.levels import Level

if TYPE_CHECKING:
    from gpuls.api.problem import Problem


@dataclass(frozen=True)
class Progress:
    """The state of a run.

    Attributes
    ----------
    iterations : int
        Level set steps so far, on all levels of the pyramid.
    fraction : float
        An estimate of the share of the work that is done. It never falls, and ends at 1.
    foreground : array of bool
        One side of the current boundary, at full resolution, computed when asked for. Unless
        `seeds` or `init` name the object, only the last report is sure to have the right side.
    """

    iterations: int
    fraction: float
    _foreground: Callable[[], Array] = field(repr=False)

    @cached_property
    def foreground(self) -> Array:
        return self._foreground()


class Reporter:
    """Turns the solver's rounds into calls of the user's callback."""

    def __init__(
        self, callback: Callable[[Progress], object], finest: Level, problem: "Problem"
    ) -> None:
        self.callback, self.finest, self.problem = callback, finest, problem
        self.fraction = 0.0

    def __call__(self, level: Level, phi: Array, iterations: int) -> bool:
        # Each round covers a third of what is left of its level's share of the work.
        share = (level.size / self.finest.size) ** 0.5
        self.fraction += max(0.99 * share - self.fraction, 0) / 3
        foreground = partial(self._enlarge, phi > 0, level.spacing)
        return bool(self.callback(Progress(iterations, self.fraction, foreground)))

    def _enlarge(self, inside: Array, spacing: tuple[float, ...]) -> Array:
        finest = self.finest
        for axis, length in enumerate(finest.shape):
            block = round(spacing[axis] / finest.spacing[axis])
            inside = inside.take(finest.backend.xp.arange(length) // block, axis=axis)
        return self.problem.deliver(inside if finest.mask is None else inside & finest.mask)
