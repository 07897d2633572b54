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


def band_room(level: Level) -> Array:
    """Working memory for a band on this level or any coarser. Fresh pages are slow to touch."""
    return level.backend.xp.empty(2 * level.size, np.int16)


class Band:
    def __init__(
        self,
        level: Level,
        phi: Array,
        step: Step,
        totals: np.ndarray | None = None,
        room: Array | None = None,
    ) -> None:
        """`totals` are those of `phi`, if they are known already. `room` is from `band_room`."""
        self.level, self.backend, self.phi, self.step = level, level.backend, phi, step
        room = band_room(level) if room is None else room
        self.force, self._staged = room[: 2 * level.size].reshape(2, *level.shape)
        self._weights = pair_weights(level.reach)
        self.first_totals = level.totals(phi) if totals is None else totals
        # What the inside has gained, and which tiles are awake: one array, for one read.
        tiles, dense = tiling(level.shape).size, level.dense
        self._status = self.backend.new_tally(dense + 1, dense, tiles, level.bins, clear=True)
        self._gained = self._status._replace(per_tile=self._status.per_tile[:dense])
        self._awake = self._status.per_tile[dense]

    def wake(self) -> None:
        """Activate every tile where `force` may move something. Call it when that has changed."""
        arguments = {"phi": self.phi, "force": self.force}
        awake = Tally(self._awake[None], 0, None)
        self.backend.apply(regions.unrest, self.level.shape, arguments, onto=awake)

    def advance(self, sweeps: int, tolerance: float, eta: float = ETA) -> None:
        """One round. Tiles that move less than `tolerance` fall asleep. The host reads nothing."""
        level, tiles = self.level, self.backend.take_awake(self._awake)
        self.backend.sweep(
            self.step,
            self.phi,
            self._staged,
            self.force,
            level.cell_weights,
            [eta, *self._weights],
            tiles=tiles,
            sweeps=sweeps,
            tolerance=tolerance,
            awake=self._awake,
        )
        self.backend.apply(
            regions.commit,
            level.shape,
            {"phi": self.phi, "staged": self._staged, **level.source},
            out=[self.phi],
            tiles=tiles,
            onto=self._gained,
        )

    def look(self) -> tuple[np.ndarray, bool]:
        """The regions' totals, and whether any tile is still awake."""
        status = self.backend.read(self._status)
        gained = self.level.as_totals(status[None, :-1], self._status)
        return self.first_totals + gained * [[1], [-1]], bool(status[-1] > 0)
