"""Alternates fitting the regions with moving the boundary, from coarse to fine (eqs. 15 and 18)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpuls.backends.interface import Array, Table
from gpuls.formulas import regions
from gpuls.formulas.curvature import Step
from gpuls.models import RegionModel
from gpuls.solver.band import ETA, Band, band_room
from gpuls.solver.levels import Level
from gpuls.solver.prices import separation
from gpuls.solver.seeds import FEW_SEEDS

SWEEPS_PER_ROUND = 6


class Care(NamedTuple):
    rounds_per_fit: int
    sleep_below: float
    """A tile sleeps when no sample moves this far in a round; changing side is up to 2."""
    refit_above: float
    """The force is renewed when it has drifted by this share of the regions' separation."""


FINE = Care(2, 0.5, 0.03)
"""Two rounds, because the first sees a halo that has not yet moved."""
COARSE = Care(1, 2.0, 0.06)
"""One round, unless the force is weak: finer levels mend what is left."""
SLOWEST_PACE = 0.2
PATIENCE = 8
"""Both tolerances grow by their own size every so many fits, so every run ends."""
STEP = Step()

Observer = Callable[[Level, Array, int], bool]
"""Sees the level, its level set and the iterations so far; True stops the run."""


def set_force(band: Band, difference: np.ndarray, nu: float) -> None:
    """Give the band the force of a cost difference, outside less inside, and wake it."""
    level = band.level
    scaled = difference * (min(level.spacing) / max(nu, 1e-6))
    table = (
        level.backend.to_device(scaled[level.dense :].astype(np.float32)) if level.bins else None
    )
    arguments = {
        **level.source,
        "weights": scaled[: level.dense].tolist(),
        "table": None if table is None else Table(table),
        "pins": level.pins,
    }
    level.backend.apply(regions.region_force, level.shape, arguments, out=[band.force])
    band.wake()


def _drift(old: np.ndarray, new: np.ndarray, totals: np.ndarray) -> float:
    """How far the mean force on a region has changed, against the gap between the two."""
    if not is_split(totals):
        return 0
    change = np.abs(totals @ (new - old) / totals[:, 0]).max()
    return float(change / max(separation(new, totals), 1e-12))


def is_split(totals: np.ndarray) -> bool:
    return bool(totals[:, 0].min() >= 0.5)


@dataclass
class Descent:
    nu: float
    max_iterations: int | None = None
    observe: Observer | None = None
    seed_totals: dict[RegionModel, np.ndarray] = field(default_factory=dict)
    iterations: int = 0
    stopped: bool = False
    """Whether the observer ended the run."""
    _difference: np.ndarray | None = field(default=None, repr=False)

    @property
    def interrupted(self) -> bool:
        return self.stopped or self.iterations == self.max_iterations

    def run(
        self, levels: list[Level], phi: Array, *, unsmoothed_first: bool = False
    ) -> tuple[Array, np.ndarray]:
        """Refine `phi`, which lies on the last of `levels`, down to the first.

        Levels are removed from the list as they are done, so that their memory is free for the
        next. Returns the level set and its regions' totals.
        """
        self._difference = totals = None
        room = band_room(levels[0])
        while True:
            level = levels.pop()
            band = Band(level, phi, STEP, totals, room)
            if totals is None:
                self._refit(level, band.first_totals)
            totals = self._settle(band, unsmoothed_first)
            if not levels:
                return phi, totals
            # Enlarging moves no sample to the other side, so the totals hold, unless seeds do.
            if levels[-1].model != level.model:
                self._difference = totals = None
            elif level.pins is not None:
                totals = None
            shrink, unsmoothed_first = level.shrink, False
            del level, band
            phi = levels[-1].enlarge(phi, shrink)

    def _refit(self, level: Level, totals: np.ndarray) -> None:
        # A region that has vanished keeps its last fit: a finer level may bring it back.
        if is_split(totals):
            inside, outside = level.model.fit(self._anchored(level, totals), level.channels)
            self._difference = outside - inside

    def _settle(self, band: Band, unsmoothed_first: bool) -> np.ndarray:
        level, totals, moving = band.level, band.first_totals, True
        applied: np.ndarray | None = None
        care, fits = COARSE if level.shrink else FINE, 0
        while self._difference is not None and not self.interrupted:
            slack = 1 + fits / PATIENCE
            if (
                applied is None
                or _drift(applied, self._difference, totals) > care.refit_above * slack
            ):
                applied = self._difference
                # A weak force moves a front slowly, which must not be taken for rest, and
                # gives it gentle slopes, which eta must not drown.
                strength = separation(applied, totals) / 2 * min(level.spacing)
                pace = min(max(strength / max(self.nu, 1e-6), SLOWEST_PACE), 1)
                set_force(band, applied, 0 if unsmoothed_first and not fits else self.nu)
            elif not moving:
                break
            for _ in range(care.rounds_per_fit):
                self._round(band, care.sleep_below * slack * pace, ETA * pace)
            totals, moving = band.look()
            self._refit(level, totals)
            fits += 1
        return totals

    def _anchored(self, level: Level, totals: np.ndarray) -> np.ndarray:
        """Many seeds weigh as much as their whole region, or its fit would drift away from them."""
        seeds = self.seed_totals.get(level.model)
        return (
            totals if seeds is None else totals + seeds * totals[:, :1] / (seeds[:, :1] + FEW_SEEDS)
        )

    def _round(self, band: Band, tolerance: float, eta: float) -> None:
        if self.interrupted:
            return
        sweeps = SWEEPS_PER_ROUND
        if self.max_iterations is not None:
            sweeps = min(sweeps, self.max_iterations - self.iterations)
        band.advance(sweeps, tolerance, eta)
        self.iterations += sweeps
        if self.observe is not None:
            self.stopped = self.observe(band.level, band.phi, self.iterations)
