"""What a `callback` is shown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

from gpuls.api.arrays import Route
from gpuls.backends.interface import Array
from gpuls.backends.tiling import Shape
from gpuls.solver.levels import Level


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
        self, callback: Callable[[Progress], object], route: Route, finest: Level, shape: Shape
    ) -> None:
        self.callback, self.route, self.finest, self.shape = callback, route, finest, shape
        self.fraction = 0.0

    def __call__(self, level: Level, phi: Array, iterations: int) -> bool:
        # Each round covers a third of what is left of its level's share of the samples.
        share = (prod(level.shape) / self.finest.size) ** 0.5
        self.fraction += max(0.99 * share - self.fraction, 0) / 3
        inside, spacing = phi > 0, level.spacing
        return bool(
            self.callback(
                Progress(iterations, self.fraction, lambda: self._enlarge(inside, spacing))
            )
        )

    def _enlarge(self, inside: Array, spacing: tuple[float, ...]) -> Array:
        finest, xp = self.finest, self.route.backend.xp
        for axis, length in enumerate(finest.shape):
            block = round(spacing[axis] / finest.spacing[axis])
            inside = inside.take(xp.arange(length) // block, axis=axis)
        if finest.mask is not None:
            inside = inside & finest.mask
        return self.route.deliver(inside.reshape(self.shape))
