"""Moves a level set under a given force, on a narrow band of active tiles.

The band knows nothing of where its force comes from. It also keeps the regions' totals, by adding
up the samples that change side.
"""

import numpy as np

from gpuls.backends.interface import Array, Tally
from gpuls.backends.tiling import tiling
from gpuls.formulas import regions
from gpuls.formulas.curvature import Step, pair_weights
from gpuls.solver.levels import Level

ETA = 0.1
"""Added to the squared gradient. Less gives a truer length, but new objects grow more slowly."""


class Band:
    def __init__(
        self, level: Level, phi: Array, step: Step, totals: np.ndarray | None = None
    ) -> None:
        """`totals` are those of `phi`, if they are known already."""
        self.level, self.backend, self.phi, self.step = level, level.backend, phi, step
        self.force = level.new_field()
        self._weights = pair_weights(level.reach)
        self._staged = level.new_field()
        self._awake = self.backend.xp.zeros(tiling(level.shape).size, np.float64)
        self._first_totals = level.totals(phi) if totals is None else totals
        self._gained: Tally | None = None

    def wake(self) -> None:
        """Activate every tile where `force` may move something. Call it when that has changed."""
        arguments = {"phi": self.phi, "force": self.force}
        unrest = self.backend.apply(regions.unrest, self.level.shape, arguments)
        self.tiles = self.backend.take_awake(unrest.per_tile[0])

    def advance(self, sweeps: int, tolerance: float, eta: float = ETA) -> None:
        """One round. Tiles that move less than `tolerance` fall asleep. The host reads nothing."""
        level = self.level
        self.backend.sweep(
            self.step,
            self.phi,
            self._staged,
            self.force,
            level.cell_weights,
            [eta, *self._weights],
            tiles=self.tiles,
            sweeps=sweeps,
            tolerance=tolerance,
            awake=self._awake,
        )
        self._gained = self.backend.apply(
            regions.commit,
            level.shape,
            {"phi": self.phi, "staged": self._staged, **level.source},
            out=[self.phi],
            bins=level.bins,
            tiles=self.tiles,
            onto=self._gained,
        )
        self.tiles = self.backend.take_awake(self._awake)

    def active_tiles(self) -> int:
        return int(self.backend.to_host(self.tiles.count)[0])

    def totals(self) -> np.ndarray:
        if self._gained is None:
            return self._first_totals
        return self._first_totals + self.level.read_totals(self._gained, 1) * [[1], [-1]]
